"""One group of the paper's experiments."""

from pathlib import Path

from adnn.paper.experiments import run_group
from adnn.pipeline.run import Task
from adnn.store.netcdf import save


def run(task: Task) -> None:
    folder = Path(task.job.outputs[0]).parent
    for name, dataset in run_group(task.job.arguments["group"], task.job.arguments.get("bitmaps")):
        with task.writing(folder / f"{name}.nc") as path:
            save(dataset, path)
        print(f"wrote {name}.nc", flush=True)

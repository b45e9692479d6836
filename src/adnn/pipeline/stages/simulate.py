"""One shard of runs."""

from pathlib import Path

from adnn.pipeline.run import Task
from adnn.pipeline.shard_file import write_shard
from adnn.study.grid import Box
from adnn.study.simulate import simulate


def run(task: Task) -> None:
    box = Box.from_json(task.job.arguments["box"])
    with task.progress(box.runs) as bar:
        measures = simulate(task.study, box, task.threads, bar.update)
    write_shard(Path(task.job.outputs[0]), box, measures)

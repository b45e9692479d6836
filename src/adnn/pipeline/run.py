"""Running one job of the saved plan: `python -m adnn.pipeline.run JOB [THREADS]`."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from adnn.errors import InputError
from adnn.pipeline import files
from adnn.pipeline.job import Job, Plan
from adnn.study.spec import Study


@dataclass(frozen=True)
class Task:
    """What a stage's `run` function is given."""

    job: Job
    plan: Plan
    launch: str
    threads: int

    @property
    def study(self) -> Study:
        return Study.from_json(self.plan.studies[self.job.subject])

    @property
    def datasets(self) -> dict[str, Path]:
        """The job's netCDF inputs, by stem."""
        return {path.stem: path for path in map(Path, self.job.inputs) if path.suffix == ".nc"}

    @contextmanager
    def writing(self, path: Path | str) -> Iterator[Path]:
        with files.replacing(Path(path)) as partial:
            yield partial
            self.check_launch()

    def check_launch(self) -> None:
        """A job that outlived a killed workflow must not overwrite the next one's results."""
        if files.LAUNCH.read_text() != self.launch:
            sys.exit("a newer run has taken over this folder")

    def progress(self, total: int) -> Any:
        from tqdm import tqdm

        return tqdm(total=total, unit="run", mininterval=10, desc=self.job.subject, ascii=True)


def main(name: str, threads: str = "1") -> None:
    began = time.perf_counter()
    launch, plan = files.LAUNCH.read_text(), Plan.load()
    task = Task(plan.jobs[name], plan, launch, int(threads))
    stamp = Path(task.job.stamp)
    print(f"{task.job.stage} for {task.job.subject}", flush=True)
    if task.job.stamped:
        shutil.rmtree(stamp.parent, ignore_errors=True)
    try:
        import_module(f"adnn.pipeline.stages.{task.job.stage}").run(task)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    if task.job.stamped:
        with task.writing(stamp) as partial:
            partial.touch()
    print(f"done in {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

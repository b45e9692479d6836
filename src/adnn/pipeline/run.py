"""One job's process: `python -m adnn.pipeline.run LAUNCH TASK THREADS [INPUT...]`."""

import sys
import time
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from adnn.pipeline.files import checksum, replacing
from adnn.pipeline.launch import Launch, plain_errors
from adnn.pipeline.receipts import Receipt
from adnn.pipeline.task import Task
from adnn.store.shard_file import DamagedShardError, Label


class SupersededError(Exception):
    """A job that outlived a killed workflow must not overwrite the next one's results."""


@dataclass
class Job:
    """What a stage's `run` function is given."""

    task: Task
    launch: Launch
    results: Path
    threads: int
    out: dict[str, Path] = field(default_factory=dict)  # where to write each file, by its name
    _done: float = 0.0
    _reported: float = 0.0

    @property
    def arguments(self) -> dict[str, Any]:
        return self.task.arguments

    @property
    def output(self) -> Path:
        return next(iter(self.out.values()))

    def parts(self) -> list[tuple[Label, str, float]]:
        """For a shard: each part's label, the name of its design or unit, and its seconds."""
        return [(Label(*label), given, cost) for label, given, cost in self.arguments["parts"]]

    def sources(self) -> list[tuple[int, Path, int, Any]]:
        """For a dataset: each part's design or unit by number, its shard, its place and its box."""
        listed = self.arguments["from"]
        return [(source, self.results / shard, part, box) for source, (shard, part), box in listed]

    def given(self, name: str) -> Any:
        """A design or unit, which many jobs may share."""
        return self.launch.get(f"given/{name}")

    def advance(self, share: float) -> None:
        """Count another share of the job as done."""
        self._done += share
        if time.monotonic() > self._reported + 1:
            self._reported = time.monotonic()
            self.check_launch()
            self.launch.report_progress(self.task.name, self._done)

    def check_launch(self) -> None:
        if not self.launch.is_alive:
            raise SupersededError


def run_task(launch: Launch, name: str, threads: int, inputs: list[str]) -> None:
    outline, task = launch.get("outline"), Task(**launch.get(f"tasks/{name}"))
    results = Path(outline["results"])
    job = Job(task, launch, results, threads)
    makers = {str(results / f): task for task, files in outline["outputs"].items() for f in files}
    sources = {makers[path]: None for path in inputs if path in makers}
    receipts = {source: Receipt.load(results, source) for source in sources}
    read = {source: receipt.digest if receipt else "" for source, receipt in receipts.items()}
    shards = sorted({place[0] for _, place, _ in task.arguments.get("from", ())})

    with replacing([results / file for file in task.outputs]) as drafts:
        job.out = {draft.name: draft for draft in drafts}
        import_module(f"adnn.pipeline.stages.{task.stage}").run(job)
        if task.recipe:
            files = dict(zip(task.outputs, map(checksum, drafts), strict=True))
            job.check_launch()
            # The receipt comes first: until the files follow it, they fail its checksums.
            Receipt(task.recipe, files, read, shards, launch.id).save(results, name)
    if task.stage == "trajectories":  # Its shards are as large as the file itself.
        for shard in shards:
            (results / shard).unlink(missing_ok=True)


def main(folder: str, name: str, threads: str, *inputs: str) -> None:
    began, launch = time.perf_counter(), Launch(Path(folder))
    with plain_errors():
        try:
            run_task(launch, name, int(threads), list(inputs))
        except Exception as error:
            if launch.is_alive and isinstance(error, DamagedShardError):
                sys.exit(f"error: {error} or gone; run the same command again to recompute it")
            if launch.is_alive:
                raise
            # Not a failure, after which Snakemake would delete what the newer run has made.
            print("a newer run has taken over this folder")
            return
    print(f"{name}: done in {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

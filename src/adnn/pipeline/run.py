"""The commands that the rules run, such as `adnn merge REQUEST SHARD... --output runs.nc`.

A request is a JSON file with all that the config says to one job, or to the simulations of one
study. So a job needs neither the config nor Snakemake.
"""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adnn.base.errors import InputError, under_key
from adnn.pipeline.atomic import read_json, replacing
from adnn.pipeline.checksums import Checksums, checksum
from adnn.pipeline.exits import DONE, log_line
from adnn.pipeline.folders import RECEIPTS, REQUESTS, SEARCHES
from adnn.pipeline.job import COMMANDS, Job
from adnn.pipeline.opened_files import OpenedFiles
from adnn.pipeline.receipts import Receipt
from adnn.study.store.shard_file import DamagedShardError, Label

if TYPE_CHECKING:
    from adnn.pipeline.shard_index import Place

_AGAIN = "run Snakemake again to compute them"


class SupersededError(Exception):
    """A job that outlived a killed workflow must not overwrite the next one's results."""


@dataclass
class Request:
    """What a stage's `run` function is given."""

    job: Job
    results: Path
    run: Path  # a file that lasts until the next run begins in this folder
    shared: dict[str, Any]  # the designs or units of shards, by key
    inputs: list[Path]
    threads: int
    out: dict[str, Path] = field(default_factory=dict)  # where to write each file, by its name
    opened: OpenedFiles = field(init=False)
    used: list["Place"] = field(default_factory=list)
    _done: float = 0.0
    _reported: float = field(default_factory=time.monotonic)

    @classmethod
    def read(cls, path: Path, inputs: list[Path], output: Path, threads: int) -> "Request":
        try:
            fields = read_json(path)
            jobs = [Job(**job) for job in fields["jobs"]]
            places = Path(fields["results"]), Path(fields["run"])
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is no request; Snakemake writes them in {REQUESTS}") from None
        for job in jobs:
            if job.recipe or Path(job.outputs[0]).name == output.name:
                return cls(job, *places, fields["shared"], inputs, threads)
        raise InputError(f"{path} does not ask for {output.name}; a newer run has replaced it")

    @property
    def arguments(self) -> dict[str, Any]:
        return self.job.arguments

    @property
    def output(self) -> Path:
        return next(iter(self.out.values()))

    @property
    def folder(self) -> Path:
        """Where the datasets that the job reads lie."""
        return self.inputs[0].parent

    def parts(self) -> Iterator[tuple[Label, Any, float]]:
        """For a shard: each part's label, its design or unit, and its share of the job."""
        for fields, seconds, watched in self.arguments["parts"]:
            label = Label(*fields)
            yield label, self.shared[label.key], seconds / self.job.seconds
            # The part has been computed by now, and a shard's labels are written last.
            label.files.update(self.opened.by(watched))

    def places(self) -> list[tuple[int, "Place"]]:
        """For a dataset: each part in the input shards, with the number of its design or unit."""
        from adnn.pipeline.shard_index import ShardIndex

        index, found = ShardIndex(self.inputs), []
        for shard in index.damaged:
            raise DamagedShardError(shard)
        for source, fields in self.arguments["parts"]:
            label = Label(*fields)
            # A job does not probe, since another CPU may give NumPy other last digits.
            places, missing = index.find(label, label.returned.get)
            if missing:
                raise InputError(f"the shards lack some of the runs; {_AGAIN}")
            found += [(source, place) for place in places]
        self.used = [place for _, place in found]
        return found

    def advance(self, share: float) -> None:
        """Count another share of the job as done. The terminal reads this from the job's log."""
        before, self._done = f"{self._done:.1%}", self._done + share
        if time.monotonic() > self._reported + 1 and f"{self._done:.1%}" != before:
            self._reported = time.monotonic()
            self.check_run()
            log_line(f"{self._done:.1%}")

    def check_run(self) -> None:
        if not self.run.exists():
            raise SupersededError


def run_job(command: str, request: Request, outputs: list[Path]) -> None:
    """Write the outputs, and a receipt if they are the files that the config asks for."""
    job, began = request.job, time.perf_counter()
    if COMMANDS[job.stage] != command:
        raise InputError(f"this request is for `adnn {COMMANDS[job.stage]}`")
    planned = {request.results / file: file for file in job.outputs}
    if sorted(path.name for path in outputs) != sorted(path.name for path in planned):
        raise InputError("--output should name " + " ".join(path.name for path in planned))
    try:
        with under_key(_config_key(job)), replacing(outputs) as drafts:
            request.out = {draft.name: draft for draft in drafts}
            _check_files(job)
            with OpenedFiles(job.watched) as request.opened:
                import_module(f"adnn.pipeline.stages.{job.stage}").run(request)
            _check_files(job)
            if job.recipe and planned.keys() == set(outputs):
                files = {file: checksum(request.out[path.name]) for path, file in planned.items()}
                # The receipt comes first: until the files follow it, they fail its checksums.
                _leave_receipt(request, files)
    except Exception as error:
        if not request.run.exists():
            # Not a failure, after which Snakemake would delete what the newer run has made.
            log_line("a newer run has taken over this folder")
            return
        if isinstance(error, DamagedShardError):
            raise InputError(f"{error} or gone, with its runs; {_AGAIN}") from None
        raise
    if job.stage == "trajectories":  # Its shards are as large as the file itself.
        for shard in request.inputs if planned.keys() == set(outputs) else []:
            shard.unlink(missing_ok=True)
    if job.stage == "search":  # Its checkpoints go, with those that earlier configs have left.
        shutil.rmtree(request.results / SEARCHES / job.subject, ignore_errors=True)
    log_line(f"{job.name}{DONE}{time.perf_counter() - began:.1f} s")


def _check_files(job: Job) -> None:
    for path in Checksums().changed(job.unchanged):
        raise InputError(f"{path} has changed since the study was planned; run Snakemake again")


def _config_key(job: Job) -> str:
    return {"": "report", "paper": "paper"}.get(job.subject, f"studies.{job.subject}")


def _leave_receipt(request: Request, files: dict[str, str]) -> None:
    read = {path: known for place in request.used for path, known in place.label.files.items()}
    read |= request.opened.by(request.job.watched)
    for name in request.job.after:
        receipt = Receipt.load(request.results / RECEIPTS / f"{name}.json")
        read |= receipt.read if receipt else {}
    shards = [Path(*path.parts[-3:]).as_posix() for path in request.inputs if path.suffix == ".npz"]
    request.check_run()
    job = request.job
    Receipt(job.recipe, files, shards, read, job.recipe_of_values).save(request.results, job.name)

"""What a stage is given for a job: its inputs, where to write, and a way to show progress."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adnn.base.errors import InputError
from adnn.pipeline.exits import log_line
from adnn.pipeline.job import Job
from adnn.pipeline.opened_files import OpenedFiles
from adnn.pipeline.request import Request
from adnn.pipeline.shard_index import ShardIndex, StoredPart
from adnn.study.store.shard_file import DamagedShardError, Label

RUN_AGAIN = "run Snakemake again to compute them"


class SupersededError(Exception):
    """A job that outlived a killed workflow must not overwrite the next one's results."""


class PartToCompute(NamedTuple):
    label: Label
    definition: Any  # its design or its unit, as JSON
    share: float  # of the job's time


class JobContext:
    def __init__(self, request: Request, job: Job, inputs: list[Path], threads: int) -> None:
        self.job = job
        self.arguments = job.arguments
        self.results = request.results
        self.inputs = inputs
        self.threads = threads
        self.outputs: dict[str, Path] = {}  # the draft to write for each file, by the file's name
        self.opened = OpenedFiles(job.watched)
        # The hash of each file that users' code had read for the shards or checkpoints in use.
        self.read_earlier: dict[str, str] = {}
        self._run_file = request.run_file
        self._definitions = request.definitions
        self._done = 0.0
        self._reported_at = time.monotonic()

    @property
    def output(self) -> Path:
        """Where to write, for a job with a single file."""
        return next(iter(self.outputs.values()))

    @property
    def folder(self) -> Path:
        """Where the datasets that the job reads lie."""
        return self.inputs[0].parent

    def files_read(self) -> dict[str, str]:
        """The hash of each file that users' code has read in this job so far."""
        return self.opened.by(self.job.watched)

    def parts_to_compute(self) -> Iterator[PartToCompute]:
        """For a job that writes a shard. It must compute each part before it takes the next."""
        for label_fields, seconds, watched in self.arguments["parts"]:
            label = Label(*label_fields)
            yield PartToCompute(label, self._definitions[label.key], seconds / self.job.seconds)
            # The part has been computed by now, and a shard's labels are written last.
            label.files.update(self.opened.by(watched))

    def parts_to_join(self) -> list[tuple[int, StoredPart]]:
        """For a job that joins shards: the parts to read, each with its `Part.position`."""
        index = ShardIndex(self.inputs)
        if index.damaged:
            raise DamagedShardError(min(index.damaged))
        found = []
        for position, label_fields in self.arguments["parts"]:
            wanted = Label(*label_fields)
            # A job takes the probes' results from its request and does not probe, since another
            # CPU may give NumPy other last digits.
            stored_parts, missing = index.find(wanted, wanted.returned.get)
            if missing:
                raise InputError(f"the shards lack some of the runs; {RUN_AGAIN}")
            for stored in stored_parts:
                found.append((position, stored))
                self.read_earlier.update(stored.label.files)
        return found

    def advance(self, share: float) -> None:
        """Count another share of the job as done. The terminal reads this from the job's log."""
        before = f"{self._done:.1%}"
        self._done += share
        after = f"{self._done:.1%}"
        if after != before and time.monotonic() > self._reported_at + 1:
            self._reported_at = time.monotonic()
            self.stop_if_superseded()
            log_line(after)

    def is_superseded(self) -> bool:
        """Whether a newer workflow run has taken over the folder."""
        return not self._run_file.exists()

    def stop_if_superseded(self) -> None:
        if self.is_superseded():
            raise SupersededError

"""Which jobs are due, and which files in results/ are still as adnn wrote them.

The answers rest on the receipts. Those lie in results/, so they survive a copy or a move.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from adnn.base.fingerprint import digest
from adnn.pipeline.atomic import read_json, write_json
from adnn.pipeline.checksums import Checksums
from adnn.pipeline.job import Job
from adnn.pipeline.receipts import all_receipts


class _LastSeen(NamedTuple):
    """A result as it was when an earlier workflow run in this folder ended."""

    signature: list[int]
    checksum: str


def _signature(path: Path) -> list[int]:
    """Changes with any write to a file, even one that restores its date."""
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Ledger:
    """The receipts in results/, held against a plan's jobs and the files as they are now.

    It keeps its answers, so make a new one once jobs have run. A `file` is a path in results/.
    """

    def __init__(self, results: Path, jobs: Mapping[str, Job], forced: Iterable[str] = ()) -> None:
        """The `forced` jobs are due whatever their receipts say."""
        self.results = results
        self.jobs = jobs
        self.receipts = all_receipts(results)
        self._due = dict.fromkeys(forced, True)
        self._checksums = Checksums()
        # Signatures hold for this copy of results/ alone, so they are kept outside it.
        self._seen_file = Path(".snakemake", "adnn", f"{digest(str(results))}.json")
        try:
            seen = read_json(self._seen_file)
        except (FileNotFoundError, ValueError):
            seen = {}
        self._seen = {file: _LastSeen(*fields) for file, fields in seen.items()}

    @property
    def outputs(self) -> list[str]:
        return [file for job in self.jobs.values() for file in job.outputs]

    def checksum(self, file: str) -> str | None:
        """None if the file is gone. One that is untouched since it was last seen is not read."""
        path = self.results / file
        seen = self._seen.get(file)
        if seen and path.is_file() and seen.signature == _signature(path):
            return seen.checksum
        return self._checksums[str(path)]

    def remember(self) -> None:
        """Note each result's checksum, for the next workflow run in this folder."""
        seen = {file: was for file, was in self._seen.items() if (self.results / file).exists()}
        for file in self.outputs:
            if self.is_as_written(file):
                seen[file] = _LastSeen(_signature(self.results / file), self.checksum(file) or "")
        write_json(self._seen_file, seen)

    # Which jobs are due.

    def is_due(self, name: str) -> bool:
        if name not in self._due:
            self._due[name] = not self._is_current(self.jobs[name])
        return self._due[name]

    def _is_current(self, job: Job) -> bool:
        receipt = self.receipts.get(job.name)
        if receipt is None:
            return False
        # With the same values, only a model's source may differ, and that needs no job.
        same_values = job.recipe_of_values and receipt.recipe_of_values == job.recipe_of_values
        if receipt.recipe != job.recipe and not same_values:
            return False
        if any(self.is_due(earlier) for earlier in job.after):
            return False
        if self._checksums.changed(receipt.read):
            return False
        return all(self.checksum(file) == receipt.files.get(file, "") for file in job.outputs)

    def with_outdated_source(self) -> list[Job]:
        """The jobs whose dataset has the right values, but an earlier source of a model."""
        return [
            job
            for name, job in self.jobs.items()
            if job.recipe_of_values
            and not self.is_due(name)
            and self.receipts[name].recipe != job.recipe
        ]

    # Which files are adnn's own.

    @cached_property
    def _written(self) -> set[tuple[str, str]]:
        """Each file with each checksum under which adnn is known to have written it."""
        written = {(file, seen.checksum) for file, seen in self._seen.items()}
        for receipt in self.receipts.values():
            written.update(receipt.files.items())
        return written

    def is_as_written(self, file: str) -> bool:
        """Whether adnn wrote this file, and nobody has changed it."""
        return (file, self.checksum(file)) in self._written

    def was_replaced(self, file: str) -> bool:
        """Whether this folder held other contents under that name when they were last seen."""
        return file in self._seen and self._seen[file].checksum != self.checksum(file)

    def obsolete(self) -> list[str]:
        """Files of the config's studies that adnn wrote, nobody changed, and nothing asks for."""
        subjects = {job.subject for job in self.jobs.values()}
        unwanted = {file for file, _ in self._written} - set(self.outputs)
        return sorted(
            file
            for file in unwanted
            if file.partition("/")[0] in subjects and self.is_as_written(file)
        )

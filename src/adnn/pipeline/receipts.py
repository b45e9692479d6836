"""Whether a result is current. The answer lies in results/, so it survives a copy or a move.

Each job leaves a receipt with its recipe and the checksums of what it wrote.
"""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from adnn.base.fingerprint import digest
from adnn.pipeline.atomic import read_json, replacing, write_json
from adnn.pipeline.checksums import Checksums, checksum
from adnn.pipeline.folders import EARLIER, RECEIPTS
from adnn.pipeline.job import Job


@dataclass(frozen=True)
class Receipt:
    recipe: str
    files: dict[str, str]  # the checksums of its outputs
    shards: list[str]
    read: dict[str, str]  # the checksums of the files that the user's code read for those shards
    recipe_of_values: str = ""

    def save(self, results: Path, job: str) -> None:
        write_json(results / RECEIPTS / f"{job}.json", asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Receipt | None":
        try:
            return cls(**read_json(path))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def _signature(path: Path) -> list[int]:
    """Changes with any write to a file, even one that restores its date."""
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Ledger:
    """The receipts in results/, held against a config's jobs and the files as they are now."""

    def __init__(self, results: Path, jobs: Mapping[str, Job], forced: Iterable[str] = ()) -> None:
        self.results, self.jobs = results, jobs
        folder = results / RECEIPTS
        self.receipts = {
            path.relative_to(folder).as_posix().removesuffix(".json"): receipt
            for path in folder.rglob("*.json")
            if (receipt := Receipt.load(path))
        }
        self._due = dict.fromkeys(forced, True)
        self._checksums = Checksums()
        # What is known of this copy of results/ alone: each result's signature and checksum.
        self._memory = Path(".snakemake", "adnn", f"{digest(str(results))}.json")
        try:
            self._seen: dict[str, tuple[list[int], str]] = read_json(self._memory)
        except (FileNotFoundError, ValueError):
            self._seen = {}

    def checksum(self, file: str) -> str | None:
        """A file that is untouched since it was last seen is not read again."""
        path = self.results / file
        signature, known = self._seen.get(file, ([], ""))
        is_untouched = path.is_file() and signature == _signature(path)
        return known if is_untouched else self._checksums[str(path)]

    def is_due(self, name: str) -> bool:
        if name not in self._due:
            self._due[name] = not self._is_current(name)
        return self._due[name]

    def _is_current(self, name: str) -> bool:
        job, receipt = self.jobs[name], self.receipts.get(name)
        if receipt is None:
            return False
        same_values = job.recipe_of_values and receipt.recipe_of_values == job.recipe_of_values
        return (
            bool(same_values or receipt.recipe == job.recipe)
            and not any(map(self.is_due, job.after))
            and not self._checksums.changed(receipt.read)
            and all(self.checksum(file) == receipt.files.get(file, "") for file in job.outputs)
        )

    def with_outdated_source(self) -> list[Job]:
        """The jobs whose dataset has the right values, but an earlier source of a model."""
        return [
            job
            for name, job in self.jobs.items()
            if job.recipe_of_values
            and not self.is_due(name)
            and self.receipts[name].recipe != job.recipe
        ]

    @cached_property
    def _written(self) -> set[tuple[str, str]]:
        """Each file with each checksum under which adnn is known to have written it."""
        listed = (pair for receipt in self.receipts.values() for pair in receipt.files.items())
        return {*listed, *((file, known) for file, (_, known) in self._seen.items())}

    def _is_as_written(self, file: str) -> bool:
        return (file, self.checksum(file)) in self._written

    def obsolete(self) -> list[str]:
        """Files of the config's studies that adnn wrote, nobody changed, and nothing asks for."""
        subjects = {job.subject for job in self.jobs.values()}
        unwanted = {file for file, _ in self._written} - set(self._outputs())
        ours = (file for file in unwanted if file.partition("/")[0] in subjects)
        return sorted(filter(self._is_as_written, ours))

    def keep_edits(self, job: Job) -> list[Path]:
        """Copy to _earlier/ what a job would overwrite and adnn did not write, unless it is there.

        The files stay until their job starts, since Snakemake may have counted on them already.
        """
        earlier, copies = self.results / EARLIER, []
        folder = earlier / time.strftime("%Y-%m-%d_%H%M%S")
        for file in job.outputs:
            if (known := self.checksum(file)) is None or self._is_as_written(file):
                continue
            kept = (dated / file for dated in earlier.glob("*") if (dated / file).is_file())
            if known not in map(checksum, kept):
                with replacing([folder / file]) as (draft,):
                    shutil.copy2(self.results / file, draft)
                copies.append(folder / file)
        return copies

    def redate(self, shards: Iterable[Path]) -> None:
        """Make dates tell Snakemake, which goes by them in users' rules, what checksums know.

        A result that was copied in may be dated before what was made from the one it replaced.
        An input dated in the future would fail every job that reads it.
        """
        now = time.time()
        results = [file for file in self._outputs() if self._is_as_written(file)]
        seen = (file for file in results if file in self._seen)
        replaced = [self.results / f for f in seen if self._seen[f][1] != self.checksum(f)]
        paths = [*shards, *(self.results / file for file in results)]
        for path in [*replaced, *(path for path in paths if path.stat().st_mtime > now)]:
            os.utime(path, (now, now))

    def remember(self) -> None:
        """Note each result's checksum, for the next run in this folder."""
        seen = {file: was for file, was in self._seen.items() if (self.results / file).exists()}
        for file in self._outputs():
            if self._is_as_written(file):
                seen[file] = (_signature(self.results / file), self.checksum(file) or "")
        write_json(self._memory, seen)

    def _outputs(self) -> list[str]:
        return [file for job in self.jobs.values() for file in job.outputs]

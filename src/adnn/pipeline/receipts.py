"""Whether a result is current. The answer lies in results/, so it survives a copy or a move.

Each job leaves a receipt: its recipe, the checksums of what it wrote, and what it read.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from adnn.fingerprint import digest
from adnn.pipeline.files import checksum, read_json, write_json
from adnn.pipeline.task import Task

RECEIPTS = "_receipts"


@dataclass(frozen=True)
class Receipt:
    recipe: str
    files: dict[str, str]  # checksums
    read: dict[str, str]  # for each task whose files it read, the digest of their checksums
    shards: list[str]
    launch: str

    @property
    def digest(self) -> str:
        return digest(self.files)

    def save(self, results: Path, task: str) -> None:
        write_json(results / RECEIPTS / f"{task}.json", asdict(self))

    @classmethod
    def load(cls, results: Path, task: str) -> "Receipt | None":
        try:
            return cls(**read_json(results / RECEIPTS / f"{task}.json"))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def local_state(results: Path) -> Path:
    """What is known of this copy of results/ alone. Losing it costs only time."""
    return Path(".snakemake", "adnn", digest(str(results))[:8])


def _signature(path: Path) -> list[int]:
    """Changes with any write to a file, even one that restores its date."""
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Ledger:
    """The receipts of a config's tasks, held against the files as they are now."""

    def __init__(
        self, results: Path, tasks: Mapping[str, Task], forced: Iterable[str] = ()
    ) -> None:
        self.results, self.tasks = results, tasks
        self.receipts = {name: Receipt.load(results, name) for name in tasks}
        self._due = dict.fromkeys(forced, True)
        self._checksums: dict[str, str | None] = {}
        self._memory = local_state(results) / "seen.json"
        try:
            self.seen: dict[str, tuple[list[int], str]] = read_json(self._memory)
        except (FileNotFoundError, ValueError):
            self.seen = {}

    def checksum(self, file: str) -> str | None:
        """A file that is untouched since it was last seen is not read again."""
        if file not in self._checksums:
            path = self.results / file
            signature, known = self.seen.get(file, ([], ""))
            if not path.is_file():
                self._checksums[file] = None
            else:
                self._checksums[file] = known if signature == _signature(path) else checksum(path)
        return self._checksums[file]

    def is_due(self, name: str) -> bool:
        if name not in self._due:
            self._due[name] = not self._is_current(name)
        return self._due[name]

    def _is_current(self, name: str) -> bool:
        task, receipt = self.tasks[name], self.receipts[name]
        if receipt is None or receipt.recipe != task.recipe:
            return False
        for source, was in receipt.read.items():
            theirs = self.receipts.get(source)
            if theirs is None or theirs.digest != was or self.is_due(source):
                return False
        return all(self.checksum(file) == receipt.files.get(file, "") for file in task.outputs)

    @cached_property
    def written(self) -> dict[str, set[str]]:
        """The checksums under which adnn is known to have written each file."""
        written = {file: {known} for file, (_, known) in self.seen.items()}
        folder = self.results / RECEIPTS
        for path in folder.rglob("*.json"):
            name = path.relative_to(folder).as_posix().removesuffix(".json")
            if receipt := Receipt.load(self.results, name):
                for file, known in receipt.files.items():
                    written.setdefault(file, set()).add(known)
        return written

    def _wanted(self) -> set[str]:
        return {file for task in self.tasks.values() for file in task.outputs}

    def obsolete(self) -> list[str]:
        """Files of the config's studies that adnn wrote, nobody changed, and nothing asks for."""
        subjects = {task.subject for task in self.tasks.values()}
        return [
            file
            for file in sorted(self.written.keys() - self._wanted())
            if file.partition("/")[0] in subjects and self.checksum(file) in self.written[file]
        ]

    def foreign(self) -> list[str]:
        """Files that adnn did not write, under names that it is about to use."""
        unknown = sorted(self._wanted() - self.written.keys())
        return [file for file in unknown if (self.results / file).exists()]

    def _current_files(self) -> Iterator[str]:
        return (f for name, t in self.tasks.items() if not self.is_due(name) for f in t.outputs)

    def redate(self, shards: Iterable[Path]) -> None:
        """Make dates tell Snakemake, which goes by them in users' rules, what checksums know.

        A result that was copied in may be dated before what was made from the one it replaced.
        An input dated in the future would fail every job that reads it.
        """
        current = list(self._current_files())
        for file in current:
            if file in self.seen and self.seen[file][1] != self.checksum(file):
                (self.results / file).touch()
        for path in [*shards, *(self.results / file for file in current)]:
            if path.stat().st_mtime > time.time():
                path.touch()
        self._remember({file: self.checksum(file) or "" for file in current})

    def remember_launch(self, launch: str) -> None:
        """Take the checksums of the files that this run made from their receipts."""
        receipts = (Receipt.load(self.results, name) for name in self.tasks)
        made = (receipt for receipt in receipts if receipt and receipt.launch == launch)
        self._remember({file: known for receipt in made for file, known in receipt.files.items()})

    def _remember(self, checksums: dict[str, str]) -> None:
        for file, known in checksums.items():
            if (path := self.results / file).is_file():
                self.seen[file] = (_signature(path), known)
        self.seen = {file: was for file, was in self.seen.items() if (self.results / file).exists()}
        write_json(self._memory, self.seen)

"""A receipt: what a finished job leaves in results/_receipts/, to say how its files were made."""

from dataclasses import asdict, dataclass
from pathlib import Path

from adnn.pipeline.atomic import read_json, write_json
from adnn.pipeline.folders import RECEIPTS


@dataclass(frozen=True)
class Receipt:
    recipe: str  # the job's, when it ran
    files: dict[str, str]  # the checksum of each output, by its path in results/
    shards: list[str]  # those that it joined, by their paths in results/
    # The hash of each file that users' code read for this job, or for anything that it built on.
    read: dict[str, str]
    recipe_of_values: str = ""  # the job's, if it has one

    def save(self, results: Path, job: str) -> None:
        write_json(_path(results, job), asdict(self))

    @classmethod
    def load(cls, results: Path, job: str) -> "Receipt | None":
        """None if the job has no receipt, or a damaged one."""
        try:
            return cls(**read_json(_path(results, job)))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def all_receipts(results: Path) -> dict[str, Receipt]:
    """By the job's name. Those of jobs that the config no longer has are among them."""
    folder = results / RECEIPTS
    receipts = {}
    for path in folder.rglob("*.json"):
        job = path.relative_to(folder).as_posix().removesuffix(".json")
        if receipt := Receipt.load(results, job):
            receipts[job] = receipt
    return receipts


def _path(results: Path, job: str) -> Path:
    return results / RECEIPTS / f"{job}.json"

"""A request: the JSON file that tells a job all that the config asks of it.

So a job needs neither the config nor Snakemake. Each job of the plan has a request of its own,
such as merge/noise. The jobs that compute a study's shards share one, such as simulate/noise.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from adnn.base.errors import InputError
from adnn.pipeline.atomic import read_json, write_json
from adnn.pipeline.folders import REQUESTS
from adnn.pipeline.job import Job


def request_path(name: str) -> Path:
    """Relative to the folder that holds results/.

    Each request has a folder of its own, because Snakemake lists a folder only once.
    """
    return REQUESTS / name / "request.json"


@dataclass(frozen=True)
class Request:
    # The workflow run that wrote it. That makes it differ from the last, as Snakemake requires.
    run_file: Path
    results: Path
    jobs: list[Job]
    # For a job that joins shards: their paths in results/.
    shards: list[str] = field(default_factory=list)
    # For jobs that compute shards: the design or unit of their parts, as JSON, by the parts' key.
    definitions: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        fields = {
            "run_file": str(self.run_file),
            "results": str(self.results),
            "jobs": [vars(job) for job in self.jobs],
            "shards": self.shards,
            "definitions": self.definitions,
        }
        write_json(path, fields)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            fields = read_json(path)
            return cls(
                Path(fields["run_file"]),
                Path(fields["results"]),
                [Job(**job) for job in fields["jobs"]],
                fields["shards"],
                fields["definitions"],
            )
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is no request; Snakemake writes them in {REQUESTS}") from None

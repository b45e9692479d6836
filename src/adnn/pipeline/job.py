"""A job of the workflow, and the plan that lists them all."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from adnn.pipeline.files import PLAN, STAMPS, write_text


@dataclass(frozen=True)
class Job:
    """Its stamp, an empty file named after all that the outputs depend on, says they are current.

    Snakemake sees the stamp as an output, so neither file times nor its own metadata matter. A
    shard needs none, since its own name does that work.
    """

    name: str
    stage: str
    subject: str  # a study's name, or "paper"
    fingerprint: str
    inputs: list[str]
    outputs: list[str]
    seconds: float = 5.0
    arguments: dict[str, Any] = field(default_factory=dict)
    threads: int = 1

    @property
    def stamped(self) -> bool:
        return self.stage != "simulate"

    @property
    def stamp(self) -> str:
        return str(STAMPS / self.name / self.fingerprint)

    @property
    def is_current(self) -> bool:
        stamps = [self.stamp] * self.stamped
        return all(Path(path).exists() for path in stamps + self.outputs)

    def minutes(self, attempt: int) -> int:
        """The time to ask a cluster for: generous for slow nodes, and doubled by each retry."""
        return math.ceil(5 + 3 * self.seconds / self.threads / 60) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        return (1000 + self.threads * math.ceil(self.arguments.get("bytes", 0) / 2**20)) * attempt


@dataclass(frozen=True)
class Plan:
    jobs: dict[str, Job]
    studies: dict[str, dict[str, Any]]  # as JSON, with the patterns: jobs never read user files
    damaged: list[str]

    def of_stage(self, stage: str) -> list[Job]:
        return [job for job in self.jobs.values() if job.stage == stage]

    @property
    def targets(self) -> list[str]:
        staged = (job for job in self.jobs.values() if job.stamped)
        return [path for job in staged for path in (job.stamp, *job.outputs)]

    def save(self) -> None:
        write_text(PLAN, json.dumps(asdict(self)))

    @classmethod
    def load(cls) -> "Plan":
        fields = json.loads(PLAN.read_text(encoding="utf-8"))
        return cls(**{**fields, "jobs": {name: Job(**job) for name, job in fields["jobs"].items()}})

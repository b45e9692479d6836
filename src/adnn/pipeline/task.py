"""The description of a job, which its process reads back."""

import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Task:
    """One job's work, as plain data. Its paths are relative to results/, and in one folder."""

    name: str  # its rule and then its wildcards, as in merge/noise
    stage: str  # the module of adnn.pipeline.stages that does it
    subject: str  # a study's name, "paper", or "" for the report
    title: str
    outputs: list[str]  # Its rule names the first.
    recipe: str  # the digest of its code and its slice of the config; "" for a shard
    arguments: dict[str, Any] = field(default_factory=dict)
    seconds: float = 3.0
    threads: int = 1
    working_bytes: int = 0

    def minutes(self, attempt: int) -> int:
        """The time to ask a cluster for: generous for slow nodes, and doubled by each retry."""
        return math.ceil(5 + 3 * self.seconds / self.threads / 60) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        return (1000 + self.threads * math.ceil(self.working_bytes / 2**20)) * attempt

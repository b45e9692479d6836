"""The description of a job, which its command reads back from a request."""

import math
from dataclasses import dataclass, field
from typing import Any

from adnn.pipeline.folders import SHARDS

# For each stage, which is a module of adnn.pipeline.stages, the `adnn` command that runs it.
COMMANDS = {
    "simulate": "simulate",
    "orbits": "simulate",
    "units": "simulate",
    "merge": "merge",
    "trajectories": "merge",
    "protocol": "merge",
    "search": "search",
    "tables": "tables",
    "figures": "figures",
    "report": "report",
    "paper_experiments": "paper-experiments",
    "paper_claims": "paper-claims",
    "paper_figures": "paper-figures",
}


@dataclass(frozen=True)
class Job:
    """One job's work, as plain data. Its outputs are relative to results/, and in one folder."""

    name: str  # its kind and then what it is about, as in merge/noise
    stage: str  # a key of COMMANDS
    title: str  # in the terminal
    outputs: list[str]
    recipe: str = ""  # a hash of its code, its part of the config and the recipes of `after`
    # For a dataset that keeps no shards, the recipe without the models' source. If only that has
    # changed, the file is copied with the new source, and nothing is simulated.
    recipe_of_values: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)  # for its stage
    after: list[str] = field(default_factory=list)  # the jobs whose results it reads
    # The users' source files whose code is watched for the files that it opens.
    watched: list[str] = field(default_factory=list)
    # The hashes of the users' files that must stay as they were when the job was planned.
    unchanged: dict[str, str | None] = field(default_factory=dict)
    optional: bool = False  # whether it runs only when its files are asked for by name
    seconds: float = 3.0  # an estimate, for one thread
    threads: int = 1
    working_bytes: int = 0  # an estimate, for each thread

    @property
    def subject(self) -> str:
        """A study's name, "paper", or "" for the report."""
        folders = self.outputs[0].removeprefix(f"{SHARDS}/").split("/")[:-1]
        return folders[0] if folders else ""

    @property
    def writes_shard(self) -> bool:
        """Such a job has no recipe and leaves no receipt, since a shard's labels serve for that."""
        return not self.recipe

    def minutes(self, attempt: int) -> int:
        """The time to ask a cluster for: generous for slow nodes, and doubled by each retry."""
        return math.ceil(5 + 3 * self.seconds / self.threads / 60) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        """The memory to ask a cluster for. Each retry asks for as much again as the first try."""
        return (1000 + self.threads * math.ceil(self.working_bytes / 2**20)) * attempt

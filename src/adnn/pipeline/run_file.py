"""The run file, by which jobs know the workflow run that they belong to.

A job on a cluster reads the Snakefile again, perhaps after the config has been edited. It must
define the same rules as the main process did, so it does not plan, but reads what they need from
the run file. The next workflow run deletes that file, which tells any job that is left to stop.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adnn.base.errors import InputError
from adnn.pipeline.job import Job

SUPERSEDED = "a newer run has taken over this folder"


@dataclass(frozen=True)
class RulesOverview:
    """All that is needed to define the rules. Files are named by their paths in results/."""

    jobs: dict[str, Job]  # the plan's, without their arguments
    wanted: list[str]  # the files to keep current
    obsolete: list[str]  # the files that only an earlier config asked for
    shards_to_compute: str  # a regular expression for their names
    config: dict[str, Any]  # as users' rules see it

    def save(self, run_file: Path) -> None:
        run_file.parent.mkdir(parents=True, exist_ok=True)
        run_file.write_bytes(pickle.dumps(self))

    @staticmethod
    def load(run_file: Path) -> "RulesOverview":
        try:
            return pickle.loads(run_file.read_bytes())
        except FileNotFoundError:  # This ends the job before Snakemake deletes its outputs.
            raise InputError(SUPERSEDED) from None

"""A search, from its first generation to its winners' runs.nc."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adnn.api.searching import Checkpoints, Searcher
from adnn.base.fingerprint import digest
from adnn.pipeline.atomic import replacing
from adnn.pipeline.checksums import Checksums
from adnn.pipeline.folders import SEARCHES
from adnn.study.batches import Arrays
from adnn.study.datasets import write_runs
from adnn.study.memory.spec import study_from_json
from adnn.study.store.shard_file import (
    DamagedShardError,
    Label,
    read_contents,
    read_records,
    write_shard,
)

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


@dataclass
class CheckpointFolder(Checkpoints):
    """Keeps each finished piece of a search as a small shard, so that a killed job can go on.

    While a piece is being computed, the checkpoints of its own steps lie in the folder KEY/. Once
    it is finished, the file KEY.npz takes the place of that folder.
    """

    folder: Path
    seconds: float  # the most work between two checkpoints
    # A checkpoint holds only while the files that users' code read for it are unchanged. These give
    # their hashes: of those read in this job so far, and of those behind the recalled checkpoints.
    files_read: Callable[[], dict[str, str]] = dict
    read_earlier: dict[str, str] = field(default_factory=dict)

    def recall(self, key: Any, compute: Callable[[Checkpoints], Arrays]) -> Arrays:
        steps_folder = self.folder / digest(key)
        path = steps_folder.with_suffix(".npz")
        with suppress(DamagedShardError):  # A file that is not there counts as damaged.
            (label,) = read_contents(path).labels
            (arrays,) = read_records(path, 0)
            if not Checksums().changed(label.files):
                self.read_earlier.update(label.files)
                return arrays
        arrays = compute(replace(self, folder=steps_folder))
        files = self.read_earlier | self.files_read()
        label = Label(key=steps_folder.name, box=None, forms={}, files=files, returned={})
        with replacing([path]) as (draft,):
            write_shard(draft, [(label, [arrays])])
        shutil.rmtree(steps_folder, ignore_errors=True)
        return arrays


def run(context: "JobContext") -> None:
    study = study_from_json(context.arguments["study"])
    checkpoints = CheckpointFolder(
        context.results / SEARCHES / context.job.subject / context.job.recipe_of_values,
        context.arguments["shard_seconds"],
        context.files_read,
        context.read_earlier,
    )
    winners, parts = Searcher(study, context.threads, context.advance).run(checkpoints)
    write_runs(winners, parts, context.output)

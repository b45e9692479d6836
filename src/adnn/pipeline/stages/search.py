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
from adnn.pipeline.shard_index import Place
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
    from adnn.pipeline.run import Request


@dataclass
class CheckpointFolder(Checkpoints):
    """Each result is a file, which takes the place of the folder with those of its steps."""

    folder: Path
    seconds: float
    opened: Callable[[], dict[str, str]] = dict  # the files that users' code has read, by now
    used: list[Place] = field(default_factory=list)  # the checkpoints that were recalled

    def recall(self, key: Any, compute: Callable[[Checkpoints], Arrays]) -> Arrays:
        steps = self.folder / digest(key)
        path = steps.with_suffix(".npz")
        with suppress(DamagedShardError):  # A file that is not there counts as damaged.
            (label,), (arrays,) = read_contents(path).labels, read_records(path, 0)
            if not Checksums().changed(label.files):
                self.used.append(Place(path, 0, label))
                return arrays
        arrays = compute(replace(self, folder=steps))
        files = {name: known for place in self.used for name, known in place.label.files.items()}
        with replacing([path]) as (draft,):
            write_shard(draft, [(Label(steps.name, None, {}, files | self.opened(), {}), [arrays])])
        shutil.rmtree(steps, ignore_errors=True)
        return arrays


def run(request: "Request") -> None:
    study = study_from_json(request.arguments["study"])
    folder = request.results / SEARCHES / request.job.subject
    checkpoints = CheckpointFolder(
        folder / request.job.recipe_of_values,
        request.arguments["shard_seconds"],
        lambda: request.opened.by(request.job.watched),
        request.used,
    )
    winners, parts = Searcher(study, request.threads, request.advance).run(checkpoints)
    write_runs(winners, parts, request.output)

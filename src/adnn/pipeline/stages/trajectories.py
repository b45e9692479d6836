"""From shards to trajectories.nc, piece by piece."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from adnn.study.datasets import write_trajectories
from adnn.study.grid import Box
from adnn.study.memory.spec import study_from_json
from adnn.study.store.shard_file import read_records

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    study = study_from_json(context.arguments["study"])
    parts = context.parts_to_join()

    def pieces() -> Iterator[Any]:
        for position, part in parts:
            box = Box.from_json(part.label.box)
            yield study.designs[position], box, read_records(part.shard, part.number)
            context.advance(1 / len(parts))

    write_trajectories(study, pieces(), context.output)

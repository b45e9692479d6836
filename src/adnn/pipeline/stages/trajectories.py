"""From shards to trajectories.nc, piece by piece."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from adnn.study.datasets import write_trajectories
from adnn.study.grid import Box
from adnn.study.memory.spec import study_from_json
from adnn.study.store.shard_file import read_records

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    study, places = study_from_json(request.arguments["study"]), request.places()

    def parts() -> Iterator[Any]:
        for source, (shard, part, label) in places:
            yield study.designs[source], Box.from_json(label.box), read_records(shard, part)
            request.advance(1 / len(places))

    write_trajectories(study, parts(), request.output)

"""A shard of trajectories."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from adnn.study.grid import Box
from adnn.study.memory.design import design_from_json
from adnn.study.store.shard_file import Label, Record, write_shard
from adnn.study.trajectories import orbit_records

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    def records(label: Label, given: Any, share: float) -> Iterator[Record]:
        design, box = design_from_json(given), Box.from_json(label.box)
        return orbit_records(design, box, lambda runs: request.advance(share * runs / box.runs))

    write_shard(request.output, ((part[0], records(*part)) for part in request.parts()))

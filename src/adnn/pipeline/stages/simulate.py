"""A shard of runs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from adnn.study.grid import Box
from adnn.study.memory.design import design_from_json
from adnn.study.simulate import simulate
from adnn.study.store.shard_file import Label, Record, write_shard

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    def records(label: Label, given: Any, share: float) -> Iterator[Record]:
        design, box = design_from_json(given), Box.from_json(label.box)
        yield simulate(
            design, box, request.threads, lambda runs: request.advance(share * runs / box.runs)
        )

    write_shard(request.output, ((part[0], records(*part)) for part in request.parts()))

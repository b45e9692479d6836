"""A shard of a schedule or of a bifurcation diagram."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from adnn.study.protocols.compute import compute
from adnn.study.store.shard_file import Record, write_shard

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    def records(unit: Any, share: float) -> Iterator[Record]:
        yield compute(unit, request.threads)
        request.advance(share)

    write_shard(request.output, ((part[0], records(*part[1:])) for part in request.parts()))

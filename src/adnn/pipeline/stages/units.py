"""A shard of a schedule or of a bifurcation diagram."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from adnn.study.protocols.compute import compute
from adnn.study.store.shard_file import Record, write_shard

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext, PartToCompute


def run(context: "JobContext") -> None:
    def records(part: "PartToCompute") -> Iterator[Record]:
        yield compute(part.definition, context.threads)
        context.advance(part.share)

    parts = ((part.label, records(part)) for part in context.parts_to_compute())
    write_shard(context.output, parts)

"""A shard of runs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from adnn.study.grid import Box
from adnn.study.memory.design import design_from_json
from adnn.study.simulate import simulate
from adnn.study.store.shard_file import Record, write_shard

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext, PartToCompute


def run(context: "JobContext") -> None:
    def records(part: "PartToCompute") -> Iterator[Record]:
        design = design_from_json(part.definition)
        box = Box.from_json(part.label.box)
        yield simulate(
            design, box, context.threads, lambda runs: context.advance(part.share * runs / box.runs)
        )

    parts = ((part.label, records(part)) for part in context.parts_to_compute())
    write_shard(context.output, parts)

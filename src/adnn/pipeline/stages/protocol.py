"""From shards to switching.nc or bifurcation.nc."""

from typing import TYPE_CHECKING

from adnn.study.memory.spec import study_from_json
from adnn.study.protocols.assembling import join
from adnn.study.store.netcdf import save
from adnn.study.store.shard_file import read_records

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    study = study_from_json(context.arguments["study"])
    parts = [part for _, part in context.parts_to_join()]
    records = (record for part in parts for record in read_records(part.shard, part.number))
    save(join(study, context.arguments["kind"], records), context.output)

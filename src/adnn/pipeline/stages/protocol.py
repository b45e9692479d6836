"""From shards to switching.nc or bifurcation.nc."""

from typing import TYPE_CHECKING

from adnn.study.memory.spec import study_from_json
from adnn.study.protocols.assembling import join
from adnn.study.store.netcdf import save
from adnn.study.store.shard_file import read_records

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    study = study_from_json(request.arguments["study"])
    records = (one for _, (shard, part, _) in request.places() for one in read_records(shard, part))
    save(join(study, request.arguments["kind"], records), request.output)

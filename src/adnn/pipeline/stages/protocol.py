"""From shards to switching.nc or bifurcation.nc."""

from typing import TYPE_CHECKING

from adnn.protocols.compute import join
from adnn.store.netcdf import save
from adnn.store.shard_dataset import from_record
from adnn.store.shard_file import read_records
from adnn.study.spec import Study

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    study = Study.from_json(job.arguments["study"])
    records = (record for _, path, part, _ in job.sources() for record in read_records(path, part))
    save(join(study, job.arguments["kind"], list(map(from_record, records))), job.output)

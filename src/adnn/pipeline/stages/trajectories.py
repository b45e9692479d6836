"""From shards to trajectories.nc, piece by piece."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from adnn.store import schema
from adnn.store.netcdf import new_file
from adnn.store.shard_file import read_records
from adnn.study.grid import Box
from adnn.study.spec import Study
from adnn.study.trajectories import fill_trajectories

if TYPE_CHECKING:
    from adnn.pipeline.run import Job


def run(job: "Job") -> None:
    study, sources = Study.from_json(job.arguments["study"]), job.sources()

    def parts() -> Iterator[Any]:
        for source, path, part, box in sources:
            yield study.designs[source], Box.from_json(box), read_records(path, part)
            job.advance(1 / len(sources))

    variables = schema.trajectory_variables(study)
    with new_file(job.output, schema.skeleton(study, variables), variables) as arrays:
        fill_trajectories(study, parts(), arrays)

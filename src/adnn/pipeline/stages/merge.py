"""From shards to runs.nc."""

from functools import lru_cache, partial
from pathlib import Path

from adnn.errors import InputError
from adnn.pipeline.run import Task
from adnn.pipeline.shard_file import DamagedShardError, read_box, read_measure
from adnn.store import schema
from adnn.store.netcdf import new_file
from adnn.study.assemble import Part, fill_runs


def run(task: Task) -> None:
    study, read = task.study, lru_cache(maxsize=8)(read_measure)
    try:
        paths = map(Path, task.job.arguments["shards"])
        parts = [Part(read_box(path, verify=True), partial(read, path)) for path in paths]
    except DamagedShardError as error:
        raise InputError(f"{error} or gone; run the same command again to recompute it") from None
    variables = schema.run_variables(study)
    with (
        task.writing(task.job.outputs[0]) as path,
        new_file(path, schema.skeleton(study, variables), variables) as arrays,
    ):
        fill_runs(study, parts, arrays)

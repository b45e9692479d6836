"""switching.nc."""

from adnn.pipeline.run import Task
from adnn.protocols.switching import switching_of
from adnn.store.netcdf import save


def run(task: Task) -> None:
    with task.writing(task.job.outputs[0]) as path:
        save(switching_of(task.study), path)

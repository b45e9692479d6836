"""switching.nc."""

from adnn.pipeline.run import Task
from adnn.study.netcdf import save
from adnn.study.switching import switching_of


def run(task: Task) -> None:
    with task.writing(task.job.outputs[0]) as path:
        save(switching_of(task.study), path)

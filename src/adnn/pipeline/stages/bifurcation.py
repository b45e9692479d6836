"""bifurcation.nc."""

from adnn.pipeline.run import Task
from adnn.protocols.bifurcation import bifurcation_of
from adnn.store.netcdf import save


def run(task: Task) -> None:
    with task.writing(task.job.outputs[0]) as path:
        save(bifurcation_of(task.study), path)

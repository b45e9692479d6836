"""trajectories.nc, written piece by piece."""

from adnn.pipeline.run import Task
from adnn.store import schema
from adnn.store.netcdf import new_file
from adnn.study.assemble import fill_trajectories


def run(task: Task) -> None:
    study = task.study
    variables = schema.trajectory_variables(study)
    with (
        task.writing(task.job.outputs[0]) as path,
        new_file(path, schema.skeleton(study, variables), variables) as arrays,
        task.progress(study.runs) as bar,
    ):
        fill_trajectories(study, arrays, bar.update)

"""Writing a study's datasets from its simulated parts, in flat memory."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from adnn.store import schema
from adnn.store.netcdf import new_file
from adnn.study.assemble import Orbits, Part, fill_runs, fill_trajectories
from adnn.study.spec import Study


def write_runs(study: Study, parts: Sequence[Part], path: Path) -> None:
    variables = schema.run_variables(study)
    with new_file(path, schema.skeleton(study, variables), variables) as arrays:
        fill_runs(study, parts, arrays)


def write_trajectories(
    study: Study, parts: Iterable[Orbits], path: Path, progress: Callable[[int], object] = int
) -> None:
    variables = schema.trajectory_variables(study)
    with new_file(path, schema.skeleton(study, variables), variables) as arrays:
        fill_trajectories(study, parts, arrays, progress)

"""runs.nc and trajectories.nc from a study's simulated boxes, as files or in memory.

A file is written region by region, so the memory that it takes does not grow with the study.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from adnn.base.regions import regions
from adnn.study.memory.layout import layout_of
from adnn.study.memory.merge import MemoryMerge
from adnn.study.memory.spec import MemoryStudy
from adnn.study.spec import Study
from adnn.study.store.layout import Variables
from adnn.study.store.merge import REGION_ITEMS, Merge, Orbits
from adnn.study.store.netcdf import new_file, open_results
from adnn.study.store.placement import SimulatedBox


def merge_of(study: Study, parts: Sequence[SimulatedBox] = ()) -> Merge:
    merge = MemoryMerge if isinstance(study, MemoryStudy) else Merge
    return merge(layout_of(study), parts)


def skeleton(study: Study, variables: Variables, remarks: Sequence[str] = ()) -> xr.Dataset:
    """The coordinates and attributes of a Dataset that is to hold these variables."""
    layout = layout_of(study)
    attrs = layout.attributes() | {"remarks": json.dumps([*study.remarks(), *remarks])}
    return xr.Dataset(coords=layout.coordinates(variables), attrs=attrs)


def write_runs(study: Study, parts: Sequence[SimulatedBox], path: Path) -> None:
    merge = merge_of(study, parts)
    variables = merge.layout.variables
    with new_file(path, skeleton(study, variables, merge.remarks()), variables) as arrays:
        merge.fill_runs(arrays)


def write_trajectories(study: Study, orbits: Iterable[Orbits], path: Path) -> None:
    merge = merge_of(study)
    variables = merge.layout.trajectory_variables
    with new_file(path, skeleton(study, variables), variables) as arrays:
        merge.fill_trajectories(arrays, orbits)


def copy_with_present_models(study: Study, earlier: Path, path: Path) -> None:
    """Copy a study's runs.nc or trajectories.nc, with `model` as the study would write it now.

    HDF5 leaves what is overwritten in the file, so the file cannot be changed in place.
    """
    layout = layout_of(study)
    with open_results(earlier) as dataset:
        variables = layout.variables if "run_id" in dataset else layout.trajectory_variables
        model = layout.model_coordinate()
        coordinates = dataset.drop_vars(variables).assign_coords(model=model).load()
        with new_file(path, coordinates, variables) as arrays:
            for name, array in arrays.items():
                for region in regions(array.shape, REGION_ITEMS):
                    array[tuple(region)] = dataset[name].variable[tuple(region)].values


def in_memory(merge: Merge, orbits: Iterable[Orbits] = ()) -> xr.Dataset:
    """What runs.nc would hold, and beside it what trajectories.nc would if the study has one."""
    study, layout = merge.study, merge.layout
    variables = dict(layout.variables)
    arrays = _allocated(variables, layout.sizes)
    merge.fill_runs(arrays)
    if study.trajectories:
        trajectories = _allocated(layout.trajectory_variables, layout.sizes)
        merge.fill_trajectories(trajectories, orbits)
        for name, variable in layout.trajectory_variables.items():
            if "time" in variable.dims:
                # In runs.nc, an observable's name stands for its mean.
                free_name = f"{name}_trace" if name in variables else name
                variables[free_name] = variable
                arrays[free_name] = trajectories[name]
    filled = {}
    for name, (dims, _, attrs) in variables.items():
        attrs = {key: value for key, value in attrs.items() if key != "_FillValue"}
        filled[name] = dims, arrays[name], attrs
    return skeleton(study, variables, merge.remarks()).assign(filled)


def _allocated(variables: Variables, sizes: dict[str, int]) -> dict[str, np.ndarray]:
    return {
        name: np.full([sizes[dim] for dim in dims], attrs.get("_FillValue", 0), dtype)
        for name, (dims, dtype, attrs) in variables.items()
    }

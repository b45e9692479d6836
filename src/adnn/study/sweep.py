"""Running a whole study in memory."""

import os
from typing import Any

import numpy as np
import xarray as xr
from tqdm.auto import tqdm

from adnn import limits
from adnn.errors import InputError
from adnn.store import schema
from adnn.study import assemble
from adnn.study.grid import whole_box
from adnn.study.resolve import make_study
from adnn.study.simulate import simulate
from adnn.study.trajectories import orbit_records


def check_memory(size: int, fix: str) -> None:
    if size > limits.MEMORY_BYTES:
        raise InputError(f"{size:,} bytes are over the limit of {limits.MEMORY_BYTES:,}; {fix}")


def thread_count(threads: Any) -> int:
    """What a user gave as `threads`; None stands for all the cores that this process may use."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads: should be a whole number of 1 or more, not {threads!r}")
    return int(threads)


def sweep(stored: Any, *, threads: int | None = None, **keys: Any) -> xr.Dataset:
    """Run a study, and return what its runs.nc would hold.

    The keywords are a study's keys in config.yaml. Arrays serve wherever files do, a class as a
    `variant`, and a function among the `measures`. With `trajectories=True` the result also has
    the state variables and `x`. `threads` defaults to all cores, and never changes a result.
    """
    study, threads = make_study(stored=stored, **keys), thread_count(threads)
    check_memory(study.result_bytes + study.trajectory_bytes, "run this study with snakemake")

    boxes = [(design, whole_box(study, design)) for design in study.designs]
    variables = schema.run_variables(study)
    of_orbits = schema.trajectory_variables(study) if study.trajectories else {}
    dataset = schema.skeleton(study, of_orbits | variables)
    total = sum(box.runs for _, box in boxes) * (1 + study.trajectories)
    with tqdm(total=total, unit="run", delay=3, leave=False, disable=None) as bar:
        parts = [
            assemble.Part(design, box, simulate(design, box, threads, bar.update).__getitem__)
            for design, box in boxes
        ]
        arrays = _allocate(dataset, variables)
        assemble.fill_runs(study, parts, arrays)
        if study.trajectories:
            orbits = _allocate(dataset, of_orbits)
            records = [
                (design, box, orbit_records(design, box, bar.update)) for design, box in boxes
            ]
            assemble.fill_trajectories(study, records, orbits)
            if "energy" in orbits:  # In one Dataset it must stand beside its mean.
                orbits["energy_trace"], of_orbits["energy_trace"] = (
                    orbits["energy"],
                    of_orbits["energy"],
                )
            arrays, variables = orbits | arrays, of_orbits | variables
    return dataset.assign(
        {
            name: (dims, arrays[name], {k: v for k, v in attrs.items() if k != "_FillValue"})
            for name, (dims, _, attrs) in variables.items()
        }
    )


def _allocate(dataset: xr.Dataset, variables: dict[str, schema.Variable]) -> dict[str, np.ndarray]:
    return {
        name: np.full([dataset.sizes[dim] for dim in dims], attrs.get("_FillValue", 0), dtype)
        for name, (dims, dtype, attrs) in variables.items()
    }

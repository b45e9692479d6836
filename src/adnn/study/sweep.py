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


def check_memory(size: int, fix: str) -> None:
    if size > limits.MEMORY_BYTES:
        raise InputError(f"{size:,} bytes are over the limit of {limits.MEMORY_BYTES:,}; {fix}")


def sweep(stored: Any, *, threads: int | None = None, **keys: Any) -> xr.Dataset:
    """Run a study, and return what its runs.nc would hold.

    The keywords are a study's keys in config.yaml. Arrays with one pattern per row serve wherever
    files do. With `trajectories=True` the result also has `eta`, `xi` and `x`. `threads` defaults
    to all cores, and never changes a result.
    """
    study = make_study(stored=stored, **keys)
    if threads is None:
        threads = os.cpu_count() or 1
    if not isinstance(threads, int) or threads < 1:
        raise InputError(f"threads: should be a whole number of 1 or more, not {threads!r}")
    check_memory(study.result_bytes + study.trajectory_bytes, "run this study with snakemake")

    boxes = [whole_box(study, variant) for variant in study.values("variant")]
    variables = schema.run_variables(study)
    if study.trajectories:
        variables |= schema.trajectory_variables(study)
    dataset = schema.skeleton(study, variables)
    arrays: dict[str, np.ndarray] = {
        name: np.empty([dataset.sizes[dim] for dim in variable.dims], variable.dtype)
        for name, variable in variables.items()
    }
    total = sum(box.runs for box in boxes) + study.trajectories * study.runs
    with tqdm(total=total, unit="run", delay=3, leave=False, disable=None) as bar:
        parts = [
            assemble.Part(b, simulate(study, b, threads, bar.update).__getitem__) for b in boxes
        ]
        assemble.fill_runs(study, parts, arrays)
        if study.trajectories:
            assemble.fill_trajectories(study, arrays, bar.update)
    return dataset.assign({n: (v.dims, arrays[n], v.attrs) for n, v in variables.items()})

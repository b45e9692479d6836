"""Joining the results of a schedule's units into what switching.nc holds."""

from dataclasses import replace

import numpy as np
import xarray as xr

from adnn.study.datasets import skeleton
from adnn.study.grid import Box
from adnn.study.memory import draws
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols import judging
from adnn.study.protocols.substudies import schedule_study, segment_stimuli
from adnn.study.protocols.units import Results
from adnn.study.store.layout import Coordinates, coordinate
from adnn.study.store.placement import Placement

# Each variable's dimensions after those of the grid, its type, and its long name.
_PER_RUN = {
    "switch_steps": (
        ("trial", "segment"),
        np.float64,
        "steps to lock or release; NaN for never, or if the segment is too short",
    ),
    "run_id": (("trial",), np.int64, "equal for identical runs at one grid point"),
    "set_id": (("trial",), np.int64, "equal for the same stored patterns"),
    "drawn_cue": (("trial",), np.bool_, "each trial draws its own stored patterns or cues"),
}
_TRACES = {
    "distance": (("time", "pattern"), np.int32, "Hamming distance to the pattern, trial 0"),
    "exponent": (("time",), np.float64, f"exponent over the last {judging.WINDOW} steps, trial 0"),
    "output": (("time", "neuron"), np.uint8, "thresholded output, trial 0"),
}


def join_switching(study: MemoryStudy, results: Results) -> xr.Dataset:
    scheduled = schedule_study(study)
    grid = {dim: size for dim, size in scheduled.sizes.items() if dim not in ("stimulus", "trial")}
    sizes = {
        "trial": study.trials,
        "segment": len(study.schedule),
        "time": sum(segment["steps"] for segment in study.schedule),
        "pattern": len(study.patterns),
        "neuron": study.neurons,
    }
    sweeps_size = "patterns" in grid or "neurons" in grid
    arrays, variables = {}, {}
    for name, (dims, dtype, long_name) in (_PER_RUN | _TRACES).items():
        shape = [*grid.values(), *(sizes[dim] for dim in dims)]
        if sweeps_size and dims[-1] in ("pattern", "neuron"):  # Smaller sets are padded with NaN.
            arrays[name] = np.full(shape, np.nan, np.float32)
        else:
            arrays[name] = np.empty(shape, dtype)
        variables[name] = (*grid, *dims), arrays[name], {"long_name": long_name}
    _fill(arrays, scheduled, results)
    variables["repeat"] = (
        (*grid, "trial"),
        draws.repeats(arrays["run_id"]),
        {"long_name": "an earlier trial was the same run"},
    )
    dataset = skeleton(scheduled, {})
    dataset = dataset.drop_dims("stimulus").drop_vars(["transient", "steps", "warm_up"])
    # In this file, `stimulus` and `noise` are each segment's.
    dataset = dataset.assign(variables).rename(noise="study_noise")
    return dataset.assign_coords(_segment_coordinates(study)).assign_attrs(window=judging.WINDOW)


def _fill(arrays: dict[str, np.ndarray], scheduled: MemoryStudy, results: Results) -> None:
    # A Placement needs all of the study's dimensions. So the arrays are filled through views that
    # have `stimulus`, and for the traces also `trial`, with one entry.
    stimulus, trial = (list(scheduled.sizes).index(dim) for dim in ("stimulus", "trial"))
    per_run = {name: np.expand_dims(arrays[name], stimulus) for name in _PER_RUN}
    traces = {name: np.expand_dims(arrays[name], (stimulus, trial)) for name in _TRACES}
    first_trial = replace(scheduled, trials=1)
    for unit, part in results:
        design = MemoryDesign.from_json(unit["design"])
        box = Box.from_json(unit["box"])
        placement = Placement(scheduled, design, box)
        for name, array in per_run.items():
            placement.put(array, part[name])
        if 0 in box.trials:
            placement = Placement(first_trial, design, replace(box, trials=range(1)))
            # The design may have the patterns in another order than the study.
            order = design.sets.positions(scheduled.patterns[: len(design.patterns)])
            for name, array in traces.items():
                placement.put(array, part[name][..., order] if name == "distance" else part[name])


def _segment_coordinates(study: MemoryStudy) -> Coordinates:
    stimuli = segment_stimuli(study)
    names = [stimulus.name for stimulus in stimuli]
    switches = ["lock" if stimulus.target else "release" for stimulus in stimuli]
    length = np.array([segment["steps"] for segment in study.schedule])

    # A segment that sets no noise takes the study's, which may be swept. At rest there is none.
    own_noise = np.array([segment["noise"] for segment in study.schedule], float)
    study_noise = np.array(study.axes["noise"], float)
    noise = np.where(np.isnan(own_noise), study_noise[..., None], own_noise)
    noise[..., [stimulus.kind == "rest" for stimulus in stimuli]] = 0
    noise_dims = ("study_noise", "segment") if study_noise.ndim else ("segment",)

    return {
        "stimulus": coordinate("segment", names, "what is presented"),
        "switch": coordinate("segment", switches, "what should happen"),
        "begins": coordinate("segment", np.cumsum(length) - length, "steps before the segment"),
        "length": coordinate("segment", length, "steps in the segment"),
        "too_short": coordinate(
            "segment", length < judging.SHORTEST, "the segment is too short to judge"
        ),
        "noise": coordinate(noise_dims, noise, "share of pixels flipped"),
        "time": coordinate("time", 1 + np.arange(length.sum()), "step t"),
    }

"""From the units' results to switching.nc and bifurcation.nc. docs/protocols.md has the layout."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from adnn.study.datasets import skeleton
from adnn.study.grid import Box
from adnn.study.memory import draws
from adnn.study.memory.design import MemoryDesign, design_from_json
from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols import judging
from adnn.study.protocols.units import diagram_studies, directions, schedule_study, scheduled, units
from adnn.study.spec import Study
from adnn.study.store.placement import Placement
from adnn.study.store.schema import Variable

Parts = Iterable[Mapping[str, np.ndarray]]  # in the order of the units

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


def join(study: Study, kind: str, parts: Parts) -> xr.Dataset:
    """What switching.nc or bifurcation.nc holds."""
    if kind == "bifurcation":
        return _join_bifurcation(study, parts)
    assert isinstance(study, MemoryStudy)
    return _join_switching(study, parts)


def _join_switching(study: MemoryStudy, parts: Parts) -> xr.Dataset:
    every = schedule_study(study)
    first, segments = replace(every, trials=1), _segment_coordinates(study)
    grid = {dim: size for dim, size in every.sizes.items() if dim not in ("stimulus", "trial")}
    sizes = {
        "trial": study.trials,
        "segment": len(study.schedule),
        "time": len(segments["time"][1]),
    }
    sizes |= {"pattern": len(study.patterns), "neuron": study.neurons}
    arrays = {}
    for name, (dims, dtype, _) in (_PER_RUN | _TRACES).items():
        # Placing needs all of the study's dimensions, of which these have only one entry.
        shape = [*grid.values(), *[1] * (1 + (name in _TRACES)), *(sizes[dim] for dim in dims)]
        padded = grid.keys() & {"patterns", "neurons"} and dims[-1] in ("pattern", "neuron")
        arrays[name] = np.full(shape, np.nan, np.float32) if padded else np.empty(shape, dtype)
    for unit, part in zip(units(study, "switching"), parts, strict=True):
        design, box = MemoryDesign.from_json(unit["design"]), Box.from_json(unit["box"])
        placement = Placement(every, design, box)
        for name in _PER_RUN:
            placement.put(arrays[name], part[name])
        if 0 in box.trials:
            placement = Placement(first, design, replace(box, trials=range(1)))
            order = design.sets.positions(study.patterns[: len(design.patterns)])
            for name in _TRACES:
                placement.put(
                    arrays[name], part[name][..., order] if name == "distance" else part[name]
                )
    variables = {
        name: (
            (*grid, *dims),
            arrays[name].reshape(*grid.values(), *map(sizes.get, dims)),
            {"long_name": text},
        )
        for name, (dims, _, text) in (_PER_RUN | _TRACES).items()
    }
    dims, ids, _ = variables["run_id"]
    variables["repeat"] = (
        dims,
        draws.repeats(ids),
        {"long_name": "an earlier trial was the same run"},
    )
    dataset = skeleton(every, {}).drop_dims("stimulus").drop_vars(["transient", "steps", "warm_up"])
    dataset = dataset.assign(variables).rename(noise="study_noise")
    return dataset.assign_coords(segments).assign_attrs(window=judging.WINDOW)


def _segment_coordinates(study: MemoryStudy) -> dict[str, tuple[Any, ...]]:
    stimuli = scheduled(study)
    length = np.array([segment["steps"] for segment in study.schedule])
    own = np.array([segment["noise"] for segment in study.schedule], float)
    noise = np.where(np.isnan(own), np.array(study.axes["noise"], float)[..., None], own)
    noise *= [stimulus.kind != "rest" for stimulus in stimuli]
    of_segment = {
        "stimulus": ([stimulus.name for stimulus in stimuli], "what is presented"),
        "switch": (["lock" if s.target else "release" for s in stimuli], "what should happen"),
        "begins": (np.cumsum(length) - length, "steps before the segment"),
        "length": (length, "steps in the segment"),
        "too_short": (length < judging.SHORTEST, "the segment is too short to judge"),
    }
    coords = {name: ("segment", *entry) for name, entry in of_segment.items()} | {
        "noise": (("study_noise", "segment")[-noise.ndim :], noise, "share of pixels flipped"),
        "time": ("time", 1 + np.arange(length.sum()), "step t"),
    }
    return {name: (dims, v, {"long_name": text}) for name, (dims, v, text) in coords.items()}


def _join_bifurcation(study: Study, parts: Parts) -> xr.Dataset:
    assert study.bifurcation
    along, observe = study.bifurcation["along"], study.bifurcation["observe"]
    shown, ways = diagram_studies(study), directions(study)
    by_variant = {part.axes["variant"][0]: (number, part) for number, part in enumerate(shown)}
    sizes = shown[0].sizes | {"variant": len(shown)}
    observed = np.full((max(1, len(ways)), *sizes.values(), shown[0].steps), np.nan)
    for unit, part in zip(units(study, "bifurcation"), parts, strict=True):
        design, way = design_from_json(unit["design"]), ways.index(unit["direction"]) if ways else 0
        number, own = by_variant[design.variant.name]
        placement = Placement(own, design, Box.from_json(unit["box"]))
        placement.put(observed[way, number : number + 1], part["observed"])
    dataset = _diagram_skeleton(study, shown).assign_attrs(along=along, observed=observe)
    diagram = xr.DataArray(observed, dims=("direction", *sizes, "time")).isel(trial=0)
    diagram.attrs["long_name"] = _title(study)
    if ways:
        dataset.coords["direction"] = "direction", ways, {"long_name": "way the state is carried"}
    dataset[observe] = diagram.transpose("variant", ...) if ways else diagram[0]
    if observe == "overlap" and isinstance(first := shown[0], MemoryStudy):
        named = study.bifurcation["pattern"]
        patterns = [named or stimulus.target or first.patterns[0] for stimulus in first.stimuli]
        dataset.coords["overlap_with"] = "stimulus", patterns, {"long_name": "stored pattern"}
    return dataset


def _diagram_skeleton(study: Study, shown: list[Study]) -> xr.Dataset:
    """An axis that the variants hold at different values becomes a coordinate over `variant`."""
    over_time = {"observed": Variable(("time",), np.float64, {})}
    whole = (replace(part, axes=part.axes | {"variant": list(study.variants)}) for part in shown)
    each = [skeleton(part, over_time).isel(variant=[v]) for v, part in enumerate(whole)]
    joined = xr.concat(each, "variant", "all", "different", compat="equals", join="exact")
    return joined.isel(trial=0).drop_dims(["pattern", "neuron"], errors="ignore")


def _title(study: Study) -> str:
    assert study.bifurcation
    observe, pattern, neuron = (study.bifurcation[k] for k in ("observe", "pattern", "neuron"))
    design = study.designs[0]
    if observe in design.observed or (observe in design.variant.cls.state and study.neurons == 1):
        return observe
    if observe in design.orbit_variables:
        quantity = design.variant.long_name(observe)
    elif observe == "potential":
        states = {tuple(variant.cls.state) for variant in study.variants.values()}
        quantity = " + ".join(*states) if len(states) == 1 else "the state variables' sum"
    else:
        return f"overlap with {pattern or 'the stored pattern'}"
    if neuron is None:
        return f"mean of {quantity} over the neurons"
    return f"{quantity} of neuron {neuron}"

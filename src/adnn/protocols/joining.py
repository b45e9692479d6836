"""From the units' results to switching.nc and bifurcation.nc. docs/protocols.md has the layout."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from adnn.models.orbits import long_name
from adnn.protocols import judging
from adnn.protocols.units import Unit, diagram_studies, directions, scheduled, units
from adnn.store import schema
from adnn.study import draws
from adnn.study.design import Design, name_order
from adnn.study.grid import Box
from adnn.study.spec import Study

_SWITCHING = {
    "switch_steps": "steps to lock or release; NaN for never, or if the segment is too short",
    "repeat": "an earlier trial was the same run",
    "run_id": "equal for identical runs at one grid point",
    "set_id": "equal for the same stored patterns",
    "distance": "Hamming distance to the pattern, trial 0",
    "exponent": f"exponent over the last {judging.WINDOW} steps, trial 0",
    "output": "thresholded output, trial 0",
}


class _Grid:
    """Some of a study's dimensions, and where a unit's runs lie among them."""

    def __init__(self, study: Study, dims: Sequence[str]) -> None:
        self.shape = [study.sizes[dim] for dim in dims]
        codes = {dim: range(study.trials) if dim == "trial" else study.codes(dim) for dim in dims}
        self.positions = {dim: {code: i for i, code in enumerate(codes[dim])} for dim in dims}

    def put(self, array: np.ndarray, design: Design, box: Box, values: np.ndarray) -> None:
        """Write values (run, ...) of a box. Along an axis that its variant ignores they repeat."""
        has: dict[str, Any] = {"variant": [design.variant.name], "neurons": [design.neurons]}
        has |= {"patterns": [len(design.patterns)], **box.values, "trial": box.trials}
        inner = [axis for axis in has if axis in self.positions]
        values = values.reshape(*(len(has[axis]) for axis in inner), *values.shape[1:])
        outer = [inner.index(dim) for dim in self.positions if dim in inner]
        values = np.moveaxis(values, outer, range(len(inner)))
        own = values.shape[len(inner) :]
        values = values.reshape(*(len(has.get(dim, [0])) for dim in self.positions), *own)
        cells = [[at[code] for code in has.get(dim, at)] for dim, at in self.positions.items()]
        where: tuple[Any, ...] = (*np.ix_(*cells), *map(slice, own))
        array[where] = values


def _described(unit: Unit) -> tuple[Design, Box]:
    return Design.from_json(unit["design"]), Box.from_json(unit["box"])


def join_switching(study: Study, parts: Iterable[xr.Dataset]) -> xr.Dataset:
    work = units(study, "switching")
    study = replace(study, axes=study.axes | {"variant": study.values("variant")})
    point = [dim for dim in study.sizes if dim not in ("stimulus", "trial")]
    of_runs, of_points = _Grid(study, [*point, "trial"]), _Grid(study, point)
    steps = sum(segment["steps"] for segment in study.schedule)

    def trace(size: int, dtype: type) -> np.ndarray:
        shape = (*of_points.shape, steps, size)
        padded = study.sizes.keys() & {"patterns", "neurons"}
        return np.full(shape, np.nan, np.float32) if padded else np.empty(shape, dtype)

    per_run: dict[str, np.ndarray] = {
        "switch_steps": np.empty((*of_runs.shape, len(study.schedule))),
        "run_id": np.empty(of_runs.shape, np.int64),
        "set_id": np.empty(of_runs.shape, np.int64),
    }
    traces = {
        "distance": trace(len(study.patterns), np.int32),
        "exponent": np.empty((*of_points.shape, steps)),
        "output": trace(study.neurons, np.uint8),
    }
    own_dims: dict[str, Any] = {"repeat": ["trial"]}
    for unit, part in zip(work, parts, strict=True):
        design, box = _described(unit)
        for name, array in per_run.items():
            of_runs.put(array, design, box, part[name].values)
            own_dims[name] = "trial", *part[name].dims[1:]
        if 0 in box.trials:
            part = part.isel(pattern=name_order(study.patterns[: len(design.patterns)]))
            for name, array in traces.items():
                of_points.put(array, design, box, part[name].values)
                own_dims[name] = part[name].dims[1:]
    arrays = per_run | traces | {"repeat": draws.repeats(per_run["run_id"])}

    dataset = schema.skeleton(study, {}).drop_dims("stimulus")
    dataset = dataset.drop_vars(["transient", "steps", "warm_up"]).assign(
        {
            name: ((*point, *own_dims[name]), arrays[name], {"long_name": text})
            for name, text in _SWITCHING.items()
        }
    )
    dataset = dataset.rename(noise="study_noise").assign_attrs(window=judging.WINDOW)
    return dataset.assign_coords(_segment_coordinates(study))


def _segment_coordinates(study: Study) -> dict[str, tuple[Any, ...]]:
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


def join_bifurcation(study: Study, parts: Iterable[xr.Dataset]) -> xr.Dataset:
    assert study.bifurcation
    along, observe = study.bifurcation["along"], study.bifurcation["observe"]
    shown, ways = diagram_studies(study), directions(study)
    axes = shown[0].axes | {"variant": list(study.variants)}
    grid = _Grid(
        replace(shown[0], variants=study.variants, axes=axes), ["variant", along, "stimulus"]
    )
    observed = np.full((max(1, len(ways)), *grid.shape, shown[0].steps), np.nan)
    for unit, part in zip(units(study, "bifurcation"), parts, strict=True):
        way = ways.index(unit["direction"]) if ways else 0
        grid.put(observed[way], *_described(unit), part["observed"].values)

    dataset = _diagram_skeleton(study, shown).assign_attrs(along=along, observed=observe)
    dims = ("direction", "variant", along, "stimulus", "time")
    diagram = xr.DataArray(observed, dims=dims, attrs={"long_name": _title(study)})
    if ways:
        dataset.coords["direction"] = "direction", ways, {"long_name": "way the state is carried"}
    dataset[observe] = diagram.transpose("variant", ...) if ways else diagram[0]
    if observe == "overlap":
        named = study.bifurcation["pattern"]
        patterns = [named or stimulus.target or study.patterns[0] for stimulus in shown[0].stimuli]
        dataset.coords["overlap_with"] = "stimulus", patterns, {"long_name": "stored pattern"}
    return dataset


def _diagram_skeleton(study: Study, shown: list[Study]) -> xr.Dataset:
    """An axis that the variants hold at different values becomes a coordinate over `variant`."""
    over_time = {"observed": schema.Variable(("time",), np.float64, {})}
    whole = (
        replace(part, variants=study.variants, axes=part.axes | {"variant": list(study.variants)})
        for part in shown
    )
    each = [schema.skeleton(part, over_time).isel(variant=[v]) for v, part in enumerate(whole)]
    joined = xr.concat(each, "variant", "all", "different", compat="equals", join="exact")
    return joined.isel(trial=0).drop_dims(["pattern", "neuron"])


def _title(study: Study) -> str:
    assert study.bifurcation
    observe, pattern, neuron = (study.bifurcation[k] for k in ("observe", "pattern", "neuron"))
    if observe == "overlap":
        return f"overlap with {pattern or 'the stored pattern'}"
    quantity = long_name(observe)
    if observe == "potential":
        states = {variant.cls.state for variant in study.variants.values()}
        quantity = " + ".join(*states) if len(states) == 1 else "the state variables' sum"
    return (
        f"mean of {quantity} over the neurons"
        if neuron is None
        else f"{quantity} of neuron {neuron}"
    )

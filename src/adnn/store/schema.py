"""The coordinates and attributes of result files. See docs/results.md."""

import json
from typing import Any

import numpy as np
import xarray as xr

from adnn import engine
from adnn.connections.matrices import to_variables
from adnn.measures.outcomes import regime_flags
from adnn.models.orbits import long_name
from adnn.models.tolerance import default_tolerance
from adnn.provenance import provenance
from adnn.study import layout
from adnn.study.axes import declare
from adnn.study.design import Design
from adnn.study.layout import Variable
from adnn.study.spec import Study

__all__ = [
    "FORMAT_VERSION",
    "Variable",
    "attributes",
    "file_attributes",
    "run_variables",
    "skeleton",
    "trajectory_variables",
]

FORMAT_VERSION = 2

Coordinate = tuple[Any, Any, dict[str, Any]]  # dimensions, values and attributes
_DESIGN_DIMS = ("variant", "patterns", "neurons")


def run_variables(study: Study) -> dict[str, Variable]:
    variables = layout.run_variables(study)
    _, dtype, attrs = variables["regime"]
    attrs.update(regime_flags())
    attrs["flag_values"] = attrs["flag_values"].astype(dtype)
    return variables


def trajectory_variables(study: Study) -> dict[str, Variable]:
    variables = layout.trajectory_variables(study)
    for name, (dims, dtype, attrs) in variables.items():
        if dims[-2:] == ("time", "neuron"):
            attrs["long_name"] = long_name(name)
        if np.dtype(dtype).kind == "f":  # Another model's state, and padding, are never written.
            attrs["_FillValue"] = dtype(np.nan)
    return variables


def skeleton(study: Study, variables: dict[str, Variable]) -> xr.Dataset:
    """The coordinates and attributes of a Dataset that is to hold these variables.

    xarray joins Datasets only if they have the same coordinates, so every file has one for each
    axis of every built-in model.
    """
    coords = _axes(study) | _description(study)
    names, kinds, targets, _ = map(list, zip(*study.stimuli, strict=True))
    plain: dict[str, tuple[Any, Any, str]] = {
        "stimulus": ("stimulus", names, "what is presented"),
        "kind": ("stimulus", kinds, "stored, cue, untrained or rest"),
        "target": ("stimulus", targets, "the stored pattern that the stimulus stands for"),
        "trial": ("trial", np.arange(study.trials), "trial"),
        "pattern": ("pattern", study.patterns, "stored pattern"),
        "pattern_index": (
            "pattern",
            np.arange(len(study.patterns)),
            "the index to which nearest and hopfield refer",
        ),
        "neuron": ("neuron", np.arange(study.neurons), "neuron: pixels row by row"),
        "seed": ((), study.seed, "seed"),
        "transient": ((), study.transient, "steps before the measured ones"),
        "steps": ((), study.steps, "steps measured"),
        "warm_up": ((), study.warm_up, "steps in which tangents find their directions, at most"),
        "engine": ((), engine.VERSION, "version of the engine"),
    }
    used = {dim for variable in variables.values() for dim in variable.dims}
    if "exponent" in used:
        plain["exponent"] = "exponent", np.arange(study.exponents), "rank, largest first"
    if "next_pattern" in used:
        plain["next_pattern"] = "next_pattern", study.patterns, "the pattern retrieved next"
    if "signature" in used:
        plain["signature"] = "signature", np.arange(layout.SIGNATURE_LENGTH), "entry of a signature"
    if "time" in used:
        plain["time"] = "time", study.transient + 1 + np.arange(study.steps), "step t"
    coords |= {name: (d, values, {"long_name": text}) for name, (d, values, text) in plain.items()}
    # xarray's concat stops comparing coordinates at the first that only one Dataset has.
    common = declare([])
    own = {axis: coords.pop(axis) for axis in study.declared if axis not in common}
    coords |= own | to_variables(study.matrices.values())
    return xr.Dataset(coords=coords, attrs=attributes(study))


def _axes(study: Study) -> dict[str, Coordinate]:
    defaults = [_used_defaults(study, design) for design in study.designs]
    coords = {}
    for axis, (role, declared) in study.declared.items():
        attrs = {"long_name": declared.long_name, "symbol": declared.symbol, "role": role}
        if axis in study.axes:
            coords[axis] = (axis if axis in study.sizes else (), study.axes[axis], attrs)
        elif role in ("set", "cue") or axis == "start_width":
            coords[axis] = ((), np.nan if role == "set" else declared.default, attrs)
        else:
            unused = "" if declared.kind == "choice" else np.nan
            coords[axis] = (*_per_design(study, [d.get(axis, unused) for d in defaults]), attrs)
    dims, starts, _ = coords["start"]
    bits = [study.starts[name].bits if name in study.starts else "" for name in np.ravel(starts)]
    attrs = {"long_name": "pixels of a start that is no stored pattern, in hexadecimal"}
    return coords | {"start_bits": (dims, np.reshape(bits, np.shape(starts)), attrs)}


def _used_defaults(study: Study, design: Design) -> dict[str, Any]:
    defaults = {"global_neuron": design.neurons - 1} | study.defaults(design)
    graphs = set(study.values("graph") if "graph" in study.axes else [defaults.get("graph")])
    if "small-world" not in graphs:
        defaults.pop("rewire", None)
    if graphs <= {"full", "tree"}:
        defaults.pop("degree", None)
    return defaults


def _description(study: Study) -> dict[str, Coordinate]:
    """What a reader without the models' classes needs to know."""
    texts = {
        name: json.dumps(
            variant.description(study.neurons, len(study.patterns), name in study.noisy)
            | ({"quiet": study.noisy[name]} if study.noisy.get(name) else {})
        )
        for name, variant in study.variants.items()
    }
    designs = study.designs
    tolerances = [default_tolerance(design.neurons, len(design.patterns)) for design in designs]
    described = {
        "model": (
            *_per_design(study, [texts[design.variant.name] for design in designs]),
            "the model's source, labels and defaults, as JSON",
        ),
        "default_tolerance": (
            *_per_design(study, tolerances, by_variant=False),
            "the share of flipped pixels that lets 1 random cue in 200 pass",
        ),
    }
    for axis, name in enumerate(("rows", "columns")):
        sides = [design.shape[axis] for design in designs]
        described[name] = (*_per_design(study, sides, by_variant=False), f"{name} of a pattern")
    return {name: (dims, v, {"long_name": text}) for name, (dims, v, text) in described.items()}


def _per_design(study: Study, values: list[Any], by_variant: bool = True) -> tuple[Any, Any]:
    """A value for each design, over `variant` and the sizes on which it depends."""
    table = np.array(values).reshape([len(study.values(dim)) for dim in _DESIGN_DIMS])
    dims = []
    for axis, dim in enumerate(_DESIGN_DIMS):
        first = table.take([0], axis)
        same = ((table == first) | (table != table)).all()  # The second test is for NaN.
        if dim in study.sizes and (not same or (by_variant and dim == "variant")):
            dims.append(dim)
        else:
            table = first
    return dims, table.reshape([study.sizes[dim] for dim in dims])


def attributes(study: Study) -> dict[str, Any]:
    start = (
        study.starts.get(study.axes["start"]) if isinstance(study.axes.get("start"), str) else None
    )
    texts = {"note": study.note, "start_bits": start.bits if start else ""}
    return {
        **file_attributes(),
        "config": json.dumps(study.config),
        "seed": study.seed,
        "transient": study.transient,
        "steps": study.steps,
        "warm_up": study.warm_up,
        "engine": engine.VERSION,
        "rows": study.shape[0],
        "columns": study.shape[1],
        "remarks": json.dumps(study.remarks()),
        **{name: text for name, text in texts.items() if text},
    }


def file_attributes() -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **provenance()}

"""The layout of result files: coordinates, variables and attributes. See docs/results.md."""

import json
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from adnn.measures.outcomes import Regime
from adnn.models.variants import AXES, CHOICES
from adnn.provenance import provenance
from adnn.study.spec import Study

FORMAT_VERSION = 1


class Variable(NamedTuple):
    dims: tuple[str, ...]
    dtype: type
    attrs: dict[str, Any]


# Name: its own dimension, its type and its long name.
MEASURES: dict[str, tuple[tuple[str, ...], type, str]] = {
    "lyapunov": (("exponent",), np.float64, "Lyapunov exponents, natural logarithm per step"),
    "lyapunov_error": ((), np.float64, "standard error of the largest exponent"),
    "period": ((), np.int32, "period of the state, or 0 if none was found"),
    "regime": ((), np.int8, "dynamical regime"),
    "hits": (("pattern",), np.int32, "steps whose output equals the stored pattern"),
    "closest": (("pattern",), np.int32, "least Hamming distance of the output to the pattern"),
    "retrievals": (("pattern",), np.int32, "steps whose output is the pattern or its negative"),
    "echoes": ((), np.int32, "steps whose output equals the cue"),
    "blanks": ((), np.int32, "steps whose output is all black or all white"),
    "changes": ((), np.int32, "steps whose output differs from the step before"),
    "recognised": ((), np.bool_, "the cue's stored pattern recurs and no other appears"),
    "ideal": ((), np.bool_, "the run meets the paper's benchmark"),
    "transient_length": ((), np.float64, "first step from which the output is periodic"),
}
_PER_CUE: dict[str, tuple[tuple[str, ...], type, str]] = {
    "cue": (("neuron",), np.uint8, "presented pixels"),
    "repeat": ((), np.bool_, "an earlier trial had the same stored patterns and cue"),
    "nearest": ((), np.int32, "index of the stored pattern nearest to the cue"),
    "nearest_distance": ((), np.int32, "Hamming distance of the cue to the nearest pattern"),
    "hopfield": ((), np.int32, "index of the pattern that a Hopfield network recalls, or -1"),
}
STATES = {"eta": "feedback state", "xi": "refractory state", "x": "output"}


def cue_dims(study: Study) -> tuple[str, ...]:
    return tuple(dim for dim in ("noise", "stimulus", "trial") if dim in study.sizes)


def _variables(table: dict[str, Any], dims: tuple[str, ...]) -> dict[str, Variable]:
    return {
        name: Variable((*dims, *own), dtype, {"long_name": long_name})
        for name, (own, dtype, long_name) in table.items()
    }


def run_variables(study: Study) -> dict[str, Variable]:
    variables = _variables(MEASURES, tuple(study.sizes)) | _variables(_PER_CUE, cue_dims(study))
    if not study.transient_length:
        del variables["transient_length"]
    variables["regime"].attrs.update(
        flag_values=np.array(list(Regime), np.int8),
        flag_meanings=" ".join(regime.name.lower() for regime in Regime),
    )
    return variables | stored_variable(study)


def stored_variable(study: Study) -> dict[str, Variable]:
    sets = () if study.family == "fixed" else ("trial",)
    return _variables({"stored": (("pattern", "neuron"), np.uint8, "stored pixels")}, sets)


def trajectory_variables(study: Study) -> dict[str, Variable]:
    table = {name: (("time", "neuron"), np.float64, text) for name, text in STATES.items()}
    return _variables(table, tuple(study.sizes)) | stored_variable(study)


def skeleton(study: Study, variables: dict[str, Variable]) -> xr.Dataset:
    """The coordinates and attributes of a Dataset that is to hold these variables."""
    variants = study.values("variant")

    def per_variant(values: list[Any]) -> tuple[Any, Any]:
        return ("variant", values) if "variant" in study.sizes else ((), values[0])

    coords: dict[str, tuple[Any, ...]] = {}
    for axis, long_name in AXES.items():
        if axis in study.axes:
            coords[axis] = (axis if axis in study.sizes else (), study.axes[axis], long_name)
            continue
        defaults = [study.defaults(variant).get(axis) for variant in variants]
        if axis in ("gain", "global_neuron") or any(value is not None for value in defaults):
            unused = (
                "" if axis in CHOICES else study.neurons - 1 if axis == "global_neuron" else np.nan
            )
            coords[axis] = (*per_variant([unused if v is None else v for v in defaults]), long_name)
    names, kinds, targets, _ = map(list, zip(*study.stimuli, strict=True))
    coords |= {
        "start": (*per_variant([study.start_of(name) for name in variants]), "state at t = 0"),
        "stimulus": ("stimulus", names, "what is presented"),
        "kind": ("stimulus", kinds, "stored, cue, untrained or rest"),
        "target": ("stimulus", targets, "the stored pattern that the stimulus stands for"),
        "trial": ("trial", np.arange(study.trials), "trial"),
        "pattern": ("pattern", study.patterns, "stored pattern"),
        "neuron": ("neuron", np.arange(study.neurons), "neuron: pixels row by row"),
    }
    used = {dim for variable in variables.values() for dim in variable.dims}
    if "exponent" in used:
        coords["exponent"] = ("exponent", np.arange(study.exponents), "rank, largest first")
    if "time" in used:
        coords["time"] = ("time", study.transient + 1 + np.arange(study.steps), "step t")
    return xr.Dataset(
        coords={
            name: (dims, values, {"long_name": long_name})
            for name, (dims, values, long_name) in coords.items()
        },
        attrs=attributes(study),
    )


def attributes(study: Study) -> dict[str, Any]:
    texts = {"note": study.note, "start_bits": study.start_bits}
    return {
        **file_attributes(),
        "config": json.dumps(study.config),
        "seed": study.seed,
        "transient": study.transient,
        "steps": study.steps,
        "rows": study.shape[0],
        "columns": study.shape[1],
        **{name: text for name, text in texts.items() if text},
    }


def file_attributes() -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **provenance()}

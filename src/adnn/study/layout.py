"""The variables of a study's result files, with their dimensions and types. See docs/results.md."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from adnn.study.spec import Study

SIGNATURE_LENGTH = 8


class Variable(NamedTuple):
    dims: tuple[str, ...]
    dtype: type
    attrs: dict[str, Any]


# Name: its own dimensions, its type and its long name.
Table = dict[str, tuple[tuple[str, ...], type, str]]

_PER_RUN: Table = {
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
}
_OPTIONAL: Table = {
    "dimension": ((), np.float64, "Kaplan-Yorke dimension"),
    "transient_length": ((), np.float64, "first step from which the output is periodic"),
    "transitions": (("pattern", "next_pattern"), np.int32, "consecutive pairs of retrievals"),
    "energy": ((), np.float64, "mean energy"),
    "first_hit": ((), np.float64, "first step whose output is the cue's pattern"),
    "attractor": ((), np.int32, "number of the cycle on which the run ends, or -1"),
}
_SIGNATURE: Table = {
    "attractor_signature": (("signature",), np.float64, "signature of the cycle, in any phase")
}
_RUN_ID: Table = {"run_id": ((), np.int64, "equal for identical runs at one grid point")}
_SYSTEM_ID: Table = {"system_id": ((), np.int64, "equal for runs that differ only in their start")}
_CUE: Table = {"cue": (("neuron",), np.uint8, "presented pixels")}
_PER_CUE: Table = {
    **_CUE,
    "cue_id": ((), np.int64, "equal for the same stored patterns and cue"),
    "repeat": ((), np.bool_, "an earlier trial had the same stored patterns and cue"),
    "nearest": ((), np.int32, "index of the stored pattern nearest to the cue"),
    "nearest_distance": ((), np.int32, "Hamming distance of the cue to the nearest pattern"),
    "hopfield": ((), np.int32, "index of the pattern that a Hopfield network recalls, or -1"),
    "hopfield_overlap": ((), np.float64, "a Hopfield network's final overlap with the target"),
}
_PER_SET: Table = {
    "stored": (("pattern", "neuron"), np.uint8, "stored pixels"),
    "set_id": ((), np.int64, "equal for the same stored patterns"),
}


def run_variables(study: "Study") -> dict[str, Variable]:
    wanted = {*study.measures, *["dimension"] * (study.exponents > 1)}
    per_run = _PER_RUN | {name: row for name, row in _OPTIONAL.items() if name in wanted}
    per_run |= {own.name: ((), np.float64, own.name) for own in study.user_measures}
    ids = _RUN_ID
    if "attractor" in wanted:
        per_run, ids = per_run | _SIGNATURE, ids | _SYSTEM_ID
    variables = _variables(study, per_run, tuple(study.sizes))
    for own in study.user_measures:
        variables[own.name].attrs["role"] = "measure"
    if "attractor" in wanted:
        variables["attractor"].attrs["tolerance"] = study.attractor_tolerance
    variables |= _variables(study, ids, _id_dims(study))
    return variables | _variables(study, _PER_CUE, cue_dims(study)) | _set_variables(study)


def trajectory_variables(study: "Study") -> dict[str, Variable]:
    names = dict.fromkeys(name for v in study.variants.values() for name in v.cls.state)
    table: Table = {name: (("time", "neuron"), np.float64, name) for name in (*names, "x")}
    if "energy" in study.measures:
        table["energy"] = ("time",), np.float64, "energy"
    variables = _variables(study, table, tuple(study.sizes))
    return variables | _variables(study, _CUE, cue_dims(study)) | _set_variables(study)


def cue_dims(study: "Study") -> tuple[str, ...]:
    return (*_swept(study, "set", "cue"), "stimulus", "trial")


def set_dims(study: "Study") -> tuple[str, ...]:
    return () if study.family == "fixed" else (*_swept(study, "set"), "trial")


def own_sizes(study: "Study") -> dict[str, int]:
    """The dimensions that a run's values can have."""
    return {
        "pattern": len(study.patterns),
        "next_pattern": len(study.patterns),
        "neuron": study.neurons,
        "exponent": study.exponents,
        "signature": SIGNATURE_LENGTH,
        "time": study.steps,
    }


def size_in_bytes(study: "Study", variables: dict[str, Variable]) -> int:
    sizes = study.sizes | own_sizes(study)
    return sum(
        math.prod(sizes[dim] for dim in dims) * np.dtype(dtype).itemsize
        for dims, dtype, _ in variables.values()
    )


def _swept(study: "Study", *roles: str) -> list[str]:
    return [axis for axis in study.sizes if axis in study.axes and study.role(axis) in roles]


def _id_dims(study: "Study") -> tuple[str, ...]:
    """Whether trials differ hangs on no real parameter, but a name can switch on noise."""
    apart = [
        axis
        for axis in _swept(study, "parameter")
        if study.declared[axis].declared.kind == "real" or not study.noisy
    ]
    return tuple(dim for dim in study.sizes if dim not in (*apart, "weight_scale"))


def _set_variables(study: "Study") -> dict[str, Variable]:
    variables = _variables(study, _PER_SET, set_dims(study))
    if "patterns" in study.sizes:
        attrs = {"long_name": "the set is large enough to have this stimulus"}
        variables["exists"] = Variable(("patterns", "stimulus"), np.bool_, attrs)
    return variables


def _variables(study: "Study", table: Table, dims: tuple[str, ...]) -> dict[str, Variable]:
    variables = {}
    for name, (own, dtype, long_name) in table.items():
        # A mask needs NaN, as after xarray's `where`.
        if "patterns" in study.sizes or ("neurons" in study.sizes and "neuron" in own):
            dtype = np.promote_types(dtype, np.float32).type
        variables[name] = Variable((*dims, *own), dtype, {"long_name": long_name})
    return variables

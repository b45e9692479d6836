"""Bringing a Dataset of format version 1 to the layout of version 2. Nothing stored is lost.

The tables here describe what version 1 was, so they never follow changes to today's models.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from adnn.base.errors import InputError
from adnn.base.regions import regions
from adnn.measures.regimes import Regime
from adnn.models.tolerance import default_tolerance

_BLOCK_ITEMS = 2**22
_ROLES = {
    "variant": "variant",
    "start": "start",
    **dict.fromkeys(["weights", "weight_scale"], "connection"),
    **dict.fromkeys(["cue_input", "lock", "epsilon", "a", "alpha", "k_r", "k_f"], "parameter"),
    **dict.fromkeys(["gain", "global_neuron", "spread", "tolerance", "strength"], "parameter"),
    "noise": "cue",
}
# What a version 1 file implies for an axis that it lacks. xarray joins only files with like ones.
_IMPLIED: dict[str, dict[str, Any]] = {
    "connection": {"graph": "full", "self_coupling": 1.0}
    | dict.fromkeys(["weight_scale", "degree", "rewire"], np.nan),
    "parameter": dict.fromkeys(["cue_input", "lock"], "")
    | dict.fromkeys(["tolerance", "strength", "order"], np.nan),
    "start": {"start_width": 0.1},
    "set": dict.fromkeys(["density", "correlation"], np.nan),
    "cue": {"shift": 0, "mix": 0.0, "occlusion": 0.0},
}
_SYMBOLS = {"epsilon": "ε", "alpha": "α"}
_ADNN = {
    **{"weights": "hebbian", "cue_input": "direct", "epsilon": 0.015, "a": 2.0, "alpha": 10.0},
    **{"k_r": 0.9, "k_f": 0.2, "gain": 6.0, "weight_scale": 1.0, "spread": 0.0},
}
_M_ADNN = {**_ADNN, "weights": "unipolar", "epsilon": 0.00015, "a": 0.0, "gain": 1.0}
_GATED = {
    **{"weights": "hebbian", "lock": "oscillating", "epsilon": 0.01, "a": 0.16, "alpha": 1.0},
    **{"k_r": 0.7, "k_f": 0.2, "spread": 0.1, "strength": 4.0},
}
_REOPEN = "open this version 1 file with adnn.open_results before selecting or joining"


def to_version_2(dataset: xr.Dataset) -> xr.Dataset:
    """Where slicing has lost what version 1 left implicit, an InputError says so."""
    if {"regime", "period"} <= set(dataset):
        dataset = _with_new_regimes(dataset)
    if not {"seed", "rows", "columns"} <= set(dataset.attrs):  # One of the paper's small datasets.
        return dataset
    dataset = _with_coordinates(dataset.copy())
    if "stored" in dataset:
        dataset = _with_implied_axes(dataset)
    if {"cue", "stored", "nearest"} <= set(dataset):
        _check_pattern_order(dataset)
        dataset = dataset.assign(_identities(dataset))
    if "switch_steps" in dataset:
        dataset = _switching(dataset)
    if "potential" in dataset:
        dataset = dataset.assign_attrs(observed="potential")
    return dataset


def _model(name: str, neurons: int, tolerance: float | None) -> str:
    label, defaults = {
        "adnn": ("AdNN", _ADNN),
        "m-adnn": ("M-AdNN", {**_M_ADNN, "global_neuron": neurons - 1}),
        "ideal-m-adnn": ("Ideal-M-AdNN", {**_ADNN, "global_neuron": neurons - 1}),
        "gated-adnn": ("gated AdNN", {**_GATED, "tolerance": tolerance}),
    }.get(name, (name, {}))
    described = {"name": name, "label": label, "source": "", "digest": "", "state": ["eta", "xi"]}
    return json.dumps(described | {"threshold": 0.5, "noisy": False, "defaults": defaults})


def _with_coordinates(dataset: xr.Dataset) -> xr.Dataset:
    attrs = dataset.attrs
    for axis in _ROLES.keys() & dataset.coords.keys():
        if "segment" not in dataset[axis].dims:
            dataset[axis].attrs.update(role=_ROLES[axis], symbol=_SYMBOLS.get(axis, axis))
    neurons, tolerance = int(attrs["rows"] * attrs["columns"]), None
    coords: dict[str, Any] = {
        **{name: attrs[name] for name in ("seed", "transient", "steps", "rows", "columns")},
        "warm_up": attrs["transient"],
        "engine": 1,
        "neurons": ((), neurons, {"long_name": "neurons", "role": "set", "symbol": "N"}),
    }
    if "pattern" in dataset.coords:
        pattern, patterns = dataset["pattern"], _stored_patterns(dataset)
        if pattern.size != patterns:
            raise InputError(f"'pattern' has {pattern.size} of the {patterns} patterns; {_REOPEN}")
        tolerance = default_tolerance(neurons, patterns)
        coords |= {
            "patterns": ((), patterns, {"long_name": "patterns", "role": "set", "symbol": "p"}),
            "pattern_index": (pattern.dims, np.arange(patterns).reshape(pattern.shape)),
            "default_tolerance": tolerance,
        }
    if "variant" in dataset.coords:
        variant = dataset["variant"]
        models = [_model(str(name), neurons, tolerance) for name in variant.values.ravel()]
        coords["model"] = variant.dims, np.reshape(models, variant.shape)
    return dataset.assign_coords(coords)


def _with_implied_axes(dataset: xr.Dataset) -> xr.Dataset:
    given = json.loads(dataset.attrs["config"])  # Such an axis, if dropped since, is unknown.
    implied = {
        axis: ((), value, {"role": role})
        for role, values in _IMPLIED.items()
        for axis, value in values.items()
        if axis not in dataset.coords and axis not in given
    }
    return dataset.assign_coords({**implied, "start_bits": dataset.attrs.get("start_bits", "")})


def _stored_patterns(dataset: xr.Dataset) -> int:
    """How many patterns the file had, by every trace that slicing leaves of that."""
    counts = [dataset["pattern"].size]
    for name, axis in {"pattern": 0, "hits": -1, "distance": -1, "stored": -2}.items():
        if name in dataset.variables and "original_shape" in dataset[name].encoding:
            counts.append(dataset[name].encoding["original_shape"][axis])
    if "nearest" in dataset:
        counts.append(int(dataset["nearest"].fillna(0).max()) + 1)
    if "target" in dataset.coords:
        named = {*dataset["pattern"].values.ravel(), *dataset["target"].values.ravel()}
        counts.append(sum(isinstance(name, str) and name != "" for name in named))
    return max(counts)


def _blocks(like: xr.Variable, width: int) -> Iterator[dict[Any, slice]]:
    for region in regions(like.shape, _BLOCK_ITEMS // width):
        yield dict(zip(like.dims, region, strict=True))


def _with_new_regimes(runs: xr.Dataset) -> xr.Dataset:
    """Version 1 called every contracting run periodic. Those without a period are now `stable`."""
    old = {name: runs[name].compute() for name in ("regime", "ideal", "recognised") if name in runs}
    stable = ((old["regime"] == Regime.PERIODIC) & (runs["period"] == 0)).variable
    new = {name: values.copy() for name, values in old.items()}
    new["regime"].values[stable.values] = Regime.STABLE
    if "ideal" in new:
        new["ideal"].values[stable.values] = False
    if "recognised" in new and "pattern" in runs["hits"].dims:
        # One hit was enough in a periodic run. A stable one needs two.
        for block in _blocks(stable, runs.sizes["pattern"]):
            once = runs["hits"].variable.isel(block, missing_dims="ignore").sum("pattern") < 2
            lost = stable.isel(block) & once
            recognised = new["recognised"].variable
            recognised[block] = recognised[block].where(~lost, False)
    for values in old.values():
        values.attrs["long_name"] = f"{values.name} by the definitions of format version 1"
    return runs.assign(new | {f"{name}_v1": values for name, values in old.items()})


def _check_pattern_order(runs: xr.Dataset) -> None:
    """`nearest` and `hopfield` index the file's own order, so see that the cues still agree."""
    if runs.sizes.get("neuron") != runs["neurons"]:
        raise InputError(f"'neuron' lacks some of the {runs['neurons'].item()} neurons; {_REOPEN}")
    if runs.sizes.get("pattern", 1) == 1:
        return
    nearest = runs["nearest"].variable
    sample = runs[["cue", "stored", "nearest", "nearest_distance"]]
    # Trials come last, so that the sample covers as many stimuli as it can.
    order = sorted(nearest.dims, key=lambda dim: (dim == "stimulus", dim != "trial"))
    items = max(1, _BLOCK_ITEMS // runs.sizes["neuron"])
    region = next(regions([runs.sizes[dim] for dim in order], items))
    sample = sample.isel(dict(zip(order, region, strict=True))).compute()
    named = sample["stored"].variable.isel(pattern=sample["nearest"].variable.fillna(0).astype(int))
    apart = (sample["cue"].variable != named).sum("neuron")
    distance = sample["nearest_distance"].variable
    if ((apart != distance) & distance.notnull()).any():
        raise InputError(f"'pattern' is not in the file's order; {_REOPEN}")


def _pixel_hashes(pixels: xr.DataArray, over: list[str], salt: int) -> xr.Variable:
    """A random linear function of the pixels, modulo 2^64."""
    over = [dim for dim in over if dim in pixels.dims]
    rest = [dim for dim in pixels.dims if dim not in over]
    hashes = xr.Variable(rest, np.zeros([pixels.sizes[dim] for dim in rest], np.uint64))
    width = pixels.size // max(1, hashes.size)
    factors = np.random.default_rng(salt).integers(0, 2**64, -(-width // 8), np.uint64)
    for block in _blocks(hashes, width):
        bits = pixels.variable.isel(block).compute().transpose(*rest, *over).values == 1
        hashes[block] = np.packbits(bits.reshape(*bits.shape[: len(rest)], -1), axis=-1) @ factors
    return hashes


def _trial_hashes(runs: xr.Dataset) -> xr.Variable:
    trial = runs["trial"].variable.to_base_variable()
    if len(np.unique(trial)) < trial.size:
        raise InputError(f"trials of several seeds cannot be told apart; {_REOPEN}")
    seed = int(runs.attrs["seed"])
    draws = np.random.default_rng(seed).integers(0, 2**64, int(trial.max()) + 1, np.uint64)
    return trial.copy(data=draws[trial.values])


def _identities(runs: xr.Dataset) -> dict[str, xr.Variable]:
    """Version 1 only marked repeats of an earlier trial, which no longer holds after slicing."""
    if not {"start", "trial"} <= set(runs.coords):
        raise InputError(f"the coordinates 'start' and 'trial' are needed; {_REOPEN}")
    with np.errstate(over="ignore"):
        stored = _pixel_hashes(runs["stored"], ["pattern", "neuron"], salt=1)
        cue = run = _pixel_hashes(runs["cue"], ["neuron"], salt=2) + stored
        random = runs["start"].variable == "random"
        if random.any():
            run = xr.where(random, cue + _trial_hashes(runs), cue)
    hashes = {"set_id": stored, "cue_id": cue, "run_id": run}
    ids = {name: _as_id(values) for name, values in hashes.items()}
    if runs["nearest"].dtype.kind == "f":  # The pixels of masked runs are NaN.
        ids = {name: xr.where(runs["nearest"].variable >= 0, v, np.nan) for name, v in ids.items()}
    return ids


def _as_id(hashes: xr.Variable) -> xr.Variable:
    """Below 2^52, so that it stays exact when `where` makes it a float."""
    return xr.Variable(hashes.dims, (hashes.values >> np.uint64(12)).astype(np.int64))


def _switching(dataset: xr.Dataset) -> xr.Dataset:
    """Version 1 refused short segments, and only trials without any draw repeated each other."""
    trial = np.arange(dataset.sizes["trial"])
    dataset = dataset.assign_coords(trial=trial)
    lengths = [segment["steps"] for segment in json.loads(dataset.attrs["config"])["schedule"]]
    if len(lengths) != dataset.sizes.get("segment"):
        raise InputError(f"'segment' lacks some of the {len(lengths)} segments; {_REOPEN}")
    own = _as_id(_trial_hashes(dataset))
    run_id = xr.where(dataset["repeat"].variable, own[0], own)
    return dataset.assign(run_id=run_id).assign_coords(
        length=("segment", lengths), too_short=("segment", np.zeros(len(lengths), bool))
    )

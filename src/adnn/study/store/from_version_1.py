"""Bringing a Dataset of format version 1 to the layout of version 2. Nothing stored is lost.

The tables here describe what version 1 was, so they never follow changes to today's models.
"""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from adnn.base.errors import InputError
from adnn.base.regions import regions
from adnn.measures.regimes import Regime
from adnn.models.tolerance import default_tolerance

_BLOCK_ITEMS = 2**22
_PARAMETERS = (
    "cue_input",
    "lock",
    "epsilon",
    "a",
    "alpha",
    "k_r",
    "k_f",
    "gain",
    "global_neuron",
    "spread",
    "tolerance",
    "strength",
)
_ROLES = dict.fromkeys(_PARAMETERS, "parameter") | {
    "variant": "variant",
    "start": "start",
    "weights": "connection",
    "weight_scale": "connection",
    "noise": "cue",
}
# By role, the value that a version 1 file implies for an axis that it lacks. They are added because
# xarray joins only files that have the same coordinates.
_IMPLIED: dict[str, dict[str, Any]] = {
    "connection": {
        "graph": "full",
        "self_coupling": 1.0,
        "weight_scale": np.nan,
        "degree": np.nan,
        "rewire": np.nan,
    },
    "parameter": {
        "cue_input": "",
        "lock": "",
        "tolerance": np.nan,
        "strength": np.nan,
        "order": np.nan,
    },
    "start": {"start_width": 0.1},
    "set": {"density": np.nan, "correlation": np.nan},
    "cue": {"shift": 0, "mix": 0.0, "occlusion": 0.0},
}
_SYMBOLS = {"epsilon": "ε", "alpha": "α"}
# The networks' defaults, but for those that depend on the size.
_ADNN = {
    "weights": "hebbian",
    "cue_input": "direct",
    "epsilon": 0.015,
    "a": 2.0,
    "alpha": 10.0,
    "k_r": 0.9,
    "k_f": 0.2,
    "gain": 6.0,
    "weight_scale": 1.0,
    "spread": 0.0,
}
_M_ADNN = _ADNN | {"weights": "unipolar", "epsilon": 0.00015, "a": 0.0, "gain": 1.0}
_GATED = {
    "weights": "hebbian",
    "lock": "oscillating",
    "epsilon": 0.01,
    "a": 0.16,
    "alpha": 1.0,
    "k_r": 0.7,
    "k_f": 0.2,
    "spread": 0.1,
    "strength": 4.0,
}
_REOPEN = "open this version 1 file with adnn.open_results before selecting or joining"


def to_version_2(dataset: xr.Dataset) -> xr.Dataset:
    """Add what version 1 left implicit. If slicing has lost any of it, an InputError says so."""
    if {"regime", "period"} <= set(dataset):
        dataset = _with_new_regimes(dataset)
    if not {"seed", "rows", "columns"} <= set(dataset.attrs):  # One of the paper's small datasets.
        return dataset
    dataset = _with_coordinates(dataset.copy())
    if "stored" in dataset:
        dataset = _with_implied_axes(dataset)
    if {"cue", "stored", "nearest"} <= set(dataset):
        _check_pattern_order(dataset)
        dataset = dataset.assign(_ids(dataset))
    if "switch_steps" in dataset:
        dataset = _with_segments_and_ids(dataset)
    if "potential" in dataset:
        dataset = dataset.assign_attrs(observed="potential")
    return dataset


def _model(name: str, neurons: int, tolerance: float | None) -> str:
    """A variant's entry in the coordinate `model`. Version 1 stored no source."""
    label, defaults = {
        "adnn": ("AdNN", _ADNN),
        "m-adnn": ("M-AdNN", {**_M_ADNN, "global_neuron": neurons - 1}),
        "ideal-m-adnn": ("Ideal-M-AdNN", {**_ADNN, "global_neuron": neurons - 1}),
        "gated-adnn": ("gated AdNN", {**_GATED, "tolerance": tolerance}),
    }.get(name, (name, {}))
    described = {
        "name": name,
        "label": label,
        "source": "",
        "digest": "",
        "state": ["eta", "xi"],
        "threshold": 0.5,
        "noisy": False,
        "defaults": defaults,
    }
    return json.dumps(described)


def _with_coordinates(dataset: xr.Dataset) -> xr.Dataset:
    """Give the axes their roles, and make coordinates of the settings, sizes and models."""
    attrs = dataset.attrs
    for axis in _ROLES.keys() & dataset.coords.keys():
        if "segment" not in dataset[axis].dims:
            dataset[axis].attrs.update(role=_ROLES[axis], symbol=_SYMBOLS.get(axis, axis))
    neurons = int(attrs["rows"] * attrs["columns"])
    tolerance = None
    coords = {name: attrs[name] for name in ("seed", "transient", "steps", "rows", "columns")}
    coords |= {
        "warm_up": attrs["transient"],
        "engine": 1,
        "neurons": ((), neurons, {"long_name": "neurons", "role": "set", "symbol": "N"}),
    }
    if "pattern" in dataset.coords:
        pattern = dataset["pattern"]
        patterns = _count_patterns(dataset)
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
    # An axis that the config set, but that has been dropped since, has no implied value.
    given = json.loads(dataset.attrs["config"])
    implied = {
        axis: ((), value, {"role": role})
        for role, values in _IMPLIED.items()
        for axis, value in values.items()
        if axis not in dataset.coords and axis not in given
    }
    return dataset.assign_coords({**implied, "start_bits": dataset.attrs.get("start_bits", "")})


def _count_patterns(dataset: xr.Dataset) -> int:
    """How many patterns the file had, by every trace that slicing leaves of that."""
    counts = [dataset["pattern"].size]
    pattern_axis = {"pattern": 0, "hits": -1, "distance": -1, "stored": -2}
    for name, axis in pattern_axis.items():
        if name in dataset.variables and "original_shape" in dataset[name].encoding:
            counts.append(dataset[name].encoding["original_shape"][axis])
    if "nearest" in dataset:
        counts.append(int(dataset["nearest"].fillna(0).max()) + 1)
    if "target" in dataset.coords:
        named = {*dataset["pattern"].values.ravel(), *dataset["target"].values.ravel()}
        counts.append(sum(isinstance(name, str) and name != "" for name in named))
    return max(counts)


def _blocks(like: xr.Variable, width: int) -> Iterator[dict[Any, slice]]:
    """Cover a variable with blocks that stay small if `width` values are read for each entry."""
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
    """Refuse patterns that were reordered, since `nearest` and `hopfield` index the file's order.

    It shows in a sample of the cues, whose distances from their nearest patterns were stored.
    """
    if runs.sizes.get("neuron") != runs["neurons"]:
        raise InputError(f"'neuron' lacks some of the {runs['neurons'].item()} neurons; {_REOPEN}")
    if runs.sizes.get("pattern", 1) == 1:
        return
    nearest = runs["nearest"].variable
    sample = runs[["cue", "stored", "nearest", "nearest_distance"]]
    # The sample is the first block in this order of dimensions: trials, the others, and stimuli.
    # So it covers as many stimuli as it can, and takes in more than one trial only after all else.
    order = sorted(nearest.dims, key=lambda dim: (dim == "stimulus", dim != "trial"))
    items = max(1, _BLOCK_ITEMS // runs.sizes["neuron"])
    region = next(regions([runs.sizes[dim] for dim in order], items))
    sample = sample.isel(dict(zip(order, region, strict=True))).compute()
    index = sample["nearest"].variable.fillna(0).astype(int)
    nearest_pixels = sample["stored"].variable.isel(pattern=index)
    apart = (sample["cue"].variable != nearest_pixels).sum("neuron")
    distance = sample["nearest_distance"].variable
    if ((apart != distance) & distance.notnull()).any():
        raise InputError(f"'pattern' is not in the file's order; {_REOPEN}")


def _pixel_hashes(pixels: xr.DataArray, over: list[str], salt: int) -> xr.Variable:
    """Hash the pixels along the dimensions `over`, by a random linear function modulo 2^64."""
    over = [dim for dim in over if dim in pixels.dims]
    rest = [dim for dim in pixels.dims if dim not in over]
    hashes = xr.Variable(rest, np.zeros([pixels.sizes[dim] for dim in rest], np.uint64))
    width = pixels.size // max(1, hashes.size)
    packed_bytes = math.ceil(width / 8)
    factors = np.random.default_rng(salt).integers(0, 2**64, packed_bytes, np.uint64)
    for block in _blocks(hashes, width):
        bits = pixels.variable.isel(block).compute().transpose(*rest, *over).values == 1
        rows = bits.reshape(*bits.shape[: len(rest)], -1)
        hashes[block] = np.packbits(rows, axis=-1) @ factors
    return hashes


def _trial_hashes(runs: xr.Dataset) -> xr.Variable:
    """A hash for each trial, which depends only on its number and on the seed."""
    trial = runs["trial"].variable.to_base_variable()
    if len(np.unique(trial)) < trial.size:
        raise InputError(f"trials of several seeds cannot be told apart; {_REOPEN}")
    seed = int(runs.attrs["seed"])
    draws = np.random.default_rng(seed).integers(0, 2**64, int(trial.max()) + 1, np.uint64)
    return trial.copy(data=draws[trial.values])


def _ids(runs: xr.Dataset) -> dict[str, xr.Variable]:
    """The variables `set_id`, `cue_id` and `run_id`, from the pixels and the starts.

    Version 1 only marked repeats of an earlier trial, and such marks are wrong after slicing.
    """
    if not {"start", "trial"} <= set(runs.coords):
        raise InputError(f"the coordinates 'start' and 'trial' are needed; {_REOPEN}")
    with np.errstate(over="ignore"):
        stored = _pixel_hashes(runs["stored"], ["pattern", "neuron"], salt=1)
        cue = run = _pixel_hashes(runs["cue"], ["neuron"], salt=2) + stored
        starts_at_random = runs["start"].variable == "random"
        if starts_at_random.any():
            run = xr.where(starts_at_random, cue + _trial_hashes(runs), cue)
    hashes = {"set_id": stored, "cue_id": cue, "run_id": run}
    ids = {name: _as_id(values) for name, values in hashes.items()}
    if runs["nearest"].dtype.kind == "f":  # `where` has masked some runs, and their pixels.
        is_kept = runs["nearest"].variable >= 0
        ids = {name: xr.where(is_kept, values, np.nan) for name, values in ids.items()}
    return ids


def _as_id(hashes: xr.Variable) -> xr.Variable:
    """Whole numbers below 2^52, which stay exact when `where` makes them floats."""
    return xr.Variable(hashes.dims, (hashes.values >> np.uint64(12)).astype(np.int64))


def _with_segments_and_ids(dataset: xr.Dataset) -> xr.Dataset:
    """Add `trial`, `run_id`, `length` and `too_short` to a switching.nc.

    Version 1 refused short segments. Its trials repeated each other only if none drew anything, so
    a repeat is always one of trial 0.
    """
    dataset = dataset.assign_coords(trial=np.arange(dataset.sizes["trial"]))
    lengths = [segment["steps"] for segment in json.loads(dataset.attrs["config"])["schedule"]]
    if len(lengths) != dataset.sizes.get("segment"):
        raise InputError(f"'segment' lacks some of the {len(lengths)} segments; {_REOPEN}")
    trial_ids = _as_id(_trial_hashes(dataset))
    run_id = xr.where(dataset["repeat"].variable, trial_ids[0], trial_ids)
    return dataset.assign(run_id=run_id).assign_coords(
        length=("segment", lengths), too_short=("segment", np.zeros(len(lengths), bool))
    )

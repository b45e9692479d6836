"""Bringing a Dataset of an earlier format version to today's layout. Nothing stored is lost.

What is written here describes those versions, so it never follows changes to today's models.
"""

import json

import xarray as xr

from adnn.measures.regimes import Regime, regime_flags
from adnn.study.store.from_version_1 import to_version_2
from adnn.study.store.schema import FORMAT_VERSION

_LABELS = ("regime", "ideal", "recognised")
_MEASURES = ("dimension", "energy", "first_hit", "transient_length")
_ACTS_UNDER = {
    "degree": {"graph": ["random", "small-world", "lattice"]},
    "rewire": {"graph": ["small-world"]},
    "start_width": {"start": ["random"]},
}


def upgrade(dataset: xr.Dataset) -> xr.Dataset:
    """A result in today's layout. `format_version` goes on saying what wrote it.

    The Dataset may have been opened with plain xarray, and sliced or joined since.
    """
    version = dataset.attrs.get("format_version")
    if version not in (1, 2) or dataset.attrs.get("upgraded_to") == FORMAT_VERSION:
        return dataset
    if version == 1 and "engine" not in dataset.coords:
        dataset = to_version_2(dataset)
    dataset = dataset.copy()
    if {"regime", "period"} <= set(dataset):
        dataset = _with_unstable_cycles(dataset, keep_as="_v2" if version == 2 else None)
    if {"run_id", "neurons"} <= set(dataset.variables):
        dataset = dataset.assign(_what_was_drawn(dataset))
    for name in _ACTS_UNDER.keys() & dataset.coords.keys():
        dataset[name].attrs["acts_under"] = json.dumps(_ACTS_UNDER[name])
    for name in set(_MEASURES) & set(dataset) if "regime" in dataset else ():
        dataset[name].attrs["role"] = "measure"
    return dataset.assign_attrs(upgraded_to=FORMAT_VERSION)


def _with_unstable_cycles(runs: xr.Dataset, keep_as: str | None) -> xr.Dataset:
    """A run with a period was chaotic above an exponent of 0.005, and undecided from 0 to that.

    It is now unstable in the first case, and periodic in the second.
    """
    old = {name: runs[name].compute() for name in _LABELS if name in runs}
    new = {name: values.copy() for name, values in old.items()}
    recurs = runs["period"].variable > 0
    unstable = ((old["regime"].variable == Regime.CHAOTIC) & recurs).values
    periodic = ((old["regime"].variable == Regime.UNDECIDED) & recurs).values
    new["regime"].attrs.update(regime_flags())
    new["regime"].values[unstable], new["regime"].values[periodic] = (
        Regime.UNSTABLE,
        Regime.PERIODIC,
    )
    if "ideal" in new:
        new["ideal"].values[unstable] = False
    if periodic.any() and {"hits", "target", "pattern"} <= set(runs.variables):
        hits = runs["hits"].variable
        own = runs["pattern"].variable.to_base_variable() == runs["target"].variable
        locked = ((hits > 0) & own).any("pattern") & ~((hits > 0) & ~own).any("pattern")
        for name in new.keys() - {"regime"}:
            new[name].values[periodic & locked.transpose(*old["regime"].dims).values] = True
    if keep_as is None:  # Version 1's own labels have been kept already.
        return runs.assign(new)
    for values in old.values():
        values.attrs["long_name"] = f"{values.name} by the definitions of format version 2"
    return runs.assign(new | {name + keep_as: values for name, values in old.items()})


def _what_was_drawn(dataset: xr.Dataset) -> dict[str, xr.Variable]:
    """The variables `drawn_cue` and `drawn_network`, which follow from the coordinates."""

    def given(name: str, otherwise: object) -> xr.Variable:
        known = name in dataset.coords
        return dataset[name].variable.to_base_variable() if known else xr.Variable((), otherwise)

    def chooses_pixels(axis: str) -> xr.Variable:
        return (given(axis, 0.0) * given("neurons", 1)).round() % given("neurons", 1) > 0

    stored = json.loads(dataset.attrs.get("config", "{}")).get("stored")
    sets = stored in ("table1", "table1-bitmaps") or (
        isinstance(stored, dict) and "random" in stored
    )
    stimulus = given("stimulus", "")
    trained = (
        given("switch", "") == "lock" if "switch" in dataset.coords else given("target", "") != ""
    )
    cue = (chooses_pixels("noise") & (stimulus != "rest")) | (chooses_pixels("mix") & trained)
    cue = cue | (stimulus == "random") | sets
    found = {"drawn_cue": cue.any([dim for dim in cue.dims if dim == "segment"])}
    if "regime" in dataset:
        graph, fitted = given("graph", "full"), given("variant", "") == "l-adnn"
        rewired = (graph == "small-world") & (given("rewire", 0.1) != 0)
        drawn = (graph == "random") | (graph == "tree") | rewired
        found["drawn_network"] = drawn | (fitted & (graph != "full"))
    return found

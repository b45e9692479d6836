"""Bringing a Dataset of an earlier format version to today's layout. Nothing stored is lost.

What is written here describes those versions, so it never follows changes to today's models.
"""

import json

import numpy as np
import xarray as xr

from adnn.base.errors import InputError
from adnn.measures.regimes import Regime
from adnn.study.store.from_version_1 import to_version_2
from adnn.study.store.schema import FORMAT_VERSION

_LABELS = ("regime", "ideal", "recognised")
_MEASURES = ("dimension", "energy", "first_hit", "transient_length")
_ACTS_UNDER = {
    "degree": {"graph": ["random", "small-world", "lattice"]},
    "rewire": {"graph": ["small-world"]},
    "start_width": {"start": ["random"]},
}
_FIRST_RULE = 1  # `regime_rule` in versions 1 to 3
_FIRST_FLAGS = ("periodic", "chaotic", "undecided", "diverged", "stable", "unstable")
# Worded so that it stays true of a Dataset that is joined with newer runs.
_FIRST_RULE_IN_WORDS = (
    "Where regime_rule is 1, the labels are those of adnn 0.3.0: a run has a period if its state "
    "recurs within a tolerance, and its largest exponent is held against a fixed 0.005 per step."
)


def upgrade(dataset: xr.Dataset) -> xr.Dataset:
    """A result in today's layout. `format_version` goes on saying what wrote it.

    The Dataset may have been opened with plain xarray, and sliced or joined since. It may also have
    been saved after an earlier release upgraded it, as far as `upgraded_to` says.
    """
    version = dataset.attrs.get("upgraded_to", dataset.attrs.get("format_version"))
    _refuse_borrowed_rule(dataset, version)
    if version not in (1, 2, 3):
        return dataset
    if version < 3:
        dataset = _to_version_3(dataset, version)
    return _to_version_4(dataset).assign_attrs(upgraded_to=FORMAT_VERSION)


def _refuse_borrowed_rule(dataset: xr.Dataset, version: int | None) -> None:
    """Plain xarray gives a coordinate that one part of a join lacks the value of another part."""
    if "regime_rule" not in dataset.coords:
        return
    is_old = xr.Variable((), version in (1, 2, 3))  # The attributes are those of the first part.
    if "model" in dataset.coords:  # Since version 4, a model's description names the rule too.
        texts = dataset["model"].variable
        described = [text for text in set(texts.values.flat) if isinstance(text, str) and text]
        old = [text for text in described if "regime_rule" not in json.loads(text)]
        is_old = is_old | xr.Variable(texts.dims, np.isin(texts.values, np.array(old, object)))
    if (is_old & (dataset["regime_rule"].variable > _FIRST_RULE)).any():
        raise InputError(
            "a join has given older runs the 'regime_rule' of newer ones; join with adnn.concat"
        )


def _to_version_4(dataset: xr.Dataset) -> xr.Dataset:
    """Say by which rule the runs were labelled. The labels stay."""
    if not {"regime", "engine"} & set(dataset.variables):  # One of the paper's small datasets.
        return dataset
    dataset = dataset.copy()
    if "quasiperiodic" in dataset.data_vars:  # A user's measure would hide the share of that name.
        dataset = dataset.rename(quasiperiodic="quasiperiodic_v3")
    if "regime" in dataset:
        dataset["regime"].attrs["comment"] = _FIRST_RULE_IN_WORDS
    attrs = {"long_name": "version of the rule that labels the runs"}
    return dataset.assign_coords(regime_rule=((), _FIRST_RULE, attrs))


def _to_version_3(dataset: xr.Dataset, version: int) -> xr.Dataset:
    if version == 1 and "engine" not in dataset.coords:
        dataset = to_version_2(dataset)
    dataset = dataset.copy()
    if {"regime", "period"} <= set(dataset):
        # Version 1's own labels have been kept already, as `regime_v1` and so on.
        dataset = _with_unstable_cycles(dataset, keep_old_labels=version == 2)
    if {"run_id", "neurons"} <= set(dataset.variables):
        dataset = dataset.assign(drawn_cue=_drawn_cue(dataset))
        if "regime" in dataset:
            dataset = dataset.assign(drawn_network=_drawn_network(dataset))
    for name in _ACTS_UNDER.keys() & dataset.coords.keys():
        dataset[name].attrs["acts_under"] = json.dumps(_ACTS_UNDER[name])
    if "regime" in dataset:  # Only in runs.nc do these names stand for measures.
        for name in set(_MEASURES) & set(dataset):
            dataset[name].attrs["role"] = "measure"
    return dataset


def _with_unstable_cycles(runs: xr.Dataset, keep_old_labels: bool) -> xr.Dataset:
    """Label the runs that have a period as version 3 does.

    Such a run was chaotic above an exponent of 0.005, and undecided from 0 to that. It is now
    unstable in the first case, and periodic in the second.
    """
    old = {name: runs[name].compute() for name in _LABELS if name in runs}
    new = {name: values.copy() for name, values in old.items()}
    has_period = runs["period"].variable > 0
    unstable = ((old["regime"].variable == Regime.CHAOTIC) & has_period).values
    periodic = ((old["regime"].variable == Regime.UNDECIDED) & has_period).values
    new["regime"].attrs.update(
        flag_values=np.arange(len(_FIRST_FLAGS), dtype=np.int8),
        flag_meanings=" ".join(_FIRST_FLAGS),
    )
    new["regime"].values[unstable] = Regime.UNSTABLE
    new["regime"].values[periodic] = Regime.PERIODIC
    if "ideal" in new:
        new["ideal"].values[unstable] = False
    if periodic.any() and {"hits", "target", "pattern"} <= set(runs.variables):
        locked = periodic & _shows_only_its_target(runs).transpose(*old["regime"].dims).values
        for name in new.keys() & {"ideal", "recognised"}:
            new[name].values[locked] = True
    if keep_old_labels:
        for name, values in old.items():
            values.attrs["long_name"] = f"{name} by the definitions of format version 2"
            new[f"{name}_v2"] = values
    return runs.assign(new)


def _shows_only_its_target(runs: xr.Dataset) -> xr.Variable:
    """Whether each run shows the stored pattern that its cue stands for, and no other."""
    shown = runs["hits"].variable > 0
    is_target = runs["pattern"].variable.to_base_variable() == runs["target"].variable
    return (shown & is_target).any("pattern") & ~(shown & ~is_target).any("pattern")


def _coordinate(dataset: xr.Dataset, name: str, otherwise: object) -> xr.Variable:
    if name in dataset.coords:
        return dataset[name].variable.to_base_variable()
    return xr.Variable((), otherwise)


def _drawn_cue(dataset: xr.Dataset) -> xr.Variable:
    """Whether each trial draws its own stored patterns or cue, as the coordinates tell."""
    neurons = _coordinate(dataset, "neurons", 1)

    def chooses_pixels(axis: str) -> xr.Variable:
        """A share of the pixels leaves nothing to draw if it comes to none of them, or to all."""
        pixels = (_coordinate(dataset, axis, 0.0) * neurons).round()
        return pixels % neurons > 0

    stored = json.loads(dataset.attrs.get("config", "{}")).get("stored")
    if isinstance(stored, dict):
        draws_sets = "random" in stored
    else:
        draws_sets = stored in ("table1", "table1-bitmaps")
    if "switch" in dataset.coords:  # It is a schedule's file, which has no `target`.
        has_target = _coordinate(dataset, "switch", "") == "lock"
    else:
        has_target = _coordinate(dataset, "target", "") != ""
    stimulus = _coordinate(dataset, "stimulus", "")
    flips = chooses_pixels("noise") & (stimulus != "rest")
    mixes = chooses_pixels("mix") & has_target
    drawn = flips | mixes | (stimulus == "random") | draws_sets
    return drawn.any([dim for dim in drawn.dims if dim == "segment"])


def _drawn_network(dataset: xr.Dataset) -> xr.Variable:
    """Whether each trial draws its own graph, or its own orbit to fit the weights to."""
    graph = _coordinate(dataset, "graph", "full")
    rewired = (graph == "small-world") & (_coordinate(dataset, "rewire", 0.1) != 0)
    fitted = (_coordinate(dataset, "variant", "") == "l-adnn") & (graph != "full")
    return (graph == "random") | (graph == "tree") | rewired | fitted

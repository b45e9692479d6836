"""Which runs are present in a Dataset, and which of them only repeat an earlier trial."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import broadcast
from adnn.analysis.metadata import has_patterns
from adnn.base import streams
from adnn.base.errors import InputError

_IDS_AT_ONCE = 2**18
_ID_LIMIT = 2**52  # Ids stay below it, so that they survive being turned into floats.


def present_runs(runs: xr.Dataset, dims: Sequence[str]) -> np.ndarray:
    """Over `dims`, which runs exist and are not masked."""
    regime = broadcast(runs["regime"].variable, runs, dims)
    if regime.dtype.kind == "f" and (regime % 1 > 0).any():
        raise InputError("'regime' has been averaged or interpolated; a table needs single runs")
    present = pd.notna(regime)
    if "exists" in runs.variables and has_patterns(runs):
        # It is NaN, and so not 0, in a joined part that did not sweep `patterns`.
        present = present & (broadcast(runs["exists"].variable, runs, dims) != 0)
    return present


def identities(runs: xr.Dataset, name: str) -> xr.Variable:
    """Ids that are equal only for one trial that is there twice, or for trials that draw nothing.

    The stored ones, `run_id` or `cue_id`, are also equal where two trials have drawn the same cue
    by chance. Counting such trials once would give rare cues the weight of common ones. So where
    the cue is drawn, a key of the trial is added to the id.
    """
    ids = runs[name].variable.compute()
    if "drawn_cue" not in runs or "trial" not in runs.coords:
        return ids
    is_drawn = runs["drawn_cue"].variable == 1
    return (ids + _trial_keys(runs).where(is_drawn, 0)) % _ID_LIMIT


def _trial_keys(runs: xr.Dataset) -> xr.Variable:
    """A different number for each pair of a seed and a trial. A join may hold several seeds."""
    seeds = runs["seed"].variable.to_base_variable().fillna(0)
    trials = runs["trial"].variable.to_base_variable().fillna(0)
    keys = xr.Variable((), 0)
    for seed in np.unique(seeds):
        of_seed = streams.as_ids(streams.trial_keys(int(seed), trials.values.ravel()))
        keys = trials.copy(data=of_seed.reshape(trials.shape)).where(seeds == seed, keys)
    return keys


def first_present(ids: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Along the last axis, which entries are the first present one with their id.

    Of the ids [7, 7, 3, 7], of which the first is absent, those are the second and the third.
    """
    shape = present.shape
    if shape[-1] == 1:
        return present
    if present.all():
        rows = _distinct_rows(ids)
        ids, present = ids[rows], present[rows]

    first = _first_of_each_id(ids, present & ~_repeats_neighbour(ids, present))
    first[present & pd.isna(ids)] = True  # Nothing shows that such a run is a repeat.
    return np.broadcast_to(first, shape)


def _distinct_rows(ids: np.ndarray) -> tuple[slice, ...]:
    """An index that keeps one row of each leading axis over which the ids were only broadcast."""
    return tuple(slice(1) if stride == 0 else slice(None) for stride in ids.strides[:-1])


def _repeats_neighbour(ids: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A cheap first test, which leaves a single one of any number of trials that draw nothing."""
    repeats = np.zeros(present.shape, bool)
    repeats[..., 1:] = present[..., :-1] & (ids[..., 1:] == ids[..., :-1])
    return repeats


def _first_of_each_id(ids: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Millions of trials are searched in parts, to save memory. Equal ids fall into one part."""
    trials = candidates.shape[-1]
    parts = math.ceil(trials / _IDS_AT_ONCE)
    part_of = ids % parts
    first = np.zeros(candidates.shape, bool)
    for part in range(parts):
        chosen = candidates & (part_of == part)
        position = np.flatnonzero(chosen)
        table = pd.DataFrame({"row": position // trials, "id": ids[chosen]}, copy=False)
        first.flat[position[~table.duplicated()]] = True
    return first

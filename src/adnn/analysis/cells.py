"""Reducing the distinct runs of each cell of a block to shares, means and most common values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import broadcast, count_along, run_dims
from adnn.analysis.checking import grid_dims
from adnn.analysis.exponents import mean_from_sums
from adnn.analysis.intervals import effective_runs, interval, mean_interval, variance_between_groups
from adnn.analysis.metadata import has_patterns, is_exponent, is_noisy
from adnn.analysis.modes import NO_CYCLE, ValueCounts
from adnn.analysis.outcomes import outcomes_of
from adnn.analysis.pieces import Piece, pieces
from adnn.analysis.sums import Scatter, Sum
from adnn.measures.regimes import Regime
from adnn.study.memory.stimuli import KINDS

Columns = dict[str, np.ndarray]  # Each is (point, group), and then any dimensions of its own.


class Wanted(NamedTuple):
    """What a reduction is to give."""

    shares: Sequence[str] = ()  # of outcomes
    means: Sequence[str] = ()
    rates: Sequence[str] = ()  # variables that are 1, 0 or NaN
    modes: Sequence[str] = ()

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*self.means, *self.rates, *self.modes]))


def groups_of(runs: xr.Dataset, by: str | None) -> tuple[list[str], np.ndarray]:
    """The groups' labels, and the group of each stimulus. `by` is `kind`, `stimulus` or None."""
    if not has_patterns(runs):
        return [""], np.zeros(1, int)
    if by is None:
        return [""], np.zeros(runs.sizes["stimulus"], int)
    labels = runs[by].values.tolist()
    names = [kind for kind in KINDS if kind in labels] if by == "kind" else labels
    return names, pd.Index(names).get_indexer(labels)


def own_dims(runs: xr.Dataset, name: str) -> list[str]:
    return [str(dim) for dim in runs[name].dims if dim not in run_dims(runs)]


def reduce_block(
    block: xr.Dataset,
    by: str | None,
    wanted: Wanted,
    trials: slice = slice(None),
    width: int | None = None,
) -> Columns:
    """The columns of a block of checked runs.

    With `trials`, only those count, less any run that an earlier trial has had.
    """
    in_trials = np.zeros(block.sizes["trial"], bool)
    in_trials[trials] = True
    cells = _Cells(block, by, wanted)
    for piece in pieces(block, width):
        cells.add(piece, piece.counted & in_trials[piece.trials])
    return cells.columns()


class _Cells:
    """The cells of one block. `add` takes in each piece, and `columns` then gives the result."""

    def __init__(self, block: xr.Dataset, by: str | None, wanted: Wanted) -> None:
        self.block, self.wanted = block, wanted
        self.outcomes = {name: outcomes_of(block)[name] for name in wanted.shares}
        self.group = groups_of(block, by)[1]
        self.drawn_sets, self.drawn_networks = _drawn_in_each_trial(block)

        self.runs = self._new_sum(for_interval=True)
        self.cues = self._new_sum()
        self.successes = {
            name: self._new_sum(for_interval=outcome.has_interval)
            for name, outcome in self.outcomes.items()
        }
        # For each variable, the sum of its values and the number of runs that have one.
        averaged = [*wanted.means, *wanted.rates]
        self.sums = {n: self._new_sum(n, n in averaged, float) for n in wanted.variables}
        self.counts = {n: self._new_sum(n, n in averaged) for n in wanted.variables}
        self.scatters = {name: Scatter(self._shape(name), self.group) for name in wanted.means}
        # For each exponent that is averaged, the number of runs in which it is -inf.
        self.minus_inf = {
            n: self._new_sum(n, for_interval=True) for n in wanted.means if is_exponent(block[n])
        }
        self.value_counts = {name: ValueCounts(name, self._shape(name)) for name in wanted.modes}

    def _shape(self, variable: str | None) -> tuple[int, ...]:
        points = count_along(self.block, grid_dims(self.block))
        own = own_dims(self.block, variable) if variable else []
        return (points, self.group.max() + 1, *(self.block.sizes[dim] for dim in own))

    def _new_sum(
        self, variable: str | None = None, for_interval: bool = False, dtype: type = np.int32
    ) -> Sum:
        needs_trials = for_interval and self.drawn_networks.any()
        trials = self.block.sizes["trial"] if needs_trials else 0
        return Sum(self._shape(variable), self.group, trials, dtype)

    def add(self, piece: Piece, counted: np.ndarray) -> None:
        self.runs.add(piece, counted)
        self.cues.add(piece, piece.new_cue)
        for name, outcome in self.outcomes.items():
            self.successes[name].add(piece, outcome.test(piece) & counted)
        for name in self.wanted.variables:
            self._add_variable(name, piece, counted)

    def _add_variable(self, name: str, piece: Piece, counted: np.ndarray) -> None:
        own = own_dims(self.block, name)
        values = piece.read(name, *own)
        # "No period" is said only of a bounded orbit. Nor does the exponent of a run count that
        # escaped after its measured steps.
        if name == "period" or is_exponent(self.block[name]):
            counted = counted & (piece.regime != Regime.DIVERGED)
        known = counted.reshape(counted.shape + (1,) * len(own)) & ~np.isnan(values)
        if name in self.wanted.modes:
            self.value_counts[name].add(values, known, self.group[piece.stimuli])
        if name == "period" and name in self.wanted.means:
            known &= values != NO_CYCLE["period"]
        self.counts[name].add(piece, known)
        if name in self.minus_inf:
            self.minus_inf[name].add(piece, known & np.isneginf(values))
            known &= ~np.isneginf(values)
        values = np.where(known, values, 0)
        self.sums[name].add(piece, values)
        if name in self.scatters and not self._has_single_runs:
            self.scatters[name].add(piece, values, known)

    @property
    def _has_single_runs(self) -> bool:
        return self.block.sizes["trial"] == 1 and np.bincount(self.group).max() == 1

    def columns(self) -> Columns:
        columns = {"runs": self.runs.total.astype(int)}
        for name in self.outcomes:
            undefined = self._is_undefined(name)
            for column, values in self._share_columns(name).items():
                columns[column] = np.where(undefined, np.nan, values)
        for name in self.wanted.variables:
            columns |= self._variable_columns(name)
        return columns

    def _share_columns(self, name: str) -> Columns:
        outcome, successes = self.outcomes[name], self.successes[name]
        if outcome.is_baseline:  # Runs that differ only in their start tell it nothing new.
            cases = np.minimum(self.runs.total, self.cues.total)
            return _with_interval(name, successes, self.runs, cases, self.drawn_sets)
        if outcome.has_interval:
            return _with_interval(name, successes, self.runs, self.runs.total, self.drawn_networks)
        return {name: _ratio(successes, self.runs)}

    def _variable_columns(self, name: str) -> Columns:
        sums, counts = self.sums[name], self.counts[name]
        columns: Columns = {}
        if name in self.wanted.rates:
            columns |= _with_interval(name, sums, counts, counts.total, self.drawn_networks)
        elif name in self.wanted.means:
            columns |= self._mean_columns(name)
        if name in self.wanted.modes:
            columns[f"{name}_mode"] = self.value_counts[name].most_common()
        columns[f"{name}_runs"] = counts.total.astype(int)
        return columns

    def _mean_columns(self, name: str) -> Columns:
        """The mean and its interval. Those of an exponent are of the runs that are not -inf."""
        sums, counts = self.sums[name], self.counts[name]
        own_axes = tuple(range(self.runs.total.ndim, sums.total.ndim))
        runs, runs_per_trial = counts.total, counts.per_trial
        mean, left_out = _ratio(sums, counts), {}
        if minus_inf := self.minus_inf.get(name):
            runs, runs_per_trial = runs - minus_inf.total, runs_per_trial - minus_inf.per_trial
            mean = mean_from_sums(sums.total, runs, minus_inf.total)
            all_runs = np.where(self.runs.total > 0, self.runs.total, np.nan)
            left_out[f"{name}_minus_inf"] = minus_inf.total / np.expand_dims(all_runs, own_axes)

        samples = runs
        variance = self.scatters[name].total / np.maximum(runs * (runs - 1), 1)  # of the mean
        if self.drawn_networks.any():  # A trial's runs then count as one sample together.
            correlated = np.expand_dims(self.drawn_networks, own_axes)
            between = variance_between_groups(sums.per_trial, runs_per_trial)
            variance = np.where(correlated, between, variance)
            samples = np.where(correlated, (runs_per_trial > 0).sum(axis=-1), runs)
        low, high = mean_interval(mean, variance, samples)
        bounds = {f"{name}_low": low, f"{name}_high": high}
        if bounds.keys() & self.block.variables.keys():  # The user has given these names a meaning.
            bounds = {}
        return {name: mean} | left_out | bounds

    def _is_undefined(self, name: str) -> np.ndarray | bool:
        """In which cells an outcome has no meaning."""
        if name == "ideal":  # Noise keeps a model from locking onto a cue.
            return noise_prevents_periods(self.block) & self._groups_with(["stored", "cue"])
        if self.outcomes[name].is_baseline:  # No baseline has a state of rest.
            return self._groups_with(["rest"])
        return False

    def _groups_with(self, kinds: list[str]) -> np.ndarray:
        """Which groups have a stimulus of one of these kinds."""
        return np.bincount(self.group, np.isin(self.block["kind"].values, kinds)) > 0


def _ratio(part: Sum, whole: Sum) -> np.ndarray:
    return part.total / np.where(whole.total > 0, whole.total, np.nan)


def _with_interval(
    name: str, successes: Sum, runs: Sum, cases: np.ndarray, correlated: np.ndarray
) -> Columns:
    """A share and its interval, which rests on `cases` observations in each cell.

    At the points where the runs of a trial are `correlated`, they are worth fewer than that.
    """
    share = _ratio(successes, runs)
    worth = cases
    if correlated.any():
        effective = effective_runs(successes.per_trial, runs.per_trial)
        worth = np.where(correlated, np.minimum(cases, effective), cases)
    low, high = interval(share, cases, worth)
    return {name: share, f"{name}_low": low, f"{name}_high": high}


def _drawn_in_each_trial(block: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Per point, whether a trial's cues share a drawn set of patterns, and any drawn network."""
    if not has_patterns(block):  # A trial is then a single run.
        return np.zeros((1, 1), bool), np.zeros((1, 1), bool)
    set_id = block["set_id"].variable.compute()
    within = _within_a_point(set_id, block)
    sets = _as_column(set_id.max(within) > set_id.min(within), block)
    if "drawn_network" not in block:
        return sets, sets
    return sets, sets | _any_at_point(block["drawn_network"].variable == 1, block)


def noise_prevents_periods(block: xr.Dataset) -> np.ndarray:
    """(point, 1): whether the model draws noise there, and no run has a period in spite of it."""
    noisy = _any_at_point(is_noisy(block), block)
    if not noisy.any():  # The periods then need not be read.
        return noisy
    return noisy & ~_any_at_point(block["period"].variable > 0, block)


def _any_at_point(flags: xr.Variable, block: xr.Dataset) -> np.ndarray:
    return _as_column(flags.any(_within_a_point(flags, block)), block)


def _within_a_point(values: xr.Variable, block: xr.Dataset) -> list[str]:
    return [str(dim) for dim in values.dims if dim not in grid_dims(block)]


def _as_column(per_point: xr.Variable, block: xr.Dataset) -> np.ndarray:
    """(point, 1), so that it broadcasts over the groups."""
    return broadcast(per_point, block, grid_dims(block)).reshape(-1, 1)

"""The reduction of runs to shares, means and most common values, with each run counted once."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.checking import as_trials, checked, grid_dims
from adnn.analysis.intervals import effective_runs, interval
from adnn.analysis.metadata import has_patterns, is_noisy, role
from adnn.analysis.outcomes import outcomes_of
from adnn.analysis.pieces import Piece, pieces, point_blocks, point_labels, run_dims, spread
from adnn.base.errors import InputError, suggest
from adnn.measures.regimes import Regime
from adnn.study.memory.stimuli import KINDS

Columns = dict[str, np.ndarray]  # Each is (point, group), and then any dimensions of its own.
# Variables that label a run's cycle, and the value that says that it has none.
NO_CYCLE = {"period": 0, "attractor": -1}


class Wanted(NamedTuple):
    """What a reduction is to give."""

    shares: Sequence[str] = ()  # of outcomes
    means: Sequence[str] = ()
    rates: Sequence[str] = ()  # variables that are 1, 0 or NaN
    modes: Sequence[str] = ()


def measures_of(runs: xr.Dataset) -> list[str]:
    """The variables with one number per run that a study has asked for."""
    asked = (str(name) for name in runs if role(runs, str(name)) == "measure")
    return [name for name in asked if set(runs[name].dims) <= set(runs["regime"].dims)]


def usual_columns(runs: xr.Dataset) -> Wanted:
    """Every outcome, the largest exponent, and the study's further measures."""
    measures = measures_of(runs)
    rates = [name for name in measures if runs[name].attrs.get("rate")]
    means = [*["hopfield_overlap"] * ("hopfield_overlap" in runs), "lyapunov"]
    return Wanted(
        list(outcomes_of(runs)), [*means, *(n for n in measures if n not in rates)], rates
    )


def groups_of(runs: xr.Dataset, by: str | None) -> tuple[list[str], np.ndarray]:
    """The labels of `kind` or `stimulus`, and the position among them of each stimulus."""
    if by is None or not has_patterns(runs):
        return [""], np.zeros(runs.sizes["stimulus"] if has_patterns(runs) else 1, int)
    labels = runs[by].values.tolist()
    names = [kind for kind in KINDS if kind in labels] if by == "kind" else labels
    return names, pd.Index(names).get_indexer(labels)


def summarise(
    runs: xr.Dataset,
    by: str | None = "kind",
    means: Sequence[str] = (),
    *,
    shares: Sequence[str] | None = None,
    rates: Sequence[str] = (),
    modes: Sequence[str] = (),
    pool: Sequence[str] = (),
) -> xr.Dataset:
    """Reduce the distinct runs of each grid point to shares, means and most common values.

    Intervals are Wilson's at 95%, widened by the design effect where several cues share a drawn
    network. A cell with no runs has NaN.

    Args:
        runs: A result of a sweep, which may have been sliced, masked or joined.
        by: With patterns, whether to keep each "kind" of cue or each "stimulus" apart, or None.
        means: Further variables to average, over the runs that have a value, which `<name>_runs`
            counts. Dimensions of their own are kept. A period of 0 is no value.
        shares: Only these outcomes, and then none of the usual means. By default, all columns of
            recognition.csv or summary.csv.
        rates: Variables that are 1, 0 or NaN, whose means get an interval.
        modes: Variables whose most common value is wanted, as `<name>_mode`. Ties go to the least.
            That of `period` is 0 unless most of the runs that did not diverge have a period, and
            is otherwise the most common of their periods.
        pool: Dimensions whose runs are pooled with the trials. A grid is no random sample, so the
            shares then get no interval.

    Returns:
        The columns over the grid's dimensions and `by`, with the number of `runs`.

    Examples:
        >>> runs = adnn.sweep("adachi", k_r=[0.8, 0.9], noise=0.1, trials=10)
        >>> summarise(runs, modes=["period"]).ideal.dims
        ('k_r', 'kind')
    """
    runs = checked(runs)
    outcomes, usual = outcomes_of(runs), usual_columns(runs) if shares is None else Wanted(shares)
    for name in set(usual.shares) - outcomes.keys():
        raise InputError(f"unknown share '{name}'; {suggest(name, outcomes)}")
    for name in (name for name in (*means, *rates, *modes) if name not in runs):
        raise InputError(
            f"'{name}' is not a variable of these runs; {suggest(name, map(str, runs))}"
        )
    rates = [name for name in dict.fromkeys([*usual.rates, *rates]) if name not in usual.shares]
    means = [
        name
        for name in dict.fromkeys([*usual.means, *means])
        if name not in (*rates, *usual.shares)
    ]
    parts = [
        columns for _, columns in reduced(runs, by, Wanted(usual.shares, means, rates, modes), pool)
    ]
    dims = [dim for dim in grid_dims(runs) if dim not in pool]
    kept = [name for name in (*point_labels(runs, dims), "model") if name in runs.coords]
    summary = xr.Dataset(coords={name: runs[name].variable for name in kept})
    if by and has_patterns(runs):
        summary, dims = summary.assign_coords({by: groups_of(runs, by)[0]}), [*dims, by]
    variable_of = {n + end: n for n in (*means, *rates, *modes) for end in ("", "_runs", "_mode")}
    for column in parts[0]:
        own = _own_dims(runs, variable_of[column]) if column in variable_of else []
        summary = summary.assign_coords(
            {dim: runs[dim].variable for dim in own if dim in runs.coords}
        )
        values = np.concatenate([part[column] for part in parts])
        sizes = [summary.sizes[dim] for dim in dims] + list(values.shape[2:])
        summary[column] = (*dims, *own), values.reshape(sizes)
        if column in usual.shares:
            summary[column].attrs["long_name"] = outcomes[column].long_name
        elif column in (*means, *rates):
            summary[column].attrs["long_name"] = runs[column].attrs.get("long_name", column)
    return summary


def reduced(
    runs: xr.Dataset, by: str | None, wanted: Wanted, pool: Sequence[str] = ()
) -> Iterator[tuple[xr.Dataset, Columns]]:
    """Checked runs in blocks of grid points, each with its columns."""
    for dim in set(pool) - set(grid_dims(runs)):
        raise InputError(f"pool: '{dim}' is not a swept axis; {suggest(dim, grid_dims(runs))}")
    named = (*wanted.means, *wanted.rates, *wanted.modes)
    widths = [math.prod(runs.sizes[dim] for dim in _own_dims(runs, name)) for name in named]
    width = max([runs.sizes.get("pattern", 1), *widths])
    for block in point_blocks(runs, whole=pool, width=width):
        block = as_trials(block, pool)
        columns = reduce_block(block, by, wanted, width=width)
        if any(runs.sizes[dim] > 1 for dim in pool):
            for name in {
                f"{n}_{end}" for n in (*wanted.shares, *wanted.rates) for end in ("low", "high")
            } & columns.keys():
                columns[name] = np.full_like(columns[name], np.nan)
        yield block, columns


def _own_dims(runs: xr.Dataset, name: str) -> list[str]:
    return [str(dim) for dim in runs[name].dims if dim not in run_dims(runs)]


class _Sums:
    """Sums over the stimuli of each group and over the trials, or if asked for, for each trial."""

    def __init__(self, block: xr.Dataset, group: np.ndarray, by_trial: bool) -> None:
        self.shape = math.prod(block.sizes[dim] for dim in grid_dims(block)), group.max() + 1
        self.group, self.trials = group, block.sizes["trial"] if by_trial else 0
        self.totals: Columns = {}
        self.per_trial: Columns = {}

    def add(self, name: str, piece: Piece, values: np.ndarray, for_interval: bool = False) -> None:
        """`values` is (point, stimulus, trial, ...)."""
        total = self.totals.setdefault(name, np.zeros((*self.shape, *values.shape[3:])))
        self._add_by_group(total, values.sum(axis=2), piece)
        if for_interval and self.trials:
            if name not in self.per_trial:
                self.per_trial[name] = np.zeros((*self.shape, self.trials), np.int32)
            self._add_by_group(self.per_trial[name][..., piece.trials], values, piece)

    def _add_by_group(self, total: np.ndarray, values: np.ndarray, piece: Piece) -> None:
        group = self.group[piece.stimuli]
        order = np.argsort(group, kind="stable")
        numbers, begins = np.unique(group[order], return_index=True)
        total[:, numbers] += np.add.reduceat(values[:, order], begins, axis=1, dtype=total.dtype)

    def rate(self, name: str, of: str, cases: np.ndarray, grouped: np.ndarray) -> Columns:
        """A share with its interval, for `cases` runs that are independent unless `grouped`."""
        share, worth = _ratio(self.totals[name], self.totals[of]), cases
        if grouped.any():
            allowed = np.minimum(cases, effective_runs(self.per_trial[name], self.per_trial[of]))
            worth = np.where(grouped, allowed, cases)
        low, high = interval(share, cases, worth)
        return {name: share, f"{name}_low": low, f"{name}_high": high}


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
    outcomes, group = outcomes_of(block), groups_of(block, by)[1]
    drawn_sets, drawn_networks = _drawn(block)
    sums = _Sums(block, group, by_trial=bool(drawn_networks.any()))
    in_trials = np.zeros(block.sizes["trial"], bool)
    in_trials[trials] = True
    samples: dict[tuple[str, int], list[np.ndarray]] = {}
    for piece in pieces(block, width):
        counted = piece.counted & in_trials[piece.trials]
        sums.add("runs", piece, counted, for_interval=True)
        sums.add("new cues", piece, piece.new_cue)
        for name in wanted.shares:
            sums.add(name, piece, outcomes[name].test(piece) & counted, outcomes[name].has_interval)
        for name in dict.fromkeys([*wanted.means, *wanted.rates, *wanted.modes]):
            values = piece.read(name, *_own_dims(block, name))
            known = counted.reshape(counted.shape + (1,) * (values.ndim - 3)) & ~np.isnan(values)
            if name == "period":  # "No period" is said of a bounded orbit.
                known &= piece.regime != Regime.DIVERGED
            averaged = known
            if name == "period" and name in wanted.means:
                averaged = known & (values != NO_CYCLE[name])
            sums.add(name, piece, np.where(averaged, values, 0), name in wanted.rates)
            sums.add(f"{name}_runs", piece, averaged, name in wanted.rates)
            for number in np.unique(group[piece.stimuli]) if name in wanted.modes else ():
                own = np.where(known, values, np.nan)[:, group[piece.stimuli] == number]
                samples.setdefault((name, number), []).append(
                    own.reshape(len(own), -1, *own.shape[3:])
                )
    runs = sums.totals["runs"]
    columns = {"runs": runs.astype(int)}
    for name in wanted.shares:
        found = {name: _ratio(sums.totals[name], runs)}
        if outcomes[name].is_baseline:  # Runs that differ only in their start tell it nothing new.
            found = sums.rate(name, "runs", np.minimum(runs, sums.totals["new cues"]), drawn_sets)
        elif outcomes[name].has_interval:
            found = sums.rate(name, "runs", runs, drawn_networks)
        undefined = _undefined(block, name, group) if has_patterns(block) else False
        columns |= {column: np.where(undefined, np.nan, values) for column, values in found.items()}
    for name in dict.fromkeys([*wanted.means, *wanted.rates, *wanted.modes]):
        known = sums.totals[f"{name}_runs"]
        if name in wanted.rates:
            columns |= sums.rate(name, f"{name}_runs", known, drawn_networks)
        elif name in wanted.means:
            columns[name] = _ratio(sums.totals[name], known)
        if name in wanted.modes:
            each = (
                np.concatenate(samples[name, number], axis=1) for number in range(sums.shape[1])
            )
            columns[f"{name}_mode"] = np.stack(
                [_mode(name, np.moveaxis(v, 1, -1)) for v in each], axis=1
            )
        columns[f"{name}_runs"] = known.astype(int)
    return columns


def _mode(name: str, values: np.ndarray) -> np.ndarray:
    """The most common value along the last axis. "No cycle" wins only with half of the runs.

    Otherwise a few chaotic runs would outvote many periodic ones whose periods differ.
    """
    if name not in NO_CYCLE:
        return most_common(values)
    without_cycle = values == NO_CYCLE[name]
    known = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    most_have_one = 2 * without_cycle.sum(axis=-1, keepdims=True) < known
    return most_common(np.where(without_cycle & most_have_one, np.nan, values))


def most_common(values: np.ndarray) -> np.ndarray:
    """Along the last axis; of equally common values the least. NaN only if there is no other."""
    ordered = np.sort(values, axis=-1)
    place = np.arange(ordered.shape[-1])
    begins = np.where(ordered != np.roll(ordered, 1, axis=-1), place, 0)
    longest = (place - np.maximum.accumulate(begins, axis=-1)).argmax(axis=-1)
    return np.take_along_axis(ordered, longest[..., None], -1)[..., 0]


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _at_points(values: xr.Variable, block: xr.Dataset, reduce: str) -> np.ndarray:
    """(point, 1): the values, reduced over whatever is no dimension of the grid."""
    dims = grid_dims(block)
    within = [dim for dim in values.dims if dim not in dims]
    return spread(getattr(values.compute(), reduce)(within), block, dims).reshape(-1, 1)


def _drawn(block: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Per point, whether a trial's cues share a drawn set of patterns, or any drawn network."""
    if not has_patterns(block):  # A trial is then a single run.
        return np.zeros((1, 1), bool), np.zeros((1, 1), bool)
    set_id = block["set_id"].variable
    sets = _at_points(set_id, block, "max") > _at_points(set_id, block, "min")
    if "drawn_network" not in block:
        return sets, sets
    return sets, sets | _at_points(block["drawn_network"].variable == 1, block, "any")


def kept_from_periods(block: xr.Dataset) -> Any:
    """(point, 1): whether the model draws noise there, and no run has a period in spite of it."""
    noisy = _at_points(is_noisy(block), block, "any")
    return noisy & ~_at_points(block["period"].variable > 0, block, "any") if noisy.any() else noisy


def _undefined(block: xr.Dataset, name: str, group: np.ndarray) -> Any:
    """No baseline has a state of rest, and noise keeps a model from locking onto a cue."""
    kinds = block["kind"].values

    def groups_with(stimuli: np.ndarray) -> np.ndarray:
        return np.bincount(group, stimuli) > 0

    if name == "ideal":
        return kept_from_periods(block) & groups_with((kinds == "stored") | (kinds == "cue"))
    return outcomes_of(block)[name].is_baseline and groups_with(kinds == "rest")

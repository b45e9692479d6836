"""The shares, means and most common values of a whole result, which is reduced block by block."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from adnn.analysis.blocks import count_along, point_blocks
from adnn.analysis.cells import Columns, Wanted, groups_of, own_dims, reduce_block
from adnn.analysis.checking import as_trials, checked, grid_dims
from adnn.analysis.metadata import has_patterns, role
from adnn.analysis.outcomes import outcomes_of
from adnn.analysis.point_columns import point_labels
from adnn.base.errors import InputError, suggest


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

    `<name>_low` and `<name>_high` are a 95% interval: Wilson's for a share, and Student's for a
    mean. Both allow for cues that share a drawn network. A cell with no runs has NaN.

    Args:
        runs: A result of a sweep, which may have been sliced, masked or joined.
        by: With patterns, whether to keep each "kind" of cue or each "stimulus" apart, or None.
        means: Further variables to average, over the runs that have a value, which `<name>_runs`
            counts. Dimensions of their own are kept. A period of 0 is no value. The mean of an
            exponent leaves out runs with -inf, unless there are no others, and `<name>_minus_inf`
            is their share of all runs.
        shares: Only these outcomes, and then none of the usual means. By default, all columns of
            recognition.csv or summary.csv.
        rates: Variables that are 1, 0 or NaN, whose means are shares.
        modes: Variables whose most common value is wanted, as `<name>_mode`. Ties go to the least.
            That of `period` is 0 unless most of the runs that did not diverge have a period, and
            is otherwise the most common of their periods.
        pool: Dimensions whose runs are pooled with the trials. A grid is no random sample, so there
            are then no intervals.

    Returns:
        The columns over the grid's dimensions and `by`, with the number of `runs`.

    Examples:
        >>> runs = adnn.sweep("adachi", k_r=[0.8, 0.9], noise=0.1, trials=10)
        >>> summarise(runs, modes=["period"]).ideal.dims
        ('k_r', 'kind')
    """
    runs = checked(runs)
    wanted = usual_columns(runs) if shares is None else Wanted(shares)
    _check_names(runs, wanted.shares, [*means, *rates, *modes])
    # A name that is asked for in several ways is a share before a rate, and a rate before a mean.
    rates = _each_once([*wanted.rates, *rates], without=wanted.shares)
    means = _each_once([*wanted.means, *means], without=[*wanted.shares, *rates])
    wanted = Wanted(wanted.shares, means, rates, modes)

    parts = [columns for _, columns in reduced_blocks(runs, by, wanted, pool)]
    dims = [dim for dim in grid_dims(runs) if dim not in pool]
    summary = _as_dataset(runs, parts, dims, by, wanted.variables)
    for name in wanted.shares:
        summary[name].attrs["long_name"] = outcomes_of(runs)[name].long_name
    for name in (*means, *rates):
        summary[name].attrs["long_name"] = runs[name].attrs.get("long_name", name)
        if (share := f"{name}_minus_inf") in summary:
            summary[share].attrs["long_name"] = f"share of runs in which {name} is −∞"
    return summary


def usual_columns(runs: xr.Dataset) -> Wanted:
    """Of checked runs: every outcome, the exponents, and the measures with one value per run."""
    measures = [
        str(name)
        for name in runs
        if role(runs, str(name)) == "measure" and set(runs[name].dims) <= set(runs["regime"].dims)
    ]
    rates = [name for name in measures if runs[name].attrs.get("rate")]
    further = [str(name) for name in runs if "rank" in runs[name].attrs]
    means = ["lyapunov", *further, *(name for name in measures if name not in rates)]
    if "hopfield_overlap" in runs:
        means.insert(0, "hopfield_overlap")
    return Wanted(list(outcomes_of(runs)), means, rates)


def reduced_blocks(
    runs: xr.Dataset, by: str | None, wanted: Wanted, pool: Sequence[str] = ()
) -> Iterator[tuple[xr.Dataset, Columns]]:
    """Checked runs in blocks of grid points, each with its columns."""
    unknown = [dim for dim in pool if dim not in grid_dims(runs)]
    if unknown:
        hint = suggest(unknown[0], grid_dims(runs))
        raise InputError(f"pool: '{unknown[0]}' is not a swept axis; {hint}")
    widths = [count_along(runs, own_dims(runs, name)) for name in wanted.variables]
    width = max([runs.sizes.get("pattern", 1), *widths])
    names = [*wanted.shares, *wanted.variables]
    bounds = {f"{name}_{end}" for name in names for end in ("low", "high")} - set(names)
    for block in point_blocks(runs, whole=pool, width=width):
        block = as_trials(block, pool)
        columns = reduce_block(block, by, wanted, width=width)
        if count_along(runs, pool) > 1:  # A grid is no random sample, and gives no interval.
            for name in columns.keys() & bounds:
                columns[name] = np.full_like(columns[name], np.nan)
        yield block, columns


def _check_names(runs: xr.Dataset, shares: Sequence[str], variables: Sequence[str]) -> None:
    outcomes = outcomes_of(runs)
    for name in shares:
        if name not in outcomes:
            raise InputError(f"unknown share '{name}'; {suggest(name, outcomes)}")
    for name in variables:
        if name not in runs:
            hint = suggest(name, map(str, runs))
            raise InputError(f"'{name}' is not a variable of these runs; {hint}")


def _each_once(names: Sequence[str], without: Sequence[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name not in without]


def _as_dataset(
    runs: xr.Dataset, parts: list[Columns], dims: list[str], by: str | None, variables: list[str]
) -> xr.Dataset:
    """Join the blocks' columns, and give them the grid's dimensions `dims` again."""
    kept = [name for name in (*point_labels(runs, dims), "model") if name in runs.coords]
    summary = xr.Dataset(coords={name: runs[name].variable for name in kept})
    if by and has_patterns(runs):
        summary = summary.assign_coords({by: groups_of(runs, by)[0]})
        dims = [*dims, by]
    ends = ("_runs", "_mode", "_minus_inf", "_low", "_high", "")
    variable_of = {name + end: name for end in ends for name in variables}
    for column in parts[0]:
        own = own_dims(runs, variable_of[column]) if column in variable_of else []
        own_coords = {dim: runs[dim].variable for dim in own if dim in runs.coords}
        summary = summary.assign_coords(own_coords)
        values = np.concatenate([part[column] for part in parts])
        shape = [summary.sizes[dim] for dim in dims] + [runs.sizes[dim] for dim in own]
        summary[column] = (*dims, *own), values.reshape(shape)
    return summary

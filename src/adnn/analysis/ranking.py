"""Finding the best grid points on some trials, and judging them on the others."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import count_along, point_blocks, split
from adnn.analysis.cells import Wanted, groups_of, noise_prevents_periods, reduce_block
from adnn.analysis.checking import checked, grid_dims
from adnn.analysis.metadata import acts, role
from adnn.analysis.point_columns import at_points, point_table

BEST = 3  # Points reported per variant.
_SCORES = ["worst", "mean"]
_IDEAL = Wanted(shares=["ideal"])
NOT_FRESH = "no fresh trials: these are the runs by which the point was chosen"


def best_points(runs: xr.Dataset) -> pd.DataFrame:
    """Rank each variant's points by their worst ideal rate over the kinds, cue axes and set axes.

    The first half of the trials does the ranking, and the mean rate breaks ties. Each of the best
    points gets a row per cell, with its rate on the second half, less any run that the first half
    also had. A cell without such runs, as where nothing is drawn, keeps those of the first half.
    Where noise keeps a model from having a period, it has no rate to be ranked by.
    """
    runs = checked(runs)
    variants = list(split(runs, [str(dim) for dim in runs["model"].dims], 1))
    tables = [table for variant in variants for table in _best_of_variant(variant)]
    ranked = [table for table in tables if len(table)]
    return pd.concat(ranked or tables[:1], ignore_index=True)  # An empty table gives the columns.


def _best_of_variant(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    """A table for each of the best points, which is empty if noise leaves it without a rate."""
    dims = grid_dims(runs)
    # Along an axis without an effect, every point is the same one.
    runs = runs.isel({dim: [0] for dim in dims if not acts(runs, dim)})
    # A point is one value of each choice, and has to do well under all values of the conditions.
    conditions = [dim for dim in dims if role(runs, dim) in ("cue", "set")]
    choices = [dim for dim in dims if dim not in conditions]
    shape = [runs.sizes[dim] for dim in choices]
    half = math.ceil(runs.sizes["trial"] / 2)
    for leader in _leaders(runs, choices, conditions, half).itertuples():
        index = np.unravel_index(leader.point, shape) if choices else ()
        point = runs.isel({dim: [i] for dim, i in zip(choices, index, strict=True)})
        table = _judged(point, half)
        table.insert(0, "rank", leader.rank)
        table.insert(1, "tied", leader.tied)
        yield table[:0] if noise_prevents_periods(point).any() else table


def _leaders(
    runs: xr.Dataset, choices: list[str], conditions: list[str], half: int
) -> pd.DataFrame:
    """The best points by their number in C order, with their rank and how many share it."""
    leaders: list[pd.DataFrame] = []
    ties: list[pd.Series] = []
    done = 0
    for block in point_blocks(runs.isel(trial=slice(half)), whole=conditions):
        scores = _scores(block, choices)
        scores["point"] = done + np.arange(len(scores))
        done += len(scores)
        leaders.append(scores.nlargest(BEST, _SCORES))
        ties.append(scores.groupby(_SCORES).size().tail(BEST))
    best = pd.concat(leaders).sort_values([*_SCORES, "point"], ascending=[False, False, True])
    tied = pd.concat(ties).groupby(_SCORES).sum().iloc[::-1]  # the best scores first
    standing = pd.DataFrame({"tied": tied, "rank": tied.cumsum() - tied + 1})
    return best.head(BEST).join(standing, on=_SCORES)


def _scores(block: xr.Dataset, choices: list[str]) -> pd.DataFrame:
    """Each point's worst and mean ideal rate over its cells. Both are -1 if it has no rate."""
    dims = grid_dims(block)
    ideal = reduce_block(block, "kind", _IDEAL)["ideal"]
    ideal = np.where(noise_prevents_periods(block), np.nan, ideal)
    on_grid = xr.Variable([*dims, "kind"], ideal.reshape(*(block.sizes[dim] for dim in dims), -1))
    by_point = on_grid.transpose(*choices, ...).values.reshape(count_along(block, choices), -1)
    rates = pd.DataFrame(by_point)
    # Rounded, so that the order of a sum breaks no tie.
    scores = pd.DataFrame({"worst": rates.min(axis=1), "mean": rates.mean(axis=1).round(12)})
    return scores.fillna(-1)


def _judged(point: xr.Dataset, half: int) -> pd.DataFrame:
    """A row for each cell of one point, with its rates on both halves of the trials."""
    first = reduce_block(point, "kind", _IDEAL, trials=slice(half))
    second = reduce_block(point, "kind", _IDEAL, trials=slice(half, None))
    cells = np.nonzero(first["runs"])
    condition, kind = cells
    fresh = second["runs"][cells] > 0
    held_out = {name: np.where(fresh, second[name][cells], first[name][cells]) for name in second}
    kinds = np.array(groups_of(point, "kind")[0])
    columns = {
        "kind": kinds[kind],
        "search_worst": pd.Series(first["ideal"][cells]).min(),
        "held_out_worst": pd.Series(held_out["ideal"]).min(),
        "search_ideal": first["ideal"][cells],
        **held_out,
        "note": np.where(fresh, "", NOT_FRESH),
    }
    return at_points(point_table(point, grid_dims(point)), condition, columns)

"""Which stored patterns a network visits, and in what order. Entries of 0 get no row."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import count_along, point_blocks
from adnn.analysis.checking import checked, grid_dims, require
from adnn.analysis.pieces import pieces
from adnn.analysis.point_columns import at_points, point_table
from adnn.base.errors import InputError


def _sums(block: xr.Dataset, names: Sequence[str], own: Sequence[str], width: int) -> pd.DataFrame:
    """Each variable's sum over the distinct runs, and the number of those `runs`.

    There is a row for each point, stimulus and entry along the `own` dimensions at which the first
    variable's sum is not 0. These keys are positions.
    """
    keys = ["point", "stimulus", *own]
    runs = np.zeros((count_along(block, grid_dims(block)), block.sizes["stimulus"]), int)
    parts = []
    for piece in pieces(block, width):
        # A joined part may lack the measure.
        measured = pd.notna(piece.read(names[0], *own)).reshape(*piece.counted.shape, -1).any(-1)
        counted = piece.counted & measured
        runs[:, piece.stimuli] += counted.sum(axis=2)

        weight = counted.reshape(counted.shape + (1,) * len(own))
        sums = {n: (piece.counts(n, *own) * weight).sum(axis=2, dtype=np.int64) for n in names}
        found = np.nonzero(sums[names[0]])
        columns = dict(zip(keys, found, strict=True))
        columns["stimulus"] = columns["stimulus"] + piece.stimuli.start
        columns |= {name: sums[name][found] for name in names}
        parts.append(pd.DataFrame(columns))
    table = pd.concat(parts).groupby(keys, as_index=False).sum()
    table.insert(len(keys), "runs", runs[table["point"], table["stimulus"]])
    return table


def _labelled(block: xr.Dataset, table: pd.DataFrame, own: Sequence[str]) -> pd.DataFrame:
    """The table of `_sums`, with names in place of its positions."""
    point = table.pop("point").to_numpy()
    labels = {dim: block[dim].values[table[dim]] for dim in ("stimulus", *own)}
    return at_points(point_table(block, grid_dims(block), brief=True), point, {**table, **labels})


def retrieval_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    runs = checked(runs)
    require(runs, ["retrievals"])
    width = runs.sizes["pattern"]
    for block in point_blocks(runs):
        table = _sums(block, ["retrievals", "hits"], ["pattern"], width)
        table["negatives"] = table["retrievals"] - table["hits"]
        for name in ("retrievals", "hits", "negatives"):
            table[name] = table[name] / table["runs"]
        yield _labelled(block, table, ["pattern"])


def retrievals_table(runs: xr.Dataset) -> pd.DataFrame:
    """What retrievals.csv holds: the mean steps per run that show each pattern, or its negative."""
    return pd.concat(retrieval_blocks(runs), ignore_index=True)


def transition_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    runs = checked(runs)
    require(runs, ["transitions", "next_pattern"])
    following = runs["next_pattern"].values.ravel()
    if not set(runs["pattern"].values) <= set(following):
        raise InputError("the selection along 'next_pattern' lacks some of the stored patterns")
    runs = runs.assign_coords(next_pattern=following)
    own = ["pattern", "next_pattern"]
    width = runs.sizes["pattern"] * len(following)
    for block in point_blocks(runs, width=width):
        table = _sums(block, ["transitions"], own, width)
        leaving = table.groupby(["point", "stimulus", "pattern"])["transitions"].transform("sum")
        yield _labelled(block, table.assign(share=table["transitions"] / leaving), own)


def transitions_table(runs: xr.Dataset) -> pd.DataFrame:
    """What transitions.csv holds: how often one pattern's retrieval is followed by another's.

    This is the transition table of Adachi and Aihara (1997), summed over the distinct runs. `share`
    is of all transitions from `pattern`.
    """
    return pd.concat(transition_blocks(runs), ignore_index=True)

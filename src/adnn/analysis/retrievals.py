"""Which stored patterns a network visits, and in what order. Entries of 0 get no row."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import point_blocks
from adnn.analysis.checking import checked, grid_dims, require
from adnn.analysis.pieces import pieces
from adnn.analysis.point_columns import at_points, point_table
from adnn.base.errors import InputError


def _sums(block: xr.Dataset, names: Sequence[str], own: Sequence[str], width: int) -> pd.DataFrame:
    """Sums over the distinct runs, by position, wherever that of the first variable is not 0."""
    keys = ["point", "stimulus", *own]
    points = math.prod(block.sizes[dim] for dim in grid_dims(block))
    parts, runs = [], np.zeros((points, block.sizes["stimulus"]), int)
    for piece in pieces(block, width):
        # A joined part may lack the measure.
        measured = pd.notna(piece.read(names[0], *own)).reshape(*piece.counted.shape, -1).any(-1)
        counted = (piece.counted & measured).reshape(*measured.shape, *[1] * len(own))
        sums = {n: (piece.counts(n, *own) * counted).sum(axis=2, dtype=np.int64) for n in names}
        found = np.nonzero(sums[names[0]])
        part = dict(zip(keys, found, strict=True)) | {name: sums[name][found] for name in names}
        parts.append(pd.DataFrame(part).assign(stimulus=found[1] + piece.stimuli.start))
        runs[:, piece.stimuli] += counted.reshape(measured.shape).sum(axis=2)
    table = pd.concat(parts).groupby(keys, as_index=False).sum()
    table.insert(len(keys), "runs", runs[table["point"], table["stimulus"]])
    return table


def _labelled(block: xr.Dataset, table: pd.DataFrame, own: Sequence[str]) -> pd.DataFrame:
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
    own, width = ["pattern", "next_pattern"], runs.sizes["pattern"] * len(following)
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

"""The basin entropies: how uncertain it is, within a small box of starts, where a run will end.

They are those of Daza, Wagemakers, Georgeot, Guéry-Odelin and Sanjuán (2016). A box's entropy is
-sum(p ln p) over the shares p of the basins among its starts. `basin_entropy` is the mean over all
boxes, and `boundary_entropy` the mean over those with more than one basin.
"""

import numpy as np
import xarray as xr

from adnn.analysis.basins import with_common_numbers
from adnn.analysis.blocks import BLOCK_ITEMS, broadcast, count_along, split, stimulus_dim
from adnn.analysis.branches import UNASSIGNED
from adnn.analysis.checking import grid_dims
from adnn.analysis.metadata import start_dims
from adnn.analysis.pieces import distinct
from adnn.measures.regimes import Regime

BOX = 5  # starts along each side
_MOST_UNASSIGNED = 0.1  # With a greater share of such runs, the basins count as unknown.
_ESCAPE, _ABSENT = -2, -3  # in place of an attractor's number


def plane_of_starts(runs: xr.Dataset) -> list[str]:
    """The two axes of initial values, if the runs have attractors over them and no other start."""
    swept = [dim for dim in start_dims(runs) if runs.sizes[dim] > 1]
    is_plane = len(swept) == 2 and all(
        dim.startswith("initial_") and runs.sizes[dim] >= BOX for dim in swept
    )
    return swept if is_plane and "attractor" in runs else []


def basin_entropies(runs: xr.Dataset) -> dict[str, np.ndarray]:
    """Both columns over (point, stimulus) for checked runs, or none without a plane of starts.

    `point` counts over the axes other than the starts, in C order. The boxes tile the plane from
    its least values on, and those of all distinct trials are pooled. A box that lacks a run is left
    out. Escape is one basin, and unassigned runs are left out of their box's shares.
    """
    plane = plane_of_starts(runs)
    if not plane:
        return {}
    points = [dim for dim in grid_dims(runs) if dim not in start_dims(runs)]
    per_point = runs["regime"].size // count_along(runs, points) * runs.sizes["signature"]
    parts = [
        _of_block(part, points, plane) for part in split(runs, points, BLOCK_ITEMS // per_point)
    ]
    basin, boundary = np.concatenate(parts, axis=1)
    return {"basin_entropy": basin, "boundary_entropy": boundary}


def _of_block(block: xr.Dataset, points: list[str], plane: list[str]) -> np.ndarray:
    """(column, point, stimulus)."""
    block = with_common_numbers(block)
    basins = block["attractor"].where(block["regime"] != Regime.DIVERGED, _ESCAPE)
    basins = basins.where(distinct(block)).fillna(_ABSENT).sortby(plane)
    cells = [*points, stimulus_dim(block)]
    others = [str(dim) for dim in basins.dims if dim not in (*cells, *plane)]
    planes = broadcast(basins.variable, block, [*cells, *others, *plane]).astype(np.int32)
    boxes = _in_boxes(planes.reshape(count_along(block, cells), -1, *planes.shape[-2:]))
    return _mean_entropies(boxes).reshape(2, count_along(block, points), -1)


def _in_boxes(planes: np.ndarray) -> np.ndarray:
    """From (cell, trial, row, column) to (cell, box, start), without what is left over."""
    cells, trials, rows, columns = planes.shape
    rows, columns = rows // BOX, columns // BOX
    tiled = planes[..., : rows * BOX, : columns * BOX]
    tiled = tiled.reshape(cells, trials, rows, BOX, columns, BOX)
    return tiled.swapaxes(3, 4).reshape(cells, -1, BOX * BOX)


def _mean_entropies(boxes: np.ndarray) -> np.ndarray:
    """(column, cell), from the basins over (cell, box, start)."""
    is_whole = (boxes != _ABSENT).all(axis=-1)
    assigned = (boxes != UNASSIGNED) & is_whole[..., None]
    starts = assigned.sum(axis=-1)
    # A box's entropy is the mean over its starts of -ln p, where p is the share of a start's basin.
    in_same_basin = sum(boxes == boxes[..., [start]] for start in range(BOX * BOX))
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.where(assigned, np.log(starts[..., None] / in_same_basin), 0)
        entropy = surprise.sum(axis=-1) / np.maximum(starts, 1)
        counts = np.stack([(starts > 0).sum(axis=-1), (entropy > 0).sum(axis=-1)])
        means = entropy.sum(axis=-1) / counts
        unassigned = 1 - starts.sum(axis=-1) / (BOX * BOX * is_whole.sum(axis=-1))
    return np.where(unassigned <= _MOST_UNASSIGNED, means, np.nan)

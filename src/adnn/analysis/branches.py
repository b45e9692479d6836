"""Which attractors continue each other along an axis, and so lie on one branch."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from adnn.analysis.blocks import broadcast, numbered
from adnn.analysis.modes import NO_CYCLE

UNASSIGNED = NO_CYCLE["attractor"]
# Branches are followed and numbered within each line of the grid, for one stimulus and one trial.
_FOLLOWED_WITHIN = ["line", "stimulus", "trial"]


def branch_numbers(
    found: pd.DataFrame,
    signatures: pd.DataFrame,
    block: xr.Dataset,
    dims: list[str],
    along: str | None,
) -> pd.Series:
    """The branch of each attractor that was `found`. Branches are numbered as they begin.

    The column `point` counts the grid points over `dims`, of which `along` is one.
    """
    assigned = found["attractor"] != UNASSIGNED
    if along is None or not assigned.any():
        return found["attractor"]
    attractors = found[assigned]
    # A line is a value of each other axis, and a step along it is the rank of this axis's value.
    line = numbered(block, [dim for dim in dims if dim != along])
    step = xr.Variable(along, np.argsort(np.argsort(block[along].values)))
    attractors = attractors.assign(
        line=broadcast(line, block, dims).ravel()[attractors["point"]],
        step=broadcast(step, block, dims).ravel()[attractors["point"]],
        row=np.arange(len(attractors)),
    )

    # Follow the predecessors back to each branch's first row. Each pass goes twice as far.
    first = _predecessors(attractors, signatures[assigned].to_numpy(), block.sizes[along])
    while (first != first[first]).any():
        first = first[first]

    beginnings = attractors[attractors["row"] == first].sort_values("step", kind="stable")
    number = np.empty(len(attractors), int)
    number[beginnings["row"]] = beginnings.groupby(_FOLLOWED_WITHIN).cumcount()
    return pd.Series(number[first], attractors.index).reindex(found.index, fill_value=UNASSIGNED)


def _predecessors(attractors: pd.DataFrame, signatures: np.ndarray, steps: int) -> np.ndarray:
    """For each attractor, the row of the one that it continues, or its own row if there is none.

    The candidates lie one step before it, and have its period and pattern, or without a period its
    regime. It continues one of them if each one's signature is the nearest to the other's.
    """
    signatures = signatures / max(1.0, np.abs(signatures).max())
    reach = 2.0 * signatures.shape[1]  # No two signatures are now farther apart.

    # One search serves all rows, through a further coordinate that puts all but the candidates
    # out of reach. Each family of like rows has a slot on it for each step, and an empty one.
    alike = [*_FOLLOWED_WITHIN, "period", "aperiodic_regime", "pattern", "negative"]
    family = attractors.groupby(alike).ngroup()
    slot = (family * (steps + 1) + attractors["step"]).to_numpy()
    in_place = np.column_stack([2 * reach * slot, signatures])
    moved_back = np.column_stack([2 * reach * (slot - 1), signatures])
    previous = _nearest(moved_back, in_place, reach)
    following = _nearest(in_place, moved_back, reach)

    row = np.arange(len(attractors))
    is_mutual = np.append(following, -1)[previous] == row  # The -1 answers for "none in reach".
    return np.where(is_mutual, previous, row)


def _nearest(asked: np.ndarray, among: np.ndarray, reach: float) -> np.ndarray:
    """Each asked row's nearest row `among` the others, or len(among) if none is within reach."""
    return KDTree(among).query(asked, distance_upper_bound=reach)[1]

"""The classes that the interactive chart names, such as "period 8", "chaotic" or "diverged".

Each column has its classes' names in the attribute `names`, and may have their `colours`.
"""

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.branches import UNASSIGNED
from adnn.figures.regime_colours import REGIME_COLOURS
from adnn.measures.regimes import regime_names

_DIVERGED = -2
_MOST_NAMES = 200  # The attractors with smaller basins share one class.


def regime_classes(summary: xr.Dataset, of_flows: bool) -> xr.DataArray:
    """Each cell's most common regime. In a tie it is the one that the tables list first."""
    regimes = list(regime_names(of_flows))
    shares = summary[regimes].to_dataarray("of").fillna(0)
    return (
        shares.argmax("of")
        .where(summary["runs"] > 0)
        .assign_attrs(
            long_name="most common regime",
            names=dict(enumerate(regimes)),
            colours={index: REGIME_COLOURS[name] for index, name in enumerate(regimes)},
        )
    )


def attractor_classes(summary: xr.Dataset) -> xr.DataArray:
    """The class of each cell of single runs.

    Attractors are numbered anew at each grid point, so a class is a number together with a kind.
    """
    number = summary["attractor_mode"]
    period = np.nan_to_num(summary["period_mode"].values.ravel()).astype(int)
    regimes = ["chaotic", "quasiperiodic"]
    is_regime = [summary[regime].values.ravel() > 0 for regime in regimes]
    cells = pd.DataFrame(
        {"number": number.values.ravel(), "period": period, "regime": np.select(is_regime, [1, 2])}
    )
    assigned = cells[cells["number"] >= 0].astype(int)
    found = assigned.value_counts().index[:_MOST_NAMES].sort_values()

    without_period = ["equilibrium", *regimes]
    kinds = [f"period {period}" if period else without_period[flag] for _, period, flag in found]
    names = {_DIVERGED: "diverged", UNASSIGNED: "unassigned", len(found): "other attractors"}
    for index, (kind, (own_number, _, _)) in enumerate(zip(kinds, found, strict=True)):
        names[index] = kind if kinds.count(kind) == 1 else f"{kind} (no. {own_number})"

    classes = cells["number"].to_numpy(float, copy=True)
    position = found.get_indexer(pd.MultiIndex.from_frame(assigned))
    classes[assigned.index] = np.where(position >= 0, position, len(found))
    classes[summary["diverged"].values.ravel() > 0] = _DIVERGED
    attrs = {"long_name": "attractor on which the run ends", "names": names}
    return xr.DataArray(classes.reshape(number.shape), number.coords, number.dims, attrs=attrs)

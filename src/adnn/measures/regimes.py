"""The labels that a run can get. `labels/` has the rules."""

from enum import IntEnum
from typing import Any

import numpy as np


class Regime(IntEnum):
    PERIODIC = 0
    CHAOTIC = 1
    UNDECIDED = 2
    DIVERGED = 3
    STABLE = 4
    UNSTABLE = 5
    QUASIPERIODIC = 6
    EQUILIBRIUM = 7


# Their names, in the order of a table's columns.
_COLUMNS = (
    "equilibrium",
    "periodic",
    "quasiperiodic",
    "stable",
    "chaotic",
    "unstable",
    "undecided",
    "diverged",
)
# A recall that ends in one of these counts as periodic.
SETTLED = (Regime.PERIODIC, Regime.EQUILIBRIUM)
# Runs with these are on an attractor that has no period.
APERIODIC = (Regime.CHAOTIC, Regime.QUASIPERIODIC)


def regime_names(of_flows: bool) -> tuple[str, ...]:
    """Those that runs can have. A map's fixed point is periodic, and no equilibrium."""
    return tuple(name for name in _COLUMNS if of_flows or name != "equilibrium")


def regime_flags() -> dict[str, Any]:
    """The CF attributes that name the values of `regime`."""
    return {
        "flag_values": np.array(list(Regime), np.int8),
        "flag_meanings": " ".join(regime.name.lower() for regime in Regime),
    }


# Results store this as `regime_rule`. Raise it when a run could get another label than before, so
# that tables do not pool the two. Rule 1 is that of format versions 1 to 3.
RULE = 2

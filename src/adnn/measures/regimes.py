"""The definitions that label a run from its period and exponents."""

from enum import IntEnum
from typing import Any

import numpy as np

NEUTRAL = 0.005  # Exponents this close to zero decide nothing on their own.


class Regime(IntEnum):
    PERIODIC = 0
    CHAOTIC = 1
    UNDECIDED = 2
    DIVERGED = 3
    STABLE = 4
    UNSTABLE = 5
    QUASIPERIODIC = 6


# Their names, in the order of a table's columns.
REGIME_COLUMNS = (
    "periodic",
    "quasiperiodic",
    "stable",
    "chaotic",
    "unstable",
    "undecided",
    "diverged",
)


def classify(
    exponent: np.ndarray,
    period: np.ndarray,
    diverged: np.ndarray,
    settled_late: np.ndarray | bool = False,
) -> np.ndarray:
    """Each run's Regime, from its largest exponent and its period (0 if none was found).

    A negative exponent alone does not make a run periodic: an orbit can contract and still wander
    for the whole window. That run is `stable`. Nor does a positive one make it chaotic: a run can
    rest exactly on a cycle that any perturbation would leave. That run is `unstable`, unless it
    `settled_late`: the exponent then belongs to the chaos that came before a stable cycle.
    """
    cases = {
        Regime.DIVERGED: diverged,
        Regime.UNDECIDED: settled_late,
        Regime.UNSTABLE: (exponent > NEUTRAL) & (period > 0),
        Regime.PERIODIC: period > 0,
        Regime.STABLE: exponent < -NEUTRAL,
        Regime.CHAOTIC: exponent > NEUTRAL,
    }
    return np.select(list(cases.values()), list(cases), Regime.UNDECIDED).astype(np.int8)


def regime_flags() -> dict[str, Any]:
    """The CF attributes that name the values of `regime`."""
    return {
        "flag_values": np.array(list(Regime), np.int8),
        "flag_meanings": " ".join(regime.name.lower() for regime in Regime),
    }


# Results store this as `regime_rule`. Raise it when a run could get another label than before, so
# that tables do not pool the two. Rule 1 is that of format versions 1 to 3.
RULE = 2

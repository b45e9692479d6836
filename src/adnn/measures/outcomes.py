"""The definitions that turn a kernel's counts and growth into the measures of a run."""

from enum import IntEnum

import numpy as np

NEUTRAL = 0.005  # Exponents this close to zero decide nothing on their own.
ERROR_BLOCKS = 10


class Regime(IntEnum):
    PERIODIC = 0
    CHAOTIC = 1
    UNDECIDED = 2
    DIVERGED = 3


def even_marks(steps: int, count: int) -> np.ndarray:
    """The ends of up to `count` blocks of like length."""
    count = min(count, steps)
    return np.arange(1, count + 1) * steps // count


def standard_error(growth: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Of an exponent, from its growth (run, mark): 0 for minus infinity, NaN for one block."""
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = np.diff(growth, prepend=0) / np.diff(marks, prepend=0)
        squares = ((rates - rates.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
        error = np.sqrt(squares / (len(marks) * (len(marks) - 1)))
    return np.where(growth[:, -1] == -np.inf, 0, error)


def classify(exponent: np.ndarray, period: np.ndarray, diverged: np.ndarray) -> np.ndarray:
    periodic = (exponent < -NEUTRAL) | ((exponent < 0) & (period > 0))
    cases = [diverged, periodic, exponent > NEUTRAL]
    regimes = [Regime.DIVERGED, Regime.PERIODIC, Regime.CHAOTIC]
    return np.select(cases, regimes, Regime.UNDECIDED).astype(np.int8)


def judge(
    regime: np.ndarray, hits: np.ndarray, echoes: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each run is `recognised` and `ideal`. A target of -1 is untrained or rest."""
    trained, periodic = target >= 0, regime == Regime.PERIODIC
    own = hits[np.arange(len(hits)), target] * trained
    no_other = hits.sum(axis=1) == own
    locked = periodic & (own > 0)
    unmoved = (regime == Regime.CHAOTIC) & (echoes == 0)
    return no_other & (locked | (own > 1)), no_other & np.where(trained, locked, unmoved)

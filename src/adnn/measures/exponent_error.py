"""The standard error of a Lyapunov exponent, from its spread over blocks of the measured steps.

A *mark* is the step at which a block ends. The engine reports a tangent vector's growth up to each.
"""

import numpy as np

ERROR_BLOCKS = 10


def even_marks(steps: int, count: int) -> np.ndarray:
    """The ends of up to `count` blocks of like length."""
    count = min(count, steps)
    return np.arange(1, count + 1) * steps // count


def standard_error(growth: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Each run's error, from the log growth (run, mark) of its tangent vector.

    It is 0 for an exponent of minus infinity, and otherwise NaN if there is only one block.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = np.diff(growth, prepend=0) / np.diff(marks, prepend=0)
        squares = ((rates - rates.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
        error = np.sqrt(squares / (len(marks) * (len(marks) - 1)))
    return np.where(growth[:, -1] == -np.inf, 0, error)

"""Values between the steps of a flow, from the polynomial through some consecutive steps.

With six steps it has the degree 5, so its error is of a higher order than the Runge-Kutta method's.
A *position* counts steps from the first of them.
"""

import numpy as np

from adnn.engine.jit import helper, larger

SAMPLES = 6
BEFORE = 2  # of them lie before the step that is interpolated, and as many after it.
_MOST_ITERATIONS = 60
_CONVERGED = 1e-7  # Newton's method then leaves about the square of this.


def weights(positions: np.ndarray) -> np.ndarray:
    """(sample, position): each sample's share of the value there, by Lagrange's formula."""
    nodes = np.arange(SAMPLES)
    others = np.array([np.delete(nodes, node) for node in nodes])[:, :, None]
    return np.prod((positions - others) / (nodes[:, None, None] - others), axis=1)


@helper
def fit(samples: np.ndarray, polynomial: np.ndarray) -> None:
    """Write the coefficients of Newton's form. There may be fewer than SAMPLES."""
    count = len(samples)
    for index in range(SAMPLES):
        polynomial[index] = samples[index] if index < count else 0.0
    for order in range(1, count):
        for index in range(count - 1, order - 1, -1):
            polynomial[index] = (polynomial[index] - polynomial[index - 1]) / order


@helper
def evaluate(polynomial: np.ndarray, position: float) -> tuple[float, float, float]:
    """Its value, slope and second derivative."""
    value = slope = bend = 0.0
    for index in range(SAMPLES - 1, -1, -1):
        factor = position - index
        bend = bend * factor + 2 * slope
        slope = slope * factor + value
        value = value * factor + polynomial[index]
    return value, slope, bend


@helper
def passage(polynomial: np.ndarray, step: int, level: float) -> float:
    """The position from `step` to `step + 1` at which it passes a level, or comes nearest."""
    first, last = evaluate(polynomial, float(step))[0], evaluate(polynomial, step + 1.0)[0]
    by_secant = (level - first) / (last - first)
    share = min(larger(by_secant, 0.0), 1.0)
    return _solve(polynomial, step, share, level, 1.0 if last > first else -1.0, np.False_)


@helper
def peak(polynomial: np.ndarray, step: int) -> float:
    """The position of the maximum beside a sample that is no lower than its neighbours."""
    still_rises = evaluate(polynomial, float(step))[1] > 0
    return _solve(polynomial, step if still_rises else step - 1, 0.5, 0.0, -1.0, np.True_)


@helper
def _solve(
    polynomial: np.ndarray, step: int, share: float, level: float, sign: float, of_slope: bool
) -> float:
    """Where `sign` times its value or slope rises through a level, within that step.

    Newton's method starts at a `share` of the step, and bisection guards it.
    """
    low, high = float(step), step + 1.0
    position = step + share
    for _ in range(_MOST_ITERATIONS):
        value, slope, bend = evaluate(polynomial, position)
        miss, change = (slope - level, bend) if of_slope else (value - level, slope)
        if sign * miss < 0:
            low = position
        else:
            high = position
        following = position - miss / change
        if abs(following - position) < _CONVERGED:
            return following
        if low == high:  # The level lies beyond this end of the step.
            return position
        position = following if low < following < high else (low + high) / 2
    return position

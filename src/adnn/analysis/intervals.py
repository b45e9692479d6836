"""Confidence intervals for rates."""

from statistics import NormalDist
from typing import Any

import numpy as np

_Z = NormalDist().inv_cdf(0.975)


def wilson(share: Any, runs: Any) -> tuple[Any, Any]:
    """The 95% Wilson score interval, for numbers or arrays of any kind."""
    centre = (share * runs + _Z**2 / 2) / (runs + _Z**2)
    half = _Z * np.sqrt(share * (1 - share) * runs + _Z**2 / 4) / (runs + _Z**2)
    # Rounding must not leave the share outside its own interval.
    low, high = np.minimum(centre - half, share), np.maximum(centre + half, share)
    return np.maximum(low, 0), np.minimum(high, 1)

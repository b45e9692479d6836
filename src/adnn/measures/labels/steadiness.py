"""Whether motion without a period is steady, as on an invariant circle or torus.

A zero exponent alone may also be a slow spiral, a bifurcation point or weak chaos. On those,
weighted Birkhoff averages over two stretches agree to about 2 digits, and to 8 at most.
"""

import numpy as np

from adnn.engine.averages import compare_halves
from adnn.engine.packing import Prepared
from adnn.measures.exponent_error import Estimate

_SMOOTH = 1e-9  # the most by which the averages of a smooth quantity may disagree
_WRAPPED = 0.02  # the same for one that jumps, as an angle does
# Averages also agree near a cycle. The n states of an orbit that fills a circle return to about 2/n
# of its radius, and those near a cycle return far more closely.
_NEAR_CYCLE = 0.2
_LONGEST = 2**20  # steps
# A vector whose length swings by more than e^16 magnifies rounding beyond what `_SMOOTH` allows.
_WIDEST_SWING = 16


def may_be_steady(exponent: Estimate) -> np.ndarray:
    """Whether `is_steady` is worth its steps, by how the tangent vector has grown in a window."""
    highest, lowest = exponent.growth.max(axis=1, initial=0), exponent.growth.min(axis=1, initial=0)
    return highest - lowest <= _WIDEST_SWING


def is_steady(prepared: Prepared, steps: int, size: np.ndarray) -> np.ndarray:
    """For each run, from its next steps. `size` (run, variable) tells what is rounding."""
    steps, may_wrap = min(steps, _LONGEST), not prepared.equations.continuous
    found = compare_halves(prepared, steps, size, slopes=may_wrap)
    slopes_agree = np.isnan(found.of_slopes) | (found.of_slopes <= _SMOOTH)  # NaN: constant ones
    agree = (found.of_state <= _SMOOTH) | (may_wrap & (found.of_state <= _WRAPPED) & slopes_agree)
    return agree & (found.closest_return > _NEAR_CYCLE / steps)

"""Whether motion without a period is steady, as on an invariant circle or torus.

A zero exponent alone may also be a slow spiral, a bifurcation point or weak chaos. On those,
weighted Birkhoff averages over two stretches agree to about 2 digits, and to 8 at most.
"""

import numpy as np

from adnn.engine.averages import disagreements
from adnn.engine.packing import Prepared

_SMOOTH = 1e-9  # the most by which the averages of a smooth quantity may disagree
_WRAPPED = 0.02  # the same for one that jumps, as an angle does
_LONGEST = 2**20  # steps


def is_steady(prepared: Prepared, steps: int, size: np.ndarray) -> np.ndarray:
    """For each run, from its next steps. `size` (run, variable) tells what is rounding."""
    steps = min(steps, _LONGEST)
    of_state = disagreements(prepared, steps, size)
    steady = of_state <= _SMOOTH
    wrapped = np.flatnonzero(~steady & (of_state <= _WRAPPED))
    if len(wrapped) > 0 and not prepared.equations.continuous:
        sizes = np.zeros_like(size[wrapped])
        of_slopes = disagreements(prepared.take(wrapped), steps, sizes, of_slopes=True)
        steady[wrapped] = np.isnan(of_slopes) | (of_slopes <= _SMOOTH)  # NaN: they are constant.
    return steady

"""Whether motion without a period is steady, as on an invariant circle or torus.

A zero exponent alone may also be a slow spiral, a bifurcation point or weak chaos. On those,
weighted Birkhoff averages over two stretches agree to about 2 digits, and to 8 at most.
"""

import numpy as np

from adnn.engine.averages import compare_halves
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.packing import Prepared, prepare, states_of
from adnn.engine.returns import entry_scales, find_returns
from adnn.engine.window import Window
from adnn.measures.exponent_error import Estimate

_SMOOTH = 1e-9  # the most by which the averages of a smooth quantity may disagree
_WRAPPED = 0.02  # the same for a quantity that jumps, as an angle does
# Averages also agree near a cycle. The n states of an orbit that fills a circle return to about 2/n
# of its radius, and those near a cycle return far more closely.
_NEAR_CYCLE = 0.2
_LONGEST = 2**20  # steps
# A vector whose length swings by more than e^16 magnifies rounding beyond what `_SMOOTH` allows.
_WIDEST_SWING = 16
_FINER = 8  # parts of a flow's step. Its drift falls with the fifth power of that.
_CHANCE_RETURNS = 3


def may_be_steady(exponent: Estimate) -> np.ndarray:
    """Whether `is_steady` is worth its steps, by how the tangent vector has grown in a window."""
    highest, lowest = exponent.growth.max(axis=1, initial=0), exponent.growth.min(axis=1, initial=0)
    return highest - lowest <= _WIDEST_SWING


def is_steady(
    prepared: Prepared, steps: int, size: np.ndarray, of_flow: GraphInputs | None = None
) -> np.ndarray:
    """For each run, from its next steps. `size` (run, variable) tells what is rounding.

    Where nothing contracts, the errors of a flow's steps add up to a drift. Given the inputs
    `of_flow`, an autonomous run that may have only that drift is tried again with a finer step.
    """
    steps, may_wrap = min(steps, _LONGEST), prepared.equations.may_wrap
    found = compare_halves(prepared, steps, size)
    slopes_agree = np.isnan(found.of_slopes) | (found.of_slopes <= _SMOOTH)  # NaN: constant ones
    agree = (found.of_state <= _SMOOTH) | (may_wrap & (found.of_state <= _WRAPPED) & slopes_agree)
    steady = agree & (found.closest_return > _NEAR_CYCLE / steps)
    drifts = np.flatnonzero(~agree & (found.of_state <= _SMOOTH * _FINER**5))
    if of_flow is not None and len(drifts) > 0:
        finer = of_flow.restarted(states_of(prepared)).take(drifts).with_finer_step(_FINER)
        steady[drifts] = is_steady(prepare(finer), _FINER * steps, size[drifts])
    return steady


def fills_a_torus(window: Window, runs: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For steady runs of an autonomous flow, whose samples would also fill a limit cycle.

    A torus has a second zero exponent. So has a cycle near a bifurcation, but a run that is
    closing in on one keeps returning to its own path.
    """
    scale = entry_scales(window, runs)
    returns = find_returns(window.at_end(runs).copy(), int(marks[-1]), scale, np.zeros(len(runs)))
    fills = returns.made <= _CHANCE_RETURNS
    if fills.any():  # Two exponents cost several times as much.
        later = window.try_again(runs[fills], marks, exponents=2)
        fills[fills] = Estimate.of(later.growth[:, :, 1], marks).may_be_zero
    return fills

"""The dimension of an attractor. It follows from the exponents."""

import numpy as np

from adnn.compiler.tracing.traits import Traits
from adnn.engine.runs import Measured
from adnn.measures.exponent_error import Estimate
from adnn.measures.record import Measure, Quantity
from adnn.measures.regimes import Regime

MEASURE = Measure(
    name="dimension",
    quantities=(
        Quantity(
            "dimension",
            "Kaplan-Yorke dimension",
            label="Kaplan-Yorke dimension",
            when_missing="no run's exponents sum to less than 0",
        ),
    ),
    comes_with="more than one exponent; write exponents: 20",
)


def dimensions(measured: Measured, marks: np.ndarray, traits: Traits) -> np.ndarray:
    """Each run's dimension, with the exponents that cannot be told from zero taken as 0.

    Otherwise an invariant circle would have 0 or 1 by chance. The regime may know more of the
    largest exponent than the window does. In a driven flow, the time adds a direction.
    """
    runs, _, count = measured.growth.shape
    each = Estimate.of(measured.growth.swapaxes(1, 2).reshape(-1, len(marks)), marks)
    totals = each.total.reshape(runs, count)
    rounded = np.where(each.may_be_zero.reshape(runs, count), 0, totals)
    chaotic = measured.regime == Regime.CHAOTIC
    rounded[chaotic, 0] = np.maximum(totals[chaotic, 0], 0)
    is_driven = traits.is_flow and "time" in traits.reads
    zeros = 2 if traits.is_flow and not is_driven else 1  # of quasiperiodic motion, at least
    rounded[measured.regime == Regime.QUASIPERIODIC, :zeros] = 0
    rounded[measured.regime == Regime.DIVERGED] = np.nan
    cases = {
        Regime.EQUILIBRIUM: 0,
        Regime.PERIODIC: int(traits.is_flow),
        Regime.STABLE: int(is_driven),
    }
    otherwise = kaplan_yorke(rounded, traits.state.size) + is_driven
    return np.select([measured.regime == one for one in cases], list(cases.values()), otherwise)


def kaplan_yorke(exponents: np.ndarray, state_size: np.ndarray | float = np.nan) -> np.ndarray:
    """The Lyapunov dimension of Kaplan and Yorke (1979), from spectra along the last axis.

    It is k + (the sum of the first k exponents) / |exponent k + 1|, for the last k whose sum is not
    negative. That is 0 if the first is negative. If the exponents never sum below 0 it is NaN,
    unless there are `state_size` of them: the attractor then fills the whole state space.
    """
    spectrum = -np.sort(-np.asarray(exponents, float), axis=-1)
    sums = np.cumsum(spectrum, axis=-1)
    k = (sums >= 0).sum(axis=-1, keepdims=True)
    # With a 0 before the sums and a NaN after the spectrum, both can be indexed by any k.
    nan = np.full_like(k, np.nan, float)
    sum_of_first_k = np.take_along_axis(np.concatenate([np.zeros_like(nan), sums], -1), k, -1)
    next_exponent = np.take_along_axis(np.concatenate([spectrum, nan], -1), k, -1)
    dimension = (k + sum_of_first_k / np.abs(next_exponent))[..., 0]
    return np.where(k[..., 0] == state_size, state_size, dimension)

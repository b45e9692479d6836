"""The regimes of runs without a period. Those that are unclear are run on until they are not."""

import numpy as np

from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.measurement import Measurement
from adnn.engine.projections import Projector
from adnn.engine.window import Window
from adnn.measures.exponent_error import CLEAR_GROWTH, Estimate
from adnn.measures.labels import DOUBLINGS
from adnn.measures.labels.steadiness import fills_a_torus, is_steady, may_be_steady
from adnn.measures.regimes import Regime

_OPEN = -1  # in place of a regime, for a run that is to be run on
# By how many deviations of the other blocks the last one must stand out, for the motion to have
# changed. The first only has a run run on, and the second decides for one that cannot be.
_MAY_HAVE_CHANGED = 2.5
_HAS_CHANGED = 4
_BEYOND_RETURN = 1e12  # A size at which steady growth counts as escape without being run on.


def regimes_without_period(measurement: Measurement, chosen: np.ndarray) -> np.ndarray:
    """The Regime of each chosen run."""
    if len(chosen) == 0:
        return np.empty(0, np.int8)
    if "time" in measurement.inputs.equations.reads:
        return _of_driven_runs(measurement, chosen)

    window = measurement.window
    first = Estimate.of_window(window, chosen)
    regime = _by_window(window, chosen, first)
    _mark_steady(regime, window, chosen, first, measurement.inputs)
    # What the window has shown, and a longer run cannot take back.
    ran_away = window.outcome["runs_away"][chosen]
    grew = window.outcome["grows"][chosen]
    collapsed = first.total == -np.inf

    going = np.flatnonzero(regime == _OPEN)  # indices into `chosen`
    in_window, whole = chosen[going], first.take(going)
    for _ in range(DOUBLINGS):
        if len(going) == 0:
            break
        window = window.run_on(in_window, whole.marks)
        whole = whole.followed_by(Estimate.of_window(window))
        later = _by_whole_length(window, whole)
        _mark_steady(later, window, np.arange(len(later)), whole)
        regime[going] = later
        in_window = np.flatnonzero(regime[going] == _OPEN)
        going, whole = going[in_window], whole.take(in_window)
    keeps_growing = ran_away[going] & window.outcome["grows"][in_window]
    regime[going] = np.where(keeps_growing, Regime.DIVERGED, Regime.UNDECIDED)

    # A label that the window's own exponent contradicts means that the motion has changed.
    stable = np.flatnonzero((regime == Regime.STABLE) & ~grew)
    own = first.take(stable)
    regime[stable[(own.growth > CLEAR_GROWTH).any(axis=1) & (own.sign >= 0)]] = Regime.UNDECIDED
    regime[collapsed & (regime == Regime.CHAOTIC)] = Regime.UNDECIDED
    return regime


def _by_sign(sign: np.ndarray, otherwise: int) -> np.ndarray:
    regime = np.select([sign > 0, sign < 0], [Regime.CHAOTIC, Regime.STABLE], otherwise)
    return regime.astype(np.int8)


def _by_window(window: Window, chosen: np.ndarray, exponent: Estimate) -> np.ndarray:
    regime = _by_sign(exponent.sign, _OPEN)
    # Chaos may have ended in the last block, or before it.
    regime[exponent.ends_otherwise(_MAY_HAVE_CHANGED)] = _OPEN
    # In a flow a vector does not shrink after that, since it turns along the orbit.
    has_ended = exponent.ends_level if _is_flow(window) else exponent.ends_shrinking
    regime[(exponent.sign > 0) & has_ended] = _OPEN
    regime[exponent.total == -np.inf] = _OPEN  # A collapse hides whatever came after it.
    regime[window.outcome["grows"][chosen]] = _OPEN
    regime[np.isnan(exponent.total)] = Regime.UNDECIDED
    return regime


def _by_whole_length(latest: Window, whole: Estimate) -> np.ndarray:
    """The regimes after one more window. It must not contradict the whole length."""
    outcome, exponent = latest.outcome, Estimate.of_window(latest)
    regime = _by_sign(np.where(np.sign(exponent.total) == whole.sign, whole.sign, 0), _OPEN)
    if _is_flow(latest):  # After chaos that has ended, the sign is a matter of chance.
        regime[(whole.sign > 0) & exponent.may_be_zero] = _OPEN
    regime[outcome["grows"]] = _OPEN
    regime[np.isnan(exponent.total)] = Regime.UNDECIDED
    regime[outcome["diverged"]] = Regime.DIVERGED
    return regime


def _is_flow(window: Window) -> bool:
    return window.prepared.equations.is_flow


def _mark_steady(
    regime: np.ndarray,
    window: Window,
    runs: np.ndarray,
    exponent: Estimate,
    inputs: GraphInputs | None = None,
) -> None:
    """Call those of a window's open runs quasiperiodic that are. `exponent` is of all `runs`.

    With the window's `inputs`, a flow that drifts a little is also tried with a finer step.
    """
    # A run that has come back to an earlier state is on its way to a cycle.
    may_be = (regime == _OPEN) & exponent.may_be_zero & (window.outcome["period"][runs] <= 0)
    tried = np.flatnonzero(may_be)
    tried = tried[may_be_steady(Estimate.of_window(window, runs[tried]))]
    if len(tried) == 0:
        return
    own, steps = runs[tried], int(exponent.marks[-1])
    of_flow = inputs.take(own) if inputs is not None and _is_flow(window) else None
    tried = tried[is_steady(window.at_end(own), steps, window.earlier[own], of_flow)]
    if len(tried) > 0 and _is_flow(window):
        tried = tried[fills_a_torus(window, runs[tried], exponent.marks)]
    regime[tried] = Regime.QUASIPERIODIC


def _of_driven_runs(measurement: Measurement, chosen: np.ndarray) -> np.ndarray:
    """What drives a run may change after the window, so only the window can speak for it."""
    window, request = measurement.window, measurement.request
    exponent = Estimate.of_window(window, chosen)
    regime = _by_sign(exponent.sign, Regime.UNDECIDED)
    turned = np.sign(exponent.last_block) == -exponent.sign
    regime[turned & exponent.ends_otherwise(_HAS_CHANGED)] = Regime.UNDECIDED
    regime[window.outcome["grows"][chosen] & (exponent.sign > 0)] = Regime.UNDECIDED
    is_huge = window.scale[chosen].max(axis=1) > _BEYOND_RETURN
    regime[window.outcome["runs_away"][chosen] & is_huge] = Regime.DIVERGED

    may_be = (regime == Regime.UNDECIDED) & exponent.may_be_zero
    tried = np.flatnonzero(may_be & may_be_steady(exponent))
    if len(tried) > 0:
        again, every = measurement.at_start(chosen[tried]), np.arange(len(tried))
        projector = Projector(again, every)
        for group in projector.groups(every, request.transient):
            projector.pass_steps(group, request.transient)
        steady = is_steady(again, request.steps, window.earlier[chosen[tried]])
        regime[tried[steady]] = Regime.QUASIPERIODIC
    return regime

"""Measuring runs from start to end: the engine's fast pass, and then the checks of its labels."""

from collections.abc import Iterable

import numpy as np

from adnn.compiler.tracing.equations import Equations
from adnn.engine.measurement import Measurement
from adnn.engine.packing import parts
from adnn.engine.runs import WARM_UP, Measured, Runs
from adnn.engine.window import Request
from adnn.measures.exponent_error import CLEAR_GROWTH
from adnn.measures.labels import DOUBLINGS
from adnn.measures.labels.cycles import check_cycles
from adnn.measures.labels.limit_cycles import find_limit_cycles
from adnn.measures.labels.running_on import regimes_without_period
from adnn.measures.regimes import APERIODIC, Regime
from adnn.measures.step_check import check_step, diverges_by_its_step


def measure(
    runs: Runs,
    transient: int,
    marks: np.ndarray,
    exponents: int,
    *,
    warm_up: int = WARM_UP,
    optional: Iterable[str] = (),
    labels: bool = True,
    shortcuts: bool = True,
    threads: int = 1,
    equations: Equations | None = None,
) -> Measured:
    """Measure each run over the steps after `transient`.

    `marks` are increasing step counts within the window, at which the growth so far is noted; the
    last one is the window's length. The exponents come from tangent vectors that are
    orthonormalised at every step (Benettin, Galgani, Giorgilli and Strelcyn, 1980), from `warm_up`
    steps before the window on, but not in the first tenth of the transient. The model's `observe`
    is always measured, and so is any of the engine's measures that `optional` names. A flow also
    has its step checked.

    Without `labels`, a run that has no period stays undecided, unless it diverges. Without
    `shortcuts`, every step of a cycle is computed. Further `threads` share in large steps. The
    model is traced, unless its `equations` are given.
    """
    request = Request(
        # The first steps from a special start can bury a direction for hundreds of steps.
        warm_up_at=max(transient // 10, transient - warm_up),
        transient=transient,
        marks=np.array(marks, np.int64),
        exponents=exponents,
        optional=frozenset(optional),
        shortcuts=shortcuts,
        threads=threads,
    )
    found = [_labelled(Measurement(part, request), labels) for _, part in parts(runs, equations)]
    return Measured(
        growth=np.concatenate([part.growth for part in found]),
        period=np.concatenate([part.period for part in found]),
        regime=np.concatenate([part.regime for part in found]),
        diverged=np.concatenate([part.diverged for part in found]),
        stepped=np.concatenate([part.stepped for part in found]),
        values={
            name: np.concatenate([part.values[name] for part in found]) for name in found[0].values
        },
    )


def _labelled(measurement: Measurement, labels: bool) -> Measured:
    if measurement.inputs.equations.is_flow:
        return _labelled_flow(measurement, labels)
    period, repels = check_cycles(measurement)
    regime, diverged = _regimes(measurement, period > 0, repels, labels)
    return _measured(measurement, period, regime, diverged)


def _labelled_flow(measurement: Measurement, labels: bool) -> Measured:
    inputs, window, request = measurement.inputs, measurement.window, measurement.request
    step = check_step(inputs, request.transient, request.steps, window)
    window.outcome["diverged"] |= step.too_coarse  # Nothing that was measured of it holds.
    # A longer period of the steps is a coincidence, and its cycle is found with the others.
    period, repels = check_cycles(measurement)
    rests = period == 1
    tried = np.flatnonzero(~rests & ~window.outcome["diverged"])
    cycles = find_limit_cycles(measurement, tried, step.of_state)
    circles = cycles.trip > 0

    repels = np.where(rests, repels, cycles.repels)
    regime, diverged = _regimes(measurement, rests | circles, repels, labels)
    regime[rests & (regime == Regime.PERIODIC)] = Regime.EQUILIBRIUM
    regime[step.too_coarse] = Regime.UNDECIDED
    late = np.flatnonzero((regime == Regime.DIVERGED) & ~diverged)
    horizon = request.transient + 2**DOUBLINGS * request.steps
    regime[late[diverges_by_its_step(inputs.take(late), horizon)]] = Regime.UNDECIDED

    measured = _measured(measurement, rests.astype(np.int64), regime, diverged)
    values = measured.values
    if "attractor" in request.optional:
        values["attractor_signature"][circles] = cycles.signature[circles]
        values["attractor_error"][circles] = cycles.signature_error[circles]
    if "transverse" in values:
        values["transverse"] /= inputs.runs.dt
    values["period_time"] = cycles.trip * inputs.runs.dt
    values["step_error"], values["sufficient_dt"] = step.error, step.sufficient_dt
    return measured._replace(period=cycles.maxima)


def _regimes(
    measurement: Measurement, on_cycle: np.ndarray, repels: np.ndarray, labels: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each run's regime, and whether it has diverged by the end of its window."""
    window = measurement.window
    escaped, runs_away = window.outcome["diverged"], window.outcome["runs_away"]
    cases = {
        Regime.DIVERGED: escaped,
        Regime.UNSTABLE: repels,
        # Such growth belongs to the chaos that came before the cycle. Its error says nothing, since
        # the change itself makes the blocks differ.
        Regime.PERIODIC: on_cycle & ~(window.growth[:, -1, 0] > CLEAR_GROWTH),
    }
    regime = np.select(list(cases.values()), list(cases), Regime.UNDECIDED).astype(np.int8)
    chosen = np.flatnonzero(~on_cycle & ~escaped & (runs_away | labels))
    regime[chosen] = regimes_without_period(measurement, chosen)
    # A run that escapes only after the window keeps what was measured in it.
    return regime, escaped | (runs_away & (regime == Regime.DIVERGED))


def _measured(
    measurement: Measurement, period: np.ndarray, regime: np.ndarray, diverged: np.ndarray
) -> Measured:
    window = measurement.window
    window.growth[diverged] = np.nan
    values = measurement.values(period, diverged, np.isin(regime, APERIODIC))
    return Measured(window.growth, period, regime, diverged, window.outcome["stepped"], values)

"""The covariant Lyapunov vectors along an orbit."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from adnn.base.errors import InputError
from adnn.base.limits import check_memory
from adnn.engine.system import System, require_system
from adnn.measures import ginelli

_COPIES = 2  # of the whole calculation. Where they agree, it has forgotten how it began.
_CONVERGED = 1e-6  # the angle between the copies of a vector, in radians
_COLLAPSED = 1e-12  # of a step's largest stretch. Below it float64 leaves only rounding.
_SAME_STATE = 1e-8  # of an entry's size. A run that groups like neurons rounds otherwise.
_MOST_FOR_MATRICES = 48  # entries of a state. Its Jacobian then costs less than a call from Python.
_NUMBERS_AT_ONCE = 2**18


class NoVectorsError(InputError):
    """The orbit is a valid one, but does not define that many vectors."""


class Vectors(NamedTuple):
    kept: slice  # the steps of the orbit at which they have converged
    vectors: np.ndarray  # (time, vector, component)
    growth: np.ndarray  # (time, vector)


def covariant_vectors(system: System, orbit: xr.Dataset, count: int = 2) -> xr.Dataset:
    """Compute the directions along an orbit that grow at the rates of the Lyapunov exponents.

    This is the method of Ginelli, Poggi, Turchi, Chaté, Livi and Politi (2007). Orthonormal vectors
    are carried forward by `System.jvp`, and combinations of them are then carried backward. A large
    state's Jacobian is never formed.

    All of that is done twice, from different generic vectors. The result has the longest stretch of
    the orbit in which the two agree to 1e-6 radians, and so leaves out its ends. Each end takes
    about 14 / g, where g is the least gap among the first `count` + 1 exponents.

    Args:
        system: The System whose orbit it is.
        orbit: Consecutive steps of one run, from `Network.run` or `replay`.
        count: How many vectors to compute, beginning with that of the largest exponent.

    Returns:
        A Dataset with the orbit's `time`. `vectors` (time, vector, component) have the length 1,
        and their components are in the order of `System.pack`. The Jacobian maps each onto
        exp(`growth`) times its successor. So the mean of `growth` (time, vector) is the exponent
        per step, which for a flow is the exponent times `dt`.

    Examples:
        >>> network = adnn.Network("adachi", "adnn")
        >>> orbit = network.run(steps=4000, transient=1000, start="random")
        >>> found = adnn.covariant_vectors(network.system(), orbit, count=1)
        >>> found.vectors.dims
        ('time', 'vector', 'component')
    """
    require_system(system)
    _check_count(count, system.size)
    times = _consecutive_times(orbit, system.dt)
    _check_memory(len(times), system.size, count)
    states = system.pack(orbit)
    _check_states(system, states, times)
    found = converged_vectors(system, states, times, count)
    return xr.Dataset(
        {
            "vectors": (
                ("time", "vector", "component"),
                found.vectors,
                {"long_name": "covariant Lyapunov vector"},
            ),
            "growth": (
                ("time", "vector"),
                found.growth,
                {"long_name": "logarithm of the stretch in the step from this time"},
            ),
        },
        {
            "time": ("time", times[found.kept], orbit["time"].attrs),
            "vector": ("vector", np.arange(count), {"long_name": "rank, largest exponent first"}),
        },
        {} if system.dt is None else {"dt": system.dt},
    )


def converged_vectors(system: System, states: np.ndarray, times: np.ndarray, count: int) -> Vectors:
    """The same for the states of an orbit that is known to be the System's."""
    random = np.random.default_rng(0)  # Any generic start gives the same vectors, up to their sign.
    frames = np.empty((len(states), _COPIES, count, system.size))
    frames[0] = random.standard_normal(frames.shape[1:])
    ginelli.orthonormalise(frames[0], np.zeros((_COPIES, count, count)))
    factors = _carry_forward(system, states, times, frames)
    _check_factors(factors, times)

    coefficients = np.tril(random.standard_normal((_COPIES, count, count)))
    coefficients /= np.linalg.norm(coefficients, axis=-1, keepdims=True)
    growth = np.empty((len(factors), _COPIES, count))
    ginelli.go_backward(factors, coefficients, frames, growth)

    cosines = np.einsum("tvc,tvc->tv", frames[:-1, 0], frames[:-1, 1])
    agree = (1 - np.abs(cosines) < _CONVERGED**2 / 2) & _are_separated(factors)
    kept = _longest_stretch(agree.all(axis=1))
    if kept is None:
        raise _not_converged(agree)
    return Vectors(kept, frames[kept, 0].copy(), growth[kept, 0].copy())


def _carry_forward(
    system: System, states: np.ndarray, times: np.ndarray, frames: np.ndarray
) -> np.ndarray:
    """Fill the frames after the first, and return each step's factor. ginelli.py defines both."""
    steps, count = len(states) - 1, frames.shape[2]
    factors = np.zeros((steps, _COPIES, count, count))
    if system.size <= _MOST_FOR_MATRICES:
        for part in _parts(steps, system.size**2):
            jacobians = np.ascontiguousarray(system.jacobian(states[part], time=times[part]))
            ginelli.go_forward(jacobians, frames[part.start :], factors[part])
    else:
        for t in range(steps):
            frames[t + 1] = system.jvp(states[t], frames[t], time=times[t])
            ginelli.orthonormalise(frames[t + 1], factors[t])
    return factors


def _parts(steps: int, numbers_per_step: int) -> list[slice]:
    at_once = max(1, _NUMBERS_AT_ONCE // numbers_per_step)
    return [slice(first, min(first + at_once, steps)) for first in range(0, steps, at_once)]


def _are_separated(factors: np.ndarray) -> np.ndarray:
    """Whether each direction falls behind the one before it by as much as both ends need.

    Under a shear, as on a torus, the copies agree long before they are near their limit.
    """
    totals = np.log(np.diagonal(factors[:, 0], axis1=1, axis2=2)).sum(axis=0)
    return -np.diff(totals, prepend=np.inf) > 2 * np.log(1 / _CONVERGED)


def _longest_stretch(holds: np.ndarray) -> slice | None:
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    if len(starts) == 0:
        return None
    longest = np.argmax(stops - starts)
    return slice(starts[longest], stops[longest])


def _not_converged(agree: np.ndarray) -> NoVectorsError:
    """`agree` is (time, vector)."""
    usable = int(np.logical_and.accumulate(agree, axis=1).any(axis=0).sum())
    fewer = f", or pass count={usable}" if usable else ""
    return NoVectorsError(
        f"vector {usable} does not converge in these {len(agree) + 1:,} steps: its exponent equals "
        "a neighbouring one, as at a focus or among like neurons, or the orbit is too short to "
        f"tell them apart; give a longer orbit{fewer}"
    )


def _check_factors(factors: np.ndarray, times: np.ndarray) -> None:
    stretches = np.diagonal(factors, axis1=2, axis2=3)
    # A collapsed vector leaves NaN in all that follows it, so only the first fault says anything.
    largest = np.fmax.reduce(np.abs(factors), axis=(2, 3))
    faults = ~(stretches > _COLLAPSED * largest[..., None]).all(axis=1)
    if not faults.any():
        return
    step, vector = np.argwhere(faults)[0]
    if not np.isfinite(stretches[step, :, vector]).all():
        raise NoVectorsError(
            f"the derivative is not finite at time = {times[step]:.12g}; select a part of the "
            "orbit without that step"
        )
    fix = f"pass count={vector}" if vector else "select a part of the orbit without that step"
    raise NoVectorsError(
        f"direction {vector} collapses at time = {times[step]:.12g}, so its exponent is -inf and "
        f"it has no vector; {fix}"
    )


def _check_count(count: Any, size: int) -> None:
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < 1:
        raise InputError(f"count: should be a whole number of 1 or more, not {count!r:.40}")
    if count > size:
        raise InputError(f"count: the state has the size {size:,}, so ask for at most that many")


def _check_memory(steps: int, size: int, count: int) -> None:
    # The states, the frames and the result; then the factors, which their check copies.
    per_step = size * (1 + (_COPIES + 1) * count) + 2 * _COPIES * count * (count + 1)
    check_memory(8 * steps * per_step, "give a shorter orbit, or ask for fewer vectors")


def _consecutive_times(orbit: Any, dt: float | None) -> np.ndarray:
    if not isinstance(orbit, xr.Dataset) or "time" not in orbit.indexes or len(orbit["time"]) < 2:
        raise InputError(
            "orbit: should be a Dataset with many steps along the coordinate time, as network.run "
            "and adnn.replay return"
        )
    times = orbit["time"].values
    step = dt or 1
    if len(jumps := np.flatnonzero(np.abs(np.diff(times) / step - 1) > 1e-3)):
        raise InputError(
            f"orbit: its time goes from {times[jumps[0]]:.12g} to {times[jumps[0] + 1]:.12g}, but "
            f"the system's step is {step:g}; give consecutive steps, and thin the result instead"
        )
    return times


def _check_states(system: System, states: np.ndarray, times: np.ndarray) -> None:
    if states.shape != (len(times), system.size):
        raise InputError("orbit: it has dimensions beyond those of one run; select one run")
    finite = np.isfinite(states).all(axis=1)
    if not finite.all():
        raise InputError(
            f"orbit: it has diverged or is masked at time = {times[np.argmin(finite)]:.12g}; give "
            "an orbit that stays finite"
        )
    sizes = np.maximum(states.max(axis=0), -states.min(axis=0))
    allowed = _SAME_STATE * (sizes + 1e-4 * sizes.max())  # A small entry may be a difference.
    for part in _parts(len(states) - 1, system.size):
        misses = np.abs(system.step(states[part], time=times[part]) - states[1:][part])
        follows = (misses <= allowed).all(axis=1)
        if not follows.all():
            raise InputError(
                f"orbit: the system does not map its state at time = "
                f"{times[part][np.argmin(follows)]:.12g} onto the next; give the System of that "
                "run, with the same parameters, cue and trial"
            )

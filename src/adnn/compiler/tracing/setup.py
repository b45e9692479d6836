"""A model's `setup`, which runs on plain NumPy before each run."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, cached_property
from threading import RLock, local
from typing import Any

import numpy as np

from adnn.base.errors import InputError
from adnn.compiler.tracing.faults import UntraceableError, call, place_of

_WHY_MISSING = {
    "cue": "this method serves every cue, so read the cue in setup or step",
    "resting": "this method serves every cue, so read it in setup or step",
    "weights": "they come from connect, from the study's `weights` or from its stored patterns",
    "rng": "it is for setup, connect and initial",
}


class _OneCallAtATime:
    """Held from the call of a plain method until its result is copied.

    A method may fill the same array at every call, and so need not be safe on threads.
    """

    def __init__(self) -> None:
        self._lock, self._thread = RLock(), local()

    def __enter__(self) -> None:
        self._lock.acquire()
        self._thread.depth = getattr(self._thread, "depth", 0) + 1

    def __exit__(self, *_: object) -> None:
        self._thread.depth -= 1
        self._lock.release()

    @property
    def is_held_here(self) -> bool:
        return getattr(self._thread, "depth", 0) > 0


ONE_CALL_AT_A_TIME = _OneCallAtATime()


@cache
def ramp(neurons: int) -> np.ndarray:
    """A value per neuron, evenly from -1 to 1."""
    values = np.linspace(-1, 1, neurons) if neurons > 1 else np.zeros(1)
    values.flags.writeable = False
    return values


def needs_stored(name: str) -> UntraceableError:
    return UntraceableError(
        f"net.{name} needs stored patterns, and the study has no `stored`; give it one, or "
        f"leave net.{name} out of the model"
    )


class PlainNet:
    """What `setup`, `connect` and `initial` are given as `net`.

    `stored` is (pattern, neuron) of 0 and 1. `weights` and `rng` are functions, which are called
    on first use. Reading what was not given is refused. `read` has the names that were read.
    """

    def __init__(
        self,
        neurons: int,
        *,
        stored: np.ndarray | None = None,
        cue: np.ndarray | None = None,
        resting: bool = False,
        weights: Callable[[], Any] | None = None,
        rng: Callable[[], "np.random.Generator"] | None = None,
    ) -> None:
        self.neurons, self.ramp = neurons, ramp(neurons)
        self.read: set[str] = set()
        self._stored, self._cue, self._resting = stored, cue, resting
        self._weights, self._rng = weights, rng

    def _given(self, name: str, value: Any) -> Any:
        if value is None and self._stored is None and name in ("patterns", "cue", "resting"):
            raise needs_stored(name)
        if value is None:
            raise UntraceableError(f"net.{name} cannot be read here; {_WHY_MISSING[name]}")
        self.read.add(name)
        return value

    @cached_property
    def patterns(self) -> np.ndarray:
        return 2.0 * self._given("patterns", self._stored) - 1

    @cached_property
    def cue(self) -> np.ndarray:
        return self._given("cue", self._cue).astype(np.float64)

    @cached_property
    def resting(self) -> np.bool_:
        self._given("resting", self._cue)
        return np.bool_(self._resting)

    @cached_property
    def weights(self) -> Any:
        return self._given("weights", self._weights)()

    @cached_property
    def rng(self) -> "np.random.Generator":
        return self._given("rng", self._rng)()

    def opposite(self) -> "PlainNet | None":
        """The same network at rest, or if it is at rest, shown its first pattern."""
        if self._stored is None or self._cue is None:
            return None
        return PlainNet(
            self.neurons,
            stored=self._stored,
            cue=self._stored[0] if self._resting else np.zeros(self.neurons),
            resting=not self._resting,
            weights=self._weights,
            rng=self._rng,
        )


def with_attributes(model: Any, attributes: Mapping[str, Any]) -> Any:
    changed = copy(model)
    vars(changed).update(attributes)
    return changed


def newly_assigned(model: Any, before: Mapping[str, Any]) -> str | None:
    """An attribute that a method has set on the model, other than by caching a property."""
    for name, value in vars(model).items():
        cached = isinstance(getattr(type(model), name, None), cached_property)
        if value is not before.get(name) and not cached:
            return name
    return None


def run_setup(model: Any, net: PlainNet) -> dict[str, Any]:
    """The constants that a model's `setup` gives, by name."""
    if getattr(model, "setup", None) is None:
        return {}
    own = copy(model)
    # A constant that is not finite makes its run diverge, and needs no warning.
    with ONE_CALL_AT_A_TIME, np.errstate(all="ignore"):
        constants = call(own.setup, net)
        _check_constants(model, own, constants)
        return {name: np.array(value) for name, value in constants.items()}


def _check_constants(model: Any, called: Any, constants: Any) -> None:
    """`called` is the copy of the model whose `setup` returned these constants."""
    if not isinstance(constants, Mapping) or newly_assigned(called, vars(model)):
        raise InputError(
            f"{place_of(model.setup, returning=True)}: setup must return its constants by name, "
            "as in {'drive': drive}, and assign none; the other methods read self.drive"
        )
    for name, value in constants.items():
        if fault := _fault_in(model, name, value):
            raise InputError(f"{place_of(model.setup, returning=True)}: {fault}")


def _fault_in(model: Any, name: Any, value: Any) -> str | None:
    if not isinstance(name, str) or callable(getattr(type(model), name, None)):
        return f"{name!r} cannot name a constant; use text that names no method"
    with suppress(ValueError):  # rows of unequal lengths
        if np.asarray(value).dtype.kind in "biuf":
            return None
    return f"{name}: {type(value).__name__} is not a number or an array of numbers"


def stacked(model: Any, found: list[dict[str, Any]], other: PlainNet | None) -> dict[str, Any]:
    """Several runs' constants, with the run as their first dimension.

    One number may stand for an array, as 0 does at rest. So that it does so whichever runs share a
    batch, `other` is the network at rest if none of them is, or with a cue if all are.
    """
    sample: dict[str, Any] = {}
    if other is not None:
        with suppress(InputError):  # No study needs to have such a run.
            sample = run_setup(model, other)
    try:
        return {
            name: _rows([one[name] for one in found] + [sample.get(name, found[0][name])])[:-1]
            for name in {name: None for constants in found for name in constants}
        }
    except (KeyError, ValueError):
        place = place_of(model.setup, returning=True)
        raise InputError(
            f"{place}: setup must give the same names and shapes in every run"
        ) from None


def _rows(values: list[Any]) -> np.ndarray:
    shape = np.broadcast_shapes(*{np.shape(value) for value in values})
    return np.array([v if np.shape(v) == shape else np.broadcast_to(v, shape) for v in values])

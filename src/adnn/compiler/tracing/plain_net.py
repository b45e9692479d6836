"""The `net` of a model's plain methods, which holds real NumPy arrays."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from adnn.compiler.tracing.faults import UntraceableError

_WHY_MISSING = {
    "cue": "this method serves every cue, so read the cue in setup or step",
    "resting": "this method serves every cue, so read it in setup or step",
    "weights": "they come from connect, from the study's `weights` or from its stored patterns",
    "rng": "it is for setup, connect and initial",
}


@cache
def ramp(neurons: int) -> np.ndarray:
    """A value per neuron, evenly from -1 to 1."""
    values = np.linspace(-1, 1, neurons) if neurons > 1 else np.zeros(1)
    values.flags.writeable = False
    return values


def needs_stored(what: str) -> UntraceableError:
    return UntraceableError(
        f"{what} needs stored patterns, and the study has no `stored`; give it one, or leave "
        "the patterns out of the model"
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
        self.neurons = neurons
        self.ramp = ramp(neurons)
        self.read: set[str] = set()
        self._stored, self._cue, self._resting = stored, cue, resting
        self._weights, self._rng = weights, rng

    def _given(self, name: str, value: Any) -> Any:
        if value is None and self._stored is None and name in ("patterns", "cue", "resting"):
            raise needs_stored(f"net.{name}")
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

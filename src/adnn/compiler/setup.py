"""A model's `setup`, which runs on plain NumPy before each run."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import cache, cached_property
from typing import Any

import numpy as np

from adnn.compiler.faults import call, place_of
from adnn.errors import InputError


@cache
def ramp(neurons: int) -> np.ndarray:
    """A value per neuron, evenly from -1 to 1."""
    values = np.linspace(-1, 1, neurons) if neurons > 1 else np.zeros(1)
    values.flags.writeable = False
    return values


class PlainNet:
    """What `setup` is given as `net`. The larger arrays are made only if it asks for them."""

    def __init__(
        self, stored: np.ndarray, cue: np.ndarray, resting: bool, weights: Callable[[], Any]
    ) -> None:
        self._stored, self._weights = stored, weights
        self.neurons = len(cue)
        self.cue = cue.astype(np.float64)
        self.resting = np.bool_(resting)
        self.ramp = ramp(len(cue))

    @cached_property
    def patterns(self) -> np.ndarray:
        return 2.0 * self._stored - 1

    @cached_property
    def weights(self) -> Any:
        return self._weights()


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
    with np.errstate(all="ignore"):  # What is not finite makes that run diverge.
        constants = call(own.setup, net)
    if not isinstance(constants, Mapping) or newly_assigned(own, vars(model)):
        raise InputError(
            f"{place_of(model.setup, returning=True)}: setup must return its constants by name, "
            "as in {'drive': drive}, and assign none; the other methods read self.drive"
        )
    return dict(constants)

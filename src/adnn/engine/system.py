"""One run's map as an object that can be stepped and differentiated at any state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from adnn.base.errors import InputError
from adnn.base.limits import check_memory
from adnn.compiler.tracing.faults import is_flow
from adnn.compiler.tracing.flows import RATES_ONLY
from adnn.compiler.tracing.setup import with_attributes
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.runs import Runs, steps_at
from adnn.engine.state_vectors import StateVariables, to_vectors
from adnn.engine.stepper import Stepper


class System:
    """A model at one value of each parameter, with its weights, its cue and its noise.

    Get one from `Network.system` or `adnn.system`, or as the argument `system` of your own measure.
    It runs the model's compiled step, and its exact derivative by forward-mode differentiation.

    A *state* is one vector of `size` numbers: the variables in the order of `variables`, each
    flattened in C order. All methods take any number of leading dimensions. An output x follows
    from the state, so a start that gives its own x is not reproduced.

    Examples:
        >>> network = adnn.Network("adachi", "adnn")
        >>> system = network.system("p4")
        >>> states = system.pack(network.run("p4", steps=50))
        >>> system.jacobian(states).shape
        (50, 200, 200)
    """

    def __init__(
        self,
        run: Runs,
        variables: StateVariables,
        parameters: Mapping[str, Any],
        with_changes: Callable[[Mapping[str, Any]], "System"],
    ) -> None:
        self._run, self._variables, self._with_changes = run, variables, with_changes
        self._parameters = MappingProxyType(dict(parameters))

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"<System {type(self._run.model).__name__} of size {self.size}: {settings}>"

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(
                f"a System does not change; System.replace gives a new one, as in "
                f"system = system.replace({name}=...)"
            )
        super().__setattr__(name, value)

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The model's parameters and its connections' settings. To change one, use `replace`."""
        return self._parameters

    @property
    def variables(self) -> tuple[str, ...]:
        """The model's `state`, and then the variables that delays add, such as `x_lag1`."""
        return tuple(self._variables.shapes)

    @property
    def size(self) -> int:
        """How many numbers a state has."""
        return self._variables.shapes.size

    @property
    def autonomous(self) -> bool:
        """Whether the step reads neither the time nor noise."""
        return self._inputs.equations.autonomous

    @property
    def dt(self) -> float | None:
        """The time that one step of a flow takes; None for a map."""
        return self._run.dt if is_flow(self._run.model) else None

    def replace(self, **changes: Any) -> "System":
        """Make a new System that differs from this one in some parameters.

        Args:
            **changes: Parameters of the model, or `weight_scale`.

        Returns:
            The new System, with the same patterns, cue, seed and trial.
        """
        return self._with_changes(changes)

    def pack(self, variables: Any) -> np.ndarray:
        """Turn named variables into states.

        Args:
            variables: An orbit or a slice of one, or a dict with a number or an array for each
                variable. Delayed values that a dict leaves out are 0, as before any start.

        Returns:
            An array (time, size) for an orbit, and (size,) for one value of each variable.
        """
        return to_vectors(variables, self._variables)

    def unpack(self, states: Any) -> dict[str, np.ndarray]:
        """Turn states into named variables.

        Args:
            states: An array (..., size).

        Returns:
            For each of `variables`, and for any output `x`, an array (..., its own shape).
        """
        states = self._checked("states", states)
        leading, neurons = states.shape[:-1], self._run.neurons
        found = self._variables.shapes.split(states.copy())
        if self._inputs.equations.output is not None:
            found["x"] = np.empty((*leading, neurons))
            outputs = found["x"].reshape(-1, neurons)
            self._stepper.step(*self._course(leading, 0, 0), _rows(states), outputs=outputs)
        return found

    def step(self, states: Any, steps: int = 1, *, time: Any = 0) -> np.ndarray:
        """Apply the map.

        The result has a run's own bits, unless that run computes like neurons once. It then agrees
        to rounding.

        Args:
            states: An array (..., size).
            steps: How often to apply it.
            time: The step t at which the states are, for a model that reads time or noise. It is
                one whole number, or an array with one for each state, such as `orbit.time`. For
                a flow it is in the unit of time, and a multiple of `dt`.

        Returns:
            The states at t + steps.
        """
        states = self._checked("states", states)
        found = _rows(states)
        self._stepper.step(*self._course(states.shape[:-1], time, steps), found)
        return found.reshape(states.shape)

    def jvp(self, states: Any, vectors: Any, steps: int = 1, *, time: Any = 0) -> np.ndarray:
        """Multiply vectors by the Jacobian, without forming it.

        Args:
            states: An array (..., size).
            vectors: An array (..., size), whose leading dimensions broadcast with the states'.
            steps: The Jacobian is that of so many steps.
            time: As for `step`.

        Returns:
            The products (..., size).
        """
        states, vectors = self._checked("states", states), self._checked("vectors", vectors)
        try:
            shape = np.broadcast_shapes(states.shape, vectors.shape)
        except ValueError:
            raise InputError(
                f"states of the shape {states.shape} and vectors of the shape {vectors.shape} do "
                "not broadcast; for several vectors at each state, pass states[..., None, :]"
            ) from None
        check_memory(16 * int(np.prod(shape)), "pass fewer vectors at a time")
        states, found = (_rows(np.broadcast_to(given, shape)) for given in (states, vectors))
        # The kernel keeps tiny entries from dying out, so it is given vectors of a length near 1.
        _, powers = np.frexp(np.abs(found).max(axis=1, keepdims=True))
        found = np.ldexp(found, -powers)
        self._stepper.step(*self._course(shape[:-1], time, steps), states, found)
        return np.ldexp(found, powers).reshape(shape)

    def jacobian(self, states: Any, steps: int = 1, *, time: Any = 0) -> np.ndarray:
        """Compute the matrix of derivatives.

        Args:
            states: An array (..., size).
            steps: The Jacobian is that of so many steps.
            time: As for `step`.

        Returns:
            An array (..., size, size), whose entry [i, j] is the derivative of the new entry i by
            the old entry j.
        """
        states = self._checked("states", states)
        check_memory(8 * states.size * self.size, "pass fewer states at a time, or use jvp")
        course = self._course(states.shape[:-1], time, steps)
        return self._stepper.jacobians(*course, _rows(states)).reshape(*states.shape, self.size)

    def rates(self, states: Any, *, time: Any = 0) -> np.ndarray:
        """Evaluate a flow's `derivative`, which unlike its step does not depend on `dt`.

        Args:
            states: An array (..., size).
            time: As for `step`.

        Returns:
            The rates of change (..., size).
        """
        return self._vector_field.step(states, time=time)

    def rate_jacobian(self, states: Any, *, time: Any = 0) -> np.ndarray:
        """Compute the matrix of derivatives of a flow's `rates`.

        Args:
            states: An array (..., size).
            time: As for `step`.

        Returns:
            An array (..., size, size), whose entry [i, j] is the derivative of rate i by entry j.
        """
        return self._vector_field.jacobian(states, time=time)

    # These are made on first use, since a measure may get a System for every run.

    @cached_property
    def _inputs(self) -> GraphInputs:
        return GraphInputs(self._run)

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(self._inputs)

    @cached_property
    def _vector_field(self) -> "System":
        if self.dt is None:
            raise InputError("a map has no rates of change; use step and jacobian")
        run = replace(self._run, model=with_attributes(self._run.model, {RATES_ONLY: True}))
        return System(run, self._variables, self._parameters, self._with_changes)

    def _checked(self, name: str, given: Any) -> np.ndarray:
        if isinstance(given, Mapping):  # A Dataset is one too.
            raise InputError(
                f"{name}: should be an array; pass system.pack(...) of these variables"
            )
        values = np.asarray(given)
        if values.dtype.kind not in "biuf" or values.shape[-1:] != (self.size,):
            raise InputError(
                f"{name}: should be real numbers of the shape (..., {self.size}), not "
                f"{values.dtype} of the shape {values.shape}; system.pack makes them"
            )
        return values.astype(np.float64, copy=False)

    def _course(
        self, leading: tuple[int, ...], time: Any, steps: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The run, the time and the steps of each state, as the Stepper takes them."""
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise InputError(f"steps: should be a whole number of 0 or more, not {steps!r:.40}")
        time, times = steps_at(time, self._run), np.empty(leading, np.int64)
        try:
            np.copyto(times, time, casting="same_kind")
        except (TypeError, ValueError):
            raise InputError(
                f"time: should be a whole number, or an array of them of the shape {leading}, not "
                f"{time.dtype} of the shape {time.shape}"
            ) from None
        if time.min(initial=0) < 0:
            raise InputError("time: should be 0 or more")
        most = self._series_steps
        if most is not None and steps > 0 and time.max(initial=0) + steps > most:
            raise InputError(
                f"time: a series lasts {most:,} steps, but these end at t = {time.max() + steps:,}"
            )
        return np.zeros(times.size, np.int64), times.ravel(), np.full(times.size, steps, np.int64)

    @cached_property
    def _series_steps(self) -> int | None:
        return self._inputs.equations.series_steps


def require_system(given: Any) -> None:
    if not isinstance(given, System):
        raise InputError(
            f"system: should be a System, not a {type(given).__name__}; get one from "
            "network.system() or adnn.system(record)"
        )


def _rows(states: np.ndarray) -> np.ndarray:
    """A copy with one state in each row, which the Stepper may overwrite."""
    return np.array(states, order="C").reshape(-1, states.shape[-1])

"""Running a model's methods once on stand-ins for arrays, to get its equations as a graph."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from adnn.base.errors import InputError
from adnn.compiler.tracing.equations import EVENT, Equations
from adnn.compiler.tracing.faults import (
    UntraceableError,
    call,
    is_flow,
    place_of,
    place_of_equations,
)
from adnn.compiler.tracing.flows import DT, RATES_ONLY, refuse_jumps, runge_kutta
from adnn.compiler.tracing.graph import OUTPUT, TIME, Node, Series
from adnn.compiler.tracing.matrices import MatrixShapes, TracedWeights, traced_patterns
from adnn.compiler.tracing.plain_net import needs_stored
from adnn.compiler.tracing.setup import newly_assigned, with_attributes
from adnn.compiler.tracing.shapes import MOST_ENTRIES, Shape
from adnn.compiler.tracing.state import declared_shape
from adnn.compiler.tracing.values import Recording, Traced

LONGEST_LAG = 1000


class Net:
    """What the traced methods are given as `net`."""

    def __init__(
        self, recording: Recording, matrices: Callable[[], MatrixShapes], of_flow: bool
    ) -> None:
        graph = recording.graph
        self._recording, self._of_flow = recording, of_flow
        # For each value that is delayed, the variables that hold its past, the latest first.
        self._pasts: dict[Node, list[Node]] = {}
        self._draws = 0  # of noise, so far
        self._stepping = True  # until `step` has been traced
        self.neurons = recording.lengths.neurons
        self.ramp = Traced(recording, graph.input("ramp", Shape.NEURON), lasting=True)
        self.time = Traced(recording, graph.variable(TIME, Shape.ONE), int)
        if of_flow:
            self.time = Traced(recording, self.time.node * graph.input(DT), float)
        bound = graph.input("weight_bound", Shape.NEURON) * graph.input("weight_scale")
        self.weight_bound = Traced(recording, bound.apply("absolute"), lasting=True)
        self.weights = TracedWeights(recording, graph.input("weight_scale"), matrices)
        self.unscaled_weights = TracedWeights(recording, graph.number(1), matrices)

    def _with_patterns(self, name: str) -> Recording:
        if not self._recording.lengths.patterns:
            raise needs_stored(f"net.{name}")
        return self._recording

    def _only_in_maps(self, name: str, fix: str) -> None:
        if self._of_flow:
            raise UntraceableError(f"a flow cannot use net.{name}; {fix}")

    @property
    def patterns(self) -> Traced:
        return traced_patterns(self._with_patterns("patterns"))

    @property
    def cue(self) -> Traced:
        recording = self._with_patterns("cue")
        return Traced(recording, recording.graph.input("cue", Shape.NEURON), lasting=True)

    @property
    def resting(self) -> Traced:
        recording = self._with_patterns("resting")
        return Traced(recording, recording.graph.input("resting"), np.bool_)

    @property
    def rng(self) -> NoReturn:
        raise UntraceableError(
            "net.rng is for setup, connect and initial; draw constants in setup, or use "
            "net.noise() for fresh numbers at each step"
        )

    def delayed(self, value: Any, lag: int) -> Traced:
        """What the value was `lag` steps ago, and 0 before the start."""
        self._only_in_maps("delayed", "use a chain of relaxing variables, or write a Model's step")
        recording, lag = self._recording, operator.index(lag)
        if not 0 <= lag <= LONGEST_LAG:
            raise UntraceableError(f"a lag of {lag} is outside the limits; use 0 to {LONGEST_LAG}")
        present = recording.traced(value)
        node = present.node
        if node.shape not in (Shape.ONE, Shape.NEURON):
            raise UntraceableError(
                f"{recording.lengths.in_words(node.shape)}, cannot be delayed; delay the values "
                "per neuron that it comes from, or keep its past in the state"
            )
        if lag == 0:
            return present
        past = self._pasts.setdefault(node, [])
        if lag > len(past) and not self._stepping:
            raise UntraceableError("only step can add a delay to the state")
        if node.op == "variable":
            name = node.value.removeprefix("net.")
        else:
            name = f"delayed{list(self._pasts).index(node)}"
        while len(past) < lag:
            past.append(recording.graph.variable(f"{name}_lag{len(past) + 1}"))
        earlier = Traced(recording, past[lag - 1], np.dtype(present.kind).type)
        # One number is kept at every neuron, as all the state is.
        return earlier[0] if node.shape is Shape.ONE else earlier

    def series(self, array: Any, repeat: bool = False) -> Traced:
        """The array's row `net.time`: one number, or a value per neuron."""
        self._only_in_maps("series", "write the input as a function of net.time")
        if isinstance(array, Traced):
            raise UntraceableError(
                "a series is a plain array that is the same in every run; load it at the top of "
                "the file, and apply parameters to what net.series returns"
            )
        values, recording = np.asarray(array), self._recording
        fits = values.ndim and values.size and values.shape[1:] in ((), (1,), (self.neurons,))
        if not fits or values.dtype.kind not in "biuf":
            raise UntraceableError(
                f"a series needs a row per step, of one number or of {self.neurons:,} (one per "
                f"neuron); this array has the shape {values.shape} and the type {values.dtype}"
            )
        table = np.ascontiguousarray(values, np.float64)
        if not np.isfinite([table.min(), table.max()]).all():
            row = np.argwhere(~np.isfinite(table))[0, 0]
            raise UntraceableError(f"row {row} of the series is not finite; fill it in or cut it")
        series = Series(len(recording.tables), len(table), bool(repeat))
        recording.tables.append(table)
        shape = Shape.NEURON if table.shape[1:] == (self.neurons,) else Shape.ONE
        return Traced(recording, recording.graph.series(series, shape), values.dtype.type)

    def noise(self) -> Traced:
        """A fresh standard normal number per neuron and step."""
        self._only_in_maps(
            "noise", "write a Model whose step adds dt * rate + np.sqrt(dt) * sigma * net.noise()"
        )
        if not self._stepping:
            raise UntraceableError("only step can draw noise")
        graph = self._recording.graph
        key = graph.input("noise_key", Shape.NEURON)
        self._draws += 1
        return Traced(self._recording, graph.apply("noise", key, self.time.node, value=self._draws))


def trace(
    model: Any,
    reals: Iterable[str],
    constants: Mapping[str, Any],
    neurons: int,
    patterns: int,
    matrices: Callable[[], MatrixShapes] = dict,
) -> Equations:
    """The equations of a model whose `reals` and `constants` (from `setup`) differ between runs.

    Its methods are called once, on objects that overload NumPy's operations. `patterns` is 0 in a
    study without stored patterns. `matrices` is asked only if the model reads one of several.
    """
    recording = Recording(neurons, patterns)
    net = Net(recording, matrices, is_flow(model))
    declared = tuple(model.state)
    shapes = _state_shapes(recording, model) | {OUTPUT: Shape.NEURON}
    model = with_attributes(model, _stand_ins(recording, model, reals, constants))

    def variables(*names: str) -> list[Traced]:
        return [Traced(recording, recording.graph.variable(name, shapes[name])) for name in names]

    output = threshold = None
    if _has(model, "output"):
        with _result_of(model, "output", *variables(*declared)) as result:
            output = _per_neuron(recording, _only(result, "output"))
        threshold = float(model.threshold)
    arguments = (OUTPUT, *declared) if output else declared

    method = "derivative" if is_flow(model) else "step"
    with _result_of(model, method, net, *variables(*arguments)) as result:
        returned = _values(result, method, len(declared), f", for {', '.join(declared)}")
        step = {
            name: _for_variable(model, method, name, shapes[name], recording.traced(value))
            for name, value in zip(declared, returned, strict=True)
        }
        if is_flow(model) and not getattr(model, RATES_ONLY, False):
            step = runge_kutta(step, output)
            refuse_jumps(step)
    _add_delays(step, net, model)

    observables, escaped = {}, None
    if _has(model, "energy"):
        with _result_of(model, "energy", net, *variables(*arguments)) as result:
            observables["energy"] = _one_number(recording, _only(result, "energy"), "energy")
    if _has(model, "escaped"):
        with _result_of(model, "escaped", net, *variables(*arguments)) as result:
            comparison = recording.traced(_only(result, "escaped"))
            if not comparison.boolean:
                raise UntraceableError("escaped must return a comparison, as in np.abs(y) > 100")
            escaped = comparison.node if comparison.shape else _per_neuron(recording, comparison)
    if _has(model, "observe"):
        with _result_of(model, "observe", net, *variables(*arguments)) as result:
            _check_observable_names(result, {*step, "x"} if output else set(step))
            observables |= {n: _one_number(recording, v, f"'{n}'") for n, v in result.items()}
    if callable(getattr(model, "events", None)):  # A parameter may have this name too.
        with _result_of(model, "events", net, *variables(*arguments)) as result:
            observables |= _events(recording, result)
    reordered = getattr(model, "_arithmetic_of_format_2", False)
    return Equations(
        recording,
        declared,
        step,
        output,
        threshold,
        escaped,
        observables,
        reordered,
        is_flow(model),
    )


def _has(model: Any, method: str) -> bool:
    return getattr(model, method, None) is not None


def _state_shapes(recording: Recording, model: Any) -> dict[str, Shape]:
    """Those of the declared variables. A state that is too large is refused before any work."""
    try:
        shapes = {name: declared_shape(model, name, recording.lengths) for name in model.state}
    except UntraceableError as error:
        raise InputError(f"{place_of_equations(model)}: {error}") from None
    _check_size(model, sum(map(recording.lengths.size, shapes.values())), "use smaller sizes")
    return shapes


def _check_size(model: Any, numbers: int, fix: str) -> None:
    if numbers > MOST_ENTRIES:
        raise InputError(
            f"{place_of_equations(model)}: a state of {numbers:,} numbers is over the limit of "
            f"{MOST_ENTRIES:,}; {fix}"
        )


def _stand_ins(
    recording: Recording, model: Any, reals: Iterable[str], constants: Mapping[str, Any]
) -> dict[str, Traced]:
    """The model's attributes that differ between runs, as inputs of the graph."""
    graph = recording.graph
    unknown = {name: Traced(recording, graph.input(f"self.{name}"), float) for name in reals}
    for name, value in constants.items():
        values = np.asarray(value)
        try:
            shape = recording.shape_of(values)
        except UntraceableError as error:
            raise InputError(f"{place_of(model.setup, returning=True)}: {name}: {error}") from None
        node = graph.input(f"self.{name}", shape)
        # A single number may have been Python's own, with its own idea of True + True.
        kind = values.dtype.type if values.ndim else type(values.item())
        unknown[name] = Traced(recording, node, kind, lasting=True, sample=values)
    return unknown


@contextmanager
def _result_of(model: Any, name: str, *arguments: Any) -> Iterator[Any]:
    """Call a method. A fault that the block finds in its result is placed at its `return`."""
    method: Callable[..., Any] = getattr(model, name)
    before = dict(vars(model))
    result = call(method, *arguments)
    try:
        if assigned := newly_assigned(model, before):
            raise UntraceableError(
                f"self.{assigned} is assigned, which no later step would see; keep it in the "
                "state, or use net.delayed"
            )
        yield result
    except UntraceableError as error:
        raise InputError(f"{place_of(method, returning=True)}: {error}") from None


def _values(result: Any, method: str, count: int, purpose: str = "") -> list[Any]:
    """What a method returned, as a list of that many values."""
    if result is None:
        values = []
    elif isinstance(result, tuple | list):
        values = list(result)
    else:
        values = [result]
    if len(values) != count:
        raise UntraceableError(
            f"{method} returns {len(values)} values; it must return {count}{purpose}"
        )
    return values


def _only(result: Any, method: str) -> Any:
    return _values(result, method, 1)[0]


def _per_neuron(recording: Recording, value: Any) -> Node:
    node = recording.conform(recording.traced(value).node, Shape.NEURON)
    return recording.graph.fill(node, Shape.NEURON)


def _for_variable(model: Any, method: str, name: str, shape: Shape, value: Traced) -> Node:
    """What the method returns for a variable, which must have that variable's shape."""
    recording, lengths = value.recording, value.recording.lengths
    wanted = lengths.of(shape)
    if value.size == lengths.size(shape) == 1 and value.shape != wanted:
        return recording.reshaped(value.node, shape)
    if not value.shape and wanted and not getattr(model, "_spreads_numbers", False):
        raise UntraceableError(
            f"{method} returns one number for {name}, which is {lengths.in_words(shape)}; "
            f"declare shapes = {{'{name}': ()}}, or spread it on purpose with "
            f"np.full_like({name}, ...)"
        )
    if value.shape and value.shape != wanted:
        fix = f"declare its shape in `shapes`, or correct the {method}"
        if {value.node.shape, shape} == {Shape.NEURON, Shape.PATTERN}:
            fix = "convert it with net.patterns @ v or m @ net.patterns, or declare it in `shapes`"
        raise UntraceableError(
            f"{method} returns {lengths.in_words(value.node.shape)}, for {name}, which has the "
            f"shape {wanted}; {fix}"
        )
    return recording.graph.fill(recording.conform(value.node, shape), shape)


def _one_number(recording: Recording, value: Any, name: str) -> Node:
    node = recording.traced(value).node
    if node.shape is not Shape.ONE:
        raise UntraceableError(
            f"{name} must be one number, and is {recording.lengths.in_words(node.shape)}; use "
            ".mean(), .sum() or v[0]"
        )
    return node


def _events(recording: Recording, result: Any) -> dict[str, Node]:
    """The numbers that `events` has returned, as observables."""
    if not isinstance(result, Mapping):
        raise UntraceableError(
            "events must return single numbers by name, as in {'spike': v[0] - 1}; if you mean "
            "something else by this name, rename it"
        )
    found = {}
    for name, value in result.items():
        if not _is_plain_name(name) or name == "maxima":
            raise UntraceableError(
                f"{name!r} cannot name an event; use a plain Python name other than maxima"
            )
        node = _one_number(recording, value, f"'{name}'")
        # A comparison goes from 0 to 1, and must pass through zero as it turns true.
        found[EVENT + name] = node - 0.5 if recording.traced(value).boolean else node
    return found


def _is_plain_name(name: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and not name.startswith("_")


def _add_delays(step: dict[str, Node], net: Net, model: Any) -> None:
    """Add the delayed values to the state. Each moves one place further back at every step."""
    net._stepping = False
    for node, past in net._pasts.items():
        present = node.graph.fill(node, Shape.NEURON)
        for newer, older in pairwise([present, *past]):
            if older.value in step:
                raise InputError(
                    f"{place_of_equations(model)}: a delay takes the name {older.value}"
                )
            step[older.value] = newer
    numbers = sum(net._recording.lengths.size(node.shape) for node in step.values())
    _check_size(model, numbers, "that includes the delayed values, so shorten the lag")


def _check_observable_names(result: Any, variables: set[str]) -> None:
    if not isinstance(result, Mapping):
        raise UntraceableError(
            "observe must return single numbers by name, as in {'activity': y.mean()}"
        )
    statistics = {f"{name}_{kind}": name for name in result for kind in ("std", "min", "max")}
    for name in result:
        if not _is_plain_name(name):
            raise UntraceableError(f"{name!r} cannot name an observable; use a plain Python name")
        if name == "energy":
            raise UntraceableError(
                "the name 'energy' is taken by the method energy; return it from there, or "
                "rename this observable"
            )
        if name in variables or name in statistics:
            owner = "a variable" if name in variables else f"a statistic of '{statistics[name]}'"
            raise UntraceableError(f"the name '{name}' is taken by {owner}; rename this observable")

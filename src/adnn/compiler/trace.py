"""Running a model's methods once on stand-ins, to get its equations as a graph."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.faults import call, place_of
from adnn.compiler.graph import COMPARISONS, LEAVES, Node, Shape, ancestors, digest
from adnn.compiler.setup import PlainNet, newly_assigned, run_setup, stacked, with_attributes
from adnn.compiler.values import Matrix, Recording, Traced, UntraceableError, sigmoid
from adnn.connections.forms import LowRank
from adnn.errors import InputError

__all__ = ["Equations", "Traits", "describe", "sigmoid", "trace"]

LONGEST_LAG = 1000
STATE_ENTRIES = 2**24  # state variables, delayed ones included, times neurons
_COSTLY = ("sigmoid", "tanh", "exp", "log", "sin", "cos", "power", "noise")  # about 20 operations


class Net:
    """What `step` is given as `net`."""

    def __init__(self, recording: Recording) -> None:
        graph, self._recording = recording.graph, recording
        self._lines: dict[Node, list[Node]] = {}  # each delayed value's past, latest first
        self._draws = 0
        self._stepping = True
        self.neurons = recording.sizes[Shape.NEURON]
        self.weights, self.patterns = Matrix(recording, "weights"), Matrix(recording, "patterns")
        self.unscaled_weights = Matrix(recording, "unscaled_weights")
        self.cue = Traced(recording, graph.input("cue", Shape.NEURON))
        self.ramp = Traced(recording, graph.input("ramp", Shape.NEURON))
        self.resting = Traced(recording, graph.input("resting"), boolean=True)
        self.time = Traced(recording, graph.variable("net.time", Shape.ONE))
        bound = graph.input("weight_bound", Shape.NEURON) * graph.input("weight_scale")
        self.weight_bound = Traced(recording, bound.apply("absolute"))

    def delayed(self, value: Any, lag: int) -> Traced:
        """What the value was `lag` steps ago, and 0 before the start."""
        recording, lag = self._recording, operator.index(lag)
        if not 0 <= lag <= LONGEST_LAG:
            raise UntraceableError(f"a lag of {lag} is outside the limits; use 0 to {LONGEST_LAG}")
        present = recording.traced(value)
        node = present.node
        if node.shape is Shape.PATTERN:
            raise UntraceableError(
                "a value per pattern cannot be delayed; delay what it comes from"
            )
        if lag == 0:
            return present
        line = self._lines.setdefault(node, [])
        if lag > len(line) and not self._stepping:
            raise UntraceableError("only step can add a delay to the state")
        name = node.value if node.op == "variable" else f"delayed{list(self._lines).index(node)}"
        name = name.removeprefix("net.")
        line += [recording.graph.variable(f"{name}_lag{k + 1}") for k in range(len(line), lag)]
        past = Traced(recording, line[lag - 1], present.boolean)
        return past[0] if node.shape is Shape.ONE else past

    def noise(self) -> Traced:
        """A fresh standard normal number per neuron and step."""
        if not self._stepping:
            raise UntraceableError("only step can draw noise")
        graph = self._recording.graph
        key = graph.input("noise_key", Shape.NEURON)
        self._draws += 1
        return Traced(self._recording, graph.apply("noise", key, self.time.node, value=self._draws))


@dataclass(frozen=True, eq=False)
class Equations:
    """A model as a graph. Its variables are the state's, `x` and `net.time`."""

    recording: Recording
    declared: tuple[str, ...]  # the state variables that the class names
    step: dict[str, Node]  # the next value of each state variable, delayed ones last
    output: Node
    extras: dict[str, Node]  # `energy` and `escaped`, if the model has them
    threshold: float

    @cached_property
    def digest(self) -> str:
        graph = self.recording.graph
        others = {"net.output": self.output, "net.threshold": graph.number(self.threshold)}
        return digest(self.step | others | {f"net.{n}": v for n, v in self.extras.items()})

    @cached_property
    def _map(self) -> list[Node]:
        return ancestors([*self.step.values(), self.output])

    @cached_property
    def reads(self) -> frozenset[str]:
        """Which parts of `net` the orbit depends on. The weights count wherever they are read."""
        found = {node.op for node in self._map} & {"weights", "noise"}
        for node in ancestors([*self._map, *self.extras.values()]):
            if node.op == "weights" or (node.op, node.value) == ("input", "weight_bound"):
                found.add("weights")
        for node in self._map:
            if node.op in ("project", "expand"):
                found.add("patterns")
            elif node.op == "input" and node.value in ("cue", "resting", "ramp"):
                found.add(node.value)
        used = [*self.step.values(), *(a for n in self._map if n.op != "noise" for a in n.args)]
        if any(node.op == "variable" and node.value == "net.time" for node in used):
            found.add("time")
        return frozenset(found)

    @property
    def autonomous(self) -> bool:
        """Whether a state that comes back must go on as it did before."""
        return not self.reads & {"noise", "time"}

    @cached_property
    def continuous(self) -> bool:
        tests = [node for node in self._map if node.op in COMPARISONS]
        tests += [node.args[0] for node in self._map if node.op == "where"]
        return not any(test.varies for test in tests)

    @cached_property
    def operations(self) -> int:
        nodes = [
            n for n in self._map if n.varies and n.shape is Shape.NEURON and n.op not in LEAVES
        ]
        return len(self.step) + sum(20 if node.op in _COSTLY else 1 for node in nodes)


def trace(
    model: Any, reals: Iterable[str], constants: Mapping[str, Any], neurons: int, patterns: int
) -> Equations:
    """The equations of a model whose `reals` and `constants` (from `setup`) differ between runs.

    Its methods are called once, on objects that overload NumPy's operations.
    """
    recording = Recording(neurons, patterns)
    graph = recording.graph
    unknown = {name: Traced(recording, graph.input(f"self.{name}")) for name in reals}
    for name, value in constants.items():
        try:
            shape = recording.shape_of(np.asarray(value))
        except UntraceableError as error:
            raise InputError(f"{place_of(model.setup, returning=True)}: {name}: {error}") from None
        node = graph.input(f"self.{name}", shape)
        unknown[name] = Traced(recording, node, np.asarray(value).dtype == bool)
    traced, net, declared = with_attributes(model, unknown), Net(recording), tuple(model.state)
    x, *state = (Traced(recording, graph.variable(name)) for name in ("x", *declared))

    def values(name: str, count: int, shape: Shape, *arguments: Any) -> list[Node]:
        method, before = getattr(traced, name), dict(vars(traced))
        result = call(method, *arguments)
        results = result if isinstance(result, tuple | list) else [result]
        try:
            if assigned := newly_assigned(traced, before):
                raise UntraceableError(
                    f"self.{assigned} is assigned, which no later step would see; keep it in the "
                    "state, or use net.delayed"
                )
            if len(results) != count or result is None:
                wanted = f"{count}, for {', '.join(declared)}" if name == "step" else "1"
                found = 0 if result is None else len(results)
                raise UntraceableError(f"{name} returns {found} values; it must return {wanted}")
            if name == "escaped" and not recording.traced(results[0]).boolean:
                raise UntraceableError("escaped must return a comparison, as in np.abs(y) > 100")
            nodes = [recording.traced(value).node for value in results]
            if shape is Shape.ONE and nodes[0].shape is not shape:
                raise UntraceableError(f"{name} must return one number; use .sum() or .mean()")
            return [graph.fill(recording.conform(node, shape), shape) for node in nodes]
        except UntraceableError as error:
            raise InputError(f"{place_of(method, returning=True)}: {error}") from None

    (output,) = values("output", 1, Shape.NEURON, *state)
    following = values("step", len(declared), Shape.NEURON, net, x, *state)
    step = dict(zip(declared, following, strict=True))
    for node, line in net._lines.items():
        for past, newer in zip(line, [graph.fill(node, Shape.NEURON), *line], strict=False):
            if past.value in step:
                raise InputError(f"{place_of(model.step)}: a delay takes the name {past.value}")
            step[past.value] = newer
    if len(step) * neurons > STATE_ENTRIES:
        raise InputError(
            f"{place_of(model.step)}: {len(step):,} state variables, with the delayed ones, of "
            f"{neurons:,} neurons are over the limit of {STATE_ENTRIES:,} numbers; shorten the lag"
        )
    net._stepping = False
    extras = {
        name: values(name, 1, shape, net, x, *state)[0]
        for name, shape in (("energy", Shape.ONE), ("escaped", Shape.NEURON))
        if getattr(model, name, None) is not None
    }
    return Equations(recording, declared, step, output, extras, float(model.threshold))


class Traits(NamedTuple):
    """What planning needs to know about a model."""

    digest: str  # of its graph
    state: tuple[str, ...]  # the declared variables, then the delayed ones
    reads: frozenset[str]  # of weights, patterns, cue, resting, ramp, noise and time
    has_energy: bool
    operations: int  # roughly, per neuron and step, without products with a matrix


def describe(model: Any, reals: Iterable[str], stored: np.ndarray) -> Traits:
    """Check a model by tracing it with these stored patterns (pattern, neuron), and sum it up."""
    patterns, neurons = stored.shape
    reals, (constants, looked_at) = tuple(reals), _try_setup(model, stored)
    equations, again = (trace(model, reals, constants, neurons, patterns) for _ in range(2))
    if equations.digest != again.digest:
        raise InputError(
            f"{place_of(model.step)}: the equations differ from call to call; for random "
            "numbers, use net.noise()"
        )
    reads, has_energy = equations.reads | looked_at, "energy" in equations.extras
    return Traits(equations.digest, tuple(equations.step), reads, has_energy, equations.operations)


def _try_setup(model: Any, stored: np.ndarray) -> tuple[dict[str, Any], set[str]]:
    """The constants with the first pattern as the cue, and what `setup` may have read."""
    net = PlainNet(stored, stored[0], False, LowRank(2.0 * stored[None] - 1).matrix)
    constants, other = run_setup(model, net), net.opposite()
    if not constants:
        return {}, set()
    again = run_setup(model, net)
    for name, value in constants.items():
        if not np.array_equal(value, again.get(name, np.nan), equal_nan=True):
            raise InputError(
                f"{place_of(model.setup)}: setup gives another '{name}' at each call, so no run "
                "could be repeated; draw from np.random.default_rng(1), or use net.noise() in step"
            )
    first = {name: values[0] for name, values in stacked(model, [constants], other).items()}
    # There is no telling what setup looked at, but for what is made on demand.
    made = {*vars(net), *vars(other)} & {"patterns", "weights"}
    return first, {"cue", "resting", "ramp", *made}

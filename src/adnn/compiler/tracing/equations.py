"""A model's equations as a graph, and what can be told from them without running them."""

import hashlib
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from adnn.compiler.tracing.graph import (
    ACROSS,
    LEAVES,
    OF_ARRAYS,
    TIME,
    WEIGHTS,
    Graph,
    Node,
    SharedMatrix,
    ancestors,
    is_product_with_weights,
    listing,
    matrix_of,
)
from adnn.compiler.tracing.operations.table import operation_of
from adnn.compiler.tracing.shapes import Shape
from adnn.compiler.tracing.state import StateShapes
from adnn.compiler.tracing.values import Recording

EVENT = "event."  # An event's number is an observable, whose name begins so.
_SMALL_NEURONS, _SMALL_STATE = 4, 16  # the most neurons and numbers of a state that is small


@dataclass(frozen=True, eq=False)
class Equations:
    """What a model's methods compute. Its variables are the state's, the output and the time."""

    recording: Recording
    declared: tuple[str, ...]  # the state variables that the class names
    step: dict[str, Node]  # the next value of each state variable, delayed ones last
    output: Node | None
    threshold: float | None  # None without an output
    escaped: Node | None
    observables: dict[str, Node]  # any `energy`, what `observe` returns, and the events' numbers
    reordered: bool  # whether its arithmetic is rearranged, to replay results of format 2
    is_flow: bool  # whether the step is made from a derivative

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(n.removeprefix(EVENT) for n in self.observables if n.startswith(EVENT))

    @cached_property
    def state(self) -> StateShapes:
        lengths = self.recording.lengths
        return StateShapes({name: lengths.of(node.shape) for name, node in self.step.items()})

    @cached_property
    def _roots(self) -> dict[str, Node]:
        roots = {f"step {name}": node for name, node in self.step.items()}
        roots |= {f"observable {name}": node for name, node in self.observables.items()}
        if self.output is not None:
            roots["output"] = self.output
        if self.escaped is not None:
            roots["escaped"] = self.escaped
        return roots

    @cached_property
    def _everything(self) -> list[Node]:
        return ancestors(self._roots.values())

    @cached_property
    def _map(self) -> list[Node]:
        """The nodes that the orbit depends on."""
        roots = list(self.step.values())
        if self.output is not None:
            roots.append(self.output)
        return ancestors(roots)

    @cached_property
    def _unobserved(self) -> list[Node]:
        """The nodes that a model without observables would have."""
        return ancestors(self._map if self.escaped is None else [*self._map, self.escaped])

    @cached_property
    def structure(self) -> str:
        """A hash that is equal for equations which compile to the same code."""
        text = repr((listing(self._roots), self.declared, self.threshold, self.reordered))
        return hashlib.sha256(text.encode()).hexdigest()

    def in_standard_order(self) -> "Equations":
        """A copy in a new graph, whose order of nodes is the same for all of this `structure`."""
        recording = copy(self.recording)
        recording.graph = Graph()
        new = recording.graph.copies(self._roots.values())
        return replace(
            self,
            recording=recording,
            step={name: new[node] for name, node in self.step.items()},
            output=self.output and new[self.output],
            escaped=self.escaped and new[self.escaped],
            observables={name: new[node] for name, node in self.observables.items()},
        )

    @cached_property
    def digest(self) -> str:
        """A hash of all that the traced methods compute, equal in every process and Python."""
        total = hashlib.sha256(repr((self.structure, self.recording.picked)).encode())
        for table in self.recording.tables:
            total.update(table.data)
        return total.hexdigest()[:20]

    @cached_property
    def reads(self) -> frozenset[str]:
        """Which parts of `net` the orbit depends on. The weights count wherever they are read."""
        found = {"weights"} if self.weights_read else set()
        for node in self._map:
            if node.op == "noise":
                found.add("noise")
            elif node.op in ("project", "expand") or (node.op, node.value) == ("input", "patterns"):
                found.add("patterns")
            elif node.op == "input" and node.value in ("cue", "resting", "ramp"):
                found.add(node.value)
        # Noise is made from the time, but that does not count as reading it.
        used = [arg for node in self._map if node.op != "noise" for arg in node.args]
        used += self.step.values()
        if _reads_time(used):
            found.add("time")
        return frozenset(found)

    @cached_property
    def matrices(self) -> list[SharedMatrix]:
        """Those that runs share in products with vectors, apart from the patterns."""
        return sorted({matrix_of(node) for node in self._everything if node.op == "weights"})

    @property
    def weights_read(self) -> set[str]:
        """The names of the matrices of net.weights that it reads."""
        return _weights_in(self._everything)

    @property
    def autonomous(self) -> bool:
        """Whether a state that comes back must go on as it did before."""
        return not self.reads & {"noise", "time"}

    @cached_property
    def continuous(self) -> bool:
        """Whether the step and the output have no jump."""
        return not jumps(self._map)

    @cached_property
    def smooth(self) -> bool:
        """Whether they have no kink either."""
        kinks = [n for n in self._map if operation_of(n).selects or n.op in ("absolute", "largest")]
        return self.continuous and not any(node.varies for node in kinks)

    @property
    def may_wrap(self) -> bool:
        """Whether the state of a map may jump, as an angle does. A flow's never does."""
        return not (self.continuous or self.is_flow)

    def observed_time(self, names: Iterable[str]) -> bool:
        """Whether one of these observables can change while the state repeats."""
        return _reads_time(ancestors(self.observables[name] for name in names))

    @property
    def needs_clock(self) -> bool:
        """Whether any method reads the time, if only through its noise."""
        return _reads_time(self._unobserved) or self.observed_time(self.observables)

    def observed_jumps(self) -> list[Node]:
        """The nodes at which an observable can change by much when the state changes by little."""
        return jumps(ancestors(self.observables.values()))

    @property
    def couples(self) -> bool:
        """Whether any neuron's step depends on another neuron."""
        across = [node for node in self._map if node.op in ACROSS and node.varies]
        return any("neurons" in arg.shape.dims for node in across for arg in node.args)

    @property
    def allows_classes(self) -> bool:
        """Whether one neuron can stand for all that have its constants, start and weights."""
        all_per_neuron = all(node.shape is Shape.NEURON for node in self.step.values())
        return all_per_neuron and not _uses_positions(self._unobserved)

    @property
    def observers_use_positions(self) -> bool:
        return _uses_positions(ancestors(self.observables.values()))

    @property
    def step_reads_weights(self) -> bool:
        """Whether anything but the observables reads them."""
        return bool(_weights_in(self._unobserved))

    @cached_property
    def picked_by_step(self) -> list[int]:
        """The places in `recording.picked` of the neurons that not only the observables pick."""
        picks = [node for node in self._unobserved if node.op == "pick"]
        return sorted({node.value for node in picks if node.args[0].shape is Shape.NEURON})

    @property
    def series_steps(self) -> int | None:
        """The most steps that a run can take before it reaches the end of a series."""
        # The observables and `escaped` see the state after a step, and so need one more row.
        after_a_step = list(self.observables.values())
        if self.escaped is not None:
            after_a_step.append(self.escaped)
        reads_ahead = set(ancestors(after_a_step))
        lengths = [
            node.value.rows - 1 if node in reads_ahead else node.value.rows
            for node in self._everything
            if node.op == "series" and not node.value.repeats
        ]
        return min(lengths, default=None)

    @cached_property
    def operations(self) -> int:
        """Roughly the work per neuron and step, without products with a shared matrix."""
        rows = [node for node in self._computed if node.shape is Shape.NEURON]
        return len(self.step) + sum(operation_of(node).cost for node in rows)

    @cached_property
    def array_operations(self) -> int:
        """Roughly the work per step on matrices, and on vectors of any further length."""
        lengths, work = self.recording.lengths, 0
        for node in self._computed:
            if node.op == "matmul":
                work += lengths.size(node.shape) * lengths.of(node.args[0].shape)[1]
            elif _is_other_array(node) and node.op != "spread":
                work += lengths.size(node.shape) * operation_of(node).cost
            elif node.op in ("sum", "largest") and _is_other_array(node.args[0]):
                work += lengths.size(node.args[0].shape)
        return work + sum(lengths.size(n.shape) for n in self.step.values() if _is_other_array(n))

    @cached_property
    def array_entries(self) -> int:
        """Roughly how many numbers a run keeps in such arrays: its variables and its inputs."""
        kept = [n for n in self._everything if n.op in (*LEAVES, "take", "concatenate", "matmul")]
        return sum(self.recording.lengths.size(n.shape) for n in kept if _is_other_array(n))

    @property
    def is_small(self) -> bool:
        """Whether a step needs no loop, so that its time is mostly that of the CPU's waiting."""
        lengths = self.recording.lengths
        has_arrays = lengths.patterns or self.matrices or self.array_entries
        is_short = lengths.neurons <= _SMALL_NEURONS and self.state.size <= _SMALL_STATE
        return is_short and not has_arrays

    @property
    def weight_products(self) -> int:
        """How often a step multiplies a vector by the one matrix of weights."""
        return sum(map(is_product_with_weights, self._computed))

    @property
    def further_links(self) -> int:
        """The entries of all shared matrices in a step's products, but for the one of weights."""
        size = self.recording.lengths.size
        products = [node for node in self._computed if node.op == "weights"]
        further = [node for node in products if not is_product_with_weights(node)]
        return sum(size(node.shape) * size(node.args[0].shape) for node in further)

    @property
    def _computed(self) -> list[Node]:
        return [node for node in self._map if node.varies and node.op not in LEAVES]


def _is_other_array(node: Node) -> bool:
    return node.shape not in (Shape.ONE, Shape.NEURON, Shape.PATTERN)


def _weights_in(nodes: list[Node]) -> set[str]:
    inputs = {node.value for node in nodes if node.op == "input"}
    if "weight_bound" in inputs:
        inputs.add(WEIGHTS.name)
    products = {matrix_of(node) for node in nodes if node.op == "weights"}
    return {one.name for one in products.union(map(SharedMatrix, inputs)) if one.is_weights}


def _uses_positions(nodes: list[Node]) -> bool:
    """Whether neurons are told apart by their places, as by indices, a slice or a matrix.

    The one matrix of weights does not count, since that depends on its form.
    """

    def goes_by_position(node: Node) -> bool:
        if node.op == "weights":
            return not is_product_with_weights(node)
        if node.op in ("gather", "series"):
            return Shape.NEURON in (node.shape, node.args[0].shape)
        return node.op in OF_ARRAYS or node.shape.is_matrix

    return any(node.varies and goes_by_position(node) for node in nodes)


def _reads_time(nodes: list[Node]) -> bool:
    return any(node.op == "variable" and node.value == TIME for node in nodes)


def jumps(nodes: list[Node]) -> list[Node]:
    """The nodes that can jump during a run, and the conditions that np.where can switch on."""
    always, with_these_arguments, conditions = [], [], []
    for node in nodes:
        operation = operation_of(node)
        if operation.continuous_if is not None:
            if not operation.continuous_if(*node.args):
                with_these_arguments.append(node)
        elif operation.jump is not None:
            always.append(node)
        elif node.op == "where":
            conditions.append(node.args[0])
    return [node for node in always + with_these_arguments + conditions if node.varies]

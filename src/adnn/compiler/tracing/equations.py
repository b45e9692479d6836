"""A model's equations as a graph, and what can be told from them without running them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adnn.compiler.tracing.graph import ACROSS, LEAVES, TIME, Node, Shape, ancestors, listing
from adnn.compiler.tracing.operations.table import operation_of
from adnn.compiler.tracing.values import Recording


@dataclass(frozen=True, eq=False)
class Equations:
    """What a model's methods compute. Its variables are the state's, the output and the time."""

    recording: Recording
    declared: tuple[str, ...]  # the state variables that the class names
    step: dict[str, Node]  # the next value of each state variable, delayed ones last
    output: Node | None
    threshold: float | None  # None without an output
    escaped: Node | None
    observables: dict[str, Node]  # `energy` if the model has it, then what `observe` returns
    reordered: bool  # whether its arithmetic is rearranged, to replay results of format 2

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

    @cached_property
    def digest(self) -> str:
        """A hash of all that the traced methods compute, equal in every process and Python."""
        total = hashlib.sha256(repr((self.structure, self.recording.picked)).encode())
        for table in self.recording.tables:
            total.update(table.data)
        return total.hexdigest()[:20]

    @cached_property
    def table_addresses(self) -> np.ndarray:
        """Where the series are, for as long as these equations live."""
        return np.array([table.ctypes.data for table in self.recording.tables], np.int64)

    @cached_property
    def reads(self) -> frozenset[str]:
        """Which parts of `net` the orbit depends on. The weights count wherever they are read."""
        found = {"weights"} if _reads_weights(self._everything) else set()
        for node in self._map:
            if node.op == "noise":
                found.add("noise")
            elif node.op in ("project", "expand"):
                found.add("patterns")
            elif node.op == "input" and node.value in ("cue", "resting", "ramp"):
                found.add(node.value)
        # Noise is made from the time, but that does not count as reading it.
        used = [arg for node in self._map if node.op != "noise" for arg in node.args]
        used += self.step.values()
        if _reads_time(used):
            found.add("time")
        return frozenset(found)

    @property
    def autonomous(self) -> bool:
        """Whether a state that comes back must go on as it did before."""
        return not self.reads & {"noise", "time"}

    @cached_property
    def continuous(self) -> bool:
        """Whether the step and the output have no jump."""
        return not _jumps(self._map)

    def observed_time(self, names: Iterable[str]) -> bool:
        """Whether one of these observables can change while the state repeats."""
        return _reads_time(ancestors(self.observables[name] for name in names))

    def observed_jumps(self) -> list[Node]:
        """The nodes at which an observable can change by much when the state changes by little."""
        return _jumps(ancestors(self.observables.values()))

    @property
    def couples(self) -> bool:
        """Whether any neuron's step depends on another neuron."""
        return any(
            node.op in ACROSS and node.varies and node.args[0].shape is Shape.NEURON
            for node in self._map
        )

    @property
    def allows_classes(self) -> bool:
        """Whether one neuron can stand for all that have its constants, start and weights."""
        return not _uses_positions(self._unobserved)

    @property
    def observers_use_positions(self) -> bool:
        return _uses_positions(ancestors(self.observables.values()))

    @property
    def step_reads_weights(self) -> bool:
        """Whether anything but the observables reads them."""
        return _reads_weights(self._unobserved)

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
        """Roughly the work per neuron and step, without products with a matrix."""
        nodes = [
            n for n in self._map if n.varies and n.shape is Shape.NEURON and n.op not in LEAVES
        ]
        return len(self.step) + sum(operation_of(node).cost for node in nodes)


def _reads_weights(nodes: list[Node]) -> bool:
    return any(
        node.op == "weights" or (node.op, node.value) == ("input", "weight_bound") for node in nodes
    )


def _uses_positions(nodes: list[Node]) -> bool:
    """Whether neurons are told apart by an array of indices, or by a series with a column each."""
    return any(
        node.op in ("gather", "series") and node.varies and node.shape is Shape.NEURON
        for node in nodes
    )


def _reads_time(nodes: list[Node]) -> bool:
    return any(node.op == "variable" and node.value == TIME for node in nodes)


def _jumps(nodes: list[Node]) -> list[Node]:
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

"""Cutting a program into loops: a new one begins wherever a sum over neurons must be finished."""

from collections import Counter
from dataclasses import dataclass, field

from adnn.compiler.tracing.graph import LEAVES, Node, Shape, ancestors
from adnn.compiler.tracing.programs import Program

_TOTALS = ("sum", "largest", "project")  # A loop works these out as it goes.
OWN_LOOP = ("weights", "gather", "series")  # Each fills a row of memory, before the other loops.
_IN_MEMORY = ("input", "variable", "project", *OWN_LOOP)
_CHEAP = ("add", "multiply", "negative", "fma", "fill")


@dataclass
class Loop:
    """One pass over the neurons, or over the patterns."""

    shape: Shape
    totals: list[Node] = field(default_factory=list)
    stores: list[tuple[str | None, Node]] = field(default_factory=list)  # None: for a later loop
    computes: list[Node] = field(default_factory=list)
    reads: set[Node] = field(default_factory=set)


@dataclass
class Phase:
    """What can be done once the phase before has ended, in this order."""

    singles: list[Node] = field(default_factory=list)  # numbers, and rows with their own loop
    loops: dict[Shape, Loop] = field(
        default_factory=lambda: {shape: Loop(shape) for shape in (Shape.PATTERN, Shape.NEURON)}
    )

    @property
    def reads(self) -> set[Node]:
        """The rows that it reads."""
        multiplied = {node.args[0] for node in self.singles if node.op == "weights"}
        return self.loops[Shape.NEURON].reads | multiplied


def _levels(nodes: list[Node]) -> dict[Node, int]:
    """The first phase in which each node can be had."""
    level: dict[Node, int] = {}
    products = Counter(node.value for node in nodes if node.op == "weights")
    for node in nodes:
        level[node] = max((level[arg] for arg in node.args), default=0)
        awaits_row = node.op in ("pick", *OWN_LOOP) and node.args[0].op not in LEAVES
        # A product waits for others with its matrix, so that one pass may serve them all.
        awaits_row |= node.op == "weights" and products[node.value] > 1
        if awaits_row or node.op in _TOTALS:
            level[node] += 1
    return level


def plan_loops(program: Program) -> list[Phase]:
    """Each variable is overwritten as early as it can be, but not before its last reading."""
    nodes = ancestors(program.values())
    level = _levels(nodes)
    due = {name: level[node] for name, node in program.items() if node.shape is not Shape.ONE}
    while True:
        phases = _plan(program, nodes, level, due)
        late = {
            node.value: number
            for number, phase in enumerate(phases)
            for node in phase.reads
            if node.op == "variable" and due.get(node.value, number) < number
        }
        if not late:
            return phases
        due |= late


def _plan(
    program: Program, nodes: list[Node], level: dict[Node, int], due: dict[str, int]
) -> list[Phase]:
    phases = [Phase() for _ in range(max(level.values(), default=0) + 1)]
    for name, number in due.items():
        phases[number].loops[program[name].shape].stores.append((name, program[name]))
    for node in nodes:
        if node.shape is Shape.ONE or node.op in OWN_LOOP:
            phases[level[node]].singles.append(node)
        if node.op in _TOTALS:
            phases[level[node.args[0]]].loops[node.args[0].shape].totals.append(node)
        elif node.op in ("pick", "expand", *OWN_LOOP) and node.args[0].op not in _IN_MEMORY:
            phases[level[node.args[0]]].loops[node.args[0].shape].stores.append(
                (None, node.args[0])
            )

    computed_in: dict[Node, Loop] = {}
    for loop in (loop for phase in phases for loop in phase.loops.values()):
        _fill(loop, computed_in)
    return phases


def _fill(loop: Loop, computed_in: dict[Node, Loop]) -> None:
    """Work out what a loop computes, and have earlier loops store what it needs of theirs."""

    def at_hand(node: Node) -> bool:
        return node.shape is not loop.shape or node.op in _IN_MEMORY

    def worth_storing(node: Node) -> bool:
        stored = any(node is value for _, value in computed_in[node].stores)
        return stored or node.op not in _CHEAP or not all(map(at_hand, node.args))

    def is_read(node: Node) -> bool:
        return at_hand(node) or (node in computed_in and worth_storing(node))

    wanted = [node for _, node in loop.stores] + [node.args[0] for node in loop.totals]
    for node in ancestors(wanted, stop=is_read):
        if not is_read(node):
            loop.computes.append(node)
        elif node.shape is loop.shape:
            loop.reads.add(node)
            if node.op not in _IN_MEMORY:
                computed_in[node].stores.append((None, node))
    computed_in |= dict.fromkeys(loop.computes, loop)

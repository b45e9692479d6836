"""Cutting a program into loops: a new one begins wherever a sum over neurons must be finished.

For example, u' = tanh(u) - tanh(u).sum() takes two *phases*. The loop of the first computes
tanh(u), stores it and adds it up. That of the second reads it back and subtracts the sum.
"""

from collections import Counter
from dataclasses import dataclass, field

from adnn.compiler.tracing.graph import LEAVES, Node, ancestors
from adnn.compiler.tracing.programs import Program
from adnn.compiler.tracing.shapes import Shape

_TOTALS = ("sum", "largest", "project")  # A loop works these out as it goes.
# Each fills a row of memory, before the other loops.
OWN_LOOP = ("weights", "gather", "series", "take", "concatenate", "matmul")
_IN_MEMORY = ("input", "variable", *_TOTALS, *OWN_LOOP)
# A loop computes these from other entries than its present ones, of a row that lies in memory.
_FROM_ELSEWHERE = ("expand", "spread", "roll")
# One of these on values at hand is quicker to compute again than to store for a later loop.
_CHEAP = ("add", "multiply", "negative", "fma", "fill", "spread")


@dataclass
class Loop:
    """One pass over the entries of a shape, such as the neurons."""

    shape: Shape
    totals: list[Node] = field(default_factory=list)
    # Each has the name of the variable that it sets, or None if it is only for a later loop.
    stores: list[tuple[str | None, Node]] = field(default_factory=list)
    computes: list[Node] = field(default_factory=list)
    reads: set[Node] = field(default_factory=set)


@dataclass
class Phase:
    """What can be done once the phase before has ended, in this order."""

    before_loops: list[Node] = field(default_factory=list)  # single numbers, and OWN_LOOP's rows
    # The patterns come before the neurons, whose loop may expand what theirs has stored.
    loops: dict[Shape, Loop] = field(
        default_factory=lambda: {shape: Loop(shape) for shape in (Shape.PATTERN, Shape.NEURON)}
    )

    def loop_over(self, shape: Shape) -> Loop:
        return self.loops.setdefault(shape, Loop(shape))

    @property
    def reads(self) -> set[Node]:
        """The rows that it reads before any of its loops can have overwritten them."""
        before = {arg for node in self.before_loops if node.op in OWN_LOOP for arg in node.args}
        return before.union(*(loop.reads for loop in self.loops.values()))

    @property
    def reads_across(self) -> set[Node]:
        """The rows that a loop reads at other entries. They must last to the end of the phase."""
        computed = (node for loop in self.loops.values() for node in loop.computes)
        return {node.args[0] for node in computed if node.op in _FROM_ELSEWHERE}


def plan_loops(program: Program) -> list[Phase]:
    """Each variable is overwritten as early as it can be, but not before its last reading."""
    nodes = ancestors(program.values())
    earliest = _earliest_phases(nodes)
    # The phase in which each variable with a row is overwritten.
    due = {name: earliest[node] for name, node in program.items() if node.shape is not Shape.ONE}
    while True:
        phases = _plan(program, nodes, earliest, due)
        free_from: dict[Node, int] = {}  # for each row, the first phase that may overwrite it
        for number, phase in enumerate(phases):
            free_from |= dict.fromkeys(phase.reads, number)
            free_from |= dict.fromkeys(phase.reads_across, number + 1)
        read_later = {
            node.value: number
            for node, number in free_from.items()
            if node.op == "variable" and node.value in due and due[node.value] < number
        }
        if not read_later:
            return phases
        due |= read_later


def _earliest_phases(nodes: list[Node]) -> dict[Node, int]:
    """The first phase in which each node can be had."""
    earliest: dict[Node, int] = {}
    products = Counter(node.value for node in nodes if node.op == "weights")
    for node in nodes:
        earliest[node] = max((earliest[arg] for arg in node.args), default=0)
        reads_memory = node.op in ("pick", "spread", "roll", *OWN_LOOP)
        awaits_row = reads_memory and any(arg.op not in LEAVES for arg in node.args)
        # A product waits for others with its matrix, so that one pass may serve them all.
        awaits_products = node.op == "weights" and products[node.value] > 1
        if awaits_row or awaits_products or node.op in _TOTALS:
            earliest[node] += 1
    return earliest


def _plan(
    program: Program, nodes: list[Node], earliest: dict[Node, int], due: dict[str, int]
) -> list[Phase]:
    phases = [Phase() for _ in range(max([0, *earliest.values(), *due.values()]) + 1)]

    def first_loop_with(row: Node) -> Loop:
        return phases[earliest[row]].loop_over(row.shape)

    for name, number in due.items():
        phases[number].loop_over(program[name].shape).stores.append((name, program[name]))
    for node in nodes:
        if node.shape is Shape.ONE or node.op in OWN_LOOP:
            phases[earliest[node]].before_loops.append(node)
        if node.op in _TOTALS:
            first_loop_with(node.args[0]).totals.append(node)
        elif node.op in ("pick", *_FROM_ELSEWHERE, *OWN_LOOP):
            for arg in node.args:  # These read their arguments from memory.
                if arg.op not in _IN_MEMORY and arg.shape is not Shape.ONE:
                    first_loop_with(arg).stores.append((None, arg))

    computed_in: dict[Node, Loop] = {}
    for phase in phases:
        for loop in phase.loops.values():
            _fill(loop, computed_in)
    return phases


def _fill(loop: Loop, computed_in: dict[Node, Loop]) -> None:
    """Work out what a loop computes, and have earlier loops store what it needs of theirs."""

    def at_hand(node: Node) -> bool:
        return node.shape is not loop.shape or node.op in _IN_MEMORY

    def worth_storing(node: Node) -> bool:
        if any(node is value for _, value in computed_in[node].stores):
            return True
        if node.op == "roll":
            return False
        costly = any(not at_hand(arg) and arg.op != "spread" for arg in node.args)
        return node.op not in _CHEAP or costly

    def is_read(node: Node) -> bool:
        return at_hand(node) or (node in computed_in and worth_storing(node))

    wanted = [node for _, node in loop.stores] + [node.args[0] for node in loop.totals]
    for node in ancestors(wanted, stop=lambda node: is_read(node) or node.op == "roll"):
        if not is_read(node):
            loop.computes.append(node)
        elif node.shape is loop.shape:
            loop.reads.add(node)
            if node.op not in _IN_MEMORY:
                computed_in[node].stores.append((None, node))
    computed_in |= dict.fromkeys(loop.computes, loop)

"""Counting the values that lie so near a jump that they may still cross it.

The engine can read the rest of a run off one turn of its cycle. But a state that has almost
converged still creeps, and may yet carry an output over the threshold or an observable over a jump.
A value that near is a *close call*, and the engine then skips only a cycle that repeats exactly.
"""

import operator
from functools import reduce

from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import OUTPUT, Node, ancestors
from adnn.compiler.tracing.operations.table import operation_of
from adnn.compiler.tracing.shapes import Shape

_MARGIN = 1e-6  # It is relative for a level larger than 1.


def count_close_calls(equations: Equations) -> Node | None:
    """How many there are at one step, or None for a model that can have none."""
    counts = []
    for value, level in _values_and_levels(equations):
        if not _can_creep(value, level):
            continue
        margin = level.apply("absolute").apply("maximum", 1) * _MARGIN
        near = (value - level).apply("absolute").apply("less", margin)
        counts.append(near if near.shape is Shape.ONE else near.graph.sum(near))
    return reduce(operator.add, counts) if counts else None


def _values_and_levels(equations: Equations) -> list[tuple[Node, Node]]:
    """Each value at which something measured jumps, with the level at which it does."""
    graph = equations.recording.graph
    pairs = []
    if equations.threshold is not None:
        pairs.append((graph.variable(OUTPUT), graph.number(equations.threshold)))
    for node in equations.observed_jumps():
        jump = operation_of(node).jump
        # A node with no jump of its own is a condition of np.where, which switches at 0.
        value, level = (node, 0) if jump is None else jump(*node.args)
        pairs.append((value, graph.as_node(level)))
    return list(dict.fromkeys(pairs))


def _can_creep(value: Node, level: Node) -> bool:
    """A truth value, for example, cannot: it changes only where another value jumps."""
    smooth = ancestors([value, level], stop=lambda node: operation_of(node).is_stepwise)
    return any(node.op == "variable" for node in smooth)

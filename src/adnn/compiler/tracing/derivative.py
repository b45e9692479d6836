"""Forward-mode differentiation of a graph."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce

from adnn.compiler.tracing.graph import ACROSS, Node, ancestors
from adnn.compiler.tracing.operations.table import OPERATIONS

Tangent = Node | None  # None is a derivative that is 0 everywhere.
Mend = Callable[[Node, Node, Node], Node]  # (node, argument, its term of the chain rule)
_FLAT = {name for name, operation in OPERATIONS.items() if operation.is_flat}


def tangents(
    roots: Iterable[Node], seeds: dict[Node, Tangent], within_class: bool, mend: Mend | None
) -> list[Tangent]:
    """The derivative of each root, given those of some variables, by the chain rule.

    `within_class` is for a difference between like neurons. It sums to zero, so no operation
    across neurons sees it. `mend` may replace each term of the chain rule.
    """
    roots = list(roots)
    found = dict(seeds)
    for node in ancestors(roots):
        given = [found.get(arg) for arg in node.args]
        if node.op in _FLAT or not any(given) or (within_class and node.op in ACROSS):
            continue
        found[node] = _derivative(node, given, mend)
    return [found.get(root) for root in roots]


def _derivative(node: Node, given: list[Tangent], mend: Mend | None) -> Tangent:
    graph = node.graph
    filled = [tangent or graph.number(0) for tangent in given]
    if node.op == "largest":
        # The mean over the entries that tie, which is the same with and without classes.
        (source,), axis = node.args, node.value
        tied = source.apply(
            "equal", node if axis is None else graph.spread(node, 1 - axis, source.shape)
        )
        return graph.sum(tied.apply("where", filled[0], 0), axis) / graph.sum(tied, axis)
    if node.op == "concatenate":
        return graph.with_args(node, filled)
    if node.op == "matmul":
        left, right = node.args
        pairs = [pair for pair in ((given[0], right), (left, given[1])) if all(pair)]
        return reduce(operator.add, (graph.with_args(node, filter(None, pair)) for pair in pairs))
    if node.op in (*ACROSS, "fill"):  # These are linear in their first argument.
        return graph.with_args(node, [filled[0], *node.args[1:]])
    operation = OPERATIONS[node.op]
    if operation.selects is not None:
        if not any(given[-2:]):
            return None
        return operation.selects(node, *node.args).apply("where", *filled[-2:])
    terms = []
    for slope, argument, tangent in zip(operation.slopes, node.args, given, strict=True):
        if slope is not None and tangent is not None:
            term = _scaled(tangent, slope(node, *node.args))
            terms.append(mend(node, argument, term) if mend else term)
    return reduce(operator.add, terms) if terms else None


def _scaled(tangent: Node, factor: Node | float) -> Node:
    if factor == 1:
        return tangent
    if factor == -1:
        return -tangent
    factor = tangent.graph.as_node(factor)
    if tangent.op == "multiply" and not tangent.args[0].varies:
        return (factor * tangent.args[0]) * tangent.args[1]  # One product less per tangent vector.
    return factor * tangent

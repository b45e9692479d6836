"""Forward-mode differentiation of a graph."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce

from adnn.compiler.tracing.graph import ACROSS, COMPARISONS, LEAVES, Node, ancestors

Tangent = Node | None  # None is a derivative that is 0 everywhere.
Mend = Callable[[Node, Node, Node], Node]  # (node, argument, its term of the chain rule)
# A tail is only ever a part of a sigmoid.
_FLAT = (*LEAVES, *COMPARISONS, "floor", "noise", "series", "tail")


def _bell(tail: Node) -> Node:
    """The sigmoid's slope from its distance to 0 or 1, which stays exact where it saturates."""
    return tail * (1 - tail)


# For each argument in turn, the partial derivative as a function of the result and the arguments.
_PARTIALS: dict[str, tuple[Callable[..., Node | float], ...]] = {
    "add": (lambda *_: 1, lambda *_: 1),
    "negative": (lambda *_: -1,),
    "multiply": (lambda _, a, b: b, lambda _, a, b: a),
    "fma": (lambda _, a, b, c: b, lambda _, a, b, c: a, lambda *_: 1),
    "divide": (lambda _, a, b: 1 / b, lambda result, a, b: -(result / b)),
    "absolute": (lambda _, a: a.apply("less", 0).apply("where", -1, 1),),
    "logistic": (lambda _, z, tail: _bell(tail),),
    "tanh": (lambda _, a: _bell((a * 2).apply("tail")) * 4,),
    "exp": (lambda result, a: result,),
    "log": (lambda _, a: 1 / a,),
    "sqrt": (lambda result, a: 0.5 / result,),
    "sin": (lambda _, a: a.apply("cos"),),
    "cos": (lambda _, a: -a.apply("sin"),),
    "remainder": (lambda *_: 1, lambda result, a, b: -((a - result) / b + 0.5).apply("floor")),
    "arctan2": (lambda _, y, x: x / (x * x + y * y), lambda _, y, x: -y / (x * x + y * y)),
    "power": (
        lambda _, a, b: b.apply("where", b * a.apply("power", b - 1), 0),
        lambda result, a, b: result.apply("where", result * a.apply("log"), 0),
    ),
}


def tangents(
    roots: Iterable[Node], seeds: dict[Node, Tangent], within_class: bool, mend: Mend | None
) -> list[Tangent]:
    """The derivative of each root, given those of some variables, by the chain rule.

    `within_class` is for a difference between like neurons. It sums to zero, so no operation
    across neurons sees it. `mend` may replace each term of the chain rule.
    """
    roots, found = list(roots), dict(seeds)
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
        # The mean over the neurons that tie, which is the same with and without classes.
        tied = node.args[0].apply("equal", node)
        return graph.sum(tied.apply("where", filled[0], 0)) / graph.sum(tied)
    if node.op in (*ACROSS, "fill"):
        return graph.like(node, [filled[0], *node.args[1:]])
    if node.op == "where":
        return node.args[0].apply("where", *filled[1:]) if any(given[1:]) else None
    if node.op in ("minimum", "maximum"):
        return node.apply("equal", node.args[0]).apply("where", *filled)
    terms = []
    for partial, argument, tangent in zip(_PARTIALS[node.op], node.args, given, strict=False):
        if tangent is not None:
            term = _scaled(tangent, partial(node, *node.args))
            terms.append(mend(node, argument, term) if mend else term)
    return reduce(operator.add, terms) if terms else None


def _scaled(tangent: Node, factor: Node | float) -> Node:
    if not isinstance(factor, Node):
        return tangent if factor == 1 else -tangent
    if tangent.op == "multiply" and not tangent.args[0].varies:
        return (factor * tangent.args[0]) * tangent.args[1]  # One product less per tangent vector.
    return factor * tangent

"""Rewriting a graph into the operations that the machine does best.

Only the rounding changes. It is the same on every CPU, since nothing here depends on one.
"""

import math
from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import numpy as np

from adnn.compiler.tracing.graph import (
    MEMBERS,
    Node,
    ancestors,
    common_shape,
    is_product_with_weights,
    replace_nodes,
)
from adnn.compiler.tracing.operations.table import operation_of
from adnn.compiler.tracing.shapes import Shape

_IN_ANY_ORDER = "in any order"  # the value of a sum that the compiler wrote, and not the user


class Form(Enum):
    """How `net.weights @ v` is computed."""

    LOW_RANK = 1
    LOW_RANK_AND_DIAGONAL = 2
    DENSE = 3  # Several matrices count as this too.
    SPARSE = 4


def for_the_machine(roots: dict[str, Node], form: Form, reordered: bool) -> dict[str, Node]:
    """The same values from fewer and cheaper operations.

    Result files of format version 2 were computed with `reordered` arithmetic, which their replay
    must repeat: every sum is sorted, and every division by a constant is a product with its
    reciprocal.
    """
    return fuse_sums(_lower(roots, form, reordered), reordered)


def _lower(roots: dict[str, Node], form: Form, reordered: bool) -> dict[str, Node]:
    """Spell out the weights and the sigmoid, and turn harmless divisions into products."""
    vectors: dict[Node, Node] = {}  # what each low-rank product is taken of

    def rule(_: Node, node: Node) -> Node:
        graph = node.graph
        # Low-rank weights are their own transpose.
        if is_product_with_weights(node) and form in (Form.LOW_RANK, Form.LOW_RANK_AND_DIAGONAL):
            product = _low_rank(node.args[0], graph.number(1), form)
            vectors[product] = node.args[0]
            return product
        if node.op == "multiply" and node.args[0] in vectors and node.args[1].shape is Shape.ONE:
            # The factor moves inside, where it costs a product per pattern and not per neuron.
            return _low_rank(vectors[node.args[0]], node.args[1], form)
        if node.op == "divide" and (reordered or _is_power_of_two(node.args[1])):
            return _by_reciprocal(node)
        operation = operation_of(node)
        if operation.allows_reciprocal:
            node = graph.with_args(node, map(_by_reciprocal, node.args))
        if operation.lowered is not None:
            return operation.lowered(*node.args)
        if node.op == "sum" and node.args[0].shape is Shape.NEURON and _can_be_infinite(node):
            # Padding counts 0 times, which would turn an infinite sum into NaN.
            return graph.sum(graph.variable(MEMBERS).apply("where", node.args[0], 0))
        return node

    return replace_nodes(roots, rule)


def cyclic_shifts(arrays: Mapping[str, np.ndarray]) -> tuple[tuple[str, int], ...]:
    """The plain arrays that count up from some index and round to it again, with that index."""
    found = []
    for name, indices in arrays.items():
        if indices.ndim == 1 and len(indices) > 1 and 0 <= indices[0] < len(indices):
            first = int(indices[0])
            if np.array_equal(indices, np.roll(np.arange(len(indices)), -first)):
                found.append((name, first))
    return tuple(found)


def with_rolls(roots: dict[str, Node], shifts: Mapping[str, int]) -> dict[str, Node]:
    """Neurons that are gathered by one of these `cyclic_shifts` need no indices."""

    def rule(_: Node, node: Node) -> Node:
        if node.op != "gather":
            return node
        row, indices = node.args
        is_shift = indices.op == "input" and indices.value in shifts
        if is_shift and row.varies and row.shape is node.shape is Shape.NEURON:
            return node.graph.roll(row, shifts[indices.value])
        return node

    return replace_nodes(roots, rule) if shifts else roots


def _can_be_infinite(node: Node) -> bool:
    """Whether some state can make a part of it overflow, or can reach a pole."""
    for part in ancestors([node]):
        operation = operation_of(part)
        if operation.overflows and part.varies:
            return True
        if operation.pole is not None and part.args[operation.pole].varies:
            return True
    return False


def _is_power_of_two(node: Node) -> bool:
    return node.op == "number" and abs(math.frexp(node.value)[0]) == 0.5


def _by_reciprocal(node: Node) -> Node:
    """A faster division by a constant. It can be off in the last digit, so that c / c is not 1."""
    if node.op == "divide" and node.varies and node.shape is Shape.NEURON:
        top, bottom = node.args
        return node if bottom.varies else top * (1 / bottom)
    return node


def _low_rank(vector: Node, factor: Node, form: Form) -> Node:
    """factor * (w @ vector), for w = (basis.T @ basis + any further diagonal) / rank."""
    graph = vector.graph
    coupling = factor / graph.input("rank")
    product = graph.expand("basis", graph.project("basis", vector) * coupling)
    if form is Form.LOW_RANK:
        return product
    diagonal = graph.input("diagonal", Shape.NEURON) * coupling * vector
    return graph.apply("add", product, diagonal, value=_IN_ANY_ORDER)


def with_shared_matrices(roots: dict[str, Node]) -> dict[str, Node]:
    """Treat products with the patterns, or with low-rank weights' basis, like those with weights.

    They then go over many rows at a time, and keep their bits.
    """

    def rule(_: Node, node: Node) -> Node:
        if node.op in ("project", "expand"):
            return node.graph.weights(node.args[0], (node.op, node.value), node.shape)
        return node

    return replace_nodes(roots, rule)


class _Term(NamedTuple):
    """One term of a sum."""

    node: Node
    negated: bool
    used_only_here: bool


def fuse_sums(roots: dict[str, Node], sorts_terms: bool = True) -> dict[str, Node]:
    """Fuse products into the sums that use them, so that a * b + c becomes fma(a, b, c).

    With `sorts_terms`, a longer sum has its constants first, so that they are added only once. That
    suits a derivative. A user's sum keeps its order, or 1 - x + 1e-20 would become 1 - x.
    """
    nodes = ancestors(roots.values())
    uses = Counter([*roots.values(), *(arg for node in nodes for arg in node.args)])
    absorbed: set[Node] = set()  # the sums and negations that become part of an outer sum

    def can_be_absorbed(node: Node) -> bool:
        is_open_sum = node.op == "add" and (sorts_terms or node.value == _IN_ANY_ORDER)
        return (is_open_sum or node.op == "negative") and node.varies and uses[node] == 1

    def terms_of(total: Node) -> list[_Term]:
        terms = []
        pending = [(arg, False) for arg in reversed(total.args)]
        while pending:
            node, negated = pending.pop()
            if can_be_absorbed(node):
                absorbed.add(node)
                if node.op == "negative":
                    negated = not negated
                pending += [(arg, negated) for arg in reversed(node.args)]
            else:
                terms.append(_Term(node, negated, used_only_here=uses[node] == 1))
        return terms

    sums: dict[Node, list[_Term]] = {}
    for node in reversed(nodes):  # Outer sums come first.
        if node.op == "add" and node.varies and node not in absorbed:
            sums[node] = terms_of(node)

    new: dict[Node, Node] = {}
    for node in nodes:
        if node in sums:
            new[node] = _fused([term._replace(node=new[term.node]) for term in sums[node]])
        elif node not in absorbed:
            new[node] = node.graph.with_args(node, (new[arg] for arg in node.args))
    return {name: new[node] for name, node in roots.items()}


def _fused(terms: list[_Term]) -> Node:
    """The sum of the plain terms, to which each product is then added by an fma."""
    shape = common_shape(term.node for term in terms)
    plain: list[Node] = []
    products: list[tuple[Node, Node]] = []
    for node, negated, used_only_here in terms:
        # A product of single numbers is better worked out once than fused for every neuron.
        if node.op == "multiply" and node.varies and used_only_here and node.shape is shape:
            first, second = sorted(node.args, key=lambda factor: factor.varies)
            products.append((-first if negated else first, second))
        else:
            plain.append(-node if negated else node)
    if not plain:
        # The sum must begin with a rounded product. Two lone ones may both need rounding, since
        # g * u - g * v must stay 0 where u equals v.
        rounded = 2 if len(products) == 2 and _may_cancel(*products) else 1
        plain = [a * b for a, b in products[:rounded]]
        products = products[rounded:]
    total, *others = sorted(plain, key=lambda node: (node.varies, node.shape is not Shape.ONE))
    for other in others:
        total = total + other
    for first, second in products:
        total = first.apply("fma", second, total)
    return total


def _may_cancel(one: tuple[Node, Node], other: tuple[Node, Node]) -> bool:
    """Whether two products share a factor, or have no constant one. A constant comes first."""
    both_vary = one[0].varies and other[0].varies
    return both_vary or one[0] in (other[0], -other[0]) or one[1] is other[1]

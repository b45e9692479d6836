"""Derivatives at states where the chain rule gives infinity times zero, or zero over zero.

That happens in two ways. A value overflows and a later function saturates, as in
1 / (1 + exp(-z)). The computed map is then flat all around, and the term is 0. Or the state lies on
a singular point of one operation but not of the whole map, as 0 does for sqrt(u * u) * u or
1 / (1 + 1 / u). The derivative is then its limit, which is taken right beside that point. Where it
has no finite limit, as for sqrt(u) at 0, it is NaN.

A map that can meet neither is differentiated by the plain chain rule, at no extra cost.
"""

import math
from collections.abc import Iterable

from adnn.compiler.tracing.derivative import Tangent, tangents
from adnn.compiler.tracing.graph import OUTPUT, Node, ancestors, replace_nodes
from adnn.compiler.tracing.operations.table import operation_of

_BESIDE = 1e-120  # the distance from a singular point; its square is still a normal number
_UNBOUNDED = 1e15  # A larger slope at that distance has no finite limit.
_SATURATED = 1e-10  # A difference that is exactly 0, with a slope under this, has saturated.


def _saturable(node: Node) -> tuple[Node, ...]:
    """The arguments that may be infinite while the result is finite."""
    operation = operation_of(node)
    if operation.bounded or operation.saturates:
        return node.args
    return node.args[1:] if node.op == "divide" else ()


def _finite(node: Node, limit: Node | float = math.inf) -> Node:
    """Whether it is a number, and smaller than the limit."""
    return node.apply("absolute").apply("less", limit)


def _overflowing(roots: Iterable[Node], given: set[Node]) -> set[Node]:
    """The nodes that can overflow while the state is of a moderate size, if the `given` can."""
    found = set(given)
    for node in ancestors(roots):
        operation = operation_of(node)
        if operation.bounded or not node.varies:
            continue
        is_product = node.op in ("multiply", "fma") and node.args[0].varies and node.args[1].varies
        grows_with = node.args[:1] if node.op == "divide" else node.args
        if operation.overflows or is_product or found.intersection(grows_with):
            found.add(node)
    return found


def _positive(nodes: list[Node]) -> set[Node]:
    """Those that stay well above 0 for any state, as 1 + u * u and 1 + exp(u) do."""
    positive: set[Node] = set()
    not_negative: set[Node] = set()

    def product_is_not_negative(a: Node, b: Node) -> bool:
        return a is b or (a in not_negative and b in not_negative)

    for node in nodes:
        if node.op == "number" and node.value > 0:
            not_negative.add(node)
            positive.add(node)
        elif node.op == "add" and not_negative.issuperset(node.args):
            not_negative.add(node)
            if positive.intersection(node.args):
                positive.add(node)
        elif node.op == "fma":
            a, b, term = node.args
            if product_is_not_negative(a, b) and term in not_negative:
                not_negative.add(node)
                if term in positive:
                    positive.add(node)
        elif node.op == "multiply":
            if product_is_not_negative(*node.args):
                not_negative.add(node)
        elif operation_of(node).never_negative:
            not_negative.add(node)
    return positive


def _singular_arguments(nodes: list[Node]) -> list[Node]:
    """The arguments at whose zero a slope is infinite, while the state may stay finite."""
    # The infinite value of a pole or a logarithm ends the run, unless something saturates.
    absorbed = set(ancestors(arg for node in nodes for arg in _saturable(node)))
    positive = _positive(nodes)
    found: list[Node] = []
    for node in nodes:
        operation = operation_of(node)
        singular = [node.args[index] for index in operation.singular]
        if not positive.intersection(singular):  # They must all be 0 at once.
            found += singular
        if operation.pole is not None and node in absorbed:
            found.append(node.args[operation.pole])
    return [arg for arg in found if arg not in positive]


def _upstream_of_singular_points(step: dict[str, Node], state: list[Node]) -> set[Node]:
    """The nodes through which a change of the state reaches a singular argument, and those too."""
    nodes = ancestors(step.values())
    has_slope = set(state)
    for node in nodes:
        if not operation_of(node).is_stepwise and has_slope.intersection(node.args):
            has_slope.add(node)
    singular = has_slope.intersection(_singular_arguments(nodes))
    return has_slope.intersection(ancestors(singular))


class Derivative:
    """The derivative of a map, whose `step` may read its `output` as the variable OUTPUT."""

    def __init__(self, step: dict[str, Node], output: Node | None) -> None:
        self._step, self._output = step, output
        self._graph = next(iter(step.values())).graph
        self._state = [self._graph.variable(name, node.shape) for name, node in step.items()]
        self.of_output: set[Node] = set()  # the nodes that derivatives of the output have used

        def with_output_spelled_out(old: Node, new: Node) -> Node:
            return output if output is not None and old.value == OUTPUT else new

        whole = replace_nodes(step, with_output_spelled_out)
        upstream = _upstream_of_singular_points(whole, self._state)
        # For each sum that is moved off 0, the slope below which it counts as saturated.
        self._negligible_slope: dict[Node, Node] = {}
        # The map right beside a singular point. It is empty if there can be none.
        self._beside = self._moved(whole, upstream) if upstream else {}

        overflowing = set() if output is None else _overflowing([output], set())
        if output in overflowing:
            overflowing.add(self._graph.variable(OUTPUT))
        self._overflowing = _overflowing(step.values(), overflowing)

    def _moved(self, step: dict[str, Node], upstream: set[Node]) -> dict[str, Node]:
        """The same map, with those state variables and sums moved off 0 that can make a zero."""

        def rule(old: Node, new: Node) -> Node:
            # Every comparison and condition keeps the outcome that it has on the point itself.
            if operation_of(old).is_stepwise:
                return old
            if old.op == "where":
                return old.args[0].apply("where", *new.args[1:])
            if old in upstream and old in self._state:
                away = new.apply("less", 0).apply("where", -_BESIDE, _BESIDE)
                return new + _finite(new, _BESIDE).apply("where", away, 0)
            if old in upstream and old.op in ("add", "fma"):
                # Where a + b is 0, its two terms are equally large, so the last one serves. In
                # 1 - tanh(50) they are 1, and a slope far below that shows that tanh has saturated.
                is_zero = new.apply("equal", 0)
                size_of_terms = new.args[-1].apply("absolute")
                moved = new + is_zero.apply("where", _BESIDE, 0)
                negligible = is_zero * size_of_terms.apply("minimum", 1) * _SATURATED
                self._negligible_slope[moved] = negligible
                return moved
            return new

        return replace_nodes(step, rule)

    def times(self, vector: list[Tangent], within_class: bool = False) -> list[Tangent]:
        """The Jacobian times a vector of length 1 or so, with an entry per state variable."""
        seeds = dict(zip(self._state, vector, strict=True))
        # On a singular point no term may be dropped, since infinity times 0 can be anything there.
        mend = None if self._beside else self._flat_if_overflowed
        of_x = None
        if self._output is not None:
            (of_x,) = tangents([self._output], seeds, within_class, mend)
        if of_x is not None:
            self.of_output.update(ancestors([of_x]))
        with_output = seeds | {self._graph.variable(OUTPUT): of_x}
        plain = tangents(self._step.values(), with_output, within_class, mend)
        if not self._beside:
            return plain
        limits = tangents(self._beside.values(), seeds, within_class, self._flat_if_still_singular)
        return list(map(_or_its_limit, plain, limits, self._beside.values()))

    def _flat_if_overflowed(self, node: Node, argument: Node, term: Node) -> Node:
        """Where a function saturates on a value that has overflowed, its term is 0."""
        if argument in self._overflowing and argument in _saturable(node):
            return _finite(term).apply("where", term, 0)
        return term

    def _flat_if_still_singular(self, node: Node, _: Node, term: Node) -> Node:
        """What is 0 or infinite even beside the point is so all around it, as max(u, 0) is."""
        if node in self._negligible_slope:
            return _finite(term, self._negligible_slope[node]).apply("where", 0, term)
        operation = operation_of(node)
        if operation.singular or operation.pole is not None or _saturable(node):
            return _finite(term).apply("where", term, 0)
        return term


def _or_its_limit(plain: Tangent, limit: Tangent, value_beside: Node) -> Tangent:
    """The plain derivative where it is finite, or else its limit if there is one, or else NaN."""
    if plain is None or limit is None or plain is limit:
        return plain
    exists = _finite(value_beside).apply("where", _finite(limit, _UNBOUNDED), 0)
    return _finite(plain).apply("where", plain, exists.apply("where", limit, math.nan))

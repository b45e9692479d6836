"""NumPy's elementwise functions as nodes of a graph, and the types that NumPy gives their results.

A kernel computes with 64-bit floats alone. The types are followed so that true and false combine
as they do in NumPy, and so that what NumPy would compute differently can be refused.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import Node

PYTHON_TYPES = (bool, int, float)  # A real parameter is a Python float, and net.time an int.
_LONGEST_PRODUCT = 64  # Integer powers up to this are multiplied out.
SUPPORTED = (
    "tanh, exp, log, sqrt, sin, cos, arctan, arctan2, abs, sign, floor, mod, minimum, maximum, "
    "clip, where, roll, sum, mean, var, std, min and max"
)


def unsupported(name: str, varies: bool) -> UntraceableError:
    """`setup` runs before the first step, so it only helps with what never changes."""
    fix = "" if varies else "; this value is constant in a run, so setup() can compute it"
    return UntraceableError(f"{name} is not supported; use NumPy's {SUPPORTED}{fix}")


def _power(base: Node, exponent: Node) -> Node:
    if exponent.is_number(0.5):
        return base.apply("sqrt")
    if exponent.is_number(0):
        return base.graph.fill(base.graph.number(1), base.shape)
    if exponent.op == "number" and abs(exponent.value) in range(1, _LONGEST_PRODUCT + 1):
        product = reduce(operator.mul, [base] * int(abs(exponent.value)))
        return product if exponent.value > 0 else 1 / product
    return base.apply("power", exponent)


def _sign(node: Node) -> Node:
    positive, negative = node.graph.apply("less", 0, node), node.apply("less", 0)
    return node.apply("equal", node).apply("where", positive - negative, np.nan)


def _same(op: str) -> Callable[..., Node]:
    return lambda first, *others: first.apply(op, *others)


_SAME_NAME = (
    "add multiply divide negative absolute floor remainder minimum maximum where "
    "sigmoid tanh exp log sqrt sin cos arctan2 less less_equal equal"
)
_FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{op: _same(op) for op in _SAME_NAME.split()},
    "expit": _same("sigmoid"),
    "fabs": _same("absolute"),
    "arctan": lambda node: node.apply("arctan2", 1),
    "subtract": operator.sub,
    "positive": lambda node: node,
    "square": lambda node: node * node,
    "power": _power,
    "sign": _sign,
    "greater": lambda left, right: right.apply("less", left),
    "greater_equal": lambda left, right: right.apply("less_equal", left),
    "not_equal": lambda left, right: 1 - left.apply("equal", right),
    "logical_not": lambda node: node.apply("equal", 0),
    "logical_and": lambda left, right: left.apply("where", 1 - right.apply("equal", 0), 0),
    "logical_or": lambda left, right: left.apply("where", 1, 1 - right.apply("equal", 0)),
}
# What NumPy makes of these functions when all their arguments are true or false.
_ON_BOOLEANS = {
    **dict.fromkeys(("bitwise_and", "multiply", "minimum"), "logical_and"),
    **dict.fromkeys(("bitwise_or", "add", "maximum"), "logical_or"),
    "bitwise_xor": "not_equal",
    "invert": "logical_not",
}
# Python and NumPy disagree on these, and a parameter may be a number of either.
_AMBIGUOUS = {
    "add": "True + True is 2 in Python and True in NumPy; write 1.0 * (a > 0) + (b > 0) to "
    "count, or use |",
    "invert": "~True is -2 in Python and False in NumPy; turn the comparison round, or use "
    "np.logical_not",
}


def is_boolean(kind: type) -> bool:
    return kind in (bool, np.bool_)


def elementwise(
    name: str, nodes: Sequence[Node], kinds: Sequence[type], by_operator: bool
) -> tuple[Node, type]:
    """The result of np.<name> on these nodes of these types, and its type."""
    in_python = by_operator and all(kind in PYTHON_TYPES for kind in kinds)
    if all(map(is_boolean, kinds)):
        if in_python and name in _AMBIGUOUS:
            raise UntraceableError(_AMBIGUOUS[name])
        name = _ON_BOOLEANS.get(name, name)
    if name not in _FUNCTIONS:
        if name in _ON_BOOLEANS:
            raise UntraceableError("&, |, ^ and ~ take comparisons only, as in (u > 0) & (v > 0)")
        raise unsupported(f"np.{name}", any(node.varies for node in nodes))
    sample = _sample_result(name, [kind(1) for kind in kinds])
    kind = sample.dtype
    narrow = kind.kind == "u" or (kind.kind != "b" and kind.itemsize < 4)
    if narrow and name not in ("where", "minimum", "maximum"):
        raise UntraceableError(
            f"NumPy computes this {name} as {kind}, which wraps round or loses digits; convert "
            "the argument with .astype(float)"
        )
    return _FUNCTIONS[name](*nodes), type(sample.item()) if in_python else kind.type


def _sample_result(name: str, samples: list[float]) -> np.ndarray:
    function: Callable[..., float] = getattr(np, name, np.tanh)  # A sigmoid has tanh's types.
    try:
        with np.errstate(all="ignore"):
            return np.asarray(function(*samples))
    except TypeError:  # NumPy does not subtract or negate booleans. Here they count as 0 and 1.
        return np.asarray(1)

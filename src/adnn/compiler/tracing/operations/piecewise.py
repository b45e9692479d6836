"""Functions with kinks or jumps."""

import math
import operator

import numpy as np

from adnn.compiler.tracing.graph import Node
from adnn.compiler.tracing.operations.operand import AnyOperand
from adnn.compiler.tracing.operations.record import Operation

ABSOLUTE = Operation(
    name="absolute",
    stands_for=np.absolute,
    listed_as="abs",
    code=abs,
    slopes=(lambda _, x: x.apply("less", 0).apply("where", -1, 1),),
    never_negative=True,
)
FABS = Operation(name="fabs", stands_for=np.fabs, formula=lambda x: x.apply("absolute"))


def _sign(x: Node) -> Node:
    positive = x.graph.apply("less", 0, x)
    negative = x.apply("less", 0)
    is_not_nan = x.apply("equal", x)
    return is_not_nan.apply("where", positive - negative, math.nan)


SIGN = Operation(name="sign", stands_for=np.sign, listed_as="sign", formula=_sign)


def _heaviside(x: Node, at_zero: Node) -> Node:
    is_not_nan = x.apply("equal", x)
    elsewhere = is_not_nan.apply("where", x.graph.apply("less", 0, x), math.nan)
    return x.apply("equal", 0).apply("where", at_zero, elsewhere)


HEAVISIDE = Operation(
    name="heaviside", stands_for=np.heaviside, listed_as="heaviside", formula=_heaviside
)


def _at_the_nearest_integer(value: Node) -> tuple[Node, Node]:
    return value, (value + 0.5).apply("floor")


FLOOR = Operation(
    name="floor",
    stands_for=np.floor,
    listed_as="floor",
    code=lambda x: x.floor(),
    jump=_at_the_nearest_integer,
)
REMAINDER = Operation(
    name="remainder",
    stands_for=np.remainder,
    listed_as="mod",
    code=operator.mod,
    # The result is a - n b, so its slope in b is -n.
    slopes=(lambda *_: 1, lambda result, a, b: -((a - result) / b + 0.5).apply("floor")),
    jump=lambda a, b: _at_the_nearest_integer(a / b),
)


def _extreme(a: AnyOperand, b: AnyOperand, a_wins: AnyOperand) -> AnyOperand:
    """A NaN on either side wins, as in NumPy."""
    return (a_wins | ~a.equals(a)).choose(a, b)


def maximum(a: AnyOperand, b: AnyOperand) -> AnyOperand:
    return _extreme(a, b, b <= a)


MINIMUM = Operation(
    name="minimum",
    stands_for=np.minimum,
    listed_as="minimum",
    code=lambda a, b: _extreme(a, b, a <= b),
    selects=lambda result, a, b: result.apply("equal", a),
    saturates=True,
)
MAXIMUM = Operation(
    name="maximum",
    stands_for=np.maximum,
    listed_as="maximum",
    code=maximum,
    selects=lambda result, a, b: result.apply("equal", a),
    saturates=True,
)
# It has no `jump`, since equations.py counts its condition as one.
WHERE = Operation(
    name="where",
    stands_for=np.where,
    code=lambda condition, yes, no: condition.equals(0.0).choose(no, yes),
    selects=lambda _, condition, yes, no: condition,
)

"""The trigonometric functions."""

import math

import numpy as np

from adnn.compiler.tracing.graph import Node
from adnn.compiler.tracing.operations.floats import ROUND, polynomial
from adnn.compiler.tracing.operations.operand import Operand
from adnn.compiler.tracing.operations.record import COSTLY, Operation

# Their sum is pi / 2, to three times the digits of a float.
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
# Taylor series in the square of the argument, from the highest power down.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1)]
_ARCTAN = [(-1) ** n / (2 * n + 1) for n in range(20, -1, -1)]


def _shifted_sine(x: Operand, quarter_turns: int) -> Operand:
    """sin(x + quarter_turns pi / 2), from the rest r of x after its nearest multiple of pi / 2."""
    multiple = x.fma(2 / math.pi, ROUND)
    r = x
    for part in _HALF_PI:
        r = (multiple - ROUND).fma(-part, r)
    r = (abs(r) > 1.0).choose(0.0, r)  # Beyond 1e15 no digit of the angle is left.
    sine = polynomial(r * r, _SINE) * r
    cosine = polynomial(r * r, _COSINE)
    quadrant = multiple.reinterpreted() + quarter_turns
    size = (quadrant & 1).equals(0).choose(sine, cosine)
    return (quadrant & 2).equals(0).choose(size, -size)


def sin(x: Operand) -> Operand:
    return _shifted_sine(x, 0)


def cos(x: Operand) -> Operand:
    return _shifted_sine(x, 1)


SIN = Operation(
    name="sin",
    stands_for=np.sin,
    listed_as="sin",
    code=sin,
    cost=COSTLY,
    slopes=(lambda _, x: x.apply("cos"),),
    bounded=True,
)
COS = Operation(
    name="cos",
    stands_for=np.cos,
    listed_as="cos",
    code=cos,
    cost=COSTLY,
    slopes=(lambda _, x: -x.apply("sin"),),
    bounded=True,
)
TAN = Operation(
    name="tan",
    stands_for=np.tan,
    listed_as="tan",
    formula=lambda x: x.apply("sin") / x.apply("cos"),
)
ARCTAN = Operation(
    name="arctan",
    stands_for=np.arctan,
    listed_as="arctan",
    formula=lambda y: y.apply("arctan2", 1),
)


def _arctan2(y: Operand, x: Operand) -> Operand:
    """The Taylor series of arctan within pi / 8 of 0, from which any angle follows by symmetry."""
    steep = abs(y) > abs(x)
    ratio = steep.choose(abs(x), abs(y)) / steep.choose(abs(y), abs(x))
    # 0 / 0 and inf / inf have angles too, but a NaN in x stays.
    ratio = y.equals(0.0).choose(abs(x).equals(abs(x)).choose(0.0, x), ratio)
    ratio = (abs(y).equals(math.inf) & abs(x).equals(math.inf)).choose(1.0, ratio)
    far = ratio > math.sqrt(2) - 1  # Past tan(pi / 8), the angle is measured from pi / 4.
    s = far.choose((ratio - 1.0) / (ratio + 1.0), ratio)
    angle = polynomial(s * s, _ARCTAN) * s
    angle = far.choose(angle + math.pi / 4, angle)
    angle = steep.choose(math.pi / 2 - angle, angle)
    on_the_left = x.reinterpreted() < 0  # by the sign bit, so that -0 counts
    return on_the_left.choose(math.pi - angle, angle).copysign(y)


ARCTAN2 = Operation(
    name="arctan2",
    stands_for=np.arctan2,
    listed_as="arctan2",
    code=_arctan2,
    cost=COSTLY,
    slopes=(lambda _, y, x: x / (x * x + y * y), lambda _, y, x: -y / (x * x + y * y)),
    bounded=True,
    singular=(0, 1),
    # The angle jumps by 2 pi only where x is negative, which it never is in arctan(y).
    jump=lambda y, x: (y, 0),
    continuous_if=lambda y, x: x.is_number(1),
)


def _other_leg(x: Node) -> Node:
    """sqrt(1 - x * x), in a form that keeps its digits near 1."""
    return ((1 - x) * (x + 1)).apply("sqrt")


ARCSIN = Operation(
    name="arcsin",
    stands_for=np.arcsin,
    listed_as="arcsin",
    formula=lambda x: x.apply("arcsin", _other_leg(x)),
    code=_arctan2,
    cost=COSTLY,
    slopes=(lambda _, x, leg: 1 / leg, None),
    bounded=True,
    singular=(1,),
)
ARCCOS = Operation(
    name="arccos",
    stands_for=np.arccos,
    listed_as="arccos",
    formula=lambda x: x.apply("arccos", _other_leg(x)),
    code=lambda x, leg: _arctan2(leg, x),
    cost=COSTLY,
    slopes=(lambda _, x, leg: -1 / leg, None),
    bounded=True,
    never_negative=True,
    singular=(1,),
)

"""The exponential, the logarithm, and the functions that are made of them."""

import math
import operator
from functools import reduce
from typing import Any

import numpy as np

from adnn.compiler.tracing.graph import Node
from adnn.compiler.tracing.operations.floats import (
    BIAS,
    ROUND,
    binary_exponent,
    mantissa,
    polynomial,
)
from adnn.compiler.tracing.operations.operand import Operand
from adnn.compiler.tracing.operations.record import COSTLY, Operation

_SATURATION = 300.0  # Past this distance from zero, the sigmoid is 0 or 1 and its slope is 0.
_ONE_IS_LOST = 40.0  # Past this, 1 is less than the last digit of exp.
_LONGEST_PRODUCT = 64  # Integer powers up to this are multiplied out.
_LOG2_E = 1.4426950408889634
# Their sum is log(2), to twice the digits of a float.
_LN2_HIGH = 0.6931471805599453
_LN2_LOW = 2.3190468138462996e-17


def _exp_of_minus(size: Operand) -> tuple[Operand, Operand, Operand]:
    """(biased, even, odd) with exp(-size) = 2^k (even - odd) / (even + odd).

    `biased` holds k + BIAS in its low bits. The fraction is the [6/6] Pade approximant of exp(-r)
    for |r| <= log(2) / 2. It is left undivided, so that a caller needs only one division in all.
    """
    biased = size.fma(-_LOG2_E, ROUND + BIAS)
    k = biased - (ROUND + BIAS)
    r = k.fma(_LN2_LOW, k.fma(_LN2_HIGH, size))
    square = r * r
    even = (square + 840.0).fma(square, 75600.0).fma(square, 665280.0)
    odd = polynomial(square, (42.0, 10080.0, 332640.0)) * r
    return biased, even, odd


def _power_of_two(biased: Operand) -> Operand:
    """2^k, from a float that holds k + BIAS in its low bits."""
    return (biased.reinterpreted() << 52).reinterpreted()


def _saturated(size: Operand, limit: float, otherwise: Operand) -> Operand:
    """The limit for a large size, for which `_exp_of_minus` would in the end give nonsense."""
    return (size.like(_SATURATION) <= size).choose(limit, otherwise)


def plain_sigmoid(z: Any) -> Any:
    """The sigmoid of numbers or arrays, which saturates where the compiled one does."""
    small = np.where(np.abs(z) >= _SATURATION, 0, np.exp(-np.abs(z)))
    return np.where(np.greater(z, 0), 1, small) / (1 + small)


def _tail(z: Operand) -> Operand:
    """1 / (1 + exp(|z|)): how far the sigmoid is from 0 or 1."""
    biased, even, odd = _exp_of_minus(abs(z))
    top = (even - odd) * _power_of_two(biased)
    return _saturated(abs(z), 0.0, top / (top + (even + odd)))


def _sigmoid_slope(tail: Node) -> Node:
    """The sigmoid's slope from its tail, which stays exact where the sigmoid rounds to 1."""
    return tail * (1 - tail)


# The sigmoid is split in two, since its value and its slope both follow from its tail.
SIGMOID = Operation(
    name="sigmoid",
    stands_for=plain_sigmoid,
    cost=COSTLY,
    lowered=lambda z: z.apply("logistic", z.apply("tail")),
    allows_reciprocal=True,
)
# It needs no slope, since whatever reads it also reads z, and has the whole slope there.
TAIL = Operation(name="tail", code=_tail, bounded=True)
LOGISTIC = Operation(
    name="logistic",
    code=lambda z, tail: (z > 0.0).choose(1.0 - tail, tail),
    slopes=(lambda _, z, tail: _sigmoid_slope(tail), None),
    bounded=True,
    never_negative=True,
)
# This is SciPy's name for the sigmoid.
EXPIT = Operation(name="expit", stands_for=plain_sigmoid, formula=lambda z: z.apply("sigmoid"))


def _tanh(x: Operand) -> Operand:
    """(1 - e) / (1 + e) with e = exp(-2 |x|), and the sign of x."""
    biased, even, odd = _exp_of_minus(abs(x * 2.0))
    less = 1.0 - _power_of_two(biased)
    more = 1.0 + _power_of_two(biased)
    size = less.fma(even, more * odd) / more.fma(even, less * odd)
    return _saturated(abs(x * 2.0), 1.0, size).copysign(x)


TANH = Operation(
    name="tanh",
    stands_for=np.tanh,
    listed_as="tanh",
    code=_tanh,
    cost=COSTLY,
    allows_reciprocal=True,
    slopes=(lambda _, x: _sigmoid_slope((x * 2).apply("tail")) * 4,),
    bounded=True,
)


def _clipped(x: Operand) -> Operand:
    """Beyond these two, exp(x) is infinity or 0 anyway."""
    return (x > 710.0).choose(710.0, (x < -746.0).choose(-746.0, x))


def exp(x: Operand) -> Operand:
    biased, even, odd = _exp_of_minus(-_clipped(x))
    fraction = 1.0 - 2.0 * odd / (even + odd)
    # 2^k comes in two halves, since it can lie outside a float's range while the result does not.
    k = biased - (ROUND + BIAS)
    half = (k * 0.5).floor()
    rest = k - half
    first = _power_of_two(half + (ROUND + BIAS))
    second = _power_of_two(rest + (ROUND + BIAS))
    return fraction * first * second


EXP = Operation(
    name="exp",
    stands_for=np.exp,
    listed_as="exp",
    code=exp,
    cost=COSTLY,
    allows_reciprocal=True,
    slopes=(lambda result, x: result,),
    saturates=True,
    overflows=True,
    never_negative=True,
)


def _expm1(x: Operand) -> Operand:
    """The 1 is subtracted within the fraction, where it cancels exactly for a small x."""
    biased, even, odd = _exp_of_minus(-_clipped(x))
    power = _power_of_two(biased)
    moderate = (power - 1.0).fma(even, -((power + 1.0) * odd)) / (even + odd)
    return (abs(x) < _ONE_IS_LOST).choose(moderate, exp(x) - 1.0)


EXPM1 = Operation(
    name="expm1",
    stands_for=np.expm1,
    listed_as="expm1",
    code=_expm1,
    cost=COSTLY,
    slopes=(lambda _, x: x.apply("exp"),),
    saturates=True,
    overflows=True,
)


def _sinh(x: Operand) -> Operand:
    less = _expm1(abs(x))
    both = (abs(x) < _ONE_IS_LOST).choose(less + less / (less + 1.0), less)
    return (both * 0.5).copysign(x)


def _cosh(x: Operand) -> Operand:
    larger = exp(abs(x))
    return (larger + 1.0 / larger) * 0.5


SINH = Operation(
    name="sinh",
    stands_for=np.sinh,
    listed_as="sinh",
    code=_sinh,
    cost=COSTLY,
    slopes=(lambda _, x: x.apply("cosh"),),
    overflows=True,
)
COSH = Operation(
    name="cosh",
    stands_for=np.cosh,
    listed_as="cosh",
    code=_cosh,
    cost=COSTLY,
    slopes=(lambda _, x: x.apply("sinh"),),
    overflows=True,
    never_negative=True,
)


def log(x: Operand) -> Operand:
    """k log(2) + 2 atanh((m - 1) / (m + 1)), for x = 2^k m with m within a factor sqrt(2) of 1."""
    tiny = x < 2.0**-900  # too small for `mantissa`
    normal = tiny.choose(x * 2.0**100, x)
    m = mantissa(normal)
    k = binary_exponent(normal)
    large = m > math.sqrt(2)
    m = large.choose(m * 0.5, m)
    k = k - tiny.choose(100.0, 0.0) + large.choose(1.0, 0.0)
    s = (m - 1.0) / (m + 1.0)
    series = polynomial(s * s, [2 / n for n in range(21, 0, -2)]) * s
    finite = k.fma(_LN2_HIGH, k.fma(_LN2_LOW, series))
    positive = (x < math.inf).choose(finite, x)
    return (x > 0.0).choose(positive, x.equals(0.0).choose(-math.inf, math.nan))


LOG = Operation(
    name="log",
    stands_for=np.log,
    listed_as="log",
    code=log,
    cost=COSTLY,
    slopes=(lambda _, x: 1 / x,),
    pole=0,
)


def _log1p(x: Operand, rounded: Operand) -> Operand:
    """log(1 + x) from that sum as it was rounded, and from what the rounding has lost."""
    lost = (x - (rounded - 1.0)) / rounded
    return log(rounded) + (abs(x) < 1.0).choose(lost, 0.0)


LOG1P = Operation(
    name="log1p",
    stands_for=np.log1p,
    listed_as="log1p",
    formula=lambda x: x.apply("log1p", x + 1),
    code=_log1p,
    cost=COSTLY,
    slopes=(None, lambda _, x, rounded: 1 / rounded),
    pole=1,
)
SQRT = Operation(
    name="sqrt",
    stands_for=np.sqrt,
    listed_as="sqrt",
    code=lambda x: x.sqrt(),
    slopes=(lambda result, x: 0.5 / result,),
    never_negative=True,
    singular=(0,),
)


def _power(base: Operand, exponent: Operand) -> Operand:
    """exp(exponent log |base|). A negative base needs an integer exponent, which gives the sign."""
    is_one = exponent.equals(0.0) | base.equals(1.0)
    size = is_one.choose(1.0, exp(exponent * log(abs(base))))
    is_integer = exponent.floor().equals(exponent)
    is_even = (exponent * 0.5).floor().equals(exponent * 0.5)
    is_negative = base < 0.0
    signed = is_even.choose(size, -size)
    return is_negative.choose(is_integer.choose(signed, math.nan), size)


def _cheapest_power(base: Node, exponent: Node) -> Node:
    """An exponent that is written in the code can often do without exp and log."""
    if exponent.is_number(0.5):
        return base.apply("sqrt")
    if exponent.is_number(0):
        return base.graph.fill(base.graph.number(1), base.shape)
    if exponent.op == "number" and abs(exponent.value) in range(1, _LONGEST_PRODUCT + 1):
        product = reduce(operator.mul, [base] * int(abs(exponent.value)))
        return product if exponent.value > 0 else 1 / product
    return base.apply("power", exponent)


POWER = Operation(
    name="power",
    stands_for=np.power,
    code=_power,
    cost=COSTLY,
    formula=_cheapest_power,
    # Each is 0 where its first factor is, even if the second is infinite.
    slopes=(
        lambda _, a, b: b.apply("where", b * a.apply("power", b - 1), 0),
        lambda result, a, b: result.apply("where", result * a.apply("log"), 0),
    ),
    saturates=True,
    overflows=True,
    singular=(0,),
)

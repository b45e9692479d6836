"""Elementary functions from exactly rounded operations alone, for the same bits on every CPU.

Each is good to a few units in the last place, and passes a NaN on.
"""

import math
from collections.abc import Callable, Sequence

from adnn.compiler.llvm.vectors import Register, Vector
from adnn.compiler.tracing.values import SATURATION

_ROUND = 1.5 * 2.0**52  # Adding it rounds to an integer, and leaves that in the low bits.
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1.4426950408889634, 0.6931471805599453, 2.3190468138462996e-17
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
_ONE_BITS, _FRACTION_BITS = 1023 << 52, 2**52 - 1
GOLDEN = 0x9E3779B97F4A7C15


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Horner's rule, from the highest power down."""
    total = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total.fma(x, coefficient)
    return total


def _decay(size: Vector) -> tuple[Vector, Vector, Vector]:
    """(biased, even, odd) with exp(-size) = 2^k (even - odd) / (even + odd).

    `biased` holds k + 1023 in its low bits. The fraction is the [6/6] Pade approximant of exp(-r)
    for |r| <= log(2) / 2, which lets a caller share its division.
    """
    biased = size.fma(-_LOG2_E, _ROUND + 1023)
    k = biased - (_ROUND + 1023)
    r = k.fma(_LN2_LOW, k.fma(_LN2_HIGH, size))
    square = r * r
    even = (square + 840.0).fma(square, 75600.0).fma(square, 665280.0)
    return biased, even, _polynomial(square, (42.0, 10080.0, 332640.0)) * r


def _power_of_two(biased: Vector) -> Vector:
    return (biased.reinterpreted() << 52).reinterpreted()


def _saturated(size: Vector, limit: float, otherwise: Vector) -> Vector:
    """Past SATURATION, `_decay` gives nonsense, which this discards."""
    return (size.like(SATURATION) <= size).choose(limit, otherwise)


def tail(z: Vector) -> Vector:
    """1 / (1 + exp(|z|)): how far the sigmoid is from 0 or 1."""
    biased, even, odd = _decay(abs(z))
    top = (even - odd) * _power_of_two(biased)
    return _saturated(abs(z), 0.0, top / (top + (even + odd)))


def tanh(x: Vector) -> Vector:
    biased, even, odd = _decay(abs(x * 2.0))
    less, more = 1.0 - _power_of_two(biased), 1.0 + _power_of_two(biased)
    size = less.fma(even, more * odd) / more.fma(even, less * odd)
    return _saturated(abs(x * 2.0), 1.0, size).call("copysign", x)


def exp(x: Vector) -> Vector:
    bounded = (x > 710.0).choose(710.0, (x < -746.0).choose(-746.0, x))
    biased, even, odd = _decay(-bounded)
    fraction = 1.0 - 2.0 * odd / (even + odd)
    # In two halves, since 2^k alone can lie outside the range that the result is in.
    k = biased - (_ROUND + 1023)
    half = (k * 0.5).call("floor")
    first, second = (_power_of_two(part + (_ROUND + 1023)) for part in (half, k - half))
    return fraction * first * second


def log(x: Vector) -> Vector:
    """k log(2) + 2 atanh((m - 1) / (m + 1)), for x = 2^k m with m within a factor sqrt(2) of 1."""
    tiny = x < 2.0**-900
    normal = tiny.choose(x * 2.0**100, x)
    m, k = mantissa(normal), binary_exponent(normal)
    large = m > math.sqrt(2)
    m, k = large.choose(m * 0.5, m), k - tiny.choose(100.0, 0.0) + large.choose(1.0, 0.0)
    s = (m - 1.0) / (m + 1.0)
    series = _polynomial(s * s, [2 / n for n in range(21, 0, -2)]) * s
    finite = k.fma(_LN2_HIGH, k.fma(_LN2_LOW, series))
    positive = (x < math.inf).choose(finite, x)
    return (x > 0.0).choose(positive, x.equals(0.0).choose(-math.inf, math.nan))


def power(base: Vector, exponent: Vector) -> Vector:
    is_one = exponent.equals(0.0) | base.equals(1.0)
    size = is_one.choose(1.0, exp(exponent * log(abs(base))))
    is_integer = exponent.call("floor").equals(exponent)
    is_even = (exponent * 0.5).call("floor").equals(exponent * 0.5)
    return (base < 0.0).choose(is_integer.choose(is_even.choose(size, -size), math.nan), size)


def _sine(x: Vector, quarter_turns: int) -> Vector:
    """sin(x + quarter_turns pi / 2) by Taylor series, after taking out multiples of pi / 2."""
    biased = x.fma(2 / math.pi, _ROUND)
    r = x
    for part in _HALF_PI:
        r = (biased - _ROUND).fma(-part, r)
    r = (abs(r) > 1.0).choose(0.0, r)  # Beyond 1e15 no digit of the angle is left.
    terms = [(-1) ** (n // 2) / math.factorial(n) for n in range(18)]
    sine, cosine = _polynomial(r * r, terms[17::-2]) * r, _polynomial(r * r, terms[16::-2])
    quadrant = biased.reinterpreted() + quarter_turns
    size = (quadrant & 1).equals(0).choose(sine, cosine)
    return (quadrant & 2).equals(0).choose(size, -size)


def arctan2(y: Vector, x: Vector) -> Vector:
    """The Taylor series of arctan within pi / 8 of 0, from which any angle follows by symmetry."""
    steep = abs(y) > abs(x)
    ratio = steep.choose(abs(x), abs(y)) / steep.choose(abs(y), abs(x))
    ratio = y.equals(0.0).choose(abs(x).equals(abs(x)).choose(0.0, x), ratio)
    ratio = (abs(y).equals(math.inf) & abs(x).equals(math.inf)).choose(1.0, ratio)
    far = ratio > math.sqrt(2) - 1
    s = far.choose((ratio - 1.0) / (ratio + 1.0), ratio)
    angle = _polynomial(s * s, [(-1) ** n / (2 * n + 1) for n in range(20, -1, -1)]) * s
    angle = far.choose(angle + math.pi / 4, angle)
    angle = steep.choose(math.pi / 2 - angle, angle)
    return (x.reinterpreted() < 0).choose(math.pi - angle, angle).call("copysign", y)


def remainder(a: Vector, b: Vector) -> Vector:
    """a % b, with the sign of b and the very bits that NumPy gives."""
    quotient = (a / b).call("floor")
    rest = Register((-quotient).fma(b, a))
    with a.code.if_then(((abs(quotient) > 2.0**52) | abs(b).equals(math.inf)).any(), likely=False):
        rest.store(a % b)
    # The rest has the wrong sign if the quotient was rounded up to an integer, or after fmod.
    wrong_sign = rest.load() * b.like(1.0).call("copysign", b) < 0.0
    return wrong_sign.choose(rest.load() + b, rest.load()).call("copysign", b)


def _mix(bits: Vector) -> Vector:
    """As `adnn.base.streams.mix`."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def noise(key: Vector, time: Vector, draw: int) -> Vector:
    """A standard normal number (Box-Muller) that depends on nothing but its three arguments."""
    count = ((time + 2.0**52).reinterpreted() & _FRACTION_BITS) + ((draw << 40) + 1)
    first = _mix(key.reinterpreted() + count * GOLDEN)
    radius, angle = (
        ((bits >> 12) | _ONE_BITS).reinterpreted() - (1 - 2.0**-53)
        for bits in (first, _mix(first + GOLDEN))
    )
    return (log(radius) * -2.0).call("sqrt") * _sine(angle * (2 * math.pi), 1)


def mantissa(x: Vector) -> Vector:
    """m, for x = 2^k m with m from 1 to 2. What is next to nothing becomes 0."""
    m = ((x.reinterpreted() & _FRACTION_BITS) | _ONE_BITS).reinterpreted()
    return (x < 1e-300).choose(0.0, (x < math.inf).choose(m, math.nan))


def binary_exponent(x: Vector) -> Vector:
    """k, for a positive x = 2^k m."""
    return ((x.reinterpreted() >> 52) | ((1023 + 52) << 52)).reinterpreted() - (2.0**52 + 1023)


def _extreme(first: Vector, second: Vector, first_wins: Vector) -> Vector:
    return (first_wins | ~first.equals(first)).choose(first, second)


def maximum(a: Vector, b: Vector) -> Vector:
    return _extreme(a, b, b <= a)


# The graph's operations that work neuron by neuron.
OPERATIONS: dict[str, Callable[..., Vector]] = {
    "add": lambda a, b: a + b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "negative": lambda a: -a,
    "fma": Vector.fma,
    "fill": lambda a: a,
    "absolute": abs,
    "sqrt": lambda a: a.call("sqrt"),
    "less": lambda a, b: (a < b).choose(1.0, 0.0),
    "less_equal": lambda a, b: (a <= b).choose(1.0, 0.0),
    "equal": lambda a, b: a.equals(b).choose(1.0, 0.0),
    "where": lambda test, yes, no: test.equals(0.0).choose(no, yes),
    "minimum": lambda a, b: _extreme(a, b, a <= b),
    "maximum": maximum,
    "floor": lambda a: a.call("floor"),
    "remainder": remainder,
    "arctan2": arctan2,
    "mantissa": mantissa,
    "binary_exponent": binary_exponent,
    "tail": tail,
    "logistic": lambda z, its_tail: (z > 0.0).choose(1.0 - its_tail, its_tail),
    "tanh": tanh,
    "exp": exp,
    "log": log,
    "power": power,
    "sin": lambda a: _sine(a, 0),
    "cos": lambda a: _sine(a, 1),
}

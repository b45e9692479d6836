"""The parts of a 64-bit float, and other tools from which the functions' code is built.

A float's lowest 52 bits are its fraction. The 11 above them hold its exponent, plus a bias.
"""

import math
from collections.abc import Sequence

from adnn.compiler.tracing.operations.operand import AnyOperand, Operand
from adnn.compiler.tracing.operations.record import Operation

BIAS = 1023
FRACTION_BITS = 2**52 - 1
BITS_OF_ONE = BIAS << 52
ROUND = 1.5 * 2.0**52  # Adding it rounds to an integer, and leaves that in the low bits.


def polynomial(x: Operand, coefficients: Sequence[float]) -> Operand:
    """Horner's rule. The coefficients go from the highest power down."""
    total = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total.fma(x, coefficient)
    return total


def leading_digits(x: AnyOperand) -> AnyOperand:
    """m, for a positive and ordinary x = 2^k m with m from 1 to 2."""
    return ((x.reinterpreted() & FRACTION_BITS) | BITS_OF_ONE).reinterpreted()


def mantissa(x: AnyOperand) -> AnyOperand:
    """The same for any x of 0 or more. It is 0 for x below 1e-300, and NaN for infinity."""
    return (x < 1e-300).choose(0.0, (x < math.inf).choose(leading_digits(x), math.nan))


def binary_exponent(x: AnyOperand) -> AnyOperand:
    """k, for a positive x = 2^k m."""
    # An integer in the low bits of 2^52 adds itself to that float.
    biased = ((x.reinterpreted() >> 52) | ((BIAS + 52) << 52)).reinterpreted()
    return biased - (2.0**52 + BIAS)


# A long product of growth factors is kept as these two, which neither overflow nor underflow.
MANTISSA = Operation(name="mantissa", code=mantissa)
BINARY_EXPONENT = Operation(name="binary_exponent", code=binary_exponent)

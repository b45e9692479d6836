"""The growth of a single tangent vector, with neither a root nor a division in its step.

Nothing is orthogonalised against such a vector, so it need not have the length 1. Each step reads
it times a FACTOR, which is the power of two that brings its length to between 1 and 2. That changes
none of its digits. Its length is taken only when the engine may want it, so no result depends on
how the steps are cut into stretches.

From `take_up` to `measure`, its VITAL cell alone tells whether it is alive. That holds its squared
length, until this has collapsed or is not finite. After `measure`, its cells mean the same as those
of the vectors in `gram_schmidt.py`.
"""

import math

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.function import Function
from adnn.compiler.llvm.gram_schmidt import squared_length
from adnn.compiler.llvm.vectors import Vector
from adnn.compiler.tracing.operations.floats import (
    BIAS,
    BITS_OF_ONE,
    FRACTION_BITS,
    binary_exponent,
)
from adnn.compiler.tracing.programs import COLLAPSED, Program

# The bits of a square from 1 to 4, taken from this and halved, have the exponent of 1.
_INVERTS = ((3 * BIAS + 2) << 52) - 1 - 2**64  # as a signed integer


def take_up(function: Function) -> None:
    """Begin a stretch of steps. The engine may have given the vector another SCALE."""
    vector = function.tangent
    scale = (vector + at.SCALE).load()
    (vector + at.FACTOR).store(_rounded_up(scale))
    (vector + at.VITAL).store((scale > 0.0).choose(1.0, 0.0))


def rescale(function: Function, tangent: Program) -> None:
    """Finish a step, whose update has multiplied the vector by the Jacobian."""
    vector = function.tangent
    square, before = squared_length(function, vector, tangent), (vector + at.VITAL).load()
    factor = ((_INVERTS - square.reinterpreted()) >> 53 << 52).reinterpreted()
    (vector + at.FACTOR).store(factor)  # No test delays it, so a dead vector is rescaled too.
    (vector + at.POWER).store((vector + at.POWER).load() - binary_exponent(factor))
    if_finite = square.fma(0.0, square)  # and otherwise NaN
    (vector + at.VITAL).store((before > COLLAPSED).choose(if_finite, before))


def measure(function: Function, tangent: Program) -> None:
    """Give the vector its SCALE and its MANTISSA, and record its growth.

    That growth is right only if it had its SCALE one step before.
    """
    vector = function.tangent
    scale, first_scale, factor, mantissa, vital = (
        (vector + cell).load()
        for cell in (at.SCALE, at.FIRST_SCALE, at.FACTOR, at.MANTISSA, at.VITAL)
    )
    length = squared_length(function, vector, tangent).sqrt()
    alive, if_dead = vital > COLLAPSED, (vital <= COLLAPSED).choose(0.0, math.nan)
    growth = alive.choose(length * _over_rounded_up(scale), if_dead)
    (function.record + function.layout.lengths_at).store(growth)
    (vector + at.SCALE).store(alive.choose(1.0 / length, 0.0))
    so_far = length * factor * _over_rounded_up(first_scale)
    (vector + at.MANTISSA).store(alive.choose(so_far, mantissa * if_dead))


def _rounded_up(scale: Vector) -> Vector:
    """To a power of two. 0 stays 0.

    For a SCALE from `measure` this is the very FACTOR that POWER has counted, since no rounding of
    the root or the quotient takes a square from 1 to just below 4 out of the range (0.5, 1].
    """
    return ((scale.reinterpreted() + FRACTION_BITS) & ~FRACTION_BITS).reinterpreted()


def _over_rounded_up(scale: Vector) -> Vector:
    """The quotient, which is exact and needs no division."""
    power = _rounded_up(scale).reinterpreted() - BITS_OF_ONE
    return (scale.reinterpreted() - power).reinterpreted()

"""The numbers of `net.noise()`. Each is a hash of its neuron's key and the time, with no state."""

import math

from adnn.compiler.tracing.operations.angles import cos
from adnn.compiler.tracing.operations.exponentials import log
from adnn.compiler.tracing.operations.floats import BITS_OF_ONE, FRACTION_BITS
from adnn.compiler.tracing.operations.operand import Operand
from adnn.compiler.tracing.operations.record import COSTLY, Operation

_GOLDEN = 0x9E3779B97F4A7C15  # the increment of SplitMix64


def _mix(bits: Operand) -> Operand:
    """As `adnn.base.streams.mix`."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _uniform(bits: Operand) -> Operand:
    """A float strictly between 0 and 1, from the highest 52 bits."""
    from_one_to_two = ((bits >> 12) | BITS_OF_ONE).reinterpreted()
    return from_one_to_two - (1 - 2.0**-53)


def _noise(key: Operand, time: Operand, draw: int) -> Operand:
    """A standard normal number (Box-Muller). `draw` counts the calls of net.noise() in a step."""
    time_as_integer = (time + 2.0**52).reinterpreted() & FRACTION_BITS
    count = time_as_integer + ((draw << 40) + 1)
    first = _mix(key.reinterpreted() + count * _GOLDEN)
    second = _mix(first + _GOLDEN)
    for_radius, for_angle = _uniform(first), _uniform(second)
    return (log(for_radius) * -2.0).sqrt() * cos(for_angle * (2 * math.pi))


NOISE = Operation(name="noise", code=_noise, cost=COSTLY)

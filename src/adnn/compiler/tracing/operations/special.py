"""SciPy's error function."""

import math
from typing import Any

import numpy as np

from adnn.compiler.tracing.operations.exponentials import exp
from adnn.compiler.tracing.operations.floats import polynomial
from adnn.compiler.tracing.operations.operand import Operand
from adnn.compiler.tracing.operations.record import COSTLY, Operation

_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)
# The Taylor series in the square of the argument, from the highest power down.
_NEAR_ZERO = [
    _SLOPE_AT_ZERO * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(17, -1, -1)
]
# (1 - erf(x)) exp(x * x) for x from 1 to 6, as a polynomial in (x - 3) / (x + 3). It interpolates
# at the Chebyshev nodes, and is off by 1e-17 at most.
_TAIL = (
    1.2801900862962662e-06,
    2.023603179641757e-06,
    -8.008021319412685e-06,
    -1.284889451252353e-05,
    6.406182073530546e-05,
    4.525472635483354e-05,
    -0.0005970623517093284,
    0.0007077464443901538,
    0.004269136347508256,
    -0.024392499318273194,
    0.07166583719774874,
    -0.15011593650078744,
    0.24560380171233195,
    -0.32623356004303716,
    0.17900115118138996,
)
_SATURATION = 6.0  # From here on, erf rounds to 1.


def _plain_erf(x: Any) -> Any:
    """Planning must not load SciPy, whose function a model calls."""
    return np.vectorize(math.erf)(x)


def _erf(x: Operand) -> Operand:
    size = (abs(x) > _SATURATION).choose(_SATURATION, abs(x))
    small = polynomial(size * size, _NEAR_ZERO) * size
    large = 1.0 - exp(-(size * size)) * polynomial((size - 3.0) / (size + 3.0), _TAIL)
    return (size < 1.0).choose(small, large).copysign(x)


ERF = Operation(
    name="erf",
    stands_for=_plain_erf,
    listed_as="erf",
    code=_erf,
    cost=3 * COSTLY,
    slopes=(lambda _, x: (-(x * x)).apply("exp") * _SLOPE_AT_ZERO,),
    bounded=True,
)

"""Sums, products and quotients.

Unlike the other families, these are also known by name to the code that simplifies a graph and
that reasons about the size and the sign of its values.
"""

import operator

import numpy as np

from adnn.compiler.tracing.operations.record import Operation

ADD = Operation(
    name="add",
    stands_for=np.add,
    code=operator.add,
    slopes=(lambda *_: 1, lambda *_: 1),
)
MULTIPLY = Operation(
    name="multiply",
    stands_for=np.multiply,
    code=operator.mul,
    slopes=(lambda _, a, b: b, lambda _, a, b: a),
)
DIVIDE = Operation(
    name="divide",
    stands_for=np.divide,
    code=operator.truediv,
    slopes=(lambda _, a, b: 1 / b, lambda result, a, b: -(result / b)),
    pole=1,
)
NEGATIVE = Operation(
    name="negative",
    stands_for=np.negative,
    code=operator.neg,
    slopes=(lambda *_: -1,),
)
# a * b + c, rounded once.
FMA = Operation(
    name="fma",
    code=lambda a, b, c: a.fma(b, c),
    slopes=(lambda _, a, b, c: b, lambda _, a, b, c: a, lambda *_: 1),
)

SUBTRACT = Operation(name="subtract", stands_for=np.subtract, formula=lambda a, b: a + -b)
POSITIVE = Operation(name="positive", stands_for=np.positive, formula=lambda a: a)
SQUARE = Operation(name="square", stands_for=np.square, formula=lambda a: a * a)

"""Comparisons and logic. They give 1 or 0, and take any number but 0 as true."""

import numpy as np

from adnn.compiler.tracing.operations.record import Operation

LESS = Operation(
    name="less",
    stands_for=np.less,
    code=lambda a, b: (a < b).choose(1.0, 0.0),
    bounded=True,
    jump=lambda a, b: (a, b),
)
LESS_EQUAL = Operation(
    name="less_equal",
    stands_for=np.less_equal,
    code=lambda a, b: (a <= b).choose(1.0, 0.0),
    bounded=True,
    jump=lambda a, b: (a, b),
)
EQUAL = Operation(
    name="equal",
    stands_for=np.equal,
    code=lambda a, b: a.equals(b).choose(1.0, 0.0),
    bounded=True,
    jump=lambda a, b: (a, b),
)

GREATER = Operation(
    name="greater",
    stands_for=np.greater,
    formula=lambda a, b: b.apply("less", a),
)
GREATER_EQUAL = Operation(
    name="greater_equal",
    stands_for=np.greater_equal,
    formula=lambda a, b: b.apply("less_equal", a),
)
NOT_EQUAL = Operation(
    name="not_equal",
    stands_for=np.not_equal,
    formula=lambda a, b: 1 - a.apply("equal", b),
)
LOGICAL_NOT = Operation(
    name="logical_not",
    stands_for=np.logical_not,
    formula=lambda a: a.apply("equal", 0),
)
LOGICAL_AND = Operation(
    name="logical_and",
    stands_for=np.logical_and,
    formula=lambda a, b: a.apply("where", 1 - b.apply("equal", 0), 0),
)
LOGICAL_OR = Operation(
    name="logical_or",
    stands_for=np.logical_or,
    formula=lambda a, b: a.apply("where", 1, 1 - b.apply("equal", 0)),
)

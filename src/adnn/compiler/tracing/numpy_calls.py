"""A call of an elementwise NumPy function as a node of a graph, with the type that NumPy gives it.

A kernel computes with 64-bit floats alone. The types are followed so that true and false combine
as they do in NumPy, and so that what NumPy would compute differently can be refused.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import Node
from adnn.compiler.tracing.operations.table import OPERATIONS

PYTHON_TYPES = (bool, int, float)  # A real parameter is a Python float, and net.time an int.
_LISTED = ", ".join(record.listed_as for record in OPERATIONS.values() if record.listed_as)
_SUPPORTED = (
    f"{_LISTED}, clip, where, roll, outer, concatenate, stack, sum, mean, var, std, min and max"
)
# What NumPy makes of these functions when all their arguments are true or false.
_ON_BOOLEANS = {
    "bitwise_and": "logical_and",
    "multiply": "logical_and",
    "minimum": "logical_and",
    "bitwise_or": "logical_or",
    "add": "logical_or",
    "maximum": "logical_or",
    "bitwise_xor": "not_equal",
    "invert": "logical_not",
}
# Python and NumPy disagree on these, and a parameter may be a number of either.
_AMBIGUOUS = {
    "add": "True + True is 2 in Python and True in NumPy; write 1.0 * (a > 0) + (b > 0) to "
    "count, or use |",
    "invert": "~True is -2 in Python and False in NumPy; turn the comparison round, or use "
    "np.logical_not",
}


def unsupported(name: str, varies: bool) -> UntraceableError:
    """The refusal of a function. `setup` runs before the first step, so it helps with constants."""
    fix = "" if varies else "; this value is constant in a run, so setup() can compute it"
    return UntraceableError(f"{name} is not supported; use {_SUPPORTED}{fix}")


def is_boolean(kind: type) -> bool:
    return kind in (bool, np.bool_)


def elementwise(
    name: str, nodes: Sequence[Node], kinds: Sequence[type], by_operator: bool
) -> tuple[Node, type]:
    """The result of np.<name> on these nodes of these types, and its type.

    `by_operator` says that the model wrote an operator, such as +. Python then computes the result
    without NumPy if all the operands are its own numbers.
    """
    in_python = by_operator and all(kind in PYTHON_TYPES for kind in kinds)
    if all(map(is_boolean, kinds)):
        if in_python and name in _AMBIGUOUS:
            raise UntraceableError(_AMBIGUOUS[name])
        name = _ON_BOOLEANS.get(name, name)

    operation = OPERATIONS.get(name)
    if operation is None or operation.stands_for is None:
        if name in _ON_BOOLEANS:
            raise UntraceableError("&, |, ^ and ~ take comparisons only, as in (u > 0) & (v > 0)")
        raise unsupported(f"np.{name}", any(node.varies for node in nodes))

    sample = _result_for_ones(name, tuple(kinds))
    if _is_narrow(sample.dtype) and operation.selects is None:  # A selection computes nothing.
        raise UntraceableError(
            f"NumPy computes this {name} as {sample.dtype}, which wraps round or loses digits; "
            "convert the argument with .astype(float)"
        )
    kind = type(sample.item()) if in_python else sample.dtype.type
    if operation.formula is not None:
        return operation.formula(*nodes), kind
    return nodes[0].graph.apply(name, *nodes), kind


@cache
def _result_for_ones(name: str, kinds: tuple[type, ...]) -> np.ndarray:
    """What NumPy gives for a 1 of each type, which shows the type of the result."""
    function = getattr(np, name, np.tanh)  # What NumPy lacks, such as a sigmoid, has tanh's types.
    ones = [kind(1) for kind in kinds]
    try:
        with np.errstate(all="ignore"):
            return np.asarray(function(*ones))
    except TypeError:  # NumPy does not subtract or negate booleans. Here they count as 0 and 1.
        return np.asarray(1)


def _is_narrow(dtype: np.dtype) -> bool:
    """Whether it is unsigned, or is a number of fewer than 32 bits."""
    return dtype.kind == "u" or (dtype.kind != "b" and dtype.itemsize < 4)

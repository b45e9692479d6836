"""Every operation's record, by name."""

from adnn.compiler.tracing.graph import Node
from adnn.compiler.tracing.operations import (
    angles,
    arithmetic,
    comparisons,
    exponentials,
    floats,
    noise,
    piecewise,
    special,
)
from adnn.compiler.tracing.operations.record import Operation

# The message that lists the supported functions has this order.
FAMILIES = (arithmetic, comparisons, exponentials, angles, piecewise, special, floats, noise)
OPERATIONS = {
    record.name: record
    for family in FAMILIES
    for record in vars(family).values()
    if isinstance(record, Operation)
}
_NOT_ELEMENTWISE = Operation(name="")


def operation_of(node: Node) -> Operation:
    """A node's record. A leaf, a sum and the like have none, and get one with every default."""
    return OPERATIONS.get(node.op, _NOT_ELEMENTWISE)

"""The record that says all that the compiler needs to know of an elementwise operation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adnn.compiler.tracing.graph import Node

COSTLY = 20  # the cost of a function such as exp, which takes about that many instructions


@dataclass(frozen=True, kw_only=True)
class Operation:
    """An operation either has `code` and `slopes`, or is a `formula` of others.

    `code` is a function of Operands. The other functions take and give nodes of a graph, and may
    give a plain number for a node. Arguments are counted from 0.
    """

    name: str  # NumPy's own, such as "absolute" for np.abs. Digests of equations include it.
    # The function that a model calls. It is None for an operation that only the compiler uses.
    stands_for: Callable[..., Any] | None = None
    listed_as: str = ""  # its name in the message that lists the functions that a model may use

    # How it is computed.

    code: Callable[..., Any] | None = None
    cost: int = 1  # roughly, in instructions. It decides no result.
    # From the arguments to the result, for a call that is not simply one node of this name.
    formula: Callable[..., Node] | None = None
    # The same, for a node that stays whole in the equations, and is split up before compiling.
    lowered: Callable[..., Node] | None = None
    # Whether an argument u / c may become the faster u * (1 / c), whose last digit can differ.
    allows_reciprocal: bool = False

    # Its derivative. With neither of these two it is 0.

    # For each argument, the partial derivative as a function of (result, *arguments), or None if
    # it is 0.
    slopes: tuple[Callable[..., Node | float] | None, ...] = ()
    # For a result that is one of the last two arguments, whose derivative it then has: from
    # (result, *arguments) to a node that is not 0 where it is the first of the two.
    selects: Callable[..., Node] | None = None

    # Where it is large or singular. singularities.py needs this to find infinity times zero.

    bounded: bool = False  # as sin is, whatever its arguments are
    saturates: bool = False  # Though not bounded, it can be finite at infinity, as exp(-inf) is.
    overflows: bool = False  # for arguments of a moderate size, as exp(1000) does
    never_negative: bool = False
    # A singular point must lie at an argument's 0. For one elsewhere, as log(1 + u) has, let the
    # `formula` pass the distance from it as a further argument.
    pole: int | None = None  # the argument at whose 0 the result is infinite
    # The arguments at whose common 0 the result can be finite while its slope is not.
    singular: tuple[int, ...] = ()

    # Where it jumps. The engine must know, since a state that converges can still cross a jump.

    # From the arguments to (value, level), where it jumps as that value passes that level.
    jump: Callable[..., tuple[Node, Node | float]] | None = None
    continuous_if: Callable[..., bool] | None = None  # whether these arguments rule the jump out

    @property
    def is_flat(self) -> bool:
        """Whether its derivative is 0 everywhere."""
        return not self.slopes and self.selects is None

    @property
    def is_stepwise(self) -> bool:
        """Whether it changes only by jumps, as a comparison does."""
        return self.is_flat and self.jump is not None

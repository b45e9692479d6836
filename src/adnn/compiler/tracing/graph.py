"""Expression graphs. Equal subexpressions are one node.

A node is a leaf, one of the elementwise operations in operations/, or one of those that have a
method of `Graph`, such as `sum`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from adnn.compiler.tracing.shapes import Shape

# A `number` is written in the code, an `input` is constant within a run, and a `variable` changes.
LEAVES = ("number", "input", "variable")
# These go by the places of entries, in arrays of any shape.
OF_ARRAYS = ("take", "spread", "concatenate", "matmul")
# Their result at one entry depends on others. Every other operation works entry by entry.
ACROSS = ("sum", "largest", "pick", "gather", "roll", "project", "expand", "weights", *OF_ARRAYS)
# The variables that are not the state's. A dot keeps them apart from any name of a user's.
OUTPUT = "net.x"
TIME = "net.time"
MEMBERS = "net.members"  # how many neurons each place in a row stands for; 0 for padding
QUICK = "quick"  # the value of a sum from `Graph.quick_sum`


class Series(NamedTuple):
    """An array with a row for each time."""

    table: int  # its place among a recording's tables
    rows: int
    repeats: bool


class Strided(NamedTuple):
    """A view of an array: its entry (i, j) is the entry first + i strides[0] + j strides[1]."""

    first: int
    strides: tuple[int, ...]


class SharedMatrix(NamedTuple):
    """A matrix that is the same in all runs of a batch, so that they need no copies of it."""

    name: str  # "weights", "weights[<key>]" for one of several, or that of a plain array
    transposed: bool = False

    @property
    def is_weights(self) -> bool:
        return self.name.startswith("weights")


WEIGHTS = SharedMatrix("weights")


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """The result of one operation. A comparison gives 1 or 0."""

    graph: "Graph"
    op: str
    args: tuple["Node", ...]
    value: Any  # what its method of Graph is given beside nodes, such as a name or an axis
    shape: Shape
    varies: bool  # from step to step
    serial: int  # counts the nodes as they are made, so it is larger than its arguments'

    def apply(self, op: str, *others: "Node | float") -> "Node":
        return self.graph.apply(op, self, *others)

    def is_number(self, number: float) -> bool:
        return self.op == "number" and self.value == number

    def __add__(self, other: "Node | float") -> "Node":
        return self.apply("add", other)

    def __sub__(self, other: "Node | float") -> "Node":
        return self + -other

    def __rsub__(self, other: float) -> "Node":
        return -self + other

    def __mul__(self, other: "Node | float") -> "Node":
        return self.apply("multiply", other)

    def __truediv__(self, other: "Node | float") -> "Node":
        return self.apply("divide", other)

    def __rtruediv__(self, other: float) -> "Node":
        return self.graph.apply("divide", other, self)

    def __neg__(self) -> "Node":
        return self.apply("negative")


class Graph:
    """Makes nodes, and gives the existing one when it is asked for the same again."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def _node(self, op: str, args: tuple[Node, ...], value: Any, shape: Shape) -> Node:
        key = (op, args, repr(value), shape)  # As text, 0 differs from -0 and NaN equals NaN.
        if key not in self._nodes:
            varies = op == "variable" or any(arg.varies for arg in args)
            self._nodes[key] = Node(self, op, args, value, shape, varies, len(self._nodes))
        return self._nodes[key]

    def copies(self, roots: Iterable[Node]) -> dict[Node, Node]:
        """Make another graph's nodes here, in an order that follows only from their connections.

        It goes level by level, so that a CPU finds independent operations side by side.
        """
        level: dict[Node, int] = {}
        for node in _places(roots):
            level[node] = 1 + max((level[arg] for arg in node.args), default=0)
        new: dict[Node, Node] = {}
        for node in sorted(level, key=level.__getitem__):
            args = tuple(new[arg] for arg in node.args)
            new[node] = self._node(node.op, args, node.value, node.shape)
        return new

    def number(self, number: float) -> Node:
        return self._node("number", (), float(number), Shape.ONE)

    def as_node(self, value: Node | float) -> Node:
        return value if isinstance(value, Node) else self.number(value)

    def input(self, name: str, shape: Shape = Shape.ONE) -> Node:
        return self._node("input", (), name, shape)

    def variable(self, name: str, shape: Shape = Shape.NEURON) -> Node:
        return self._node("variable", (), name, shape)

    def apply(self, op: str, *given: Node | float, value: Any = None) -> Node:
        """An operation that works entry by entry. One number serves for every entry."""
        args = tuple(map(self.as_node, given))
        if op in ("add", "multiply"):
            neutral = 0 if op == "add" else 1
            if args[0].is_number(neutral):
                return args[1]
            if args[1].is_number(neutral):
                return args[0]
        if op == "negative" and args[0].op == "negative":
            return args[0].args[0]
        if op == "negative" and args[0].op == "number":
            return self.number(-args[0].value)
        shape = common_shape(args)
        if not shape.is_matrix:
            return self._node(op, args, value, shape)
        spreads = {(arg.op, arg.value) for arg in args if arg.shape.is_matrix}
        if spreads in ({("spread", 0)}, {("spread", 1)}):  # One row or column serves for all.
            vectors = (arg.args[0] if arg.op == "spread" else arg for arg in args)
            return self.spread(self.apply(op, *vectors, value=value), spreads.pop()[1], shape)
        return self._node(op, args, value, shape)

    def fill(self, node: Node, shape: Shape) -> Node:
        """One number, repeated for every entry."""
        return node if node.shape is shape else self._node("fill", (node,), None, shape)

    def spread(self, vector: Node, axis: int, shape: Shape) -> Node:
        """The matrix with this vector in every column for the axis 0, or in every row for 1."""
        if vector.shape is Shape.ONE:
            return self.fill(vector, shape)
        return self._node("spread", (vector,), axis, shape)

    def sum(self, node: Node, axis: int | None = None) -> Node:
        """Of all entries, or along one axis of a matrix."""
        return self._total("sum", node, axis)

    def quick_sum(self, node: Node) -> Node:
        """Like `sum`, but a zero may have either sign. For one neuron that saves the addition."""
        if node.shape is not Shape.NEURON:
            return self.sum(node)
        return self._node("sum", (node,), QUICK, Shape.ONE)

    def largest(self, node: Node, axis: int | None = None) -> Node:
        return self._total("largest", node, axis)

    def _total(self, op: str, node: Node, axis: int | None) -> Node:
        if node.shape is Shape.ONE:
            return node
        if not node.shape.is_matrix:
            return self._node(op, (node,), None, Shape.ONE)
        if axis is None:
            return self._total(op, self._total(op, node, 1), None)
        return self._node(op, (node,), axis, node.shape.along(1 - axis))

    def gather(self, node: Node, indices: Node, shared: bool) -> Node:
        """node.flat[indices]. They are `shared` if they are the same in every run."""
        return self._node("gather", (node, indices), shared, indices.shape)

    def roll(self, node: Node, first: int) -> Node:
        """A row over the neurons from its entry `first` on, and round to that again."""
        return self._node("roll", (node,), first, node.shape)

    def take(self, node: Node, strided: Strided, shape: Shape) -> Node:
        if node.shape is Shape.ONE:
            return self.fill(node, shape)
        return self._node("take", (node,), strided, shape)

    def concatenate(self, nodes: Iterable[Node], shape: Shape) -> Node:
        """The entries of one node after those of another."""
        return self._node("concatenate", tuple(nodes), None, shape)

    def matmul(self, left: Node, right: Node) -> Node:
        """The product of two matrices."""
        return self._node(
            "matmul", (left, right), None, Shape(left.shape.dims[0], right.shape.dims[1])
        )

    def series(self, series: Series, shape: Shape) -> Node:
        """The series' row for the present time."""
        return self._node("series", (self.variable(TIME, Shape.ONE),), series, shape)

    def pick(self, node: Node, which: int) -> Node:
        """One entry. For a neuron, `which` is a place in the list of those that are picked."""
        if node.op == "fill":
            return node.args[0]
        return node if node.shape is Shape.ONE else self._node("pick", (node,), which, Shape.ONE)

    def project(self, matrix: str, node: Node) -> Node:
        """matrix @ node, for a matrix with a row per pattern."""
        return self._node("project", (self.fill(node, Shape.NEURON),), matrix, Shape.PATTERN)

    def expand(self, matrix: str, node: Node) -> Node:
        """node @ matrix."""
        return self._node("expand", (self.fill(node, Shape.PATTERN),), matrix, Shape.NEURON)

    def weights(self, node: Node, matrix: Any = None, shape: Shape = Shape.NEURON) -> Node:
        """w @ node, before `weight_scale`; or the product with another `matrix` that runs share."""
        return self._node("weights", (node,), None if matrix == WEIGHTS else matrix, shape)

    def with_args(self, node: Node, args: Iterable[Node]) -> Node:
        """The same operation on other arguments."""
        args = tuple(args)
        if args == node.args:
            return node
        if node.op == "fill":
            return self.fill(args[0], node.shape)
        if node.op == "pick":
            return self.pick(args[0], node.value)
        if node.op == "spread":
            return self.spread(args[0], node.value, node.shape)
        if node.op in (*ACROSS, "series"):
            filled = (self.fill(new, old.shape) for new, old in zip(args, node.args, strict=True))
            return self._node(node.op, tuple(filled), node.value, node.shape)
        return self.apply(node.op, *args, value=node.value)


def common_shape(nodes: Iterable[Node]) -> Shape:
    """The shape of the rows among these nodes, or ONE if there is none."""
    return next((node.shape for node in nodes if node.shape is not Shape.ONE), Shape.ONE)


def matrix_of(product: Node) -> SharedMatrix:
    """What a node of the operation `weights` multiplies by."""
    return product.value or WEIGHTS


def is_product_with_weights(node: Node) -> bool:
    """Whether it multiplies by the one matrix of weights, or by its transpose."""
    return node.op == "weights" and matrix_of(node).name == WEIGHTS.name


def ancestors(roots: Iterable[Node], stop: Callable[[Node], bool] | None = None) -> list[Node]:
    """The roots and all that they depend on, arguments first. Nothing behind a `stop` is taken."""
    found = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            if stop is None or not stop(node):
                pending += node.args
    return sorted(found, key=lambda node: node.serial)


def replace_nodes(roots: dict[str, Node], rule: Callable[[Node, Node], Node]) -> dict[str, Node]:
    """Replace every node by rule(old, new), where `new` has the old one's arguments replaced."""
    new: dict[Node, Node] = {}
    for node in ancestors(roots.values()):
        new[node] = rule(node, node.graph.with_args(node, (new[arg] for arg in node.args)))
    return {name: new[node] for name, node in roots.items()}


def listing(roots: dict[str, Node]) -> list[Any]:
    """The graph as plain data, whichever order its nodes were made in.

    Stored results hold a hash of this, and their replay compares it, so its form must not change.
    """
    place = _places(roots.values())
    lines = [(n.op, [place[arg] for arg in n.args], n.value, repr(n.shape)) for n in place]
    return [*lines, *((name, place[node]) for name, node in roots.items())]


def _places(roots: Iterable[Node]) -> dict[Node, int]:
    """Number the roots' ancestors, arguments first, by nothing but how they are connected."""
    place: dict[Node, int] = {}
    pending = list(roots)
    while pending:
        node = pending[-1]
        missing = [arg for arg in node.args if arg not in place]
        if missing:
            pending += missing
        else:
            place.setdefault(pending.pop(), len(place))
    return place

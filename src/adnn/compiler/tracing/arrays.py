"""What NumPy does across the entries of arrays, as nodes: broadcasting, views and products."""

from collections.abc import Sequence

import numpy as np

from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import OF_ARRAYS, Node, Strided, ancestors
from adnn.compiler.tracing.shapes import Lengths, Shape

# These give a row that is certainly over the neurons, or certainly over the patterns.
_SIZED_BY_THE_NETWORK = ("variable", "noise", "series", "project", "expand", "weights")
_OVER_THE_NETWORK = {Shape.NEURON, Shape.PATTERN}


class Arrays:
    """Makes the nodes of one trace fit together."""

    def __init__(self, lengths: Lengths) -> None:
        self.lengths = lengths
        # The neurons that the code picks, as in v[7]. The graph holds only a place in this list,
        # so that picking another neuron needs no new kernel.
        self.picked: list[int] = []

    def entry(self, node: Node, index: int) -> Node:
        """The entry at this place in C order."""
        if node.shape is Shape.NEURON:
            if index not in self.picked:
                self.picked.append(index)
            index = self.picked.index(index)
        return node.graph.pick(node, index)

    def reshaped(self, node: Node, shape: Shape) -> Node:
        """The same entries in C order, in another shape of that size."""
        if shape is Shape.ONE:
            return self.entry(node, 0)
        strides = (self.lengths.of(shape)[1], 1) if shape.is_matrix else (1,)
        return self.view(node, Strided(0, strides), shape)

    def view(self, node: Node, strided: Strided, shape: Shape) -> Node:
        """Some entries, such as a slice or a transpose."""
        source = node.args[0] if node.op == "take" and self._is_whole(node) else node
        taken = node.graph.take(source, strided, shape)
        is_source = taken.op == "take" and shape is source.shape and self._is_whole(taken)
        return source if is_source else taken

    def _is_whole(self, take: Node) -> bool:
        """Whether a `take` has all of its source's entries, in their order."""
        lengths = self.lengths.of(take.shape)
        in_order = (lengths[-1], 1)[-len(lengths) :]
        strides = zip(lengths, take.value.strides, in_order, strict=True)
        has_all = self.lengths.size(take.shape) == self.lengths.size(take.args[0].shape)
        return has_all and all(length == 1 or one == other for length, one, other in strides)

    def transposed(self, matrix: Node) -> Node:
        _, columns = self.lengths.of(matrix.shape)
        return self.view(matrix, Strided(0, (1, columns)), Shape(*reversed(matrix.shape.dims)))

    def aligned(self, nodes: Sequence[Node]) -> list[Node]:
        """The nodes, with those that are not single numbers broadcast to one shape."""
        rows = [node for node in nodes if node.shape is not Shape.ONE]
        shapes = {node.shape for node in rows}
        if len(shapes) <= 1:
            return list(nodes)
        if shapes == _OVER_THE_NETWORK:  # One may fit both, so the others decide.
            shape = min(rows, key=self._fits_both).shape
            return [self.conform(node, shape) for node in nodes]
        given = [self.lengths.of(node.shape) for node in rows]
        try:
            lengths = np.broadcast_shapes(*given)
        except ValueError:
            listed = " and ".join(map(str, dict.fromkeys(given)))
            raise UntraceableError(
                f"the shapes {listed} do not fit together; each length must be equal or 1"
            ) from None
        whole = [node.shape for node in rows if self.lengths.of(node.shape) == lengths]
        shape = whole[0] if whole else self.lengths.shape(lengths)
        return [self.broadcast(node, shape) for node in nodes]

    def broadcast(self, node: Node, shape: Shape) -> Node:
        """For a shape that the node's broadcasts to. A single number stays one."""
        own, lengths = self.lengths.of(node.shape), self.lengths.of(shape)
        if node.shape in (shape, Shape.ONE):
            return node
        if self.lengths.size(node.shape) == self.lengths.size(shape):
            return self.reshaped(node, shape)
        if self.lengths.size(node.shape) == 1:
            return self.entry(node, 0)
        axis = 0 if own == (lengths[0], 1) else 1
        return node.graph.spread(self.reshaped(node, shape.along(axis)), axis, shape)

    def conform(self, node: Node, shape: Shape) -> Node:
        """The node, where one of that shape or a single number is needed."""
        if node.shape in (shape, Shape.ONE):
            return node
        if {node.shape, shape} != _OVER_THE_NETWORK:
            if self.lengths.of(node.shape) == self.lengths.of(shape):
                return self.reshaped(node, shape)
            fix = ""
        elif self._fits_both(node):
            return self.reshaped(node, shape) if _comes_from_arrays(node) else _remade(node, shape)
        else:
            fix = "; convert it with net.patterns @ v or m @ net.patterns"
        given, wanted = map(self.lengths.in_words, (node.shape, shape))
        raise UntraceableError(f"{given}, stands where {wanted}, is needed{fix}")

    def _fits_both(self, node: Node) -> bool:
        """Whether the node could as well be a row over the neurons as over the patterns.

        That is so if there are as many of each, and its length comes only from plain arrays, or
        from an operation that knows nothing but lengths.
        """
        if self.lengths.neurons != self.lengths.patterns:
            return False
        is_sized = any(row.op in _SIZED_BY_THE_NETWORK for row in _rows_of(node))
        return _comes_from_arrays(node) or not is_sized

    def concatenated(self, nodes: Sequence[Node], axis: int) -> Node:
        """As np.concatenate, for vectors or for matrices."""
        given = [self.lengths.of(node.shape) for node in nodes]
        across = {lengths[:axis] + lengths[axis + 1 :] for lengths in given}
        if len(across) > 1 or len(set(map(len, given))) > 1 or () in given:
            listed = " and ".join(map(str, dict.fromkeys(given)))
            raise UntraceableError(
                f"the shapes {listed} cannot be joined along axis {axis}; write [a] for a single "
                "number, and give the other axis one length"
            )
        if axis == 1:
            return self.transposed(self.concatenated(list(map(self.transposed, nodes)), 0))
        shape = self.lengths.shape((sum(lengths[0] for lengths in given), *given[0][1:]))
        return nodes[0].graph.concatenate(nodes, shape)


def _rows_of(node: Node) -> list[Node]:
    """The node and all that it is made of, as far back as single numbers."""
    parts = ancestors([node], stop=lambda part: part.shape is Shape.ONE)
    return [part for part in parts if part.shape is not Shape.ONE]


def _comes_from_arrays(node: Node) -> bool:
    return any(
        row.op in OF_ARRAYS
        or row.shape not in _OVER_THE_NETWORK
        or (row.op == "weights" and row.value)
        for row in _rows_of(node)
    )


def _remade(node: Node, shape: Shape) -> Node:
    """A node of plain arrays that fits both kinds of row, made anew as one of this kind."""
    graph = node.graph
    new: dict[Node, Node] = {}
    for row in _rows_of(node):
        args = [new.get(arg, arg) for arg in row.args]
        if row.op == "input":
            new[row] = graph.input(row.value, shape)
        elif row.op == "fill":
            new[row] = graph.fill(args[0], shape)
        else:  # Without `_comes_from_arrays`, every argument has the shape of the result.
            new[row] = graph.apply(row.op, *args, value=row.value)
    return new[node]

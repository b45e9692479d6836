"""`net.weights` and `net.patterns` in traced code.

In a product with a vector, all runs share one copy of the matrix. Any other use gives each run a
dense copy, as an input of the graph.
"""

from collections.abc import Callable, Mapping
from typing import Any

from adnn.base.errors import suggest
from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import WEIGHTS, Node, SharedMatrix
from adnn.compiler.tracing.shapes import Shape
from adnn.compiler.tracing.values import Factor, Recording, Traced
from adnn.inputs.connections.forms import Several, Weights

MatrixShapes = Mapping[str, tuple[int, int]]  # of the dict that `connect` returns; else empty


def matrix_name(key: str) -> str:
    """The graph's name for net.weights[key]."""
    return f"weights[{key}]"


def matrix_shapes(weights: Weights | None) -> MatrixShapes:
    parts = weights.parts if isinstance(weights, Several) else {}
    return {key: part.values.shape for key, part in parts.items()}


def traced_patterns(recording: Recording) -> Traced:
    node = recording.graph.input("patterns", Shape("patterns", "neurons"))
    factor = Factor(SharedMatrix("patterns"), recording.graph.number(1))
    return Traced(recording, node, lasting=True, factor=factor)


class TracedWeights(Traced):
    """The one matrix, or with a key one of several, times `scale`."""

    def __init__(
        self, recording: Recording, scale: Node, matrices: Callable[[], MatrixShapes]
    ) -> None:
        node = recording.graph.input(WEIGHTS.name, Shape("neurons", "neurons")) * scale
        super().__init__(recording, node, lasting=True, factor=Factor(WEIGHTS, scale))
        self._scale, self._matrices = scale, matrices

    def __getitem__(self, index: Any) -> Traced:
        if not isinstance(index, str):
            return super().__getitem__(index)
        shapes = self._matrices()
        if not shapes:
            raise UntraceableError(
                f"there is no matrix '{index}'; return a dict of matrices from connect, and give "
                "the study no `weights`"
            )
        if index not in shapes:
            raise UntraceableError(f"connect returns no matrix '{index}'; {suggest(index, shapes)}")
        recording, matrix = self.recording, SharedMatrix(matrix_name(index))
        node = recording.graph.input(matrix.name, recording.lengths.shape(shapes[index]))
        factor = Factor(matrix, self._scale)
        return Traced(recording, node * self._scale, lasting=True, factor=factor)

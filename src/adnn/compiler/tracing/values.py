"""Stand-ins for NumPy arrays, which note down in a graph what is done with them.

A model's `1 - a * x` calls the operators of `Traced`, and NumPy hands `np.tanh(x)` or `np.sum(x)`
over to its `__array_ufunc__` or `__array_function__`. Each adds a node and returns a new stand-in.
"""

import hashlib
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from adnn.compiler.tracing.arrays import Arrays
from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import Graph, Node, SharedMatrix, Strided
from adnn.compiler.tracing.numpy_calls import PYTHON_TYPES, elementwise, is_boolean, unsupported
from adnn.compiler.tracing.operations.exponentials import plain_sigmoid
from adnn.compiler.tracing.shapes import Lengths, Shape


class Recording(Arrays):
    """One trace: its graph, and what the graph refers to by name or number."""

    def __init__(self, neurons: int, patterns: int) -> None:
        super().__init__(Lengths(neurons, patterns))
        self.graph = Graph()
        self.arrays: dict[str, np.ndarray] = {}  # that the code made with plain NumPy
        self.tables: list[np.ndarray] = []  # the series, which a kernel reads where they are

    def shape_of(self, values: np.ndarray) -> Shape:
        if values.dtype.kind not in "biuf":
            raise UntraceableError(f"{_described(values)} is not a number or an array of numbers")
        shape = self.lengths.shape(values.shape)
        self.lengths.check_size(shape)
        return shape

    def traced(self, value: Any) -> "Traced":
        """A stand-in for any value that a model may compute with."""
        if isinstance(value, Traced):
            return value
        if isinstance(value, list | tuple) and any(isinstance(part, Traced) for part in value):
            return _concatenate(self, [self.traced(part)[None] for part in value])
        values = np.asarray(value)
        shape = self.shape_of(values)
        kind = type(value) if type(value) in PYTHON_TYPES else values.dtype.type
        if shape is Shape.ONE:
            return Traced(self, self.graph.number(float(values)), kind)
        values = values.astype(np.float64, order="C")
        name = "array " + hashlib.sha256(values.data).hexdigest()[:16]
        if shape.is_matrix:
            name += f" of {len(values)} rows"
        self.arrays[name] = values
        factor = Factor(SharedMatrix(name), self.graph.number(1)) if shape.is_matrix else None
        return Traced(self, self.graph.input(name, shape), kind, factor=factor)

    def call(self, name: str, *given: Any, by_operator: bool = False) -> "Traced":
        """np.<name> of these values, for a function that works element by element."""
        values = [self.traced(value) for value in given]
        nodes = self.aligned([value.node for value in values])
        result = Traced(self, *elementwise(name, nodes, [v.kind for v in values], by_operator))
        self.lengths.check_size(result.node.shape)
        return result


class Factor(NamedTuple):
    """What a matrix is, if runs can share it in its products with vectors."""

    matrix: SharedMatrix
    scale: Node


def _described(values: np.ndarray) -> str:
    """Words for something that is not made of numbers."""
    value = values.item() if values.ndim == 0 else values
    if callable(value):
        return f"{getattr(value, '__name__', 'a function')}, without its (),"
    plain = value is None or isinstance(value, str | complex)
    return f"{value!r:.40}" if plain else f"this {type(value).__name__}"


def _operator(name: str, reflected: bool = False) -> Callable[..., "Traced"]:
    def method(self: "Traced", *other: Any) -> "Traced":
        operands = (*other, self) if reflected else (self, *other)
        return self.recording.call(name, *operands, by_operator=True)

    return method


def _operators(name: str) -> tuple[Callable[..., "Traced"], ...]:
    """The methods for `a + b`, `b + a` and `a += b`."""

    def in_place(self: "Traced", other: Any) -> "Traced":
        result = self.recording.call(name, self, other, by_operator=True)
        if self.shape and self.lasting:
            raise UntraceableError(
                "on NumPy this changes a constant for all later steps; write a = a + b, not a += b"
            )
        # NumPy would change the array under all its names. Only the result may be used now.
        self._owner._overwritten = bool(self.shape)
        return result

    return _operator(name), _operator(name, reflected=True), in_place


def _refusal(message: str) -> Callable[..., NoReturn]:
    def method(*_: Any, **__: Any) -> NoReturn:
        raise UntraceableError(message)

    return method


class Traced:
    """A number, a vector or a matrix, of which only the origin is known.

    `kind` is the type that its entries would have on NumPy. It is `lasting` if NumPy would keep
    the array from step to step. `sample` is what a constant from `setup` holds in one run. A matrix
    that is the same in all runs has a `factor`.
    """

    def __init__(
        self,
        recording: Recording,
        node: Node,
        kind: type = np.float64,
        *,
        lasting: bool = False,
        sample: np.ndarray | None = None,
        factor: Factor | None = None,
    ) -> None:
        self.recording, self._node, self.kind = recording, node, kind
        self.lasting, self.sample, self.factor = lasting, sample, factor
        self._owner = self  # of its memory on NumPy
        self._overwritten = False

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __neg__ = _operator("negative")
    __pos__ = _operator("positive")
    __abs__ = _operator("absolute")
    __invert__ = _operator("invert")

    __bool__ = _refusal(
        "a Python if, and, or, min or max cannot depend on the state, the cue or a real-valued "
        "parameter; use np.where(condition, yes, no), & and |, np.minimum or np.maximum"
    )
    __index__ = __int__ = __round__ = _refusal(
        "this needs an integer that is the same in every run; use a parameter declared as int, "
        "np.floor, net.series(array) for array[net.time], or (v * mask).sum() for v[i]"
    )
    __iter__ = _refusal("a loop over the neurons cannot be compiled; use v.sum() or np.roll")
    __setitem__ = _refusal("an entry cannot be assigned; build a new value with np.where")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        if not self.shape and np.dtype(self.kind).kind == "i":  # NumPy tries this for an index.
            self.__index__()
        raise unsupported("a function that needs plain numbers", self.node.varies)

    __float__ = __array__

    @property
    def node(self) -> Node:
        if self._owner._overwritten:
            raise UntraceableError(
                "this array was changed in place under another name, as by a += b; write "
                "a = a + b there"
            )
        return self._node

    @property
    def boolean(self) -> bool:
        return is_boolean(self.kind)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.lengths.of(self.node.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    def _with(self, node: Node, kind: type | None = None) -> "Traced":
        return Traced(self.recording, node, kind or self.kind)

    def _view(self, node: Node, factor: Factor | None = None) -> "Traced":
        """On NumPy it would share its memory with this array."""
        view = Traced(self.recording, node, self.kind, lasting=self.lasting, factor=factor)
        view._owner = self._owner
        return view

    # Rearranging the entries.

    def __getitem__(self, index: Any) -> "Traced":
        parts = index if isinstance(index, tuple) else (index,)
        if not self.shape and any(part is not None and part is not ... for part in parts):
            raise UntraceableError("this is one number, and takes no index")
        if isinstance(index, Traced) and index.shape and self.ndim == 1:
            return self._at_own_indices(index)
        if any(
            isinstance(part, bool) or (isinstance(part, Traced) and part.shape) for part in parts
        ):
            raise UntraceableError(_INDICES)
        if self.ndim == len(parts) == 1 and (plain := np.asarray(parts[0])).dtype.kind in "iu":
            self._check_range(plain)
            if plain.ndim > 0:
                return self._gathered(plain)
        return self._rearranged(lambda places: places[index])

    def _check_range(self, indices: np.ndarray) -> None:
        outside = indices[(indices < -self.size) | (indices >= self.size)]
        if outside.size:
            raise UntraceableError(
                f"the index {outside[0]} is out of range; use 0 to {self.size - 1}"
            )

    def _at_own_indices(self, indices: "Traced") -> "Traced":
        """For indices from `setup`, which may differ between runs."""
        if indices.sample is None or indices.sample.dtype.kind not in "iu":
            raise UntraceableError(_INDICES)
        self._check_range(indices.sample)
        return self._gathered(indices)

    def _gathered(self, indices: Any) -> "Traced":
        node, places = self.node, self.recording.traced(indices).node
        if self.recording.lengths.of(places.shape) == self.shape:
            node, places = self.recording.aligned([node, places])
        return self._with(node.graph.gather(node, places, shared=not isinstance(indices, Traced)))

    def _rearranged(self, function: Callable[[np.ndarray], Any]) -> "Traced":
        """For a function that only moves entries. NumPy shows where it takes each from."""
        recording = self.recording
        recording.lengths.check_size(self.node.shape)
        every = np.arange(self.size, dtype=np.int32)
        places = np.asarray(function(every.reshape(self.shape)))
        shape = recording.lengths.shape(places.shape)
        if shape is Shape.ONE:
            return self._with(recording.entry(self.node, int(places)))
        if not self.shape:
            return self._with(self.node.graph.fill(self.node, shape))
        if not np.may_share_memory(places, every):
            return self._gathered(places)
        strides = tuple(stride // places.itemsize for stride in places.strides)
        return self._view(recording.view(self.node, Strided(int(places.flat[0]), strides), shape))

    @property
    def T(self) -> "Traced":
        if self.ndim < 2:
            return self
        factor = self.factor
        if factor is not None:
            matrix = factor.matrix._replace(transposed=not factor.matrix.transposed)
            factor = factor._replace(matrix=matrix)
        return self._view(self.recording.transposed(self.node), factor)

    def reshape(self, *shape: Any) -> "Traced":
        return self._rearranged(lambda places: places.reshape(*shape))

    def ravel(self) -> "Traced":
        return self.reshape(-1)

    # Totals, over all entries or along an axis.

    def _axis(self, axis: int | None) -> int | None:
        """0 or 1 for an axis of a matrix, and None for all entries."""
        count = max(1, self.ndim)
        if axis is not None and axis not in range(-count, count):
            raise UntraceableError(f"there is no axis {axis} in the shape {self.shape}")
        return None if axis is None or count == 1 else axis % count

    def _total(self, total: Node, axis: int | None, keepdims: bool, kind: type) -> "Traced":
        result = self._with(total, kind)
        if not keepdims:
            return result
        summed = range(self.ndim) if self._axis(axis) is None else [self._axis(axis)]
        return result.reshape([1 if i in summed else n for i, n in enumerate(self.shape)])

    def _terms(self, axis: int | None) -> int:
        axis = self._axis(axis)
        return self.size if axis is None else self.shape[axis]

    def sum(self, axis: int | None = None, *, keepdims: bool = False) -> "Traced":
        total = self.node.graph.sum(self.node, self._axis(axis))
        return self._total(total, axis, keepdims, np.sum(self.kind(1)).dtype.type)

    def mean(self, axis: int | None = None, *, keepdims: bool = False) -> "Traced":
        return self.sum(axis, keepdims=keepdims) / self._terms(axis)

    def var(self, axis: int | None = None, *, ddof: int = 0, keepdims: bool = False) -> "Traced":
        squares = (self - self.mean(axis, keepdims=self._axis(axis) is not None)) ** 2
        return squares.sum(axis, keepdims=keepdims) / (self._terms(axis) - ddof)

    def std(self, axis: int | None = None, *, ddof: int = 0, keepdims: bool = False) -> "Traced":
        return self.var(axis, ddof=ddof, keepdims=keepdims) ** 0.5

    def max(self, axis: int | None = None, *, keepdims: bool = False) -> "Traced":
        total = self.node.graph.largest(self.node, self._axis(axis))
        return self._total(total, axis, keepdims, self.kind)

    def min(self, axis: int | None = None, *, keepdims: bool = False) -> "Traced":
        total = -self.node.graph.largest(-self.node, self._axis(axis))
        return self._total(total, axis, keepdims, self.kind)

    # Entry by entry.

    def clip(self, min: Any = None, max: Any = None) -> "Traced":
        above = self.copy() if min is None else self.recording.call("maximum", self, min)
        return above if max is None else self.recording.call("minimum", above, max)

    def copy(self) -> "Traced":
        return self._with(self.node)

    def astype(self, dtype: Any) -> "Traced":
        wanted = np.dtype(dtype)
        if wanted == np.bool_ and not self.boolean:
            return self.recording.call("not_equal", self, 0)
        if not np.can_cast(self.kind, wanted):
            raise UntraceableError(f"astype cannot round to {wanted}; use np.floor, or np.where")
        return self._with(self.node, wanted.type)

    def _full(self, fill_value: Any, dtype: Any = None) -> "Traced":
        """As np.full_like."""
        kind = np.dtype(dtype or self.kind).type
        fill = self.recording.traced(fill_value)
        if fill.node.op == "number":
            fill = self.recording.traced(kind(fill.node.value))
        _, node = self.recording.aligned([self.node, fill.astype(kind).node])
        node = self.recording.conform(node, self.node.shape)
        return self._with(node.graph.fill(node, self.node.shape), kind)

    # Products.

    def dot(self, other: Any) -> "Traced":
        other = self.recording.traced(other)
        if self.shape and other.shape:
            return _matrix_product(self, other)
        return self.recording.call("multiply", self, other)

    def __matmul__(self, other: Any) -> "Traced":
        return _matrix_product(self, self.recording.traced(other))

    def __rmatmul__(self, other: Any) -> "Traced":
        other = self.recording.traced(other)
        # The order of two vectors is part of the hash of the equations, which results hold.
        return self @ other if self.ndim == other.ndim == 1 else other @ self

    # What NumPy hands over.

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unsupported(f".{name}", self.node.varies)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, **keys: Any) -> "Traced":
        if "out" in keys:
            raise UntraceableError(
                "a plain array cannot be changed in place; write a = a + b, not a += b or out=a"
            )
        if method == "outer" and not keys:
            first, second = map(self.recording.traced, given)
            return self.recording.call(ufunc.__name__, first[..., *[None] * second.ndim], second)
        if method != "__call__" or keys:
            raise UntraceableError(f"np.{ufunc.__name__} takes only its plain arguments here")
        if ufunc is np.matmul:
            return self.recording.traced(given[0]) @ given[1]
        return self.recording.call(ufunc.__name__, *given)

    def __array_function__(self, function: Any, _: Any, given: Any, keys: Any) -> Any:
        name = {"amax": "max", "amin": "min"}.get(function.__name__, function.__name__)
        if name in ("shape", "size", "ndim"):
            return getattr(self, name)
        if name in _METHODS:
            keys = {key.removeprefix("a_"): value for key, value in keys.items()}  # of np.clip
            first, *others = given
            return getattr(self.recording.traced(first), name)(*others, **keys)
        if name in _REARRANGING:
            return self._rearranged(lambda places: function(places, *given[1:], **keys))
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](self.recording, *given, **keys)
        raise unsupported(f"np.{name}", self.node.varies)


def _matrix_product(left: Traced, right: Traced) -> Traced:
    """left @ right"""
    recording = left.recording
    if not (left.shape and right.shape):
        raise UntraceableError("@ needs two arrays; multiply by one number with *")
    in_floats = np.result_type(left.kind, right.kind) == np.float64
    if left.shape[-1] != right.shape[0]:
        raise UntraceableError(
            f"the shapes {left.shape} and {right.shape} do not fit in @; the last length of the "
            "first must be the first length of the second"
        )
    if left.factor and right.ndim == 1 and in_floats:
        return _shared_product(left, right)
    if right.factor and left.ndim == 1 and in_floats:
        return _shared_product(right.T, left)
    if left.ndim == right.ndim == 2:
        recording.lengths.check_size(Shape(left.node.shape.dims[0], right.node.shape.dims[1]))
        kind = (left[0, 0] * right[0, 0]).kind
        product = Traced(recording, recording.graph.matmul(left.node, right.node))
        return product > 0 if is_boolean(kind) else product._with(product.node, kind)
    if right.ndim == 2:
        terms, axis = right * left[:, None], 0
    else:
        terms, axis = recording.call("multiply", left, right), -1
    return terms.max(axis) if terms.boolean else terms.sum(axis)  # Booleans add up by `or`.


def _shared_product(matrix: Traced, vector: Traced) -> Traced:
    recording, graph, shape = matrix.recording, matrix.recording.graph, matrix.node.shape
    assert matrix.factor is not None
    shared, scale = matrix.factor
    node = recording.conform(vector.node, shape.along(1))
    if shared.name != "patterns":
        return Traced(recording, graph.weights(node, shared, shape.along(0)) * scale)
    multiply = graph.expand if shared.transposed else graph.project
    return Traced(recording, multiply(shared.name, node))


def _concatenate(recording: Recording, arrays: Any, axis: int | None = 0) -> Traced:
    parts = [recording.traced(part) for part in arrays]
    if axis is None:
        parts = [part.ravel() for part in parts]
    node = recording.concatenated([part.node for part in parts], parts[0]._axis(axis) or 0)
    recording.lengths.check_size(node.shape)
    return Traced(recording, node, np.result_type(*(part.kind for part in parts)).type)


def _stack(recording: Recording, arrays: Any, axis: int = 0) -> Traced:
    stacked = recording.traced(list(arrays))
    return stacked.T if stacked._axis(axis) == 1 else stacked


def _outer(recording: Recording, a: Any, b: Any) -> Traced:
    return recording.traced(a).ravel()[:, None] * recording.traced(b).ravel()


def _roll(recording: Recording, a: Traced, shift: Any, axis: Any = None) -> Traced:
    shifts = (
        np.array([operator.index(one) for one in shift])
        if isinstance(shift, tuple)
        else operator.index(shift)
    )
    return a._rearranged(lambda places: np.roll(places, shifts, axis)) if a.shape else a


def _where(recording: Recording, *given: Any) -> Traced:
    if len(given) != 3:
        raise UntraceableError("np.where needs a condition and two values")
    return recording.call("where", *given)


_INDICES = (
    "an index is an integer, a slice, or an array that is plain or holds integers just as setup "
    "returns them; to choose by a comparison, use np.where"
)
# For each of these, np.<name>(v) is v.<name>().
_METHODS = ("sum", "mean", "var", "std", "min", "max", "clip", "dot", "copy")
_REARRANGING = ("transpose", "reshape", "ravel", "flip", "diagonal", "repeat", "tile")
_FUNCTIONS: dict[str, Callable[..., Traced]] = {
    "where": _where,
    "roll": _roll,
    "outer": _outer,
    "concatenate": _concatenate,
    "stack": _stack,
    "zeros_like": lambda recording, a, dtype=None: recording.traced(a)._full(0, dtype),
    "ones_like": lambda recording, a, dtype=None: recording.traced(a)._full(1, dtype),
    "full_like": lambda recording, a, *more, **keys: recording.traced(a)._full(*more, **keys),
}


def sigmoid(z: Any) -> Any:
    """The logistic function 1 / (1 + exp(-z)), of a number, an array or a model's value.

    It is computed from exp(-|z|), which cannot overflow, and is exactly 0 or 1 beyond |z| = 300.

    Args:
        z: The argument.

    Returns:
        A value from 0 to 1 for each entry of `z`.

    Examples:
        >>> float(adnn.sigmoid(0.0))
        0.5
    """
    if isinstance(z, Traced):
        return z.recording.call("sigmoid", z)
    return plain_sigmoid(z)

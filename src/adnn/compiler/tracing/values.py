"""Stand-ins for NumPy arrays, which note down in a graph what is done with them.

A model's `1 - a * x` calls the operators of `Traced`, and NumPy hands `np.tanh(x)` or `np.sum(x)`
over to its `__array_ufunc__` or `__array_function__`. Each adds a node and returns a new stand-in.
"""

import hashlib
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.graph import Graph, Node, Shape, ancestors, replace_nodes
from adnn.compiler.tracing.numpy_calls import PYTHON_TYPES, elementwise, is_boolean, unsupported
from adnn.compiler.tracing.operations.exponentials import plain_sigmoid

# These give a row that is certainly over the neurons, or certainly over the patterns.
_SIZED_BY_THE_NETWORK = ("variable", "noise", "series", "project", "expand", "weights")
# For each of these, np.<name>(v) is v.<name>().
_METHODS = ("sum", "mean", "var", "std", "min", "max", "clip", "dot", "copy")


class Recording:
    """One trace: its graph, and what the graph refers to by name or number."""

    def __init__(self, neurons: int, patterns: int) -> None:
        self.graph = Graph()
        self.sizes = {Shape.NEURON: neurons, Shape.PATTERN: patterns}
        self.arrays: dict[str, np.ndarray] = {}  # that the code made with plain NumPy
        # The neurons that the code picks, as in v[7]. The graph holds only a place in this list,
        # so that picking another neuron needs no new kernel.
        self.picked: list[int] = []
        self.tables: list[np.ndarray] = []  # the series, which a kernel reads where they are

    def shape_of(self, values: np.ndarray) -> Shape:
        if values.dtype.kind not in "biuf":
            raise UntraceableError(f"{_described(values)} is not a number or an array of numbers")
        if values.ndim == 0:
            return Shape.ONE
        for shape, size in self.sizes.items():
            if size and values.shape == (size,):
                return shape
        raise UntraceableError(
            f"an array of shape {values.shape} is neither a value per neuron nor per pattern; "
            "give a matrix as the weights, and a signal in time to net.series"
        )

    def traced(self, value: Any) -> "Traced":
        """A stand-in for any value that a model may compute with."""
        if isinstance(value, Traced):
            return value
        if isinstance(value, TracedMatrix):
            raise UntraceableError(f"net.{value.name} can only be used with @")
        values = np.asarray(value)
        shape = self.shape_of(values)
        kind = type(value) if type(value) in PYTHON_TYPES else values.dtype.type
        if shape is Shape.ONE:
            return Traced(self, self.graph.number(float(values)), kind)
        values = values.astype(np.float64)
        name = "array " + hashlib.sha256(values.tobytes()).hexdigest()[:16]
        self.arrays[name] = values
        return Traced(self, self.graph.input(name, shape), kind)

    def conform(self, node: Node, shape: Shape) -> Node:
        """The node, where one of that shape is needed."""
        if node.shape in (shape, Shape.ONE):
            return node
        if self.fits_both(node):
            return self._reshaped(node, shape)
        raise UntraceableError(
            f"{node.shape.value} stands where {shape.value} is needed; convert it with "
            "net.patterns @ v or m @ net.patterns"
        )

    def fits_both(self, node: Node) -> bool:
        """Whether the node could as well be a row over the neurons as over the patterns.

        That is so if there are as many of each, and its length comes only from plain arrays.
        """
        if self.sizes[Shape.NEURON] != self.sizes[Shape.PATTERN]:
            return False
        parts = ancestors([node], stop=lambda part: part.shape is Shape.ONE)
        rows = [part for part in parts if part.shape is not Shape.ONE]
        return not any(row.op in _SIZED_BY_THE_NETWORK for row in rows)

    def _reshaped(self, node: Node, shape: Shape) -> Node:
        """A node that fits both kinds of row, made anew as one of this kind."""

        def rule(old: Node, new: Node) -> Node:
            if old.shape is Shape.ONE:
                return old
            if old.op == "fill":
                return self.graph.fill(old.args[0], shape)
            return self.graph.input(old.value, shape) if old.op == "input" else new

        return replace_nodes({"node": node}, rule)["node"]

    def aligned(self, *values: "Traced") -> list[Node]:
        """The values' nodes, with one shape among those that are not single numbers."""
        rows = [value.node for value in values if value.node.shape is not Shape.ONE]
        if len({node.shape for node in rows}) > 1:  # One may fit both, so the others decide.
            rows.sort(key=self.fits_both)
        shape = rows[0].shape if rows else Shape.ONE
        return [self.conform(value.node, shape) for value in values]

    def call(self, name: str, *given: Any, by_operator: bool = False) -> "Traced":
        """np.<name> of these values, for a function that works element by element."""
        values = [self.traced(value) for value in given]
        kinds = [value.kind for value in values]
        return Traced(self, *elementwise(name, self.aligned(*values), kinds, by_operator))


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
        self._overwritten = bool(self.shape)
        return result

    return _operator(name), _operator(name, reflected=True), in_place


def _refusal(message: str) -> Callable[..., NoReturn]:
    def method(*_: Any, **__: Any) -> NoReturn:
        raise UntraceableError(message)

    return method


class Traced:
    """One number, a value per neuron or a value per pattern, of which only the origin is known.

    `kind` is the type that its entries would have on NumPy. It is `lasting` if NumPy would keep
    the array from step to step. `sample` is what a constant from `setup` holds in one run.
    """

    def __init__(
        self,
        recording: Recording,
        node: Node,
        kind: type = np.float64,
        *,
        lasting: bool = False,
        sample: np.ndarray | None = None,
    ) -> None:
        self.recording, self._node, self.kind = recording, node, kind
        self.lasting, self.sample = lasting, sample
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
        if self._overwritten:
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
        return () if self.node.shape is Shape.ONE else (self.size,)

    @property
    def size(self) -> int:
        return self.recording.sizes.get(self.node.shape, 1)

    def __len__(self) -> int:
        return self.size

    def _with(self, node: Node, kind: type | None = None) -> "Traced":
        return Traced(self.recording, node, kind or self.kind)

    def __getitem__(self, index: Any) -> "Traced":
        if not self.shape:
            raise UntraceableError("this is one number, and takes no index")
        if np.shape(index) and not isinstance(index, tuple):
            return self._gathered(index)
        if isinstance(index, bool) or not hasattr(index, "__index__"):
            raise UntraceableError(
                "an index is one integer or an array of them; for a part, use np.where, and for "
                "neighbours np.roll"
            )
        self._check_range(np.array([operator.index(index)]))
        which = operator.index(index) % self.size
        if self.node.shape is Shape.NEURON:
            picked = self.recording.picked
            if which not in picked:
                picked.append(which)
            which = picked.index(which)
        return self._with(self.node.graph.pick(self.node, which))

    def _check_range(self, indices: np.ndarray) -> None:
        outside = indices[(indices < -self.size) | (indices >= self.size)]
        if outside.size:
            raise UntraceableError(
                f"the index {outside[0]} is out of range; use 0 to {self.size - 1}"
            )

    def _gathered(self, indices: Any) -> "Traced":
        from_setup = isinstance(indices, Traced)
        values = indices.sample if from_setup else np.asarray(indices)
        if values is None or values.dtype.kind not in "iu" or values.shape != self.shape:
            raise UntraceableError(
                f"an array of indices must hold {self.size} integers, and be plain or just as "
                "setup returns it; for a part, use np.where"
            )
        self._check_range(values)
        node, places = self.recording.aligned(self, self.recording.traced(indices))
        return self._with(node.graph.gather(node, places, shared=not from_setup))

    def _roll(self, shift: int, axis: int | None = None) -> "Traced":
        _check_axis(axis)
        places = np.roll(np.arange(self.size), operator.index(shift))
        return self._gathered(places) if self.shape else self

    def sum(self, axis: int | None = None) -> "Traced":
        _check_axis(axis)
        total = self.node.graph.sum(self.node) if self.shape else self.node
        return self._with(total, np.sum(self.kind(1)).dtype.type)

    def mean(self, axis: int | None = None) -> "Traced":
        return self.sum(axis) / self.size

    def var(self, axis: int | None = None, *, ddof: int = 0) -> "Traced":
        return ((self - self.mean(axis)) ** 2).sum() / (self.size - ddof)

    def std(self, axis: int | None = None, *, ddof: int = 0) -> "Traced":
        return self.var(axis, ddof=ddof) ** 0.5

    def max(self, axis: int | None = None) -> "Traced":
        _check_axis(axis)
        return self._with(self.node.graph.largest(self.node))

    def min(self, axis: int | None = None) -> "Traced":
        _check_axis(axis)
        return self._with(-self.node.graph.largest(-self.node))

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
        node = self.recording.conform(fill.astype(kind).node, self.node.shape)
        return self._with(node.graph.fill(node, self.node.shape), kind)

    def dot(self, other: Any) -> "Traced":
        if isinstance(other, TracedMatrix):
            return other.__rmatmul__(self)
        other = self.recording.traced(other)
        product = self.recording.call("multiply", self, other)
        if not (self.shape and other.shape):
            return product
        return product.max() if product.boolean else product.sum()  # Booleans add up by `or`.

    def __matmul__(self, other: Any) -> "Traced":
        if not isinstance(other, TracedMatrix) and not (self.shape and np.shape(other)):
            raise UntraceableError("@ needs two arrays; multiply by one number with *")
        return self.dot(other)

    __rmatmul__ = __matmul__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unsupported(f".{name}", self.node.varies)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, **keys: Any) -> "Traced":
        if "out" in keys:
            raise UntraceableError(
                "a plain array cannot be changed in place; write a = a + b, not a += b or out=a"
            )
        if method != "__call__" or keys:
            raise UntraceableError(f"np.{ufunc.__name__} takes only its plain arguments here")
        if ufunc is np.matmul:
            return self.recording.traced(given[0]) @ given[1]
        return self.recording.call(ufunc.__name__, *given)

    def __array_function__(self, function: Any, _: Any, given: Any, keys: Any) -> Any:
        name = {"amax": "max", "amin": "min"}.get(function.__name__, function.__name__)
        if name in ("shape", "size"):
            return getattr(self, name)
        if name in _METHODS:
            keys = {key.removeprefix("a_"): value for key, value in keys.items()}  # of np.clip
            first, *others = given
            first = first if isinstance(first, TracedMatrix) else self.recording.traced(first)
            return getattr(first, name)(*others, **keys)
        if name == "roll":
            return self._roll(*given[1:], **keys)
        if name == "zeros_like":
            return self._full(0, *given[1:], **keys)
        if name == "ones_like":
            return self._full(1, *given[1:], **keys)
        if name == "full_like":
            return self._full(*given[1:], **keys)
        if name == "where":
            if len(given) != 3:
                raise UntraceableError("np.where needs a condition and two values")
            return self.recording.call(name, *given)
        raise unsupported(f"np.{name}", self.node.varies)


def _check_axis(axis: int | None) -> None:
    if axis not in (None, 0, -1):
        raise UntraceableError(f"there is no axis {axis}; leave it out")


class TracedMatrix:
    """`net.weights`, `unscaled_weights` or `patterns`, which can only be multiplied with."""

    __array_ufunc__ = None  # NumPy then leaves `array @ matrix` to this class.

    def __init__(self, recording: Recording, name: str, transposed: bool = False) -> None:
        self._recording, self.name, self._transposed = recording, name, transposed

    @property
    def shape(self) -> tuple[int, int]:
        sizes = self._recording.sizes
        rows = sizes[Shape.PATTERN if self.name == "patterns" else Shape.NEURON]
        return (sizes[Shape.NEURON], rows) if self._transposed else (rows, sizes[Shape.NEURON])

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def T(self) -> "TracedMatrix":
        return TracedMatrix(self._recording, self.name, not self._transposed)

    def _times(self, value: Any, on_the_left: bool) -> Traced:
        """The product with a value, which stands `on_the_left` of the matrix or on its right."""
        recording, graph = self._recording, self._recording.graph
        node = recording.traced(value).node
        if node.shape is Shape.ONE:
            raise UntraceableError(f"net.{self.name} multiplies an array, and this is one number")
        if on_the_left == self._transposed:  # matrix @ v, or the equal v @ matrix.T
            node = recording.conform(node, Shape.NEURON)
            if self.name == "patterns":
                return Traced(recording, graph.project(self.name, node))
            scale = graph.input("weight_scale") if self.name == "weights" else graph.number(1)
            return Traced(recording, graph.weights(node) * scale)
        if self.name != "patterns":
            raise UntraceableError("the weights stand on the left; write net.weights @ v")
        return Traced(recording, graph.expand(self.name, recording.conform(node, Shape.PATTERN)))

    def __matmul__(self, value: Any) -> Traced:
        return self._times(value, on_the_left=False)

    def __rmatmul__(self, value: Any) -> Traced:
        return self._times(value, on_the_left=True)

    dot = __matmul__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._only_products()

    def _only_products(self, *_: Any) -> NoReturn:
        raise UntraceableError(
            f"net.{self.name} can only be used with @, as in c * (net.{self.name} @ v); "
            "setup() has it as a plain array"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _only_products
    __truediv__ = __pow__ = __neg__ = __abs__ = __getitem__ = __array__ = _only_products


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

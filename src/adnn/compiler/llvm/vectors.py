"""Writing LLVM's vector instructions with Python's operators."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, reduce
from typing import Any

from llvmlite import ir

FLOAT = ir.DoubleType()
INTEGER = ir.IntType(64)
POINTER = ir.PointerType()


@lru_cache(4096)
def _constant(_: str, number: float, count: int, kind: ir.Type) -> ir.Value:
    """The first argument tells 0 from -0, which are equal as keys."""
    return ir.Constant(ir.VectorType(kind, count), [kind(number)] * count)


def _binary(
    *, floats: str = "", integers: str = "", reflected: bool = False
) -> Callable[..., "Vector"]:
    """The method for an operator, from the names of llvmlite's instructions for each type."""

    def method(self: "Vector", other: "Vector | float") -> "Vector":
        operands = (self.value, self.like(other).value)
        emit = getattr(self.code, floats if self.is_float else integers)
        return Vector(self.code, emit(*(operands[::-1] if reflected else operands)))

    return method


def _comparison(symbol: str) -> Callable[..., "Vector"]:
    def method(self: "Vector", other: "Vector | float") -> "Vector":
        compare = self.code.fcmp_ordered if self.is_float else self.code.icmp_signed
        return Vector(self.code, compare(symbol, self.value, self.like(other).value))

    return method


class Vector:
    """Floats, 64-bit integers or truth values, as the code under construction will compute them.

    It is the `Operand` that an operation's code is given, and that class describes its arithmetic.
    """

    def __init__(self, code: ir.IRBuilder, value: ir.Value) -> None:
        self.code, self.value = code, value

    __add__ = __radd__ = _binary(floats="fadd", integers="add")
    __mul__ = __rmul__ = _binary(floats="fmul", integers="mul")
    __sub__ = _binary(floats="fsub", integers="sub")
    __rsub__ = _binary(floats="fsub", integers="sub", reflected=True)
    __truediv__ = _binary(floats="fdiv")
    __rtruediv__ = _binary(floats="fdiv", reflected=True)
    _fmod = _binary(floats="frem")  # exact but slow, since it calls C's fmod for each entry
    __and__ = _binary(integers="and_")
    __or__ = _binary(integers="or_")
    __xor__ = _binary(integers="xor")
    __lshift__ = _binary(integers="shl")
    __rshift__ = _binary(integers="lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")

    @classmethod
    def of(cls, code: ir.IRBuilder, number: float, count: int, kind: ir.Type = FLOAT) -> "Vector":
        """One number, `count` times."""
        return cls(code, _constant(repr(number), number, count, kind))

    @classmethod
    def loaded(cls, code: ir.IRBuilder, pointer: ir.Value, places: list[Any]) -> "Vector":
        """The floats at these places of an array."""
        value = cls.of(code, 0.0, len(places)).value
        for lane, place in enumerate(places):
            value = code.insert_element(value, entry_at(code, pointer, place, FLOAT), INTEGER(lane))
        return cls(code, value)

    def integers(self, count: int | None = None) -> list[ir.Value]:
        """The first `count` entries or all, one by one. They must be within an integer's range."""
        entries = (
            self.code.extract_element(self.value, INTEGER(n)) for n in range(count or len(self))
        )
        return [self.code.fptosi(entry, INTEGER) for entry in entries]

    def __len__(self) -> int:
        return self.value.type.count

    @property
    def is_float(self) -> bool:
        return self.value.type.element == FLOAT

    def like(self, other: "Vector | float") -> "Vector":
        if isinstance(other, Vector):
            return other
        return Vector.of(self.code, other, len(self), self.value.type.element)

    def __neg__(self) -> "Vector":
        return Vector(self.code, self.code.fneg(self.value))

    def __invert__(self) -> "Vector":
        return self ^ -1

    def __abs__(self) -> "Vector":
        return self.call("fabs")

    def __mod__(self, other: "Vector | float") -> "Vector":
        """The remainder with the sign of the divisor, and the very bits that NumPy gives."""
        divisor = self.like(other)
        quotient = (self / divisor).floor()
        rest = Register((-quotient).fma(divisor, self))
        needs_fmod = (abs(quotient) > 2.0**52) | abs(divisor).equals(math.inf)
        with self.code.if_then(needs_fmod.any(), likely=False):
            rest.store(self._fmod(divisor))
        # The rest has the wrong sign if the quotient was rounded up to an integer, or after fmod.
        wrong_sign = rest.load() * divisor.like(1.0).copysign(divisor) < 0.0
        return wrong_sign.choose(rest.load() + divisor, rest.load()).copysign(divisor)

    def sqrt(self) -> "Vector":
        return self.call("sqrt")

    def floor(self) -> "Vector":
        return self.call("floor")

    def copysign(self, other: "Vector | float") -> "Vector":
        return self.call("copysign", other)

    def call(self, intrinsic: str, *others: "Vector | float") -> "Vector":
        """One of LLVM's own functions of floats. Use only those that are exactly rounded."""
        name = f"llvm.{intrinsic}.v{len(self)}f64"
        kind, module = self.value.type, self.code.module
        signature = ir.FunctionType(kind, [kind] * (1 + len(others)))
        function = module.globals.get(name) or ir.Function(module, signature, name)
        operands = [self.like(operand).value for operand in (self, *others)]
        return Vector(self.code, self.code.call(function, operands))

    def fma(self, factor: "Vector | float", term: "Vector | float") -> "Vector":
        """self * factor + term, rounded once."""
        return self.call("fma", factor, term)

    def choose(self, yes: "Vector | float", no: "Vector | float") -> "Vector":
        """As np.where(self, yes, no). Two plain numbers become floats."""
        vectors = [side for side in (yes, no) if isinstance(side, Vector)]
        typed = vectors[0] if vectors else Vector.of(self.code, 0.0, len(self))
        chosen = self.code.select(self.value, typed.like(yes).value, typed.like(no).value)
        return Vector(self.code, chosen)

    def reinterpreted(self) -> "Vector":
        """The bits of floats as integers, or the reverse."""
        kind = ir.VectorType(INTEGER if self.is_float else FLOAT, len(self))
        return Vector(self.code, self.code.bitcast(self.value, kind))

    def any(self) -> ir.Value:
        """One truth value, to branch on: whether any entry is true."""
        bits = self.code.bitcast(self.value, ir.IntType(len(self)))
        return self.code.icmp_unsigned("!=", bits, bits.type(0))

    def _shuffled(self, places: list[int]) -> "Vector":
        if places == list(range(len(self))):
            return self
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)
        return Vector(self.code, self.code.shuffle_vector(self.value, self.value, mask))

    def tiled(self, times: int) -> "Vector":
        """As np.tile."""
        return self._shuffled(list(range(len(self))) * times)

    def first(self, count: int) -> "Vector":
        return self._shuffled(list(range(count)))

    def last(self, count: int) -> "Vector":
        return self._shuffled(list(range(len(self) - count, len(self))))

    def followed_by(self, other: "Vector") -> "Vector":
        """As np.concatenate. LLVM joins only vectors of one length, so the shorter is padded."""
        length = max(len(self), len(other))
        one, two = (v._shuffled([*range(len(v)), *[0] * (length - len(v))]) for v in (self, other))
        places = [*range(len(self)), *range(length, length + len(other))]
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)
        return Vector(self.code, self.code.shuffle_vector(one.value, two.value, mask))

    def split(self, count: int) -> list["Vector"]:
        """Consecutive parts of `count` entries each."""
        return [self._shuffled(list(range(i, i + count))) for i in range(0, len(self), count)]


class Cells:
    """Memory, counted in cells that hold one float for each lane."""

    def __init__(self, code: ir.IRBuilder, pointer: ir.Value, lanes: int) -> None:
        self.code, self.pointer, self.lanes = code, pointer, lanes
        self.stride = lanes  # the floats from one cell to the next

    def __add__(self, cells: ir.Value | int) -> "Cells":
        cell = ir.ArrayType(FLOAT, self.lanes)
        moved = self.code.gep(self.pointer, [integer(cells)], inbounds=True, source_etype=cell)
        return Cells(self.code, moved, self.lanes)

    def load(self, cells: int = 1) -> Vector:
        kind = ir.VectorType(FLOAT, cells * self.lanes)
        return Vector(self.code, self.code.load(self.pointer, typ=kind, align=8))

    def store(self, vector: Vector) -> None:
        self.code.store(vector.value, self.pointer, align=8)


class SomeLanes(Cells):
    """A few neighbouring lanes of a memory whose cells have `stride` lanes."""

    def __init__(self, code: ir.IRBuilder, pointer: ir.Value, lanes: int, stride: int) -> None:
        super().__init__(code, pointer, lanes)
        self.stride = stride

    def __add__(self, cells: ir.Value | int) -> "Cells":
        moved = Cells(self.code, self.pointer, self.stride) + cells
        return SomeLanes(self.code, moved.pointer, self.lanes, self.stride)

    def load(self, cells: int = 1) -> Vector:
        return reduce(Vector.followed_by, (Cells.load(self + cell) for cell in range(cells)))

    def store(self, vector: Vector) -> None:
        for cell, part in enumerate(vector.split(self.lanes)):
            Cells.store(self + cell, part)


class Repeated(Cells):
    """Memory with one float per cell, which is read as if it stood in every lane."""

    def __add__(self, cells: ir.Value | int) -> "Cells":
        moved = Cells(self.code, self.pointer, 1) + cells
        return Repeated(self.code, moved.pointer, self.lanes)

    def load(self, cells: int = 1) -> Vector:
        """Each cell is loaded alone, which the CPU repeats at no cost."""
        each = (Vector.loaded(self.code, self.pointer, [cell]) for cell in range(cells))
        return reduce(Vector.followed_by, (one.tiled(self.lanes) for one in each))


class Register:
    """A vector that changes as a loop goes on."""

    def __init__(self, first: Vector) -> None:
        self._code = first.code
        # LLVM turns a place on the stack into a register only if the entry block reserves it.
        block = self._code.block
        self._code.position_at_start(self._code.function.entry_basic_block)
        self._type = first.value.type
        self._place = self._code.alloca(self._type)
        self._code.position_at_end(block)
        self.store(first)

    def load(self) -> Vector:
        return Vector(self._code, self._code.load(self._place, typ=self._type))

    def store(self, vector: Vector) -> None:
        self._code.store(vector.value, self._place)


def times(code: ir.IRBuilder, index: Any, factor: int) -> Any:
    """The product, which stays Python's own if the index is."""
    return index * factor if isinstance(index, int) else code.mul(index, INTEGER(factor))


def integer(number: Any) -> ir.Value:
    return INTEGER(number) if isinstance(number, int) else number


def least(code: ir.IRBuilder, one: ir.Value, other: Any) -> ir.Value:
    return code.select(code.icmp_signed("<", one, integer(other)), one, integer(other))


def entry_at(
    code: ir.IRBuilder, pointer: ir.Value, index: Any, kind: ir.Type = INTEGER
) -> ir.Value:
    """pointer[index], for an array of that kind."""
    return code.load(
        code.gep(pointer, [integer(index)], inbounds=True, source_etype=kind), typ=kind
    )


@contextmanager
def loop(code: ir.IRBuilder, start: Any, stop: Any, step: int = 1) -> Iterator[ir.Value]:
    """Emit `for index in range(start, stop, step)` around the code in the block."""
    if isinstance(start, int) and isinstance(stop, int) and start < stop <= start + step:
        yield INTEGER(start)  # A single turn needs no loop.
        return
    before = code.block
    test, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    index = code.phi(INTEGER)
    index.add_incoming(integer(start), before)
    code.cbranch(code.icmp_signed("<", index, integer(stop)), body, after)
    code.position_at_end(body)
    yield index
    index.add_incoming(code.add(index, INTEGER(step), flags=["nsw"]), code.block)
    code.branch(test)
    code.position_at_end(after)


def in_turns(code: ir.IRBuilder, length: int, together: int) -> Iterator[tuple[Any, int]]:
    """Go over that many cells. It yields each turn's first cell, and how many that turn takes.

    The whole turns are one emitted loop, and the cells that are left over follow it.
    """
    rest = length % together
    if length >= together:
        with loop(code, 0, length - rest, together) as first:
            yield first, together
    if rest:
        yield length - rest, rest


def barrier(code: ir.IRBuilder) -> None:
    """Move nothing across this point. LLVM takes quadratic time over a long stretch without one."""
    code.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)


def new_function(
    module: ir.Module, name: str, pointers: int, separate: bool = True
) -> ir.IRBuilder:
    """Begin a function that takes pointers, to `separate` arrays, and returns an integer."""
    function = ir.Function(module, ir.FunctionType(INTEGER, [POINTER] * pointers), name)
    # A register that is spilled across two cache lines is slow.
    function.attributes.alignstack = 64
    if separate:
        for argument in function.args:
            argument.add_attribute("noalias")
    code = ir.IRBuilder(function.append_basic_block())
    body = code.append_basic_block()
    code.branch(body)  # The entry block is left to the registers.
    code.position_at_end(body)
    return code

"""A vector type for numba: one value per lane, where each lane holds another run.

Each operation is one LLVM vector instruction, so the kernels use the CPU's full width without
relying on the auto-vectoriser. No operation mixes lanes, except `any_lane`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from adnn.dynamics.jit import CPU_FEATURES

LANES = 8 if "+avx512f" in CPU_FEATURES else 4

Vector = Any  # What the annotations call a value of the numba type `Lanes`.


class Lanes(types.Type):
    def __init__(self, scalar: types.Type) -> None:
        self.scalar = scalar
        super().__init__(name=f"Lanes({scalar})")


REALS, INTEGERS, MASK = Lanes(types.float64), Lanes(types.int64), Lanes(types.boolean)
_IR = {
    REALS: ir.VectorType(ir.DoubleType(), LANES),
    INTEGERS: ir.VectorType(ir.IntType(64), LANES),
    MASK: ir.VectorType(ir.IntType(1), LANES),
}


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _IR[lanes])


def lane_zeros(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros of shape (*shape, LANES), aligned so that no vector straddles a cache line."""
    size = int(np.prod(shape)) * LANES
    room: np.ndarray = np.zeros(size + 8, dtype)
    first = -room.ctypes.data % 64 // 8
    return room[first : first + size].reshape(*shape, LANES)


def _vectors(context: Any, builder: Any, given: Any, values: Any, lanes: Lanes) -> list[Any]:
    """The operands as vectors: a scalar is repeated in every lane."""
    vectors = []
    for kind, value in zip(given, values, strict=True):
        if not isinstance(kind, Lanes):
            scalar = context.cast(builder, value, kind, lanes.scalar)
            empty = ir.Constant(_IR[lanes], ir.Undefined)
            first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))
        vectors.append(value)
    return vectors


def _operation(emit: Callable[..., Any], given: Any, operands: Lanes, result: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature.args, values, operands))

    return result(*given), generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        suffix = f"v{LANES}{'f64' if vector == _IR[REALS] else 'i64'}"
        signature = ir.FunctionType(vector, [vector] * len(values))
        function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.{suffix}")
        return builder.call(function, values)

    return emit


def _unary(emit: Callable[..., Any], operand: Lanes, result: Any) -> Any:
    @intrinsic
    def apply(_: Any, value: Any) -> Any:
        return _operation(emit, [value], operand, result)

    return apply


def _overload_binary(python: Any, real: Any, integer: Any, compares: bool = False) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right
        emit = real if lanes == REALS else integer
        return _operation(emit, [left, right], lanes, MASK if compares else lanes)

    @overload(python, jit_options={"forceinline": True})
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None


def _overload_comparison(python: Any, symbol: str) -> None:
    _overload_binary(
        python,
        lambda builder, left, right: builder.fcmp_ordered(symbol, left, right),
        lambda builder, left, right: builder.icmp_signed(symbol, left, right),
        compares=True,
    )


_overload_binary(operator.add, ir.IRBuilder.fadd, ir.IRBuilder.add)
_overload_binary(operator.sub, ir.IRBuilder.fsub, ir.IRBuilder.sub)
_overload_binary(operator.mul, ir.IRBuilder.fmul, ir.IRBuilder.mul)
_overload_binary(operator.truediv, ir.IRBuilder.fdiv, None)
_overload_binary(operator.and_, None, ir.IRBuilder.and_)
_overload_binary(operator.or_, None, ir.IRBuilder.or_)
_overload_binary(operator.xor, None, ir.IRBuilder.xor)
_overload_binary(operator.lshift, None, ir.IRBuilder.shl)
_overload_binary(operator.rshift, None, ir.IRBuilder.lshr)
_overload_comparison(operator.lt, "<")
_overload_comparison(operator.le, "<=")
_overload_comparison(operator.gt, ">")
_overload_comparison(operator.eq, "==")


def _any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


reals = _unary(lambda _, value: value, REALS, REALS)
integers = _unary(lambda _, value: value, INTEGERS, INTEGERS)
magnitude = _unary(_llvm("llvm.fabs"), REALS, REALS)
root = _unary(_llvm("llvm.sqrt"), REALS, REALS)
popcount = _unary(_llvm("llvm.ctpop"), INTEGERS, INTEGERS)
to_bits = _unary(lambda builder, value: builder.bitcast(value, _IR[INTEGERS]), REALS, INTEGERS)
from_bits = _unary(lambda builder, value: builder.bitcast(value, _IR[REALS]), INTEGERS, REALS)
any_lane = _unary(_any, MASK, types.boolean)


@intrinsic
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _operation(_llvm("llvm.fma"), [a, b, c], REALS, REALS)


@intrinsic
def _where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    lanes = yes if isinstance(yes, Lanes) else no
    return _operation(ir.IRBuilder.select, [mask, yes, no], lanes, lanes)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        parts = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    assert len(index) == array_type.ndim - 1 and array_type.layout == "C"
    array = context.make_array(array_type)(context, builder, values[0])
    position = index[0]
    for part, size in zip(index[1:], cgutils.unpack_tuple(builder, array.shape)[1:], strict=False):
        position = builder.add(builder.mul(position, size), part)
    vectors = builder.bitcast(array.data, _IR[Lanes(array_type.dtype)].as_pointer())
    return builder.gep(vectors, [position], inbounds=True)


@intrinsic
def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return Lanes(array.dtype)(array, index), generate


@intrinsic
def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.none(array, index, value), generate


# Compiled code calls these without their first parameter.
fma: Any = _fma  # fma(a, b, c) is a * b + c, rounded once
where: Any = _where  # where(mask, yes, no)
load: Any = _load  # load(array, index) is array[index], for an array from `lane_zeros`
store: Any = _store  # store(array, index, vector)

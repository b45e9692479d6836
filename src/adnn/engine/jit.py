"""How the engine's own loops are compiled, and where the compiled code is kept.

A function with `@kernel` is called by Python, and one with `@helper` only by other compiled code.
Both are the same for all models, unlike a model's own kernel, which they `call` by its address.

A few habits in that code keep it fast, and quick to compile:

- It allocates nothing, and has neither closures nor operations on whole arrays. It is given all
  that it works on.
- numba compiles a helper once more for each literal that is passed to it. So a constant argument
  is a NumPy scalar, such as `np.int64(0)`, which numba does not take for a literal.
- Only a constant index may count from the end, as in `marks[-1]`. A computed one must not be
  negative. With NUMBA_BOUNDSCHECK=1, one that is raises an IndexError.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from platformdirs import user_cache_dir

from adnn.base.fingerprint import PACKAGE, digest
from adnn.base.imports import follow_imports, top_level_imports
from adnn.compiler.llvm.machine import CPU_FEATURES, CPU_NAME
from adnn.engine.numba_internals import HELPER_OPTIONS, KERNEL_OPTIONS, cache_in


@cache
def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _source_digest(*modules: str) -> str:
    """A hash of these modules' source, and of all in adnn that they import."""
    files = follow_imports(modules, top_level_imports, PACKAGE)
    return digest({name: _checksum(path) for name, path in files.items()})


# numba compiles the values of globals into a kernel, but notices an edit only in the kernel's own
# file. It also shares one index between CPUs. A folder per source and CPU rules out both stale code
# and races between unlike cluster nodes.
_ENGINE = [f"adnn.engine.{path.stem}" for path in Path(__file__).parent.glob("*.py")]
_COMPILER = numba.__version__, sys.version, numba.config.BOUNDSCHECK
CACHE_FOLDER = Path(
    numba.config.CACHE_DIR or user_cache_dir("adnn"),
    digest(CPU_NAME, CPU_FEATURES, _COMPILER, _source_digest(*_ENGINE)),
)

# No fastmath: every operation is IEEE, so a result cannot depend on how a loop was vectorised.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. Without a folder to write to, each process does."""
    compiled = numba.njit(**_OPTIONS, **KERNEL_OPTIONS)(function)
    # A kernel outside the engine has further imports.
    cache_in(CACHE_FOLDER / _source_digest(function.__module__), compiled)
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled code calls."""
    return numba.njit(**_OPTIONS, **HELPER_OPTIONS)(function)


@helper
def larger(value: float, otherwise: float) -> float:
    """Unlike `max`, this is one SIMD instruction. It passes over a `value` that is NaN."""
    return value if value > otherwise else otherwise


@intrinsic
def _call(_: Any, address: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = zip(signature.args[1:], values[1:], strict=True)
        pointers = [context.make_array(kind)(context, builder, a).data for kind, a in arrays]
        kind = ir.FunctionType(ir.IntType(64), [pointer.type for pointer in pointers])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), pointers)

    return types.int64(address, first, second, third, fourth), generate


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(False))

    return types.int64(types.int64), generate


@intrinsic
def _bits(_: Any, real: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(64))

    return types.int64(types.float64), generate


# Compiled code calls these without their first parameter.
call: Any = _call  # call(address, four arrays) runs a function of a model's kernel
popcount: Any = _popcount  # popcount(integer) counts the bits that are set
lowest_bit: Any = _lowest_bit  # lowest_bit(integer) is the place of the first of those
bits: Any = _bits  # bits(real) is the integer with the same 64 bits

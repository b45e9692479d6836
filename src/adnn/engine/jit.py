"""How the engine's own loops are compiled, and where the compiled code is kept."""

import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.caching import IndexDataCacheFile
from numba.extending import intrinsic
from platformdirs import user_cache_dir

from adnn.compiler import layout
from adnn.compiler.machine import CPU_FEATURES, CPU_NAME
from adnn.engine.pipelines import HelperCompiler, KernelCompiler

# numba notices an edit only in a kernel's own file, and shares one index between CPUs. A folder
# per source and CPU rules out both stale code and races between unlike cluster nodes.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(layout.__file__)]
_KEY = [CPU_NAME, CPU_FEATURES, numba.__version__, sys.version, *map(Path.read_bytes, _SOURCES)]
CACHE_FOLDER = Path(
    numba.config.CACHE_DIR or user_cache_dir("adnn"),
    hashlib.sha256(repr(_KEY).encode()).hexdigest()[:20],
)

# No fastmath: every operation is IEEE, so a result cannot depend on how a loop was vectorised.
# Kernels allocate nothing, which lets them drop numba's reference counting.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


class _CheckedFiles(IndexDataCacheFile):
    """numba's cache, in which a damaged file counts as missing. zlib brings the checksum."""

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        with suppress(zlib.error):
            return pickle.loads(zlib.decompress(Path(self._data_path(name)).read_bytes()))
        return None

    def _save_data(self, name: str, data: Any) -> None:
        with self._open_for_write(self._data_path(name)) as file:
            file.write(zlib.compress(self._dump(data), 1))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. Without a folder to write to, each process does."""
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with suppress(OSError):
        CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
    if os.access(CACHE_FOLDER, os.W_OK):
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
        compiled._cache._cache_file.__class__ = _CheckedFiles
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled code calls."""
    return numba.njit(pipeline_class=HelperCompiler, no_cpython_wrapper=True, **_OPTIONS)(function)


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
def _bits(_: Any, real: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(64))

    return types.int64(types.float64), generate


# Compiled code calls these without their first parameter.
call: Any = _call  # call(address, four arrays) runs a function of a model's kernel
popcount: Any = _popcount
bits: Any = _bits  # of a real, as a whole number

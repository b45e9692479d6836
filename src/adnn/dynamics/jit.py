"""How the kernels are compiled, and where the compiled code is kept."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from platformdirs import user_cache_dir

from adnn.fingerprint import digest, source_digest

CPU_FEATURES: str = (
    binding.get_host_cpu_features().flatten()
    if numba.config.CPU_FEATURES is None
    else numba.config.CPU_FEATURES
)

# numba notices an edit only in a kernel's own file, and shares one index between CPUs. A folder
# per source hash and CPU rules out both stale code and races between unlike cluster nodes.
CACHE_FOLDER = Path(numba.config.CACHE_DIR or user_cache_dir("adnn")) / digest(
    source_digest("dynamics"),
    numba.config.CPU_NAME or binding.get_host_cpu_name(),
    CPU_FEATURES,
    numba.__version__,
    sys.version,
)

# No fastmath: every operation is IEEE, so a result cannot depend on how a loop was vectorised.
# Kernels allocate nothing, which lets them drop numba's reference counting.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a part of a hot loop into its caller."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(**options, **_OPTIONS)(function)

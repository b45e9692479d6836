"""Choosing what the SIMD lanes hold. The choice changes the speed, and no bit of a result.

- Usually each lane holds a run.
- With many exponents, a single run steps, and the lanes hold a block of its tangent vectors.
- With a large matrix and few runs, a single run steps, and the lanes hold its neurons. So
  they do for any number of runs that have large arrays of their own, such as plastic synapses.

Runs that store the same many patterns can also share one copy of them.
"""

import numpy as np

from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.llvm.memory_map import Sizes
from adnn.compiler.tracing.rewrite import Form
from adnn.engine.packing import FEWEST_LANES, Prepared
from adnn.engine.runs import ALONE_FROM, MANY_EXPONENTS

# Like ALONE_FROM, these count the entries of a matrix, or of a run's tangent vectors.
_SHARED_FROM = 2**14  # Runs share their patterns. Below it, another kernel would not pay either.
_BLOCKS_FROM = 2**13  # Many tangent vectors step in blocks.
_CACHED_ENTRIES = 2**18  # A matrix up to this size stays in the cache.
_CACHED_CELLS = 750  # So many SIMD vectors stay in the nearest cache.


def sharing_groups(prepared: Prepared, chosen: np.ndarray) -> np.ndarray:
    """A number for each run. Those with the same one can share their patterns, unless it is -1."""
    matrices, _, neurons, patterns = prepared.packed.matrices.shape
    if matrices == 0 or patterns <= 8 or neurons * patterns < _SHARED_FROM:
        return np.full(len(chosen), -1)
    runs = prepared.packed.runs[chosen]
    return np.where(runs["classes"] == neurons, runs["stored_set"], -1)


def choose_arrangement(prepared: Prepared, vectors: int, chosen: np.ndarray, classes: int) -> Sizes:
    """What to compile a kernel for, if the chosen runs have up to so many vectors and classes."""
    runs = len(chosen)
    groups = sharing_groups(prepared, chosen)
    shared = bool(runs > 0 and 0 <= groups.min() == groups.max())
    sizes = prepared.kernel.layout.sizes._replace(shared=shared, one_vector=vectors <= 1)
    if prepared.kernel.layout.is_small:
        # Four registers' worth hide the CPU's waiting. Widths between are not worth compiling.
        return sizes._replace(lanes=FEWEST_LANES if runs <= FEWEST_LANES else 4 * NATIVE_LANES)
    equations, entries = prepared.equations, prepared.entries(classes)
    if prepared.kernel.has_classes:
        is_unlike = prepared.packed.runs["classes"][chosen] == sizes.neurons
        sizes = sizes._replace(unlike=bool(is_unlike.all()))

    matrix_entries = prepared.shared_entries  # of the matrices that all lanes share
    if shared:
        matrix_entries += sizes.neurons * sizes.patterns

    if _blocks_pay(runs, vectors, vectors * entries, matrix_entries):
        block = 2 * NATIVE_LANES if vectors > NATIVE_LANES else NATIVE_LANES
        # Groups round differently, so they are only for runs that step in blocks among any others.
        in_groups = _fill_the_cache(vectors, vectors * entries) and not prepared.kernel.has_classes
        return sizes._replace(lanes=1, block=block, in_groups=in_groups)
    # Large arrays of a run's own stay in the cache only if it steps alone.
    mostly_own_arrays = equations.array_entries > matrix_entries // 4
    has_large_arrays = mostly_own_arrays and equations.array_entries >= ALONE_FROM
    if vectors <= 1 and (
        has_large_arrays or _stepping_alone_pays(runs, matrix_entries, sizes.form)
    ):
        return sizes._replace(lanes=1)

    # More lanes hide more waiting, as long as their numbers stay in the nearest cache.
    if matrix_entries == 0 or mostly_own_arrays:
        cells = classes * (sizes.patterns + 3) + entries * (1 + vectors)
        lanes = FEWEST_LANES if cells > _CACHED_CELLS else NATIVE_LANES
    elif sizes.form is Form.SPARSE and classes > 4096:
        lanes = 8
    else:
        lanes = 2 * NATIVE_LANES
    while lanes > FEWEST_LANES and runs <= lanes // 2:
        lanes //= 2
    return sizes._replace(lanes=lanes)


def _blocks_pay(runs: int, vectors: int, vector_entries: int, matrix_entries: int) -> bool:
    """A block of one run's vectors fills idle lanes, and fits the cache if several runs' do not."""
    is_large = matrix_entries >= ALONE_FROM or (runs == 1 and vector_entries >= ALONE_FROM)
    fills_idle_lanes = is_large and runs < min(vectors, FEWEST_LANES)
    return fills_idle_lanes or _fill_the_cache(vectors, vector_entries)


def _fill_the_cache(vectors: int, vector_entries: int) -> bool:
    return vectors > MANY_EXPONENTS and vector_entries >= _BLOCKS_FROM


def _stepping_alone_pays(runs: int, matrix_entries: int, form: Form) -> bool:
    """A run alone reads the whole matrix for itself, which costs little while that is cached."""
    is_cached = matrix_entries <= _CACHED_ENTRIES and form is not Form.SPARSE
    most_runs = 4 if is_cached else 1
    return matrix_entries >= ALONE_FROM and runs <= most_runs

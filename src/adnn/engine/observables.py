"""The statistics of a model's observables over the window.

The kernel sums them as it steps (`adnn.compiler.llvm.memory_map` names the cells). The laps that
are skipped are added here, from the log of one lap.
"""

from collections.abc import Sequence

import numpy as np

from adnn.compiler.llvm.memory_map import (
    COUNT,
    FIRST,
    LEAST,
    MOST,
    SHIFTED,
    SQUARES,
    STATISTICS_CELLS,
    TOTAL,
)
from adnn.engine.jit import helper
from adnn.engine.runs import statistics_of
from adnn.engine.workspace import Workspace


def read_statistics(sums: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The measures in sums (run, observable, cell), by name. They are NaN without steps."""
    found: dict[str, np.ndarray] = {}
    for name, cells in zip(names, sums.transpose(1, 2, 0), strict=True):
        with np.errstate(all="ignore"):
            mean, shifted, square = cells[[TOTAL, SHIFTED, SQUARES]] / cells[COUNT]
            deviation = np.sqrt(np.maximum(square - shifted**2, 0))
        least, most = np.where(np.isnan(mean), np.nan, cells[[LEAST, MOST]])
        # Rounding must not take the mean of a constant away from it.
        statistics = np.clip(mean, least, most), deviation, least, most
        found |= zip(statistics_of(name), statistics, strict=True)
    return found


@helper
def begin(space: Workspace, lane: int) -> None:
    for cell in range(STATISTICS_CELLS * space.layout.observables):
        space.memory[space.layout.statistics_at + cell, lane] = 0


@helper
def add_laps(
    space: Workspace, lane: int, log: np.ndarray, lap: int, phase: int, steps: int
) -> None:
    """Add that many more steps of a cycle, from that phase of its log (phase, observable)."""
    for index in range(space.layout.observables):
        cells = space.memory[space.layout.statistics_at + STATISTICS_CELLS * index :, lane]
        for step in range(min(lap, steps)):
            value = log[(phase + step) % lap, index]
            times = (steps - step + lap - 1) // lap  # that this phase comes up in those steps
            if cells[COUNT] == 0:
                cells[FIRST] = cells[LEAST] = cells[MOST] = value
            shifted = value - cells[FIRST]
            cells[COUNT] += times
            cells[TOTAL] += times * value
            cells[SHIFTED] += times * shifted
            cells[SQUARES] += times * shifted * shifted
            cells[LEAST] = min(cells[LEAST], value)
            cells[MOST] = max(cells[MOST], value)


@helper
def write_sums(space: Workspace, lane: int, out: np.ndarray) -> None:
    for index in range(len(out)):
        cells = space.memory[space.layout.statistics_at + STATISTICS_CELLS * index :, lane]
        for cell in range(STATISTICS_CELLS):
            out[index, cell] = cells[cell]

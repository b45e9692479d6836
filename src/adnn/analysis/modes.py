"""The most common value of a variable in each cell."""

import math

import numpy as np
import pandas as pd

# Variables that label a run's cycle or attractor, and the value that says that it has none.
NO_CYCLE = {"period": 0, "attractor": -1}


class ValueCounts:
    """How often each value of one variable occurs in each cell, counted piece by piece."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        """`shape` is (point, group), and then the variable's own dimensions."""
        self.name = name
        self.cells = np.arange(math.prod(shape)).reshape(shape)
        self.tallies: list[pd.DataFrame] = []

    def add(self, values: np.ndarray, known: np.ndarray, group: np.ndarray) -> None:
        """Count the `known` values (point, stimulus, trial, ...). Each stimulus has a `group`."""
        cell = np.broadcast_to(self.cells[:, group, None], values.shape)[known]
        value = values[known].astype(np.result_type(values, np.nan))
        tally = pd.DataFrame({"cell": cell, "value": value, "runs": 1})
        self.tallies.append(_merged(tally))

    def most_common(self) -> np.ndarray:
        """Of equally common values it is the least, and in a cell without any it is NaN."""
        counts = _merged(pd.concat(self.tallies))
        if not _has_one_row_per_cell(counts):
            counts = self._winners(counts)
        modes = np.full(self.cells.shape, np.nan, counts["value"].dtype)
        modes.flat[counts["cell"].to_numpy()] = counts["value"].to_numpy()
        return modes

    def _winners(self, counts: pd.DataFrame) -> pd.DataFrame:
        if self.name in NO_CYCLE:
            # "No cycle" wins only with half of the runs. Otherwise a few chaotic runs would outvote
            # many periodic ones whose periods differ.
            is_minority = 2 * counts["runs"] < counts.groupby("cell")["runs"].transform("sum")
            counts = counts[~(is_minority & (counts["value"] == NO_CYCLE[self.name]))]
        return counts.sort_values("runs", ascending=False, kind="stable").drop_duplicates("cell")


def _merged(tally: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell and value, with the values of a cell in ascending order."""
    if _has_one_row_per_cell(tally):  # as in a plane of single runs, where this saves most time
        return tally
    return tally.groupby(["cell", "value"], as_index=False).sum()


def _has_one_row_per_cell(tally: pd.DataFrame) -> bool:
    return not (np.bincount(tally["cell"]) > 1).any()

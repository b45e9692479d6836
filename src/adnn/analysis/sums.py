"""Sums over the runs of each cell, which grow piece by piece."""

import numpy as np

from adnn.analysis.pieces import Piece


class Sum:
    """One quantity's sum. `group` gives the group of each stimulus."""

    def __init__(
        self, shape: tuple[int, ...], group: np.ndarray, trials: int = 0, dtype: type = np.int32
    ) -> None:
        self.group = group
        self.total = np.zeros(shape)
        # With `trials`, each trial's part of the total is kept too, along the last axis.
        self.per_trial: np.ndarray = np.zeros((*shape, trials), dtype)

    def add(self, piece: Piece, values: np.ndarray) -> None:
        """`values` is (point, stimulus, trial, ...), and 0 for a run that does not count."""
        group = self.group[piece.stimuli]
        _add_by_group(self.total, values.sum(axis=2), group)
        if self.per_trial.size:
            _add_by_group(self.per_trial[..., piece.trials], np.moveaxis(values, 2, -1), group)


class Scatter:
    """The sum of the squared distances of a cell's values from their mean.

    Each piece is taken about its own mean and then merged (Chan, Golub and LeVeque, 1983), since
    plain sums of squares would lose a small spread beside a large mean.
    """

    def __init__(self, shape: tuple[int, ...], group: np.ndarray) -> None:
        self.group = group
        self.count, self.mean, self.total = np.zeros((3, *shape))

    def add(self, piece: Piece, values: np.ndarray, known: np.ndarray) -> None:
        """Both are as `Sum.add` takes them."""

        def summed(per_run: np.ndarray) -> np.ndarray:
            of_piece = Sum(self.total.shape, self.group)
            of_piece.add(piece, per_run)
            return of_piece.total

        count = summed(known)
        with np.errstate(invalid="ignore", over="ignore"):  # A measure may be infinite.
            mean = summed(values) / np.maximum(count, 1)
            distances = values - mean[:, self.group[piece.stimuli], None]
            share = count / np.maximum(self.count + count, 1)
            shift = mean - self.mean
            self.total += summed(np.where(known, distances**2, 0)) + self.count * share * shift**2
            self.mean += share * shift
        self.count += count


def _add_by_group(total: np.ndarray, values: np.ndarray, group: np.ndarray) -> None:
    """Add `values[:, s]` to `total[:, group[s]]`, for each stimulus s.

    Tables print every digit of a mean, and the last ones depend on the order of this sum. A
    `groupby` of pandas would change them.
    """
    order = np.argsort(group, kind="stable")
    groups, begins = np.unique(group[order], return_index=True)
    total[:, groups] += np.add.reduceat(values[:, order], begins, axis=1, dtype=total.dtype)

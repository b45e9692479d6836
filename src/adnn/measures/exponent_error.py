"""How well a Lyapunov exponent is known, from its spread over blocks of the measured steps.

A *mark* is the step at which a block ends. The engine reports a tangent vector's growth up to each.
"""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:  # Planning imports this file, and must do without numba.
    from adnn.engine.block_rates import BlockRates
    from adnn.engine.window import Window

ERROR_BLOCKS = 10
# These two are of the log growth over the whole length, so neither depends on the unit of time.
CLEAR_GROWTH = 10
_BOUNDED_SWING = 2  # A vector's length may change by this much on a torus, or under shear.
_ERRORS = 3


def even_marks(steps: int, count: int) -> np.ndarray:
    """The ends of up to `count` blocks of like length."""
    count = min(count, steps)
    return np.arange(1, count + 1) * steps // count


def standard_error(growth: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Each run's error, from the log growth (run, mark) of its tangent vector.

    It is 0 for an exponent of minus infinity, and otherwise NaN if there is only one block.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = _block_rates(growth, marks).squares
        error = np.sqrt(squares / (len(marks) * (len(marks) - 1)))
    return np.where(growth[:, -1] == -np.inf, 0, error)


def _block_rates(growth: np.ndarray, marks: np.ndarray) -> "BlockRates":
    from adnn.engine.block_rates import block_rates  # It loads numba.

    return block_rates(growth, marks)


class Estimate(NamedTuple):
    """One exponent of each of some runs, and what can be said of it."""

    growth: np.ndarray  # (run, mark): the logarithm of a vector's growth so far
    marks: np.ndarray
    error: np.ndarray  # (run,): the standard error of the total growth

    @classmethod
    def of(cls, growth: np.ndarray, marks: np.ndarray) -> "Estimate":
        return cls(growth, marks, standard_error(growth, marks) * marks[-1])

    @classmethod
    def of_window(cls, window: "Window", chosen: np.ndarray | None = None) -> "Estimate":
        """That of the largest exponent, of all its runs or of those with the chosen indices."""
        growth = window.growth[:, :, 0]
        if chosen is not None:
            growth = growth.take(chosen, axis=0)
        return cls.of(growth, window.request.marks)

    def take(self, chosen: np.ndarray) -> "Estimate":
        return Estimate(self.growth[chosen], self.marks, self.error[chosen])

    def followed_by(self, later: "Estimate") -> "Estimate":
        """That over twice the length, in as many blocks. After a collapse it begins anew."""
        before = np.where(self.total[:, None] == -np.inf, 0, self.growth)
        growth = np.hstack([before, before[:, -1:] + later.growth])
        marks = np.concatenate([self.marks, self.marks[-1] + later.marks])
        whole = Estimate.of(growth[:, 1::2], marks[1::2])
        # Longer blocks may happen to span whole swings of the length, and so miss them.
        return whole._replace(error=np.fmax(whole.error, self.error))

    @property
    def total(self) -> np.ndarray:
        return self.growth[:, -1]

    @property
    def last_block(self) -> np.ndarray:
        """The log growth in it, which is -inf after a collapse."""
        before = self.growth[:, -2] if len(self.marks) > 1 else 0
        return self.total - np.where(before == -np.inf, 0, before)

    @property
    def ends_shrinking(self) -> np.ndarray:
        """Whether the vector has shrunk in each of the last two blocks."""
        with np.errstate(invalid="ignore"):
            return self._last_two_blocks().max(axis=0) < 0

    @property
    def ends_level(self) -> np.ndarray:
        """Whether the vector has hardly grown in the last two blocks, beside its total."""
        with np.errstate(invalid="ignore"):
            last = self._last_two_blocks().sum(axis=0)
        return last < np.maximum(_BOUNDED_SWING, self.total / 20)

    @property
    def sign(self) -> np.ndarray:
        """1 or -1 where the exponent is clear, and otherwise 0."""
        return np.where(self._exceeds(CLEAR_GROWTH), np.sign(self.total), 0)

    @property
    def may_be_zero(self) -> np.ndarray:
        return ~self._exceeds(_BOUNDED_SWING) & ~np.isnan(self.total)

    def ends_otherwise(self, deviations: float) -> np.ndarray:
        """Whether the last block stands out from the others, toward the other sign.

        For a positive exponent, it must lie so many of their deviations below their mean, or be
        the least of all and negative. For a negative one, it must lie so far above and be positive.
        """
        if len(self.marks) < 3:
            return np.zeros(len(self.growth), bool)
        others = _block_rates(self.growth, self.marks[:-1])
        with np.errstate(invalid="ignore"):
            last = (self.total - self.growth[:, -2]) / (self.marks[-1] - self.marks[-2])
            deviation = np.sqrt(others.squares / (len(self.marks) - 2))
            stands_out = np.abs(last - others.mean) > deviations * deviation
        falls = (last < others.least) & (stands_out | (last < 0))
        return np.where(self.total > 0, falls, stands_out & (last > 0))

    def _last_two_blocks(self) -> np.ndarray:
        """(block, run): the log growth in them."""
        ends = [np.zeros(len(self.growth)), *self.growth.T][-3:]
        return np.array([end - start for start, end in pairwise(ends)])

    def _exceeds(self, growth: float) -> np.ndarray:
        """Whether the total exceeds that in size, and lies over three standard errors from 0."""
        return (np.abs(self.total) > growth) & (np.abs(self.total) > _ERRORS * self.error)

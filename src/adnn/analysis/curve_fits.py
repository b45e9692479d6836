"""Fitting values by a curve in one parameter, which is smooth or has steps as the values ask."""

import math

import numpy as np

_MOST_LEVELS = 2048  # Neighbouring values of a parameter are pooled, which bounds a fit's cost.
_MOST_COSINES = 48
_MOST_DEGREE = 5
_MOST_BREAKS = 24
_POINTS_PER_TERM = 4
_SMALLEST_PIECE = 3  # points, so that an outlier gets no piece of its own
_PATIENCE = 3  # breaks in a row that do not pay. A narrow window pays only with its second edge.
_NEGLIGIBLE = 1e-4  # A residual variance below this is not worth another term.


class CurveFitter:
    """Fits curves in one parameter, for each fold to the points that it trains on.

    A curve has a value at each *level*, which is one value of the parameter or a few neighbouring
    ones. Only their order matters, so a logarithmic range needs no care.
    """

    def __init__(self, parameter: np.ndarray, trains: np.ndarray) -> None:
        """`trains` (fold, point) says which points each fold may see."""
        self.level = _levels(parameter)  # of each point
        sizes = np.bincount(self.level)
        self._position = (sizes.cumsum() - sizes / 2) / sizes.sum()
        self._counts = np.array([np.bincount(self.level, own) for own in trains])  # (fold, level)
        self._most_terms = min(len(sizes) - 1, len(parameter) // _POINTS_PER_TERM)

        cosines = min(self._most_terms, math.isqrt(len(parameter)), _MOST_COSINES)
        degree = min(self._most_terms, _MOST_DEGREE)
        bases = [
            np.polynomial.legendre.legvander(2 * self._position - 1, degree),
            np.cos(np.pi * np.outer(self._position, np.arange(cosines + 1))),
        ]
        self._bases = [(basis, _orthonormaliser(basis, self._counts)) for basis in bases]

    def fit(self, values: np.ndarray, strictness: float) -> np.ndarray:
        """The curves (series, fold, level) for values (series, fold, point).

        The values are parts of a whole with a variance of 1. They have a mean of 0 in each fold,
        and are 0 at the points that it may not see. `strictness` multiplies the price of a break.
        """
        levels = len(self._position)
        sums = np.array(
            [np.bincount(self.level, own) for own in values.reshape(-1, len(self.level))]
        )
        sums = sums.reshape(*values.shape[:2], levels)
        squares = np.einsum("sfp,sfp->sf", values, values)

        fits = [self._smooth(sums, squares, *basis) for basis in self._bases]
        fits.append(self._stepped(sums, squares, strictness))
        curves, cost = fits[0]
        for other, other_cost in fits[1:]:
            curves = np.where((other_cost < cost)[..., None], other, curves)
            cost = np.minimum(cost, other_cost)
        return self._bridged(curves)

    def _smooth(
        self, sums: np.ndarray, squares: np.ndarray, basis: np.ndarray, to_orthonormal: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best curve of a basis's first few terms, and its cost. It may have none."""
        points = self._counts.sum(axis=1)[:, None]
        weights = np.einsum("fkt,sft->sfk", to_orthonormal, sums @ basis)
        terms = np.arange(basis.shape[1])
        left = squares[..., None] - (weights**2).cumsum(axis=-1)
        # Hannan and Quinn's price of a term, which in a small sample is held to Akaike's.
        costs = _misfit(left, points) + 2 * np.maximum(np.log(np.log(points)), 1) * terms
        last = costs.argmin(axis=-1)[..., None]
        # A term on the way to a stronger one may be mere noise, so each shrinks by its noise.
        noise = np.maximum(np.take_along_axis(left, last, -1) / points, _NEGLIGIBLE)
        weights *= (terms <= last) * (1 - noise / np.maximum(weights**2, noise))
        return np.einsum("fkt,sfk->sft", to_orthonormal, weights) @ basis.T, costs.min(axis=-1)

    def _stepped(
        self, sums: np.ndarray, squares: np.ndarray, strictness: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best piecewise constant curve that binary segmentation finds, and its cost."""
        shape = sums.shape
        counts = np.broadcast_to(self._counts, shape).reshape(-1, shape[-1])
        points = counts.sum(axis=1)
        # Both run over the edges of the levels, so that a difference is a total over a piece.
        sum_to, count_to = (
            np.pad(own.cumsum(axis=1), ((0, 0), (1, 0)))
            for own in (sums.reshape(counts.shape), counts)
        )
        breaks = np.zeros(sum_to.shape, bool)
        breaks[:, [0, -1]] = True
        left = squares.flatten()
        best, cost = breaks.copy(), _misfit(left, points)
        in_vain = np.zeros(len(breaks), int)
        for number in range(1, min(self._most_terms, _MOST_BREAKS) + 1):
            rows = np.flatnonzero(in_vain < _PATIENCE)
            if not len(rows):
                break
            gains = _gains(sum_to[rows], count_to[rows], breaks[rows])
            breaks[rows, gains.argmax(axis=1)] = True
            left[rows] -= gains.max(axis=1)
            # Schwarz's price of two numbers: where the break is, and how high.
            new_cost = _misfit(left, points) + strictness * 2 * np.log(points) * number
            pays = new_cost < cost
            best[pays], cost[pays] = breaks[pays], new_cost[pays]
            in_vain = np.where(pays, 0, in_vain + 1)
        begin, end = _nearest_marked(best)
        total, count = (
            np.take_along_axis(own, end[:, 1:], 1) - np.take_along_axis(own, begin[:, :-1], 1)
            for own in (sum_to, count_to)
        )
        return (total / np.maximum(count, 1)).reshape(shape), cost.reshape(shape[:2])

    def _bridged(self, curves: np.ndarray) -> np.ndarray:
        """The curves with a straight line across the levels that a fold has not seen.

        A step could lie anywhere in such a gap, and the line is the mean of those steps.
        """
        seen = self._counts > 0
        below, above = _nearest_marked(seen)
        folds = np.arange(len(seen))[:, None]
        # Beyond the last level that was seen, the curve is flat.
        below = np.where(seen[folds, below], below, above)
        above = np.where(seen[folds, above], above, below)
        gap = self._position[above] - self._position[below]
        part = (self._position - self._position[below]) / np.where(gap > 0, gap, np.inf)
        return (1 - part) * curves[:, folds, below] + part * curves[:, folds, above]


def _levels(parameter: np.ndarray) -> np.ndarray:
    _, level, sizes = np.unique(parameter, return_inverse=True, return_counts=True)
    if len(sizes) <= _MOST_LEVELS:
        return level
    pooled = (sizes.cumsum() - sizes) * _MOST_LEVELS // len(parameter)
    return np.unique(pooled, return_inverse=True)[1][level]


def _orthonormaliser(basis: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each fold, the matrix that makes the terms orthonormal over its points, in order."""
    products = np.array([basis.T * own @ basis for own in counts])
    # A fold may see fewer levels than there are terms.
    ridge = 1e-10 * counts.sum(axis=1).max() * np.eye(basis.shape[1])
    return np.linalg.inv(np.linalg.cholesky(products + ridge))


def _misfit(squares: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Minus twice the log likelihood of normal residuals with this sum of squares."""
    return points * np.log(np.maximum(squares / points, _NEGLIGIBLE))


def _nearest_marked(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest marked column at or before each entry, and at or after it; or else the end."""
    columns = np.arange(marked.shape[1])
    before = np.maximum.accumulate(np.where(marked, columns, 0), axis=1)
    after = np.minimum.accumulate(np.where(marked, columns, columns[-1])[:, ::-1], axis=1)
    return before, after[:, ::-1]


def _gains(sum_to: np.ndarray, count_to: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """By how much a further break at each edge would lower the sum of squares."""
    offsets = np.arange(0, breaks.size, breaks.shape[1])[:, None]
    begin, end = (own + offsets for own in _nearest_marked(breaks))
    sum_before, sum_after = sum_to - sum_to.take(begin), sum_to.take(end) - sum_to
    before, after = count_to - count_to.take(begin), count_to.take(end) - count_to
    allowed = np.minimum(before, after) >= _SMALLEST_PIECE
    sizes = np.where(allowed, before * after * (before + after), np.inf)
    return (sum_before * after - sum_after * before) ** 2 / sizes

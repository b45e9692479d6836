"""Predicting each point from the others, by a sum of one curve per parameter."""

from collections.abc import Sequence

import numpy as np

from adnn.analysis.curve_fits import CurveFitter

_FOLDS = 10
# One for each sweep. Breaks are dear at first, or the first parameter would take single points of
# a window that belongs to a later one.
_STRICTNESS = (4, 2, 1)


class AdditiveFit:
    """Cross-validated fits at one set of points. Each parameter has a value for every point."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        points = len(parameters[0])
        folds = min(_FOLDS, points)
        # Shuffled, since listed points are often sorted by a parameter.
        self._fold = np.random.default_rng(0).permutation(points) % folds  # that holds a point out
        self._trains = self._fold != np.arange(folds)[:, None]
        self._fitters = [CurveFitter(parameter, self._trains) for parameter in parameters]

    def held_out(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The predictions of values (series, point), each by the fold that has not seen the point.

        The values have a variance of 1. The results are each curve's part (parameter, series,
        point), and the residuals (series, point).
        """
        means = values @ self._trains.T / self._trains.sum(axis=1)
        curves = self._backfit((values[:, None] - means[..., None]) * self._trains)
        parts = np.array(
            [
                curve[:, self._fold, fitter.level]
                for curve, fitter in zip(curves, self._fitters, strict=True)
            ]
        )
        return parts, values - means[:, self._fold] - parts.sum(axis=0)

    def _backfit(self, residual: np.ndarray) -> list[np.ndarray]:
        """Each parameter's curves (series, fold, level), fitted in turn to what others leave."""
        curves = [np.zeros((*residual.shape[:2], own.level.max() + 1)) for own in self._fitters]
        for strictness in _STRICTNESS:
            for curve, fitter in zip(curves, self._fitters, strict=True):
                residual += curve.take(fitter.level, axis=-1) * self._trains
                curve[:] = fitter.fit(residual, strictness)
                residual -= curve.take(fitter.level, axis=-1) * self._trains
        return curves

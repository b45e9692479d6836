"""How much of a result's variance over sampled points each parameter explains alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.additive_fit import AdditiveFit
from adnn.analysis.blocks import point_blocks
from adnn.analysis.checking import checked
from adnn.analysis.intervals import Z
from adnn.analysis.main_table import pooled_dims
from adnn.analysis.metadata import point_axes
from adnn.analysis.point_columns import at_points, point_table
from adnn.analysis.rates import summarise, usual_columns
from adnn.base.errors import InputError

_FEWEST_POINTS = 4  # for each parameter
_VALUES_AT_ONCE = 2**14  # series times points, of which the fit holds a copy for each fold


def sensitivity_table(runs: xr.Dataset) -> pd.DataFrame:
    """Bound each parameter's first-order Sobol index, for every rate and measure of a sample.

    The index is the share of the variance between points that the parameter explains alone. The
    values are fitted by a sum of one curve per parameter, by backfitting. Each curve is a
    polynomial or a cosine series in the parameter's rank, or has steps that binary segmentation
    places, whichever an information criterion prefers. Ten-fold cross-validation repeats all of
    this, so each point is predicted by curves that were chosen and fitted without it. A curve's
    share is the part of the squared error that it removes from those predictions. No curve predicts
    better than the parameter's true mean effect, so the share estimates a lower bound of the index.

    The share and its standard error follow the cross-fitted R² of Williamson, Gilbert, Simon and
    Carone (doi:10.1080/01621459.2021.2003200). The error is widened by the unexplained share over
    the root of the number of points, since it would otherwise vanish at a share of 0.

    Args:
        runs: A result of a sweep with `sample`, or with `points` whose columns are independent.

    Returns:
        What sensitivity.csv holds: for each cell, `quantity` and `parameter`, the share
        `explained_at_least`. `explained_low` and `explained_high` are a 95% interval for the index
        itself: from that share less 1.96 standard errors, to all that the other parameters' shares
        leave plus 1.96 of theirs. `unexplained` is what no curve predicts, and `points` counts
        those with a finite value. The shares are empty where a quantity is the same at all of them,
        or there are fewer than four per parameter.

    Examples:
        >>> ranges = {"k_r": [0.5, 0.98], "alpha": [2, 20]}
        >>> runs = adnn.sweep("adachi", sample={"number": 64, "ranges": ranges})
        >>> adnn.sensitivity_table(runs).parameter.unique().tolist()
        ['alpha', 'k_r']
    """
    return pd.concat(sensitivity_blocks(runs), ignore_index=True)


def sensitivity_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    runs = checked(runs)
    names = point_axes(runs)
    if not names:
        raise InputError("this needs parameters along 'point'; run a study with `sample`")
    parameters = pd.DataFrame({name: runs[name].values for name in names})
    pool = pooled_dims(runs)
    wanted = usual_columns(runs)
    quantities = [*wanted.shares, *wanted.rates, *wanted.means]
    for block in point_blocks(runs, whole=["point", *pool]):
        summary = summarise(block, pool=pool).transpose("point", ...)
        dims = [str(dim) for dim in summary["runs"].dims[1:]]
        values = np.stack([summary[name].values for name in quantities], axis=-1)
        columns = indices(parameters, values.reshape(len(parameters), -1))
        has_runs = summary["runs"].values.any(axis=0).ravel()  # for each cell
        shape = len(has_runs), len(quantities), len(names)
        cell, quantity, parameter = np.indices(shape).reshape(3, -1)  # for each row of the table
        labels = {
            "quantity": np.array(quantities)[quantity],
            "parameter": np.array(names)[parameter],
        }
        table = at_points(point_table(summary, dims, brief=True), cell, labels | columns)
        yield table[has_runs[cell]]


def indices(parameters: pd.DataFrame, values: np.ndarray) -> dict[str, np.ndarray]:
    """The table's numbers for values (point, series). A series is one quantity in one cell.

    Each series gets a row for each parameter.
    """
    known = np.isfinite(values)
    rows = parameters.shape[1]
    bounds = np.full((3, values.shape[1], rows), np.nan)
    variance = np.full(values.shape[1], np.nan)
    alike: dict[bytes, list[int]] = {}  # Series with values at the same points share one fit.
    for series in np.flatnonzero(known.any(axis=0)):
        own = values[known[:, series], series]
        varies = np.ptp(own) > 1e-12 * np.abs(own).max()  # Equal means can differ by rounding.
        variance[series] = own.var() if varies else 0
        if variance[series] and len(own) >= _FEWEST_POINTS * rows:
            alike.setdefault(known[:, series].tobytes(), []).append(int(series))
    for group in alike.values():
        here = known[:, group[0]]
        fit = AdditiveFit([column.to_numpy()[here] for _, column in parameters.items()])
        at_once = max(1, _VALUES_AT_ONCE // here.sum())
        for begin in range(0, len(group), at_once):
            batch = group[begin : begin + at_once]
            bounds[:, batch] = _bounds(fit, values[np.ix_(here, batch)].T)
    share, low, high = bounds
    return {
        "explained_at_least": share.ravel(),
        "explained_low": low.ravel(),
        "explained_high": high.ravel(),
        "unexplained": np.repeat(np.maximum(1 - share.sum(axis=1), 0), rows),
        "total_variance": np.repeat(variance, rows),
        "points": np.repeat(known.sum(axis=0), rows),
    }


def _bounds(fit: AdditiveFit, values: np.ndarray) -> np.ndarray:
    """For values (series, point), the shares and their two ends, each (series, parameter)."""
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    parts, residual = fit.held_out(values)
    # A curve that makes the predictions worse is dropped, so that it blurs no other's share.
    harmful = _gains(parts, residual).mean(axis=-1, keepdims=True) < 0
    residual += (parts * harmful).sum(axis=0)
    gains = _gains(parts * ~harmful, residual)
    gains *= gains.mean(axis=-1, keepdims=True) > 0
    # Its mean is the variance, without the products of curves that a sample has only by chance.
    whole = gains.sum(axis=0) + residual**2

    share, error = _ratio(gains, whole)
    # The indices add up to 1 at most, so each is bounded by what the others surely leave.
    of_others, their_error = _ratio(gains.sum(axis=0) - gains, whole)
    # The delta method's error vanishes with the share, though a curve can take some of what is
    # unexplained by chance. So that adds an error of the usual order.
    by_chance = (1 - share.sum(axis=0)) / np.sqrt(values.shape[1])
    low = share - Z * np.hypot(error, by_chance)
    high = 1 - of_others + Z * np.hypot(their_error, by_chance)
    return np.clip([share, low, high], 0, 1).transpose(0, 2, 1)


def _gains(parts: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """By how much each point's squared error would grow without each curve."""
    return parts * (parts + 2 * residual)


def _ratio(part: np.ndarray, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ratio of two means over the points, and its standard error by the delta method."""
    scale = whole.mean(axis=-1)
    ratio = part.mean(axis=-1) / scale
    influence = part - ratio[..., None] * whole
    return ratio, influence.std(axis=-1) / scale / np.sqrt(part.shape[-1])

"""How much of a result's variance over sampled points each parameter explains alone."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import point_blocks
from adnn.analysis.checking import checked
from adnn.analysis.intervals import Z
from adnn.analysis.main_table import pooled_dims
from adnn.analysis.metadata import point_axes
from adnn.analysis.point_columns import at_points, point_table
from adnn.analysis.rates import summarise, usual_columns
from adnn.base.errors import InputError

REST = "interactions and chance"
_MOST_TERMS = 48  # of one parameter's curve
_MOST_ENTRIES = 2**24  # points times all terms
_POINTS_PER_TERM = 4


def sensitivity_table(runs: xr.Dataset) -> pd.DataFrame:
    """Estimate each parameter's first-order Sobol index for every rate and measure of a sample.

    The index is the share of the variance between points that the parameter explains alone. The
    values are fitted by a sum of one curve per parameter, each a cosine series in the parameter's
    rank, and a curve's variance counts less what it would fit of pure noise. The 95% interval is
    the delta method's for independent points, and so is cautious for a Sobol sequence.

    Args:
        runs: A result of a sweep with `sample`, or with `points` whose columns are independent.

    Returns:
        What sensitivity.csv holds: for each cell, `quantity` and `parameter`, the share that is
        `explained`, with its interval. A last row has what is left to interactions and chance.
        `points` counts those with a finite value. The shares are empty where a quantity is the same
        at all of them, or there are fewer than four per parameter.

    Examples:
        >>> ranges = {"k_r": [0.5, 0.98], "alpha": [2, 20]}
        >>> runs = adnn.sweep("adachi", sample={"number": 64, "ranges": ranges})
        >>> adnn.sensitivity_table(runs).parameter.unique().tolist()
        ['alpha', 'k_r', 'interactions and chance']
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
        columns = _indices(parameters, values.reshape(len(parameters), -1))
        has_runs = summary["runs"].values.any(axis=0).ravel()  # for each cell
        shape = len(has_runs), len(quantities), len(names) + 1
        cell, quantity, parameter = np.indices(shape).reshape(3, -1)  # for each row of the table
        labels = {
            "quantity": np.array(quantities)[quantity],
            "parameter": np.array([*names, REST])[parameter],
        }
        table = at_points(point_table(summary, dims, brief=True), cell, labels | columns)
        yield table[has_runs[cell]]


def _indices(parameters: pd.DataFrame, values: np.ndarray) -> dict[str, np.ndarray]:
    """The table's numbers for values (point, series). A series is one quantity in one cell.

    Each series gets a row for each parameter, and one for the rest.
    """
    known = np.isfinite(values)
    rows = parameters.shape[1] + 1
    share, error = np.full((2, values.shape[1], rows), np.nan)
    variance = np.full(values.shape[1], np.nan)
    alike: dict[bytes, list[int]] = {}  # Series with values at the same points share one fit.
    for series in np.flatnonzero(known.any(axis=0)):
        own = values[known[:, series], series]
        varies = np.ptp(own) > 1e-12 * np.abs(own).max()  # Equal means can differ by rounding.
        variance[series] = own.var() if varies else 0
        if variance[series] and len(own) >= _POINTS_PER_TERM * parameters.shape[1]:
            alike.setdefault(known[:, series].tobytes(), []).append(int(series))
    for group in alike.values():
        here = known[:, group[0]]
        share[group], error[group] = _fit(_terms(parameters[here]), values[here][:, group])
    explained = np.clip(share, 0, 1)
    explained[:, -1] = np.maximum(1 - explained[:, :-1].sum(axis=1), 0)
    return {
        "explained": explained.ravel(),
        "explained_low": np.maximum(explained - Z * error, 0).ravel(),
        "explained_high": np.minimum(explained + Z * error, 1).ravel(),
        "total_variance": np.repeat(variance, rows),
        "points": np.repeat(known.sum(axis=0), rows),
    }


def _terms(parameters: pd.DataFrame) -> list[np.ndarray]:
    """For each parameter, orthonormal columns (point, term) that span its curves of mean zero."""
    points, count = parameters.shape
    most = min(math.isqrt(points), points // (_POINTS_PER_TERM * count), _MOST_TERMS)
    most = max(1, min(most, _MOST_ENTRIES // (points * count)))
    terms = []
    for _, column in parameters.items():
        position = (column.rank().to_numpy() - 0.5) / points
        frequencies = np.arange(min(most + 1, column.nunique()))
        waves = np.cos(np.pi * np.outer(position, frequencies))
        terms.append(np.linalg.qr(waves).Q[:, 1:])  # The first is the constant.
    return terms


def _fit(terms: list[np.ndarray], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares (series, parameter and rest) of the variance, and their standard errors.

    The values (point, series) are scaled to a variance of 1, so that a variance is a share.
    """
    points = len(values)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    basis = np.hstack(terms)
    inverse = np.linalg.pinv(basis.T @ basis, hermitian=True)
    weights = inverse @ (basis.T @ values)  # by least squares
    # Scaled up for the part of the noise that the curves have taken.
    residual = (values - basis @ weights) * np.sqrt(points / (points - 1 - basis.shape[1]))
    noise = (residual**2).mean(axis=0)

    shares, variances = [], []
    begin = 0
    for own in terms:
        part = slice(begin, begin + own.shape[1])
        begin = part.stop
        curve = own @ weights[part]
        # Noise of variance 1 gives the weights this covariance, and the curve its trace as a share.
        covariance = inverse[part, part] / points
        share = (curve**2).mean(axis=0) - noise * np.trace(covariance)
        # The delta method takes the variance of each point's influence on the share. The second
        # term is the variance of what pure noise would explain.
        influence = curve**2 + 2 * curve * residual - share * values**2
        shares.append(share)
        variances.append(influence.var(axis=0) / points + 2 * noise**2 * (covariance**2).sum())

    influence_on_rest = residual**2 - noise * values**2
    of_noise = 2 * noise**2 * basis.shape[1] / points**2
    variances.append(influence_on_rest.var(axis=0) / points + of_noise)
    return np.transpose([*shares, noise]), np.sqrt(np.transpose(variances))

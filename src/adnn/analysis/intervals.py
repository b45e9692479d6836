"""Confidence intervals for rates and means."""

from statistics import NormalDist
from typing import Any

import numpy as np

Z = NormalDist().inv_cdf(0.975)


def wilson(share: Any, runs: Any) -> tuple[Any, Any]:
    """The 95% Wilson score interval, for numbers or arrays of any kind."""
    centre = (share * runs + Z**2 / 2) / (runs + Z**2)
    half = Z * np.sqrt(share * (1 - share) * runs + Z**2 / 4) / (runs + Z**2)
    # Rounding must not leave the share outside its own interval.
    low = np.minimum(centre - half, share)
    high = np.maximum(centre + half, share)
    return np.maximum(low, 0), np.minimum(high, 1)


def interval(share: Any, runs: Any, worth: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for runs `worth` so many independent ones. NaN for a single run."""
    if worth is None:
        worth = runs
    return wilson(share, np.where(np.greater(runs, 1), worth, np.nan))


def effective_runs(successes: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """How many independent runs would give a share the variance that these groups give it.

    The last axis lists the groups, such as the cues of one drawn set. The result is the number of
    runs over Kish's design effect: the share's variance between groups over the binomial one. Two
    imagined groups, of which one fails and one succeeds throughout, keep that ratio defined and
    cautious near shares of 0 and 1. It is held between 1 and the size of a group.
    """
    successes, runs = successes.astype(float), runs.astype(float)
    total = runs.sum(axis=-1)
    groups = (runs > 0).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        size = (runs**2).sum(axis=-1) / total  # of the average run's group, and of an imagined one
        share = (successes.sum(axis=-1) + size) / (total + 2 * size)
        between = ((successes - share[..., None] * runs) ** 2).sum(axis=-1)
        between += size**2 * (share**2 + (1 - share) ** 2)  # the two imagined groups
        binomial = (total + 2 * size) * share * (1 - share)
        effect = between / binomial * (groups + 2) / (groups + 1)  # with Bessel's correction
        return total / np.clip(effect, 1, size)


def mean_interval(
    mean: np.ndarray, variance: np.ndarray, samples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Student's 95% interval, from the variance of the mean itself. NaN for a single sample."""
    half = np.full(mean.shape, np.nan)
    if (several := samples > 1).any():
        from scipy.special import stdtrit  # It is slow to load, and slow for each number.

        counts, which = np.unique(samples[several], return_inverse=True)
        half[several] = stdtrit(counts - 1, 0.975)[which] * np.sqrt(variance[several])
    return mean - half, mean + half


def variance_between_groups(sums: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """The variance of a mean over runs that come in groups, which the last axis lists.

    It is the cluster-robust estimate (Liang and Zeger, 1986), with Bessel's correction. For groups
    of one size, that is the variance of the groups' means over their number.
    """
    total, groups = runs.sum(axis=-1), (runs > 0).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        mean = sums.sum(axis=-1) / total
        scatter = ((sums - mean[..., None] * runs) ** 2).sum(axis=-1)
        return scatter / total.astype(float) ** 2 * groups / (groups - 1)

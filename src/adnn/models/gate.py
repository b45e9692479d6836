"""The gated AdNN's constants. docs/gated.md derives them."""

from functools import cache

import numpy as np

FALSE_ACCEPTS = 0.005  # The share of random cues that the default tolerance may let through.


@cache
def default_tolerance(neurons: int, patterns: int) -> float:
    """The most noise to accept while a random cue passes for a stored one rarely enough.

    That is the largest d / N with p P(Binomial(N, 1/2) <= d) <= FALSE_ACCEPTS, or else 0.
    """
    flips = np.arange(neurons // 2)
    log_ways = np.cumsum(np.log((neurons - flips) / (flips + 1)))
    chance = np.cumsum(np.exp(np.append(0, log_ways) - neurons * np.log(2)))
    return max(0, int(np.searchsorted(patterns * chance, FALSE_ACCEPTS, "right")) - 1) / neurons


def critical_gain(
    lock: str,
    k_f: np.ndarray,
    k_r: np.ndarray,
    alpha: np.ndarray,
    a: np.ndarray,
    spread: np.ndarray,
) -> np.ndarray:
    """The gate gain above which the locked state exists, in the limit of a steep sigmoid.

    It is infinite where a decay of 1 or more leaves no such state.
    """
    low, high = a - np.abs(spread), a + np.abs(spread)
    with np.errstate(divide="ignore", invalid="ignore"):
        black_stays_off = (1 - k_f) * high / (1 - k_r)
        if lock == "steady":
            white = (1 - k_f) * (alpha - low) / (1 - k_r)
        else:
            turns_on = alpha * k_r / (1 - k_r**2) - low / (1 - k_r)
            turns_off = high / (1 - k_r) - alpha / (1 - k_r**2)
            white = (1 + k_f) * np.maximum(turns_on, turns_off)
    exists = (np.abs(k_f) < 1) & (np.abs(k_r) < 1)
    return np.where(exists, np.maximum(black_stays_off, white), np.inf)

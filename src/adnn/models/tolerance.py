"""How much noise a recogniser may accept before random cues pass for stored ones."""

from functools import cache

import numpy as np

FALSE_ACCEPTS = 0.005  # The share of random cues that the default tolerance may let through.


@cache
def default_tolerance(neurons: int, patterns: int) -> float:
    """The largest d / N with p P(Binomial(N, 1/2) <= d) <= FALSE_ACCEPTS, or else 0.

    By the union bound, this holds for any stored patterns.
    """
    flips = np.arange(neurons // 2)
    log_ways = np.cumsum(np.log((neurons - flips) / (flips + 1)))
    chance = np.cumsum(np.exp(np.append(0, log_ways) - neurons * np.log(2)))
    return max(0, int(np.searchsorted(patterns * chance, FALSE_ACCEPTS, "right")) - 1) / neurons

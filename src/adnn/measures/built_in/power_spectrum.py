"""The power spectrum of the quantity that a bifurcation diagram shows by default.

It is Welch's (1967) mean over Hann windows, each a quarter of the measured steps long and
overlapping by half, after the mean of all steps is taken off. It is a one-sided density: its sum
times the spacing of the frequencies is the variance, as these windows weigh it.
"""

from typing import TYPE_CHECKING

import numpy as np

from adnn.measures.record import Measure, ModelInUse, OwnDimension, Quantity
from adnn.measures.usual_quantity import usual_series
from adnn.models.variants import Variant

if TYPE_CHECKING:
    import xarray as xr

_FEWEST_STEPS = 16


def _segment(steps: int) -> int:
    """It is even, so that a map's period 2 has a frequency of its own."""
    return 2 * max(1, steps // 8)


def _frequencies(steps: int, dt: float | None) -> np.ndarray:
    segment = _segment(steps)
    return np.arange(segment // 2 + 1) / (segment * (dt or 1))


def _power(orbit: "xr.Dataset", variant: Variant) -> dict[str, np.ndarray]:
    from scipy.signal import welch

    series = usual_series(orbit, variant)
    series = series - series[0]  # A constant then has no power at all, however its mean rounds.
    _, power = welch(
        series - series.mean(),
        fs=1 / (variant.dt or 1),
        window="hann",
        nperseg=_segment(len(series)),
        detrend=False,
    )
    return {"power": power}


def _objection(model: ModelInUse) -> str:
    if model.steps >= _FEWEST_STEPS:
        return ""
    return f"power_spectrum needs at least {_FEWEST_STEPS} measured steps; use more"


MEASURE = Measure(
    name="power_spectrum",
    quantities=(
        Quantity(
            "power",
            "one-sided power spectral density, by Welch's method",
            label="power density",
            colour_scale="decades",
            along=OwnDimension(
                "power_frequency", _frequencies, label="frequency", units="cycles per {time}"
            ),
        ),
    ),
    of_orbit=_power,
    takes_variant=True,
    objection=_objection,
)

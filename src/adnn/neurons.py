"""Single one-state neurons, y' = k y - alpha f(y) + a (the paper's eq. 16)."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from adnn.study.config import StudyConfig, parse
from adnn.study.sweep import check_memory


def aihara_neuron(
    *,
    k: Any = 0.5,
    alpha: Any = 1.0,
    a: Any = 0.31,
    epsilon: Any = 0.015,
    transient: int = 5000,
    steps: int = 2000,
) -> xr.Dataset:
    """The neuron with a sigmoid f, from y = 0. A list or range of values becomes a dimension."""
    return _iterate({"k_r": k, "alpha": alpha, "a": a, "epsilon": epsilon}, transient, steps)


def nagumo_sato_neuron(
    *, k: Any = 0.5, alpha: Any = 1.0, a: Any = 0.31, transient: int = 5000, steps: int = 2000
) -> xr.Dataset:
    """The neuron whose f is the unit step, with f(0) = 1."""
    return _iterate({"k_r": k, "alpha": alpha, "a": a}, transient, steps)


def _iterate(given: dict[str, Any], transient: int, steps: int) -> xr.Dataset:
    config = parse(StudyConfig, {"stored": "", "transient": transient, "steps": steps, **given})
    grid = xr.Dataset(coords={axis.removesuffix("_r"): getattr(config, axis) for axis in given})
    check_memory(32 * steps * int(np.prod(list(grid.sizes.values()))), "use fewer steps or values")
    spread = xr.broadcast(*(grid[axis] for axis in grid.coords))
    k, alpha, a, *smooth = (values.values for values in spread)
    width = smooth[0] if smooth else 1.0

    def fire(y: np.ndarray) -> np.ndarray:
        return expit(y / width) if smooth else (y >= 0).astype(float)

    y, orbit = np.zeros(k.shape), np.empty((steps, *k.shape))
    with np.errstate(all="ignore"):
        for t in range(-transient, steps):
            y = k * y - alpha * fire(y) + a
            orbit[max(t, 0)] = y
        output = fire(orbit)
        lyapunov = np.log(np.abs(k - alpha * output * (1 - output) / width)).mean(axis=0)
        # The window's size, not the last state's: a cycle may pass through zero.
        recurs = np.abs(orbit[::-1] - y) <= 1e-9 * np.abs(orbit).max(axis=0)
    recurs[0] = False
    dims, bounded = spread[0].dims, np.isfinite(y)
    results = {
        "y": (("time", *dims), orbit, "internal state"),
        "firing_rate": (dims, output.mean(axis=0), "mean output"),
        "lyapunov": (dims, np.where(bounded, lyapunov, np.nan), "Lyapunov exponent"),
        "period": (dims, recurs.argmax(axis=0) * bounded, "period, or 0 if none was found"),
    }
    grid = grid.assign_coords(time=transient + 1 + np.arange(steps))
    return grid.assign({n: (d, v, {"long_name": text}) for n, (d, v, text) in results.items()})

"""One run's orbit as a Dataset: what Network.run and replay return, and users' measures read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from adnn.models.base import Model

_LONG_NAMES = {"eta": "feedback state", "xi": "refractory state", "x": "output"}


def long_name(variable: str) -> str:
    return _LONG_NAMES.get(variable, f"state variable {variable}")


def orbit_dataset(
    model: type[Model],
    states: np.ndarray,
    before: int,
    stored: xr.DataArray,
    cue: np.ndarray | None,
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """`states` is (the model's state variables and then x, time, neuron), from t = before + 1."""
    variables: dict[str, Any] = {
        name: (("time", "neuron"), values, {"long_name": long_name(name)})
        for name, values in zip([*model.state, "x"], states, strict=True)
    }
    variables["stored"] = stored
    if cue is not None:
        variables["cue"] = "neuron", cue, {"long_name": "presented pixels"}
    _, steps, neurons = states.shape
    coords = {"time": before + 1 + np.arange(steps), "neuron": np.arange(neurons)}
    return xr.Dataset(variables, coords, {**attrs, "threshold": float(model.threshold)})

"""Starting a run from a given state: the end of an earlier orbit, or plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from adnn.base.errors import InputError, suggest
from adnn.engine.runs import Runs, steps_at
from adnn.engine.state_vectors import StateVariables
from adnn.models.plain_methods import in_shape


def continue_from(
    runs: Runs, variables: StateVariables, given: xr.Dataset | Mapping[str, Any]
) -> Runs:
    """One run that starts in the given state.

    x follows from the state, whatever x is given beside it. Delayed values that are not given are
    0, as before any start.
    """
    shapes = variables.shapes
    time = 0
    if isinstance(given, xr.Dataset):
        given, time = _last_step(given, variables.delayed, runs)
    else:
        for name, value in given.items():
            # Other DataArrays may pass, since dict(orbit) has more than the state.
            if name not in (*shapes, "x") and not isinstance(value, xr.DataArray):
                raise InputError(
                    f"unknown state variable '{name}'; {suggest(name, variables.declared)}"
                )
    variables.check_complete(given)
    start = {
        name: in_shape(name, variables.in_order(name, given.get(name, 0)), shape)
        for name, shape in shapes.items()
    }
    return runs.continued(shapes.joined(start, (1,)), time)


def _last_step(orbit: xr.Dataset, delays: Sequence[str], runs: Runs) -> tuple[dict[str, Any], int]:
    """The state at an orbit's latest step, and that step's number."""
    if orbit.sizes.get("time") == 0:
        raise InputError("the orbit has no steps; select at least one")
    if "time" in orbit.dims:
        orbit = orbit.isel(time=int(np.argmax(orbit["time"].values)))
    time = int(steps_at(orbit["time"].values, runs)) if "time" in orbit.coords else 0
    values = {str(name): part for name, part in orbit.items()}
    if delays and "delayed_state" in orbit:
        if (kept := orbit["delayed_state"].attrs.get("time", time)) != time:
            raise InputError(
                f"the orbit has its delayed values only for t = {kept}, not {time}; run it only "
                "that far, or start them at 0 with .drop_vars('delayed_state')"
            )
        names = set(delays) & set(orbit["delayed_name"].values.tolist())
        values |= {name: orbit["delayed_state"].sel(delayed_name=name) for name in names}
    return values, time

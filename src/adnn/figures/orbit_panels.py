"""Choosing the runs, steps and variables that a figure of single orbits shows."""

import math

import numpy as np
import xarray as xr

from adnn.analysis.metadata import models, role
from adnn.base.errors import InputError, suggest
from adnn.figures.arguments import MOST_ORBIT_VALUES, pick
from adnn.figures.panels import Panel
from adnn.figures.selection import At, first_trial, select, state_dims

_SOURCE = "trajectories.nc or an orbit from adnn.replay"
_STEPS = 500
_STEPS_OF_A_FLOW = 10_000  # which takes many steps for one turn


def orbit_panels(
    orbits: xr.Dataset, needed: str, at: At, steps: int | None = None
) -> tuple[list[Panel], list[str]]:
    """A panel for the first trial of each variant and kind of cue, and the figure's notes.

    Unless `at` gives a time, each has the first so many `steps`, or as many as suit a time axis.
    """
    selection = select(orbits, at, needed, pool_starts=False)
    entries = entries_per_step(orbits, needed)
    times = np.sort(orbits["time"].values)
    most = max(2, MOST_ORBIT_VALUES // max(orbits.sizes.get("neuron", 1), entries))
    if "time" in at:
        times = times[pick("time", times, at["time"])]
    else:
        most = min(most, steps or (_STEPS_OF_A_FLOW if is_continuous(orbits) else _STEPS))
    notes = selection.notes
    if orbits.sizes.get("trial", 1) > 1:
        notes = [f"Trial {selection.first['trial'].values[0]}.", *notes]
    if len(times) > most:
        notes = [f"The first {most:,} of {len(times):,} steps.", *notes]
    panels = [
        Panel(name, first_trial(runs).sel(time=times[:most]))
        for name, runs, _ in selection.by_stimulus()
    ]
    return panels, notes


def is_continuous(orbits: xr.Dataset | xr.DataArray) -> bool:
    """Whether the time is a flow's. A map's counts steps."""
    return orbits["time"].dtype.kind == "f"


def has_output(orbits: xr.Dataset) -> bool:
    """Whether `x` is the output. In a model without one, it may be a state variable."""
    if "x" not in orbits:
        return False
    if "model" not in orbits.coords:  # A single orbit has a threshold only if it has an output.
        return "threshold" in orbits.attrs
    described = models(orbits).values()
    if any("x" in model["state"] for model in described):
        return False
    return any(model.get("output", True) for model in described)  # Before format 3, all had one.


def variable_to_draw(orbits: xr.Dataset, key: str, name: str | None) -> str:
    """The variable that is asked for: by default the output, or else the first state variable."""
    variables = getattr(orbits, "data_vars", {})  # What is no Dataset has none, and is refused.
    over_time = [str(name) for name, values in variables.items() if "time" in values.dims]
    if not over_time:
        raise InputError(f"this figure needs variables over time, as in {_SOURCE}")
    if not name:
        states = [name for name in over_time if role(orbits, name) != "measure"]
        name = "x" if has_output(orbits) else (states or over_time)[0]
    # `adnn.sweep` returns one Dataset, in which an observable's own name is that of its mean.
    if f"{name}_trace" in over_time:
        return f"{name}_trace"
    if name not in over_time:
        raise InputError(f"{key}: there is no '{name}' over time; {suggest(name, over_time)}")
    return name


def own_dims(orbits: xr.Dataset, name: str) -> list[str]:
    """Those along which a variable has several entries at one step."""
    possible = "neuron", "pattern", *state_dims(orbits)
    return [str(dim) for dim in orbits[name].dims if dim in possible]


def entries_per_step(orbits: xr.Dataset, name: str) -> int:
    return math.prod(orbits.sizes[dim] for dim in own_dims(orbits, name))


def entries_of(run: xr.Dataset, name: str, at: At) -> xr.DataArray:
    """The values over (entry, time) of the entries that `at` leaves."""
    values, dims = run[name], own_dims(run, name)
    for dim in dims:
        if dim in at:
            values = values.isel({dim: pick(dim, values[dim].values, at[dim])})
        if dim in values.coords and dim != "pattern":
            values = values.sortby(dim)
    if len(dims) == 2:  # A matrix is read row by row.
        values = values.stack(entry=dims)
    else:
        values = values.rename({dims[0]: "entry"}) if dims else values.expand_dims("entry")
    return values.transpose("entry", "time")

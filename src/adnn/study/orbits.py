"""One run's orbit as a Dataset: what Network.run and replay return, and users' measures read."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from adnn.base.limits import ORBIT_VALUES, check_memory
from adnn.engine.orbit import advance
from adnn.engine.runs import Runs, Stretch
from adnn.engine.state_vectors import DELAYED
from adnn.measures.measuring import measure
from adnn.measures.user import UserMeasure
from adnn.study.batches import Arrays, Batch, batches
from adnn.study.design import Design, Values, of_run, shown_parameters
from adnn.study.grid import Box
from adnn.study.store.schema import entry_coordinate
from adnn.study.systems import open_system
from adnn.study.timing import in_time

if TYPE_CHECKING:
    import xarray as xr

_VALUES_AT_ONCE = 2**22  # of the orbits that are recorded together
_PROBE_TRANSIENT = 10_000  # the longest transient of the run on which a user's measure is tried


def check_orbit(design: Design, values: Values, before: int, steps: int, copies: int = 1) -> None:
    """Refuse to record steps after t = before that would not fit in memory or in a series."""
    states = design.orbit_entries(values)
    series = 1 + len(design.traits(values).observables)  # The coordinate `time` is one.
    check_memory(8 * copies * steps * (states + series), "run fewer steps at a time")
    design.check_duration(values, before + steps)


def record_orbits(
    design: Design, values: Values, runs: Runs, steps: int, **options: Any
) -> Stretch:
    """The runs' states, with the model's observables. `options` are those of `advance`."""
    return advance(runs, steps, observe=design.traits(values).observables, **options)


def keeps_delayed(design: Design, values: Values, steps: int) -> bool:
    """Whether an orbit of that length has its delayed values at each step, for `System.pack`."""
    return design.state_size(values) * steps <= ORBIT_VALUES  # Long lags multiply its size.


def orbit_dataset(
    design: Design, values: Values, runs: Runs, stretch: Stretch, before: int, run: int = 0
) -> "xr.Dataset":
    """The orbit of one of the runs, whose first recorded step is t = before + 1."""
    import xarray as xr  # Most simulations do without it, and it takes a second to load.

    variables = _orbit_variables(design, values, runs, stretch, before, run)
    steps = stretch.steps.stop - stretch.steps.start
    coords: dict[str, Any] = {
        "time": in_time(before + 1 + np.arange(steps), design.variant.dt),
        "neuron": np.arange(design.neurons),
    }
    for name, dims in design.variant.dimensions.items():
        for dim, length in zip(dims, stretch.states[name].shape[2:], strict=True):
            if dim not in ("neuron", "pattern"):
                coords[dim] = entry_coordinate(dim, length)
    attrs = {
        "variant": design.variant.name,
        "state": " ".join(design.variant.cls.state),
        **shown_parameters(design, of_run(values, run)),
        "rows": design.shape[0],
        "columns": design.shape[1],
    }
    if design.variant.is_flow:
        attrs["dt"] = design.variant.dt
    if design.variant.cls.output is not None:
        attrs["threshold"] = float(design.variant.cls.threshold)
    return xr.Dataset(variables, coords, attrs)


def _orbit_variables(
    design: Design, values: Values, runs: Runs, stretch: Stretch, before: int, run: int
) -> dict[str, Any]:
    """Each as its dimensions, its values and any attributes."""
    last_step = before + stretch.steps.stop - stretch.steps.start
    variables: dict[str, Any] = {}
    for name, dims in design.variant.dimensions.items():
        states = stretch.states[name][run]
        variables[name] = ("time", *dims), states, {"long_name": design.variant.long_name(name)}
    variables |= {name: ("time", series[run]) for name, series in stretch.observed.items()}
    variables |= design.presented(runs.cues, run)
    declared = len(design.variant.cls.state)
    if delayed := list(design.traits(values).state)[declared:]:  # With these the orbit can go on.
        about = {"long_name": "delayed values at the last step", "time": last_step}
        last = stretch.end[run, -len(delayed) * design.neurons :].reshape(len(delayed), -1)
        variables["delayed_state"] = ("delayed_name", "neuron"), last, about
        variables["delayed_name"] = "delayed_name", delayed
    if stretch.delayed.shape[1] > 0:
        variables[DELAYED] = (
            ("delayed_name", "time", "neuron"),
            stretch.delayed[run],
            {"long_name": "delayed values"},
        )
    return variables


def measure_orbits(design: Design, batch: Batch, found: Arrays) -> Arrays:
    """The variables of `orbit_measures`. A diverged run has no orbit to measure, and gets NaN."""
    results = {
        name: np.full((len(batch.runs), *design.shape_of(variable)), np.nan)
        for own in design.orbit_measures
        for name, variable in own.variables.items()
    }
    if not results:
        return results
    kept = np.flatnonzero(~found["diverged"])
    takes_system = any(own.takes_system for own in design.orbit_measures)
    delayed = takes_system and keeps_delayed(design, batch.values, design.steps)
    with_delayed = design.state_size(batch.values) * design.steps if delayed else 0
    size = max(
        1, _VALUES_AT_ONCE // max(design.steps * design.orbit_entries(batch.values), with_delayed)
    )
    template: Any = None
    per_run = {axis for axis, value in batch.values.items() if isinstance(value, np.ndarray)}
    for first in range(0, len(kept), size):
        chosen = kept[first : first + size]
        runs = batch.runs.take(chosen)
        stretch = record_orbits(
            design, batch.values, runs, design.steps, transient=design.transient, delayed=delayed
        )
        for number, run in enumerate(chosen):
            values = of_run(batch.values, run)
            orbit_of = design, values, runs, stretch, design.transient, number
            measured = found["lyapunov"][run], found["period"][run]
            if template is None:
                template = with_measures(orbit_dataset(*orbit_of), *measured)
            # Filling a copy takes a fifth as long as making a Dataset.
            variables = _orbit_variables(*orbit_of) | _measures_of_orbit(*measured)
            orbit = template.copy(data={name: variables[name][1] for name in template.data_vars})
            orbit.attrs |= {axis: values[axis] for axis in orbit.attrs.keys() & per_run}
            system: Any = None
            if takes_system:
                system = open_system(design, values, runs.take(slice(number, number + 1)))
            for own in design.orbit_measures:
                # A function may change what it is given.
                given = orbit if own is design.orbit_measures[-1] else orbit.copy(deep=True)
                with design.at_point(values, 0, runs.trial[number]):
                    for name, value in own(given, system).items():
                        results[name][run] = value
    return results


def with_measures(orbit: "xr.Dataset", lyapunov: np.ndarray, period: int) -> "xr.Dataset":
    """The orbit with its run's exponents and period."""
    return orbit.assign(**_measures_of_orbit(lyapunov, period), exponent=np.arange(len(lyapunov)))


def _measures_of_orbit(lyapunov: np.ndarray, period: int) -> dict[str, Any]:
    return {"lyapunov": ("exponent", lyapunov.copy()), "period": ((), np.array(period))}


def learn_variables(own: UserMeasure, design: Design, box: Box, place: int) -> UserMeasure:
    """The measure with the variables that it returns for one run of a box, in trial 0."""
    one_run = {axis: [values[box.index(axis, place)]] for axis, values in box.values.items()}
    (batch,) = batches(design, replace(box, values=one_run, trials=range(1)))
    runs, values = batch.runs, batch.values
    transient = min(design.transient, _PROBE_TRANSIENT)
    count = min(design.exponents, design.state_size(values))
    measured = measure(
        runs, transient, np.array([design.steps]), count, warm_up=design.warm_up, labels=False
    )
    delayed = own.takes_system and keeps_delayed(design, values, design.steps)
    stretch = record_orbits(
        design, values, runs, design.steps, transient=transient, delayed=delayed
    )
    lyapunov = np.full(design.exponents, np.nan)
    lyapunov[:count] = measured.growth[0, -1] / (design.steps * runs.dt)
    if measured.diverged[0]:  # Any finite orbit shows what the function returns.
        random = np.random.default_rng(0).random
        states = {name: random(one.shape) for name, one in stretch.states.items()}
        stretch = stretch._replace(states=states, delayed=random(stretch.delayed.shape))
        lyapunov[:] = 0
    orbit = orbit_dataset(design, values, runs, stretch, transient)
    system = open_system(design, of_run(values, 0), runs)
    return own.learn(with_measures(orbit, lyapunov, measured.period[0]), system)

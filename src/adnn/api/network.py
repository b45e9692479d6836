"""Single runs: one network, one start, and the whole orbit."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import xarray as xr

from adnn.api.config import make_study, names_models
from adnn.api.presenting import presenter_of
from adnn.base import limits
from adnn.base.errors import InputError, suggest, under_key
from adnn.base.parsing import is_listed
from adnn.engine.orbit import two_orbit_growth
from adnn.engine.runs import WARM_UP, Cues, Runs
from adnn.engine.system import System
from adnn.inputs.connections.forms import LowRank, Weights, scaled_matrix
from adnn.inputs.patterns import sources
from adnn.measures.exponent_error import ERROR_BLOCKS, even_marks
from adnn.measures.measuring import measure
from adnn.measures.step_check import sufficient_dt
from adnn.models.variants import DEFAULT_VARIANT, load_variant
from adnn.study.checks import check_flow_starts, first_values
from adnn.study.continuing import continue_from
from adnn.study.design import Design, shown_parameters
from adnn.study.orbits import check_orbit, keeps_delayed, orbit_dataset, record_orbits
from adnn.study.spec import Study
from adnn.study.store.merge import NO_DERIVATIVE
from adnn.study.systems import open_system, state_variables
from adnn.study.timing import Steps, coarse_remark, flow_steps, in_time
from adnn.study.wiring import weights_for, wire, wire_unstarted

_HISTORY_POINTS = 200


class Network:
    """One model at one value of each parameter, for single runs.

    Args:
        stored: The patterns of an associative memory: a built-in set, a folder, files, or an array
            with one pattern per row. For a model that stores none, leave it out or give the class.
        variant: A built-in network's name, a subclass of `Model`, or "models.py:Mine".
        seed: It fixes all that is drawn: patterns, weights, a start, a model's noise.
        trial: The trial of a study with that seed whose draws to use.
        **parameters: The model's parameters and the keys for its connections, with one value each.
            Also `initial`, a flow's `dt` and, without patterns, `neurons` or `shape`.

    A *cue* is an array of pixels, a pattern's name, a file, or None for rest. A *start* is "zero",
    "cue", "random", anything that can be a cue, an earlier orbit to continue from, or a dict with
    the state variables.

    Examples:
        >>> network = adnn.Network("adachi", "ideal-m-adnn", global_neuron=85)
        >>> first = network.run("p4", steps=500)
        >>> later = network.run(None, steps=500, start=first)
    """

    def __init__(
        self,
        stored: Any = None,
        variant: Any = DEFAULT_VARIANT,
        *,
        seed: int = 0,
        trial: int = 0,
        **parameters: Any,
    ) -> None:
        if names_models(stored) and variant == DEFAULT_VARIANT:  # as in Network(Henon)
            stored, variant = None, stored
        if is_listed(variant):
            raise InputError("variant: a Network takes one value; use adnn.sweep for several")
        if "start" in parameters:
            raise InputError("start: it belongs to a run; give it to run, follow or lyapunov")
        with under_key("variant"):
            variant = load_variant(variant)
        if variant.is_flow and (times := parameters.keys() & {"duration", "transient_time"}):
            raise InputError(f"{min(times)}: it belongs to a run; give it to run or lyapunov")
        self._given = {"stored": stored, "variant": variant, "seed": seed, "trial": trial}
        self._given |= parameters

        # A Network is a study of one grid point, so that it takes and checks the same keys.
        keys: dict[str, Any] = {"transient": 0, "steps": 1}
        if isinstance(stored, str) and stored in sources.BUILT_IN:
            keys |= {"cues": {sources.BUILT_IN_CUES_OF: stored}, "untrained": stored}
        default_start = parameters.get("initial", variant.cls.initial or variant.cls.start)
        self._needs_start = stored is None and default_start is None
        if self._needs_start:  # A study must have a start, but each run will bring its own.
            keys["start"] = "zero"
        self._study = make_study(stored=stored, variant=variant, seed=seed, **(parameters | keys))
        _check_parameters(self._study, parameters, takes_size=stored is None)

        self._trial = _count("trial", trial, 0)
        self._presenter = presenter_of(self._study, self._trial)
        self._design = self._presenter.design
        self._values = first_values(self._study, self._design)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        size = f"{self._study.neurons} neurons"
        if self._study.neurons == 1:
            size = f"({', '.join(self._design.variant.cls.state)})"
        return f"<Network {self.variant} of {size}: {settings}>"

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(
                f"a Network does not change; Network.replace gives a new one, as in "
                f"network = network.replace({name}=...)"
            )
        super().__setattr__(name, value)

    def replace(self, **changes: Any) -> "Network":
        """Make a new Network that differs from this one in some arguments.

        Args:
            **changes: Parameters, or any other argument of `Network`.

        Returns:
            The new Network. Files of patterns or weights are read again, but the model's is not.

        Examples:
            >>> adnn.Network("adachi").replace(k_r=0.8).parameters["k_r"]
            0.8
        """
        return Network(**self._given | changes)

    @property
    def variant(self) -> str:
        """The model's name."""
        return self._design.variant.name

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The model's parameters and its connections' settings. To change one, use `replace`."""
        return MappingProxyType(shown_parameters(self._design, self._values))

    @property
    def stored(self) -> xr.DataArray | None:
        """The stored patterns, over (pattern, neuron); None if there are none."""
        presented = xr.Dataset(self._design.presented(self._cues(None), 0))
        return presented["stored"].rename(None) if presented else None

    @property
    def weights(self) -> Any:
        """The matrix in use, with `weight_scale`. Row i holds the inputs of neuron i.

        It is a NumPy array or, with few links, a SciPy sparse array; None if the model uses none.
        Several matrices come as a dict.
        """
        if self._weights is None or "weights" not in self._design.traits(self._values).reads:
            return None
        if isinstance(self._weights, LowRank):
            limits.check_memory(16 * self._study.neurons**2, "a run never forms this matrix")
        return scaled_matrix(self._weights, self._values.get("weight_scale", 1.0))

    def system(self, cue: Any = None) -> System:
        """Open the map, to step and differentiate it at any state.

        Args:
            cue: What the network is shown, if it stores patterns.

        Returns:
            The `System`, with the weights, constants and noise that `run` has.

        Examples:
            >>> adnn.Network("adachi").system("p4").size
            200
        """
        trial = np.array([self._trial])
        run = wire_unstarted(self._design, self._values, self._cues(cue), trial, self._weights)
        return open_system(self._design, self._values, run)

    def run(
        self,
        cue: Any = None,
        steps: int | None = None,
        *,
        transient: int | None = None,
        duration: float | None = None,
        transient_time: float | None = None,
        start: Any = None,
    ) -> xr.Dataset:
        """Record an orbit.

        Args:
            cue: What the network is shown, if it stores patterns.
            steps: How many steps to record; for a map 500 by default.
            transient: How many steps to take before that; none by default.
            duration: For a flow, the time to record, in place of `steps`.
            transient_time: For a flow, the time before that, in place of `transient`.
            start: Where the run begins; by default where a study's would.

        Returns:
            The state variables and any output `x` over time and their own dimensions, such as
            `neuron`, and the model's observables over time.

        Examples:
            >>> adnn.Network("adachi").run("p4", steps=100).x.shape
            (100, 100)
        """
        transient, steps = self._steps(duration, transient_time, steps, transient, Steps(0, 500))
        design, values = self._design, self._values
        runs = self._wire(cue, start)
        before = runs.time + transient
        check_orbit(design, values, before, steps)
        stretch = record_orbits(
            design,
            values,
            runs,
            steps,
            transient=transient,
            delayed=keeps_delayed(design, values, steps),
        )
        if design.variant.is_flow:
            self._warn_of_step(sufficient_dt(runs, transient, steps), "the orbit may be wrong")
        return self._noted(orbit_dataset(design, values, runs, stretch, before), [cue])

    def follow(self, schedule: Sequence[tuple[Any, int]], *, start: Any = None) -> xr.Dataset:
        """Show cues in turn, with no reset in between.

        Args:
            schedule: Pairs of a cue and its number of steps.
            start: Where the run begins; by default where a study's would.

        Returns:
            The orbit, with each step's `segment` and `growth`. The mean of `growth` over a window
            is the largest Lyapunov exponent there.

        Examples:
            >>> orbit = adnn.Network("adachi", "gated-adnn").follow([(None, 400), ("p1", 400)])
        """
        if not schedule or not all(isinstance(s, tuple | list) and len(s) == 2 for s in schedule):
            raise InputError("schedule: give (cue, steps) pairs, as in [('p1', 400), (None, 400)]")
        cues = [cue for cue, _ in schedule]
        lengths = [_count("steps", steps, 1) for _, steps in schedule]
        design, values = self._design, self._values
        runs = self._wire(cues[0], start)
        check_orbit(design, values, runs.time, sum(lengths), copies=2)
        shown = [self._cues(cue) for cue in cues]  # A bad cue is refused before any step.

        delayed = keeps_delayed(design, values, sum(lengths))
        orbits = []
        tangent: Any = True  # The first segment makes a tangent vector, and the others go on.
        for segment, length in enumerate(lengths):
            runs = replace(runs, cues=shown[segment])
            stretch = record_orbits(design, values, runs, length, tangent=tangent, delayed=delayed)
            orbit = orbit_dataset(design, values, runs, stretch, runs.time)
            if design.variant.is_flow:
                self._warn_of_step(sufficient_dt(runs, 0, length), "the orbit may be wrong")
            orbit["growth"] = (
                "time",
                np.asarray(stretch.growth)[0] / runs.dt,
                {"long_name": "log growth of a tangent vector"},
            )
            orbits.append(orbit.assign_coords(segment=("time", np.full(length, segment))))
            runs = runs.continued(stretch.end, runs.time + length)
            tangent = stretch.tangent

        over_time = [name for name, variable in orbits[-1].items() if "time" in variable.dims]
        whole = xr.concat([orbit[over_time] for orbit in orbits], "time")
        last = orbits[-1].drop_dims("time").drop_vars("cue", errors="ignore")
        return self._noted(whole.assign(last), cues)

    def lyapunov(
        self,
        cue: Any = None,
        steps: int | None = None,
        *,
        transient: int | None = None,
        duration: float | None = None,
        transient_time: float | None = None,
        exponents: int | str = 1,
        method: str = "qr",
        history: bool = False,
        start: Any = None,
        d0: float = 1e-8,
        warm_up: int | None = None,
    ) -> xr.DataArray:
        """Measure the leading Lyapunov exponents of one run.

        Args:
            cue: What the network is shown, if it stores patterns.
            steps: How many steps to measure; for a map 2,000 by default.
            transient: How many steps to take before that; by default 5,000, or for a flow as many.
            duration: For a flow, the time to measure, in place of `steps`.
            transient_time: For a flow, the time before that, in place of `transient`.
            start: Where the run begins; by default where a study's would.
            exponents: How many, or "all".
            method: "qr" follows tangent vectors under the true Jacobian (the paper's Algorithm 2,
                summing logarithms). "two-orbit" follows a neighbouring orbit (its Algorithm 1), and
                gives only the largest exponent.
            history: Whether to return the running estimates over `time`.
            d0: The neighbour's distance, relative to the size of the state.
            warm_up: The last steps of the transient, in which tangent vectors settle; by default
                as in a study.

        Returns:
            The exponents over `exponent`, largest first, in natural logarithm per step, or for a
            flow per unit of time.

        Examples:
            >>> round(adnn.Network("adachi").lyapunov("p1").item(), 3)
            -0.105
        """
        variant = self._design.variant
        usual = None if variant.is_flow else Steps(5000, 2000)
        transient, steps = window = self._steps(duration, transient_time, steps, transient, usual)
        if warm_up is None:
            warm_up = window.warm_up if variant.is_flow else WARM_UP
        dimension = self._design.state_size(self._values)
        # The limit counts pairs of state variables, and a model with one variable as one pair.
        most = min(dimension, 2 * limits.TANGENT_ENTRIES // max(dimension, 2 * self._study.neurons))
        count = _count("exponents", dimension if exponents == "all" else exponents, 1, most)
        marks = even_marks(steps, _HISTORY_POINTS if history else ERROR_BLOCKS)
        runs = self._wire(cue, start)
        self._design.check_duration(self._values, runs.time + transient + steps)
        if method == "qr":
            warm_up = _count("warm_up", warm_up, 0)
            measured = measure(runs, transient, marks, count, warm_up=warm_up, labels=False)
            growth = measured.growth[0]
            sufficient = measured.values.get("sufficient_dt", np.empty(0))
            if np.isnan(growth[-1, 0]) and not measured.diverged[0]:
                fault = f"{NO_DERIVATIVE} or is infinite somewhere on the orbit"
                warnings.warn(
                    f"{self.variant} has no Lyapunov exponent, because {fault}", stacklevel=2
                )
        elif method == "two-orbit":
            if count > 1 or not d0 > 0:
                raise InputError("the two-orbit method gives one exponent, and needs a positive d0")
            growth = two_orbit_growth(runs, transient, marks, float(d0))[:, None]
            sufficient = sufficient_dt(runs, transient, steps) if variant.is_flow else np.empty(0)
        else:
            raise InputError(f"method: unknown '{method}'; {suggest(method, ['qr', 'two-orbit'])}")
        if not np.isnan(sufficient).all():
            self._warn_of_step(sufficient, "there are no exponents")
            growth[:] = np.nan
        times = in_time(runs.time + transient + marks, variant.dt)
        coords = {"time": times, "exponent": np.arange(count)}
        estimates = xr.DataArray(growth / (marks[:, None] * runs.dt), coords, name="lyapunov")
        return estimates if history else estimates.isel(time=-1, drop=True)

    def _steps(
        self, duration: Any, transient_time: Any, steps: Any, transient: Any, usual: Steps | None
    ) -> Steps:
        """From what a method was given. Of the `usual` ones, a flow takes only the transient."""
        steps = None if steps is None else _count("steps", steps, 1)
        transient = None if transient is None else _count("transient", transient, 0)
        if (dt := self._design.variant.dt) is not None:
            before = None if usual is None else usual.transient
            return flow_steps(dt, duration, transient_time, steps, transient, before)
        if duration is not None or transient_time is not None:
            raise InputError(f"{self.variant} is a map, and has no time; give steps and transient")
        assert usual is not None
        return Steps(usual.transient if transient is None else transient, steps or usual.steps)

    def _warn_of_step(self, sufficient: np.ndarray, fate: str) -> None:
        for remark in coarse_remark(self.variant, self._design.variant.dt or 1, [sufficient], fate):
            warnings.warn(remark, stacklevel=3)

    @cached_property
    def _weights(self) -> Weights | None:
        return weights_for(self._design, self._values, self._cues(None), self._trial)

    @cached_property
    def _design_without_initial(self) -> Design:
        """A run's own start replaces the `initial` of the class or of the Network."""
        return self._design if self._design.initial is None else replace(self._design, initial=None)

    def _wire(self, cue: Any, start: Any) -> Runs:
        """The one run that is shown this cue, from this start."""
        if start is None and self._needs_start:
            example = ", ".join(f"'{name}': 0.1" for name in self._design.variant.cls.state)
            raise InputError(f"{self.variant} has no initial state; give start={{{example}}}")
        design = self._design if start is None else self._design_without_initial
        values = first_values(self._study, design)
        cues, trial = self._cues(cue), np.array([self._trial])
        with under_key("start"):
            if isinstance(start, Mapping):  # A Dataset is one too.
                runs = wire(design, values | {"start": "zero"}, cues, trial, self._weights)
                return continue_from(runs, state_variables(design, values), start)
            if start is not None:
                if design.variant.is_flow:
                    check_flow_starts([start])
                values["start"] = self._presenter.start_code(start)
        return wire(design, values, cues, trial, self._weights)

    def _cues(self, cue: Any) -> Cues | None:
        with under_key("cue"):
            return self._presenter.cues(cue)

    def _noted(self, orbit: xr.Dataset, cues: Sequence[Any]) -> xr.Dataset:
        note = self._presenter.note(cues)
        return orbit.assign_attrs(note=note) if note else orbit


def _check_parameters(study: Study, parameters: Mapping[str, Any], takes_size: bool) -> None:
    """Refuse what a study takes, but a Network does not: other keys, and several values."""
    axes = study.possible_axes
    known = [name for name, axis in axes.items() if axis.role in ("connection", "parameter")]
    known += ["start_width", "initial", "symmetric"]
    if study.is_flow:
        known.append("dt")
    if takes_size:
        known += ["neurons", "shape"]
    if unknown := [name for name in parameters if name not in known]:
        raise InputError(f"unknown parameter '{unknown[0]}'; {suggest(unknown[0], known)}")
    if swept := [dim for dim in study.sizes if dim not in ("stimulus", "trial")]:
        raise InputError(f"{swept[0]}: a Network takes one value; use adnn.sweep for several")


def _count(name: str, value: Any, least: int, most: int = limits.STEPS) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(
            f"{name}: should be a whole number from {least} to {most:,}, not {value!r}"
        )
    return int(value)

"""Single runs: one network, one cue, and the whole orbit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from adnn import limits
from adnn.dynamics import orbit
from adnn.dynamics.measure import measure
from adnn.dynamics.runs import Runs
from adnn.errors import InputError, suggest
from adnn.measures import outcomes
from adnn.models.variants import AXES, DEFAULT_VARIANT, VARIANTS
from adnn.models.wiring import Inputs, wire
from adnn.patterns import sources
from adnn.store import schema
from adnn.study import draws
from adnn.study.resolve import STARTS, make_study, under_key
from adnn.study.spec import Study, pack, unpack
from adnn.study.sweep import check_memory

_HISTORY_POINTS = 200


class Network:
    """A network that stores some patterns.

    `stored` is a built-in set, a folder, files, or an array with one pattern per row. The other
    keywords are a study's axes, with one value each. `seed` and `trial` pick a random start, and
    the patterns of a set that is drawn per trial.

    A cue is an array of pixels, a pattern's name, a file, or None for rest. A start is `zero`,
    `cue`, `random`, anything that can be a cue, or an earlier orbit to continue from.
    """

    def __init__(
        self,
        stored: Any,
        variant: str = DEFAULT_VARIANT,
        *,
        seed: int = 0,
        trial: int = 0,
        **parameters: Any,
    ) -> None:
        known = [axis for axis in AXES if axis not in ("variant", "noise")]
        for name in parameters.keys() - known:
            raise InputError(f"unknown parameter '{name}'; {suggest(name, known)}")
        extras = {}
        if isinstance(stored, str) and stored in sources.BUILT_IN:
            extras = {"cues": {sources.BUILT_IN_CUES_OF: stored}, "untrained": stored}
        study = make_study(stored=stored, variant=variant, seed=seed, **parameters, **extras)
        for axis in study.sizes.keys() & AXES:
            raise InputError(f"{axis}: a Network takes one value; use adnn.sweep for several")
        self._study, self._trial = study, np.array([_count("trial", trial, 0)])
        self.variant = variant
        self.parameters = study.parameters(variant)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"<Network {self.variant} of {self._study.neurons} neurons: {settings}>"

    @property
    def stored(self) -> xr.DataArray:
        """The stored patterns, over (pattern, neuron)."""
        bits = draws.stored_sets(self._study, self._trial)[0]
        names = {"pattern": self._study.kernel_patterns}
        return xr.DataArray(bits, names, ("pattern", "neuron")).sel(pattern=self._study.patterns)

    def run(
        self, cue: Any = None, steps: int = 500, *, transient: int = 0, start: Any = None
    ) -> xr.Dataset:
        """`eta`, `xi` and `x` over (time, neuron), for the `steps` steps after `transient`."""
        steps, transient = _count("steps", steps, 1), _count("transient", transient, 0)
        check_memory(24 * steps * self._study.neurons, "run fewer steps at a time")
        runs = self._wire(cue, start)
        states = np.empty((3, steps, self._study.neurons))
        for _, first, piece in orbit.orbit_pieces(runs, transient, steps):
            states[:, first : first + piece.shape[2]] = piece[0]
        shown = ("neuron", runs.cue[0], {"long_name": "presented pixels"})
        return self._orbit(states, _start_time(start) + transient).assign(cue=shown)

    def follow(self, schedule: Sequence[tuple[Any, int]], *, start: Any = None) -> xr.Dataset:
        """Show (cue, steps) pairs in turn, with no reset.

        The orbit also has `growth`, whose mean over a window is the largest exponent there.
        """
        lengths = [_count("steps", steps, 1) for _, steps in schedule]
        if not lengths:
            raise InputError("schedule: it is empty; give (cue, steps) pairs")
        check_memory(48 * sum(lengths) * self._study.neurons, "follow fewer steps at a time")
        states, growth = next(orbit.follow([self._wire(c, start) for c, _ in schedule], lengths))
        dataset = self._orbit(states[0], _start_time(start))
        dataset["growth"] = "time", growth[0], {"long_name": "log growth of a tangent vector"}
        return dataset.assign_coords(segment=("time", np.repeat(range(len(lengths)), lengths)))

    def lyapunov(
        self,
        cue: Any = None,
        steps: int = 2000,
        *,
        transient: int = 5000,
        exponents: int | str = 1,
        method: str = "qr",
        history: bool = False,
        start: Any = None,
        d0: float = 1e-8,
    ) -> xr.DataArray:
        """The leading exponents, or with `history` their running estimates over `time`.

        `qr` follows tangent vectors under the true Jacobian (the paper's Algorithm 2, summing
        logarithms). `two-orbit` follows a neighbour at distance `d0` (its Algorithm 1), and gives
        only the largest.
        """
        steps, transient = _count("steps", steps, 1), _count("transient", transient, 0)
        size = self._study.neurons
        most = min(2 * size, limits.TANGENT_ENTRIES // size)
        count = _count("exponents", 2 * size if exponents == "all" else exponents, 1, most)
        marks = outcomes.even_marks(steps, _HISTORY_POINTS if history else outcomes.ERROR_BLOCKS)
        runs = self._wire(cue, start)
        if method == "qr":
            growth = measure(runs, transient, marks, count).growth[0]
        elif method != "two-orbit":
            raise InputError(f"method: unknown '{method}'; {suggest(method, ['qr', 'two-orbit'])}")
        elif count > 1 or not d0 > 0:
            raise InputError("the two-orbit method gives one exponent, and needs a positive d0")
        else:
            growth = orbit.two_orbit_growth(runs, transient, marks, float(d0))[:, None]
        coords = {"time": _start_time(start) + transient + marks, "exponent": np.arange(count)}
        estimates = xr.DataArray(growth / marks[:, None], coords, name="lyapunov")
        return estimates if history else estimates.isel(time=-1, drop=True)

    def _inputs(self, cue: Any) -> Inputs:
        study, first = self._study, np.zeros(1, int)
        named = {stimulus.name: stimulus for stimulus in study.stimuli}
        name = "rest" if cue is None else cue
        if isinstance(name, str) and name in named:
            return draws.draw_inputs(study, [named[name]], first, np.zeros(1), self._trial)
        given = cue if sources.is_path(cue) else [np.atleast_2d(cue)]
        patterns = sources.load_patterns(given, "cues", iter(["given"]))
        if len(patterns) > 1:
            raise InputError(f"{cue} holds {len(patterns)} patterns; name one file")
        sources.common_shape(patterns, (study.shape[0], study.shape[1]))
        pixels = patterns[0].grid.reshape(1, -1)
        return Inputs(draws.stored_sets(study, self._trial), first, pixels, np.zeros(1, bool))

    def _wire(self, cue: Any, start: Any) -> Runs:
        with under_key("cue"):
            inputs = self._inputs(cue)
        study, epsilon = self._study, self.parameters["epsilon"]
        start = VARIANTS[self.variant].start if start is None else start
        if isinstance(start, xr.Dataset):
            last = start.isel(time=-1, missing_dims="ignore")
            if not all(
                name in last and last[name].shape == (study.neurons,) for name in schema.STATES
            ):
                raise InputError(
                    f"start: it needs eta, xi and x of one run of {study.neurons} neurons"
                )
            states = np.array([[last[name].values for name in schema.STATES]])
        elif isinstance(start, str) and start in STARTS:
            states = draws.start_states(study, start, epsilon, inputs, self._trial)
        else:
            with under_key("start"):
                study = replace(study, start_bits=pack(self._inputs(start).cue))
            states = draws.start_states(study, "pattern", epsilon, inputs, self._trial)
        return wire(VARIANTS[self.variant], self.parameters, inputs, states)

    def _orbit(self, states: np.ndarray, before: int) -> xr.Dataset:
        study = self._study
        named = zip(schema.STATES.items(), states, strict=True)
        dataset = xr.Dataset(
            {name: (("time", "neuron"), v, {"long_name": text}) for (name, text), v in named},
            {"time": before + 1 + np.arange(states.shape[1]), "neuron": np.arange(study.neurons)},
            {"variant": self.variant, **self.parameters},
        )
        dataset["stored"] = self.stored
        note = {"note": study.note} if study.note else {}
        return dataset.assign_attrs(rows=study.shape[0], columns=study.shape[1], **note)


def _count(name: str, value: Any, least: int, most: int = limits.STEPS) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(
            f"{name}: should be a whole number from {least} to {most:,}, not {value!r}"
        )
    return int(value)


def _start_time(start: Any) -> int:
    return int(start.time.max()) if isinstance(start, xr.Dataset) and "time" in start.coords else 0


def replay(record: xr.Dataset, *, from_start: bool = False) -> xr.Dataset:
    """The orbit behind one record of a sweep, bit for bit: its measured steps, or all of them."""
    for dim in record["regime"].dims:
        if record.sizes[dim] > 1:
            raise InputError(f"replay takes one record; select one value of '{dim}' with .sel")
    record = record.squeeze(record["regime"].dims)
    variant, start = record["variant"].item(), record["start"].item()
    names = record["pattern"].values.tolist()
    network = Network(
        record["stored"].transpose("pattern", "neuron").values,
        variant,
        seed=int(record.attrs["seed"]),
        trial=record["trial"].item(),
        **{axis: record[axis].item() for axis in VARIANTS[variant].defaults},
    )
    network._study = _renamed(network._study, names, record.attrs)
    if start not in STARTS:
        bits = record.attrs.get("start_bits")
        start = (
            unpack(bits, record.sizes["neuron"]) if bits else record["stored"].sel(pattern=start)
        )
    cue = None if record["kind"] == "rest" else record["cue"].values
    transient, steps = int(record.attrs["transient"]), int(record.attrs["steps"])
    if from_start:
        transient, steps = 0, transient + steps
    return network.run(cue, steps, transient=transient, start=start)


def _renamed(study: Study, names: list[str], attrs: dict[Any, Any]) -> Study:
    """Give patterns that came as an array their own names, and so their order in the kernel."""
    stored = dict(zip(names, study.stored.values(), strict=True))
    shape = [int(attrs["rows"]), int(attrs["columns"])]
    return replace(study, patterns=names, stored=stored, shape=shape, note=attrs.get("note", ""))


def two_state_neuron(**parameters: Any) -> Network:
    """The paper's eqs. 31 to 33: the network with one neuron and w = 1. Run it without a cue."""
    return Network([[1]], "adnn", **parameters)

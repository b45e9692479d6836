"""What the engine is given, and what it gives back. Importing this does not load numba."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from adnn.base import streams
from adnn.base.errors import InputError
from adnn.compiler.tracing.faults import is_flow
from adnn.compiler.tracing.setup import with_attributes
from adnn.inputs.connections.forms import Weights

WARM_UP = 1000  # The steps before the window in which tangent vectors find their directions.
COARSE = 1e-3  # A flow's step is too coarse if its error is above this.
MANY_EXPONENTS = 32  # With more, a run's own tangent vectors fill the SIMD lanes.
# From so many entries in its matrices or tangent vectors, a run may step alone. With fewer, the
# further kernel would take longer to compile than it saves.
ALONE_FROM = 2**11


def statistics_of(observable: str) -> tuple[str, str, str, str]:
    """The names of an observable's mean, standard deviation, least and largest value."""
    return observable, f"{observable}_std", f"{observable}_min", f"{observable}_max"


def statistics_of_event(event: str) -> tuple[str, str, str, str]:
    """The names of its rate, mean interval, coefficient of variation and count in one cycle."""
    return f"{event}_rate", f"{event}_interval", f"{event}_cv", f"{event}_per_cycle"


class Cues(NamedTuple):
    """The stored patterns, and what each run is shown."""

    stored: np.ndarray  # (set, pattern, neuron) uint8
    stored_index: np.ndarray  # (run,)
    cue: np.ndarray  # (run, neuron) uint8: zeros at rest
    resting: np.ndarray  # (run,) bool
    target: np.ndarray  # (run,): the stored pattern that the cue stands for, or -1

    def take(self, chosen: np.ndarray | slice) -> "Cues":
        return Cues(self.stored, *(part[chosen] for part in self[1:]))


@dataclass(frozen=True, eq=False)
class Runs:
    """Some runs of one model. No run's result depends on the others."""

    model: Any  # A Model instance. Its integer and named parameters hold for every run.
    reals: Mapping[str, np.ndarray]  # (run,) for each of its real-valued parameters
    weights: Weights | None  # None if the model reads none
    weight_scale: np.ndarray  # (run,)
    neurons: int
    # (1 or run, entry), as `Traits.state` joins the variables. Any that are left out at the end,
    # such as the delayed ones, start at 0.
    start: np.ndarray
    start_output: np.ndarray | None  # (1 or run, neuron): x(0), or None for the state's own output
    seed: int
    trial: np.ndarray  # (run,). With the seed, it fixes the noise and setup's `net.rng`.
    cues: Cues | None = None
    time: int = 0  # The step of the start, as net.time and net.noise() see it.
    setup_draws: bool = True  # If False, trials may have been merged, so setup must not draw.
    # Results up to format 3 let observables tell like neurons apart, which changes the rounding.
    observers_split_classes: bool = False

    def __len__(self) -> int:
        return len(self.trial)

    @property
    def dt(self) -> float:
        """The time that a step takes."""
        return self.model.dt if is_flow(self.model) else 1.0

    def with_dt(self, dt: float) -> "Runs":
        return replace(self, model=with_attributes(self.model, {"dt": dt}))

    @property
    def noise_key(self) -> np.ndarray:
        """(run,) uint64"""
        return streams.branch(streams.stream(self.seed, "dynamical noise"), self.trial)

    def take(self, chosen: np.ndarray | slice) -> "Runs":
        def of_start(values: Any) -> Any:
            return values if values is None or len(values) == 1 else values[chosen]

        return replace(
            self,
            reals={name: values[chosen] for name, values in self.reals.items()},
            weight_scale=self.weight_scale[chosen],
            start=of_start(self.start),
            start_output=of_start(self.start_output),
            trial=self.trial[chosen],
            cues=None if self.cues is None else self.cues.take(chosen),
        )

    def continued(self, state: np.ndarray, time: int) -> "Runs":
        """The same runs, going on from a state (1 or run, entry) at that time."""
        return replace(self, start=state, start_output=None, time=time)


def steps_at(time: Any, runs: Runs) -> np.ndarray:
    """The numbers of the steps at these times. Those of a map are the times themselves."""
    time = np.asarray(time)
    if not is_flow(runs.model) or time.dtype.kind not in "iuf":
        return time
    steps = time / runs.dt
    if not (np.abs(steps - np.round(steps)) < 1e-3).all():
        raise InputError(f"time: should be a multiple of the step dt = {runs.dt:g}")
    return np.round(steps).astype(np.int64)


class Measured(NamedTuple):
    """Every array starts with the run. A diverged run has NaN, no counts, and closest = N."""

    growth: np.ndarray  # (run, mark, exponent): log growth from the window's start to each mark
    period: np.ndarray
    regime: np.ndarray
    diverged: np.ndarray  # by the window's end. A run whose step is too coarse counts too.
    stepped: np.ndarray  # the steps up to the window's end that were computed rather than skipped
    values: dict[str, np.ndarray]  # the other measures, by their names in runs.nc


class Stretch(NamedTuple):
    """Some consecutive steps of some runs, and what is needed to go on from there."""

    runs: slice
    steps: slice  # counted from the first one after the transient
    states: dict[str, np.ndarray]  # (run, time, ...) for each declared variable, and any output x
    delayed: np.ndarray  # (run, variable, time, neuron): those that delays add, if asked for
    observed: dict[str, np.ndarray]  # (run, time) for each observable that was asked for
    growth: np.ndarray | None  # (run, time): log growth of the tangent vector, if there is one
    end: np.ndarray  # (run, entry): the whole state, to serve as the next `start`
    tangent: np.ndarray | None  # like `end`

"""What the engine is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from adnn.connections.forms import Weights

WARM_UP = 1000  # The steps before the window in which tangent vectors find their directions.
OPTIONAL_MEASURES = ("transitions", "energy", "first_hit", "attractor", "transient_length")


@dataclass(frozen=True, eq=False)
class Runs:
    """A batch of runs of one model. No run's result depends on the others."""

    model: Any  # A Model instance. Its whole-number and named parameters hold for every run.
    reals: Mapping[str, np.ndarray]  # (run,) for each of its real-valued parameters
    stored: np.ndarray  # (set, pattern, neuron) uint8
    stored_index: np.ndarray  # (run,)
    cue: np.ndarray  # (run, neuron) uint8: zeros at rest
    resting: np.ndarray  # (run,) bool
    target: np.ndarray  # (run,): the stored pattern that the cue stands for, or -1
    weights: Weights | None  # None if the model reads none
    weight_scale: np.ndarray  # (run,)
    # (1 or run, variable, neuron), in the order of Traits.state. Variables left out at the end,
    # such as the delayed ones, start at 0.
    start: np.ndarray
    start_output: np.ndarray | None  # (1 or run, neuron): x(0), or None for the state's own output
    noise_key: np.ndarray  # (run,) uint64
    time: int = 0  # The t of the start, as net.time and net.noise() see it.

    def __len__(self) -> int:
        return len(self.cue)

    def take(self, chosen: np.ndarray | slice) -> "Runs":
        def of_start(values: Any) -> Any:
            return values if values is None or len(values) == 1 else values[chosen]

        per_run = ("stored_index", "cue", "resting", "target", "weight_scale", "noise_key")
        return replace(
            self,
            reals={name: values[chosen] for name, values in self.reals.items()},
            start=of_start(self.start),
            start_output=of_start(self.start_output),
            **{name: getattr(self, name)[chosen] for name in per_run},
        )


class Measured(NamedTuple):
    """Every array starts with the run. A diverged run has NaN growth, no counts, closest = N."""

    growth: np.ndarray  # (run, mark, exponent): log growth from the window's start to each mark
    period: np.ndarray
    diverged: np.ndarray
    hits: np.ndarray  # (run, pattern)
    opposites: np.ndarray  # (run, pattern): steps that show the pattern's negative
    closest: np.ndarray  # (run, pattern)
    echoes: np.ndarray  # 0 at rest
    blanks: np.ndarray
    changes: np.ndarray
    stepped: np.ndarray  # the steps that were computed rather than skipped
    # Those of OPTIONAL_MEASURES that were asked for. `transitions` is (run, pattern, next pattern).
    # `energy`, `first_hit` and `transient_length` are floats. `attractor` is (run, 8): a signature
    # of the cycle that ignores its phase, in the state's units, and NaN without a period.
    optional: dict[str, np.ndarray]


class Piece(NamedTuple):
    first_run: int
    first_step: int
    states: np.ndarray  # (run, the model's state variables and then x, time, neuron)


class Stretch(NamedTuple):
    """Some steps of each run, and what is needed to go on from there."""

    states: np.ndarray  # as in Piece
    energy: np.ndarray | None  # (run, time), if asked for
    growth: np.ndarray | None  # (run, time): log growth of the tangent vector, if asked for
    end: np.ndarray  # (run, variable, neuron): all of Traits.state, to serve as the next `start`
    tangent: np.ndarray | None  # like `end`

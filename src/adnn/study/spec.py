"""A study with its files read and its defaults known. It is plain data, and survives JSON."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from adnn.fingerprint import digest
from adnn.models.variants import AXES, VARIANTS

KINDS = ("stored", "cue", "untrained", "rest")


def pack(grid: np.ndarray) -> str:
    return np.packbits(grid).tobytes().hex()


def unpack(bits: str, neurons: int) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8), count=neurons)


def reference_index(values: Sequence[Any], default: Any) -> int:
    """Where a figure holds an axis that it does not show: at the value nearest the default."""
    if isinstance(values[0], str) or default is None:
        return list(values).index(default) if default in values else 0
    return int(np.argmin(np.abs(np.asarray(values) - default)))


class Stimulus(NamedTuple):
    name: str
    kind: str
    target: str = ""  # the stored pattern that it stands for
    bits: str = ""  # empty if it is a stored pattern, drawn at random, or rest

    @property
    def key(self) -> str:
        """What identifies its runs: a file edited under the same name is another stimulus."""
        return digest(*self)


@dataclass(frozen=True)
class Study:
    axes: dict[str, Any]  # A list is a dimension, a plain value is not.
    shape: list[int]
    patterns: list[str]
    family: str  # "fixed", or how each trial draws its own stored patterns
    stored: dict[str, str]  # the bits of fixed patterns
    stimuli: list[Stimulus]
    trials: int
    seed: int
    transient: int
    steps: int
    exponents: int
    start: str | None
    start_bits: str  # if `start` names a cue or an untrained pattern
    trajectories: bool
    transient_length: bool
    bifurcation: str | None
    schedule: list[dict[str, Any]]
    note: str
    config: dict[str, Any]  # the keys as the user gave them, with defaults filled in

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Study":
        stimuli = [Stimulus(*stimulus) for stimulus in fields["stimuli"]]
        return cls(**{**fields, "stimuli": stimuli})

    @property
    def neurons(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def kernel_patterns(self) -> list[str]:
        """The kernels see patterns in name order, so reordering a list changes no rounding."""
        return sorted(self.patterns)

    @cached_property
    def by_key(self) -> dict[str, Stimulus]:
        return {stimulus.key: stimulus for stimulus in self.stimuli}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The dimensions of a result that has one value per run."""
        swept = {n: len(self.axes[n]) for n in AXES if isinstance(self.axes.get(n), list)}
        return {**swept, "stimulus": len(self.stimuli), "trial": self.trials}

    @property
    def runs(self) -> int:
        return math.prod(self.sizes.values())

    def values(self, axis: str) -> list[Any]:
        given = self.axes[axis]
        return given if isinstance(given, list) else [given]

    def defaults(self, variant: str) -> dict[str, Any]:
        return VARIANTS[variant].parameters(self.neurons, len(self.patterns))

    def parameters(self, variant: str) -> dict[str, Any]:
        """A variant's parameters: the study's values where it gives them, else the defaults."""
        return {axis: self.axes.get(axis, value) for axis, value in self.defaults(variant).items()}

    def start_of(self, variant: str) -> str:
        return self.start or VARIANTS[variant].start

    @property
    def bytes_per_run(self) -> int:
        return 32 + 8 * self.exponents + 12 * len(self.patterns)

    @property
    def result_bytes(self) -> int:
        """The size of runs.nc before compression."""
        sets = 1 if self.family == "fixed" else self.trials
        cues = len(self.values("noise")) * len(self.stimuli) * self.trials
        pixels = (cues + sets * len(self.patterns)) * self.neurons
        return self.runs * self.bytes_per_run + pixels

    @property
    def trajectory_bytes(self) -> int:
        return self.trajectories * self.runs * self.steps * self.neurons * 3 * 8

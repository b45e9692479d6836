"""A study with its files read and its defaults known. It survives JSON."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any

from adnn.connections.matrices import Matrix
from adnn.fingerprint import digest
from adnn.measures.user import UserMeasure
from adnn.models.runs import START_WIDTH, STARTS
from adnn.models.variants import Variant
from adnn.study import layout, remarks
from adnn.study.axes import Axis, declare
from adnn.study.design import (
    KINDS,
    LEVELS,
    Design,
    Stimulus,
    matrix_code,
    reference_index,
)

__all__ = ["KINDS", "Design", "Stimulus", "Study", "reference_index"]


@dataclass(frozen=True, eq=False)
class Study:
    variants: dict[str, Variant]
    axes: dict[str, Any]  # A list is a dimension, a plain value is not.
    family: str  # "fixed", or how each trial draws its own stored patterns
    patterns: list[str]  # of the largest set
    shapes: dict[int, list[int]]  # rows and columns, by the number of neurons
    stored: dict[str, str]  # the bits of fixed patterns
    stimuli: list[Stimulus]
    starts: dict[str, Stimulus]  # the patterns that `start` names
    matrices: dict[str, Matrix]  # those that `weights` names
    trials: int
    seed: int
    transient: int
    steps: int
    warm_up: int
    exponents: int
    depths: dict[str, int]  # each variant's state variables, with the delayed ones, at most
    # The variants that read net.noise(), each with the swept settings under which it does not.
    noisy: dict[str, list[dict[str, Any]]]
    measures: list[str]  # the engine's optional ones
    user_measures: list[UserMeasure]
    attractor_tolerance: float
    trajectories: bool
    bifurcation: dict[str, Any] | None
    schedule: list[dict[str, Any]]
    figures: list[dict[str, Any]]
    note: str
    pattern_remarks: list[str]
    config: dict[str, Any]  # the keys as the user gave them, with defaults and without figures

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "variants": [variant.to_json() for variant in self.variants.values()],
            "shapes": list(self.shapes.values()),
            "matrices": [matrix.to_json() for matrix in self.matrices.values()],
            "user_measures": [measure.to_json() for measure in self.user_measures],
        }

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> "Study":
        decoded = {
            "variants": {v["name"]: Variant.from_json(v) for v in given["variants"]},
            "shapes": {math.prod(shape): shape for shape in given["shapes"]},
            "stimuli": [Stimulus(*stimulus) for stimulus in given["stimuli"]],
            "starts": {name: Stimulus(*start) for name, start in given["starts"].items()},
            "matrices": {matrix["name"]: Matrix.from_json(matrix) for matrix in given["matrices"]},
            "user_measures": [UserMeasure.from_json(own) for own in given["user_measures"]],
        }
        return cls(**{**given, **decoded})

    @cached_property
    def digest(self) -> str:
        """A hash of all that its datasets depend on: not `figures`, nor comments in users' code."""
        code = {
            "variants": [variant.identity for variant in self.variants.values()],
            "user_measures": [(measure.name, measure.digest) for measure in self.user_measures],
        }
        return digest(self.to_json() | code | {"figures": None})

    @property
    def neurons(self) -> int:
        """Of the largest patterns."""
        return max(self.shapes)

    @property
    def shape(self) -> list[int]:
        return self.shapes[self.neurons]

    @cached_property
    def declared(self) -> dict[str, Axis]:
        return declare(self.variants.values())

    def role(self, axis: str) -> str:
        return self.declared[axis].role

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The dimensions of a result that has one value per run."""
        swept = [axis for axis in self.declared if isinstance(self.axes.get(axis), list)]
        sizes = {axis: len(self.axes[axis]) for axis in swept}
        return {**sizes, "stimulus": len(self.stimuli), "trial": self.trials}

    @property
    def runs(self) -> int:
        """The cells of runs.nc, with any that a smaller set lacks."""
        return math.prod(self.sizes.values())

    def values(self, axis: str) -> list[Any]:
        given = self.axes[axis]
        return given if isinstance(given, list) else [given]

    def codes(self, axis: str) -> list[Any]:
        """An axis's values as a box holds them."""
        if axis == "stimulus":
            return self._stimulus_codes
        if axis in ("weights", "start"):
            return [self.code(axis, value) for value in self.values(axis)]
        return self.values(axis)

    def code(self, axis: str, value: Any) -> Any:
        if axis == "weights" and value in self.matrices:
            return matrix_code(self.matrices[value])
        if axis == "start" and value not in STARTS:
            return self.starts[value].code
        return value

    @cached_property
    def _stimulus_codes(self) -> list[str]:
        return [stimulus.code for stimulus in self.stimuli]

    @cached_property
    def designs(self) -> list[Design]:
        """One for each variant, number of patterns and number of neurons, in that order."""
        sizes = product(self.variants, self.values("patterns"), self.values("neurons"))
        return [self._design(*size) for size in sizes]

    def _design(self, variant: str, patterns: int, neurons: int) -> Design:
        names = self.patterns[:patterns]
        # Only a mix and a user's measure can tell in which order fixed patterns were listed.
        mixed = "mix" in self.axes and any(self.values("mix"))
        if self.family == "fixed" and not (mixed or self.user_measures):
            names = sorted(names)
        return Design(
            variant=self.variants[variant],
            family=self.family,
            shape=self.shapes[neurons],
            patterns=names,
            stored=self.stored,
            seed=self.seed,
            transient=self.transient,
            steps=self.steps,
            warm_up=self.warm_up,
            exponents=min(self.exponents, self.depths[variant] * neurons),
            measures=sorted(self.measures),
            user_measures=sorted(self.user_measures, key=lambda measure: measure.name),
        )

    def stimuli_of(self, design: Design) -> list[Stimulus]:
        """The stimuli that exist: a set of four has no fifth pattern."""
        known = {"", *design.patterns}
        return [stimulus for stimulus in self.stimuli if stimulus.target in known]

    def defaults(self, design: Design) -> dict[str, Any]:
        """The default of every axis that a design's runs depend on, but stimulus and trial."""
        variant = design.variant
        own = variant.defaults(design.neurons, len(design.patterns))
        return {**own, "start": variant.start, "start_width": START_WIDTH, **LEVELS}

    @property
    def variables(self) -> list[str]:
        """The names of the variables in runs.nc."""
        return list(layout.run_variables(self))

    @property
    def result_bytes(self) -> int:
        """The size of runs.nc before compression."""
        return layout.size_in_bytes(self, layout.run_variables(self))

    @property
    def trajectory_bytes(self) -> int:
        if not self.trajectories:
            return 0
        return layout.size_in_bytes(self, layout.trajectory_variables(self))

    def remarks(self) -> list[str]:
        """What may surprise the user, in plain sentences for the plan and the report."""
        return remarks.remarks(self)

    def summary(self) -> list[str]:
        """What was read, and the defaults that follow from it."""
        return remarks.summary(self)

"""A study whose networks store patterns and are shown cues."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from adnn.base.axes import Axis
from adnn.base.wording import some, span
from adnn.measures.catalogue import MEASURES
from adnn.models.variants import BUILT_IN, Variant, load_variant
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.stimuli import CUE_AXES, SET_AXES, Stimulus
from adnn.study.possible_axes import declare
from adnn.study.spec import Study

# Users' programs index results by position, so these dimensions keep their order.
_LEADING = (
    *("variant", *SET_AXES, "weights", "self_coupling", "graph", "degree", "rewire"),
    *("cue_input", "lock", "epsilon", "a", "alpha", "k_r", "k_f", "gain", "global_neuron"),
    *("weight_scale", "spread", "tolerance", "strength"),
)


def memory_axes(variants: Mapping[str, Variant]) -> dict[str, Axis]:
    """The axes of a study with patterns. Those of the built-in networks are always among them."""
    axes = declare([*variants.values(), *map(load_variant, BUILT_IN)], True) | SET_AXES | CUE_AXES
    return {name: axes[name] for name in _LEADING} | axes


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryStudy(Study):
    family: str  # "fixed", or how each trial draws its own stored patterns
    stored: dict[str, str]  # the bits of fixed patterns
    stimuli: list[Stimulus]
    starts: dict[str, Stimulus] = field(default_factory=dict)  # the patterns that `start` names
    note: str  # what must be said of these patterns wherever their results show
    pattern_remarks: list[str]  # on likely mistakes, such as blank or identical patterns

    design_axes: ClassVar[tuple[str, ...]] = ("variant", "patterns", "neurons")

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Self:
        stimuli = [Stimulus(*stimulus) for stimulus in given["stimuli"]]
        starts = {name: Stimulus(*start) for name, start in given["starts"].items()}
        return super().from_json({**given, "stimuli": stimuli, "starts": starts})

    @cached_property
    def possible_axes(self) -> dict[str, Axis]:
        return memory_axes(self.variants)

    @cached_property
    def declared(self) -> dict[str, Axis]:
        """xarray joins only files with the same coordinates, so each has all the built-in axes."""
        used = super().declared
        return {
            name: axis
            for name, axis in self.possible_axes.items()
            if name in used or not name.startswith("initial_")
        }

    @cached_property
    def sizes(self) -> dict[str, int]:
        sizes = {dim: size for dim, size in super().sizes.items() if dim != "trial"}
        return sizes | {"stimulus": len(self.stimuli), "trial": self.trials}

    @property
    def stimulus_kinds(self) -> dict[str, str]:
        return {stimulus.name: stimulus.kind for stimulus in self.stimuli}

    def connects(self, variant: Variant) -> bool:
        return True

    def _design(self, *values: Any) -> MemoryDesign:
        name, patterns, neurons = values
        listed = self.patterns[:patterns]
        built_in = self.variants[name].built_in
        # The built-in networks treat all patterns alike, so they take them by name, and reordering
        # a list changes no rounding. Users' code can tell the order, and so can a mix and a
        # measure that is given the orbit. Where nothing can, the design forgets the order, so that
        # its shards serve any.
        mixed = "mix" in self.axes and any(self.values("mix"))
        sees_orbits = self.user_measures or any(MEASURES[name].of_orbit for name in self.measures)
        if built_in and self.family == "fixed" and not (mixed or sees_orbits):
            listed = sorted(listed)
        return MemoryDesign(
            **self._design_fields(name, neurons, patterns),
            family=self.family,
            patterns=sorted(listed) if built_in else listed,
            listed=listed,
            stored=self.stored,
        )

    def code(self, axis: str, value: Any) -> Any:
        if axis == "start" and value in self.starts:
            return self.starts[value].code
        return super().code(axis, value)

    @cached_property
    def codes(self) -> dict[str, list[Any]]:
        return super().codes | {"stimulus": [stimulus.code for stimulus in self.stimuli]}

    def stimuli_of(self, design: Design) -> list[Stimulus]:
        """The stimuli that exist: a set of four has no fifth pattern."""
        known = {"", *self.patterns[: design.size["patterns"]]}
        return [stimulus for stimulus in self.stimuli if stimulus.target in known]

    def box(self, design: Design) -> Box:
        box = super().box(design)
        codes = [stimulus.code for stimulus in self.stimuli_of(design)]
        return replace(box, values=box.values | {"stimulus": codes})

    def _sizes_in_words(self) -> list[str]:
        counts = span(self.values("patterns"))
        noun = "pattern" if counts == "1" else "patterns"
        shapes = some([f"{rows} x {columns}" for rows, columns in self.shapes.values()])
        names = f" ({some(self.patterns)})" if self.family == "fixed" else ", drawn in each trial"
        lines = [f"{counts} stored {noun} of {shapes}{names}"]
        for kind, noun in (("cue", "cue"), ("untrained", "untrained pattern")):
            if read := [s.name for s in self.stimuli if s.kind == kind and s.bits]:
                plural = "s" if len(read) > 1 else ""
                lines.append(f"{len(read):,} {noun}{plural} ({some(read)})")
        return lines

    def remarks(self) -> list[str]:
        noisy = [
            f"{name} has noise in its dynamics. Where that acts, it has no period, and so no ideal "
            "rate on stored cues."
            for name in self.noisy
        ]
        # The nearest-pattern baseline reads `tolerance`.
        idle = self._remarks_on_idle_axes(read_elsewhere=["tolerance"])
        return [*self.pattern_remarks, *noisy, *self.doubts(), *idle, *self._remarks_on_points()]


def study_from_json(given: Mapping[str, Any]) -> Study:
    """A study of either kind."""
    return (MemoryStudy if "family" in given else Study).from_json(given)

"""What stored patterns, cues and baselines add to the layout of result files."""

from functools import cached_property
from typing import Any

import numpy as np

from adnn.models.tolerance import default_tolerance
from adnn.study.memory.spec import MemoryStudy, memory_axes
from adnn.study.spec import Study
from adnn.study.store.layout import Coordinate, Coordinates, Layout, Variables, coordinate
from adnn.study.store.schema import Variable

# Any of these coordinates shows that a result has stored patterns, however it has been sliced.
MARKS_OF_PATTERNS = ("pattern_index", "default_tolerance", "start_bits")

# Each variable's type, its long name, and the dimensions of its own.
_PER_RUN: dict[str, tuple[Any, ...]] = {
    "hits": (np.int32, "steps whose output equals the stored pattern", "pattern"),
    "closest": (np.int32, "least Hamming distance of the output to the pattern", "pattern"),
    "retrievals": (np.int32, "steps whose output is the pattern or its negative", "pattern"),
    "echoes": (np.int32, "steps whose output equals the cue"),
    "blanks": (np.int32, "steps whose output is all black or all white"),
    "changes": (np.int32, "steps whose output differs from the step before"),
    "recognised": (np.bool_, "the cue's stored pattern recurs and no other appears"),
    "ideal": (np.bool_, "the run meets the paper's benchmark"),
}
# Each variable's type and long name. They depend on the patterns and the cue, not on the model.
_PER_CUE = {
    "cue_id": (np.int64, "equal for the same stored patterns and cue"),
    "drawn_cue": (np.bool_, "each trial draws its own stored patterns or cue"),
    "repeat": (np.bool_, "an earlier trial had the same stored patterns and cue"),
    "nearest": (np.int32, "index of the stored pattern nearest to the cue"),
    "nearest_distance": (np.int32, "Hamming distance of the cue to the nearest pattern"),
    "hopfield": (np.int32, "index of the pattern that a Hopfield network recalls, or -1"),
    "hopfield_overlap": (np.float64, "a Hopfield network's final overlap with the target"),
}


def layout_of(study: Study) -> Layout:
    """The layout of a study of either kind."""
    return MemoryLayout(study) if isinstance(study, MemoryStudy) else Layout(study)


class MemoryLayout(Layout):
    """The layout of a study with patterns.

    A study can sweep the number of patterns or of neurons. Its dimensions then fit the largest
    size, and the smaller ones are *padded* with NaN, as after xarray's `where`.
    """

    study: MemoryStudy

    @property
    def is_padded(self) -> bool:
        return "patterns" in self.study.sizes or "neurons" in self.study.sizes

    def variable(self, dims: Any, dtype: type, long_name: str, **attrs: Any) -> Variable:
        """A variable that may be padded becomes a float, so that it can hold NaN."""
        sizes = self.study.sizes
        if "patterns" in sizes or ("neurons" in sizes and "neuron" in dims):
            dtype = np.promote_types(dtype, np.float32).type
        return super().variable(dims, dtype, long_name, **attrs)

    def _swept(self, *roles: str) -> list[str]:
        """The study's dimensions that are axes with one of these roles."""
        study = self.study
        return [axis for axis in study.sizes if axis in study.axes and study.role(axis) in roles]

    @property
    def _cue_dims(self) -> tuple[str, ...]:
        return (*self._swept("set", "cue"), "stimulus", "trial")

    @property
    def set_dims(self) -> tuple[str, ...]:
        """The dimensions along which the stored patterns differ."""
        return () if self.study.family == "fixed" else (*self._swept("set"), "trial")

    @cached_property
    def variables(self) -> Variables:
        found = super().variables | {name: self.per_run(*row) for name, row in _PER_RUN.items()}
        if "transitions" in self.study.measures:
            about = "consecutive pairs of retrievals"
            found["transitions"] = self.per_run(np.int32, about, "pattern", "next_pattern")
        found |= self.measure_variables(needs_patterns=True)
        found |= {name: self.variable(self._cue_dims, *row) for name, row in _PER_CUE.items()}
        return found | self._pixels()

    @cached_property
    def trajectory_variables(self) -> Variables:
        found = self._pixels()
        for _, dtype, attrs in found.values():
            if np.dtype(dtype).kind == "f":
                attrs["_FillValue"] = dtype(np.nan)
        return super().trajectory_variables | found

    def _pixels(self) -> Variables:
        """What was stored and presented."""
        found = {
            "cue": self.variable((*self._cue_dims, "neuron"), np.uint8, "presented pixels"),
            "stored": self.variable(
                (*self.set_dims, "pattern", "neuron"), np.uint8, "stored pixels"
            ),
            "set_id": self.variable(self.set_dims, np.int64, "equal for the same stored patterns"),
        }
        if "patterns" in self.study.sizes:
            about = {"long_name": "the set is large enough to have this stimulus"}
            found["exists"] = Variable(("patterns", "stimulus"), np.bool_, about)
        return found

    @cached_property
    def sizes(self) -> dict[str, int]:
        return super().sizes | dict.fromkeys(("pattern", "next_pattern"), len(self.study.patterns))

    def plain_coordinates(self, variables: Variables) -> Coordinates:
        study = self.study
        coords = super().plain_coordinates(variables)
        names = [stimulus.name for stimulus in study.stimuli]
        kinds = [stimulus.kind for stimulus in study.stimuli]
        targets = [stimulus.target for stimulus in study.stimuli]
        start_dims, starts, _ = coords["start"]
        bits = [
            study.starts[name].bits if name in study.starts else "" for name in np.ravel(starts)
        ]
        tolerances = [default_tolerance(**design.size) for design in study.designs]
        coords |= {
            "stimulus": coordinate("stimulus", names, "what is presented"),
            "kind": coordinate("stimulus", kinds, "stored, cue, untrained or rest"),
            "target": coordinate(
                "stimulus", targets, "the stored pattern that the stimulus stands for"
            ),
            "pattern": coordinate("pattern", study.patterns, "stored pattern"),
            "pattern_index": coordinate(
                "pattern",
                np.arange(len(study.patterns)),
                "the index to which nearest and hopfield refer",
            ),
            "neuron": coordinate("neuron", np.arange(study.neurons), "neuron, row by row"),
            "start_bits": coordinate(
                start_dims,
                np.reshape(bits, np.shape(starts)),
                "pixels of a start that is no stored pattern, in hexadecimal",
            ),
            "default_tolerance": coordinate(
                *self.per_design(tolerances),
                "the share of flipped pixels that lets 1 random cue in 200 pass",
            ),
        }
        if "next_pattern" in coords:
            coords["next_pattern"] = coordinate(
                "next_pattern", study.patterns, "the pattern retrieved next"
            )
        return self._common_ones_first(coords)

    def _common_ones_first(self, coords: Coordinates) -> Coordinates:
        """The coordinates, with those that not every study with patterns has moved to the end.

        xarray's concat stops comparing coordinates at the first that only one Dataset has.
        """
        common_axes = {name for name in memory_axes({}) if not name.startswith("initial_")}
        rare_axes = self.study.declared.keys() - common_axes
        common, rare = {}, {}
        for name, entry in coords.items():
            if name in rare_axes or name.startswith("matrix_"):
                rare[name] = entry
            else:
                common[name] = entry
        return common | rare

    def axis_coordinate(self, name: str) -> Coordinate:
        """An axis of the set or of the cue that the study leaves out has one value for all runs."""
        dims, values, attrs = super().axis_coordinate(name)
        axis = self.study.declared[name]
        if name not in self.study.axes:
            if axis.role == "set":
                return (), np.nan, attrs
            if axis.role == "cue":
                return (), axis.default, attrs
        return dims, values, attrs

    def attributes(self) -> dict[str, Any]:
        attrs = super().attributes()
        if self.study.note:
            attrs["note"] = self.study.note
        return attrs

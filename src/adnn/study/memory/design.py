"""A design whose runs store patterns and are shown cues."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from adnn.base import streams
from adnn.engine.runs import Cues
from adnn.inputs.connections import build
from adnn.inputs.connections.forms import Weights
from adnn.models.variants import load_variant
from adnn.study.design import Design, Values
from adnn.study.grid import Box
from adnn.study.memory.draws import PatternSets, cue_hashes
from adnn.study.memory.stimuli import CUE_AXES, LEVELS, Stimulus, unpack
from adnn.study.wiring import wire


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryDesign(Design):
    family: str  # "fixed", or how each trial draws its own stored patterns
    patterns: list[str]  # in the order in which the model has them
    listed: list[str]  # in the study's order if that can change a result, and else by name
    stored: dict[str, str]  # the bits of fixed patterns

    input_axes: ClassVar[tuple[str, ...]] = (*LEVELS, "stimulus")
    stimulus_axes: ClassVar[tuple[str, ...]] = (*CUE_AXES, "stimulus")

    @cached_property
    def sets(self) -> PatternSets:
        return PatternSets(
            self.family, self.patterns, self.listed, self.stored, self.shape, self.seed
        )

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return super().defaults | {name: axis.default for name, axis in LEVELS.items()}

    @property
    def pattern_names(self) -> list[str]:
        return self.patterns

    @property
    def size(self) -> dict[str, int]:
        return {"patterns": len(self.patterns), "neurons": self.neurons}

    @property
    def runs_per_batch(self) -> int:
        return max(8, 2**21 // (self.neurons * max(4, len(self.patterns) // 16)))

    @property
    def sets_per_batch(self) -> int | None:
        if self.family == "fixed":
            return None
        return max(1, 2**21 // (self.neurons * len(self.patterns)))

    def sample_patterns(self) -> np.ndarray:
        return self.sets.stored(np.zeros(1, int))[0]

    def cues(self, box: Box, place: np.ndarray) -> Cues:
        stimuli, which, levels = self._shown(box, place)
        return self.sets.cues(stimuli, which, box.trial(place), levels)

    def _shown(
        self, box: Box, place: np.ndarray
    ) -> tuple[list[Stimulus], np.ndarray, dict[str, Any]]:
        """The stimuli of these runs, which of them each has, and each one's levels."""
        used, which = np.unique(box.index("stimulus", place), return_inverse=True)
        stimuli = [Stimulus.from_code(box.values["stimulus"][index]) for index in used]
        return stimuli, which, {name: box.column(name, place) for name in LEVELS}

    def survey(self, box: Box, place: np.ndarray, baselines: bool) -> dict[str, np.ndarray]:
        stimuli, which, levels = self._shown(box, place)
        cues = self.sets.in_name_order(self.cues(box, place))
        hashes = cue_hashes(cues)
        found = {
            "hash": hashes,
            "tag": cues.target + 1,
            "drawn_cue": self.sets.drawn(stimuli, which, levels["mix"], levels["noise"]),
        }
        if baselines:
            from adnn.study.memory.baselines import answers  # Planning must not load numba.

            found |= {"cue": np.packbits(cues.cue, axis=1), "cue_id": streams.as_ids(hashes)}
            found |= answers(cues, self.seed, box.trial(place))
        return found

    def count_inputs(self, box: Box) -> tuple[int, int]:
        mix, noise = np.ix_(box.values["mix"], box.values["noise"])
        steady = drawn = 0
        for stimulus in map(Stimulus.from_code, box.values["stimulus"]):
            # Whether it is drawn, as (mix, noise). Shifts and occlusions only multiply the count.
            is_drawn = self.sets.drawn([stimulus], np.zeros(1, int), mix, noise)
            copies = box.count(("shift", "occlusion"))
            if stimulus.kind == "rest":  # No level of a cue changes it, so it counts once.
                is_drawn = is_drawn[:1, :1]
                copies = 1
            steady += copies * int((~is_drawn).sum())
            drawn += copies * int(is_drawn.sum())
        sets = box.count(("density", "correlation"))
        return sets * steady, sets * drawn

    def start_output(self, start: Any, cues: Cues | None) -> np.ndarray:
        """`start` is zero, cue, or the code of a stimulus that x(0) shows."""
        assert cues is not None
        if start == "zero":
            return super().start_output(start, cues)
        if start == "cue":
            pixels = cues.cue
        elif (shown := Stimulus.from_code(start)).bits:
            pixels = unpack(shown.bits, self.neurons)[None]
        else:
            pixels = cues.stored[cues.stored_index, self.patterns.index(shown.name)]
        return pixels.astype(np.float64)

    def presented(self, cues: Cues | None, run: int) -> dict[str, tuple[Any, ...]]:
        assert cues is not None
        stored = cues.stored[cues.stored_index[run], self.sets.positions(self.listed)]
        return {
            "pattern": ("pattern", self.listed),
            "stored": (("pattern", "neuron"), stored),
            "cue": ("neuron", cues.cue[run].copy(), {"long_name": "presented pixels"}),
        }

    def _connect(self, values: Values, stored: np.ndarray | None, trial: int) -> Weights:
        """A rule takes the patterns by name, so that reordering a list changes no rounding."""
        assert stored is not None
        by_name = stored.take(self.sets.by_name, axis=1)
        shape = self.shape[0], self.shape[1]
        orbit = partial(self._orbit_to_fit, stored, trial) if self.variant.cls.fitted else None
        return build.connect(values, by_name, shape, self.seed, trial, orbit, self.symmetric)

    def _orbit_to_fit(
        self, stored: np.ndarray, trial: int, full: Weights, transient: int, steps: int
    ) -> np.ndarray:
        """The outputs (time, neuron) of the AdNN at rest, to which a graph's links are fitted.

        That AdNN has its default parameters, so that one fit serves a whole batch.
        """
        from adnn.engine.orbit import advance  # Planning must not load numba.

        adnn = replace(self, variant=load_variant("adnn"), initial=None)
        rest = Cues(
            stored=stored,
            stored_index=np.array([0]),
            cue=np.zeros((1, self.neurons), np.uint8),
            resting=np.array([True]),
            target=np.array([-1]),
        )
        runs = wire(adnn, adnn.defaults | {"start": "random"}, rest, np.array([trial]), full)
        return advance(runs, steps, transient=transient).states["x"][0]


def design_from_json(given: Mapping[str, Any]) -> Design:
    """A design of either kind."""
    return (MemoryDesign if "family" in given else Design).from_json(given)

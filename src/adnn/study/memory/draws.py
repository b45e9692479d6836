"""What a run is shown, as a function of the seed, the stimulus, its levels and the trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.engine.runs import Cues
from adnn.inputs.patterns import table1
from adnn.inputs.patterns.cues import distort
from adnn.inputs.patterns.sets import draw_random
from adnn.study.memory.stimuli import CUE_AXES, LEVELS, Stimulus, unpack


@dataclass(frozen=True)
class PatternSets:
    """The stored patterns of every trial at one size, and the cues that are made from them."""

    family: str  # "fixed", or how each trial draws its own
    names: list[str]  # in the order in which the model has them
    listed: list[str]  # in the study's order, if a cue is mixed with the next pattern
    bits: dict[str, str]  # of fixed patterns
    shape: list[int]
    seed: int

    @property
    def neurons(self) -> int:
        return self.shape[0] * self.shape[1]

    @cached_property
    def by_name(self) -> np.ndarray:
        """The index that sorts the patterns by name."""
        return np.array(sorted(range(len(self.names)), key=self.names.__getitem__))

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def positions(self, names: Sequence[str]) -> np.ndarray:
        """Where the model has these patterns; -1 for a name that is not stored."""
        return np.array([self._position.get(name, -1) for name in names])

    def stored(
        self,
        trials: np.ndarray,
        density: float = LEVELS["density"].default,
        correlation: float = LEVELS["correlation"].default,
    ) -> np.ndarray:
        """(set, pattern, neuron): one set per trial, or a single one if the patterns are fixed."""
        if self.family == "fixed":
            packed = bytes.fromhex("".join(self.bits[name] for name in self.names))
            rows = np.frombuffer(packed, np.uint8).reshape(1, len(self.names), -1)
            return np.unpackbits(rows, axis=2, count=self.neurons)
        keys = streams.branch(streams.stream(self.seed, "stored", self.family), trials)
        if self.family == "random":
            sets = draw_random(keys, len(self.names), self.neurons, density, correlation)
        else:
            sets = table1.draw_sets(keys, over_bitmaps=self.family == "table1-bitmaps")
        return sets.take(np.argsort(self.by_name), axis=1)  # They are drawn in the order of names.

    def cues(
        self,
        stimuli: Sequence[Stimulus],
        which: np.ndarray,
        trial: np.ndarray,
        levels: Mapping[str, Any],
    ) -> Cues:
        """What some runs store and are shown. Run i shows stimuli[which[i]] in trial[i].

        Each of LEVELS is a number or one per run, and takes its default if it is left out.
        """
        level = {
            name: np.broadcast_to(levels.get(name, axis.default), len(trial))
            for name, axis in LEVELS.items()
        }
        stored, stored_index = self._sets_of(trial, level["density"], level["correlation"])
        target = self.positions([stimulus.target for stimulus in stimuli])[which]
        resting = np.array([stimulus.kind == "rest" for stimulus in stimuli])[which]

        # A stimulus has bits of its own, or is a stored pattern, or is drawn, or stays blank.
        blank = np.zeros(self.neurons, np.uint8)
        cue = np.array([unpack(s.bits, self.neurons) if s.bits else blank for s in stimuli])[which]
        is_stored = np.array([stimulus.kind == "stored" for stimulus in stimuli])[which]
        cue[is_stored] = stored[stored_index[is_stored], target[is_stored]]
        is_random = np.array([stimulus.is_random for stimulus in stimuli])[which]
        # Fair pixels at any density: the default tolerance bounds false accepts only for those.
        random_keys = streams.branch(streams.stream(self.seed, "untrained"), trial[is_random])
        cue[is_random] = streams.fair_bits(random_keys, self.neurons)

        # Only a cue with a target has a next pattern to be mixed with, and rest gets no noise.
        amounts = {name: level[name] for name in CUE_AXES}
        amounts["mix"] = np.where(target >= 0, level["mix"], 0)
        amounts["noise"] = np.where(resting, 0, level["noise"])
        following = None
        if amounts["mix"].any():
            following = stored[stored_index, self._following()[target]]
        noise_keys = np.array([streams.stream(self.seed, "noise", s.name) for s in stimuli])
        keys = streams.branch(noise_keys[which], trial)
        cue = distort(cue, keys, self.shape[1], following=following, **amounts)
        return Cues(stored, stored_index, cue, resting, target)

    def drawn(
        self, stimuli: Sequence[Stimulus], which: np.ndarray, mix: Any, noise: Any
    ) -> np.ndarray:
        """Whether each trial draws the stored patterns or the cue of these inputs."""

        def chooses_pixels(share: Any) -> np.ndarray:
            """A share that comes to no pixel, or to all of them, leaves nothing to chance."""
            return np.round(np.multiply(share, self.neurons)) % self.neurons > 0

        is_random = np.array([stimulus.is_random for stimulus in stimuli])[which]
        takes_mix = np.array([bool(stimulus.target) for stimulus in stimuli])[which]
        takes_noise = np.array([stimulus.kind != "rest" for stimulus in stimuli])[which]
        damaged = (takes_mix & chooses_pixels(mix)) | (takes_noise & chooses_pixels(noise))
        return (self.family != "fixed") | is_random | damaged

    def _sets_of(
        self, trial: np.ndarray, density: np.ndarray, correlation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distinct stored sets of some runs, and each run's index into them."""
        index = np.zeros(len(trial), np.int64)
        if self.family == "fixed":
            return self.stored(trial), index
        sets: list[np.ndarray] = []
        pairs = density + 1j * correlation  # Each pair is one number, for np.unique.
        for pair in np.unique(pairs):
            rows = pairs == pair
            trials, within = np.unique(trial[rows], return_inverse=True)
            index[rows] = sum(map(len, sets)) + within
            sets.append(self.stored(trials, pair.real, pair.imag))
        return np.concatenate(sets), index

    def _following(self) -> np.ndarray:
        """For each pattern the one that is listed after it."""
        order = self.positions(self.listed)
        following = np.empty_like(order)
        following[order] = np.roll(order, -1)
        return following

    def ids(self, stored: np.ndarray) -> np.ndarray:
        """A number for each set, equal for equal sets."""
        return streams.as_ids(pixel_hashes(stored.take(self.by_name, axis=1)))

    def in_name_order(self, cues: Cues) -> Cues:
        """The same cues, with the stored patterns in the order of their names."""
        target = np.append(np.argsort(self.by_name), -1)[cues.target]  # A target of -1 stays -1.
        return cues._replace(stored=cues.stored.take(self.by_name, axis=1), target=target)


def pixel_hashes(pixels: np.ndarray) -> np.ndarray:
    """64 bits for each row, equal for equal rows."""
    octets = np.packbits(pixels.reshape(len(pixels), -1), axis=1)
    words = np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)]).view("<u8")
    # Each word is hashed with its position and the row's length, and the hashes are summed.
    positions = np.arange(words.shape[1]) + pixels[0].size
    return streams.mix(streams.branch(streams.mix(words), positions).sum(axis=1))


def cue_hashes(cues: Cues) -> np.ndarray:
    """Equal for runs with the same stored patterns and cue."""
    sets = streams.branch(pixel_hashes(cues.stored)[cues.stored_index], cues.resting)
    return streams.mix(sets + pixel_hashes(cues.cue))


def repeats(ids: np.ndarray) -> np.ndarray:
    """Which entries equal an earlier one along the last dimension."""
    order = np.argsort(ids, axis=-1, kind="stable")
    ordered = np.take_along_axis(ids, order, axis=-1)
    flags = np.zeros(ids.shape, bool)
    np.put_along_axis(flags, order[..., 1:], ordered[..., 1:] == ordered[..., :-1], axis=-1)
    return flags

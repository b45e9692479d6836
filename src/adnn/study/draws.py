"""What a run is shown and where it starts, as functions of the seed, stimulus, noise and trial."""

from collections.abc import Sequence

import numpy as np

from adnn.dynamics.runs import XI, X
from adnn.models.wiring import Inputs
from adnn.patterns import streams, table1
from adnn.study.spec import Stimulus, Study, unpack

START_DEVIATION = 0.1


def inputs_per_batch(study: Study) -> int:
    """How many runs' inputs fit in a few tens of megabytes."""
    drawn = 1 if study.family == "fixed" else len(study.patterns)
    return max(1, 2**21 // (study.neurons * max(4, drawn, len(study.patterns) // 16)))


def stored_sets(study: Study, trials: np.ndarray) -> np.ndarray:
    """(set, pattern, neuron) in the kernels' order: one set per trial, or one if they are fixed."""
    if study.family == "fixed":
        return np.array([[unpack(study.stored[n], study.neurons) for n in study.kernel_patterns]])
    keys = streams.branch(streams.stream(study.seed, "stored", study.family), trials)
    if study.family == "random":
        bits = streams.fair_bits(keys, len(study.patterns) * study.neurons)
        return bits.reshape(len(trials), -1, study.neurons)
    return table1.draw_sets(keys, over_bitmaps=study.family == "table1-bitmaps")


def target_indices(study: Study, stimuli: Sequence[Stimulus]) -> np.ndarray:
    """Each stimulus's stored pattern in the kernels' order, or -1."""
    position = {name: index for index, name in enumerate(study.kernel_patterns)}
    return np.array([position.get(stimulus.target, -1) for stimulus in stimuli])


def draw_inputs(
    study: Study,
    stimuli: Sequence[Stimulus],
    which: np.ndarray,
    noise: np.ndarray,
    trial: np.ndarray,
) -> Inputs:
    """The inputs of runs that show stimuli[which] at that noise level in that trial."""
    neurons = study.neurons
    trials, stored_index = np.unique(trial * (study.family != "fixed"), return_inverse=True)
    stored = stored_sets(study, trials)
    cue, keys = np.zeros((len(trial), neurons), np.uint8), np.zeros(len(trial), np.uint64)
    resting = np.zeros(len(trial), bool)
    targets = target_indices(study, stimuli)
    for index in np.unique(which):
        stimulus, rows = stimuli[index], which == index
        keys[rows] = streams.branch(streams.stream(study.seed, "noise", stimulus.name), trial[rows])
        if stimulus.bits:
            cue[rows] = unpack(stimulus.bits, neurons)
        elif stimulus.kind == "stored":
            cue[rows] = stored[stored_index[rows], targets[index]]
        elif stimulus.kind == "untrained":
            fresh = streams.branch(streams.stream(study.seed, "untrained"), trial[rows])
            cue[rows] = streams.fair_bits(fresh, neurons)
        else:
            resting[rows] = True
    flips = np.round(noise * neurons).astype(np.int64) * ~resting
    cue ^= streams.flip_masks(streams.branch(keys, flips), flips, neurons)
    return Inputs(stored, stored_index, cue, resting)


def input_hashes(study: Study, inputs: Inputs, trial: np.ndarray, by_trial: bool) -> np.ndarray:
    """Equal for runs with the same stored patterns and cue (and trial, if that is to count)."""
    octets = np.packbits(inputs.cue, axis=1)
    words = np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)]).view(np.uint64)
    pixels = streams.branch(streams.mix(words), np.arange(words.shape[1])).sum(axis=1)
    return streams.branch(
        pixels, 2 * trial * (by_trial or study.family != "fixed") + inputs.resting
    )


def repeats(hashes: np.ndarray) -> np.ndarray:
    """Which entries equal an earlier one."""
    flags = np.ones(len(hashes), bool)
    flags[np.unique(hashes, return_index=True)[1]] = False
    return flags


def start_states(
    study: Study, start: str, epsilon: np.ndarray | float, inputs: Inputs, trial: np.ndarray
) -> np.ndarray:
    """(1 or run, 3, neuron): the state at t = 0."""
    states = np.zeros((1 if start == "zero" else len(trial), 3, study.neurons))
    if start == "cue":
        states[:, X] = inputs.cue
    elif start == "random":
        trials, index = np.unique(trial, return_inverse=True)
        keys = streams.branch(streams.stream(study.seed, "start"), trials)
        states[:, XI] = START_DEVIATION * streams.normal(keys, study.neurons)[index]
        # Rounded like the draw itself, since CPUs differ in the last digit of tanh.
        half = np.tanh(states[:, XI] / np.reshape(epsilon, (-1, 1)) / 2) / 2
        states[:, X] = np.round(0.5 + half, 6)
    elif study.start_bits:
        states[:, X] = unpack(study.start_bits, study.neurons)
    elif start != "zero":
        states[:, X] = inputs.stored[inputs.stored_index, study.kernel_patterns.index(start)]
    return states

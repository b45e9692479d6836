"""Counting frames: how the thresholded outputs compare with the stored patterns and the cue.

On a cycle two laps are counted, and what the second added is multiplied up. So each cell of a
tally must be a sum over steps, or stay as it is after one lap.
"""

from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm.memory_map import FRAME_CELLS
from adnn.engine.jit import bits, helper, popcount
from adnn.engine.packing import Packed, Prepared
from adnn.engine.workspace import LONGEST_TAPE, Workspace

# The counts: these cells, then per pattern its hits, opposites and closest, then the transitions.
ECHOES, BLANKS, CHANGES, FIRST_HIT, LAST_RETRIEVED, PER_PATTERN = range(6)
# The frames that each output is compared with. The stored patterns follow.
_PREVIOUS, _PRESENT, _CUE, _PATTERNS = range(4)
_ABOUT = np.dtype([(name, np.int64) for name in ("classes", "target", "planes")])


class FrameCounter(NamedTuple):
    """Frames have one bit per class. All but the last three arrays start with the lane."""

    neurons: int
    threshold: float
    counts: bool  # False without cues
    wants_transitions: bool
    wants_first_hit: bool
    about: np.ndarray
    known: np.ndarray  # (frame, word)
    planes: np.ndarray  # (digit, word): the binary digits of each class's number of members
    seen: np.ndarray  # (word, step): the latest outputs, or those of a lap
    tally: np.ndarray  # (cell,)
    spare: np.ndarray  # a tally, scratch
    distance: np.ndarray  # (pattern, step): from the outputs being counted
    unlike: np.ndarray  # (4, step), scratch


def cells(patterns: int, optional: frozenset[str]) -> int:
    return PER_PATTERN + 3 * patterns + (patterns**2 if "transitions" in optional else 0)


def new_counter(
    prepared: Prepared, lanes: int, classes: int, steps: int, optional: frozenset[str]
) -> FrameCounter:
    _, patterns, neurons = prepared.packed.stored.shape
    threshold = prepared.equations.threshold
    counts = patterns > 0 and threshold is not None
    words = -(-classes // 64) * counts
    return FrameCounter(
        neurons,
        threshold or 0.0,
        counts,
        counts and "transitions" in optional,
        counts and "first_hit" in optional,
        about=np.zeros(lanes, _ABOUT),
        known=np.empty((lanes, _PATTERNS + patterns, words), np.int64),
        planes=np.empty((lanes, neurons.bit_length(), words), np.int64),
        seen=np.empty((lanes, words, steps), np.int64),
        tally=np.zeros((lanes, cells(patterns, optional))),
        spare=np.empty(cells(patterns, optional)),
        distance=np.empty((patterns, LONGEST_TAPE), np.int64),
        unlike=np.empty((4, LONGEST_TAPE), np.int64),
    )


def read_counts(
    tally: np.ndarray, patterns: int, optional: frozenset[str]
) -> dict[str, np.ndarray]:
    """The measures in tallies (run, cell), by name."""
    counts, end = tally.astype(np.int32), PER_PATTERN + 3 * patterns
    hits, opposites, closest = np.split(counts[:, PER_PATTERN:end], 3, axis=1)
    found = {"hits": hits, "retrievals": hits + opposites, "closest": closest}
    found |= dict(zip(("echoes", "blanks", "changes"), counts[:, :FIRST_HIT].T, strict=True))
    if "first_hit" in optional:
        found["first_hit"] = np.where(tally[:, FIRST_HIT] > 0, tally[:, FIRST_HIT], np.nan)
    if "transitions" in optional:
        found["transitions"] = counts[:, end:].reshape(len(tally), patterns, patterns)
    return found


@helper
def load_patterns(
    counter: FrameCounter, lane: int, space: Workspace, packed: Packed, run: int
) -> None:
    known, planes, about = counter.known[lane], counter.planes[lane], counter.about[lane]
    about.classes, about.target, about.planes = packed.runs[run].classes, packed.runs[run].target, 0
    for word in range(known.shape[1]):
        for frame in range(len(known)):
            known[frame, word] = 0
        for plane in range(len(planes)):
            planes[plane, word] = 0
    for c in range(about.classes):
        word, bit, neuron = c >> 6, c & 63, packed.leader[run, c]
        known[_PRESENT, word] |= 1 << bit
        known[_CUE, word] |= np.int64(packed.cue[run, neuron]) << bit
        for pattern in range(packed.stored.shape[1]):
            pixel = np.int64(packed.stored[packed.runs[run].set, pattern, neuron])
            known[_PATTERNS + pattern, word] |= pixel << bit
        members, plane = int(space.memory[space.numbers.members + c, lane]), 0
        while members >> plane:
            planes[plane, word] |= ((members >> plane) & 1) << bit
            plane += 1
        about.planes = max(about.planes, plane)


@helper
def begin(counter: FrameCounter, lane: int, space: Workspace, previous: int) -> None:
    """Begin to count, after the output at step `previous` of a lap, or the present one if -1."""
    patterns, numbers = len(counter.distance), space.numbers
    tally, known = counter.tally[lane], counter.known[lane]
    for cell in range(len(tally)):
        tally[cell] = tally[cell] if cell == FIRST_HIT else 0
    tally[LAST_RETRIEVED] = -1
    for pattern in range(patterns):
        tally[PER_PATTERN + 2 * patterns + pattern] = counter.neurons
    for word in range(known.shape[1]):
        known[_PREVIOUS, word] = counter.seen[lane, word, previous] if previous >= 0 else 0
    outputs = space.memory[numbers.state + numbers.variables * numbers.row :, lane]
    for c in range(counter.about[lane].classes if previous < 0 else 0):
        if outputs[c] > counter.threshold:
            known[_PREVIOUS, c >> 6] |= 1 << (c & 63)


@helper
def copy_frames(counter: FrameCounter, lane: int, tape: np.ndarray, first: int) -> None:
    """Copy these records' frames to the steps of `seen` from `first` on."""
    for word in range(counter.seen.shape[1]):
        present, seen = counter.known[lane, _PRESENT, word], counter.seen[lane, word, first:]
        for step in range(len(tape)):
            seen[step] = bits(tape[step, FRAME_CELLS + word, lane]) & present


@helper
def count(
    counter: FrameCounter, lane: int, first: int, stop: int, time: int, in_window: bool
) -> None:
    """Count the steps first .. stop - 1 of `seen`, which follow the step `time`."""
    tally = counter.tally[lane]
    distance, known, seen = counter.distance, counter.known[lane], counter.seen[lane]
    for start in range(first, stop, LONGEST_TAPE):
        steps = min(LONGEST_TAPE, stop - start)
        _measure_distances(counter, lane, start, steps)
        if awaits_first_hit(counter, lane):
            _first_hit(tally, distance, steps, counter.about[lane].target, time + start - first)
        if in_window:
            _retrievals(tally, distance, steps, counter.neurons)
            _plain_frames(tally, known, seen, start, steps, counter.unlike)
            if counter.wants_transitions:
                _transitions(tally, distance, steps, counter.neurons)


@helper
def awaits_first_hit(counter: FrameCounter, lane: int) -> bool:
    return counter.wants_first_hit and counter.tally[lane, FIRST_HIT] == 0


@helper
def add_laps(counter: FrameCounter, lane: int, lap: int, phase: int, steps: int) -> None:
    """Count that many more steps of the lap in `seen`. Any first hit was seen in the lap itself."""
    tally, first, turn = counter.tally[lane], phase, 0
    while steps > 0:
        # The rest of this lap and one more bring the counts into their own cycle.
        for cell in range(len(tally) if turn == 2 else 0):
            counter.spare[cell] = tally[cell]
        stop = min(lap, first + steps)
        count(counter, lane, first, stop, phase, steps > 0)
        steps, first = steps - (stop - first), 0
        if turn == 2:
            whole, steps = divmod(steps, lap)
            for cell in range(len(tally)):
                tally[cell] += whole * (tally[cell] - counter.spare[cell])
        turn += 1


@helper
def _measure_distances(counter: FrameCounter, lane: int, start: int, steps: int) -> None:
    """Hamming distances in neurons: each differing class counts as its members, digit by digit."""
    for pattern in range(len(counter.distance)):
        distance = counter.distance[pattern]
        for step in range(steps):
            distance[step] = 0
        for word in range(counter.seen.shape[1]):
            frame = counter.known[lane, _PATTERNS + pattern, word]
            seen = counter.seen[lane, word, start:]
            for plane in range(counter.about[lane].planes):
                digits = counter.planes[lane, plane, word]
                for step in range(steps):
                    distance[step] += popcount((seen[step] ^ frame) & digits) << plane


@helper
def _retrievals(tally: np.ndarray, distance: np.ndarray, steps: int, neurons: int) -> None:
    patterns = len(distance)
    for pattern in range(patterns):
        hits, opposites, closest = 0, 0, neurons
        for step in range(steps):
            hits += distance[pattern, step] == 0
            opposites += distance[pattern, step] == neurons
            closest = min(closest, distance[pattern, step])
        cell = PER_PATTERN + pattern
        tally[cell] += hits
        tally[cell + patterns] += opposites
        tally[cell + 2 * patterns] = min(tally[cell + 2 * patterns], closest)


@helper
def _plain_frames(
    tally: np.ndarray,
    known: np.ndarray,
    seen: np.ndarray,
    start: int,
    steps: int,
    unlike: np.ndarray,
) -> None:
    to_cue, to_black, to_white, to_previous = unlike[0], unlike[1], unlike[2], unlike[3]
    for step in range(steps):
        to_cue[step] = to_black[step] = to_white[step] = to_previous[step] = 0
    for word in range(len(seen)):
        outputs, cue, white = seen[word, start:], known[_CUE, word], known[_PRESENT, word]
        for step in range(steps):
            to_cue[step] |= outputs[step] ^ cue
            to_black[step] |= outputs[step]
            to_white[step] |= outputs[step] ^ white
        to_previous[0] |= outputs[0] ^ known[_PREVIOUS, word]
        for step in range(steps - 1):
            to_previous[step + 1] |= outputs[step + 1] ^ outputs[step]
        known[_PREVIOUS, word] = outputs[steps - 1]
    echoes = blanks = changes = 0
    for step in range(steps):
        echoes += to_cue[step] == 0
        blanks += (to_black[step] == 0) | (to_white[step] == 0)
        changes += to_previous[step] != 0
    tally[ECHOES] += echoes
    tally[BLANKS] += blanks
    tally[CHANGES] += changes


@helper
def _first_hit(tally: np.ndarray, distance: np.ndarray, steps: int, target: int, time: int) -> None:
    for step in range(steps):
        for pattern in range(len(distance)):
            if distance[pattern, step] == 0 and (target < 0 or target == pattern):
                tally[FIRST_HIT] = time + step + 1
                return


@helper
def _transitions(tally: np.ndarray, distance: np.ndarray, steps: int, neurons: int) -> None:
    patterns = len(distance)
    for step in range(steps):
        for pattern in range(patterns):
            if distance[pattern, step] == 0 or distance[pattern, step] == neurons:
                last = int(tally[LAST_RETRIEVED])
                if last >= 0:
                    tally[PER_PATTERN + (3 + last) * patterns + pattern] += 1
                tally[LAST_RETRIEVED] = pattern
                break

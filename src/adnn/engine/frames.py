"""Counting frames: how the thresholded outputs compare with the stored patterns and the cue.

A frame has one bit per class, in words of 64 bits. A run's counts are the cells of its *tally*.
On a cycle two laps are counted, and what the second added is multiplied up. So each cell of a
tally must be a sum over steps, or stay as it is after one lap.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm.memory_map import FRAME_WORDS
from adnn.engine.jit import bits, helper, popcount
from adnn.engine.packing import Packed, Prepared
from adnn.engine.workspace import LONGEST_TAPE, Workspace

# The first cells of a tally.
_ECHOES = 0  # the frames that equal the cue
_BLANKS = 1  # those that are all black or all white
_CHANGES = 2  # those that differ from the one before
FIRST_HIT = 3  # the time of the first frame that is the target pattern, or 0 until there is one
_LAST_RETRIEVED = 4  # the latest pattern that was shown, itself or as its negative; or -1
_PER_PATTERN = 5  # From here on come the following lists, each with a cell per stored pattern.
_HITS = 0  # the frames that equal the pattern
_OPPOSITES = 1  # those that equal its negative
_CLOSEST = 2  # the least Hamming distance from it
_TRANSITIONS = 3  # If they are wanted, a list for each pattern: how often each was retrieved next.

# The frames that each output is compared with.
_PREVIOUS = 0  # the output of the step before
_WHITE = 1  # a bit for each class that the run has
_CUE = 2
_PATTERNS = 3  # From here on, the stored patterns.

_LANE_RUN = np.dtype(
    [
        ("classes", np.int64),
        ("target", np.int64),  # the pattern whose first hit is wanted, or -1 for any
        ("digits", np.int64),  # the binary digits of the largest class's number of members
    ]
)


class FrameCounter(NamedTuple):
    neurons: int
    threshold: float
    counts: bool  # False without stored patterns or an output, and after the measured steps
    wants_transitions: bool
    wants_first_hit: bool
    runs: np.ndarray  # (lane,) of _LANE_RUN
    known: np.ndarray  # (lane, frame, word): the frames to compare with
    # (lane, digit, word): a class has its bit set if that binary digit of its members is 1
    member_digits: np.ndarray
    seen: np.ndarray  # (lane, word, step): the latest frames, or those of a lap
    tally: np.ndarray  # (lane, cell)
    # Scratch, which all lanes share.
    tally_before: np.ndarray  # (cell,)
    distance: np.ndarray  # (pattern, step): the Hamming distances of the frames being counted
    unlike: np.ndarray  # (4, step), for `_count_plain_frames`


def tally_cells(patterns: int, optional: frozenset[str]) -> int:
    lists = _TRANSITIONS + patterns if "transitions" in optional else _TRANSITIONS
    return _PER_PATTERN + lists * patterns


def new_counter(
    prepared: Prepared, counts: bool, lanes: int, classes: int, steps: int, optional: frozenset[str]
) -> FrameCounter:
    """A counter for runs of up to that many classes, and laps of up to that many steps."""
    _, patterns, neurons = prepared.packed.stored.shape
    threshold = prepared.equations.threshold
    words = math.ceil(classes / 64) if counts else 0
    return FrameCounter(
        neurons=neurons,
        threshold=threshold or 0.0,
        counts=counts,
        wants_transitions=counts and "transitions" in optional,
        wants_first_hit=counts and "first_hit" in optional,
        runs=np.zeros(lanes, _LANE_RUN),
        known=np.empty((lanes, _PATTERNS + patterns, words), np.int64),
        member_digits=np.empty((lanes, neurons.bit_length(), words), np.int64),
        seen=np.empty((lanes, words, steps), np.int64),
        tally=np.zeros((lanes, tally_cells(patterns, optional))),
        tally_before=np.empty(tally_cells(patterns, optional)),
        distance=np.empty((patterns, LONGEST_TAPE), np.int64),
        unlike=np.empty((4, LONGEST_TAPE), np.int64),
    )


def read_counts(
    tallies: np.ndarray, patterns: int, optional: frozenset[str]
) -> dict[str, np.ndarray]:
    """The measures in tallies (run, cell), by name."""
    counts = tallies.astype(np.int32)
    lists = counts[:, _PER_PATTERN:].reshape(len(counts), -1, patterns)
    found = {
        "hits": lists[:, _HITS],
        "retrievals": lists[:, _HITS] + lists[:, _OPPOSITES],
        "closest": lists[:, _CLOSEST],
        "echoes": counts[:, _ECHOES],
        "blanks": counts[:, _BLANKS],
        "changes": counts[:, _CHANGES],
    }
    if "first_hit" in optional:
        found["first_hit"] = np.where(tallies[:, FIRST_HIT] > 0, tallies[:, FIRST_HIT], np.nan)
    if "transitions" in optional:
        found["transitions"] = lists[:, _TRANSITIONS:]
    return found


@helper
def load_patterns(
    counter: FrameCounter, lane: int, space: Workspace, packed: Packed, run: int
) -> None:
    """Turn a run's cue, its stored patterns and its classes' members into frames."""
    known = counter.known[lane]
    member_digits = counter.member_digits[lane]
    for word in range(known.shape[1]):
        for frame in range(len(known)):
            known[frame, word] = 0
        for digit in range(len(member_digits)):
            member_digits[digit, word] = 0
    packed_run = packed.runs[run]
    most_digits = 0
    for c in range(packed_run.classes):
        word = c >> 6  # c // 64
        bit = c & 63
        neuron = packed.leader[run, c]
        known[_WHITE, word] |= 1 << bit
        known[_CUE, word] |= np.int64(packed.cue[run, neuron]) << bit
        for pattern in range(packed.stored.shape[1]):
            pixel = np.int64(packed.stored[packed_run.stored_set, pattern, neuron])
            known[_PATTERNS + pattern, word] |= pixel << bit
        members = np.int64(space.memory[space.layout.members_at + c, lane])
        digit = 0
        while members >> digit:
            member_digits[digit, word] |= ((members >> digit) & 1) << bit
            digit += 1
        most_digits = max(most_digits, digit)
    own = counter.runs[lane]
    own.classes, own.target, own.digits = packed_run.classes, packed_run.target, most_digits


@helper
def begin(counter: FrameCounter, lane: int, space: Workspace, previous: int) -> None:
    """Begin the window's counts, after the frame at that phase of a lap, or the present x if -1."""
    patterns = len(counter.distance)
    tally = counter.tally[lane]
    for cell in range(len(tally)):
        if cell != FIRST_HIT:  # which is sought from the run's start on
            tally[cell] = 0
    tally[_LAST_RETRIEVED] = -1
    for pattern in range(patterns):
        tally[_PER_PATTERN + _CLOSEST * patterns + pattern] = counter.neurons

    frame = counter.known[lane, _PREVIOUS]
    for word in range(len(frame)):
        frame[word] = counter.seen[lane, word, previous] if previous >= 0 else 0
    if previous < 0:
        for c in range(counter.runs[lane].classes):
            if space.memory[space.layout.output_at + c, lane] > counter.threshold:
                frame[c >> 6] |= 1 << (c & 63)


@helper
def copy_frames(counter: FrameCounter, lane: int, records: np.ndarray, first: int) -> None:
    """Copy these records' frames, without their padding, to the steps of `seen` from `first` on."""
    for word in range(counter.seen.shape[1]):
        white = counter.known[lane, _WHITE, word]
        seen = counter.seen[lane, word, first:]
        for step in range(len(records)):
            seen[step] = bits(records[step, FRAME_WORDS + word, lane]) & white


@helper
def count(
    counter: FrameCounter, lane: int, first: int, stop: int, time: int, in_window: bool
) -> None:
    """Count the steps first .. stop - 1 of `seen`, which follow the step `time` of the run."""
    tally = counter.tally[lane]
    distance = counter.distance
    for start in range(first, stop, LONGEST_TAPE):
        steps = min(LONGEST_TAPE, stop - start)
        _measure_distances(counter, lane, start, steps)
        if awaits_first_hit(counter, lane):
            _seek_first_hit(tally, distance, steps, counter.runs[lane].target, time + start - first)
        if in_window:
            _count_retrievals(tally, distance, steps, counter.neurons)
            _count_plain_frames(counter, lane, start, steps)
            if counter.wants_transitions:
                _count_transitions(tally, distance, steps, counter.neurons)


@helper
def awaits_first_hit(counter: FrameCounter, lane: int) -> bool:
    return counter.wants_first_hit and counter.tally[lane, FIRST_HIT] == 0


@helper
def add_laps(counter: FrameCounter, lane: int, lap: int, phase: int, steps: int) -> None:
    """Count that many more steps of the lap in `seen`, from that phase on.

    The rest of this lap and one more bring the counts into their own cycle, since a change or a
    transition depends on what came before. What the third lap adds, each further one adds too.
    """
    tally = counter.tally[lane]
    laps_counted = 0
    while steps > 0:
        stands_for_all = laps_counted == 2
        if stands_for_all:
            for cell in range(len(tally)):
                counter.tally_before[cell] = tally[cell]
        stop = min(lap, phase + steps)
        # The time plays no part, since any first hit was seen as the lap was logged.
        count(counter, lane, phase, stop, np.int64(0), np.True_)
        steps -= stop - phase
        phase = 0
        laps_counted += 1
        if stands_for_all:
            whole_laps, steps = divmod(steps, lap)
            for cell in range(len(tally)):
                tally[cell] += whole_laps * (tally[cell] - counter.tally_before[cell])


@helper
def _measure_distances(counter: FrameCounter, lane: int, start: int, steps: int) -> None:
    """The Hamming distance of these frames from each pattern, in neurons rather than classes.

    A class that differs counts as all its members. That takes one count of bits for each binary
    digit: a class of 5 = 4 + 1 members is counted with the weight 1, and again with the weight 4.
    """
    for pattern in range(len(counter.distance)):
        distance = counter.distance[pattern]
        for step in range(steps):
            distance[step] = 0
        for word in range(counter.seen.shape[1]):
            frame = counter.known[lane, _PATTERNS + pattern, word]
            seen = counter.seen[lane, word, start:]
            for digit in range(counter.runs[lane].digits):
                has_digit = counter.member_digits[lane, digit, word]
                for step in range(steps):
                    distance[step] += popcount((seen[step] ^ frame) & has_digit) << digit


@helper
def _count_retrievals(tally: np.ndarray, distance: np.ndarray, steps: int, neurons: int) -> None:
    patterns = len(distance)
    for pattern in range(patterns):
        hits, opposites, closest = 0, 0, neurons
        for step in range(steps):
            hits += distance[pattern, step] == 0
            opposites += distance[pattern, step] == neurons
            closest = min(closest, distance[pattern, step])
        cell = _PER_PATTERN + pattern
        tally[cell + _HITS * patterns] += hits
        tally[cell + _OPPOSITES * patterns] += opposites
        if closest < tally[cell + _CLOSEST * patterns]:
            tally[cell + _CLOSEST * patterns] = closest


@helper
def _count_plain_frames(counter: FrameCounter, lane: int, start: int, steps: int) -> None:
    """Count the echoes, the blanks and the changes, which need no distances."""
    # For each step, these gather the bits in which any word of its frame is unlike another frame.
    to_cue = counter.unlike[0]
    to_black = counter.unlike[1]
    to_white = counter.unlike[2]
    to_previous = counter.unlike[3]
    for step in range(steps):
        to_cue[step] = to_black[step] = to_white[step] = to_previous[step] = 0
    known = counter.known[lane]
    for word in range(known.shape[1]):
        seen = counter.seen[lane, word, start:]
        cue = known[_CUE, word]
        white = known[_WHITE, word]
        for step in range(steps):
            to_cue[step] |= seen[step] ^ cue
            to_black[step] |= seen[step]
            to_white[step] |= seen[step] ^ white
        to_previous[0] |= seen[0] ^ known[_PREVIOUS, word]
        for step in range(steps - 1):
            to_previous[step + 1] |= seen[step + 1] ^ seen[step]
        known[_PREVIOUS, word] = seen[steps - 1]
    echoes = blanks = changes = 0
    for step in range(steps):
        echoes += to_cue[step] == 0
        blanks += (to_black[step] == 0) | (to_white[step] == 0)
        changes += to_previous[step] != 0
    tally = counter.tally[lane]
    tally[_ECHOES] += echoes
    tally[_BLANKS] += blanks
    tally[_CHANGES] += changes


@helper
def _seek_first_hit(
    tally: np.ndarray, distance: np.ndarray, steps: int, target: int, time: int
) -> None:
    for step in range(steps):
        for pattern in range(len(distance)):
            if distance[pattern, step] == 0 and (target < 0 or target == pattern):
                tally[FIRST_HIT] = time + step + 1
                return


@helper
def _count_transitions(tally: np.ndarray, distance: np.ndarray, steps: int, neurons: int) -> None:
    patterns = len(distance)
    for step in range(steps):
        for pattern in range(patterns):
            if distance[pattern, step] == 0 or distance[pattern, step] == neurons:
                last = np.int64(tally[_LAST_RETRIEVED])
                if last >= 0:
                    tally[_PER_PATTERN + (_TRANSITIONS + last) * patterns + pattern] += 1
                tally[_LAST_RETRIEVED] = pattern
                break

"""Counting how often, and how nearly, the output shows each of a few frames."""

from typing import NamedTuple

import numpy as np

from adnn.dynamics.block import Block
from adnn.dynamics.jit import helper, inline
from adnn.dynamics.runs import Runs
from adnn.dynamics.simd import Vector, integers, lane_zeros, load, popcount, store, where

# The frames that the output is compared with; the stored patterns follow from FIRST_PATTERN.
PREVIOUS, BLACK, CUE, FIRST_PATTERN = range(4)
EQUAL, OPPOSITE, CLOSEST = range(3)


class Tally(NamedTuple):
    """Frames are packed with one bit per class, and every array ends in a lane axis."""

    neurons: int
    output: np.ndarray  # (word,)
    frames: np.ndarray  # (frame, word)
    present: np.ndarray  # (word,): the classes that have members
    planes: np.ndarray  # (bit, word): the binary digits of each class's number of members
    counts: np.ndarray  # (EQUAL .. CLOSEST, frame)


def new_tally(runs: Runs, block: Block) -> Tally:
    _, patterns, neurons = runs.stored.shape
    words, frames = -(-len(block.members) // 64), FIRST_PATTERN + patterns
    return Tally(
        neurons,
        output=lane_zeros(words, dtype=np.int64),
        frames=lane_zeros(frames, words, dtype=np.int64),
        present=lane_zeros(words, dtype=np.int64),
        planes=lane_zeros(neurons.bit_length(), words, dtype=np.int64),
        counts=lane_zeros(3, frames, dtype=np.int64),
    )


@helper
def start_tally(tally: Tally, block: Block, lane: int, runs: Runs, run: int, size: int) -> int:
    """Start counting in a lane, and return how many bit planes its classes need."""
    stored = runs.stored[runs.stored_index[run]]
    for frame in range(len(tally.frames)):
        tally.frames[frame, :, lane] = 0
        tally.counts[EQUAL, frame, lane] = tally.counts[OPPOSITE, frame, lane] = 0
        tally.counts[CLOSEST, frame, lane] = tally.neurons
    for plane in range(len(tally.planes)):
        tally.planes[plane, :, lane] = 0
    tally.present[:, lane] = 0
    depth = 0
    for c in range(size):
        word, bit, i = c >> 6, c & 63, block.neuron[c, lane]
        tally.present[word, lane] |= 1 << bit
        tally.frames[PREVIOUS, word, lane] |= np.int64(block.x[0, c, lane] > 0.5) << bit
        tally.frames[CUE, word, lane] |= np.int64(runs.cue[run, i]) << bit
        for s in range(len(stored)):
            tally.frames[FIRST_PATTERN + s, word, lane] |= np.int64(stored[s, i]) << bit
        members, plane = int(block.members[c, lane]), 0
        while members >> plane:
            tally.planes[plane, word, lane] |= ((members >> plane) & 1) << bit
            plane += 1
        depth = max(depth, plane)
    return depth


@inline
def _output_word(block: Block, width: int, word: int) -> Vector:
    bits, bit = integers(0), integers(1)
    for c in range(64 * word, min(width, 64 * word + 64)):
        bits = bits | where(load(block.x, (0, c)) > 0.5, bit, 0)
        bit = bit + bit
    return bits


@inline
def count_output(tally: Tally, block: Block, width: int, depth: int) -> None:
    words, counts = (width + 63) >> 6, tally.counts
    for word in range(words):
        store(tally.output, word, _output_word(block, width, word))
    for frame in range(len(tally.frames)):
        unlike = alike = integers(0)
        for word in range(words):
            present = load(tally.present, word)
            differs = (load(tally.output, word) ^ load(tally.frames, (frame, word))) & present
            unlike, alike = unlike | differs, alike | (differs ^ present)
        equal, opposite = load(counts, (EQUAL, frame)), load(counts, (OPPOSITE, frame))
        store(counts, (EQUAL, frame), equal + where(unlike == 0, integers(1), 0))
        store(counts, (OPPOSITE, frame), opposite + where(alike == 0, integers(1), 0))
    for frame in range(FIRST_PATTERN, len(tally.frames)):
        distance, closest = integers(0), load(counts, (CLOSEST, frame))
        for word in range(words):
            differs = load(tally.output, word) ^ load(tally.frames, (frame, word))
            for plane in range(depth):
                found = popcount(differs & load(tally.planes, (plane, word)))
                distance = distance + (found << plane)
        store(counts, (CLOSEST, frame), where(distance < closest, distance, closest))
    for word in range(words):
        store(tally.frames, (PREVIOUS, word), load(tally.output, word))

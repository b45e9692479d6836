"""Confirming a stable cycle by one lap round it, so that further laps can be skipped.

A lap confirms a cycle only if the state and every tangent vector come back, and every direction,
those within classes included, contracts. Each later lap then adds exactly what this one added.
"""

from typing import NamedTuple

import numpy as np

from adnn.dynamics.block import Block
from adnn.dynamics.jit import helper
from adnn.dynamics.simd import LANES
from adnn.dynamics.tally import CLOSEST, Tally

CONTRACTING = -0.005  # Per step. Slower cycles may be further off than they look; they run on.


class Laps(NamedTuple):
    growth: np.ndarray  # (lane, row of Block.mantissa): logarithms, over the lap
    counts: np.ndarray  # (lane, EQUAL or OPPOSITE, frame): at the lap's start, then over the lap
    tangents: np.ndarray  # (lane, tangent, class, 2): unit vectors at the lap's start


def new_laps(block: Block, tally: Tally) -> Laps:
    return Laps(
        growth=np.zeros((LANES, len(block.mantissa))),
        counts=np.zeros((LANES, CLOSEST, len(tally.frames)), np.int64),
        tangents=np.zeros((LANES, len(block.eta), len(block.members), 2)),
    )


@helper
def start_lap(laps: Laps, block: Block, tally: Tally, lane: int, classes: int) -> None:
    laps.growth[lane, :] = 0
    for count in range(CLOSEST):
        for frame in range(len(tally.frames)):
            laps.counts[lane, count, frame] = tally.counts[count, frame, lane]
    for v in range(1, len(block.eta)):
        for c in range(classes):
            laps.tangents[lane, v, c, 0] = block.eta[v, c, lane] * block.scale[v, lane]
            laps.tangents[lane, v, c, 1] = block.xi[v, c, lane] * block.scale[v, lane]


@helper
def _tangent_recurs(before: np.ndarray, block: Block, v: int, lane: int, classes: int) -> bool:
    overlap = 0.0
    for c in range(classes):
        overlap += before[c, 0] * block.eta[v, c, lane] + before[c, 1] * block.xi[v, c, lane]
    scale = np.copysign(block.scale[v, lane], overlap)
    for c in range(classes):
        for part in range(2):
            old, new = before[c, part], scale * (block.xi if part else block.eta)[v, c, lane]
            # However small, a part that still grows may take over later.
            if abs(new - old) > 1e-9 or abs(new) > 1.000001 * abs(old) + 1e-200:
                return False
    return True


@helper
def close_lap(laps: Laps, block: Block, tally: Tally, lane: int, classes: int, length: int) -> bool:
    """Whether a lap, after which the state is back, confirms a stable cycle."""
    for row in range(len(block.eta) - 1 + classes):
        if not laps.growth[lane, row] < CONTRACTING * length:
            return False
    for v in range(1, len(block.eta)):
        if not _tangent_recurs(laps.tangents[lane, v], block, v, lane, classes):
            return False
    for count in range(CLOSEST):
        for frame in range(len(tally.frames)):
            before = laps.counts[lane, count, frame]
            laps.counts[lane, count, frame] = tally.counts[count, frame, lane] - before
    return True


@helper
def skip_laps(laps: Laps, tally: Tally, growth: np.ndarray, lane: int, skipped: int) -> None:
    for row in range(len(growth)):
        growth[row] += skipped * laps.growth[lane, row]
    for count in range(CLOSEST):
        for frame in range(len(tally.frames)):
            tally.counts[count, frame, lane] += skipped * laps.counts[lane, count, frame]

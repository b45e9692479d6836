"""The signature of a chaotic or quasiperiodic run, and its error by the method of batch means.

As for a cycle, it holds the mean and the deviation of some projections. They are summed in all
lanes at once, block by block, and no trajectory is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine import workspace
from adnn.engine.jit import helper, kernel
from adnn.engine.packing import Packed, Prepared
from adnn.engine.projections import FEWEST_PROJECTIONS, Projector, sum_class_weights
from adnn.engine.recurrence import RECURS
from adnn.engine.signatures import Signatures
from adnn.engine.sizes import FADED
from adnn.engine.stepping import in_calls
from adnn.engine.workspace import Workspace

_BLOCKS = 16
_FEWEST_BLOCKS = 4  # Blocks are joined in pairs down to so many, in case they are correlated.
_FEWEST_STEPS = 2 * _BLOCKS  # so that no block is empty
_ROUNDING = RECURS * FADED  # as a share of a variable's earlier size
_RETURNS = 1e-9  # Back within this share of its spread, a run has fallen onto a cycle.
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Sums(NamedTuple):
    """What is kept while a group of runs is stepped. The lane comes last, for SIMD's sake."""

    ends: np.ndarray  # (block + 1,): the steps taken before each block, and after the last
    weights: np.ndarray  # (projection, class, lane); 0 for the padding
    now: np.ndarray  # (projection, lane)
    first: np.ndarray  # the same. It is subtracted from all values, so that no digits are lost.
    shifted: np.ndarray  # (block, projection, lane): the sum of the values
    squares: np.ndarray  # the same, of their squares
    anchor: np.ndarray  # (projection, lane): the values as the last block begins
    near: np.ndarray  # the same: within what distance of the anchor a value has returned
    has_returned: np.ndarray  # (lane,)
    of_blocks: np.ndarray  # (block,): scratch for one projection of one run


def aperiodic_signatures(
    prepared: Prepared, transient: int, steps: int, earlier: np.ndarray
) -> Signatures:
    """Each run's signature over the `steps` that follow `transient` further ones.

    The error is the standard error from 16, 8 or 4 blocks, whichever is largest, plus the rounding
    that each variable's `earlier` size (run, variable) may have left. A projection that drifts one
    way through all blocks tells nothing yet, and gets its own size as its error. A run that
    diverges or falls onto a cycle in these steps has NaN, and so have all if the steps are too few.
    """
    every = np.arange(len(prepared.packed.runs))
    found = Signatures.unknown(len(every))
    if steps < _FEWEST_STEPS:
        return found
    projector = Projector(prepared, every)
    if transient > 0:
        for group in projector.groups(every, transient):
            projector.pass_steps(group, transient)

    space, weights = projector.space, projector.weights
    lanes, (longest, projections) = space.memory.shape[1], weights.shape
    sums = _Sums(
        ends=_block_ends(steps),
        weights=np.zeros((projections, longest, lanes)),
        now=np.zeros((projections, lanes)),
        first=np.zeros((projections, lanes)),
        shifted=np.zeros((_BLOCKS, projections, lanes)),
        squares=np.zeros((_BLOCKS, projections, lanes)),
        anchor=np.zeros((projections, lanes)),
        near=np.zeros((projections, lanes)),
        has_returned=np.zeros(lanes, bool),
        of_blocks=np.zeros(_BLOCKS),
    )
    order = np.argsort(-prepared.packed.runs["classes"], kind="stable")
    for part in in_calls(space, order, steps):
        _sum_runs(space, prepared.packed, part, weights, earlier, sums, found)
    return found


def _block_ends(steps: int) -> np.ndarray:
    """Irregular ones. Blocks of one length could all begin in one phase, and agree on its bias."""
    lengths = 0.7 + 0.6 * (np.arange(_BLOCKS) * _GOLDEN % 1)
    return np.rint(np.append(0, np.cumsum(lengths)) * steps / lengths.sum()).astype(np.int64)


@kernel
def _sum_runs(
    space: Workspace,
    packed: Packed,
    chosen: np.ndarray,
    weights: np.ndarray,
    earlier: np.ndarray,
    sums: _Sums,
    found: Signatures,
) -> None:
    """Fill the rows of the chosen runs, which come in the order of falling numbers of classes."""
    lanes = space.memory.shape[1]
    for start in range(0, len(chosen), lanes):
        group = chosen[start : start + lanes]
        widest = packed.runs[group[0]].classes
        workspace.load_group(space, packed, group)
        for lane, run in enumerate(group):
            sum_class_weights(space, packed, run, widest, weights, sums.weights[:, :, lane])
        _step_through(space, widest, sums)
        for lane, run in enumerate(group):
            escaped = workspace.has_diverged(space, lane, packed.runs[run].classes)
            if not (escaped or sums.has_returned[lane]):
                sizes = earlier[run, : space.layout.declared]
                _summarise(sums, lane, sizes, found.values[run], found.error[run])


@helper
def _step_through(space: Workspace, classes: int, sums: _Sums) -> None:
    now, first = sums.now.flat, sums.first.flat
    _project(space, space.memory[space.layout.state_at :], classes, sums)
    for index in range(sums.now.size):
        first[index] = now[index]
    for block in range(_BLOCKS):
        shifted, squares = sums.shifted[block].flat, sums.squares[block].flat
        for index in range(sums.now.size):
            shifted[index] = squares[index] = 0
        is_last = block == _BLOCKS - 1
        if is_last:
            _drop_anchor(sums)
        left = sums.ends[block + 1] - sums.ends[block]
        while left > 0:
            steps = workspace.lay_trail(space, left)
            for step in range(steps):
                _project(space, space.trail[step], classes, sums)
                for index in range(sums.now.size):
                    value = now[index] - first[index]
                    shifted[index] += value
                    squares[index] += value * value
                if is_last:
                    _note_returns(sums)
            left -= steps


@helper
def _project(space: Workspace, state: np.ndarray, classes: int, sums: _Sums) -> None:
    """Work out `now` in all lanes. A lane's padding adds exact zeros."""
    lanes, variable = state.shape[1], 0
    for projection in range(len(sums.now)):
        cell = space.variables[variable].at
        now, weights = sums.now[projection], sums.weights[projection]
        for lane in range(lanes):
            now[lane] = weights[0, lane] * state[cell, lane]
        for c in range(1, workspace.entries(space, variable, classes)):
            for lane in range(lanes):
                now[lane] += weights[c, lane] * state[cell + c, lane]
        variable = variable + 1 if variable + 1 < space.layout.declared else 0


@helper
def _drop_anchor(sums: _Sums) -> None:
    """Before the last block."""
    for projection, lane in np.ndindex(sums.now.shape):
        squares = 0.0
        for block in range(_BLOCKS - 1):
            squares += sums.squares[block, projection, lane]
        sums.anchor[projection, lane] = sums.now[projection, lane]
        sums.near[projection, lane] = _RETURNS * math.sqrt(squares / sums.ends[_BLOCKS - 1])
        sums.has_returned[lane] = False


@helper
def _note_returns(sums: _Sums) -> None:
    for lane in range(len(sums.has_returned)):
        for projection in range(len(sums.now)):
            distance = abs(sums.now[projection, lane] - sums.anchor[projection, lane])
            if not distance <= sums.near[projection, lane]:
                break
        else:
            sums.has_returned[lane] = True


@helper
def _summarise(
    sums: _Sums, lane: int, sizes: np.ndarray, signature: np.ndarray, error: np.ndarray
) -> None:
    """One run's signature. The fifth projection is added to the first, and so on."""
    ends, steps, of_blocks = sums.ends, sums.ends[_BLOCKS], sums.of_blocks
    for entry in range(len(signature)):
        signature[entry] = error[entry] = 0
    for projection in range(len(sums.now)):
        shifted, squares = sums.shifted[:, projection, lane], sums.squares[:, projection, lane]
        shift = variance = 0.0
        for block in range(_BLOCKS):
            of_blocks[block] = shifted[block]
            shift += shifted[block] / steps
        mean_error, drifts = _standard_error(of_blocks, ends, shift), _drifts(of_blocks, ends)

        for block in range(_BLOCKS):  # the sum of the squared distances from the whole mean
            length = ends[block + 1] - ends[block]
            of_blocks[block] = squares[block] - shift * (2 * shifted[block] - length * shift)
            variance += of_blocks[block] / steps
        mean, deviation = sums.first[projection, lane] + shift, math.sqrt(max(0.0, variance))
        deviation_error = 0.0
        if deviation > 0:
            deviation_error = _standard_error(of_blocks, ends, variance) / (2 * deviation)
        if drifts or _drifts(of_blocks, ends):
            mean_error = deviation_error = abs(mean) + deviation

        rounding = _ROUNDING * sizes[projection % len(sizes)]
        entry = projection % FEWEST_PROJECTIONS
        signature[entry] += mean
        error[entry] += mean_error + rounding
        signature[FEWEST_PROJECTIONS + entry] += deviation
        error[FEWEST_PROJECTIONS + entry] += deviation_error + rounding


@helper
def _standard_error(sums: np.ndarray, ends: np.ndarray, mean: float) -> float:
    """Of the `mean` per step of a quantity that has these sums in the blocks."""
    largest, joined = 0.0, 1
    while joined * _FEWEST_BLOCKS <= _BLOCKS:
        squares = 0.0
        for first in range(0, _BLOCKS, joined):
            excess = -mean * (ends[first + joined] - ends[first])
            for block in range(first, first + joined):
                excess += sums[block]
            squares += excess * excess
        largest = max(largest, squares * _BLOCKS / (_BLOCKS - joined))
        joined *= 2
    return math.sqrt(largest) / ends[_BLOCKS]


@helper
def _drifts(sums: np.ndarray, ends: np.ndarray) -> bool:
    """Whether the blocks' means rise throughout, or fall. By chance that is as rare as 1e-13."""
    rises = falls = True
    for block in range(1, _BLOCKS):
        before = sums[block - 1] * (ends[block + 1] - ends[block])
        after = sums[block] * (ends[block] - ends[block - 1])
        rises &= after > before
        falls &= after < before
    return rises or falls

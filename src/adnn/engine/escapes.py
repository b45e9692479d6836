"""When runs diverge, and in what state they were shortly before."""

from typing import NamedTuple

import numpy as np

from adnn.engine import workspace
from adnn.engine.jit import kernel
from adnn.engine.packing import Packed, Prepared, states_of
from adnn.engine.stepping import load_groups
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, Workspace, new_workspace

BLOCK = 32  # Divergence is tested after so many steps.


class Escapes(NamedTuple):
    """For each run. The last two mean nothing unless it diverges."""

    diverges: np.ndarray
    steps: np.ndarray  # that it takes to the state
    state: np.ndarray  # (run, entry): one to two blocks before it diverges, or else its start


def find_escapes(prepared: Prepared, steps: int) -> Escapes:
    """Within about that many steps from the states in the pool."""
    every = np.arange(len(prepared.packed.runs))
    space = new_workspace(prepared, 0, every)
    copies = prepared.copy(), prepared.copy()  # They take turns to keep the state after a block.
    pools = copies[0].packed, copies[1].packed
    blocks, at_once = -(-steps // BLOCK), 1 + space.steps_per_call // BLOCK
    failed = np.full(len(every), -1)  # the block in which each run diverges
    for group in load_groups(prepared, space, every):
        for first in range(0, blocks, at_once):
            _take_blocks(space, pools, group, first, min(blocks, first + at_once), failed)
    blocks_before = np.maximum(failed - 1, 0)
    state = np.where(blocks_before[:, None] % 2 == 0, *map(states_of, copies))
    return Escapes(failed >= 0, BLOCK * blocks_before, state)


@kernel
def _take_blocks(
    space: Workspace,
    pools: tuple[Packed, Packed],
    group: np.ndarray,
    first: int,
    stop: int,
    failed: np.ndarray,
) -> None:
    for block in range(first, stop):
        workspace.step(space, np.int64(BLOCK), NO_EXTRAS, FIRST_RECORD)
        pool, any_left = pools[(block + 1) % 2], False
        for lane, run in enumerate(group):
            if failed[run] >= 0:
                continue
            if workspace.has_diverged(space, lane, pool.runs[run].classes):
                failed[run] = block
            else:
                workspace.unload(space, lane, pool, run)
                any_left = True
        if not any_left:
            return

"""Stepping runs without the scheduler: a group at a time, with all lanes on the same clock."""

from collections.abc import Iterator

import numpy as np

from adnn.engine import workspace
from adnn.engine.jit import kernel
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared, entry_places
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, Workspace


def load_groups(prepared: Prepared, space: Workspace, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """Put the chosen runs into the lanes, as many at a time as fit, and yield each such group."""
    lanes = space.memory.shape[1]
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        _load(space, prepared.packed, group)
        yield group


def in_calls(space: Workspace, chosen: np.ndarray, steps: np.ndarray | int) -> list[np.ndarray]:
    """Runs that take these steps, in parts after which Python can see Ctrl-C.

    A part has one group, or as many as can take all their steps in one call.
    """
    lanes = space.memory.shape[1]
    size = lanes * max(1, space.steps_per_call // int(np.max(steps)))
    return [chosen[first : first + size] for first in range(0, len(chosen), size)]


def state_places(space: Workspace, label: np.ndarray) -> np.ndarray:
    """(run, entry): each entry's cell, counted from the state's or a tangent vector's first."""
    variables = space.variables[: space.layout["variables"]]
    return entry_places(variables, variables["at"][None], label)


def pass_steps(space: Workspace, steps: int) -> None:
    """Take any number of steps and keep nothing of them, with returns to Python in between."""
    length = space.steps_per_call
    for done in range(0, steps, length):
        take_steps(space, min(length, steps - done), False)


@kernel
def _load(space: Workspace, packed: Packed, group: np.ndarray) -> None:
    workspace.load_group(refer_to(space), refer_to(packed), group)


@kernel
def take_steps(space: Workspace, steps: int, refresh: bool) -> None:
    """Take these steps in one call. A state that was changed from outside needs a `refresh`."""
    if refresh:
        workspace.refresh(space)
    workspace.step(space, steps, NO_EXTRAS, FIRST_RECORD)

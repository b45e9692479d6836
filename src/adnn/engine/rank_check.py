"""Stepping through a window again, for the few runs whose exponents' ranks are in doubt.

A direction that collapses beside a longer one gets the exponent -inf, though its true one may be
finite, and larger than others that were found. This gives an upper bound for it.
"""

import math

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.tracing.programs import UNRESOLVED
from adnn.engine import growth, tangents, workspace
from adnn.engine.growth import Growth, new_growth
from adnn.engine.jit import kernel
from adnn.engine.packing import Prepared
from adnn.engine.stepping import load_groups, pass_steps, take_steps
from adnn.engine.workspace import FIRST_RECORD, ONE_STEP, Workspace, new_workspace

# The share of the longest vector's growth that a collapsed one is credited with: 1e-10. UNRESOLVED
# is of squared lengths, so its root is the share at which a vector collapses. The factor 100 is a
# margin for the steps in which its successor finds its direction.
_AT_MOST = 100 * math.sqrt(UNRESOLVED)
_EACH_FACTOR = np.int64(extras.WITHIN | extras.LAP)  # Then a record has every direction's growth.


def unresolved_bounds(
    prepared: Prepared, vectors: int, warm_up_at: int, transient: int, steps: int
) -> np.ndarray:
    """For runs taken from their start: the most that a direction which collapses may grow.

    That is the logarithm over the window, and -inf if none collapses. The direction is revived
    after each collapse, and credited there with the largest growth that could have gone unseen.
    """
    classes = prepared.packed.runs["classes"]
    every = np.arange(len(classes))
    bounds = np.empty(len(classes))
    space = new_workspace(prepared, vectors, every)
    followed = new_growth(space, int(classes.max()), marks=0)
    # For each lane and direction: its log growth, and how often it has collapsed.
    totals = np.empty(followed.directions.shape)
    collapses = np.empty(followed.directions.shape, np.int64)
    counts = np.zeros(len(totals), np.int64)  # of each lane's directions
    for group in load_groups(prepared, space, every):
        space.settings[at.TANGENTS] = 0
        pass_steps(space, warm_up_at)
        space.settings[at.TANGENTS] = vectors
        take_steps(space, 0, refresh=warm_up_at > 0)  # for the output's slopes
        anew = True
        for length in (transient - warm_up_at, steps):  # the warm-up, and then the window
            totals[:] = collapses[:] = 0
            for done in range(0, length, space.steps_per_call):
                some = min(space.steps_per_call, length - done)
                _sum_growth(space, followed, classes[group], counts, some, anew, totals, collapses)
                anew = False
        bounds[group] = np.where(collapses > 0, totals, -np.inf).max(axis=1)[: len(group)]
    return bounds


@kernel
def _sum_growth(
    space: Workspace,
    followed: Growth,
    classes: np.ndarray,
    counts: np.ndarray,
    steps: int,
    anew: bool,
    totals: np.ndarray,
    collapses: np.ndarray,
) -> None:
    """Take these steps, before each of which the collapsed vectors are revived."""
    for step in range(steps):
        for lane in range(len(classes)):
            tangents.seed(space, lane, classes[lane], anew and step == 0)
            if step == 0:
                counts[lane] = growth.begin(followed, space, lane, classes[lane])
        workspace.step(space, ONE_STEP, _EACH_FACTOR, FIRST_RECORD)
        for lane in range(len(classes)):
            longest = 0.0
            for index in range(counts[lane]):
                direction = followed.directions[lane, index]
                factor = space.tape[0, direction.factor_at, lane]
                longest = max(longest, factor)
                # Without vectors within classes, their factors are exact, and 0 means 0.
                exact = not direction.is_vector and space.layout.within_rows == 0
                if factor == 0 and not exact:
                    factor = _AT_MOST * longest
                    collapses[lane, index] += 1
                totals[lane, index] += math.log(factor)

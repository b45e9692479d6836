"""Classes of neurons that stay identical throughout a run, so that one can stand for all."""

from typing import NamedTuple

import numpy as np

from adnn.dynamics.jit import helper, kernel
from adnn.dynamics.runs import Runs, X


class Classes(NamedTuple):
    label: np.ndarray  # (run, neuron): each neuron's class. The global neuron's is 0.
    sizes: np.ndarray  # (run,): the number of classes


def find_classes(runs: Runs, reduce: bool = True) -> Classes:
    """Group each run's neurons; without `reduce`, each neuron is a class of its own."""
    count, neurons = runs.cue.shape
    classes = Classes(np.zeros((count, neurons), np.int32), np.zeros(count, np.int64))
    _label(runs, reduce, classes, np.zeros((2, 2 * neurons), np.int32))
    return classes


@helper
def _split(label: np.ndarray, groups: int, bits: np.ndarray, table: np.ndarray) -> int:
    """Split every group by one more bit, and return the new number of groups."""
    table[: 2 * groups] = -1
    found = 0
    for i in range(len(label)):
        key = 2 * label[i] + (bits[i] > 0.5)
        if table[key] < 0:
            table[key] = found
            found += 1
        label[i] = table[key]
    return found


@helper
def _alike(drive: np.ndarray, start: np.ndarray, i: int, j: int) -> bool:
    same = drive[i] == drive[j]
    for part in range(3):
        same &= start[part, i] == start[part, j]
    return same


@kernel
def _label(runs: Runs, reduce: bool, classes: Classes, scratch: np.ndarray) -> None:
    table, leader = scratch[0], scratch[1]
    neurons = runs.cue.shape[1]
    for run in range(len(runs.cue)):
        label, start = classes.label[run], runs.start[runs.start_index[run]]
        stored = runs.stored[runs.stored_index[run]]
        groups = _split(label, np.int64(1), runs.cue[run], table)
        groups = _split(label, groups, start[X], table)
        for pattern in range(len(stored)):
            if groups < neurons:
                groups = _split(label, groups, stored[pattern], table)

        # A neuron joins its group's first only if nothing at all tells the two apart.
        leader[:groups] = -1
        first = runs.global_neuron[run] if runs.shared else 0
        found = 0
        for position in range(neurons):
            i = (first + position) % neurons
            group = label[i]
            if reduce and leader[group] >= 0 and _alike(runs.drive[run], start, i, leader[group]):
                label[i] = label[leader[group]]
            else:
                if leader[group] < 0:
                    leader[group] = i
                label[i] = found
                found += 1
        classes.sizes[run] = found

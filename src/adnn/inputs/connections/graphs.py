"""Graphs with `degree` inputs per neuron, as an array (neuron, degree) of their sources.

None forms an N by N array: time and memory grow with the links. A neuron is never its own input.
"""

from collections.abc import Iterator

import numpy as np

from adnn.base import streams

_BLOCK = 2**18  # Entries handled at once, so that they stay in the cache.
_CROWDED = 8  # With more than 1/8 of the neurons as inputs, too many draws would collide.
_OPEN = -1


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    size = max(1, _BLOCK // max(1, width))
    return (slice(first, min(first + size, rows)) for first in range(0, rows, size))


def lattice(shape: tuple[int, int], degree: int) -> np.ndarray:
    """The `degree` nearest pixels on the torus, by Euclidean distance.

    Of pixels at one distance, opposite ones are taken in pairs, the same for every neuron.
    """
    rows, columns = shape
    offset = np.arange(rows * columns)
    down, right = np.divmod(offset, columns)
    square = np.minimum(down, rows - down) ** 2 + np.minimum(right, columns - right) ** 2
    opposite = -down % rows * columns + -right % columns
    nearest = np.lexsort((np.minimum(offset, opposite), offset == opposite, square))[1 : degree + 1]

    inputs = np.empty((len(offset), degree), np.int32)
    for block in row_blocks(len(offset), degree):
        row = (down[block, None] + down[nearest]) % rows
        inputs[block] = row * columns + (right[block, None] + right[nearest]) % columns
    return inputs


def random_inputs(neurons: int, degree: int, key: np.uint64) -> np.ndarray:
    """`degree` different inputs for each neuron, drawn evenly from all the others."""
    return _fill(np.full((neurons, degree), _OPEN, np.int32), key)


def small_world(shape: tuple[int, int], degree: int, rewire: float, key: np.uint64) -> np.ndarray:
    """The lattice, with exactly the share `rewire` of all its links cut and drawn again.

    As in Watts and Strogatz's model, but directed: a link keeps the neuron that it feeds, and its
    source is drawn from the neurons that do not feed that one. So `rewire` 1 is the random graph.
    """
    inputs = lattice(shape, degree)
    if moved := round(rewire * inputs.size):
        flat = inputs.reshape(-1)
        cut_key = streams.branch(key, np.array([len(inputs)]))  # No neuron's key.
        blocks = list(row_blocks(len(flat), 1))

        def lots(block: slice) -> np.ndarray:
            return streams.branch(cut_key, np.arange(block.start, block.stop))

        drawn = np.empty(len(flat), np.uint64)
        for block in blocks:
            drawn[block] = lots(block)
        drawn.partition(moved - 1)
        for block in blocks:
            flat[block][lots(block) <= drawn[moved - 1]] = _OPEN
    return _fill(inputs, key)


def _fill(inputs: np.ndarray, key: np.uint64) -> np.ndarray:
    """Draw a source for each open link, so that no neuron has the same input twice."""
    neurons, degree = inputs.shape
    crowded = _CROWDED * degree > neurons
    fill = _fill_by_lots if crowded else _fill_by_rejection
    for block in row_blocks(neurons, neurons if crowded else degree):
        own = np.arange(block.start, block.stop)
        inputs[block] = fill(inputs[block], own, neurons, streams.branch(key, own))
    return inputs


def _fill_by_lots(
    inputs: np.ndarray, own: np.ndarray, neurons: int, keys: np.ndarray
) -> np.ndarray:
    lots = (streams.words(keys, neurons) >> np.uint64(2)).astype(np.int64)
    row, place = np.nonzero(inputs != _OPEN)
    lots[row, inputs[row, place]] = -1
    lots[np.arange(len(own)), own] = np.iinfo(np.int64).max
    degree = inputs.shape[1]
    return np.sort(np.argpartition(lots, degree - 1, axis=1)[:, :degree], axis=1)


def _fill_by_rejection(
    inputs: np.ndarray, own: np.ndarray, neurons: int, keys: np.ndarray
) -> np.ndarray:
    degree = inputs.shape[1]
    unfinished, attempt = np.arange(len(own)), 0
    while len(unfinished):
        part = inputs[unfinished]
        row, place = np.nonzero(part == _OPEN)
        words = streams.branch(keys[unfinished[row]], attempt * degree + place)
        other = (words % np.uint64(neurons - 1)).astype(np.int32)
        part[row, place] = other + (other >= own[unfinished[row]])
        part.sort(axis=1)
        twice = part[:, 1:] == part[:, :-1]
        part[:, 1:][twice] = _OPEN
        inputs[unfinished] = part
        unfinished, attempt = unfinished[twice.any(axis=1)], attempt + 1
    return inputs

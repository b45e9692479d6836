"""Graphs with `degree` inputs per neuron, as an array (neuron, degree) of their sources.

None forms an N by N array: time and memory grow with the links. A neuron is never its own input.
"""

from collections.abc import Iterator

import numpy as np

from adnn.base import streams

_BLOCK = 2**18  # Entries handled at once, so that they stay in the cache.
_CROWDED = 8  # With more than 1/8 of the neurons as inputs, too many draws would collide.
_OPEN = -1  # in place of a source that is still to be drawn


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Consecutive slices of the rows, each with about `_BLOCK` entries."""
    size = max(1, _BLOCK // max(1, width))
    return (slice(first, min(first + size, rows)) for first in range(0, rows, size))


def lattice(shape: tuple[int, int], degree: int) -> np.ndarray:
    """The `degree` nearest pixels on the torus, by Euclidean distance.

    Of pixels at one distance, opposite ones are taken in pairs, the same for every neuron.
    """
    rows, columns = shape
    # Pixel k lies `down` rows and `right` columns from pixel 0, so it also stands for that offset.
    offset = np.arange(rows * columns)
    down, right = np.divmod(offset, columns)
    squared_distance = np.minimum(down, rows - down) ** 2 + np.minimum(right, columns - right) ** 2
    opposite = (-down % rows) * columns + (-right % columns)
    pair = np.minimum(offset, opposite)
    has_no_partner = offset == opposite  # It leads halfway round the torus.
    by_distance = np.lexsort((pair, has_no_partner, squared_distance))  # The last key leads.
    nearest = by_distance[1 : degree + 1]  # The first is the pixel itself.

    inputs = np.empty((len(offset), degree), np.int32)
    for block in row_blocks(len(offset), degree):
        row = (down[block, None] + down[nearest]) % rows
        column = (right[block, None] + right[nearest]) % columns
        inputs[block] = row * columns + column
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
    if count := round(rewire * inputs.size):
        # The neurons' keys are the branches 0 to N - 1, so the cuts take branch N.
        _cut(inputs.reshape(-1), count, streams.branch(key, np.array([len(inputs)])))
    return _fill(inputs, key)


def _cut(links: np.ndarray, count: int, key: np.ndarray) -> None:
    """Each link draws a number, and the `count` links with the lowest are opened, in place."""
    blocks = list(row_blocks(len(links), 1))

    def draw(block: slice) -> np.ndarray:
        return streams.branch(key, np.arange(block.start, block.stop))

    draws = np.empty(len(links), np.uint64)
    for block in blocks:
        draws[block] = draw(block)
    draws.partition(count - 1)  # This loses their order, but drawing again spares a copy.
    highest_cut = draws[count - 1]
    for block in blocks:
        links[block][draw(block) <= highest_cut] = _OPEN


def _fill(inputs: np.ndarray, key: np.uint64) -> np.ndarray:
    """Draw a source for each open link, so that no neuron has the same input twice."""
    neurons, degree = inputs.shape
    crowded = _CROWDED * degree > neurons
    fill = _fill_by_ranking if crowded else _fill_by_rejection
    for block in row_blocks(neurons, neurons if crowded else degree):
        own = np.arange(block.start, block.stop)
        inputs[block] = fill(inputs[block], own, neurons, streams.branch(key, own))
    return inputs


def _fill_by_ranking(
    inputs: np.ndarray, own: np.ndarray, neurons: int, keys: np.ndarray
) -> np.ndarray:
    """Each of the neurons `own` draws a number for every neuron, and takes those with the lowest.

    The inputs that it has already come before all others, and it comes last itself.
    """
    draws = (streams.words(keys, neurons) >> np.uint64(2)).astype(np.int64)  # 0 to below 2⁶²
    row, place = np.nonzero(inputs != _OPEN)
    draws[row, inputs[row, place]] = -1
    draws[np.arange(len(own)), own] = np.iinfo(np.int64).max
    degree = inputs.shape[1]
    return np.sort(np.argpartition(draws, degree - 1, axis=1)[:, :degree], axis=1)


def other_neurons(own: np.ndarray, words: np.ndarray, neurons: int) -> np.ndarray:
    """For each of the neurons `own`, one of the others, as its random word picks it."""
    other = (words % np.uint64(neurons - 1)).astype(np.int64)
    return other + (other >= own)


def _fill_by_rejection(
    inputs: np.ndarray, own: np.ndarray, neurons: int, keys: np.ndarray
) -> np.ndarray:
    """The neurons `own` draw their open sources, and draw again any that they then have twice."""
    degree = inputs.shape[1]
    unfinished = np.arange(len(own))
    attempt = 0
    while len(unfinished):
        part = inputs[unfinished]
        row, place = np.nonzero(part == _OPEN)
        words = streams.branch(keys[unfinished[row]], attempt * degree + place)
        part[row, place] = other_neurons(own[unfinished[row]], words, neurons)
        part.sort(axis=1)
        twice = part[:, 1:] == part[:, :-1]
        part[:, 1:][twice] = _OPEN
        inputs[unfinished] = part
        unfinished = unfinished[twice.any(axis=1)]
        attempt += 1
    return inputs

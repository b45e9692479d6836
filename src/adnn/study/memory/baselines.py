"""What two classical methods answer to a cue: the nearest pattern, and a Hopfield network."""

import numpy as np

from adnn.base import streams
from adnn.engine.jit import kernel
from adnn.engine.runs import Cues


def answers(cues: Cues, seed: int, trial: np.ndarray) -> dict[str, np.ndarray]:
    """The baselines' variables of runs.nc for these inputs."""
    differs = np.packbits(cues.stored, -1)[cues.stored_index] ^ np.packbits(cues.cue, -1)[:, None]
    distances = np.bitwise_count(differs).sum(axis=-1, dtype=np.int32)
    orders = streams.branch(streams.stream(seed, "hopfield"), trial)
    recalled, overlap = hopfield_recall(
        cues.stored, cues.stored_index, cues.cue, orders, cues.target
    )
    return {
        "nearest": distances.argmin(axis=1).astype(np.int32),
        "nearest_distance": distances.min(axis=1),
        "hopfield": recalled,
        "hopfield_overlap": overlap,
    }


def hopfield_recall(
    stored: np.ndarray,
    stored_index: np.ndarray,
    cue: np.ndarray,
    order_keys: np.ndarray,
    target: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where each cue comes to rest: the stored pattern's index or -1, and the overlap with target.

    This is the network of Hopfield (1982): Hebbian weights with a zero diagonal, and neurons that
    update one at a time and keep their state on a tie, so the energy falls until none changes.
    They take turns in a random order, which each run's key fixes. The overlap is 1 on the target
    and -1 on its negative, and NaN where `target` is -1. `stored` is (set, pattern, neuron).
    """
    _, patterns, neurons = stored.shape
    keys, order_index = np.unique(order_keys, return_inverse=True)
    index = np.full(len(cue), -1, np.int32)
    overlap = np.full(len(cue), np.nan)
    _settle(
        np.ascontiguousarray(2 * stored.astype(np.int8).swapaxes(1, 2) - 1),
        np.array(stored_index, np.int64),
        streams.orders(keys, neurons),
        order_index,
        np.ascontiguousarray(2 * cue.astype(np.int8) - 1),
        np.array(target, np.int64),
        np.zeros(patterns, np.int32),
        index,
        overlap,
    )
    return index, overlap


@kernel
def _settle(
    sigmas: np.ndarray,
    stored_index: np.ndarray,
    orders: np.ndarray,
    order_index: np.ndarray,
    states: np.ndarray,
    target: np.ndarray,
    products: np.ndarray,
    index: np.ndarray,
    overlap: np.ndarray,
) -> None:
    """Update each of `states` until it rests, and fill in its `index` and `overlap`.

    `sigmas` (set, neuron, pattern) and `states` (run, neuron) hold -1 and 1. The weights are never
    formed. Instead `products` keeps the state's inner product with each pattern s, and the field of
    neuron i is the sum of sigma[i, s] * products[s], less the part of the weights' diagonal.
    """
    _, neurons, patterns = sigmas.shape
    for run in range(len(states)):
        sigma = sigmas[stored_index[run]]
        state = states[run]
        order = orders[order_index[run]]
        for s in range(patterns):
            product = 0
            for i in range(neurons):
                product += sigma[i, s] * state[i]
            products[s] = product
        turn = unchanged = 0
        while unchanged < neurons:
            i = order[turn]
            field = -patterns * state[i]
            for s in range(patterns):
                field += sigma[i, s] * products[s]
            if field * state[i] < 0:
                state[i] = -state[i]
                unchanged = 0
                for s in range(patterns):
                    products[s] += 2 * sigma[i, s] * state[i]
            unchanged += 1
            turn = turn + 1 if turn + 1 < neurons else 0
        for s in range(patterns - 1, -1, -1):  # backwards, so that the first match is kept
            if products[s] == neurons:
                index[run] = s
        if target[run] >= 0:
            if products[target[run]] == neurons:  # Of identical patterns, the target counts.
                index[run] = target[run]
            overlap[run] = products[target[run]] / neurons

"""The classical Hopfield network, as a baseline."""

import numpy as np

from adnn.dynamics.jit import kernel


def hopfield_recall(stored: np.ndarray, stored_index: np.ndarray, cue: np.ndarray) -> np.ndarray:
    """The stored pattern on which each cue comes to rest, or -1 for any other state.

    The weights are Hebbian with a zero diagonal. Neurons update one at a time, in order, and keep
    their state on a tie, so the energy falls until none changes.
    """
    answer = np.full(len(cue), -1, np.int32)
    sigma = np.ascontiguousarray(2 * stored.astype(np.int8).swapaxes(1, 2) - 1)
    state = 2 * cue.astype(np.int8) - 1
    _settle(sigma, stored_index, state, np.zeros(stored.shape[1], np.int32), answer)
    return answer


@kernel
def _settle(
    sigmas: np.ndarray, index: np.ndarray, states: np.ndarray, overlap: np.ndarray, out: np.ndarray
) -> None:
    _, neurons, patterns = sigmas.shape
    for run in range(len(states)):
        sigma, state = sigmas[index[run]], states[run]
        overlap[:] = 0
        for i in range(neurons):
            for s in range(patterns):
                overlap[s] += sigma[i, s] * state[i]
        changed = True
        while changed:
            changed = False
            for i in range(neurons):
                field = -patterns * state[i]
                for s in range(patterns):
                    field += sigma[i, s] * overlap[s]
                if field * state[i] < 0:
                    state[i], changed = -state[i], True
                    for s in range(patterns):
                        overlap[s] += 2 * sigma[i, s] * state[i]
        for s in range(patterns - 1, -1, -1):
            if overlap[s] == neurons:
                out[run] = s

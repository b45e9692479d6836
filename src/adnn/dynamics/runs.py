"""What the kernels are given: a batch of runs of one general map.

    eta_i' = k_f eta_b(i) + sum_s basis_si (coupling_s basis_s . x + offset_s)
    xi_i'  = k_r xi_b(i) - alpha x_i + drive_i
    x_i'   = 1 / (1 + exp(-(eta_i' + xi_i') / epsilon))

b(i) is the global neuron if the topology is `shared`, and i otherwise.
"""

from typing import NamedTuple

import numpy as np

ETA, XI, X = 0, 1, 2


class Runs(NamedTuple):
    """Arrays are C-contiguous, and indexed first by run unless an `_index` array points into them.

    Neurons with the same stored bits must have the same column of `basis`.
    """

    shared: bool
    global_neuron: np.ndarray  # (run,) int64
    k_f: np.ndarray
    k_r: np.ndarray
    alpha: np.ndarray
    epsilon: np.ndarray
    drive: np.ndarray  # (run, neuron)
    basis: np.ndarray  # (any, rank, neuron)
    basis_index: np.ndarray
    coupling: np.ndarray  # (run, rank)
    offset: np.ndarray  # (run, rank)
    stored: np.ndarray  # (any, pattern, neuron) uint8
    stored_index: np.ndarray
    cue: np.ndarray  # (run, neuron) uint8
    start: np.ndarray  # (any, 3, neuron): ETA, XI and X at t = 0
    start_index: np.ndarray

    def take(self, chosen: np.ndarray) -> "Runs":
        """The chosen runs, as a batch of their own."""
        whole = ("shared", "basis", "stored", "start")
        fields = self._asdict().items()
        return self._replace(**{name: part[chosen] for name, part in fields if name not in whole})

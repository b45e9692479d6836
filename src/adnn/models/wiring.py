"""From a variant, its parameters and some cues to the kernels' general map."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from adnn.connections.rules import WEIGHT_RULES, hebbian, inverse_overlaps
from adnn.dynamics.runs import Runs
from adnn.models.legacy import CHOICES, Variant


class Inputs(NamedTuple):
    """What each run is shown."""

    stored: np.ndarray  # (set, pattern, neuron) uint8
    stored_index: np.ndarray  # (run,)
    cue: np.ndarray  # (run, neuron) uint8: zeros at rest
    resting: np.ndarray  # (run,) bool

    def take(self, chosen: np.ndarray) -> "Inputs":
        return Inputs(self.stored, *(part[chosen] for part in self[1:]))

    def distances(self) -> np.ndarray:
        """Hamming distances (run, pattern) from each cue to its stored patterns."""
        stored, cue = np.packbits(self.stored, axis=-1), np.packbits(self.cue, axis=-1)
        differs = stored[self.stored_index] ^ cue[:, None]
        return np.bitwise_count(differs).sum(axis=-1, dtype=np.int64)


def wire(
    variant: Variant, parameters: Mapping[str, Any], inputs: Inputs, start: np.ndarray
) -> Runs:
    """Numeric parameters have one value or one per run; `start` is (1 or run, 3, neuron)."""
    count, neurons = inputs.cue.shape
    values: dict[str, Any] = {
        name: parameters[name] if name in CHOICES else np.full(count, parameters[name], np.float64)
        for name in variant.defaults
    }
    ramp = np.linspace(-1, 1, neurons) if neurons > 1 else np.zeros(1)
    drive = values["a"][:, None] + values["spread"][:, None] * ramp
    if variant.gated:
        basis, coupling, offset = _gated_weights(values, inputs)
        basis_index = np.arange(count)
    else:
        basis, basis_index = WEIGHT_RULES[values["weights"]](inputs.stored), inputs.stored_index
        patterns = basis.shape[1]
        coupling = np.repeat(values["weight_scale"][:, None] / patterns, patterns, axis=1)
        offset = np.zeros_like(coupling)
        direct = values["cue_input"] == "direct"
        drive += values["gain"][:, None] * (inputs.cue if direct else _through(basis, inputs))
    return Runs(
        shared=variant.shared,
        global_neuron=values.get("global_neuron", np.zeros(count)).astype(np.int64),
        k_f=values["k_f"],
        k_r=values["k_r"],
        alpha=values["alpha"],
        epsilon=values["epsilon"],
        drive=drive,
        basis=np.ascontiguousarray(basis),
        basis_index=np.array(basis_index, np.int64),
        coupling=coupling,
        offset=offset,
        stored=np.array(inputs.stored, np.uint8, order="C"),
        stored_index=np.array(inputs.stored_index, np.int64),
        cue=np.array(inputs.cue, np.uint8, order="C"),
        start=np.array(start, np.float64, order="C"),
        start_index=np.arange(count) % len(start),
    )


def _through(basis: np.ndarray, inputs: Inputs) -> np.ndarray:
    """The cue as the weights pass it on: each basis row times its overlap with the cue."""
    cue = hebbian(inputs.cue) * ~inputs.resting[:, None]
    passed = np.zeros_like(cue)
    for s in range(basis.shape[1]):
        row = basis[inputs.stored_index, s]
        passed += (row * cue).mean(axis=1, keepdims=True) * row
    return passed


def _gated_weights(
    values: Mapping[str, Any], inputs: Inputs
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cue switches on the memory that it overlaps most, if it is within the tolerance.

    With that pattern's bits P, sigma = 2P - 1 and the gain g, eta receives g sigma. In the
    oscillating lock its white neurons also inhibit one another, by w = -2g P P' / sum(P).
    """
    count, neurons = inputs.cue.shape
    overlap = neurons - 2.0 * inputs.distances()
    if values["weights"] == "projection":
        inverse = inverse_overlaps(inputs.stored)
        terms = range(overlap.shape[1])
        overlap = np.sum([inverse[inputs.stored_index, s] * overlap[:, s, None] for s in terms], 0)
    # The threshold lies half a pixel past the last accepted flip.
    threshold = neurons - 2 * np.round(values["tolerance"] * neurons) - 1
    critical = critical_gain(*(values[n] for n in ("lock", "k_f", "k_r", "alpha", "a", "spread")))
    opens = (overlap.max(axis=1) > threshold) & ~inputs.resting & np.isfinite(critical)
    gain = values["strength"] * np.where(opens, np.maximum(critical, values["epsilon"]), 0)

    winner = inputs.stored[inputs.stored_index, overlap.argmax(axis=1)]
    coupling, offset = np.zeros((2, count, 2))
    offset[:, 0] = gain
    if values["lock"] == "oscillating":
        coupling[:, 1] = -2 * gain / np.maximum(1, winner.sum(axis=1))
    return np.stack([hebbian(winner), winner], axis=1), coupling, offset


def critical_gain(
    lock: str,
    k_f: np.ndarray,
    k_r: np.ndarray,
    alpha: np.ndarray,
    a: np.ndarray,
    spread: np.ndarray,
) -> np.ndarray:
    """The gate gain above which the locked state exists, in the limit of a steep sigmoid.

    It is infinite where a decay of 1 or more leaves no such state.
    """
    low, high = a - np.abs(spread), a + np.abs(spread)
    with np.errstate(divide="ignore", invalid="ignore"):
        black_stays_off = (1 - k_f) * high / (1 - k_r)
        if lock == "steady":
            white = (1 - k_f) * (alpha - low) / (1 - k_r)
        else:
            turns_on = alpha * k_r / (1 - k_r**2) - low / (1 - k_r)
            turns_off = high / (1 - k_r) - alpha / (1 - k_r**2)
            white = (1 + k_f) * np.maximum(turns_on, turns_off)
    exists = (np.abs(k_f) < 1) & (np.abs(k_r) < 1)
    return np.where(exists, np.maximum(black_stays_off, white), np.inf)

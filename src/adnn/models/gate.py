"""The gated AdNN. docs/gated.md derives its constants."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from adnn.base.errors import InputError
from adnn.models.base import Net, Value
from adnn.models.networks import AdNN, runs_away
from adnn.models.parameters import parameter
from adnn.models.tolerance import FALSE_ACCEPTS, default_tolerance

PROJECTION_PATTERNS = 2000  # Inverting their overlaps takes p³ steps, already while planning.


class GatedAdNN(AdNN):
    """Uncoupled chaotic neurons, until a cue near a stored pattern switches that memory on.

    Examples:
        >>> orbit = adnn.Network("adachi", "gated-adnn").run("p4")
    """

    label = "gated AdNN"
    start = "random"
    connection_axes = ("weights",)  # It says how overlaps are read; no matrix couples the neurons.

    epsilon = 0.01
    a = 0.16
    alpha = 1
    k_r = 0.7
    spread = 0.1
    gain = cue_input = energy = None  # type: ignore[assignment]
    lock: Literal["oscillating", "steady"] = parameter("oscillating", "kind of locked state")
    tolerance: float = parameter(default_tolerance, "share of flipped pixels to accept", ge=0, le=1)
    strength: float = parameter(4, "gain over its critical value")

    gate_gain: Value
    white: Value

    def setup(self, net: Net) -> dict[str, Value]:
        winner = None if net.resting else self.recognise(net.patterns, 2.0 * net.cue - 1)
        critical = critical_gain(self.lock, self.k_f, self.k_r, self.alpha, self.a, self.spread)
        if winner is None or critical == math.inf:
            return {"gate_gain": 0.0, "white": np.zeros(net.neurons)}
        gate_gain = self.strength * max(critical, self.epsilon)
        return {"gate_gain": gate_gain, "white": (net.patterns[winner] + 1) / 2}

    def step(self, net: Net, x: Value, eta: Value, xi: Value) -> tuple[Value, Value]:
        eta = self.gate_gain * (2 * self.white - 1) + self.k_f * eta
        if self.lock == "oscillating":  # The pattern's white neurons inhibit one another.
            inhibition = 2 * self.gate_gain / np.maximum(self.white.sum(), 1)
            eta = eta - inhibition * (self.white * x).sum() * self.white
        return eta, self.drive(net) + self.k_r * xi - self.alpha * x

    def drive(self, net: Net) -> Value:
        return self.a + self.spread * net.ramp

    def recognise(self, patterns: np.ndarray, cue: np.ndarray) -> int | None:
        """The stored pattern that opens the gate, if any. All pixels are -1 or 1."""
        neurons = len(cue)
        # The threshold lies half a pixel past the last accepted flip.
        least = neurons - 2 * round(self.tolerance * neurons) - 1
        overlaps = patterns @ cue
        if self.weights == "hebbian":
            winner = int(overlaps.argmax())
            return winner if overlaps[winner] > least else None
        inverse, own = _inverse_overlaps(patterns.astype(np.int8).tobytes(), neurons)
        shares = inverse @ overlaps
        # Rounded, since LAPACK's last digits vary between machines and must break no tie.
        winner = int(np.round(shares / np.sqrt(own), 8).argmax())
        share = round(neurons * shares[winner] / own[winner], 6)
        # A random cue can hold large shares of patterns that resemble each other, so the
        # bound on false accepts needs the plain overlap too.
        return winner if min(share, overlaps[winner]) > least else None

    def escaped(self, net: Net, x: Value, eta: Value, xi: Value) -> Value:
        feedback = runs_away(eta, self.k_f, 0.0, 0.0)  # The gate is shut unless eta decays.
        return feedback | runs_away(xi, self.k_r, self.drive(net), self.drive(net) - self.alpha)

    @classmethod
    def check_study(cls, given: Mapping[str, list[Any]], neurons: int, patterns: int) -> None:
        for rule in given.get("weights", []):
            if not isinstance(rule, str) or rule not in ("hebbian", "projection"):
                form = rule if isinstance(rule, str) else "matrix"
                raise InputError(f"weights: the gate has no {form} form; use hebbian or projection")
            if rule == "projection" and patterns > PROJECTION_PATTERNS:
                raise InputError(
                    f"weights: {patterns:,} patterns are over the gate's limit of "
                    f"{PROJECTION_PATTERNS:,} for projection; use hebbian, or fewer patterns"
                )
        if "tolerance" not in given and patterns * 0.5**neurons > FALSE_ACCEPTS:
            raise InputError(
                f"tolerance: with {patterns:,} patterns of only {neurons} pixels, more than 1 "
                f"random cue in {1 / FALSE_ACCEPTS:.0f} is itself a stored pattern, so the gate "
                "has no safe default; use larger patterns, or set tolerance"
            )


def critical_gain(
    lock: str, k_f: float, k_r: float, alpha: float, a: float, spread: float
) -> float:
    """The gate gain above which the locked state exists, in the limit of a steep sigmoid.

    It is infinite where a decay of 1 or more leaves no such state.
    """
    if abs(k_f) >= 1 or abs(k_r) >= 1:
        return math.inf
    low, high = a - abs(spread), a + abs(spread)
    black_stays_off = (1 - k_f) * high / (1 - k_r)
    if lock == "steady":
        return max(black_stays_off, (1 - k_f) * (alpha - low) / (1 - k_r))
    turns_on = alpha * k_r / (1 - k_r * k_r) - low / (1 - k_r)
    turns_off = high / (1 - k_r) - alpha / (1 - k_r * k_r)
    return max(black_stays_off, (1 + k_f) * max(turns_on, turns_off))


@lru_cache(maxsize=4)
def _inverse_overlaps(pixels: bytes, neurons: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that turns a cue's overlaps into shares of the patterns, and each one's own share.

    That is 1 unless the patterns are linearly dependent. Even then a clean cue's share over the
    root of the own share is greatest for its own pattern, by the Cauchy-Schwarz inequality.
    """
    patterns = np.frombuffer(pixels, np.int8).reshape(-1, neurons).astype(np.float64)
    overlaps = patterns @ patterns.T
    inverse = np.linalg.pinv(overlaps, 1e-11, hermitian=True)
    return inverse, (inverse * overlaps).sum(axis=1)

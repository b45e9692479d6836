"""Studies that differ in their models and axes, for joining."""

from typing import Literal

import numpy as np

import adnn

QUICK = {"transient": 100, "steps": 100, "trials": 3, "threads": 1, "noise": 0.2}

MATRIX = np.random.default_rng(0).normal(size=(100, 100))


class Pushed(adnn.models.AdNN):
    push: float = 0.5
    side: Literal["up", "down"] = "up"

    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta + (self.push if self.side == "up" else -self.push), xi


def sweep(stored="adachi", **keys):
    return adnn.sweep(stored, **QUICK | keys)


STUDIES = {
    "plain": {},
    "gated": {"variant": ["gated-adnn"], "tolerance": [0.1, 0.2], "k_r": [0.6, 0.7], "seed": 1},
    "two": {"variant": ["adnn", "higher-order-adnn"], "noise": [0, 0.1], "measures": ["energy"]},
    "own": {"variant": [Pushed], "side": ["up", "down"], "trials": 2, "stimuli": ["p2", "rest"]},
    "matrix": {"variant": "m-adnn", "weights": MATRIX, "start": ["p1", "random"]},
}

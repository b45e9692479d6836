"""A census of the labels of flows, and what their checks cost, on one core (Linux only).

    uv run python benchmarks/flows.py

Each run is labelled at sampled parameters, and again with a transient and a window that are twenty
times as long. The labels *differ* if neither is undecided, and they have another regime, another
count of maxima, or durations that are more than 0.1% apart. Such runs are listed, since a transient
that ends after the window is no fault. `stable` agrees with the equilibrium that it is nearing.
"""

import timing  # isort: skip

import argparse
import time

import numpy as np

import adnn
from adnn.measures.regimes import Regime

LONGER = 20


class Lorenz(adnn.Flow):
    state = ("x", "y", "z")
    initial = {"x": 1, "y": 1, "z": 20}
    dt = 0.005
    rho: float = 28

    def derivative(self, net, x, y, z):
        return 10 * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z


class Rossler(adnn.Flow):
    state = ("x", "y", "z")
    initial = {"x": 1, "y": 1, "z": 0}
    dt = 0.05
    c: float = 5.7

    def derivative(self, net, x, y, z):
        return -y - z, x + 0.2 * y, 0.2 + z * (x - self.c)


class HindmarshRose(adnn.Flow):
    state = ("x", "y", "z")
    initial = {"x": -1, "y": 0, "z": 3}
    dt = 0.025
    current: float = 3.2
    r: float = 0.006

    def derivative(self, net, x, y, z):
        return y - x**3 + 3 * x**2 - z + self.current, 1 - 5 * x**2 - y, self.r * (4 * x + 6.4 - z)


class Chua(adnn.Flow):
    """Its derivative has kinks."""

    state = ("x", "y", "z")
    initial = {"x": 0.7, "y": 0, "z": 0}
    dt = 0.01
    a: float = 15.6

    def derivative(self, net, x, y, z):
        return self.a * (y - 2 / 7 * x + 3 / 14 * (abs(x + 1) - abs(x - 1))), x - y + z, -28 * y


class DrivenDuffing(adnn.Flow):
    state = ("x", "v")
    initial = {"x": 1, "v": 0}
    dt = 0.05
    force: float = 0.3

    def derivative(self, net, x, v):
        return v, x - x**3 - 0.3 * v + self.force * np.cos(1.2 * net.time)


class TwoOscillators(adnn.Flow):
    """Van der Pol's, with tori and locking."""

    state = ("x", "v", "y", "w")
    initial = {"x": 1, "v": 0, "y": 0.5, "w": 0}
    dt = 0.05
    stiffness: float = 2
    k: float = 0.1

    def derivative(self, net, x, v, y, w):
        pull = self.k * (y - x)
        return v, (1 - x * x) * v - x + pull, w, (1 - y * y) * w - self.stiffness * y - pull


class RateNetwork(adnn.Flow):
    state = ("h",)
    initial = {"h": {"normal": [0, 1]}}
    neurons = 20
    dt = 0.1
    g: float = 2

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def derivative(self, net, h):
        return self.g * (net.weights @ np.tanh(h)) - h


# Each flow's duration, the ranges of its parameters, and its number of runs.
FAMILIES = {
    Lorenz: (200, {"rho": [0, 250]}, 512),
    Rossler: (1000, {"c": [1, 7]}, 1024),
    HindmarshRose: (3000, {"current": [1, 4], "r": [0.003, 0.03]}, 256),
    Chua: (300, {"a": [7, 16]}, 512),
    DrivenDuffing: (1000, {"force": [0, 0.7]}, 512),
    TwoOscillators: (1000, {"stiffness": [1, 4], "k": [0, 0.5]}, 512),
    RateNetwork: (1000, {"g": [0.5, 5]}, 128),
}


def differs(short, long):
    decided = (short.regime != Regime.UNDECIDED) & (long.regime != Regime.UNDECIDED)
    nearing = (short.regime == Regime.STABLE) & (long.regime == Regime.EQUILIBRIUM)
    other = (short.regime != long.regime) | (short.period != long.period)
    other |= abs(short.period_time / long.period_time - 1) > 1e-3
    return (decided & other & ~nearing).values


def described(run):
    return f"{Regime(run.regime.item()).name.lower()} {run.period.item()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    timing.header("Flow", "Runs", "`undecided`", "Labels that differ", "ns per step")
    listed = []
    for flow, (duration, ranges, count) in FAMILIES.items():
        keys = {"variant": flow, "sample": {"ranges": ranges, "number": count}, "seed": seed}
        long = adnn.sweep(**keys, duration=LONGER * duration).isel(trial=0)
        began = time.perf_counter()
        short = adnn.sweep(**keys, duration=duration).isel(trial=0)
        nanoseconds = 1e9 * (time.perf_counter() - began) / (2 * count * short.steps.item())
        undecided = (short.regime == Regime.UNDECIDED).mean().item()
        points = np.flatnonzero(differs(short, long))
        timing.row(flow.__name__, count, f"{undecided:.1%}", len(points), f"{nanoseconds:.0f}")
        for one, other in ((short.isel(point=point), long.isel(point=point)) for point in points):
            where = {name: one[name].item() for name in ranges}
            listed.append(f"{flow.__name__} at {where}: {described(one)}, then {described(other)}")
    print("", *listed, sep="\n")


if __name__ == "__main__":
    main()

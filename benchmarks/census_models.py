"""The studies of census.py. The range of each model's `probe` tells where a run has been."""

import numpy as np

import adnn
from adnn import models


class Line(adnn.Model):
    state = ("x",)
    initial = {"x": {"uniform": [0.1, 0.9]}}
    a: float = 0
    b: float = 0

    def observe(self, net, x):
        return {"probe": (x * x).mean()}


class Plane(Line):
    state = ("x", "y")
    initial = {name: {"uniform": [0.1, 0.4]} for name in state}

    def observe(self, net, x, y):
        return {"probe": (x * x + 0.5 * y).mean()}


class Logistic(Line):
    def step(self, net, x):
        return self.a * x * (1 - x)


class Circle(Line):
    def step(self, net, x):
        return (x + self.a - self.b / (2 * np.pi) * np.sin(2 * np.pi * x)) % 1


class Jump(Line):
    """Nagumo and Sato's neuron, whose cycles come ever closer to its jump."""

    def step(self, net, x):
        return self.b * x + self.a - np.where(x > 0, 1, 0)


class Henon(Plane):
    def step(self, net, x, y):
        return 1 - self.a * x * x + y, self.b * x


class DelayedLogistic(Plane):
    def step(self, net, x, y):
        return self.a * x * (1 - y), x


class Standard(Plane):
    initial = {"x": {"uniform": [0, 6]}, "y": {"uniform": [0, 6]}}

    def step(self, net, x, y):
        y = (y + self.a * np.sin(x)) % (2 * np.pi)
        return (x + y) % (2 * np.pi), y


class Rulkov(Plane):
    """Bursts, whose slow variable takes hundreds of steps for one round."""

    initial = {"x": -1, "y": {"uniform": [-3.2, -2.8]}}

    def step(self, net, x, y):
        return self.a / (1 + x * x) + y, y - 0.001 * (x - self.b)


class DoubleWell(Plane):
    initial = {"x": {"uniform": [-2, 2]}, "y": 0}

    def step(self, net, x, y):
        y = y + 0.01 * (x - x**3 - self.a * y)
        return x + 0.01 * y, y


class VanDerPol(Plane):
    """A relaxation oscillator, along which a tangent vector's length swings widely."""

    def step(self, net, x, y):
        y = y + self.b * (self.a * (1 - x * x) * y - x)
        return x + self.b * y, y


class TwoNeurons(Plane):
    def step(self, net, x, y):
        s = adnn.sigmoid
        return self.a - 16 * s(x) + 6 * s(y), self.b - 6 * s(x)


class RandomNetwork(Line):
    initial = {"x": {"normal": [0, 1]}}

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def step(self, net, x):
        return self.a * (net.weights @ np.tanh(x))


class Ring(Line):
    def step(self, net, x):
        own = self.a * x * (1 - x)
        return (1 - self.b) * own + self.b * (np.roll(own, 1) + np.roll(own, -1)) / 2


def observe_network(self, net, x, eta, xi):
    return {"probe": (xi * xi).mean()}


def sample(variant, number, **keys):
    ranges = {name: keys.pop(name) for name in list(keys) if isinstance(keys[name], tuple)}
    drawn = {"number": number, "ranges": {name: list(ends) for name, ends in ranges.items()}}
    return {"variant": variant, "sample": drawn, **keys}


def network(variant, **keys):
    """Each point has the four stored patterns as noisy cues, and rest."""
    observed = type(variant.__name__, (variant,), {"observe": observe_network})
    keys |= {"stored": "adachi", "stimuli": ["stored", "rest"], "noise": 0.15}
    return sample(observed, 128, k_r=(0.6, 0.97), alpha=(6, 14), **keys)


FAMILIES = {
    "logistic": sample(Logistic, 4096, a=(2.8, 4)),
    "circle": sample(Circle, 2048, a=(0, 1), b=(0, 2)),
    "jump": sample(Jump, 1024, a=(0, 1), b=(0.3, 0.99)),
    "henon": sample(Henon, 4096, a=(0, 1.45), b=(-0.4, 0.4)),
    "delayed-logistic": sample(DelayedLogistic, 2048, a=(1.9, 2.28)),
    "standard": sample(Standard, 512, a=(0, 2)),
    "rulkov": sample(Rulkov, 512, a=(1.5, 4.5), b=(-1.6, -0.5)),
    "double-well": sample(DoubleWell, 512, a=(0.02, 2)),
    "van-der-pol": sample(VanDerPol, 512, a=(0.1, 5), b=(0.005, 0.03)),
    "two-neurons": sample(TwoNeurons, 2048, a=(-6, 6), b=(0, 6)),
    "random-network": sample(RandomNetwork, 32, a=(1, 4), neurons=10, trials=32),
    "ring": sample(Ring, 1024, a=(3.5, 4), b=(0, 1), neurons=8),
    "adnn": network(models.AdNN),
    "m-adnn": network(models.MAdNN),
    "ideal-m-adnn": network(models.IdealMAdNN),
    "gated-adnn": network(models.GatedAdNN),
}

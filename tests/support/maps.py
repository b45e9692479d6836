"""Small maps whose behaviour is known."""

import inspect

import numpy as np

import adnn


def model(step, parameters=None, observe=None, **initial):
    """A model with this step, whose state variables are its arguments after `net`."""
    members = {"state": tuple(initial), "initial": initial, "step": step, "observe": observe}
    assert set(initial) <= set(inspect.signature(step).parameters)
    parameters = parameters or {}
    annotations = dict.fromkeys(parameters, float)
    return type("Map", (adnn.Model,), members | parameters | {"__annotations__": annotations})


class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": 0.3}
    r: float = 3.9

    def step(self, net, x):
        return self.r * x * (1 - x)


class Henon(adnn.Model):
    state = ("x", "y")
    initial = {"x": 0.1, "y": 0.1}
    a: float = 1.4
    b: float = 0.3

    def step(self, net, x, y):
        return 1 - self.a * x * x + y, self.b * x


class DelayedLogistic(adnn.Model):
    """An invariant circle is born at r = 2."""

    state = ("x", "y")
    initial = {"x": 0.4, "y": 0.45}
    r: float = 2.1

    def step(self, net, x, y):
        return self.r * x * (1 - y), x


class CircleMap(adnn.Model):
    state = ("x",)
    initial = {"x": 0.1}
    omega: float = 0.3
    k: float = 0.5

    def step(self, net, x):
        return (x + self.omega - self.k / (2 * np.pi) * np.sin(2 * np.pi * x)) % 1


class StandardMap(adnn.Model):
    state = ("q", "p")
    initial = {"q": 0.1, "p": 1}
    k: float = 0.5

    def step(self, net, q, p):
        p = (p + self.k * np.sin(q)) % (2 * np.pi)
        return (q + p) % (2 * np.pi), p


class DoubleWell(adnn.Model):
    """Each run spirals slowly into x = 1 or x = -1."""

    state = ("x", "v")
    initial = {"x": {"uniform": [-2, 2]}, "v": 0}

    def step(self, net, x, v):
        v = v + 0.01 * (x - x**3 - 0.8 * v)
        return x + 0.01 * v, v


class Species(adnn.Model):
    """May and Leonard's three competitors, which take turns and linger at each saddle."""

    state = ("x", "y", "z")
    initial = {name: {"uniform": [0.1, 0.9]} for name in "xyz"}
    h: float = 0.5

    def step(self, net, x, y, z):
        def grown(own, weaker, stronger):
            return own * np.exp(self.h * (1 - own - 0.8 * weaker - 1.5 * stronger)) + 1e-15

        return grown(x, y, z), grown(y, z, x), grown(z, x, y)


class Lorenz(adnn.Model):
    """One step of the classical Runge-Kutta method."""

    state = ("x", "y", "z")
    initial = {"x": 1, "y": 1, "z": 20}
    rho: float = 28
    dt: float = 0.01

    def step(self, net, x, y, z):
        def slopes(x, y, z):
            return 10 * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z

        def moved(by, share):
            return [v + share * self.dt * slope for v, slope in zip((x, y, z), by, strict=True)]

        k1 = slopes(x, y, z)
        k2 = slopes(*moved(k1, 0.5))
        k3 = slopes(*moved(k2, 0.5))
        k4 = slopes(*moved(k3, 1))
        return moved(
            [a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], 1 / 6
        )


class Cubic(adnn.Model):
    """Two chaotic attractors, one on each side of 0, which merge at a = 3 √3 / 2 = 2.598."""

    state = ("x",)
    initial = {"x": {"uniform": [-1.5, 1.5]}}
    a: float = 2.45

    def step(self, net, x):
        return self.a * x - x**3

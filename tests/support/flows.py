"""Small flows, and SciPy's solution of any flow of single numbers."""

from types import SimpleNamespace

import numpy as np
from scipy.integrate import solve_ivp

import adnn
from adnn.measures.regimes import Regime
from adnn.models.variants import load_variant

from support import CLONE

Lorenz, HindmarshRose, Hopfield, RateNetwork = (
    load_variant(f"{CLONE}/examples/flows/models.py:{name}").cls
    for name in ("Lorenz", "HindmarshRose", "Hopfield", "RateNetwork")
)


class VanDerPol(adnn.Flow):
    state = ("x", "v")
    initial = {"x": 0.5, "v": 0}
    dt = 0.01
    mu: float = 1

    def derivative(self, net, x, v):
        return v, self.mu * (1 - x * x) * v - x

    def observe(self, net, x, v):
        return {"square": (x * x).mean()}

    def events(self, net, x, v):
        return {"up": x[0]}


class Rossler(adnn.Flow):
    state = ("x", "y", "z")
    initial = {"x": 1, "y": 1, "z": 0}
    dt = 0.05
    c: float = 5.7

    def derivative(self, net, x, y, z):
        return -y - z, x + 0.2 * y, 0.2 + z * (x - self.c)


class Duffing(adnn.Flow):
    state = ("x", "v")
    initial = {"x": 1, "v": 0}
    dt = 0.05
    force: float = 0.5

    def derivative(self, net, x, v):
        return v, x - x**3 - 0.3 * v + self.force * np.cos(1.2 * net.time)


def flow(derivative, **members):
    """A flow with the parameter `a`. Its variables start at 1 by default."""
    state = derivative.__code__.co_varnames[2 : derivative.__code__.co_argcount]
    usual = {"state": state, "initial": dict.fromkeys(state, 1), "dt": 0.01, "a": 1.0}
    own = {"derivative": derivative, "__annotations__": {"a": float}}
    return type("Own", (adnn.Flow,), usual | own | members)


def labels(runs):
    return [Regime(flag).name.lower() for flag in runs.regime.values.ravel()]


def rates_of(cls, **parameters):
    model = cls()
    vars(model).update(parameters)
    return lambda time, state: model.derivative(SimpleNamespace(time=time), *state)


def solved(cls, start, end, events=None, **parameters):
    rates = rates_of(cls, **parameters)
    accurately = {"method": "DOP853", "rtol": 1e-11, "atol": 1e-12}
    return solve_ivp(rates, (0, end), start, events=events, dense_output=True, **accurately)


def rising(function):
    function.direction = 1
    return function

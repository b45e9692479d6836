"""Small maps, flows and lattices, each written once for adnn and for its peers.

A function takes NumPy or JAX's copy of it, the two swept parameters, and the state.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import adnn


class Plane(NamedTuple):
    name: str
    equations: Callable
    start: tuple  # for each variable a number, or the distribution of its neurons
    p: np.ndarray
    q: np.ndarray
    dt: float | None = None  # for a flow, whose equations give its derivative
    neurons: int = 1

    @property
    def keys(self):
        """Those of `adnn.sweep`."""
        state = tuple("uvwz"[: len(self.start)])
        members = {"state": state, "neurons": self.neurons, "p": 0.0, "q": 0.0}
        members["__annotations__"] = {"p": float, "q": float}
        members["step" if self.dt is None else "derivative"] = _method(self.equations, len(state))
        members["initial"] = dict(zip(state, self.start, strict=True))
        if self.dt is not None:
            members["dt"] = self.dt
        variant = type("Small", (adnn.Model if self.dt is None else adnn.Flow,), members)
        window = {"transient": 5000, "warm_up": 1000, "steps": 2000}  # a map's defaults
        return {"variant": variant, "p": self.p, "q": self.q, "threads": 1, **window}


def _method(equations, variables):
    """A model's method names its variables."""
    return [
        lambda self, net, u: equations(np, self.p, self.q, u),
        lambda self, net, u, v: equations(np, self.p, self.q, u, v),
        lambda self, net, u, v, w: equations(np, self.p, self.q, u, v, w),
        lambda self, net, u, v, w, z: equations(np, self.p, self.q, u, v, w, z),
    ][variables - 1]


def henon(xp, a, b, x, y):
    return 1 - a * x * x + y, b * x


def two_neurons(xp, w, bias, u, v):
    first, second = xp.tanh(u), xp.tanh(v)
    return bias + w * first + 1.5 * second, -1.5 * first


def lorenz(xp, rho, sigma, x, y, z):
    return sigma * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z


def ring(xp, a, coupling, x):
    f = 1 - a * x * x
    return ((1 - coupling) * f + coupling * (xp.roll(f, 1) + xp.roll(f, -1)) / 2,)


def rulkov(xp, alpha, coupling, x, y):
    return alpha / (1 + x * x) + y + coupling * x.mean(), y - 0.001 * (x + 1)


def aihara(xp, a, k, y):
    return (k * y - (1 + xp.tanh(y / 0.04)) / 2 + a,)


def chialvo(xp, k, b, x, y):
    return x * x * xp.exp(y - x) + k, 0.89 * y - b * x + 0.28


def logistic(xp, r, shift, x):
    return (r * x * (1 - x) + shift,)


def ikeda(xp, gain, phase, x, y):
    angle = phase - 6 / (1 + x * x + y * y)
    cosine, sine = xp.cos(angle), xp.sin(angle)
    return 1 + gain * (x * cosine - y * sine), gain * (x * sine + y * cosine)


def lozi(xp, a, b, x, y):
    return 1 - a * xp.abs(x) + y, b * x


def circle(xp, omega, k, x):
    return ((x + omega - k / (2 * np.pi) * xp.sin(2 * np.pi * x)) % 1,)


def roessler(xp, a, c, x, y, z):
    return -y - z, x + a * y, 0.2 + z * (x - c)


def hindmarsh_rose(xp, current, b, x, y, z):
    return y - x**3 + b * x**2 - z + current, 1 - 5 * x**2 - y, 0.01 * (4 * (x + 1.6) - z)


def van_der_pol(xp, mu, bias, x, y):
    return y, mu * (1 - x * x) * y - x + bias


def fitzhugh_nagumo(xp, current, b, v, w):
    return v - v**3 / 3 - w + current, 0.08 * (v + 0.7 - b * w)


def _plane(name, equations, start, p, q, size, **more):
    return Plane(name, equations, start, np.linspace(*p, size), np.linspace(*q, size), **more)


_SCATTERED = {"uniform": [-1, 1]}
PLANES = [
    _plane("The Hénon map", henon, (0.1, 0.1), (1, 1.4), (0.1, 0.3), 256),
    _plane("Two tanh neurons", two_neurons, (0.1, 0.1), (-6, -2), (-3, 3), 96),
    _plane("The Lorenz system", lorenz, (1, 1, 20), (25, 60), (8, 14), 64, dt=0.01),
    _plane("A ring of 256 logistic maps", ring, (_SCATTERED,), (1.6, 2), (0, 0.4), 12, neurons=256),
    _plane(
        "256 Rulkov neurons with a mean field",
        rulkov,
        (_SCATTERED, {"uniform": [-3, -2.8]}),
        (4.1, 4.6),
        (0, 0.1),
        12,
        neurons=256,
    ),
    _plane("Aihara's neuron", aihara, (0.1,), (0, 1), (0.3, 0.9), 160),
    _plane("Chialvo's neuron", chialvo, (0.5, 1), (0.02, 0.06), (0.15, 0.5), 96),
    _plane("The logistic map", logistic, (0.4,), (3.4, 3.9), (0, 0.02), 256),
    _plane("The Ikeda map", ikeda, (0.1, 0.1), (0.6, 0.9), (0, 1), 96),
    _plane("The Lozi map", lozi, (0.1, 0.1), (1.1, 1.7), (0.1, 0.5), 192),
    _plane("The circle map", circle, (0.1,), (0, 1), (0, 2), 96),
    _plane("The Rössler system", roessler, (1, 1, 0), (0.1, 0.25), (3, 9), 48, dt=0.04),
    _plane("Hindmarsh and Rose", hindmarsh_rose, (-1, 0, 3), (2, 4), (2.6, 3.2), 48, dt=0.025),
    _plane("Van der Pol's oscillator", van_der_pol, (1, 0), (0.2, 3), (0, 0.8), 48, dt=0.03),
    _plane("FitzHugh and Nagumo", fitzhugh_nagumo, (0, 0), (0, 1.5), (0.5, 0.9), 48, dt=0.1),
]

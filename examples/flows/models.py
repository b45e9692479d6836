import numpy as np

import adnn


class Lorenz(adnn.Flow):
    """E. N. Lorenz, Journal of the Atmospheric Sciences 20, 130 (1963)."""

    label = "Lorenz system"
    state = ("x", "y", "z")
    initial = {"x": {"normal": [0, 5]}, "y": 1, "z": 20}
    rho: float = adnn.parameter(28, "Rayleigh number", "ρ")

    def derivative(self, net, x, y, z):
        return 10 * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z


class HindmarshRose(adnn.Flow):
    """A bursting neuron.

    J. L. Hindmarsh and R. M. Rose, Proceedings of the Royal Society B 221, 87 (1984).
    """

    label = "Hindmarsh-Rose neuron"
    state = ("x", "y", "z")
    initial = {"x": -1, "y": 0, "z": 3}
    dt = 0.02
    current: float = adnn.parameter(3.2, "input current", "I")
    r: float = adnn.parameter(0.006, "rate of adaptation", "r")

    def derivative(self, net, x, y, z):
        potential = y - x**3 + 3 * x**2 - z + self.current
        return potential, 1 - 5 * x**2 - y, self.r * (4 * (x + 1.6) - z)

    def events(self, net, x, y, z):
        return {"spike": x[0] - 1}


class Hopfield(adnn.Flow):
    """Three graded neurons with asymmetric weights. Changing every sign maps orbits onto orbits.

    The equations are those of J. J. Hopfield, PNAS 81, 3088 (1984).
    """

    label = "Hopfield circuit"
    state = ("x", "y", "z")
    initial = {"x": 0.1, "y": 0, "z": 0}
    dt = 0.05
    w: float = adnn.parameter(1.995, "weight from x to y", "w")

    def derivative(self, net, x, y, z):
        a, b, c = np.tanh(x), np.tanh(y), np.tanh(z)
        return 2 * a - 1.2 * b - x, self.w * a + 1.71 * b + 1.15 * c - y, 1.1 * c - 4.75 * a - z


class RateNetwork(adnn.Flow):
    """A network with independent Gaussian weights.

    H. Sompolinsky, A. Crisanti and H. J. Sommers, Physical Review Letters 61, 259 (1988).
    """

    label = "Rate network"
    state = ("h",)
    initial = {"h": {"normal": [0, 1]}}
    dt = 0.2
    g: float = adnn.parameter(2, "gain", "g")

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def derivative(self, net, h):
        return self.g * (net.weights @ np.tanh(h)) - h

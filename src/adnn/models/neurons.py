"""Single neurons with one state. The numbers are Qin and Oommen's equations."""

import numpy as np

from adnn.compiler.tracing.values import sigmoid
from adnn.models.base import Model, Net, Value
from adnn.models.parameters import parameter


class NagumoSatoNeuron(Model):
    """A refractory neuron whose f is the unit step, with f(0) = 1.

    Examples:
        >>> runs = adnn.sweep(variant=adnn.models.NagumoSatoNeuron, initial={"y": 0}, a=[0.3, 0.5])
    """

    label = "Nagumo-Sato neuron"
    state = ("y",)
    connection_axes = ()

    k: float = parameter(0.5, "refractory decay")
    alpha: float = parameter(1, "refractory strength", "α")
    a: float = parameter(0.31, "constant input")

    def step(self, net: Net, x: Value, y: Value) -> Value:
        return self.a + self.k * y - self.alpha * x  # (16)

    def output(self, y: Value) -> Value:
        return np.where(y >= 0, 1.0, 0.0)


class AiharaNeuron(NagumoSatoNeuron):
    """A refractory neuron whose f is a sigmoid, which makes chaos possible.

    Examples:
        >>> runs = adnn.sweep(variant=adnn.models.AiharaNeuron, initial={"y": 0}, a=[0.3, 0.5])
    """

    label = "Aihara neuron"

    epsilon: float = parameter(0.015, "sigmoid width", "ε", ge=1e-12)

    def output(self, y: Value) -> Value:
        return sigmoid(y / self.epsilon)

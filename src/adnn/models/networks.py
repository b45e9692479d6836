"""The networks of Qin and Oommen, "Ideal Chaotic Pattern Recognition Is Achievable".

The numbers in the comments are that paper's equations.
"""

from typing import Literal

import numpy as np

from adnn.compiler.tracing.values import sigmoid
from adnn.models.base import Model, Net, Value
from adnn.models.parameters import parameter


def last_neuron(neurons: int, patterns: int) -> int:
    return neurons - 1


class AdNN(Model):
    """Adachi and Aihara's associative network of chaotic neurons.

    Examples:
        >>> orbit = adnn.Network("adachi", "adnn").run("p4")
    """

    label = "AdNN"
    state = ("eta", "xi")
    weights = "hebbian"  # (15)

    cue_input: Literal["direct", "weights"] = parameter("direct", "how the cue enters")
    epsilon: float = parameter(0.015, "sigmoid width", "ε", ge=1e-12)
    a: float = parameter(2, "constant input")
    alpha: float = parameter(10, "refractory strength", "α")
    k_r: float = parameter(0.9, "refractory decay")
    k_f: float = parameter(0.2, "feedback decay")
    gain: float = parameter(6, "cue gain")
    spread: float = parameter(0, "half-width of the neurons' constant inputs")

    def step(self, net: Net, x: Value, eta: Value, xi: Value) -> tuple[Value, Value]:
        return (
            self.k_f * eta + net.weights @ x,  # (1)
            self.drive(net) + self.k_r * xi - self.alpha * x,  # (2)
        )

    def output(self, eta: Value, xi: Value) -> Value:
        return sigmoid((eta + xi) / self.epsilon)  # (3)

    def drive(self, net: Net) -> Value:
        """The a_i of (2): each neuron's constant input, with the cue."""
        return self.a + self.spread * net.ramp + self.cue_term(net)

    def cue_term(self, net: Net) -> Value:
        if self.cue_input == "direct":
            return self.gain * net.cue
        passed = net.unscaled_weights @ bipolar_cue(net)
        return self.gain * passed * (len(net.patterns) / net.neurons)

    def energy(self, net: Net, x: Value, eta: Value, xi: Value) -> Value:
        """Adachi and Aihara's quasi-energy."""
        return -(x * ((net.weights @ x) / 2 + self.drive(net))).sum()

    def escaped(self, net: Net, x: Value, eta: Value, xi: Value) -> Value:
        feedback = runs_away(eta, self.k_f, -net.weight_bound, net.weight_bound)
        return feedback | runs_away(xi, self.k_r, self.drive(net), self.drive(net) - self.alpha)


class MAdNN(AdNN):
    """Calitoiu, Oommen and Nussbaum's modification: all neurons decay from one global neuron.

    Examples:
        >>> orbit = adnn.Network("adachi", "m-adnn").run("p4")
    """

    label = "M-AdNN"
    weights = "unipolar"  # (10)

    epsilon = 0.00015
    a = 0
    gain = 1
    global_neuron: int = parameter(
        last_neuron, "global neuron, counted from 0", "m", ge=0, le=last_neuron
    )

    def step(self, net: Net, x: Value, eta: Value, xi: Value) -> tuple[Value, Value]:
        m = self.global_neuron
        return (
            self.k_f * eta[m] + net.weights @ x,  # (4)
            self.drive(net) + self.k_r * xi[m] - self.alpha * x,  # (5)
        )

    def escaped(self, net: Net, x: Value, eta: Value, xi: Value) -> Value:
        # The other neurons forget their own states at every step.
        return super().escaped(net, x, eta, xi)[self.global_neuron]


class IdealMAdNN(MAdNN):
    """The paper's own network, (7) to (9): the M-AdNN with the AdNN's weights and parameters.

    Examples:
        >>> orbit = adnn.Network("adachi", "ideal-m-adnn").run("p4")
    """

    label = "Ideal-M-AdNN"
    weights = "hebbian"  # (15)

    epsilon = 0.015
    a = 2
    gain = 6


class LAdNN(AdNN):
    """Our reconstruction of the linear-time AdNN: a spanning tree with fitted weights.

    Examples:
        >>> orbit = adnn.Network("adachi", "l-adnn").run("p4")
    """

    label = "L-AdNN (reconstruction)"
    graph = "tree"
    fitted = True


def bipolar_cue(net: Net) -> Value:
    """The cue as -1 and 1, and 0 at rest."""
    return np.where(net.resting, 0.0, 2 * net.cue - 1)


def runs_away(state: Value, decay: Value, one_end: Value, other_end: Value) -> Value:
    """Whether state' = decay * state + input is unbounded for all inputs between the two ends."""
    least, most = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
    growth = (decay - 1) * state
    drifts = (decay >= 1) & ((growth + least > 0) | (growth + most < 0))
    return drifts | ((np.abs(decay) - 1) * np.abs(state) > np.maximum(-least, most))

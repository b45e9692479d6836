import numpy as np

import adnn


class HiddenLayer(adnn.models.HigherOrderAdNN):
    """The higher-order AdNN, with one hidden neuron per pattern in place of its input synapses.

    Every synapse joins two neurons. docs/hidden-layer.md has the measurements.
    """

    label = "hidden-layer AdNN"
    state = ("eta", "xi", "v")
    shapes = {"v": ("patterns",)}
    strength = order = None

    def output(self, eta, xi, v):
        return super().output(eta, xi)

    def step(self, net, x, eta, xi, v):
        hidden = adnn.sigmoid(v / 0.002)
        overlaps = net.patterns @ np.where(net.resting, 0, 2 * net.cue - 1) / net.neurons
        # It lies half a flipped pixel past the tolerance.
        threshold = 1 - 2 * self.tolerance - 1 / net.neurons
        rivals = hidden.sum() - hidden
        eta, xi = super().step(net, x, eta, xi)
        return (
            eta,
            xi + 2 * self.alpha * (hidden @ net.patterns),
            0.7 * v + 0.3 * (overlaps - threshold - 0.1 * rivals),
        )

    def cue_term(self, net):
        return 0  # The cue reaches only the hidden layer.

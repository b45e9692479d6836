import numpy as np

import adnn


class Balanced(adnn.Model):
    """Excitatory neurons and an inhibitory population, whose inputs to each neuron cancel.

    The weights' eigenvalues then fill a disc of the radius g sqrt(1 + N / inhibitory), as in
    K. Rajan and L. F. Abbott, Physical Review Letters 97, 188104 (2006).
    """

    label = "Balanced network"
    state = ("e", "i")
    shapes = {"i": ("inhibitory",)}
    initial = {"e": {"normal": [0, 1]}, "i": {"normal": [0, 1]}}
    g: float = adnn.parameter(1, "gain", "g")
    inhibitory: int = adnn.parameter(100, "inhibitory neurons", "N_I", ge=2)

    def connect(self, net):
        def links(targets, sources):
            """Each target has half of the sources as its inputs, and their weights sum to 1."""
            inputs = np.arange(sources) < sources // 2
            return net.rng.permuted(np.tile(inputs / inputs.sum(), (targets, 1)), axis=1)

        sizes = {"e": net.neurons, "i": self.inhibitory}
        return {a + b: np.sqrt(net.neurons) * links(sizes[a], sizes[b]) for a in "ei" for b in "ei"}

    def step(self, net, e, i):
        w, excitation, inhibition = net.weights, np.tanh(e), np.tanh(i)
        return (
            self.g * (w["ee"] @ excitation - w["ei"] @ inhibition),
            self.g * (w["ie"] @ excitation - w["ii"] @ inhibition),
        )

import numpy as np

import adnn


class Plastic(adnn.Model):
    """A random network whose synapses also have a plastic part w, which learns as it runs.

    It is a form in discrete time of the model of D. G. Clark and L. F. Abbott, Physical Review X
    14, 021001 (2024). A positive rate is Hebbian, and a negative one anti-Hebbian.
    """

    label = "Plastic network"
    state = ("h", "w")
    shapes = {"w": ("neurons", "neurons")}
    initial = {"h": {"normal": [0, 1]}}
    g: float = adnn.parameter(2, "gain", "g")
    rate: float = adnn.parameter(0.1, "learning rate", "η")
    decay: float = adnn.parameter(0.9, "share of w that a step keeps")

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def step(self, net, h, w):
        x = np.tanh(h)
        learnt = np.outer(self.rate * x / net.neurons, x)
        return self.g * (net.weights @ x) + w @ x, self.decay * w + learnt

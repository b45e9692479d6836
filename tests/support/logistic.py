"""The logistic map, from random starts."""

import adnn


class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": {"uniform": [0, 1]}}
    r: float = 3.5
    shift: float = 0.0

    def step(self, net, x):
        return ((self.r + self.shift) * x * (1 - x),)

"""Models put together at random from every operation that a class may use."""

import numpy as np

import adnn

# Each takes the model, the net and two values per neuron, and gives one of moderate size.
SMOOTH = {
    "arithmetic": lambda self, net, u, v: (self.c * u - v * u + 1) / (2 + v * v) - -u / 3,
    "powers": lambda self, net, u, v: (
        (1 + u**2) ** -1 + (1.5 + np.sin(v)) ** self.c - 2 ** np.cos(u)
    ),
    "odd power": lambda self, net, u, v: np.tanh(u) ** self.odd + (1 + v**2) ** 0.5 - 1,
    "sigmoid": lambda self, net, u, v: adnn.sigmoid(u / self.c) * np.tanh(v),
    "exp and log": lambda self, net, u, v: np.exp(-u * u) + np.log(1 + v * v) - np.sqrt(1 + u * u),
    "picks": lambda self, net, u, v: u[self.which] * np.cos(v) + np.sin(u + v)[-1],
    "sums": lambda self, net, u, v: u.mean() * v - np.tanh((u * v).sum() / len(u)) + np.mean(v),
    "weights": lambda self, net, u, v: np.tanh(net.weights @ u) + 0.1 * (net.weights @ np.sin(v)),
    "two products": lambda self, net, u, v: np.sin(net.weights @ np.tanh(net.unscaled_weights @ u)),
    "patterns": lambda self, net, u, v: np.tanh(net.patterns @ u / len(u)) ** 3 @ net.patterns / 2,
    "pattern sums": lambda self, net, u, v: (
        np.sin((net.patterns @ v)[0] * u) + np.cos(net.patterns @ u).mean()
    ),
    "cue": lambda self, net, u, v: (
        u * net.cue + np.where(net.resting, v, 0.3) + np.tanh(net.weights @ net.cue)
    ),
    "cue's overlaps": lambda self, net, u, v: (
        u / 2 + np.sin(net.patterns @ net.cue) @ net.patterns / 4 * np.cos(v)
    ),
    "setup": lambda self, net, u, v: self.best * u + self.share * v,
    "angles": lambda self, net, u, v: np.arctan(3 * u) - np.arctan2(v, 2 + np.sin(u)),
    "spread": lambda self, net, u, v: np.tanh(u.var()) * v + (v + self.best).std(),
    "next pattern": lambda self, net, u, v: (
        np.roll(np.tanh(net.patterns @ u / len(u)), 1) @ net.patterns / 3 + np.roll(net.cue, 2) * v
    ),
}
# In each a part overflows or has an infinite slope, for about half of the neurons.
SATURATING = {
    "overflow": lambda self, net, u, v: 1 / (1 + np.exp(-2000 * np.sign(u - 0.21) - v)) + u / 2,
    "Gompertz": lambda self, net, u, v: np.exp(-np.exp(np.where(v > 0.13, 900, 0) + u)) - v / 2,
    "rectified root": lambda self, net, u, v: np.sqrt(np.where(u > 0.17, 1 + v * v, 0) ** 3) / 4,
    "saturated root": lambda self, net, u, v: (
        np.sqrt(1 - adnn.sigmoid(np.where(u > 0.19, 60, 0) + v)) + np.sqrt(u * u) * u / 4
    ),
}
UNLIKE = {
    "ramp": lambda self, net, u, v: u * net.ramp + np.linspace(0, 1, len(v)) * v,
    "time": lambda self, net, u, v: np.sin(0.3 * net.time) * u + v / 2,
    "noise": lambda self, net, u, v: u + 0.3 * net.noise() * np.cos(v) - 0.1 * net.noise(),
    "series": lambda self, net, u, v: (
        net.series(np.sin(np.arange(99))) * u + net.series(np.eye(4, len(v)), repeat=True) * v
    ),
    "neighbours": lambda self, net, u, v: np.roll(u, 1) * np.cos(v) - np.roll(np.sin(u + v), -2),
    "indices": lambda self, net, u, v: np.tanh(u)[np.arange(len(u)) // 2] + v[self.by_cue] / 2,
}
KINKED = {
    "abs and sign": lambda self, net, u, v: abs(u - 0.123) - np.abs(v + 0.07) * np.sign(u - 0.31),
    "extremes": lambda self, net, u, v: np.minimum(u, v + 0.17) + np.maximum(v, 0.21),
    # The ramps break ties, at which there is no derivative to compare.
    "largest": lambda self, net, u, v: (
        (u + net.ramp / 9).max() * np.cos(v) - np.tanh(net.patterns @ (v + net.ramp / 9)).min()
    ),
    "wrapping": lambda self, net, u, v: (u + 0.123) % (1.1 + v * v) + np.floor(2 * v + 0.37) / 4,
    "clip": lambda self, net, u, v: np.clip(u, -0.43, 0.61) + v.clip(-self.c, None),
    "comparisons": lambda self, net, u, v: (
        np.where((u > 0.11) & ~(v >= 0.53) | (v < -0.7), u, -v) + (u <= v + 0.3) * 0.5 * (u != 7)
    ),
}
EVERY = SMOOTH | UNLIKE | KINKED | SATURATING


class RandomModel:
    """Up to three variables. Each decays, and is driven by some of the operations in a chain.

    Each is stored in its own unit, so that `units` far from 1 make a badly scaled model.
    """

    threshold = 0.5
    reals = ("c", "odd", "decay")

    def __init__(self, rng, operations, first, units=(1, 1, 1)):
        self.state = ("u", "v", "w")[: rng.integers(1, 4)]
        self.units = units[: len(self.state)]
        self.which, self.lag = 1, int(rng.integers(0, 4))
        self.plan = [
            [
                (operations[name], *rng.integers(100, size=2))
                for name in (first, *rng.choice(list(operations), 2))
            ]
            for _ in self.state
        ]

    def setup(self, net):
        best = net.patterns[np.argmax(net.patterns @ net.cue)]
        return {"best": best, "share": net.cue.mean(), "by_cue": np.argsort(net.cue, stable=True)}

    def _unscaled(self, state):
        return [value / unit for value, unit in zip(state, self.units, strict=True)]

    def observe(self, net, x, *state):
        return {"spread": x.std() * net.time, "quiet": (net.patterns @ x).max() < 1.23}

    def output(self, *state):
        state = self._unscaled(state)
        return adnn.sigmoid(2 * sum(state) - state[0].mean() * self.c)

    def step(self, net, x, *state):
        state = self._unscaled(state)
        known = [x, *state, *([net.delayed(x * state[0], self.lag)] if self.lag else [])]
        following = []
        for old, chain in zip(state, self.plan, strict=True):
            for operation, one, other in chain:
                known.append(
                    operation(self, net, known[one % len(known)], known[other % len(known)])
                )
            following.append(self.decay * old + 0.4 * np.sin(sum(known[-4:])))
        return tuple(value * unit for value, unit in zip(following, self.units, strict=True))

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
}
UNLIKE = {
    "ramp": lambda self, net, u, v: u * net.ramp + np.linspace(0, 1, len(v)) * v,
    "time": lambda self, net, u, v: np.sin(0.3 * net.time) * u + v / 2,
    "noise": lambda self, net, u, v: u + 0.3 * net.noise() * np.cos(v) - 0.1 * net.noise(),
}
KINKED = {
    "abs and sign": lambda self, net, u, v: abs(u - 0.123) - np.abs(v + 0.07) * np.sign(u - 0.31),
    "extremes": lambda self, net, u, v: np.minimum(u, v + 0.17) + np.maximum(v, 0.21),
    "clip": lambda self, net, u, v: np.clip(u, -0.43, 0.61) + v.clip(-self.c, None),
    "comparisons": lambda self, net, u, v: (
        np.where((u > 0.11) & ~(v >= 0.53) | (v < -0.7), u, -v) + (u <= v + 0.3) * 0.5 * (u != 7)
    ),
}
EVERY = SMOOTH | UNLIKE | KINKED


class RandomModel:
    """Up to three variables. Each decays, and is driven by some of the operations in a chain."""

    threshold = 0.5
    reals = ("c", "odd", "decay")

    def __init__(self, rng, operations, first):
        self.state = ("u", "v", "w")[: rng.integers(1, 4)]
        self.which, self.lag = 1, int(rng.integers(0, 4))
        self.plan = [
            [
                (operations[name], *rng.integers(100, size=2))
                for name in (first, *rng.choice(list(operations), 2))
            ]
            for _ in self.state
        ]

    def setup(self, net):
        return {"best": net.patterns[np.argmax(net.patterns @ net.cue)], "share": net.cue.mean()}

    def output(self, *state):
        return adnn.sigmoid(2 * sum(state) - state[0].mean() * self.c)

    def step(self, net, x, *state):
        known = [x, *state, *([net.delayed(x * state[0], self.lag)] if self.lag else [])]
        following = []
        for old, chain in zip(state, self.plan, strict=True):
            for operation, one, other in chain:
                known.append(
                    operation(self, net, known[one % len(known)], known[other % len(known)])
                )
            following.append(self.decay * old + 0.4 * np.sin(sum(known[-4:])))
        return tuple(following)

"""Models put together at random from variables of every shape, and their step on plain NumPy."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse, special

import adnn

# A value per neuron, one number, a value per pattern, a
# further population, a square matrix, and a matrix between the two populations.
SHAPES = {
    "u": ("neurons",),
    "g": (),
    "p": ("patterns",),
    "i": ("others",),
    "w": ("neurons", "neurons"),
    "m": ("others", "neurons"),
}


def waves(*shape):
    return np.sin(np.arange(np.prod(shape)) + 1.0).reshape(shape)


# For each variable, some ways to get a value of its shape. `s` has the model and its variables.
TERMS = {
    "u": [
        lambda s: s.w @ s.u - s.u @ s.w * s.g,
        lambda s: s.net.weights["back"] @ s.i + s.i @ s.net.weights["forth"],
        lambda s: s.m.T @ s.i + s.w.mean(axis=0) - np.mean(s.w * s.w, axis=-1),
        lambda s: s.p @ s.net.patterns + (s.net.patterns * s.p[:, None]).sum(0),
        lambda s: np.concatenate([s.u[1:], [s.g]]) - s.u[::-1] * s.w[0] + s.w[:, -1],
        lambda s: waves(len(s.u), len(s.i)) @ s.i + s.u @ waves(*s.w.shape) + np.diagonal(s.w),
        lambda s: (s.w + waves(*s.w.shape)).max(axis=1) + s.m.var(axis=0) + s.u * s.x,
        lambda s: s.net.delayed(s.u, 1) + np.tan(np.tanh(s.u)) + special.erf(s.u),
    ],
    "g": [
        lambda s: s.w.mean() + s.i @ s.i - s.p.sum() * s.g,
        lambda s: s.m[0, -1] * s.i[-1] + s.u[0] + (s.m + waves(*s.m.shape)).min(),
        lambda s: s.i @ s.m @ s.u + np.log1p(s.g * s.g) + np.expm1(-s.g * s.g),
    ],
    "p": [
        lambda s: s.net.patterns @ s.x * s.g + np.roll(s.p, 1),
        lambda s: (s.net.patterns @ s.w).mean(axis=1) * s.p + s.p[::-1],
        lambda s: s.p.sum() - s.p + s.net.patterns @ s.net.cue + np.sinh(np.sin(s.p)),
    ],
    "i": [
        lambda s: s.net.weights["forth"] @ s.u + s.net.weights["among"] @ s.i,
        lambda s: s.m @ s.u + s.model.drawn @ s.u + s.net.weights["back"].T @ s.u,
        lambda s: np.roll(s.i, 2) * s.m.sum(axis=1) + s.u[np.arange(len(s.i)) % len(s.u)],
        lambda s: (
            np.concatenate([s.u, s.m, s.p], axis=None)[2 : 2 + len(s.i)]
            + np.arcsin(np.sin(s.i) / 2)
        ),
    ],
    "w": [
        lambda s: np.outer(s.u, s.x) - s.w.T * s.g,
        lambda s: np.sin(s.u[None, :] - s.u[:, None]) * (1 - np.eye(len(s.u))),
        lambda s: s.m.T @ s.m / len(s.i) + s.w @ s.w / len(s.u),
        lambda s: s.w - s.w.mean(axis=1, keepdims=True) + np.roll(s.w, 1, axis=1) * s.u,
    ],
    "m": [
        lambda s: np.multiply.outer(s.i, s.u) * s.model.drawn + s.net.weights["forth"] * s.m,
        lambda s: s.m @ s.w / len(s.u) + s.i[:, None] + np.cosh(np.sin(s.m)) / 2,
        lambda s: np.concatenate([s.m[:, 1:], s.i[:, None]], axis=1) + s.m[::-1] * s.u,
    ],
}


def shaped_model(seed):
    """A class with all the variables in a random order. Over 8 seeds, every term occurs."""
    rng = np.random.default_rng(seed)
    chosen = {
        name: {terms[seed % len(terms)]: 0.5, terms[rng.integers(len(terms))]: -0.3}
        for name, terms in TERMS.items()
    }

    class Shaped(adnn.Model):
        state = tuple(rng.permutation(list(SHAPES)).tolist())
        shapes = SHAPES
        initial = {name: {"normal": [0, 0.5]} for name in SHAPES}
        others: int = 3
        decay: float = 0.5

        def connect(self, net):
            thin = net.rng.normal(size=(net.neurons, self.others))
            return {
                "forth": net.rng.normal(size=(self.others, net.neurons)),
                "back": sparse.csr_array(thin * (net.rng.random(thin.shape) < 0.2)),
                "among": net.rng.normal(size=(self.others, self.others)),
            }

        def setup(self, net):
            return {"drawn": self.decay * net.rng.normal(size=net.weights["forth"].shape)}

        def output(self, *state):
            s = SimpleNamespace(**dict(zip(self.state, state, strict=True)))
            return adnn.sigmoid(s.u * s.g + s.w @ s.u)

        def step(self, net, x, *state):
            variables = dict(zip(self.state, state, strict=True))
            s = SimpleNamespace(model=self, net=net, x=x, **variables)
            return tuple(
                self.decay * old + np.sin(sum(k * term(s) for term, k in chosen[name].items()))
                for name, old in variables.items()
            )

        def observe(self, net, x, *state):
            w, i = state[self.state.index("w")], state[self.state.index("i")]
            return {"asymmetry": ((w - w.T) ** 2).mean() + i[0]}

    return Shaped


def on_numpy(cls, network, cue):
    """The step as a function of one state vector, and the observable as another."""
    system, model = network.system(cue), cls()
    vars(model).update(network.parameters)
    net = SimpleNamespace(
        weights=network.weights,
        patterns=2.0 * network.stored.values - 1,
        cue=network.run(cue, 1).cue.values * 1.0,
        rng=adnn.base.streams.generator(0, "setup", 0),
    )
    vars(model).update(model.setup(net))

    def arguments(vector):
        variables = system.unpack(vector)
        state = [variables[name] for name in cls.state]
        net.delayed = lambda value, lag: variables["u_lag1"]
        return net, model.output(*state), *state

    def step(vector):
        following = dict(zip(cls.state, model.step(*arguments(vector)), strict=True))
        if "u_lag1" in system.variables:
            following["u_lag1"] = system.unpack(vector)["u"]
        return np.concatenate([np.ravel(following[name]) for name in system.variables])

    return step, lambda vector: model.observe(*arguments(vector))["asymmetry"]

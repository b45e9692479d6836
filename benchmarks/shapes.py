"""A plastic network and two populations against JAX, on one core (Linux only).

    uv run --extra peers python benchmarks/shapes.py

adnn runs the examples' classes at chaotic parameters: one run by `Network.lyapunov`, and one and 64
by a whole `adnn.sweep`, which also draws the weights, labels the runs and makes a Dataset. JAX
gets the same equations, starts and warm-up in a jit-compiled scan, and its fastest form and batch
size counts. No ratio is printed unless the exponents agree.
"""

import timing  # isort: skip

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import adnn
from adnn.api.config import make_study
from adnn.models.variants import load_variant
from adnn.study.cost import box_seconds

jax.config.update("jax_enable_x64", True)

EXAMPLES = Path(__file__).parents[1] / "examples"
TRANSIENT, WARM_UP, STEPS = 5000, 1000, 2000  # the defaults


def plastic(weights, g, state):
    h, w = state
    x = jnp.tanh(h)
    return g * (weights @ x) + w @ x, 0.9 * w + jnp.outer(0.1 * x / len(x), x)


def balanced(w, g, state):
    e, i = map(jnp.tanh, state)
    return g * (w["ee"] @ e - w["ei"] @ i), g * (w["ie"] @ e - w["ii"] @ i)


def by_jvp(step, state, vector):
    return jax.jvp(step, (state,), (vector,))


def by_one_product(step, state, vector):
    """The state and the vector go through each matrix together."""
    weights, g = step.args
    x, dx = jax.jvp(lambda both: jnp.tanh(jnp.concatenate(both)), (state,), (vector,))
    both = g * (jnp.stack([x, dx]) @ weights["all"].T)
    return tuple(tuple(jnp.split(one, [len(state[0])])) for one in both)


def exponent(equations, linearised, weights, g, state):
    step = partial(equations, weights, g)

    def with_vector(carry, _):
        state, vector = linearised(step, *carry)
        length = jnp.sqrt(sum(jnp.vdot(part, part) for part in vector))
        return (state, tuple(part * (1 / length) for part in vector)), jnp.log(length)

    state, _ = jax.lax.scan(lambda s, _: (step(s), None), state, length=TRANSIENT - WARM_UP)
    vector = tuple(jnp.cos(jnp.arange(part.size)).reshape(part.shape) for part in state)
    _, growth = jax.lax.scan(with_vector, (state, vector), length=WARM_UP + STEPS)
    return growth[WARM_UP:].mean()


def peers(equations, forms, weights, gains, state):
    """A function for each form and batch size, which gives the exponents at all gains."""
    for form in forms:
        one = partial(exponent, equations, form)
        for batch in sorted({1, min(8, len(gains)), len(gains)}):
            program = jax.jit(one if batch == 1 else jax.vmap(one, (None, 0, None)))
            parts = gains if batch == 1 else gains.reshape(-1, batch)
            yield lambda p=program, parts=parts: np.ravel([p(weights, g, state) for g in parts])


def compare(name, variant, equations, forms, gain, **keys):
    variant = load_variant(f"{EXAMPLES}/{variant}")
    network = adnn.Network(variant=variant, g=gain, **keys)
    weights, first = network.weights, network.run(steps=1).isel(time=0)
    if isinstance(weights, dict):
        rows = [[weights[row + "e"], -weights[row + "i"]] for row in "ei"]
        weights = weights | {"all": np.block(rows)}
    weights = jax.tree.map(jnp.asarray, weights)
    state = tuple(jnp.asarray(first[variable].values) for variable in variant.cls.state)
    window = {"transient": TRANSIENT, "warm_up": WARM_UP, "steps": STEPS}
    for runs in (1, 64):
        gains = gain * np.linspace(1, 1.2, runs)
        ours = partial(adnn.sweep, variant=variant, g=gains, threads=1, **window, **keys)
        routes = {"sweep": lambda ours=ours: ours().lyapunov}
        if runs == 1:
            routes = {"lyapunov": partial(network.lyapunov, **window)} | routes
        functions = [*routes.values(), *peers(equations, forms, weights, gains, state)]
        timing.best_times(*functions, rounds=1)  # This compiles them.
        times, results = timing.best_times(*functions, rounds=5 if runs == 1 else 1)
        assert np.ptp([np.mean(result) for result in results]) < 0.02, "the exponents differ"
        study = make_study(variant=variant, g=gains, **window, **keys)
        planned = box_seconds(study.designs[0], study.box(study.designs[0]))
        over_real = {"lyapunov": "", "sweep": f"{planned / times[len(routes) - 1]:.1f}"}
        times *= 1e6 / (runs * (TRANSIENT + STEPS))
        peer = times[len(routes) :].min()
        for route, own in zip(routes, times, strict=False):
            shown = f"{own:.3g}", f"{peer:.3g}", f"**{peer / own:.2f}**", over_real[route]
            timing.row(name, f"{runs}, by `{route}`", *shown)


if __name__ == "__main__":
    timing.header(
        "Network", "Runs", "adnn, µs per run and step", "JAX", "Ratio", "Planned over real time"
    )
    compare(
        "100 plastic neurons", "plasticity/models.py:Plastic", plastic, [by_jvp], 3, neurons=100
    )
    both_forms = [by_jvp, by_one_product]
    compare(
        "400 and 100 neurons",
        "populations/models.py:Balanced",
        balanced,
        both_forms,
        1,
        neurons=400,
    )

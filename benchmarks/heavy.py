"""The jobs that take researchers hours, against NumPy and JAX on one core (Linux only).

    uv run --extra peers python benchmarks/heavy.py [--tiny]

adnn is timed through `adnn.sweep`, with all that it does besides stepping, and the peers on their
loops alone. Compiling is left out for both. There is no transient, so that every step of every
program carries tangent vectors. No ratio is printed unless the exponents agree. Times are µs per
run and step.
"""

import timing  # isort: skip

import argparse
from functools import partial
from typing import NamedTuple

import connections
import jax
import jax.numpy as jnp
import numpy as np

import adnn
from adnn.api.config import make_study
from adnn.study.batches import batches
from adnn.study.cost import box_seconds

GAIN = 2.0


class RandomNetwork(adnn.Model):
    state = ("h",)
    initial = {"h": {"normal": [0, 1]}}

    def step(self, net, h):
        return (GAIN * (net.weights @ np.tanh(h)),)


class Workload(NamedTuple):
    keys: dict  # of adnn.sweep
    # By the row's name, the NumPy and the JAX program, which give exponents. The first pair takes
    # the usual method, and any other a shortcut.
    peers: dict


def spectrum_step(every, xp, weights, state):
    """That many steps of all runs' tangent vectors, and then LAPACK's QR."""
    h, vectors, growth = state
    for _ in range(every):
        x = xp.tanh(h)
        h, vectors = x @ weights.T, weights @ ((1 - x * x)[..., None] * vectors)
    vectors, triangle = xp.linalg.qr(vectors)
    return h, vectors, growth + xp.log(abs(xp.diagonal(triangle, axis1=-2, axis2=-1)))


def largest_step(xp, weights, state):
    h, vector, growth = state
    x = xp.tanh(h)
    h, vector = weights @ x, weights @ ((1 - x * x) * vector)
    length = xp.linalg.norm(vector)
    return h, vector / length, growth + xp.log(length)


def both_peers(step, turns, steps, weights, start):
    """A Python loop over NumPy, and JAX's compiled loop."""

    def with_numpy():
        state = start
        for _ in range(turns):
            state = step(np, weights, state)
        return state[-1] / steps

    def loop(weights, start):
        return jax.lax.fori_loop(0, turns, lambda _, s: step(jnp, weights, s), start)[-1]

    given = jax.device_put((weights, start))
    compiled = jax.jit(loop).lower(*given).compile()
    return with_numpy, lambda: np.asarray(compiled(*given)) / steps


def runs_of(keys):
    """A study's runs, so that the peers can begin where they do."""
    study = make_study(**keys | {"steps": 1})
    (batch,) = batches(study.designs[0], study.box(study.designs[0]))
    return batch.runs


def random_network(neurons, steps, **keys):
    weights = np.random.default_rng(0).normal(size=(neurons, neurons)) / np.sqrt(neurons)
    keys |= {"variant": RandomNetwork, "weights": weights, "transient": 0, "steps": steps}
    return GAIN * weights, keys


def spectrum(neurons, runs, steps):
    weights, keys = random_network(neurons, steps, exponents="all", trials=runs)
    h = runs_of(keys).start
    start = h, np.tile(np.eye(neurons), (runs, 1, 1)), 0 * h
    name = f"All exponents, N {neurons}" + f", {runs} runs" * (runs > 1)
    peers = {
        row: both_peers(partial(spectrum_step, every), steps // every, steps, weights, start)
        for row, every in {name: 1, "Peers' QR every second step": 2}.items()
    }
    return Workload(keys, peers)


def largest(neurons, steps):
    weights, keys = random_network(neurons, steps)
    h, vector = runs_of(keys).start[0], np.random.default_rng(1).normal(size=neurons)
    start = h, vector / np.linalg.norm(vector), np.zeros(1)
    peers = both_peers(largest_step, steps, steps, weights, start)
    return Workload(keys, {f"Largest exponent, N {neurons:,}": peers})


def many_patterns(neurons, patterns, count, steps):
    stored = np.random.default_rng(0).integers(0, 2, (patterns, neurons))
    keys = {"stored": stored, "variant": "adnn", "stimuli": ["rest"], "start": "random"}
    keys |= {"trials": count, "transient": 0, "steps": steps}
    sigma = 2.0 * stored - 1
    layouts = [
        (lambda factors, both: factors[0] @ (factors[1] @ both), 0, (sigma.T / patterns, sigma)),
        (lambda factors, both: (both @ factors[0]) @ factors[1], 1, (sigma.T, sigma / patterns)),
    ]

    def fastest(program):
        forms = [program(*layout) for layout in layouts]
        run, _ = connections.fastest(forms, runs_of(keys), [count], steps)
        return lambda: np.reshape(run()[-2], (-1, 1)) / steps

    peers = fastest(connections.numpy_program), fastest(connections.jax_program)
    return Workload(keys, {f"{count} AdNN runs, N {neurons:,}, p {patterns}": peers})


def check(found, expected, steps):
    """Chaos parts the orbits, so the spectra agree only within the scatter of so many steps."""
    ours = expected.lyapunov.values.reshape(-1, np.shape(found)[-1]).mean(axis=0)
    theirs = -np.sort(-np.atleast_2d(found)).mean(axis=0)
    if not np.median(np.abs(ours - theirs)) < 0.5 / np.sqrt(steps):
        raise SystemExit(f"a peer's exponents are {theirs}, and adnn's {ours}")


def compare(work, rounds):
    sweep, steps = partial(adnn.sweep, **work.keys), work.keys["steps"]
    sweep(threads=1, steps=2, transient=0)
    programs = [program for pair in work.peers.values() for program in pair]
    times, (runs, *found) = timing.best_times(partial(sweep, threads=1), *programs, rounds=rounds)
    own, *theirs = 1e6 * times / steps / runs.regime.size
    for exponents in found:
        check(exponents, runs, steps)
    with timing.two_cores():
        (shared,), (again,) = timing.best_times(partial(sweep, threads=2), rounds=rounds)
    if not again.identical(runs):
        raise SystemExit("two threads gave other results than one")
    study = make_study(**work.keys)
    planned = box_seconds(study.designs[0], study.box(study.designs[0]))
    more = f"{times[0] / shared:.1f}", f"{planned / times[0]:.1f}"
    for name, pair in zip(work.peers, np.reshape(theirs, (-1, 2)), strict=True):
        cells = (f"{time:,.{1 if time < 100 else 0}f}" for time in (own, *pair))
        timing.row(name, *cells, f"**{pair.min() / own:.2f}**", *more)
        more = "", ""


WORKLOADS = [
    partial(spectrum, 100, 1, 4000),
    partial(spectrum, 400, 1, 300),
    partial(spectrum, 400, 8, 100),
    partial(largest, 2000, 2000),
    partial(many_patterns, 1024, 128, 64, 2000),
]
TINY = [
    partial(spectrum, 40, 2, 100),
    partial(largest, 100, 100),
    partial(many_patterns, 64, 16, 8, 100),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tiny", action="store_true", help="only check that everything runs")
    parser.add_argument("--rounds", type=int, default=2, help="of which the best counts")
    given = parser.parse_args()
    columns = "Ratio to the faster", "Gain from two threads", "Planned over real time"
    timing.header("Workload", "adnn", "NumPy", "JAX", *columns)
    for make in TINY if given.tiny else WORKLOADS:
        compare(make(), given.rounds)

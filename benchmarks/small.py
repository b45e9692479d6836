"""Planes of small maps, flows and lattices against JAX, on one core (Linux only).

    uv run --extra peers python benchmarks/small.py [--only NAME]

adnn's time is that of a whole `adnn.sweep`, with 5,000 + 2,000 steps, the largest exponent, and the
checks of its labels. JAX gets the same equations and warm-up in a jit + vmap loop, and its fastest
batch size and unrolling count. No ratio is printed unless the exponents agree.

To label a run, adnn may step it on after its window, which JAX does not do. The column *Steps* is
the factor by which that multiplies the steps, and *Per step* is the ratio for equally many.
"""

import timing  # isort: skip

import argparse
from contextlib import ExitStack
from functools import partial
from itertools import product
from unittest.mock import patch

import jax
import jax.numpy as jnp
import numpy as np
from small_models import PLANES

import adnn
from adnn.api.config import make_study
from adnn.engine.window import Window
from adnn.measures.labels import limit_cycles, steadiness
from adnn.study.batches import batches
from adnn.study.cost import box_seconds

jax.config.update("jax_enable_x64", True)
TRANSIENT, WARM_UP, STEPS = 5000, 1000, 2000


def step_of(plane, p, q):
    def rates(state, slopes=None, share=0):
        if slopes is not None:
            state = [x + share * plane.dt * k for x, k in zip(state, slopes, strict=True)]
        return plane.equations(jnp, p, q, *state)

    def runge_kutta(state):
        first = rates(state)
        second = rates(state, first, 0.5)
        third = rates(state, second, 0.5)
        stages = zip(state, first, second, third, rates(state, third, 1), strict=True)
        return tuple(x + plane.dt / 6 * (a + 2 * (b + c) + d) for x, a, b, c, d in stages)

    return rates if plane.dt is None else runge_kutta


def exponent(plane, start, unroll, p, q):
    step = step_of(plane, p, q)

    def with_vector(_, carry):
        state, vector, growth = carry
        state, vector = jax.jvp(step, (state,), (vector,))
        length = jnp.sqrt(sum(jnp.sum(part * part) for part in vector))
        return state, tuple(part * (1 / length) for part in vector), growth + jnp.log(length)

    def repeat(count, body, carry):
        return jax.lax.fori_loop(0, count, body, carry, unroll=unroll)

    state = tuple(jnp.squeeze(part) for part in np.split(start, len(plane.start)))
    state = repeat(TRANSIENT - WARM_UP, lambda _, state: step(state), state)
    vector = tuple(jnp.cos(1.0 + jnp.arange(part.size)).reshape(part.shape) for part in state)
    state, vector, _ = repeat(WARM_UP, with_vector, (state, vector, 0.0))
    return repeat(STEPS, with_vector, (state, vector, 0.0))[2] / STEPS / (plane.dt or 1)


def fastest_jax(plane, start):
    """A function that gives the exponents at all points."""
    points = np.reshape(np.meshgrid(plane.p, plane.q, indexing="ij"), (2, -1))

    def in_batches(program, batch, points):
        return np.concatenate(
            [program(*part) for part in np.split(points, points[0].size / batch, 1)]
        )

    sizes = (256, 2304 if len(plane.p) % 48 == 0 else 1024) if plane.neurons == 1 else (4, 16)
    forms = [
        partial(in_batches, jax.jit(jax.vmap(partial(exponent, plane, start, unroll))), batch)
        for unroll, batch in product((1, 4), sizes)
    ]
    trials = [partial(form, points[:, : max(sizes)]) for form in forms]
    return partial(forms[np.argmin(timing.best_times(*trials)[0])], points)


def further_steps(sweep):
    """How many steps a sweep takes after its windows, to label its runs."""
    counts = []

    def count(function, steps_in):
        def counting(*arguments, **keys):
            found = function(*arguments, **keys)
            counts.append(steps_in(found, *arguments))
            return found

        return counting

    def of_window(later, *_):
        return later.outcome["stepped"].sum()

    def of_all_runs(_, prepared, steps, *__):
        return len(prepared.packed.runs) * steps

    with ExitStack() as stack:
        for owner, name, steps_in in (
            (Window, "run_on", of_window),
            (Window, "try_again", of_window),
            (steadiness, "compare_halves", of_all_runs),
            (limit_cycles, "find_returns", of_all_runs),
        ):
            stack.enter_context(patch.object(owner, name, count(getattr(owner, name), steps_in)))
        sweep()
    return sum(counts)


def compare(plane):
    keys = plane.keys
    sweep = partial(adnn.sweep, **keys)
    further = further_steps(sweep)
    study = make_study(**{name: value for name, value in keys.items() if name != "threads"})
    design, box = study.designs[0], study.box(study.designs[0])
    peer = fastest_jax(plane, next(batches(design, box)).runs.start[0])
    times, (runs, theirs) = timing.best_times(sweep, peer, rounds=5)
    ours = runs.lyapunov.squeeze().transpose("p", "q").values.ravel()
    both = np.isfinite(ours) & np.isfinite(theirs)
    # Rounding parts chaotic orbits, so the exponents agree only within their errors. In a lattice
    # it also sends some runs to other attractors.
    allowed = 5 * runs.lyapunov_error.squeeze().transpose("p", "q").values.ravel() + 1e-3
    if np.mean((np.abs(ours - theirs) <= allowed)[both]) < 0.8:
        raise SystemExit(f"{plane.name}: JAX has other exponents than adnn")

    steps = runs.regime.size * (TRANSIENT + STEPS)
    ratio, more = times[1] / times[0], 1 + further / steps
    planned = box_seconds(design, box)
    timing.row(
        f"{plane.name}, {len(plane.p)} × {len(plane.q)}",
        *(f"{time:.3g}" for time in 1e9 * times / steps),
        f"**{ratio:.1f}**",
        f"{more:.2f}",
        f"**{ratio * more:.1f}**",
        f"{planned / times[0]:.1f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="a part of the workloads' names")
    only = parser.parse_args().only
    columns = "adnn, ns per step", "JAX", "Ratio", "Steps", "Per step", "Planned over real time"
    timing.header("Plane", *columns)
    for plane in PLANES:
        if only in plane.name:
            compare(plane)

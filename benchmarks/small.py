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
import lyapax
import numba
import numpy as np
from pynamicalsys import ContinuousDynamicalSystem
from small_models import PLANES

import adnn
from adnn.api.config import make_study
from adnn.engine.window import Window
from adnn.measures.labels import limit_cycles, steadiness
from adnn.study.batches import batches
from adnn.study.cost import box_seconds, running_on_seconds

jax.config.update("jax_enable_x64", True)
TRANSIENT, WARM_UP, STEPS = 5000, 1000, 2000
HENON, _, LORENZ, *_ = PLANES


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

    def of_search(returns, _, steps, *__):  # It ends half way for a run that has not returned.
        return np.where(returns.made > 0, steps, steps // 2).sum()

    with ExitStack() as stack:
        for owner, name, steps_in in (
            (Window, "run_on", of_window),
            (Window, "try_again", of_window),
            (steadiness, "compare_halves", of_all_runs),
            (limit_cycles, "find_returns", of_search),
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
        f"{planned / times[0]:.1f} to {(planned + running_on_seconds(design, box)) / times[0]:.1f}",
    )


def short_runs():
    axes = {"p": np.linspace(1, 1.4, 500), "q": np.linspace(0.1, 0.3, 500)}
    sweep = partial(adnn.sweep, **HENON.keys | axes | {"transient": 200, "steps": 200})
    more = 1 + further_steps(sweep) / (250_000 * 400)
    (seconds,), _ = timing.best_times(sweep, rounds=5)
    each = 1e6 * seconds / 250_000
    result = f"{each:.1f} µs, or {each / more:.1f} µs for each 400 steps that are taken"
    timing.row("A Hénon run of 200 + 200 steps, in a 500 × 500 plane", result)


@numba.njit
def henon_exponent(a, b, steps):
    x = y = 0.1
    dx, dy, growth = 1.0, 0.0, 0.0
    for _ in range(steps):
        x, y, dx, dy = 1 - a * x * x + y, b * x, dy - 2 * a * x * dx, b * dx
        length = np.sqrt(dx * dx + dy * dy)
        dx, dy, growth = dx / length, dy / length, growth + np.log(length)
    return growth / steps


def long_run():
    keys = HENON.keys | {"p": 1.4, "q": 0.3, "steps": 50_000_000}
    both = partial(adnn.sweep, **keys), partial(henon_exponent, 1.4, 0.3, keys["steps"])
    times, (runs, exponent) = timing.best_times(*both, rounds=4)
    if abs(runs.lyapunov.item() - exponent) > 1e-3:
        raise SystemExit("the numba loop has another exponent than adnn")
    result = f"{times[0] / times[1]:.2f} times as long"
    timing.row("One long Hénon run, against a plain numba loop", result)


def own_measure():
    def nothing(orbit):
        return 0

    sweep = partial(adnn.sweep, **HENON.keys | {"p": HENON.p[::4], "q": HENON.q[::4]})
    times, (runs, _) = timing.best_times(partial(sweep, measures=[nothing]), sweep)
    result = f"{1e3 * (times[0] - times[1]) / runs.regime.size:.2f} ms per run"
    timing.row("A measure of your own that does nothing, on the Hénon map", result)


@numba.njit
def lorenz_rates(time, state, parameters):
    (x, y, z), (rho, sigma) = state, parameters
    return np.array([sigma * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z])


@numba.njit
def lorenz_jacobian(time, state, parameters):
    (x, y, z), (rho, sigma) = state, parameters
    return np.array([[-sigma, sigma, 0], [rho - z, -1, -x], [y, x, -8 / 3]])


def spectra():
    """lyapax may orthonormalise at every tenth step only, and both peers run a sample."""
    keys = LORENZ.keys | {"exponents": 3}
    rho, sigma = (one.ravel() for one in np.meshgrid(LORENZ.p, LORENZ.q, indexing="ij"))
    start, dt = np.array(LORENZ.start, float), LORENZ.dt

    def by_lyapax(every, rho, sigma):
        step = step_of(LORENZ, rho, sigma)
        window = {"t_transient": TRANSIENT * dt, "renorm_every": every}
        return lyapax.lyapunov_spectrum(
            lambda state: jnp.stack(step(state)), start, dt, STEPS, **window
        ).exponents

    system = ContinuousDynamicalSystem(
        equations_of_motion=lorenz_rates,
        jacobian=lorenz_jacobian,
        system_dimension=3,
        number_of_parameters=2,
    )
    system.integrator("rk4", time_step=dt)

    def by_pynamicalsys(rho, sigma):
        window = {"total_time": (TRANSIENT + STEPS) * dt, "transient_time": TRANSIENT * dt}
        return [system.lyapunov(start, parameters=one, **window) for one in np.c_[rho, sigma]]

    programs = [jax.jit(jax.vmap(partial(by_lyapax, every))) for every in (1, 10)]
    strides = [16, 16, 256]
    peers = [
        lambda run=run, stride=stride: np.asarray(run(rho[::stride], sigma[::stride]))
        for run, stride in zip([*programs, by_pynamicalsys], strides, strict=True)
    ]
    times, (runs, *found) = timing.best_times(partial(adnn.sweep, **keys), *peers)
    ours = runs.lyapunov.squeeze().transpose("p", "q", ...).values.reshape(-1, 3)
    for theirs, stride in zip(found, strides, strict=True):
        if np.abs(np.median(theirs - ours[::stride], axis=0)).max() > 0.2:
            raise SystemExit("a peer has other spectra than adnn")
    ratios = ", ".join(f"{ratio:,.1f}" for ratio in times[1:] * strides / times[0])
    peers = "lyapax, lyapax with a QR at every tenth step, and pynamicalsys"
    timing.row(f"The Lorenz system's spectra, against {peers}", f"{ratios} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="a part of the workloads' names")
    only = parser.parse_args().only
    columns = "adnn, ns per step", "JAX", "Ratio", "Steps", "Per step", "Planned over real time"
    timing.header("Plane", *columns)
    for plane in PLANES:
        if only in plane.name:
            compare(plane)
    timing.header("Also", "Result")
    for other in (short_runs, long_run, own_measure, spectra):
        if only in other.__name__:
            other()

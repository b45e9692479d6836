"""The benchmark's work, written for other tools: hits and exponents of a batch of runs."""

from dataclasses import dataclass
from functools import cache, partial

import jax
import jax.numpy as jnp
import lyapynov
import numba
import numpy as np
from pynamicalsys import DiscreteDynamicalSystem

jax.config.update("jax_enable_x64", True)

K_F, EPSILON, GAIN = 0.2, 0.015, 6.0


@dataclass
class Work:
    """Runs of one Hebbian network. With `shared`, the last neuron is the global one."""

    stored: np.ndarray
    shared: bool
    transient: int
    steps: int
    cue: np.ndarray  # (run, neuron)
    start: np.ndarray  # (run, 3, neuron): eta, xi, x
    k_r: np.ndarray
    alpha: np.ndarray
    a: np.ndarray

    def __len__(self):
        return len(self.cue)

    def take(self, runs):
        per_run = (self.cue, self.start, self.k_r, self.alpha, self.a)
        fixed = (self.stored, self.shared, self.transient, self.steps)
        return Work(*fixed, *(values[runs] for values in per_run))

    @property
    def sigma(self):
        return 2.0 * self.stored - 1

    @property
    def drive(self):
        return self.a[:, None] + GAIN * self.cue


def _step(xp, feedback, shared, drive, k_r, alpha, state):
    """One low-rank step of the orbit and a tangent vector, along the last axis.

    The tangent is carried with the factor that normalises it, which saves a pass.
    """
    eta, xi, x, d_eta, d_xi, scale = state
    dx = x * (1 - x) * (d_eta + d_xi) * (scale / EPSILON)
    if shared:
        eta, xi, d_eta, d_xi = (part[..., -1:] for part in (eta, xi, d_eta, d_xi))
    fed, d_fed = feedback(x, dx)
    eta, d_eta = K_F * eta + fed, K_F * scale * d_eta + d_fed
    xi, d_xi = k_r * xi - alpha * x + drive, k_r * scale * d_xi - alpha * dx
    scale = 1 / xp.sqrt((d_eta * d_eta + d_xi * d_xi).sum(-1, keepdims=True))
    return eta, xi, 1 / (1 + xp.exp((eta + xi) * (-1 / EPSILON))), d_eta, d_xi, scale


# Ways to write w x and w dx. Which one XLA compiles best depends on the topology and the CPU.
FORMS = {
    "plain": lambda sigma, *both: [(x @ sigma.T) @ (sigma / len(sigma)) for x in both],
    "stacked": lambda sigma, *both: (jnp.stack(both) @ sigma.T) @ (sigma / len(sigma)),
    "unrolled": lambda sigma, *both: [
        sum(overlap * row for overlap, row in zip(sigma @ x, sigma / len(sigma), strict=True))
        for x in both
    ],
}


def _tangent(neurons):
    vector = np.random.default_rng(0).normal(size=(2, neurons))
    return vector / np.linalg.norm(vector)


@cache
def _jax_program(form, shared, transient, steps):
    def one_run(sigma, tangent, drive, k_r, alpha, start):
        def advance(state):
            return _step(jnp, partial(FORMS[form], sigma), shared, drive, k_r, alpha, state)

        def measured(_, carry):
            state, growth, hits = carry
            state = advance(state)
            overlap = sigma @ jnp.where(state[2] > 0.5, 1.0, -1.0)
            return state, growth - jnp.log(state[-1][0]), hits + (overlap == sigma.shape[1])

        state = (*start, *tangent, jnp.ones(1))
        state = jax.lax.fori_loop(0, transient, lambda _, state: advance(state), state)
        carry = (state, 0.0, jnp.zeros(len(sigma), jnp.int64))
        _, growth, hits = jax.lax.fori_loop(0, steps, measured, carry)
        return growth / steps, hits

    return jax.jit(jax.vmap(one_run, in_axes=(None, None, 0, 0, 0, 0)))


def run_jax(work, form, batch):
    """jit + vmap, `batch` runs at a time so that they stay in cache."""
    program = _jax_program(form, work.shared, work.transient, work.steps)
    tangent = _tangent(work.cue.shape[1])
    parts = []
    for first in range(0, len(work), batch):
        part = work.take(np.arange(first, first + batch) % len(work))
        parts.append(program(work.sigma, tangent, part.drive, part.k_r, part.alpha, part.start))
    return tuple(np.concatenate(values)[: len(work)] for values in zip(*parts, strict=True))


def run_numpy(work):
    sigma, drive = work.sigma, work.drive
    k_r, alpha = work.k_r[:, None], work.alpha[:, None]
    state = (*work.start.swapaxes(0, 1), *_tangent(sigma.shape[1]), 1.0)
    feedback = partial(FORMS["plain"], sigma)
    growth, hits = np.zeros(len(work)), np.zeros((len(work), len(sigma)), int)
    for t in range(work.transient + work.steps):
        with np.errstate(over="ignore"):
            state = _step(np, feedback, work.shared, drive, k_r, alpha, state)
        if t >= work.transient:
            growth -= np.log(state[-1][:, 0])
            hits += np.where(state[2] > 0.5, 1.0, -1.0) @ sigma.T == sigma.shape[1]
    return growth / work.steps, hits


# The general-purpose packages take a map of (eta, xi), its dense Jacobian, and a flat array of
# parameters: k_r, alpha, whether there is a global neuron, the drives, and the weights.


@numba.njit
def _unpack(state, parameters):
    n = len(state) // 2
    x = 1 / (1 + np.exp(-(state[:n] + state[n:]) / EPSILON))
    source = np.full(n, n - 1) if parameters[2] else np.arange(n)
    return n, x, source, parameters[3 : 3 + n], parameters[3 + n :].copy().reshape(n, n)


@numba.njit
def _map(state, parameters):
    n, x, source, drive, weights = _unpack(state, parameters)
    eta = K_F * state[source] + weights @ x
    return np.concatenate((eta, parameters[0] * state[n + source] - parameters[1] * x + drive))


@numba.njit
def _jacobian(state, parameters, *_):
    n, x, source, _, weights = _unpack(state, parameters)
    slope = x * (1 - x) / EPSILON
    matrix = np.zeros((2 * n, 2 * n))
    for i in range(n):
        for j in range(n):
            matrix[i, j] = matrix[i, n + j] = weights[i, j] * slope[j]
        matrix[n + i, i] = matrix[n + i, n + i] = -parameters[1] * slope[i]
        matrix[i, source[i]] += K_F
        matrix[n + i, n + source[i]] += parameters[0]
    return matrix


def _dense_runs(work):
    """Each run's state at t = 1 (x(0) is not a function of the state), and its parameters."""
    weights = work.sigma.T @ work.sigma / len(work.sigma)
    for (eta, xi, x), drive, k_r, alpha in zip(
        work.start, work.drive, work.k_r, work.alpha, strict=True
    ):
        if work.shared:
            eta, xi = eta[-1], xi[-1]
        state = np.concatenate((K_F * eta + weights @ x, k_r * xi - alpha * x + drive))
        yield state, np.concatenate(([k_r, alpha, work.shared], drive, weights.ravel()))


def run_pynamicalsys(work, exponents):
    spectra = []
    for state, parameters in _dense_runs(work):
        system = DiscreteDynamicalSystem(
            mapping=_map,
            jacobian=_jacobian,
            system_dimension=len(state),
            number_of_parameters=len(parameters),
        )
        spectra.append(
            system.lyapunov(
                state,
                work.transient + work.steps - 1,
                parameters=parameters,
                transient_time=work.transient - 1,
                num_exponents=exponents,
            )
        )
    return np.reshape(spectra, (len(work), exponents))


def run_lyapynov(work):
    exponents = []
    for state, parameters in _dense_runs(work):
        system = lyapynov.DiscreteDS(
            state,
            0,
            lambda state, _, parameters=parameters: _map(state, parameters),
            lambda state, _, parameters=parameters: _jacobian(state, parameters),
        )
        exponents.append(lyapynov.mLCE(system, work.transient - 1, work.steps, False))
    return np.array(exponents)

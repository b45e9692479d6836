"""The working memory of LANES runs that step together, and how a run is put into a lane."""

from typing import NamedTuple

import numpy as np

from adnn.dynamics.classes import Classes
from adnn.dynamics.jit import helper
from adnn.dynamics.runs import ETA, XI, Runs, X
from adnn.dynamics.simd import lane_zeros

K_F, K_R, ALPHA, STEEPNESS = range(4)
GROUP = 4  # Rows of the basis that one pass keeps in registers.


class Block(NamedTuple):
    """Every array ends in a lane axis, and has a row per class of neurons.

    A lane with fewer classes than its neighbours is padded with copies of class 0 that have no
    members. They add exact zeros to every sum, so a run never feels its neighbours.
    """

    shared: bool
    constants: np.ndarray  # (K_F .. STEEPNESS,)
    members: np.ndarray  # (class,)
    neuron: np.ndarray  # (class,): one of the members
    drive: np.ndarray  # (class,)
    basis: np.ndarray  # (rank / GROUP, GROUP * class)
    coupling: np.ndarray  # (rank,)
    offset: np.ndarray  # (rank,)
    field: np.ndarray  # (rank,), scratch
    eta: np.ndarray  # (1 + tangents, class): the orbit, then its tangent vectors
    xi: np.ndarray
    x: np.ndarray  # (2, class): the orbit's, and scratch
    slope: np.ndarray  # (class,): dx / d(eta + xi)
    scale: np.ndarray  # (1 + tangents,): 1 / a tangent's length, or 0 once it has collapsed
    # The growth of each tangent vector, then of a difference within each class, as a running
    # product mantissa * 2 ** power that can neither overflow nor underflow.
    mantissa: np.ndarray
    power: np.ndarray


def new_block(runs: Runs, classes: Classes, tangents: int) -> Block:
    width = int(classes.sizes.max())
    groups = -(-runs.basis.shape[1] // GROUP)
    return Block(
        shared=runs.shared,
        constants=lane_zeros(4),
        members=lane_zeros(width),
        neuron=lane_zeros(width, dtype=np.int64),
        drive=lane_zeros(width),
        basis=lane_zeros(groups, GROUP * width),
        coupling=lane_zeros(GROUP * groups),
        offset=lane_zeros(GROUP * groups),
        field=lane_zeros(GROUP * groups),
        eta=lane_zeros(1 + tangents, width),
        xi=lane_zeros(1 + tangents, width),
        x=lane_zeros(2, width),
        slope=lane_zeros(width),
        scale=lane_zeros(1 + tangents),
        mantissa=lane_zeros(tangents + width),
        power=lane_zeros(tangents + width, dtype=np.int64),
    )


@helper
def load_run(block: Block, lane: int, runs: Runs, classes: Classes, run: int) -> None:
    """Put a run's start into a lane. Its tangent vectors are left collapsed."""
    label = classes.label[run]
    start, basis = runs.start[runs.start_index[run]], runs.basis[runs.basis_index[run]]
    block.constants[K_F, lane] = runs.k_f[run]
    block.constants[K_R, lane] = runs.k_r[run]
    block.constants[ALPHA, lane] = runs.alpha[run]
    block.constants[STEEPNESS, lane] = 1 / runs.epsilon[run]
    for c in range(len(block.members)):
        block.members[c, lane] = 0
    for i in range(len(label)):
        block.members[label[i], lane] += 1
        block.neuron[label[i], lane] = i
    for s in range(len(basis)):
        block.coupling[s, lane] = runs.coupling[run, s]
        block.offset[s, lane] = runs.offset[run, s]
    for c in range(len(block.members)):
        i = block.neuron[c if c < classes.sizes[run] else 0, lane]
        block.drive[c, lane] = runs.drive[run, i]
        block.eta[0, c, lane] = start[ETA, i]
        block.xi[0, c, lane] = start[XI, i]
        block.x[0, c, lane] = start[X, i]
        block.slope[c, lane] = start[X, i] * (1 - start[X, i]) / runs.epsilon[run]
        for s in range(len(basis)):
            block.basis[s // GROUP, GROUP * c + s % GROUP, lane] = basis[s, i]
        for v in range(1, len(block.eta)):
            block.eta[v, c, lane] = block.xi[v, c, lane] = 0
    for v in range(len(block.scale)):
        block.scale[v, lane] = 0


@helper
def _scatter(vector: int, row: int, part: int) -> float:
    """An entry of a fixed generic vector: in (-1, 1), and with no relation to the other entries."""
    bits = np.uint64((vector << 32) + 2 * row + part) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return float(bits >> np.uint64(11)) / 2.0**52 - 1


@helper
def _dot(block: Block, lane: int, size: int, u: int, v: int) -> float:
    total = 0.0
    for c in range(size):
        eta, xi = block.eta[:, c, lane], block.xi[:, c, lane]
        total += block.members[c, lane] * (eta[u] * eta[v] + xi[u] * xi[v])
    return total


@helper
def seed_tangents(block: Block, lane: int, size: int) -> None:
    """Replace each collapsed tangent vector by a generic one, orthogonal to the others."""
    tangents = min(len(block.eta) - 1, 2 * size)
    for v in range(1, 1 + tangents):
        if block.scale[v, lane] > 0:
            continue
        for c in range(len(block.members)):
            block.eta[v, c, lane] = _scatter(v, c if c < size else 0, 0)
            block.xi[v, c, lane] = _scatter(v, c if c < size else 0, 1)
        for u in range(1, 1 + tangents):
            if block.scale[u, lane] > 0:
                share = _dot(block, lane, size, u, v) * block.scale[u, lane] ** 2
                for c in range(len(block.members)):
                    block.eta[v, c, lane] -= share * block.eta[u, c, lane]
                    block.xi[v, c, lane] -= share * block.xi[u, c, lane]
        block.scale[v, lane] = 1 / np.sqrt(_dot(block, lane, size, v, v))


@helper
def shake_tangents(block: Block, lane: int, size: int) -> None:
    """Give every direction a small share in each tangent vector, and revive the collapsed ones.

    A chaotic transient can bury the direction that leads afterwards so deep in rounding that it
    would take thousands of steps to surface.
    """
    for v in range(1, len(block.eta)):
        if block.scale[v, lane] > 0:
            push = 1e-4 / block.scale[v, lane]
            for c in range(len(block.members)):
                block.eta[v, c, lane] += push * _scatter(v, c if c < size else 0, 0)
                block.xi[v, c, lane] += push * _scatter(v, c if c < size else 0, 1)
    seed_tangents(block, lane, size)


@helper
def take_growth(block: Block, row: int, lane: int) -> float:
    """The logarithm of a running product, which then starts again at 1."""
    mantissa, power = block.mantissa[row, lane], block.power[row, lane]
    block.mantissa[row, lane], block.power[row, lane] = 1, 0
    return np.log(mantissa) + power * np.log(2.0) if mantissa > 0 else -np.inf

"""A cycle's multipliers: the eigenvalues of the product of the Jacobians along it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from adnn.engine.system import System
from adnn.measures.bifurcations.shooting import jacobians

# A smaller growth may be rounding, as on the unit circle in a conservative map.
NEUTRAL = 1e-11
_TRIPS = 4  # round the cycle. They part multipliers whose moduli differ a thousandfold.
_PARTED = 1e-12  # the largest coupling that is left between two groups of directions


class Spectrum(NamedTuple):
    """The multipliers exp(growth + i angle), largest first. A flow's are those of one `dt`."""

    growth: np.ndarray
    angle: np.ndarray

    @property
    def unstable_directions(self) -> int:
        return int((self.growth > NEUTRAL).sum())


def spectrum_of(system: System, cycle: np.ndarray) -> Spectrum:
    blocks = jacobians(system, cycle)
    if not np.isfinite(blocks).all():  # The map has no derivative here.
        return Spectrum(*np.full((2, system.size), np.nan))
    if system.dt is not None:
        logarithms = np.linalg.eigvals(blocks[0]) * system.dt + 0j
    elif len(cycle) == 1:
        logarithms = _logarithms_of_product(blocks)
    else:
        logarithms = _logarithms_by_groups(blocks)
    order = np.lexsort((-logarithms.imag, -logarithms.real))
    return Spectrum(logarithms.real[order], logarithms.imag[order])


def _logarithms_by_groups(blocks: np.ndarray) -> np.ndarray:
    """The plain product would lose the small multipliers of a long cycle in rounding.

    So an orthonormal basis is carried round the cycle, which makes every factor triangular, and
    parts directions of unlike growth. Each group of like ones then has a harmless product of its
    own (Ding and Cvitanović, SIAM Journal on Applied Dynamical Systems 15, 1434, 2016).
    """
    size = blocks.shape[-1]
    basis, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))
    triangles = np.empty_like(blocks)
    for _ in range(_TRIPS):
        first = basis
        for phase, block in enumerate(blocks):
            basis, triangles[phase] = np.linalg.qr(block @ basis)
    turn = first.T @ basis
    cuts = [i for i in range(1, size) if np.abs(turn[i:, :i]).max() < _PARTED]
    groups = [slice(*ends) for ends in pairwise([0, *cuts, size])]
    return np.concatenate(
        [_logarithms_of_product(np.append(triangles[:, g, g], [turn[g, g]], 0)) for g in groups]
    )


def _logarithms_of_product(factors: np.ndarray) -> np.ndarray:
    """The complex logarithms of the eigenvalues. Powers of two are split off, against overflow."""
    product, powers = np.eye(factors.shape[-1]), 0
    for factor in factors:
        product = factor @ product
        power = int(np.frexp(np.abs(product).max())[1])
        product, powers = np.ldexp(product, -power), powers + power
    with np.errstate(divide="ignore"):
        return np.log(np.linalg.eigvals(product) + 0j) + powers * np.log(2)

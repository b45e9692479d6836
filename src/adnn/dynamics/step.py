"""One step of the map and of its tangent vectors, in all lanes at once.

`adnn.dynamics.dense` says the same in a few plain lines. Constant arguments are wrapped
in NumPy types, since numba would otherwise compile a function once for each literal value.
"""

import numpy as np

from adnn.dynamics.block import ALPHA, GROUP, K_F, K_R, STEEPNESS, Block
from adnn.dynamics.jit import inline
from adnn.dynamics.simd import (
    Vector,
    any_lane,
    fma,
    from_bits,
    load,
    magnitude,
    reals,
    root,
    store,
    to_bits,
    where,
)

SATURATION = 300.0  # Past this many epsilons from zero, x is 0 or 1 and its slope is 0.
# Added to tangent vectors at every step, so that no part of one dies out or turns subnormal.
FLOOR = 1e-150
COLLAPSED = 1e-280  # A squared length that holds little but the floor.
# A squared length, relative to the longest vector, below which orthogonalising leaves rounding.
UNRESOLVED = 1e-24

_ROUND = 1.5 * 2.0**52 + 1023  # Adding it leaves a biased integer in the low bits.
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1.4426950408889634, 0.6931471805599453, 2.3190468138462996e-17


@inline
def _squash(block: Block, width: int) -> None:
    """Set x = 1 / (1 + exp(-z)) for z = (eta + xi) / epsilon, and its slope, to a few last places.

    exp(-|z|) = 2^k exp(r) with |r| <= log(2) / 2, and exp(r) is its [6/6] Pade approximant
    (even + odd) / (even - odd), whose division is shared with the sigmoid's own. Three short
    loops keep the CPU's pipelines fuller than one long one.
    """
    x, slope, steepness = block.x, block.slope, load(block.constants, STEEPNESS)
    for c in range(width):
        z = (load(block.eta, (0, c)) + load(block.xi, (0, c))) * steepness
        store(x, (0, c), z)
        size = magnitude(z)
        bounded = where(size < SATURATION, size, SATURATION)
        biased = fma(bounded, -_LOG2_E, _ROUND)
        minus_k = _ROUND - biased
        store(slope, c, fma(minus_k, -_LN2_LOW, fma(minus_k, -_LN2_HIGH, bounded)))
        store(x, (1, c), where(size < SATURATION, from_bits(to_bits(biased) << 52), 0.0))
    for c in range(width):
        minus_r = load(slope, c)
        square = minus_r * minus_r
        even = fma(fma(square + 840.0, square, 75600.0), square, 665280.0)
        odd = fma(fma(square, 42.0, 10080.0), square, 332640.0) * minus_r
        store(x, (1, c), (even - odd) * load(x, (1, c)))
        store(slope, c, even + odd)
    for c in range(width):
        top = load(x, (1, c))
        tail = top / (top + load(slope, c))
        store(x, (0, c), where(load(x, (0, c)) > 0.0, 1.0 - tail, tail))
        store(slope, c, tail * (1.0 - tail) * steepness)


@inline
def _gather(block: Block, width: int, v: int, g: int, tangent: bool, first: bool) -> Vector:
    """Project x onto one group of the basis: the first half of the low-rank product.

    The loop waits on its running sums, so the first group's also advances xi, almost for free.
    It returns the sum of the new xi, or for a tangent vector of its squares.
    """
    basis, xi = block.basis, block.xi
    scale = load(block.scale, v) if tangent else reals(1.0)
    k_r, minus_alpha = load(block.constants, K_R) * scale, 0.0 - load(block.constants, ALPHA)
    of_global = load(xi, (v, 0))
    f0 = f1 = f2 = f3 = total = reals(0.0)
    for c in range(width):
        members, old = load(block.members, c), load(xi, (v, c))
        if first and tangent:
            x = (load(block.eta, (v, c)) + old) * scale * load(block.slope, c)
            store(block.x, (1, c), x)
        else:
            x = load(block.x, (int(tangent), c))
        if first:
            drive = reals(FLOOR) if tangent else load(block.drive, c)
            new = fma(minus_alpha, x, fma(k_r, of_global if block.shared else old, drive))
            store(xi, (v, c), new)
            total = fma(members, new * new if tangent else new, total)
        mass = members * x
        f0 = fma(load(basis, (g, GROUP * c)), mass, f0)
        f1 = fma(load(basis, (g, GROUP * c + 1)), mass, f1)
        f2 = fma(load(basis, (g, GROUP * c + 2)), mass, f2)
        f3 = fma(load(basis, (g, GROUP * c + 3)), mass, f3)
    _put_field(block, GROUP * g, f0, tangent)
    _put_field(block, GROUP * g + 1, f1, tangent)
    _put_field(block, GROUP * g + 2, f2, tangent)
    _put_field(block, GROUP * g + 3, f3, tangent)
    return total


@inline
def _put_field(block: Block, s: int, projection: Vector, tangent: bool) -> None:
    offset = reals(0.0) if tangent else load(block.offset, s)
    store(block.field, s, fma(load(block.coupling, s), projection, offset))


@inline
def _feed(block: Block, width: int, v: int, g: int, keep: Vector, shared: bool) -> Vector:
    """eta = keep * eta_b + basis . field, for one group. Return the sum of eta's squares."""
    basis, eta = block.basis, block.eta
    f0, f1 = load(block.field, GROUP * g), load(block.field, GROUP * g + 1)
    f2, f3 = load(block.field, GROUP * g + 2), load(block.field, GROUP * g + 3)
    of_global, total = load(eta, (v, 0)), reals(0.0)
    for c in range(width):
        value = keep * (of_global if shared else load(eta, (v, c)))
        value = fma(load(basis, (g, GROUP * c)), f0, value)
        value = fma(load(basis, (g, GROUP * c + 1)), f1, value)
        value = fma(load(basis, (g, GROUP * c + 2)), f2, value)
        value = fma(load(basis, (g, GROUP * c + 3)), f3, value)
        store(eta, (v, c), value)
        total = fma(load(block.members, c) * value, value, total)
    return total


@inline
def _propagate(block: Block, width: int, v: int, tangent: bool) -> Vector:
    """The linear part of the map, which a tangent vector shares, normalised on the way.

    Return a tangent's squared length, or the orbit's sum of xi.
    """
    keep = load(block.constants, K_F) * (load(block.scale, v) if tangent else reals(1.0))
    of_xi = _gather(block, width, v, np.int64(0), tangent, np.bool_(True))
    of_eta = _feed(block, width, v, np.int64(0), keep, block.shared)
    for g in range(1, len(block.basis)):
        _gather(block, width, v, g, tangent, np.bool_(False))
        of_eta = _feed(block, width, v, g, reals(1.0), np.bool_(False))
    return of_eta + of_xi if tangent else of_xi


@inline
def step_orbit(block: Block, width: int) -> Vector:
    """Advance the state, and return the sum of xi: a cheap first test for recurrence."""
    signature = _propagate(block, width, np.int64(0), np.bool_(False))
    _squash(block, width)
    return signature


@inline
def _grow(block: Block, row: int, factor: Vector) -> None:
    product = load(block.mantissa, row) * factor
    bits = to_bits(product)
    mantissa = from_bits((bits & (2**52 - 1)) | (1023 << 52))
    store(block.mantissa, row, where(product > 1e-300, mantissa, 0.0))
    store(block.power, row, load(block.power, row) + ((bits >> 52) - 1023))


@inline
def _dot(block: Block, width: int, u: int, v: int) -> Vector:
    of_eta = of_xi = reals(0.0)
    for c in range(width):
        members = load(block.members, c)
        of_eta = fma(members * load(block.eta, (u, c)), load(block.eta, (v, c)), of_eta)
        of_xi = fma(members * load(block.xi, (u, c)), load(block.xi, (v, c)), of_xi)
    return of_eta + of_xi


@inline
def step_tangents(block: Block, width: int) -> None:
    """Advance the tangent vectors by QR (modified Gram-Schmidt). Call it before `step_orbit`."""
    eta, xi = block.eta, block.xi
    longest = reals(0.0)
    for v in range(1, len(eta)):
        alive = load(block.scale, v) > 0.0
        if not any_lane(alive):
            store(block.mantissa, v - 1, reals(0.0))
            continue
        square = _propagate(block, width, v, np.bool_(True))
        longest = where(alive & (square > longest), square, longest)
        for u in range(1, v):
            scale = load(block.scale, u)
            if any_lane(scale > 0.0):
                share = 0.0 - _dot(block, width, u, v) * scale * scale
                for c in range(width):
                    store(eta, (v, c), fma(share, load(eta, (u, c)), load(eta, (v, c))))
                    store(xi, (v, c), fma(share, load(xi, (u, c)), load(xi, (v, c))))
        if v > 1:
            square = _dot(block, width, v, v)
        alive = alive & (square > fma(longest, UNRESOLVED, COLLAPSED))
        length = where(alive, root(square), 0.0)
        store(block.scale, v, where(alive, 1.0 / length, 0.0))
        _grow(block, v - 1, length)


@inline
def step_within_classes(block: Block, width: int) -> None:
    """Grow a difference between two members of each class. Call it before `step_orbit`.

    The weights cannot see such a difference, so its 2 x 2 block of the Jacobian is triangular,
    with the diagonal (k_f, k_r - alpha slope), or (0, -alpha slope) under a global neuron.
    """
    k_r = reals(0.0) if block.shared else load(block.constants, K_R)
    minus_alpha = 0.0 - load(block.constants, ALPHA)
    for c in range(width):
        factor = magnitude(fma(minus_alpha, load(block.slope, c), k_r))
        _grow(block, len(block.eta) - 1 + c, factor)

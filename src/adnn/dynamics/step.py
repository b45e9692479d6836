"""One step of the map and of its tangent vectors, in all lanes at once.

`adnn.dynamics.dense` says the same in a few plain lines.
"""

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
def squash(block: Block, width: int) -> None:
    """Replace each z in x by 1 / (1 + exp(-z)), to a few units in the last place, and set slope.

    exp(-|z|) = 2^k exp(r) with |r| <= log(2) / 2, and exp(r) is its [6/6] Pade approximant
    (even + odd) / (even - odd), whose division is shared with the sigmoid's own. Three short
    loops keep the CPU's pipelines fuller than one long one.
    """
    x, slope = block.x, block.slope
    for c in range(width):
        size = magnitude(load(x, (0, c)))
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
    steepness = load(block.constants, STEEPNESS)
    for c in range(width):
        top = load(x, (1, c))
        tail = top / (top + load(slope, c))
        store(x, (0, c), where(load(x, (0, c)) > 0.0, 1.0 - tail, tail))
        store(slope, c, tail * (1.0 - tail) * steepness)


@inline
def _gather(block: Block, width: int, source: int, offset: float) -> None:
    """Project x, or a tangent's dx, onto the basis: the first half of the low-rank product."""
    basis, members, x = block.basis, block.members, block.x
    for g in range(len(basis)):
        f0 = f1 = f2 = f3 = reals(0.0)
        for c in range(width):
            mass = load(members, c) * load(x, (source, c))
            f0 = fma(load(basis, (g, GROUP * c)), mass, f0)
            f1 = fma(load(basis, (g, GROUP * c + 1)), mass, f1)
            f2 = fma(load(basis, (g, GROUP * c + 2)), mass, f2)
            f3 = fma(load(basis, (g, GROUP * c + 3)), mass, f3)
        _put_field(block, GROUP * g, f0, offset)
        _put_field(block, GROUP * g + 1, f1, offset)
        _put_field(block, GROUP * g + 2, f2, offset)
        _put_field(block, GROUP * g + 3, f3, offset)


@inline
def _put_field(block: Block, s: int, projection: Vector, offset: float) -> None:
    store(block.field, s, fma(load(block.coupling, s), projection, load(block.offset, s) * offset))


@inline
def _feed(block: Block, width: int, v: int, keep: Vector) -> None:
    """eta = keep * eta_b + basis . field: the second half of the low-rank product."""
    basis, eta = block.basis, block.eta
    for g in range(len(basis)):
        f0, f1 = load(block.field, GROUP * g), load(block.field, GROUP * g + 1)
        f2, f3 = load(block.field, GROUP * g + 2), load(block.field, GROUP * g + 3)
        shared = block.shared and g == 0
        of_global = load(eta, (v, 0))
        for c in range(width):
            value = keep * (of_global if shared else load(eta, (v, c)))
            value = fma(load(basis, (g, GROUP * c)), f0, value)
            value = fma(load(basis, (g, GROUP * c + 1)), f1, value)
            value = fma(load(basis, (g, GROUP * c + 2)), f2, value)
            store(eta, (v, c), fma(load(basis, (g, GROUP * c + 3)), f3, value))
        keep = reals(1.0)


@inline
def step_orbit(block: Block, width: int) -> Vector:
    """Advance the state, and return the sum of xi: a cheap first test for recurrence."""
    eta, xi, x = block.eta, block.xi, block.x
    _gather(block, width, 0, 1.0)
    _feed(block, width, 0, load(block.constants, K_F))
    k_r, minus_alpha = load(block.constants, K_R), 0.0 - load(block.constants, ALPHA)
    steepness = load(block.constants, STEEPNESS)
    of_global = load(xi, (0, 0))
    signature = reals(0.0)
    for c in range(width):
        old = of_global if block.shared else load(xi, (0, c))
        new = fma(k_r, old, fma(minus_alpha, load(x, (0, c)), load(block.drive, c)))
        store(xi, (0, c), new)
        signature = fma(load(block.members, c), new, signature)
        store(x, (0, c), (load(eta, (0, c)) + new) * steepness)
    squash(block, width)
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
def _apply_jacobian(block: Block, width: int, v: int) -> None:
    """Normalise tangent vector v and multiply it by the Jacobian."""
    eta, xi, scale = block.eta, block.xi, load(block.scale, v)
    k_r, minus_alpha = load(block.constants, K_R) * scale, 0.0 - load(block.constants, ALPHA)
    of_global = load(xi, (v, 0))
    for c in range(width):
        old = load(xi, (v, c))
        dx = (load(eta, (v, c)) + old) * scale * load(block.slope, c)
        store(block.x, (1, c), dx)
        store(xi, (v, c), fma(minus_alpha, dx, fma(k_r, of_global if block.shared else old, FLOOR)))
    _gather(block, width, 1, 0.0)
    _feed(block, width, v, load(block.constants, K_F) * scale)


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
        _apply_jacobian(block, width, v)
        square = _dot(block, width, v, v)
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

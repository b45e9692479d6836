"""The equations of a cycle, by multiple shooting: every one of its states is an unknown.

A long cycle can magnify an error beyond all digits, so that no single state returns to itself in
floating point. One step magnifies little, and so these equations stay well conditioned.
"""

from typing import Any

import numpy as np
from scipy import sparse

from adnn.base import limits
from adnn.base.errors import InputError
from adnn.engine.system import System, require_system


def check_system(system: Any, period: int) -> None:
    """Refuse a system whose cycles of this period cannot be solved for."""
    require_system(system)
    if not system.autonomous:
        raise InputError(
            "the model reads noise or time, so a state that comes back need not do so again; "
            "leave those terms out, or make the phase of a periodic drive a state variable"
        )
    if system.dt is not None and period != 1:
        raise InputError("of a flow only the equilibria can be found; ask for the period 1")
    fewer = "this method needs the dense Jacobian, so use a smaller network"
    limits.refuse_past(system.size, limits.DENSE_STATE, "numbers in a state", fewer)
    shorter = "ask for a shorter period"
    limits.refuse_past(period, limits.PERIOD, "steps of a cycle", shorter)
    entries = period * system.size**2
    limits.refuse_past(entries, limits.CYCLE_ENTRIES, "entries of a cycle's Jacobians", shorter)


def defects(system: System, cycles: np.ndarray) -> np.ndarray:
    """(..., phase, component). Those of an equilibrium are the flow's rates."""
    if system.dt is not None:
        return system.rates(cycles)
    return system.step(cycles) - np.roll(cycles, -1, axis=-2)


def jacobians(system: System, cycles: np.ndarray) -> np.ndarray:
    """(..., phase, component, component): of the map, or of a flow's rates."""
    return system.jacobian(cycles) if system.dt is None else system.rate_jacobian(cycles)


def closing_factor(system: System) -> float:
    """How often the defects subtract the first state from the image of the last."""
    return 1.0 if system.dt is None else 0.0


def block_diagonal(blocks: np.ndarray) -> sparse.bsr_array:
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))


def cyclic_matrix(blocks: np.ndarray, closing: complex) -> sparse.csr_array:
    """The matrix that takes vectors v to blocks[k] @ v[k] - v[k + 1].

    After the last phase it subtracts `closing` times v[0]. With the `jacobians` and the
    `closing_factor`, it is the derivative of the `defects`.
    """
    phases, size, _ = blocks.shape
    rows = np.arange(phases * size)
    factors = np.where(rows < len(rows) - size, 1.0, closing)
    following = sparse.csr_array((factors, np.roll(rows, -size), np.append(rows, len(rows))))
    return block_diagonal(blocks).tocsr() - following


def variable_sizes(system: System, values: np.ndarray, state: np.ndarray) -> np.ndarray:
    """(component,): the largest absolute value that its variable has among the `values`.

    A variable may be near 0 by chance, as a velocity at rest is. It then takes a share of the size
    of the others, as far as a step from that `state` passes their sizes on to it.
    """

    def by_variable(entries: np.ndarray) -> np.ndarray:
        parts = system.unpack(entries)
        return np.concatenate([np.full(parts[v].size, parts[v].max()) for v in system.variables])

    sizes = by_variable(np.abs(values).reshape(-1, system.size).max(axis=0))
    passed_on = by_variable(np.abs(system.jacobian(state)) @ sizes)
    sizes = np.fmax(sizes, np.minimum(passed_on, 1e-3 * sizes.max()))
    return np.where(sizes > 0, sizes, sizes.max() or 1.0)


def least_period(cycle: np.ndarray, tolerance: np.ndarray) -> int:
    """The fewest steps after which all of its states recur, to each component's tolerance."""
    period = len(cycle)
    divisors = (steps for steps in range(1, period + 1) if period % steps == 0)
    return next(d for d in divisors if (np.abs(np.roll(cycle, d, 0) - cycle) <= tolerance).all())

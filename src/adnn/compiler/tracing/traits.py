"""Checking a model before any job, and summing up what planning needs to know about it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from adnn.base import streams
from adnn.base.errors import InputError
from adnn.compiler.tracing.equations import EVENT, Equations
from adnn.compiler.tracing.faults import place_of_equations
from adnn.compiler.tracing.graph import WEIGHTS
from adnn.compiler.tracing.matrices import MatrixShapes
from adnn.compiler.tracing.plain_net import PlainNet
from adnn.compiler.tracing.setup import run_setup, stacked
from adnn.compiler.tracing.state import StateShapes
from adnn.compiler.tracing.trace import trace
from adnn.inputs.connections.forms import LowRank


class Traits(NamedTuple):
    """What planning needs to know about a model."""

    digest: str  # of all that the traced methods compute, but not of what `setup` returns
    state: StateShapes  # the declared variables, then the delayed ones
    reads: frozenset[str]  # of weights, patterns, cue, resting, ramp, noise, time and rng
    is_flow: bool
    has_energy: bool
    observables: tuple[str, ...]  # the names that `observe` returns
    events: tuple[str, ...]  # those that `events` returns
    couples: bool  # whether any neuron's step depends on another neuron
    allows_classes: bool  # whether neurons with the same constants, start and weights stay alike
    series_steps: int | None  # the most steps that its series allow, or None for any number
    reads_single_matrix: bool  # as net.weights, and not as net.weights[key]
    operations: int  # roughly, per neuron and step, without products with a shared matrix
    # Roughly, in matrices and in vectors of any other length than the neurons' and the patterns'.
    array_operations: int  # per step
    array_entries: int  # that a run keeps
    is_small: bool  # whether its step needs no loop
    weight_products: int  # per step, with the one matrix of weights
    # The entries of the plain arrays, and of the matrices among several, that multiply vectors.
    further_links: int


def describe(
    model: Any,
    reals: Iterable[str],
    neurons: int,
    stored: np.ndarray | None,
    *,
    weights: Callable[[], Any] | None = None,
    matrices: Callable[[], MatrixShapes] = dict,
    twice: bool = True,
) -> tuple[Traits, Equations]:
    """Check a model by tracing it. Return its traits, and the equations that they sum up.

    `stored` is (pattern, neuron), or None for a study without patterns. `weights` makes the matrix,
    or the dict of several, that `setup` is tried with; with patterns it is the Hebbian one by
    default. `matrices` gives the shapes of several. Tracing `twice` shows code that draws.
    """
    reals = tuple(reals)
    patterns = 0 if stored is None else len(stored)
    constants, read_by_setup = _try_setup(model, neurons, stored, weights)
    equations = trace(model, reals, constants, neurons, patterns, matrices)
    again = trace(model, reals, constants, neurons, patterns, matrices) if twice else equations
    if equations.digest != again.digest:
        raise InputError(
            f"{place_of_equations(model)}: the equations differ from call to call; for random "
            "numbers, use net.noise(), or net.rng in setup"
        )
    traits = Traits(
        digest=equations.digest,
        state=equations.state,
        reads=equations.reads | read_by_setup,
        is_flow=equations.is_flow,
        has_energy="energy" in equations.observables,
        observables=tuple(
            name
            for name in equations.observables
            if not name.startswith(EVENT) and name != "energy"
        ),
        events=equations.events,
        couples=equations.couples,
        allows_classes=equations.allows_classes,
        series_steps=equations.series_steps,
        reads_single_matrix=WEIGHTS.name in equations.weights_read,
        operations=equations.operations,
        array_operations=equations.array_operations,
        array_entries=equations.array_entries,
        is_small=equations.is_small,
        weight_products=equations.weight_products,
        further_links=equations.further_links,
    )
    return traits, equations


def _try_setup(
    model: Any, neurons: int, stored: np.ndarray | None, weights: Callable[[], Any] | None
) -> tuple[dict[str, Any], set[str]]:
    """The constants with the first pattern as the cue, and what `setup` may have read."""
    if weights is None and stored is not None:
        weights = LowRank(2.0 * stored[None] - 1).matrix
    cue = None if stored is None else stored[0]
    rng = partial(streams.generator, 0, "setup", 0)
    net = PlainNet(neurons, stored=stored, cue=cue, weights=weights, rng=rng)
    constants = run_setup(model, net)
    if not constants:
        return {}, set()
    other = net.opposite()
    first = {name: values[0] for name, values in stacked(model, [constants], other).items()}
    # With other parameters setup may read more than it did here. So the ramp and the cue, which
    # cost little, always count as read, and net.rng counts if the code names it.
    read = net.read | {"ramp"}
    if other is not None:
        read |= other.read | {"cue", "resting"}
    code = getattr(model.setup, "__code__", None)
    if code is not None and "rng" in code.co_names:
        read.add("rng")
    return first, read

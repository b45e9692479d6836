"""Rough costs of runs, for sizing batches and jobs. No result depends on them.

The engine steps one neuron for each *class* of neurons that stay alike, so the cost of a step goes
with the number of classes. A *vector* is the state or one tangent vector.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from adnn.compiler.tracing.traits import Traits
from adnn.engine.runs import ALONE_FROM
from adnn.inputs.connections import build
from adnn.inputs.connections.matrices import is_rule
from adnn.measures.catalogue import MEASURES
from adnn.measures.labels import DOUBLINGS
from adnn.study.design import Design, Values, decoded
from adnn.study.grid import Box
from adnn.study.possible_axes import START_AXES

# Seconds on one core. AVX-512 takes somewhat less, and AVX2 up to twice as long.
_PER_OPERATION = 0.03e-9  # on one class of neurons, for the state or one tangent
_PER_SMALL_OPERATION = 0.012e-9  # the same for a small state, which stays in registers
_PER_LINK, _PER_SPARSE_LINK = 0.07e-9, 0.13e-9
_PER_LINK_OF_MANY, _MANY_LINKS = 0.03e-9, 2**15  # A large dense product nears the CPU's peak.
_PER_VECTOR_PAIR = 0.03e-9  # to orthogonalise one entry
_PER_COPY = 3e-9  # of a large array's entry into a lane and back, where vectors step in blocks
_PER_RUN_AND_NEURON = 5e-8
_PER_INPUT_AND_PIXEL = 1e-8  # to draw it and to run the baselines, per stored pixel
_PER_STEP = 0.5e-9  # however small the network is
_PER_PROJECTED_STEP = 2e-9  # to sum a signature's projections
_PER_PYTHON_CALL = 5e-5  # of `setup` or `initial`
_PER_LINK_BUILT = 1e-7
_PER_LINK_FITTED = 1e-4
_PER_SETTING = 2e-3
_PER_USER_CALL = 5e-4  # of a measure that is given an orbit

_PASSES_OF_A_FLOW = 2
_FEWEST_VECTORS = 4  # A batch's step takes as long as for this many, since lanes stay idle.
_SMALL_LANES = 16  # Fewer runs of a small state take about as long as so many.
_LINKS_PER_THREAD, _VECTORS_PER_THREAD = 2**17, 32  # that keep it busy within one step

# Bytes in a shard, beside the 8 of each exponent and measure.
_BYTES_PER_RUN = 34  # its period, error, id, flags and counts
_BYTES_PER_RUN_AND_PATTERN = 12
_BYTES_PER_ATTRACTOR = 128  # a signature and its error
_BYTES_PER_INPUT = 29  # its id and the baselines' answers, beside the cue's bits

# What a simulation holds in memory.
_TYPICAL_LANES = 8
_WORKING_BYTES_PER_INPUT = 64
_BYTES_PER_LINK = 24  # while a matrix is being built
_DRAWN_MATRIX_BYTES = 3 * 2**29  # for all threads together


class _Facts(NamedTuple):
    """A design's answers on which the costs depend."""

    traits: Traits
    uses_weights: bool
    shares_a_matrix: bool
    has_several_matrices: bool
    draws_weights: bool
    draws_system: bool


_KNOWN_FACTS: dict[tuple[Any, ...], _Facts] = {}


def _facts(design: Design, values: Values) -> _Facts:
    """As traced at the first size that was asked for, since tracing hundreds would take long."""
    parameters = design.variant.parameters
    # A default that is a function changes with the size, so it must stay out of the key.
    form = [values.get(name) for name in design.form_axes if not callable(parameters[name].default)]
    weights = values.get("weights")
    connections = (
        values.get("graph"),
        is_rule(weights),
        weights == build.CONNECT,
        values.get("rewire") == 0,
    )
    key = (design.variant, type(design), *connections, *form)
    known = _KNOWN_FACTS.get(key)
    if known and (known.traits.array_entries or known.traits.further_links):
        # The work on further arrays does not follow from the number of neurons.
        key = (*key, *design.size.values(), *(values[name] for name in design.form_axes))
    if key not in _KNOWN_FACTS:
        _KNOWN_FACTS[key] = _Facts(
            design.traits(values),
            design.uses_weights(values),
            design.shares_a_matrix(values),
            bool(design.matrix_keys(values)),
            design.draws_weights(values),
            design.draws_system(values),
        )
    return _KNOWN_FACTS[key]


def _links(design: Design, values: Values, neurons: int | None = None) -> int:
    """The multiply-adds of a step's products with the weights and other shared matrices."""
    facts = _facts(design, values)
    if not facts.uses_weights or facts.has_several_matrices:
        return facts.traits.further_links
    own = build.links(decoded(values), neurons or design.neurons, design.size["patterns"])
    return own + facts.traits.further_links


def _classes(design: Design, values: Values) -> int:
    """At most one for each combination of a neuron's bits in the patterns and in the cue."""
    facts = _facts(design, values)
    all_neurons_differ = (
        facts.shares_a_matrix
        or ("ramp" in facts.traits.reads and values.get("spread", 1) != 0)
        or facts.draws_system
        or not facts.traits.allows_classes
        or design.calls_initial
        or design.draws_start(values)
    )
    if all_neurons_differ:
        return design.neurons
    return min(design.neurons, 2 ** min(design.size["patterns"] + 1, 20))


def _state_size(design: Design, values: Values) -> int:
    delays = len(_facts(design, values).traits.state) - len(design.variant.cls.state)
    return design.declared_state(values).size + delays * design.neurons


def _seconds_per_vector(design: Design, values: Values, classes: int) -> float:
    """The cost of one step of one vector."""
    facts = _facts(design, values)
    links = _links(design, values, classes)
    if facts.shares_a_matrix and links < design.neurons**2 and not facts.traits.further_links:
        per_link = _PER_SPARSE_LINK
    elif links < _MANY_LINKS:
        per_link = _PER_LINK
    else:
        per_link = _PER_LINK_OF_MANY
    operations = classes * facts.traits.operations + facts.traits.array_operations
    # A flow multiplies by its weights in each stage of a step.
    links += (links - facts.traits.further_links) * max(0, facts.traits.weight_products - 1)
    per_operation = _PER_SMALL_OPERATION if facts.traits.is_small else _PER_OPERATION
    return operations * per_operation + links * per_link


def _steps_alone(design: Design, values: Values) -> bool:
    """Whether a run's own large arrays fill the lanes."""
    return design.exponents == 1 and _facts(design, values).traits.array_entries >= ALONE_FROM


def _seconds_per_step(
    design: Design, values: Values, exponents: int, batch: float = math.inf
) -> tuple[float, float]:
    """The cost of a run's step without tangent vectors, and with them, in a batch of so many."""
    classes = _classes(design, values)
    per_vector = _seconds_per_vector(design, values, classes)
    state_size = _state_size(design, values) * classes // design.neurons
    tangents = min(exponents, state_size)
    if _facts(design, values).traits.is_small:
        idle = max(1, _SMALL_LANES / batch)
        alone = idle * (per_vector + _PER_STEP)
        return alone, alone + idle * tangents * per_vector

    fewest = 1 if _steps_alone(design, values) else _FEWEST_VECTORS / batch
    with_tangents = max(1 + tangents, fewest) * per_vector + _PER_STEP
    with_tangents += tangents**2 * state_size * _PER_VECTOR_PAIR
    if batch < min(tangents, _FEWEST_VECTORS):
        with_tangents += tangents * _facts(design, values).traits.array_entries * _PER_COPY
    return max(1, fewest) * per_vector + _PER_STEP, with_tangents


def seconds_per_run(design: Design, values: Values, batch: float = math.inf) -> float:
    """The cost of a run that never settles, in a batch of so many. One on a cycle is cheaper."""
    step_alone, step_with_tangents = _seconds_per_step(design, values, design.exponents, batch)
    passes = 1 + sum(MEASURES[name].extra_passes for name in design.measures)
    if design.orbit_measures:
        passes += 1
    if design.variant.is_flow:  # to check its step, and to look for a cycle
        passes += _PASSES_OF_A_FLOW
    if design.events:
        passes += 1
    steps_with_tangents = min(design.transient, design.warm_up) + design.steps
    seconds = (
        (design.transient + design.steps) * passes * step_alone
        + steps_with_tangents * (step_with_tangents - step_alone)
        + design.neurons * _PER_RUN_AND_NEURON
    )

    if "attractor" in design.measures:  # A run without a period goes on for one more window.
        seconds += design.steps * (step_alone + _PER_PROJECTED_STEP)

    python_calls = sum([design.variant.cls.setup is not None, design.calls_initial])
    seconds += python_calls * _PER_PYTHON_CALL
    for measure in design.orbit_measures:
        orbit_values = design.steps * design.orbit_entries(values)
        seconds += _PER_USER_CALL + orbit_values * measure.seconds_per_value
    return seconds


def box_seconds(design: Design, box: Box) -> float:
    """The cost of drawing a box's inputs, making its weights and simulating it."""
    trials = len(box.trials)
    seconds = box.inputs * design.neurons * design.size["patterns"] * _PER_INPUT_AND_PIXEL
    for values, settings, runs in _samples(design, box):
        draws_weights = _facts(design, values).draws_weights
        batch = runs / settings
        if draws_weights:  # Each trial is then a batch of its own.
            batch /= trials
        seconds += runs * seconds_per_run(design, values, max(1, batch)) + settings * _PER_SETTING
        if draws_weights:
            per_link = _PER_LINK_FITTED if design.variant.cls.fitted else _PER_LINK_BUILT
            seconds += settings * trials * (_PER_SETTING + _links(design, values) * per_link)
    return seconds


def running_on_seconds(design: Design, box: Box) -> float:
    """What a box costs beyond `box_seconds` if every run stays unclear for as long as it may."""
    windows = 2**DOUBLINGS - 1
    seconds = 0.0
    for values, _, runs in _samples(design, box):
        alone, with_tangent = _seconds_per_step(design, values, 1, runs)
        if "time" not in _facts(design, values).traits.reads:  # A driven run is not run on.
            # After each window, the test of steady motion takes as many steps as all so far.
            seconds += runs * design.steps * (windows * with_tangent + (2 * windows + 1) * alone)
    return seconds


def box_bytes(design: Design, box: Box) -> int:
    """The size of a box's shard."""
    patterns = design.size["patterns"]
    numbers = design.exponents + len(design.measures)
    numbers += 4 * len(design.observed)  # the mean, deviation, least and largest value
    numbers += 4 * len(design.events) + (3 if design.variant.is_flow else 0)
    for measure in design.orbit_measures:
        numbers += sum(math.prod(design.shape_of(one)) for one in measure.variables.values())
    per_run = _BYTES_PER_RUN + _BYTES_PER_RUN_AND_PATTERN * patterns + 8 * numbers
    if "transitions" in design.measures:
        per_run += 4 * patterns**2
    if "attractor" in design.measures:
        per_run += _BYTES_PER_ATTRACTOR
    per_input = _BYTES_PER_INPUT + design.neurons // 8 if patterns else 0
    return box.runs * per_run + box.inputs * per_input


def orbit_bytes(design: Design, box: Box) -> int:
    """The size of a box's trajectories."""
    return 8 * box.runs * _orbit_values(design, box)


def _orbit_values(design: Design, box: Box) -> int:
    """The most numbers in the measured steps of one run."""
    lengths = {name: max(box.columns[name].values) for name in design.variant.length_parameters}
    return design.steps * design.orbit_entries(lengths)


def working_bytes(design: Design, box: Box) -> int:
    """What one thread's simulation of a box holds: its results, lanes, weights and an orbit."""
    engine = max((_engine_bytes(design, one.values) for one in _samples(design, box)), default=0)
    total = box_bytes(design, box) + _WORKING_BYTES_PER_INPUT * box.inputs + engine
    if design.orbit_measures:
        copies = max(measure.orbit_copies for measure in design.orbit_measures)
        total += copies * 8 * _orbit_values(design, box)
    return total


def _engine_bytes(design: Design, values: Values) -> int:
    """The lanes, each with its state, its tangent vectors and its constants, and any matrix."""
    facts = _facts(design, values)
    numbers = (design.size["patterns"] + 48) * design.neurons + facts.traits.array_entries
    numbers += 2 * _state_size(design, values) * (design.exponents + 4)
    total = (1 if _steps_alone(design, values) else _TYPICAL_LANES) * 8 * numbers
    if facts.shares_a_matrix:
        total += _BYTES_PER_LINK * _links(design, values)
    return total


def threads_that_fit(design: Design, box: Box, threads: int) -> int:
    """Fewer threads where each would hold a large matrix of its own trial."""
    for sample in _samples(design, box):
        facts = _facts(design, sample.values)
        if facts.draws_weights or (facts.shares_a_matrix and design.sets_per_batch):
            size = _BYTES_PER_LINK * _links(design, sample.values)
            threads = min(threads, _DRAWN_MATRIX_BYTES // max(1, size))
    return max(1, threads)


def threads_of_one_run(design: Design, box: Box) -> int:
    """How many threads can usefully share the steps of a single run."""
    links = max((_links(design, one.values) for one in _samples(design, box)), default=0)
    return max(1, links // _LINKS_PER_THREAD, design.exponents // _VECTORS_PER_THREAD)


class _Sample(NamedTuple):
    """Typical values for a part of a box whose runs cost about the same."""

    values: dict[str, Any]
    settings: int  # how many that part has
    runs: int  # how many distinct ones it has


def _samples(design: Design, box: Box) -> Iterator[_Sample]:
    """One for each graph and kind of start, with every other axis at its middle value."""
    middle = sum(len(values) // 2 * box.strides[axis] for axis, values in box.values.items())
    typical = box.at(middle)
    starts = box.values.get("start", [typical.get("start")])
    graphs = box.values.get("graph", [typical.get("graph")])
    # All starts but the random one cost the same, so the first of them stands for the rest.
    start_counts = {"random": starts.count("random")} if "random" in starts else {}
    if others := [start for start in starts if start != "random"]:
        start_counts[others[0]] = len(others)

    steady, drawn = design.count_inputs(box)
    trials = len(box.trials)
    for (start, count), graph in product(start_counts.items(), graphs):
        values = dict(typical)
        if "start" in values:
            values["start"] = start
        if "graph" in values:
            values["graph"] = graph
        settings, points = _count_settings_and_points(design, box, values)
        if design.draws_start(values) or _facts(design, values).draws_system:
            inputs = (steady + drawn) * trials
        else:
            inputs = steady + drawn * trials
        yield _Sample(values, count * settings, count * points * inputs)


def _count_settings_and_points(design: Design, box: Box, values: Values) -> tuple[int, int]:
    """How many different settings and grid points have the start and the graph of `values`."""
    # Values of an axis that has no effect are computed once.
    conditional = START_AXES | (build.AXES if design.connected else {})
    idle = [name for name, axis in conditional.items() if not axis.acts(values)]
    axes = [axis for axis in box.values if axis not in ("start", "graph", *idle, *box.input_axes)]

    per_run = set(design.per_run_axes) - design.connect_reads(values)
    fixed_axes = [axis for axis in axes if axis in design.defaults and axis not in per_run]
    # Listed points are as many settings as they have values of what is fixed within a batch.
    fixed_columns = [box.columns[n].values for n in box.listed if n not in (*per_run, *idle)]
    listed_settings = max(1, len(set(zip(*fixed_columns, strict=True))))
    return box.count(fixed_axes) * listed_settings, box.count(axes)

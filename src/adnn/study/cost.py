"""Rough costs of runs, for sizing batches and jobs. No result depends on them."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from adnn.compiler.tracing.traits import Traits
from adnn.inputs.connections import build
from adnn.inputs.connections.matrices import is_rule
from adnn.measures.catalogue import MEASURES
from adnn.study.design import Design, Values, decoded
from adnn.study.grid import Box
from adnn.study.possible_axes import START_AXES

# Seconds on one core. AVX-512 takes somewhat less, and AVX2 up to twice as long.
_PER_OPERATION = 0.03e-9  # on one class of neurons, for the state or one tangent
_PER_LINK, _PER_SPARSE_LINK = 0.07e-9, 0.13e-9
_PER_LINK_OF_MANY, _MANY_LINKS = 0.03e-9, 2**15  # A large dense product nears the CPU's peak.
_PER_VECTOR_PAIR = 0.05e-9  # to orthogonalise one entry
_PER_RUN_AND_NEURON = 5e-8
_PER_INPUT_AND_PIXEL = 1e-8  # to draw it and to run the baselines, per stored pixel
_PER_STEP = 1e-9  # however small the network is
_PER_PYTHON_CALL = 5e-5  # of `setup` or `initial`
_PER_LINK_BUILT = 1e-7
_PER_LINK_FITTED = 1e-4
_PER_SETTING = 2e-3
_PER_USER_CALL = 2e-3
_PER_ORBIT_VALUE = 1e-8  # to keep it, and for a few passes of a user's function over it
_FEWEST_VECTORS = 4  # A batch's step takes as long as for this many, since lanes stay idle.
_LINKS_PER_THREAD, _VECTORS_PER_THREAD = 2**17, 32  # that keep it busy within one step
_BYTES_PER_LINK = 24  # while a matrix is being built
_DRAWN_MATRIX_BYTES = 3 * 2**29  # for all threads together


class _Form(NamedTuple):
    traits: Traits
    uses_weights: bool
    shares_a_matrix: bool
    draws_weights: bool
    draws_system: bool


_FORMS: dict[tuple[Any, ...], _Form] = {}


def _form(design: Design, values: Values) -> _Form:
    """As traced at the first size that was asked for, since tracing hundreds would take long."""
    variant = design.variant
    fixed = [
        n for n, p in variant.parameters.items() if p.kind != "real" and not callable(p.default)
    ]
    weights = values.get("weights")
    connections = values.get("graph"), is_rule(weights), weights == build.CONNECT
    key = (variant, type(design), *connections, values.get("rewire") == 0, *map(values.get, fixed))
    if key not in _FORMS:
        _FORMS[key] = _Form(
            design.traits(values),
            design.uses_weights(values),
            design.shares_a_matrix(values),
            design.draws_weights(values),
            design.draws_system(values),
        )
    return _FORMS[key]


def _links(design: Design, values: Values, neurons: int | None = None) -> int:
    if not _form(design, values).uses_weights:
        return 0
    return build.links(decoded(values), neurons or design.neurons, design.size["patterns"])


def seconds_per_run(design: Design, values: Values, batch: float = math.inf) -> float:
    """The cost of a run that never settles, in a batch of so many. One on a cycle is cheaper."""
    neurons, form = design.neurons, _form(design, values)
    traits = form.traits
    ramp = "ramp" in traits.reads and values.get("spread", 1) != 0
    unlike = form.shares_a_matrix or ramp or form.draws_system or not traits.allows_classes
    unlike = unlike or design.calls_initial or design.draws_start(values)
    classes = neurons if unlike else min(neurons, 2 ** min(design.size["patterns"] + 1, 20))
    per_vector = classes * traits.operations * _PER_OPERATION
    links = _links(design, values, classes)
    if form.shares_a_matrix and links < neurons**2:
        per_vector += links * _PER_SPARSE_LINK
    else:
        per_vector += links * (_PER_LINK if links < _MANY_LINKS else _PER_LINK_OF_MANY)
    size = len(traits.state) * classes
    tangents = min(design.exponents, size)
    plain = max(1, _FEWEST_VECTORS / batch) * per_vector + _PER_STEP
    linearised = max(1 + tangents, _FEWEST_VECTORS / batch) * per_vector + _PER_STEP
    linearised += tangents**2 * size * _PER_VECTOR_PAIR
    orbits = 1 + sum(MEASURES[name].extra_passes for name in design.measures)
    if design.orbit_measures:
        orbits += 1
    seconds = (
        (design.transient + design.steps) * orbits * plain
        + (min(design.transient, design.warm_up) + design.steps) * (linearised - plain)
        + neurons * _PER_RUN_AND_NEURON
    )
    seconds += _PER_PYTHON_CALL * ((design.variant.cls.setup is not None) + design.calls_initial)
    per_call = _PER_USER_CALL + _orbit_values(design) * _PER_ORBIT_VALUE
    return seconds + len(design.orbit_measures) * per_call


def box_seconds(design: Design, box: Box) -> float:
    seconds = box.inputs * design.neurons * design.size["patterns"] * _PER_INPUT_AND_PIXEL
    for values, settings, runs in _samples(design, box):
        draws = _form(design, values).draws_weights
        batch = max(1, runs / settings / (len(box.trials) if draws else 1))
        seconds += runs * seconds_per_run(design, values, batch) + settings * _PER_SETTING
        if draws:
            each = _PER_LINK_FITTED if design.variant.cls.fitted else _PER_LINK_BUILT
            seconds += settings * len(box.trials) * (_PER_SETTING + _links(design, values) * each)
    return seconds


def box_bytes(design: Design, box: Box) -> int:
    """The size of a box's shard."""
    patterns = design.size["patterns"]
    own = [v["shape"] for measure in design.orbit_measures for v in measure.variables.values()]
    per_run = 34 + 12 * patterns + 8 * design.exponents + 32 * len(design.observed)
    per_run += 8 * (len(design.measures) + sum(max([1, *shape]) for shape in own))
    per_run += 4 * patterns**2 * ("transitions" in design.measures)
    per_run += 64 * ("attractor" in design.measures)
    return box.runs * per_run + box.inputs * (29 + design.neurons // 8) * bool(patterns)


def orbit_bytes(design: Design, box: Box) -> int:
    """The size of a box's trajectories."""
    return 8 * box.runs * _orbit_values(design)


def working_bytes(design: Design, box: Box) -> int:
    """What one thread's simulation of a box holds: its results, lanes, weights and an orbit."""
    lanes = 0
    for values, _, _ in _samples(design, box):
        form = _form(design, values)
        rows = design.size["patterns"] + 2 * len(form.traits.state) * (design.exponents + 4) + 48
        matrix = _BYTES_PER_LINK * _links(design, values) * form.shares_a_matrix
        lanes = max(lanes, 8 * 8 * design.neurons * rows + matrix)
    orbit = 3 * 8 * _orbit_values(design) * bool(design.orbit_measures)
    return box_bytes(design, box) + 64 * box.inputs + lanes + orbit


def threads_that_fit(design: Design, box: Box, threads: int) -> int:
    """Fewer threads where each would hold a large matrix of its own trial."""
    for values, _, _ in _samples(design, box):
        form = _form(design, values)
        if form.draws_weights or (form.shares_a_matrix and design.sets_per_batch):
            size = _BYTES_PER_LINK * _links(design, values)
            threads = min(threads, _DRAWN_MATRIX_BYTES // max(1, size))
    return max(1, threads)


def threads_of_one_run(design: Design, box: Box) -> int:
    """How many threads can usefully share the steps of a single run."""
    links = max((_links(design, values) for values, _, _ in _samples(design, box)), default=0)
    return max(1, links // _LINKS_PER_THREAD, design.exponents // _VECTORS_PER_THREAD)


def _orbit_values(design: Design) -> int:
    return len(design.orbit_variables) * design.steps * design.neurons


def _samples(design: Design, box: Box) -> Iterator[tuple[dict[str, Any], float, float]]:
    """Typical values for each graph and kind of start, with the settings and the distinct runs
    that they stand for.
    """
    typical = box.at(sum(len(box.values[axis]) // 2 * step for axis, step in box.strides.items()))
    starts, graphs = (box.values.get(axis, [typical.get(axis)]) for axis in ("start", "graph"))
    others = [start for start in starts if start != "random"]
    kinds = {"random": len(starts) - len(others)} | dict.fromkeys(others[:1], len(others))
    steady, drawn = design.count_inputs(box)
    conditional = START_AXES | (build.AXES if design.connected else {})
    for (start, count), graph in product(kinds.items(), graphs):
        if not count:
            continue
        values = typical | {a: v for a, v in (("start", start), ("graph", graph)) if a in typical}
        # Settings that differ only in what has no effect are computed once.
        idle = [name for name, axis in conditional.items() if not axis.acts(values)]
        axes = [a for a in box.values if a not in ("start", "graph", *idle, *box.input_axes)]
        per_run = set(design.per_run_axes) - design.connect_reads(values)
        settings = count * box.count([a for a in axes if a in design.defaults and a not in per_run])
        # Listed points are as many settings as they have values of what is fixed within a batch.
        listed = [c for n, (a, c) in box.columns.items() if a != n and n not in (*per_run, *idle)]
        settings *= max(1, len(set(zip(*listed, strict=True))))
        differ = design.draws_start(values) or _form(design, values).draws_system
        inputs = steady * (len(box.trials) if differ else 1) + drawn * len(box.trials)
        yield values, settings, count * box.count(axes) * inputs

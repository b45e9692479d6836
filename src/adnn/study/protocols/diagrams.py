"""Bifurcation diagrams, with each value started afresh or from where the last one ended."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from adnn.compiler.tracing.equations import EVENT
from adnn.engine.runs import Runs, Stretch
from adnn.measures.step_check import sufficient_dt
from adnn.measures.usual_quantity import usual_quantity
from adnn.study.batches import Arrays, Batch, recipes, store_rows, survey
from adnn.study.design import Design, Values
from adnn.study.grid import Box
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.recognition import overlaps
from adnn.study.protocols.carrying import Chain
from adnn.study.protocols.checks import shows_interval
from adnn.study.protocols.diagram_points import AtEvents, AtSteps
from adnn.study.threads import on_threads
from adnn.study.wiring import keeps_weights, wire

Diagram = Mapping[str, Any]  # the key `bifurcation`, with the `direction` of one unit


def observe_box(design: Design, box: Box, diagram: Diagram, threads: int) -> Arrays:
    """For the box's runs in their order: `observed` over (run, point), and `sufficient_dt`."""
    if diagram["direction"] and diagram["along"] in box.values:
        return _carried(design, box, diagram)

    def work(recipe: Callable[[], Batch]) -> tuple[Batch, Arrays]:
        batch = recipe()
        found, _ = _record(design, batch.values, batch.runs, diagram)
        return batch, found

    results: Arrays = {}
    to_make = recipes(design, box, survey(design, box), threads)
    for batch, found in on_threads(work, to_make, threads):
        store_rows(results, box.runs, batch.place, {n: v[batch.source] for n, v in found.items()})
    return results


def _record(
    design: Design, values: Values, runs: Runs, diagram: Diagram
) -> tuple[Arrays, np.ndarray]:
    """What `observe_box` gives for some runs, and their last states if the diagram carries them."""
    name, traits = diagram["observe"], design.traits(values)
    is_energy = name == "energy" and name in design.observed
    from_engine = [name] if name in traits.observables or is_energy else []
    if diagram["at"] in traits.events:
        from_engine.append(EVENT + diagram["at"])
    points = AtEvents(design, runs, diagram) if diagram["at"] else AtSteps(design, runs)
    ends = []
    for stretch, is_last in points.stretches(from_engine):
        points.add(stretch, _finite_values(design, runs, stretch, diagram), is_last)
        if is_last and diagram["direction"]:
            ends.append(stretch.end)
    observed, sufficient = points.result(), np.full(len(runs), np.nan)
    if traits.is_flow:
        sufficient = sufficient_dt(runs, design.transient, design.steps)
        observed[~np.isnan(sufficient)] = np.nan
    found = {"observed": observed, "sufficient_dt": sufficient}
    return found, np.concatenate(ends) if ends else np.empty(0)


def _finite_values(design: Design, runs: Runs, stretch: Stretch, diagram: Diagram) -> np.ndarray:
    """What `_observe` gives. A diverged state is left out, though even it has a frame."""
    if shows_interval(design, diagram["observe"]):  # It lies between the usual quantity's maxima.
        diagram = {**diagram, "observe": usual_quantity([design.variant])}
    with np.errstate(invalid="ignore", over="ignore"):
        found = _observe(design, runs.take(stretch.runs), stretch, diagram)
    finite = np.all(
        [np.isfinite(_flat(one)).all(axis=2) for one in stretch.states.values()], axis=0
    )
    return np.where(finite, found, np.nan)


def _flat(states: np.ndarray) -> np.ndarray:
    """(run, time, entry), for a variable of any shape."""
    return states.reshape(*states.shape[:2], -1)


def _observe(design: Design, runs: Runs, stretch: Stretch, diagram: Diagram) -> Any:
    """The observed quantity (run, time) in one stretch of steps."""
    name = diagram["observe"]
    if name in design.observed:
        return stretch.observed.get(name, np.nan)
    if name in design.orbit_variables:
        values = _flat(stretch.states[name])
    elif name == "potential":
        values = np.sum([stretch.states[name] for name in design.variant.per_neuron], axis=0)
    else:
        return _overlap(design, runs, stretch, diagram)
    return values.mean(axis=2) if diagram["neuron"] is None else values[..., diagram["neuron"]]


def _overlap(design: Design, runs: Runs, stretch: Stretch, diagram: Diagram) -> np.ndarray:
    """The frames' overlap with the named pattern, or else with the cue's own or the first."""
    assert isinstance(design, MemoryDesign) and runs.cues
    target = runs.cues.target
    if diagram["pattern"]:
        index = np.full_like(target, design.patterns.index(diagram["pattern"]))
    else:
        index = np.where(target >= 0, target, design.patterns.index(diagram["first_pattern"]))
    pattern = runs.cues.stored[runs.cues.stored_index, index, None]
    frames = stretch.states["x"] > runs.model.threshold
    return overlaps(frames, pattern)[..., 0].astype(float) / design.neurons


def _carried(design: Design, box: Box, diagram: Diagram) -> Arrays:
    """One chain for each stimulus through the values of `along`, in the box's order."""
    along = diagram["along"]
    # No axis before `along` has several values, so each row holds the places of one value.
    places = np.arange(box.runs).reshape(len(box.values[along]), -1)
    results: Arrays = {}
    weights = None  # If the axis does not change them, the first value's serve all others.
    chain = Chain(design.transient + design.steps)
    for place in places:
        values = box.at(place[0])
        runs = wire(design, values, design.cues(box, place), box.trial(place), weights)
        shapes = design.traits(values).state
        found, end = _record(design, values, chain.continued(runs, shapes), diagram)
        store_rows(results, box.runs, place, found)
        chain.keep(shapes, end)
        if keeps_weights(design, values, along):
            weights = runs.weights
    return results

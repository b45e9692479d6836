"""Bifurcation diagrams, with each value started afresh or from where the last one ended."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.engine.orbit import outputs, stretches
from adnn.engine.runs import Runs, Stretch
from adnn.study.batches import Batch, recipes, survey
from adnn.study.design import Design, Values
from adnn.study.grid import Box
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.recognition import overlaps
from adnn.study.threads import on_threads
from adnn.study.wiring import wire

Diagram = Mapping[str, Any]  # the key `bifurcation`, with the `direction` of one unit


def draw_box(design: Design, box: Box, diagram: Diagram, threads: int) -> np.ndarray:
    """The observed quantity over (run, time), for the box's runs in their order."""
    if diagram["direction"] and diagram["along"] in box.values:
        return _carried(design, box, diagram)

    def work(recipe: Callable[[], Batch]) -> tuple[Batch, np.ndarray]:
        batch = recipe()
        return batch, _record(design, batch.values, batch.runs, diagram)[0]

    observed = np.empty((box.runs, design.steps))
    for batch, found in on_threads(
        work, recipes(design, box, survey(design, box), threads), threads
    ):
        observed[batch.place] = found[batch.source]
    return observed


def _record(
    design: Design, values: Values, runs: Runs, diagram: Diagram
) -> tuple[np.ndarray, np.ndarray]:
    """The observed quantity (run, time), and with a carried state where the runs end."""
    traits, name = design.traits(values), diagram["observe"]
    in_kernel = [name] * (
        name in traits.observables or (name == "energy" and name in design.observed)
    )
    observed, ends = np.full((len(runs), design.steps), np.nan), []
    for part in stretches(runs, design.steps, transient=design.transient, observe=in_kernel):
        # A diverged state is left out, though even it has a frame.
        finite = np.isfinite(part.states).all(axis=(1, 3))
        with np.errstate(invalid="ignore", over="ignore"):
            found = _observe(design, runs.take(part.runs), part, diagram)
        observed[part.runs, part.steps] = np.where(finite, found, np.nan)
        if part.steps.stop == design.steps and diagram["direction"]:
            ends.append(part.end)
    return observed, np.concatenate(ends) if ends else np.empty(0)


def _observe(design: Design, runs: Runs, part: Stretch, diagram: Diagram) -> Any:
    name, states = diagram["observe"], part.states
    if name in design.observed:
        return part.observed.get(name, np.nan)
    if name in design.orbit_variables:
        values = states[:, design.orbit_variables.index(name)]
    elif name == "potential":
        values = states[:, : len(design.variant.cls.state)].sum(axis=1)
    else:
        assert isinstance(design, MemoryDesign) and runs.cues
        named = design.patterns.index(diagram["pattern"] or diagram["otherwise"])
        index = np.where((runs.cues.target < 0) | bool(diagram["pattern"]), named, runs.cues.target)
        pattern = runs.cues.stored[runs.cues.stored_index, index, None]
        frames = states[:, -1] > runs.model.threshold
        return overlaps(frames, pattern)[..., 0].astype(float) / design.neurons
    return values.mean(axis=2) if diagram["neuron"] is None else values[..., diagram["neuron"]]


def _carried(design: Design, box: Box, diagram: Diagram) -> np.ndarray:
    """One chain for each stimulus through the values of `along`, in the order that they have."""
    along = diagram["along"]
    chains = box.runs // len(box.values[along])
    observed, weights = [], None
    ended: dict[str, np.ndarray] = {}
    for number, place in enumerate(np.arange(box.runs).reshape(-1, chains)):
        values = box.at(place[0])
        runs = wire(design, values, design.cues(box, place), box.trial(place), weights)
        names = design.traits(values).state
        if ended:
            runs = _started_from(runs, names, ended, number * (design.transient + design.steps))
        found, end = _record(design, values, runs, diagram)
        observed.append(found)
        ended = dict(zip(names, end.swapaxes(0, 1), strict=True))
        if along in {*design.per_run_axes, *design.stimulus_axes} - design.connect_reads(values):
            weights = runs.weights
    return np.concatenate(observed)


def _started_from(
    fresh: Runs, names: tuple[str, ...], ended: dict[str, np.ndarray], time: int
) -> Runs:
    """The runs from those states, by name: a longer lag adds variables, which start at 0.

    A run that overflowed starts afresh, or it would blank the rest of its chain.
    """
    blank = np.zeros((len(fresh), fresh.neurons))
    state = np.stack([ended.get(name, blank) for name in names], axis=1)
    lost = ~np.isfinite(state).all(axis=(1, 2))
    state[lost] = 0
    state[lost, : fresh.start.shape[1]] = fresh.take(lost).start
    runs = fresh.continued(state, time)
    if not lost.any() or fresh.start_output is None:
        return runs
    output = outputs(runs)
    output[lost] = fresh.take(lost).start_output
    return replace(runs, start_output=output)

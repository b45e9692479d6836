"""Making the engine's Runs: the model with its parameters, its weights, its cues and its start."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.compiler.tracing.faults import is_flow
from adnn.compiler.tracing.state import StateShapes
from adnn.engine.runs import Cues, Runs
from adnn.inputs.connections.forms import Weights, scaled_matrix
from adnn.models import initial
from adnn.models.plain_methods import run_initial
from adnn.study.design import Design, Values, decoded, of_run, unforeseen_read_error


def weights_for(design: Design, values: Values, cues: Cues | None, trial: int) -> Weights | None:
    """The weights of a batch, or None if the model reads none."""
    if not design.uses_weights(values):
        return None
    return design.weights(values, None if cues is None else cues.stored, trial)


def wire(
    design: Design,
    values: Values,
    cues: Cues | None,
    trial: np.ndarray,
    weights: Weights | None = None,
) -> Runs:
    """One run for each entry of `trial`. Giving `weights` saves making them again."""
    runs = wire_unstarted(design, values, cues, trial, weights)
    if design.initial is not None:
        return replace(runs, start=_initial_states(design, values, runs))
    if isinstance(values["start"], str) and values["start"] == "random":
        return _started_at_random(runs, design.declared_state(values), values["start_width"])
    if design.variant.cls.output is None or design.variant.is_flow:  # A flow's x follows its state.
        return runs
    return replace(runs, start_output=design.start_output(values["start"], cues))


def wire_unstarted(
    design: Design, values: Values, cues: Cues | None, trial: np.ndarray, weights: Weights | None
) -> Runs:
    """What `wire` gives, but with every state at 0."""

    def per_run(value: Any) -> np.ndarray:
        return np.full(len(trial), value, np.float64)

    variant = design.variant
    return Runs(
        model=variant.instance(decoded(values)),
        reals={name: per_run(values[name]) for name in variant.reals},
        weights=weights or weights_for(design, values, cues, int(trial[0])),
        weight_scale=per_run(values.get("weight_scale", 1.0)),
        neurons=design.neurons,
        start=np.zeros((1, design.declared_state(values).size)),
        start_output=None,
        seed=design.seed,
        trial=trial,
        cues=cues,
        setup_draws="rng" in design.traits(values).reads,
    )


def keeps_weights(design: Design, values: Values, axis: str) -> bool:
    """Whether the weights stay the same along an axis."""
    is_real_or_of_cue = axis in design.per_run_axes or axis in design.stimulus_axes
    return is_real_or_of_cue and axis not in design.connect_reads(values)


def _initial_states(design: Design, values: Values, runs: Runs) -> np.ndarray:
    """(run, entry). What `Design.initial` gives replaces what the method returns."""
    assert design.initial is not None
    shapes = design.declared_state(values)
    states = np.zeros((len(runs), shapes.size))
    if design.calls_initial:
        for run in range(len(runs)):
            alone = runs.take(slice(run, run + 1))
            states[run] = _returned_state(design, of_run(values, run), alone)
    for name, given in design.initial.items():
        entries = states[:, shapes.place_of(name)]
        if initial.is_distribution(given):
            entries[:] = initial.draw(given, name, design.seed, runs.trial, entries.shape[1])
        else:
            entries[:] = np.reshape(values[initial.axis_name(name)], (-1, 1))
    return states


def _returned_state(design: Design, values: Values, run: Runs) -> np.ndarray:
    """What the model's method `initial` gives for a single run."""
    given: dict[str, Any] = {}
    cues, trial = run.cues, int(run.trial[0])
    index = 0 if cues is None else cues.stored_index[0]
    if cues is not None:
        given = {"stored": cues.stored[index], "cue": cues.cue[0], "resting": cues.resting[0]}
    if run.weights is not None:
        given["weights"] = partial(scaled_matrix, run.weights, run.weight_scale[0], index)
    net = design.plain_net("initial", trial, **given)
    with design.at_point(values, 0, trial):
        state = run_initial(
            design.variant.instance(decoded(values)), net, design.declared_state(values)
        )
    if "rng" in net.read and not design.initial_draws(values):
        raise unforeseen_read_error(design.variant.cls.initial, "rng")
    return state


def _started_at_random(runs: Runs, shapes: StateShapes, width: float) -> Runs:
    """Each trial draws one state variable, with this deviation. The others start at 0."""
    from adnn.engine.orbit import outputs  # Planning imports this module, and must not load numba.

    trials, index = np.unique(runs.trial, return_inverse=True)
    keys = streams.branch(streams.stream(runs.seed, "start"), trials)
    states = np.zeros((len(runs), shapes.size))
    entries = states[:, shapes.place_of(initial.drawn_at_random(runs.model))]
    entries[:] = width * streams.normal(keys, entries.shape[1])[index]
    runs = replace(runs, start=states)
    if runs.model.output is None or is_flow(runs.model):
        return runs
    # Rounded like the draw itself, so that no machine's last digit shows.
    return replace(runs, start_output=np.round(outputs(runs), 6))

"""Schedules: how quickly a running network locks onto a cue, and lets go of it."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from adnn.dynamics.orbit import follow
from adnn.dynamics.runs import Runs, X
from adnn.errors import InputError
from adnn.measures.outcomes import NEUTRAL
from adnn.models.variants import VARIANTS
from adnn.models.wiring import wire
from adnn.store import schema
from adnn.study import draws
from adnn.study.grid import regions
from adnn.study.resolve import make_study
from adnn.study.spec import Stimulus, Study

WINDOW = 50  # Steps of the moving exponent.


def switching(stored: Any, schedule: list[dict[str, Any]], **keys: Any) -> xr.Dataset:
    """Take every trial through a schedule of {cue, steps, noise}, with no reset in between.

    The result has the steps that each switch took, and the traces of trial 0.
    """
    if not schedule:
        raise InputError("schedule: it is empty; give entries such as {'cue': 'p1', 'steps': 400}")
    return switching_of(make_study(stored=stored, schedule=schedule, **keys))


def moving_exponent(growth: np.ndarray) -> np.ndarray:
    """The mean growth over the WINDOW steps up to each step; NaN until there are that many."""
    padded = np.concatenate([np.full(WINDOW - 1, np.nan), growth])
    return sliding_window_view(padded, WINDOW).mean(axis=1)


def _after_last(flags: ArrayLike) -> int:
    """The first step, counted from 1, after the last one flagged."""
    return int(np.flatnonzero(flags).max(initial=-1)) + 2


def steps_to_lock(output: np.ndarray, shown: np.ndarray, target: int, growth: np.ndarray) -> float:
    """The step at which the target shows, and after which the output is periodic with no other.

    `shown` is (time, pattern). NaN unless the segment's second half is periodic and contracts.
    """
    half = len(output) // 2
    if not growth[half:].mean() < -NEUTRAL:
        return np.nan
    for period in range(1, half // 2 + 1):
        if (output[half + period :] == output[half:-period]).all():
            irregular = (output[period:] != output[:-period]).any(axis=1)
            foreign = np.delete(shown, target, axis=1).any(axis=1)
            settled = max(_after_last(irregular), _after_last(foreign))
            hits = np.flatnonzero(shown[settled - 1 :, target])
            return settled + hits[0] if len(hits) else np.nan
    return np.nan


def steps_to_release(unwanted: np.ndarray, growth: np.ndarray, moving: np.ndarray) -> float:
    """The step after which nothing unwanted shows, and by which the moving exponent is positive.

    NaN unless the segment's second half is chaotic and shows nothing unwanted.
    """
    half = len(growth) // 2
    if not growth[half:].mean() > NEUTRAL or unwanted[half:].any() or not (moving > NEUTRAL).any():
        return np.nan
    return max(_after_last(unwanted), 1 + int(np.argmax(moving > NEUTRAL)))


def _segments(
    study: Study, variant: str, stimuli: list[Stimulus], trial: np.ndarray
) -> tuple[list[Runs], np.ndarray]:
    """Each segment's runs, and a hash per trial that is equal for identical schedules."""
    parameters, start = study.parameters(variant), study.start_of(variant)
    segments, hashes = [], np.zeros(len(trial), np.uint64)
    for number, segment in enumerate(study.schedule):
        which, noise = np.full(len(trial), number), np.full(len(trial), segment["noise"])
        inputs = draws.draw_inputs(study, stimuli, which, noise, trial)
        states = draws.start_states(study, start, parameters["epsilon"], inputs, trial)
        segments.append(wire(VARIANTS[variant], parameters, inputs, states))
        hashes += draws.input_hashes(study, inputs, trial, by_trial=start == "random")
    return segments, hashes


def switching_of(study: Study) -> xr.Dataset:
    named = {stimulus.name: stimulus for stimulus in study.stimuli}
    stimuli = [named[segment["cue"]] for segment in study.schedule]
    targets = draws.target_indices(study, stimuli)
    lengths = [segment["steps"] for segment in study.schedule]
    cuts = [slice(end - n, end) for n, end in zip(lengths, np.cumsum(lengths), strict=True)]
    variants = study.values("variant")
    steps = np.empty((len(variants), study.trials, len(cuts)))
    hashes, traces = np.zeros(steps.shape[:2], np.uint64), []

    for v, variant in enumerate(variants):
        for (trials,) in regions([study.trials], draws.inputs_per_batch(study)):
            trial = np.arange(trials.start, trials.stop)
            segments, hashes[v, trials] = _segments(study, variant, stimuli, trial)
            orbits = (
                one for group in follow(segments, lengths) for one in zip(*group, strict=True)
            )
            for run, (states, growth) in enumerate(orbits):
                output, moving = states[X] > 0.5, moving_exponent(growth)
                stored = segments[0].stored[segments[0].stored_index[run]]
                overlap = np.where(output, 1.0, -1.0) @ (2.0 * stored - 1).T
                distance = (study.neurons - overlap.astype(np.int32)) // 2
                for s, cut in enumerate(cuts):
                    shown = distance[cut] == 0
                    if targets[s] >= 0:
                        taken = steps_to_lock(output[cut], shown, targets[s], growth[cut])
                    else:
                        echo = (output[cut] == segments[s].cue[run]).all(axis=1)
                        unwanted = shown.any(axis=1) | (echo & (stimuli[s].kind != "rest"))
                        taken = steps_to_release(unwanted, growth[cut], moving[cut])
                    steps[v, trial[run], s] = taken
                if trial[run] == 0:
                    traces.append((distance, moving, output.astype(np.uint8)))

    distances, exponents, outputs = map(np.array, zip(*traces, strict=True))
    repeat = np.array([draws.repeats(row) for row in hashes])
    variables = {
        "switch_steps": (("trial", "segment"), steps, "steps to lock or release; NaN for never"),
        "repeat": (("trial",), repeat, "an earlier trial was the same run"),
        "distance": (("time", "pattern"), distances, "Hamming distance to the pattern, trial 0"),
        "exponent": (("time",), exponents, f"exponent over the last {WINDOW} steps, trial 0"),
        "output": (("time", "neuron"), outputs, "thresholded output, trial 0"),
    }
    dataset = xr.Dataset(
        {
            n: (("variant", *dims), v, {"long_name": text})
            for n, (dims, v, text) in variables.items()
        },
        coords={
            "variant": variants,
            "pattern": study.kernel_patterns,
            "time": 1 + np.arange(sum(lengths)),
            "stimulus": ("segment", [stimulus.name for stimulus in stimuli]),
            "switch": ("segment", np.where(targets >= 0, "lock", "release")),
            "noise": ("segment", [segment["noise"] for segment in study.schedule]),
            "begins": ("segment", [cut.start for cut in cuts]),
        },
        attrs={**schema.attributes(study), "window": WINDOW},
    )
    return dataset.sel(pattern=study.patterns)

"""Rough costs of runs, for sizing batches and jobs. No result depends on them."""

from adnn.models.variants import VARIANTS
from adnn.study.grid import Box
from adnn.study.spec import Study

# Seconds per class of neurons and step, on one 2.5 GHz AVX2 core.
_BASE, _PER_RANK, _PER_VECTOR_PAIR = 1.2e-9, 0.2e-9, 0.4e-9
_PER_RUN_AND_NEURON = 1e-7


def seconds_per_run(study: Study, box: Box) -> float:
    """The cost of a run that never settles. Runs that reach a cycle are cheaper."""
    variant, patterns = VARIANTS[box.variant], len(study.patterns)
    unlike = study.start_of(box.variant) == "random" or any(box.values["spread"])
    classes = study.neurons if unlike else min(study.neurons, 2 ** min(patterns + 1, 20))
    tangents = min(study.exponents, 2 * classes)
    vectors = 1 + tangents + 2 * study.transient_length
    rank = max(4, 2 if variant.gated else patterns)
    per_class = _BASE + vectors * rank * _PER_RANK + tangents**2 * _PER_VECTOR_PAIR
    steps = study.transient + study.steps
    return steps * classes * per_class + study.neurons * _PER_RUN_AND_NEURON


def distinct_runs(study: Study, box: Box) -> int:
    """The runs that are computed, given that identical ones are computed once."""
    kinds = [study.by_key[key] for key in box.values["stimulus"]]
    noise, trials = box.values["noise"], len(box.trials)
    points = box.runs // (len(kinds) * len(noise) * trials)
    clean = 1 if study.family == "fixed" and study.start_of(box.variant) != "random" else trials
    per_point = 0
    for stimulus in kinds:
        if stimulus.kind == "rest":
            per_point += clean
        else:
            drawn = stimulus.name == "random"
            per_point += sum(trials if level or drawn else clean for level in noise)
    return points * per_point


def box_seconds(study: Study, box: Box) -> float:
    return distinct_runs(study, box) * seconds_per_run(study, box)


def working_bytes(study: Study, box: Box) -> int:
    """What simulating a box holds in memory: its results, and eight lanes' bases and tangents."""
    rows = len(study.patterns) + 4 * study.exponents + 64
    return box.runs * study.bytes_per_run + 8 * 8 * study.neurons * rows

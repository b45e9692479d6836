"""The keys of each whole-network experiment, on a set of bitmaps or on a family of drawn sets."""

import math
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.inputs.patterns.pattern import Pattern
from adnn.inputs.patterns.sources import DRAWN
from adnn.paper.bitmaps import PIXELS, SHAPE, STORED, Bitmaps, patterns_of

TRIALS = 1000
# For trials of 100 runs or more. Forty are enough for an interval to lie above 90% or below 10%.
FEW_TRIALS = 40
RESTING_TRIALS = 200
SPECTRUM_TRIALS = 100
NOISE = (0, 0.15, 0.25, 0.33, 0.34, 0.4, 0.5)
FIXED_STARTS = ("zero", *STORED)
OCCLUSION = 0.3
ALPHAS = (2, 4, 6, 8, 10, 12, 15, 20, 25, 30)
Keys = dict[str, Any]


def design(experiment: str, name: str, bitmaps: Bitmaps) -> Keys:
    """The study keys of an experiment on the set or family `name`."""
    is_family = name in DRAWN
    stored: Any = name if is_family else patterns_of(bitmaps, name, STORED)
    # A family's pixels are in random order, so its last neuron is as good as any.
    chosen_neuron = {} if is_family else {"global_neuron": bitmaps["global_neuron"]}
    every_neuron: Keys = {"global_neuron": list(range(PIXELS)), "stimuli": ["stored"]}
    # The resting AdNN depends on its start. In a family each start of each trial is a new run.
    at_rest: Keys = {
        "variant": "adnn",
        "stimuli": ["rest"],
        "start": [*FIXED_STARTS, "random"],
        "trials": RESTING_TRIALS if is_family else TRIALS,
    }
    # With a clean cue or at rest, and from a fixed start, only a family's trials differ.
    clean_trials = TRIALS if is_family else 1
    keys: Keys
    match experiment:
        case "recognition":
            keys = {**chosen_neuron, "noise": list(NOISE), "trials": TRIALS}
        case "first_steps":
            keys = {
                **chosen_neuron,
                "stimuli": ["p4"],
                "transient": 0,
                "steps": 500,
                "trials": clean_trials,
            }
        case "resting":
            keys = {
                **chosen_neuron,
                "stimuli": ["rest"],
                "transient": 0,
                "steps": 1000,
                "trials": clean_trials,
            }
        case "global_neuron":
            keys = {**every_neuron, "trials": FEW_TRIALS if is_family else 1}
        case "global_neuron_noisy":
            trials = FEW_TRIALS if is_family else TRIALS // len(STORED)
            keys = {**every_neuron, "noise": 0.15, "trials": trials}
        case "m_adnn":
            keys = {"variant": "m-adnn", "transient_length": True, "trials": TRIALS}
        case "adnn_rest":
            keys = {**at_rest, "transient": 50_000, "steps": 20_000, "transient_length": True}
        case "memory":
            keys = {**at_rest, "a": [2, 7], "transient": 0, "steps": 5000}
        case "adnn_k_r":
            keys = {
                "variant": "adnn",
                "stimuli": ["p4", "random", "rest"],
                "trials": FEW_TRIALS,
                "k_r": {"start": 0, "stop": 1, "step": 0.02},
            }
        case "adnn_spectrum":
            keys = {
                **at_rest,
                # From a random start no two neurons are alike, and a run takes 5 s.
                "start": list(STORED),
                "trials": SPECTRUM_TRIALS if is_family else 1,
                "transient": 1000,
                "steps": 500,
                "exponents": "all",
            }
        case "occlusion":
            keys = {"variant": "adnn", "alpha": list(ALPHAS), **_occluded(stored, is_family)}
    return {"stored": stored, **keys}


def mask_counts() -> tuple[int, int]:
    """Masks per stored pattern: how many choose alpha, and how many more then judge it."""
    return math.ceil(TRIALS / 20), math.ceil(TRIALS / len(STORED))


def mask_name(pattern: str, number: int) -> str:
    return f"{pattern}-mask{number}"


def _occluded(stored: Any, is_family: bool) -> Keys:
    """On shuffled pixels the `occlusion` axis is a random mask, so bitmaps get random masks too."""
    count = sum(mask_counts())
    if is_family:
        return {"stimuli": ["stored"], "occlusion": OCCLUSION, "trials": count}
    cues = {}
    for pattern in stored:
        keys = streams.branch(streams.stream(0, "mask", pattern.name), np.arange(count))
        masks = streams.flip_masks(keys, np.full(count, round(OCCLUSION * PIXELS)), PIXELS)
        cues[pattern.name] = [
            Pattern(mask_name(pattern.name, number), pattern.grid * (1 - mask), "a random mask")
            for number, mask in enumerate(masks.reshape(-1, *SHAPE))
        ]
    return {"stimuli": ["cue"], "cues": cues}

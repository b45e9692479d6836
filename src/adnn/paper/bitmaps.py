"""The two sets of bitmaps in the paper's Figure 8: the built-in ones, or the user's."""

from typing import Any

import numpy as np

from adnn.api.config import PaperConfig
from adnn.base import streams
from adnn.base.errors import InputError, under_key
from adnn.inputs.patterns import sources
from adnn.inputs.patterns.pattern import Pattern, common_shape

SHAPE = (10, 10)
PIXELS = 100
STORED = ("p1", "p2", "p3", "p4")
CUES = ("p5", "p6", "p4-noise33")  # P4 with 15% noise, an untrained one, and P4 with 33% noise
NAMES = (*STORED, *CUES)
Bitmaps = dict[str, Any]

_LABELS = {"adachi": "published set", "numerals": "numerals"}
_ORIGINS = {
    "adachi": (
        "P1 to P4 are the patterns of Adachi and Aihara (Neural Networks 10, 1997), as typed in "
        "by the public repository norbertnica/praca_inz_kod."
    ),
    "numerals": "The numerals are ours, drawn before any simulation.",
}


def load_bitmaps(config: PaperConfig) -> Bitmaps:
    """The config's `global_neuron` and both sets, as plain data that a job can be given.

    A set has its patterns' `bits` by name, a `label`, a sentence on its `origin`, and the names of
    the cues that were `drawn` by us.
    """
    bitmaps: Bitmaps = {"global_neuron": config.global_neuron}
    for key in sources.BUILT_IN:
        source = getattr(config, key)
        with under_key(key):
            given = _built_in(source) if source in sources.BUILT_IN else _from_folder(source)
        drawn = draw_cues(given["p4"])
        pixels = drawn | given
        bitmaps[key] = {
            "bits": {name: "".join(map(str, pixels[name].ravel())) for name in NAMES},
            "drawn": [name for name in CUES if np.array_equal(pixels[name].ravel(), drawn[name])],
            "label": _LABELS.get(source, f"given {key} set"),
            "origin": _ORIGINS.get(source, f"The {key} set is the one given in the config."),
        }
    return bitmaps


def draw_cues(p4: np.ndarray) -> dict[str, np.ndarray]:
    """The cues that the paper does not publish: each is the first draw under its name."""
    keys = {name: np.array([streams.stream(0, name)]) for name in CUES}

    def noisy(name: str, flips: int) -> np.ndarray:
        return p4.ravel() ^ streams.flip_masks(keys[name], np.array([flips]), PIXELS)[0]

    return {
        "p5": noisy("p5", 15),
        "p4-noise33": noisy("p4-noise33", 33),
        "p6": streams.fair_bits(keys["p6"], PIXELS)[0],
    }


def patterns_of(bitmaps: Bitmaps, key: str, names: tuple[str, ...]) -> list[Pattern]:
    bits = bitmaps[key]["bits"]
    return [
        Pattern(name, np.array(list(bits[name]), np.uint8).reshape(SHAPE), f"{key} {name}")
        for name in names
    ]


def cue_note(drawn: list[str], *shown: str) -> str:
    """Whether the cues that a figure shows were selected. Nothing is known of a user's own."""
    ours = [name.capitalize() for name in shown if name in drawn]
    if not ours:
        return ""
    if len(ours) == 1:
        return (
            f"{ours[0]} is not the paper's: it is the first draw from a fixed seed, not selected "
            "for its outcome."
        )
    return (
        f"{', '.join(ours[:-1])} and {ours[-1]} are not the paper's: they are first draws from a "
        "fixed seed, not selected for their outcome."
    )


def _read(source: str, role: str) -> list[Pattern]:
    return sources.load_patterns(source, role, sources.array_names())


def _built_in(source: str) -> dict[str, np.ndarray]:
    return {p.name: p.grid for role in ("stored", "cues", "untrained") for p in _read(source, role)}


def _from_folder(source: str) -> dict[str, np.ndarray]:
    patterns = _read(source, "stored")
    if len(patterns) not in (4, 6, 7):
        raise InputError(
            f"{source} has {len(patterns)} patterns; give the four to store, or six in name "
            "order: those, the fourth with 15% noise, and an untrained one"
        )
    if common_shape(patterns) != SHAPE:
        raise InputError(f"{source}: the paper's experiments need patterns of 10 x 10")
    return {name: pattern.grid for name, pattern in zip(NAMES, patterns, strict=False)}

"""The two sets of bitmaps in the paper's Figure 8: the built-in ones, or the user's."""

from typing import Any

import numpy as np

from adnn.errors import InputError
from adnn.patterns import sources, streams
from adnn.study.config import PaperConfig
from adnn.study.resolve import under_key
from adnn.study.spec import pack

SHAPE = (10, 10)
STORED, NOISY, UNTRAINED = ("p1", "p2", "p3", "p4"), ("p5", "p4-noise33"), "p6"
NAMES = (*STORED, NOISY[0], UNTRAINED, NOISY[1])


def load_bitmaps(config: PaperConfig) -> dict[str, Any]:
    bitmaps: dict[str, Any] = {"global_neuron": config.global_neuron}
    for key in sources.BUILT_IN:
        with under_key(key):
            source = getattr(config, key)
            grids = _load(source)
        note = sources.STAND_IN_NOTE * (source == "adachi")
        bitmaps[key] = {"bits": {name: pack(grids[name]) for name in NAMES}, "note": note}
    return bitmaps


def _load(source: str) -> dict[str, np.ndarray]:
    def read(role: str) -> list[sources.Pattern]:
        return sources.load_patterns(source, role, sources.array_names())

    if source in sources.BUILT_IN:
        grids = {p.name: p.grid for role in ("stored", "cues", "untrained") for p in read(role)}
    else:
        patterns = read("stored")
        if len(patterns) not in (6, 7):
            raise InputError(
                f"{source} has {len(patterns)} patterns; give six, in name order: four to store, "
                "the fourth with 15% noise, and an untrained one"
            )
        if sources.common_shape(patterns) != SHAPE:
            raise InputError(f"{source}: the paper's experiments need patterns of 10 x 10")
        grids = {name: pattern.grid for name, pattern in zip(NAMES, patterns, strict=False)}
    mask = streams.flip_masks(np.array([streams.stream(0, NOISY[1])]), np.array([33]), 100)
    return {NOISY[1]: grids["p4"].ravel() ^ mask[0], **grids}

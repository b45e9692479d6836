"""What a network can be shown, and the axes that shape its stored patterns and its cues."""

import json
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from adnn.base import limits
from adnn.base.axes import Axis
from adnn.study.possible_axes import NEURONS

KINDS = ("stored", "cue", "untrained", "rest")


def _share(name: str, long_name: str, role: str, default: float = 0.0) -> Axis:
    return Axis(default, long_name, name, ge=0, le=1, role=role)


_SET_LEVELS = {
    "density": _share("density", "share of drawn pixels that are 1", "set", default=0.5),
    "correlation": _share("correlation", "correlation of the drawn patterns", "set"),
}
SET_AXES = {
    "patterns": Axis(None, "stored patterns", "p", ge=1, kind="whole", role="set"),
    "neurons": NEURONS,
    **_SET_LEVELS,
}
CUE_AXES = {
    "shift": Axis(
        0,
        "columns by which the cue moves right",
        "shift",
        ge=-limits.NEURONS,
        kind="whole",
        role="cue",
    ),
    "mix": _share("mix", "share of the cue taken from the next pattern", "cue"),
    "occlusion": _share("occlusion", "share of the cue blacked out", "cue"),
    "noise": _share("noise", "share of the cue's pixels flipped", "cue"),
}
LEVELS = _SET_LEVELS | CUE_AXES  # With the stimulus and the trial, they say what a run is shown.


def pack(pixels: np.ndarray) -> str:
    return np.packbits(pixels).tobytes().hex()


def unpack(bits: str, neurons: int) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8), count=neurons)


class Stimulus(NamedTuple):
    name: str
    kind: str  # one of KINDS
    target: str = ""  # the stored pattern that it stands for
    bits: str = ""  # empty if it is a stored pattern, drawn at random, or rest

    @property
    def is_random(self) -> bool:
        return self.kind == "untrained" and not self.bits

    @property
    def code(self) -> str:
        """Its value in a box. A file edited under the same name is another stimulus."""
        return json.dumps(self)

    @staticmethod
    @lru_cache(maxsize=256)
    def from_code(code: str) -> "Stimulus":
        return Stimulus(*json.loads(code))

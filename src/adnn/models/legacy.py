"""The network variants, and the parameters that a study can sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adnn.models.tolerance import default_tolerance

# Every axis with its long name, in the order of the dimensions of a result.
AXES = {
    "variant": "network variant",
    "weights": "weight rule",
    "cue_input": "how the cue enters",
    "lock": "kind of locked state",
    "epsilon": "sigmoid width",
    "a": "constant input",
    "alpha": "refractory strength",
    "k_r": "refractory decay",
    "k_f": "feedback decay",
    "gain": "cue gain",
    "global_neuron": "global neuron, counted from 0",
    "weight_scale": "factor on the weights",
    "spread": "half-width of the neurons' constant inputs",
    "tolerance": "share of flipped pixels that the gate accepts",
    "strength": "gate gain over its critical value",
    "noise": "share of the cue's pixels flipped",
}
# The parameters that take names. One batch of runs has one value of each.
CHOICES = ("weights", "cue_input", "lock")


@dataclass(frozen=True)
class Variant:
    """A variant uses exactly the parameters that it has a default for.

    It has one global neuron if `global_neuron` is among them, and a gate if `tolerance` is. A
    default of None follows from the size of the network.
    """

    label: str
    defaults: Mapping[str, Any]
    start: str = "zero"

    @property
    def shared(self) -> bool:
        return "global_neuron" in self.defaults

    @property
    def gated(self) -> bool:
        return "tolerance" in self.defaults

    def parameters(self, neurons: int, patterns: int) -> dict[str, Any]:
        """The defaults for a network of this size."""
        sized = {"global_neuron": neurons - 1, "tolerance": default_tolerance(neurons, patterns)}
        used = (name for name in AXES if name in self.defaults)
        return {n: sized[n] if self.defaults[n] is None else self.defaults[n] for n in used}


_ADNN = {
    "weights": "hebbian",
    "cue_input": "direct",
    "epsilon": 0.015,
    "a": 2.0,
    "alpha": 10.0,
    "k_r": 0.9,
    "k_f": 0.2,
    "gain": 6.0,
    "weight_scale": 1.0,
    "spread": 0.0,
}
_IDEAL = {**_ADNN, "global_neuron": None}

VARIANTS = {
    "adnn": Variant("AdNN", _ADNN),
    "m-adnn": Variant(
        "M-AdNN", {**_IDEAL, "weights": "unipolar", "epsilon": 0.00015, "a": 0.0, "gain": 1.0}
    ),
    "ideal-m-adnn": Variant("Ideal-M-AdNN", _IDEAL),
    "gated-adnn": Variant(
        "gated AdNN",
        {
            "weights": "hebbian",
            "lock": "oscillating",
            "epsilon": 0.01,
            "a": 0.16,
            "alpha": 1.0,
            "k_r": 0.7,
            "k_f": 0.2,
            "spread": 0.1,
            "tolerance": None,
            "strength": 4.0,
        },
        start="random",
    ),
}
DEFAULT_VARIANT = "ideal-m-adnn"

"""Every axis that a study can have: its role, labels and bounds, in the order of dimensions."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from adnn import limits
from adnn.connections.build import AXES as CONNECTION_AXES
from adnn.models.parameters import Parameter
from adnn.models.runs import START_WIDTH
from adnn.models.variants import BUILT_IN, Variant, load_variant
from adnn.study.design import LEVELS


class Axis(NamedTuple):
    role: str  # variant, set, connection, parameter, start or cue
    declared: Parameter


def _share(name: str, long_name: str) -> Parameter:
    return Parameter(LEVELS[name], long_name, name, ge=0, le=1)


def _connection(name: str) -> Axis:
    axis = CONNECTION_AXES[name]
    kind: Any = "choice" if axis.kind == "name" else axis.kind
    labels = axis.long_name, axis.symbol
    declared = Parameter(
        axis.default, *labels, axis.low, le=axis.high, kind=kind, choices=axis.choices
    )
    return Axis("connection", declared)


_LEADING = {
    "variant": Axis("variant", Parameter(None, "network variant", "variant", kind="choice")),
    "patterns": Axis("set", Parameter(None, "stored patterns", "p", ge=1, kind="whole")),
    "neurons": Axis("set", Parameter(None, "neurons", "N", ge=1, kind="whole")),
    "density": Axis("set", _share("density", "share of drawn pixels that are 1")),
    "correlation": Axis("set", _share("correlation", "correlation of the drawn patterns")),
    **{name: _connection(name) for name in CONNECTION_AXES if name != "weight_scale"},
}
_SHIFT = Parameter(
    0, "columns by which the cue moves right", "shift", -limits.NEURONS, kind="whole"
)
_TRAILING = {
    "start": Axis("start", Parameter(None, "state at t = 0", "start", kind="choice")),
    "start_width": Axis(
        "start", Parameter(START_WIDTH, "deviation of a random start", "start width", ge=0)
    ),
    "shift": Axis("cue", _SHIFT),
    "mix": Axis("cue", _share("mix", "share of the cue taken from the next pattern")),
    "occlusion": Axis("cue", _share("occlusion", "share of the cue blacked out")),
    "noise": Axis("cue", _share("noise", "share of the cue's pixels flipped")),
}
# Programs index results by position, so these dimensions keep their order.
_FIRST_PARAMETERS = (
    *("cue_input", "lock", "epsilon", "a", "alpha", "k_r", "k_f", "gain", "global_neuron"),
    *("weight_scale", "spread", "tolerance", "strength"),
)


def declare(variants: Iterable[Variant]) -> dict[str, Axis]:
    """The axes of a study of these variants. The built-in models' parameters are always among them.

    A parameter that several variants share takes its labels from the first of them.
    """
    found = {"weight_scale": _connection("weight_scale")}
    for variant in (*variants, *_built_in()):
        for name, declared in variant.parameters.items():
            found.setdefault(name, Axis("parameter", declared))
    return _LEADING | {name: found[name] for name in _FIRST_PARAMETERS} | found | _TRAILING


@cache
def _built_in() -> list[Variant]:
    return [load_variant(name) for name in BUILT_IN]

"""The axes that any study can have, in the order of their dimensions."""

from collections.abc import Collection

from adnn.base import limits
from adnn.base.axes import Axis
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.models import initial
from adnn.models.variants import Variant

VARIANT = Axis(None, "network variant", "variant", kind="choice", role="variant")
NEURONS = Axis(None, "neurons", "N", ge=1, le=limits.NEURONS, kind="whole", role="set")
START_AXES = {
    "start": Axis(None, "state at t = 0", "start", kind="choice", role="start"),
    "start_width": Axis(
        0.1,
        "deviation of a random start",
        "start width",
        ge=0,
        role="start",
        acts_under={"start": ["random"]},
    ),
}


def declare(variants: Collection[Variant], connected: bool) -> dict[str, Axis]:
    """The axes of a study of these variants, with those of the connections if it is `connected`.

    A parameter that several variants share takes its labels from the first of them.
    """
    axes = {"variant": VARIANT, "neurons": NEURONS} | (CONNECTION_AXES if connected else {})
    starts = START_AXES | {
        initial.axis_name(name): initial.axis_of(name) for v in variants for name in v.cls.state
    }
    for variant in variants:
        for name, parameter in variant.parameters.items():
            axes.setdefault(name, parameter)
    return axes | starts

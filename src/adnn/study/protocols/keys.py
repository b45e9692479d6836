"""A study's keys `schedule` and `bifurcation`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from adnn.base.parsing import Strict, Whole

# What switching.nc has besides the coordinates of runs.nc.
SWITCHING_NAMES = {
    "switch_steps",
    "distance",
    "output",
    "segment",
    "switch",
    "begins",
    "length",
    "too_short",
    "study_noise",
}


class Segment(Strict):
    """A stretch of a schedule: a stimulus, by name, shown for some steps."""

    cue: str = Field(coerce_numbers_to_str=True, description="A stimulus of the study, or `rest`")
    steps: Annotated[int, Field(ge=1), Whole] = Field(
        default=400, description="How long it is shown. Under 100 steps it is run, but not judged"
    )
    noise: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="The share of its pixels flipped; by default the study's noise"
    )


class Bifurcation(Strict):
    """A diagram of one observed quantity along a swept axis."""

    along: str = Field(description="A swept axis of numbers")
    carry: Literal["none", "up", "down", "both"] = Field(
        "none",
        description="Start each value from the state in which the one before it ended, moved a "
        "millionth of the way toward the initial state",
    )
    observe: str | None = Field(
        None,
        description="A state variable, an observable, `x`, `overlap`, `potential` (the sum of the "
        "state variables per neuron), or with `at` the `interval` since the point before. By "
        "default the potential, or without an output the first variable",
    )
    at: str | None = Field(
        None,
        description="When it is observed: at its `maxima`, or at an event of this name. By default "
        "at a flow's maxima, and at a map's first measured steps",
    )
    keep: Annotated[int, Field(ge=1, le=10_000), Whole] = Field(
        200, description="The most points that each value shows"
    )
    pattern: str | None = Field(
        None,
        coerce_numbers_to_str=True,
        description="The stored pattern for `overlap`; by default the cue's own, or else the first",
    )
    neuron: Annotated[int, Field(ge=0)] | None = Field(
        None,
        description="The neuron to observe, counted from 0; by default the mean of all entries",
    )


def _named_axis(given: Any) -> Any:
    if isinstance(given, str):
        return {"along": given}
    if not isinstance(given, Mapping):
        raise ValueError("expected a swept axis's name, or keys such as {along: k_r, carry: both}")
    return given


Schedule = list[Segment]
BifurcationKey = Annotated[Bifurcation, BeforeValidator(_named_axis, str | Bifurcation)]

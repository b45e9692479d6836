"""The steps of a flow, from its `dt` and the times that a user gives."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from adnn.base import limits
from adnn.base.axes import Axis
from adnn.base.errors import InputError, under_key
from adnn.base.parsing import as_number, is_listed
from adnn.engine.runs import COARSE, WARM_UP
from adnn.models.variants import Variant

# For a map these are no keys, and may be the names of its parameters.
FLOW_KEYS = {
    "dt": Axis(None, "The fixed step of a flow; by default its class's", gt=0),
    "duration": Axis(None, "The time for which a flow is measured, in place of `steps`", gt=0),
    "transient_time": Axis(
        None, "The time before that, in place of `transient`; by default as long", ge=0
    ),
}


class Steps(NamedTuple):
    transient: int
    steps: int

    @property
    def warm_up(self) -> int:
        """A flow's default: the same share of the transient as a map's, however small the step."""
        return max(WARM_UP, self.transient // 5)


def _number(key: str, given: Any) -> float:
    with under_key(key):
        if is_listed(given) or isinstance(given, dict):
            raise InputError("it takes one value; to compare several, make a study of each")
        return FLOW_KEYS[key].checked(as_number(given), 1, 1)


def read_dt(variants: Collection[Variant], given: Any) -> float:
    """The step of a study of flows: the one that it gives, or else its classes' own."""
    if given is not None:
        return _number("dt", given)
    own = {getattr(variant.cls, "dt", None) for variant in variants}
    if None in own:
        name = next(one.name for one in variants if getattr(one.cls, "dt", None) is None)
        raise InputError(
            f"{name} is a flow, and needs a step; add dt: 0.01 to the study, or dt = 0.01 to the "
            "class"
        )
    if len(own) > 1:
        raise InputError("the variants' classes have different steps; give the study one dt")
    return float(own.pop() or 0)


def flow_steps(
    dt: float,
    duration: Any,
    transient_time: Any,
    steps: int | None,
    transient: int | None,
    default_transient: int | None = None,
) -> Steps:
    """From a flow's times or its counts of steps. By default the transient equals the window."""
    if (duration, transient_time) != (None, None) and (steps, transient) != (None, None):
        raise InputError(
            "duration and transient_time are times, and exclude steps and transient, which count "
            "steps; use one pair"
        )
    if duration is not None:
        steps = _in_steps("duration", duration, dt)
        if steps == 0:
            raise InputError(f"duration: it is shorter than the step dt = {dt:g}; lengthen it")
    if steps is None:
        raise InputError(
            "a flow needs a duration; give one in its unit of time, as in duration: 500"
        )
    if transient_time is not None:
        transient = _in_steps("transient_time", transient_time, dt)
    if transient is None:
        transient = steps if default_transient is None else default_transient
    return Steps(transient, steps)


def _in_steps(key: str, given: Any, dt: float) -> int:
    steps = round(min(_number(key, given) / dt, 1e30))
    with under_key(key):
        limits.refuse_past(steps, limits.STEPS, "steps", "shorten it, or use a larger dt")
    return steps


def in_time(steps: Any, dt: float | None) -> Any:
    """The coordinate `time` at these steps. That of a map counts them."""
    # Rounding lets 0.3 select the third step of 0.1.
    return steps if dt is None else np.round(steps * dt, 8 - int(np.floor(np.log10(dt))))


def coarse_remark(name: str, dt: float, sufficient: Iterable[np.ndarray], fate: str) -> list[str]:
    """The sentence on a flow's runs whose step is too coarse, from their `sufficient_dt`."""
    count, least, unsolved = 0, np.inf, 0
    for part in sufficient:
        count += int((~np.isnan(part)).sum())
        least = part.min(initial=least, where=part > 0)
        unsolved += int((part == 0).sum())
    if count == 0:
        return []
    remark = (
        f"The step dt = {dt:g} is too coarse for {_runs(count)} of {name}: its error is above "
        f"{COARSE:g}, so {fate}."
    )
    if unsolved < count:
        remark += f" dt: {least:g} would do."
    if unsolved:
        remark += (
            f" For {_runs(unsolved)} no smaller step was found that would: the equations are very "
            "stiff there, or the state escapes, which a method `escaped` can tell earlier."
        )
    return [remark]


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"

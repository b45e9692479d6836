"""The arguments that ask for a figure, and their checks: the same for a config and for Python.

The checks read only an `Outline`, which keys.py makes from a study before any job has run, and
selection.py from a Dataset.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from adnn.base.errors import InputError, suggest
from adnn.measures.regimes import Regime, regime_names

_REGIME_SHARES = {name.lower(): f"share of {name.lower()} runs" for name in Regime.__members__}
# What is counted over the runs of a point, with its label. They are columns of the study's table.
RATES = {
    **_REGIME_SHARES,
    "ideal": "share of ideal runs",
    "recognised": "share of recognised runs",
    "target_seen": "share that show the cue's pattern",
    "other_seen": "share that show another pattern",
    "echoed": "share that show the cue",
    "nearest_rule": "share right by the nearest-pattern rule",
    "hopfield": "share right by a Hopfield network",
    "runs": "distinct runs",
}
# The variables of runs.nc that are labels or pixels, and have no mean.
NOT_MEASURES = (
    "cue",
    "stored",
    "nearest",
    "repeat",
    "exists",
    "attractor_signature",
    "attractor_error",
    "run_id",
    "set_id",
    "cue_id",
    "system_id",
    "drawn_cue",
    "drawn_network",
    "regime_v1",
    "regime_v2",
    "ideal_v2",
)
ONE_EXPONENT = "a spectrum needs more than one exponent; set 'exponents' to a number or to 'all'"
FEW_VALUES = 4  # An axis with no more values gets points or a line for each, and no default map.
MOST_ORBIT_VALUES = 2**24  # steps times neurons, in one panel
PHASE_STEPS = 100_000  # that a phase portrait shows, unless `at` gives a time
# Nobody types a log range's values in full, so 0.0133 finds 0.0133352. Whole numbers must match.
_RELATIVE_TOLERANCE = 5e-3


class Outline(NamedTuple):
    """What a study or a Dataset offers to a figure."""

    axes: dict[str, list[Any]]  # the values of each axis, swept or fixed, and of `variant`
    others: dict[str, Sequence[Any]]  # those of all else that `at` can name, such as `stimulus`
    # What can be drawn, and any dimensions along which one run has several values of it.
    variables: dict[str, tuple[str, ...]]
    starts: list[str]  # the swept axes `initial_<variable>`, which are pooled unless they are shown
    measures: list[str]  # the variables that were asked for. Their own dimensions are shown.

    @property
    def swept(self) -> list[str]:
        return [name for name, values in self.axes.items() if len(values) > 1 and name != "variant"]

    @property
    def default_value(self) -> str:
        """What is drawn unless another value is named."""
        return "ideal" if "kind" in self.others else "lyapunov"


def rates_of(with_patterns: bool, of_flows: bool) -> list[str]:
    """What can be counted in a study's results."""
    others = [name for name in RATES if name not in _REGIME_SHARES] if with_patterns else ["runs"]
    return [*regime_names(of_flows), *others]


def is_initial(axis: str, role: str | None) -> bool:
    """Whether the axis sets a state variable's initial value."""
    return role == "start" and axis.startswith("initial_")


def pick(name: str, values: ArrayLike, wanted: Any) -> np.ndarray:
    """The positions of a value, of a list of values, or of those from `start` to `stop`."""
    known = np.asarray(values)
    if isinstance(wanted, slice):
        ends = {"start": wanted.start, "stop": wanted.stop, "step": wanted.step}
        wanted = {end: value for end, value in ends.items() if value is not None}
    if isinstance(wanted, Mapping):
        return _between(name, known, wanted)
    several = np.asarray(wanted, object).ravel().tolist()
    if not several:
        raise InputError(f"at.{name}: the list is empty; give a value")
    return np.unique(np.concatenate([_equal_to(name, known, value) for value in several]))


def _number(name: str, given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        raise InputError(f"at.{name}: expected a number, not {given!r:.40}") from None


def _between(name: str, known: np.ndarray, ends: Mapping[str, Any]) -> np.ndarray:
    if known.dtype.kind not in "fiu" or set(ends) - {"start", "stop", "step"}:
        raise InputError(f"at.{name}: give a value, a list, or for numbers start, stop and step")
    low = _number(name, ends.get("start", -np.inf))
    high = _number(name, ends.get("stop", np.inf))
    inside = np.flatnonzero((known >= low) & (known <= high))
    if not len(inside):
        span = f"{known.min():.12g} to {known.max():.12g}"
        raise InputError(f"at.{name}: no value is in that range; they run from {span}")
    if "step" not in ends:
        return inside
    step = _number(name, ends["step"])
    if not step > 0:  # NaN is refused too.
        raise InputError(f"at.{name}: the step must be above 0")
    steps = (known[inside] - known[inside].min()) / step
    return inside[np.abs(steps - steps.round()) < 1e-6]


def _equal_to(name: str, known: np.ndarray, value: Any) -> np.ndarray:
    if known.dtype.kind not in "fiu":
        found = np.flatnonzero(known.astype(str) == str(value))
        if not len(found):
            choices = suggest(value, dict.fromkeys(known.astype(str).tolist()))
            raise InputError(f"at.{name}: there is no '{value}'; {choices}")
        return found
    number = _number(name, value)
    nearest = known[np.argmin(np.nan_to_num(np.abs(known - number), nan=np.inf))]
    tolerance = 0 if nearest % 1 == 0 else _RELATIVE_TOLERANCE * abs(nearest)
    if not abs(nearest - number) <= tolerance:
        raise InputError(f"at.{name}: there is no {value}; the nearest value is {nearest:.12g}")
    return np.flatnonzero(known == nearest)


def check_at(outline: Outline, at: Mapping[str, Any], shown: Sequence[str | None]) -> None:
    """An axis that a figure does not show takes one value. All else may take several."""
    if not isinstance(at, Mapping):
        raise InputError("at: expected names with their values, such as {'stimulus': 'p1'}")
    known = {**outline.axes, **outline.others}
    for name, wanted in at.items():
        if name not in known:
            raise InputError(f"at: unknown name '{name}'; {suggest(name, known)}")
        held = name in outline.swept and name not in (*shown, *outline.starts)
        if len(pick(name, known[name], wanted)) > 1 and held:
            raise InputError(f"at.{name}: the figure does not show this axis; give it one value")
    names_both = all(name in at and name in outline.others for name in ("kind", "stimulus"))
    if names_both and not len(chosen_stimuli(outline, at)):
        raise InputError("at: no stimulus is of that kind; give 'stimulus' or 'kind' alone")


def chosen_stimuli(outline: Outline, at: Mapping[str, Any]) -> np.ndarray:
    """The positions of the stimuli that `at` leaves, by their name and by their kind."""
    chosen = np.arange(len(outline.others["stimulus"]))
    for name in ("stimulus", "kind"):
        if name in at:
            chosen = np.intersect1d(chosen, pick(name, outline.others[name], at[name]))
    return chosen


def check_value(outline: Outline, key: str, value: str) -> None:
    if value not in outline.variables:
        raise InputError(
            f"{key}: there is no '{value}' to draw; {suggest(value, outline.variables)}"
        )


def name_and_entry(given: str) -> tuple[str, int | None]:
    """The variable and the number in a text such as "x[1]". A plain name has no number."""
    match = re.fullmatch(r"\s*(\w+)\s*\[\s*([0-9]{1,9})\s*\]\s*", str(given))
    return (match[1], int(match[2])) if match else (str(given), None)


def check_entry(outline: Outline, key: str, given: str) -> None:
    """Refuse a variable, or an entry of one, that the trajectories will not have."""
    name, entry = name_and_entry(given)
    check_value(outline, key, name)
    sizes = [len(outline.others[dim]) for dim in outline.variables[name] if dim != "time"]
    check_entry_number(key, given, entry or 0, range(math.prod(sizes)))


def check_entry_number(key: str, given: str, entry: int, known: Sequence[int]) -> None:
    if entry not in known:
        raise InputError(f"{key}: there is no {given}; its entries are {known[0]} to {known[-1]}")


def check_dimensions(outline: Outline, value: str, dims: Mapping[str, str | None]) -> None:
    """`dims` holds x, y or by, each with the dimension that it names."""
    of_cues = [name for name in ("kind", "stimulus") if name in outline.others]
    allowed = [*outline.swept, "variant", *of_cues, *outline.variables.get(value, ())]
    given = {key: name for key, name in dims.items() if name is not None}
    for key, name in given.items():
        if name in outline.axes and name not in allowed:
            raise InputError(f"{key}: '{name}' has one value only; sweep it, or name another axis")
        if name not in allowed:
            raise InputError(f"{key}: '{name}' is no axis of {value}; {suggest(name, allowed)}")
    # `kind` and `stimulus` are two ways to divide one dimension.
    distinct = {"kind" if name in of_cues else name for name in given.values()}
    if len(distinct) < len(given):
        raise InputError(f"{' and '.join(given)} name the same axis; name two different ones")


def free_axes(outline: Outline, at: Mapping[str, Any], taken: Sequence[str | None]) -> list[str]:
    """The swept axes that `at` leaves more than one value, for an x or y that is not given."""
    return [
        name
        for name in outline.swept
        if name not in taken
        and (name not in at or len(pick(name, outline.axes[name], at[name])) > 1)
    ]


def own_dims(outline: Outline, value: str) -> tuple[str, ...]:
    """The dimensions of a measure that gives an array for each run."""
    return outline.variables[value] if value in outline.measures else ()


def _free_own_dims(
    outline: Outline, value: str, at: Mapping[str, Any], taken: Sequence[str | None]
) -> list[str]:
    """Those of them that have more than one entry, and that `at` leaves more than one."""

    def entries(dim: str) -> int:
        labels = outline.others.get(dim, ())
        return len(pick(dim, labels, at[dim]) if dim in at else labels)

    return [dim for dim in own_dims(outline, value) if dim not in taken and entries(dim) > 1]


def map_axes(
    outline: Outline, value: str, x: str | None, y: str | None, at: Mapping[str, Any]
) -> tuple[str, str]:
    """Check a map's arguments, and return its x and y.

    By default they are the first swept axes. A measure's own dimensions come before those, and a
    single one is the y.
    """
    check_value(outline, "map", value)
    check_at(outline, at, shown=list(outline.axes))  # So far any axis may come to be shown.
    check_dimensions(outline, value, {"x": x, "y": y})
    swept, own = free_axes(outline, at, [x, y]), _free_own_dims(outline, value, at, [x, y])
    if x is None and y is None and len(own) == 1:
        y = own.pop()
    free = iter([*own, *swept])
    x = x or next(free, None)
    y = y or next(free, None)
    if x is None or y is None:
        raise InputError("a map needs two swept axes; sweep another, or ask for a curve")
    check_at(outline, at, [x, y])
    return x, y


def curve_axis(
    outline: Outline, value: str, x: str | None, by: str | None, at: Mapping[str, Any]
) -> str:
    """Check a curve's arguments, and return its x.

    By default it is a measure's own dimension, or else the first swept axis, or else the cues.
    """
    check_value(outline, "curve", value)
    check_at(outline, at, shown=list(outline.axes))  # So far any axis may come to be shown.
    check_dimensions(outline, value, {"x": x, "by": by})
    if x is None:
        if free := [*_free_own_dims(outline, value, at, [by]), *free_axes(outline, at, [by])]:
            x = free[0]
        elif "kind" in outline.others and by not in ("kind", "stimulus"):
            x = "kind"
        else:
            x = "variant"
    check_at(outline, at, [x, by])
    return x


def check_along(
    outline: Outline, x: str | None, at: Mapping[str, Any], shown: Sequence[str] = ()
) -> None:
    """Check the arguments of a figure at one grid point, or with `x` along a swept axis."""
    if x is not None and x not in outline.swept:
        fix = suggest(x, outline.swept) if outline.swept else "remove it"
        raise InputError(f"x: '{x}' is no swept axis; {fix}")
    check_at(outline, at, [x, *shown])


def check_basins(outline: Outline, x: str | None, at: Mapping[str, Any]) -> None:
    if x in ("start", *outline.starts):
        raise InputError("x: a basin is a share of the starts; name another axis")
    check_along(outline, x, at, ["start"])


def check_points(outline: Outline, key: str, value: str, at: Mapping[str, Any]) -> None:
    """Check the arguments of a figure of listed or sampled points."""
    if "point" not in outline.swept:
        raise InputError(f"'{key}' draws several points of a list or a sample; ask for a curve")
    check_value(outline, key, value)
    if value == "regime":
        raise InputError(f"{key}: 'regime' is no number; name a share, such as 'chaotic'")
    check_at(outline, at, ["point"])


def check_statistic(value: str, statistic: str | None, log: bool, rates: Sequence[str]) -> None:
    if statistic not in (None, "mean", "mode"):
        raise InputError(f"statistic: should be 'mean' or 'mode', not {statistic!r:.40}")
    if statistic and value in (*rates, "regime", "attractor"):
        raise InputError(f"statistic: '{value}' is counted, and has no {statistic}; remove it")
    if log and value in ("regime", "attractor"):
        raise InputError(f"log: '{value}' has no log scale; remove it")

"""The keys that any study has. Its axes are checked later, by the models that declare them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from adnn.base import limits
from adnn.base.axes import Axis
from adnn.base.errors import InputError
from adnn.base.parsing import (
    Count,
    Range,
    Strict,
    Whole,
    as_number,
    is_listed,
    one_or_more,
    shown_as,
)
from adnn.engine.runs import WARM_UP
from adnn.measures.built_in.attractor import TOLERANCE
from adnn.measures.catalogue import ON_REQUEST
from adnn.models.variants import BUILT_IN, DEFAULT_VARIANT
from adnn.study.points import Sample, Search

DEFINITION = r"\.py:\w+$"  # models.py:Mine


def _exponents(given: Any) -> Any:
    if isinstance(as_number(given), str) and given != "all":
        raise ValueError(f"should be a number or all, not {given!r:.60}")
    return given


def read_shape(given: Any) -> tuple[int, int]:
    if not is_listed(given) or len(given) != 2:
        raise InputError("give rows and columns, as in [10, 10]")
    side = Axis(None, ge=1, kind="whole")
    rows, columns = (side.checked(as_number(value), 1, 1) for value in given)
    return rows, columns


_Steps = Annotated[int, Field(ge=0, le=limits.STEPS), Whole]
_Definition = Annotated[str, Field(pattern=DEFINITION)]
_Variant: Any = Literal[tuple(BUILT_IN)] | _Definition
_Measure: Any = Literal[ON_REQUEST] | _Definition
_Variants: Any = shown_as(_Variant | list[_Variant])
_Distribution = dict[Literal["uniform", "normal"], tuple[float, float]]
_Initial: Any = shown_as(dict[str, float | list[float] | Range | _Distribution])
_Points: Any = shown_as(str | list[dict[str, Any]])
_Neurons: Any = shown_as(Count | list[Count] | Range)
_Shape: Any = shown_as(tuple[Count, Count])


class StudyKeys(Strict):
    """A grid of runs. An axis that is left out takes each variant's default."""

    model_config = ConfigDict(extra="allow")

    variant: _Variants = Field(
        DEFAULT_VARIANT,
        description="The model: a built-in network, or your own as `models.py:Mine`. A list "
        "is an axis",
    )
    initial: _Initial = Field(
        None,
        description="The initial state. Each variable gets a number, a list or range (an axis), "
        "`{uniform: [low, high]}` or `{normal: [mean, deviation]}`",
    )
    points: _Points = Field(
        None,
        description="Paired values of parameters: a table's file, or a list of mappings. A column "
        "of text labels the points",
    )
    sample: Sample | None = Field(
        None, description="Points spread evenly over ranges of parameters"
    )
    search: Search | None = Field(None, description="Look for the best points within ranges")
    trials: Annotated[Count, Whole] = Field(
        1, description="How often each run is repeated, with fresh draws of whatever is random"
    )
    seed: Annotated[int, Field(ge=0, lt=2**63)] = Field(0, description="It fixes all random draws")
    transient: _Steps = Field(5000, description="The steps that are taken before measuring")
    steps: Annotated[_Steps, Field(ge=1)] = Field(2000, description="The steps that are measured")
    warm_up: _Steps = Field(
        WARM_UP, description="The last steps of the transient, in which tangent vectors settle"
    )
    exponents: Annotated[Annotated[Count, Whole] | Literal["all"], BeforeValidator(_exponents)] = (
        Field(
            1,
            description="How many leading Lyapunov exponents. More than one also gives "
            "`dimension`. A variant that has fewer gets NaN for the rest",
        )
    )
    measures: Annotated[list[Any], BeforeValidator(one_or_more, _Measure | list[_Measure])] = Field(
        [], description="Further measures: built-in ones, or your own as `mine.py:function`"
    )
    attractor_tolerance: Annotated[float, Field(gt=0)] = Field(
        TOLERANCE,
        description="Cycles whose signatures are this close, relative to their size, are one "
        "attractor. Changing it simulates nothing",
    )
    trajectories: bool = Field(
        False, description="Also store the state and the observables at every measured step"
    )
    transient_length: bool = Field(
        False,
        description="Also measure when the cycle is reached, which costs one more orbit per run",
    )

    def axes(self) -> dict[str, Any]:
        """All further keys as they were given. Each must turn out to be an axis."""
        return dict(self.model_extra or {})


class PlainKeys(StudyKeys):
    """A study without stored patterns, which must get its size from elsewhere."""

    neurons: _Neurons = Field(None, description="How many neurons, in a row. A list is an axis")
    shape: _Shape = Field(None, description="The rows and columns of a sheet of neurons")

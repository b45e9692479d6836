"""The makings of config keys: strict mappings, axes, and faults worded in one line."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from adnn.base import limits
from adnn.base.errors import InputError, suggest


def _whole(given: Any) -> Any:
    """Let `steps: 1e6` through, which YAML gives as text."""
    return (
        float(given) if isinstance(given, str) and re.fullmatch(r"[\d.]+e\+?\d+", given) else given
    )


Whole = BeforeValidator(_whole)
Count = Annotated[int, Field(ge=1)]


def shown_as(form: Any) -> Any:
    """A key that is checked later, and has this form in the JSON schema."""
    return Annotated[Any, BeforeValidator(lambda given: given, form)]


def one_or_more(given: Any) -> Any:
    return list(given) if is_listed(given) else [given]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError(f"expected keys such as '{next(iter(cls.model_fields))}: ...'")
        for key, value in given.items():
            if key not in cls.model_fields and cls.model_config["extra"] == "forbid":
                raise ValueError(f"unknown key '{key}'; {suggest(key, cls.model_fields)}")
            if value is None and key != "custom":
                raise ValueError(f"'{key}' has no value; give one or remove the key")
        return given


class Range(Strict):
    """Evenly spaced values from start to stop, both included. Give either num or step."""

    start: float = Field(description="The first value")
    stop: float = Field(description="The last value")
    num: Annotated[int, Field(ge=1, le=limits.AXIS_VALUES)] | None = Field(
        default=None, description="How many values"
    )
    step: float | None = Field(default=None, description="The distance between values")
    log: bool = Field(default=False, description="Space the logarithms evenly; needs `num`")

    def values(self) -> list[float]:
        if (self.num is None) == (self.step is None) or (self.log and self.num is None):
            raise ValueError("a range takes either 'num' or 'step', and a log range takes 'num'")
        if self.log and min(self.start, self.stop) <= 0:
            raise ValueError("a log range needs a positive start and stop")
        if not math.isfinite(self.stop - self.start):
            raise ValueError("the range is too wide; bring 'start' and 'stop' within 1e12")
        spaced: np.ndarray
        if self.num is not None:
            spaced = (np.geomspace if self.log else np.linspace)(self.start, self.stop, self.num)
        else:
            steps = (self.stop - self.start) / self.step + 1e-9 if self.step else -1
            if steps < 0:
                raise ValueError("the range is empty; make 'step' lead from 'start' to 'stop'")
            if steps >= limits.AXIS_VALUES:
                raise ValueError(f"over the limit of {limits.AXIS_VALUES:,} values; widen 'step'")
            spaced = self.start + (self.step or 0) * np.arange(math.floor(steps) + 1)
        if not self.log:  # What is meant to be zero can come out as rounding.
            spaced[np.abs(spaced) < 1e-13 * np.abs(spaced).max()] = 0
        return spaced.tolist()


class Typed(float):
    """A number that messages show as the user typed it.

    It is rounded once, so that `sel(k_r=0.3)` finds a value however it was computed.
    """

    text: str

    def __new__(cls, given: Any) -> "Typed":
        rounded = f"{float(given):.12g}"
        number = super().__new__(cls, float(rounded) + 0.0)
        number.text = given if isinstance(given, str) else rounded
        return number

    def __format__(self, _: str) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text


def as_number(given: Any) -> Any:
    """A Typed number, or what was given if it is none."""
    if isinstance(given, bool | np.bool_):
        return bool(given)
    try:
        return Typed(given)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        return given


def is_listed(given: Any) -> bool:
    is_array = hasattr(given, "__array__") and not isinstance(given, type) and np.ndim(given) > 0
    return is_array or isinstance(given, list | tuple | range)


def expand(given: Any, convert: Callable[[Any], Any]) -> Any:
    """An axis from one value, a list or a range: one converted value, or a list of them."""
    if isinstance(given, Mapping):
        try:
            given = parse(Range, given).values()
        except ValueError as error:
            raise InputError(str(error)) from None
    if not is_listed(given):
        return convert(np.asarray(given).item() if hasattr(given, "dtype") else given)
    if not 0 < len(given) <= limits.AXIS_VALUES:
        raise InputError(f"the list is empty or too long; give 1 to {limits.AXIS_VALUES:,} values")
    values: dict[Any, None] = {}
    for entry in np.asarray(given).tolist() if hasattr(given, "__array__") else given:
        if (value := convert(entry)) in values:
            raise InputError(f"{getattr(value, 'name', entry)} is listed twice; remove one")
        values[value] = None
    return list(values)


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], given: Any) -> Model:
    """Validate, and word the first fault in one line."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        # A list fails both as one value and as a list; only the second says which entry is wrong.
        faults = [fault for fault in error.errors() if not isinstance(fault["input"], list)]
        fault = (faults or error.errors())[0]
        place, keys = given, []
        for key in fault["loc"]:
            if isinstance(place, Mapping):
                place = {str(name): value for name, value in place.items()}
            if key in (range(len(place)) if isinstance(place, list) else _keys(place)):
                keys.append(str(key))
                place = place[key]
        if fault["type"] == "missing":
            message = f"'{fault['loc'][-1]}' is missing; add it"
        elif fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        else:
            typed = place if isinstance(place, str) else fault["input"]
            shown = typed if isinstance(as_number(typed), Typed) else repr(typed)
            message = (
                f"{fault['msg'].removeprefix('Input ')}, not {' '.join(str(shown).split()):.60}"
            )
        raise InputError(f"{'.'.join(keys)}: {message}".removeprefix(": ")) from None


def _keys(place: Any) -> Any:
    return place if isinstance(place, Mapping) else ()

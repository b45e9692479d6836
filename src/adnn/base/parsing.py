"""Reading the config's keys with pydantic: mappings, numbers, ranges, and errors in one line."""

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
    if isinstance(given, str) and re.fullmatch(r"[\d.]+e\+?\d+", given):
        return float(given)
    return given


Whole = BeforeValidator(_whole)
Count = Annotated[int, Field(ge=1)]


def shown_as(form: Any) -> Any:
    """A key that is checked later, and has this form in the JSON schema."""
    return Annotated[Any, BeforeValidator(lambda given: given, form)]


def one_or_more(given: Any) -> Any:
    return list(given) if is_listed(given) else [given]


class Strict(BaseModel):
    """A mapping that refuses unknown keys, and keys without a value."""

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
            spaced = self._by_step()
        if not self.log:  # What is meant to be zero can come out as rounding.
            spaced[np.abs(spaced) < 1e-13 * np.abs(spaced).max()] = 0
        return spaced.tolist()

    def _by_step(self) -> np.ndarray:
        empty = "the range is empty; make 'step' lead from 'start' to 'stop'"
        if not self.step:
            raise ValueError(empty)
        steps = (self.stop - self.start) / self.step + 1e-9  # Rounding must not lose `stop`.
        if steps < 0:
            raise ValueError(empty)
        if steps >= limits.AXIS_VALUES:
            raise ValueError(f"over the limit of {limits.AXIS_VALUES:,} values; widen 'step'")
        return self.start + self.step * np.arange(math.floor(steps) + 1)


class Typed(float):
    """A number that messages show as the user typed it.

    It is rounded once, so that `sel(k_r=0.3)` finds a value however it was computed.
    """

    text: str

    def __new__(cls, given: Any) -> "Typed":
        rounded = f"{float(given):.12g}"
        number = super().__new__(cls, float(rounded) + 0.0)  # The sum turns -0.0 into 0.0.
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
    """Whether it is a list, a tuple, a Python range, or an array with at least one dimension."""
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
    entries = np.asarray(given).tolist() if hasattr(given, "__array__") else given
    values: dict[Any, None] = {}  # an ordered set
    for entry in entries:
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
        keys, value = _locate(given, fault["loc"])
        message = f"{'.'.join(keys)}: {_in_words(fault, value)}"
        raise InputError(message.removeprefix(": ")) from None


def _locate(given: Any, location: tuple[int | str, ...]) -> tuple[list[str], Any]:
    """The keys and indices that lead to a fault in what was given, and the value that is there.

    pydantic's location also names the members of unions, which mean nothing to the user.
    """
    keys = []
    value = given
    for key in location:
        if isinstance(value, Mapping):
            value = {str(name): entry for name, entry in value.items()}
            leads_on = key in value
        else:
            leads_on = isinstance(value, list) and key in range(len(value))
        if leads_on:
            keys.append(str(key))
            value = value[key]
    return keys, value


def _in_words(fault: Mapping[str, Any], value: Any) -> str:
    """What is wrong, from one of pydantic's errors and the value that the user gave there."""
    if fault["type"] == "missing":
        return f"'{fault['loc'][-1]}' is missing; add it"
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    typed = value if isinstance(value, str) else fault["input"]
    shown = str(typed) if isinstance(as_number(typed), Typed) else repr(typed)
    on_one_line = " ".join(shown.split())
    return f"{fault['msg'].removeprefix('Input ')}, not {on_one_line:.60}"

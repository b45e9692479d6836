"""The makings of config keys: strict mappings, axes, and faults worded in one line."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from adnn import limits
from adnn.errors import InputError, suggest


def _whole(given: Any) -> Any:
    """Let `steps: 1e6` through, which YAML gives as text."""
    return (
        float(given) if isinstance(given, str) and re.fullmatch(r"[\d.]+e\+?\d+", given) else given
    )


Whole = BeforeValidator(_whole)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError(f"expected keys such as '{next(iter(cls.model_fields))}: ...'")
        for key, value in given.items():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {suggest(key, cls.model_fields)}")
            if value is None:
                raise ValueError(f"'{key}' has no value; give one or remove the key")
        return given


class Range(Strict):
    """Evenly spaced values from start to stop, both included. Give either num or step."""

    start: float
    stop: float
    num: Annotated[int, Field(ge=1, le=limits.AXIS_VALUES)] | None = None
    step: float | None = None
    log: bool = False

    def values(self) -> list[float]:
        if (self.num is None) == (self.step is None) or (self.log and self.num is None):
            raise ValueError("a range takes either 'num' or 'step', and a log range takes 'num'")
        if self.log and min(self.start, self.stop) <= 0:
            raise ValueError("a log range needs a positive start and stop")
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


def _tidy(value: Any) -> Any:
    """Round once, so that `sel(k_r=0.3)` finds a value however it was computed."""
    if isinstance(value, bool):
        raise ValueError("expected a number or a name, not true or false")
    try:
        return float(f"{float(value):.12g}") + 0.0
    except (TypeError, ValueError):
        return value


def _expand(given: Any) -> Any:
    if isinstance(given, Mapping):
        given = parse(Range, given).values()
    if hasattr(given, "__array__") or isinstance(given, range | tuple):
        given = np.asarray(given).tolist()
    if not isinstance(given, list):
        return _tidy(given)
    if not 0 < len(given) <= limits.AXIS_VALUES:
        raise ValueError(f"the list is empty or too long; give 1 to {limits.AXIS_VALUES:,} values")
    values, seen = [_tidy(value) for value in given], set()
    for value in values:
        if repr(value) in seen:
            raise ValueError(f"{value} is listed twice; remove one")
        seen.add(repr(value))
    return values


def axis(value: Any) -> Any:
    """One value, a list, or a range."""
    given = value | list[value] | Range
    return Annotated[value | list[value] | None, BeforeValidator(_expand, given)]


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
            message = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"
        raise InputError(f"{'.'.join(keys)}: {message}".removeprefix(": ")) from None


def _keys(place: Any) -> Any:
    return place if isinstance(place, Mapping) else ()

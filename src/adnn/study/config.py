"""The keys of config.yaml, with their types and ranges."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from adnn import limits
from adnn.connections.rules import WEIGHT_RULES
from adnn.errors import InputError, suggest
from adnn.models.variants import AXES, DEFAULT_VARIANT, VARIANTS

_RESERVED = ("paper", "report.html", "readme.md")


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


def _axis(value: Any) -> Any:
    """One value, a list, or a range."""
    given = value | list[value] | Range
    return Annotated[value | list[value] | None, BeforeValidator(_expand, given)]


def _names(*names: str) -> Any:
    def check(given: Any) -> Any:
        if isinstance(given, str) and given not in names:
            raise ValueError(f"unknown name '{given}'; {suggest(given, names)}")
        return given

    return _axis(Annotated[Literal[names], BeforeValidator(check)])


def _share(given: Any) -> Any:
    if isinstance(given, float) and not 0 <= given <= 1:
        raise ValueError(f"{given:g} is not a share between 0 and 1; write 0.15 for 15%")
    return given


Real: Any = _axis(Annotated[float, Field(ge=-1e12, le=1e12)])
Width: Any = _axis(Annotated[float, Field(ge=1e-12)])
Share: Any = _axis(Annotated[float, BeforeValidator(_share)])
Index: Any = _axis(Annotated[int, Field(ge=0)])
VariantName: Any = _names(*VARIANTS)
WeightRule: Any = _names(*WEIGHT_RULES)
CueInput: Any = _names("direct", "weights")
Lock: Any = _names("oscillating", "steady")
Source = Annotated[Any, WithJsonSchema({"type": ["string", "array", "object"]})]


class RandomSets(Strict):
    """Each trial draws `random` patterns of fair pixels."""

    random: Annotated[int, Field(ge=1)]
    shape: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] = (10, 10)


class Segment(Strict):
    """A stretch of a schedule: a stimulus, by name, shown for some steps."""

    cue: str
    steps: Annotated[int, Field(ge=100)] = 400
    noise: Annotated[float, Field(ge=0, le=1)] = 0.0


class StudyConfig(Strict):
    """A grid of runs. An axis that is left out takes each variant's default."""

    stored: Source = Field(description="A built-in set, a folder, or a list of files")
    untrained: Source = Field("random", description="random, a folder, a list of files, or []")
    cues: Source = Field({}, description="Distorted versions, by their stored pattern's name")
    stimuli: list[str] | None = Field(None, description="Run only these stimuli or kinds")
    variant: VariantName = DEFAULT_VARIANT
    weights: WeightRule = None
    cue_input: CueInput = None
    lock: Lock = None
    epsilon: Width = None
    a: Real = None
    alpha: Real = None
    k_r: Real = None
    k_f: Real = None
    gain: Real = None
    global_neuron: Index = None
    weight_scale: Real = None
    spread: Real = None
    tolerance: Share = None
    strength: Real = None
    noise: Share = 0.0
    trials: Annotated[int, Field(ge=1), Whole] = 1
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    transient: Annotated[int, Field(ge=0, le=limits.STEPS), Whole] = 5000
    steps: Annotated[int, Field(ge=1, le=limits.STEPS), Whole] = 2000
    exponents: Annotated[int, Field(ge=1)] | Literal["all"] = 1
    start: str | None = Field(None, description="zero, cue, random, or a pattern's name")
    trajectories: bool = False
    transient_length: bool = Field(False, description="Also measure when the cycle is reached")
    bifurcation: str | None = Field(None, description="A swept axis to draw a diagram along")
    schedule: list[Segment] = Field([], description="Cues shown one after another in one run")

    def axes(self) -> dict[str, Any]:
        return {name: value for name in AXES if (value := getattr(self, name)) is not None}


class PaperConfig(Strict):
    """Other bitmaps for the paper's experiments: folders of six files, as in its Figure 8."""

    adachi: str = "adachi"
    numerals: str = "numerals"
    global_neuron: Annotated[int, Field(ge=0, le=99)] = 85


class Config(Strict):
    """What `snakemake` builds."""

    studies: dict[str, StudyConfig] = {}
    paper: PaperConfig | bool = False
    shard_seconds: Annotated[float, Field(gt=0)] = Field(
        300, description="The estimated time of one simulation job, at most"
    )

    @field_validator("paper", mode="before")
    @classmethod
    def _paper_keys(cls, given: Any) -> Any:
        return parse(PaperConfig, given) if isinstance(given, Mapping) else given

    @field_validator("studies", mode="before")
    @classmethod
    def _folder_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError("expected study names, each with its keys indented below it")
        seen = set(_RESERVED)
        for name in map(str, given):
            if not re.fullmatch(r"[^\W_]([\w .+-]{0,60}[\w+-])?", name):
                raise ValueError(
                    f"{name!r} is not a plain folder name; start with a letter or digit, and use "
                    "only those, spaces and . _ + -"
                )
            if name.casefold() in seen:
                raise ValueError(f"the name '{name}' is already taken in results/; choose another")
            seen.add(name.casefold())
        return {str(name): study for name, study in given.items()}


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

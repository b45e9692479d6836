"""The keys of config.yaml. An axis is checked later, by the models that declare it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from adnn import limits
from adnn.engine.runs import OPTIONAL_MEASURES, WARM_UP
from adnn.figures.requests import FigureRequest
from adnn.keys import Range, Strict, Whole, as_number, is_listed, parse
from adnn.measures.attractors import TOLERANCE
from adnn.models.parameters import Parameter
from adnn.models.variants import BUILT_IN, DEFAULT_VARIANT
from adnn.paper.config import PaperConfig
from adnn.patterns.options import FileSource, FolderSource
from adnn.protocols.config import BifurcationKey, Schedule
from adnn.study.axes import declare

_RESERVED = ("paper", "report.html", "readme.md")
_DEFINITION = r"\.py:\w+$"  # models.py:Mine


def _shown_as(form: Any) -> Any:
    """A key that takes anything here, and has this form in the JSON schema."""
    return Annotated[Any, BeforeValidator(lambda given: given, form)]


def _one_or_more(given: Any) -> Any:
    return list(given) if is_listed(given) else [given]


def _names(given: Any) -> Any:
    return [str(name) if isinstance(name, int | str) else name for name in _one_or_more(given)]


def _exponents(given: Any) -> Any:
    if isinstance(as_number(given), str) and given != "all":
        raise ValueError(f"should be a number or all, not {given!r:.60}")
    return given


Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=0, le=limits.STEPS), Whole]
_Definition = Annotated[str, Field(pattern=_DEFINITION)]
_Variant: Any = Literal[tuple(BUILT_IN)] | _Definition
_Measure: Any = Literal[OPTIONAL_MEASURES] | _Definition
_Source: Any = str | FileSource | FolderSource | list[Any]
_Counts: Any = _shown_as(Count | list[Count] | Range)
_Shares: Any = _shown_as(Share | list[Share] | Range)
_Shapes: Any = _shown_as(tuple[Count, Count] | list[tuple[Count, Count]])


class RandomSets(Strict):
    """Each trial draws its own stored patterns. Each list is an axis."""

    random: _Counts = Field(description="How many patterns")
    shape: _Shapes = Field([10, 10], description="Rows and columns")
    density: _Shares = Field(0.5, description="The chance that a pixel is 1")
    correlation: _Shares = Field(0.0, description="Between the patterns of a set")


def _axis_schema(declared: Parameter) -> dict[str, Any]:
    if declared.kind == "choice":
        one: dict[str, Any] = {"enum": list(declared.choices)} if declared.choices else {}
        one, ranges = one or {"type": ["string", "integer"]}, []
    else:
        one = {"type": "integer" if declared.kind == "whole" else "number"}
        words = {
            "ge": "minimum",
            "gt": "exclusiveMinimum",
            "le": "maximum",
            "lt": "exclusiveMaximum",
        }
        bounds = {word: getattr(declared, name) for name, word in words.items()}
        one |= {word: bound for word, bound in bounds.items() if isinstance(bound, int | float)}
        ranges = [Range.model_json_schema()]
    return {
        "anyOf": [one, {"type": "array", "items": one}, *ranges],
        "description": declared.long_name,
    }


def _add_axes(schema: dict[str, Any]) -> None:
    """Any other key must be a parameter of a user's model."""
    for name, (role, declared) in declare([]).items():
        if role not in ("variant", "set"):
            schema["properties"][name] = _axis_schema(declared)
    rule = schema["properties"]["weights"]["anyOf"]
    rule[0] = rule[1]["items"] = {"anyOf": [rule[0], {"type": "string", "pattern": r"\.\w+$"}]}
    own = {"type": "string", "pattern": _DEFINITION}
    variant = {"anyOf": [own, {"type": "array", "contains": own}]}
    schema["if"] = {"properties": {"variant": variant}, "required": ["variant"]}
    schema["else"] = {"propertyNames": {"enum": list(schema["properties"])}}


_Stored: Any = _shown_as(_Source | RandomSets)
_Untrained: Any = _shown_as(_Source)
_Cues: Any = _shown_as(_Source | dict[str, _Source])
_Variants: Any = _shown_as(_Variant | list[_Variant])


class StudyConfig(Strict):
    """A grid of runs. An axis that is left out takes each variant's default."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_add_axes)

    stored: _Stored = Field(description="A built-in set, a folder, files, or sets to draw")
    untrained: _Untrained = Field("random", description="random, a folder, files, or []")
    cues: _Cues = Field({}, description="Distorted versions of the stored patterns")
    stimuli: Annotated[list[str], BeforeValidator(_names)] | None = Field(
        None, description="Run only these stimuli or kinds"
    )
    variant: _Variants = DEFAULT_VARIANT
    trials: Annotated[int, Field(ge=1), Whole] = 1
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    transient: Steps = 5000
    steps: Annotated[Steps, Field(ge=1)] = 2000
    warm_up: Steps = Field(WARM_UP, description="The last steps of the transient carry tangents")
    exponents: Annotated[Annotated[Count, Whole] | Literal["all"], BeforeValidator(_exponents)] = 1
    measures: Annotated[list[Any], BeforeValidator(_one_or_more, _Measure | list[_Measure])] = (
        Field([], description="Further measures: built-in ones, or your own as mine.py:function")
    )
    attractor_tolerance: Annotated[float, Field(gt=0)] = Field(
        TOLERANCE, description="Cycles whose signatures are this close count as one attractor"
    )
    trajectories: bool = False
    transient_length: bool = Field(False, description="Also measure when the cycle is reached")
    bifurcation: BifurcationKey | None = Field(None, description="A diagram along a swept axis")
    schedule: Schedule = Field([], description="Cues shown one after another in one run")
    figures: list[FigureRequest] = Field([], description="Figures besides the default ones")

    def axes(self) -> dict[str, Any]:
        """The keys that are no fields, as they were given."""
        return dict(self.model_extra or {})


class Config(Strict):
    """What `snakemake` builds."""

    studies: dict[str, StudyConfig] = Field({})
    paper: PaperConfig | bool = False
    shard_seconds: Annotated[float, Field(gt=0)] = Field(
        300, description="The estimated time of one simulation job, at most"
    )
    custom: Any = Field(None, description="Yours, for your own rules. It is not checked")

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

"""The keys of config.yaml, with their types and ranges."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    WithJsonSchema,
    field_validator,
)

from adnn import limits
from adnn.connections.rules import WEIGHT_RULES
from adnn.errors import suggest
from adnn.keys import Strict, Whole, axis, parse
from adnn.models.variants import AXES, DEFAULT_VARIANT, VARIANTS

_RESERVED = ("paper", "report.html", "readme.md")


def _names(*names: str) -> Any:
    def check(given: Any) -> Any:
        if isinstance(given, str) and given not in names:
            raise ValueError(f"unknown name '{given}'; {suggest(given, names)}")
        return given

    return axis(Annotated[Literal[names], BeforeValidator(check)])


def _share(given: Any) -> Any:
    if isinstance(given, float) and not 0 <= given <= 1:
        raise ValueError(f"{given:g} is not a share between 0 and 1; write 0.15 for 15%")
    return given


Real: Any = axis(Annotated[float, Field(ge=-1e12, le=1e12)])
Width: Any = axis(Annotated[float, Field(ge=1e-12)])
Share: Any = axis(Annotated[float, BeforeValidator(_share)])
Index: Any = axis(Annotated[int, Field(ge=0)])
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

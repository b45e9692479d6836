"""The keys of config.yaml, put together from the parts that read them, and checked as a whole."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator

from adnn.analysis.table_files import score_names
from adnn.api.reserved_names import check_own_names
from adnn.base import limits
from adnn.base.axes import Axis
from adnn.base.errors import InputError, suggest
from adnn.base.limits import refuse_past
from adnn.base.parsing import Range, Strict, parse
from adnn.figures.keys import FigureRequest, check_figures
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.readers.matrix_keys import MatrixFile
from adnn.study.keys import DEFINITION, PlainKeys
from adnn.study.memory.keys import MemoryKeys
from adnn.study.memory.layout import layout_of
from adnn.study.memory.resolve import resolve_memory
from adnn.study.memory.spec import memory_axes
from adnn.study.memory.stimuli import CUE_AXES
from adnn.study.points import generation_size
from adnn.study.probes import check_repeatable
from adnn.study.protocols import checks as protocols
from adnn.study.protocols.keys import BifurcationKey, Schedule
from adnn.study.resolve import resolve_plain
from adnn.study.spec import Study

_RESERVED = ("paper", "report.html", "readme.md")
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_AXIS_MEANINGS = {
    "weights": "A weight rule, a matrix's file, or the model's own `connect`. By default the "
    "model's choice, or else `hebbian`",
    "weight_scale": "A factor on all weights; 1 by default",
    "self_coupling": "A factor on the diagonal of the weights; 1 by default",
    "graph": "Which of the weights are kept; `full` by default, and `tree` for `l-adnn`",
    "degree": "A neuron's inputs besides itself, in any graph but `full` and `tree`; 20 by default",
    "rewire": "The share of the links that `small-world` moves; 0.1 by default",
    "start": "The initial state: `zero`, `random`, `cue` or a pattern's name. By default the "
    "model's choice. It excludes `initial`",
    "start_width": "The standard deviation of a `random` start; 0.1 by default",
    "global_neuron": "global neuron, counted from 0; the last by default",
    "shift": "The number of columns by which the cue moves right, or left if it is negative. "
    "Black comes in",
    "mix": "The share of the cue's pixels that are taken from the next stored pattern. The first "
    "follows the last, and untrained cues are not mixed",
    "occlusion": "The share of the cue's pixels that turn black, from the last row up",
    "noise": "The share of the cue's pixels that are flipped",
}


def _axis_schema(name: str, axis: Axis) -> dict[str, Any]:
    one: dict[str, Any]
    if name == "weights":
        names = {"type": "string", "pattern": r"^connect$|\.\w+$"}
        one = {"anyOf": [{"enum": list(axis.choices)}, names, MatrixFile.model_json_schema()]}
    elif axis.kind == "choice":
        one = {"enum": list(axis.choices)} if axis.choices else {"type": ["string", "integer"]}
    else:
        one = {"type": "integer" if axis.kind == "whole" else "number"}
        bounds = {word: getattr(axis, bound) for bound, word in _BOUNDS.items()}
        one |= {word: bound for word, bound in bounds.items() if isinstance(bound, int | float)}
    ranges = [Range.model_json_schema()] * (axis.kind != "choice")
    return {
        "anyOf": [one, {"type": "array", "items": one}, *ranges],
        "description": _AXIS_MEANINGS.get(name, axis.long_name),
    }


def _add_memory_axes(schema: dict[str, Any]) -> None:
    """Any other key must be a parameter of a user's model."""
    for name, axis in memory_axes({}).items():
        if axis.role not in ("variant", "set") and not name.startswith("initial_"):
            schema["properties"][name] = _axis_schema(name, axis)
    own = {"type": "string", "pattern": DEFINITION}
    variant = {"anyOf": [own, {"type": "array", "contains": own}]}
    schema["if"] = {"properties": {"variant": variant}, "required": ["variant"]}
    schema["else"] = {"propertyNames": {"enum": list(schema["properties"])}}


def _add_plain_axes(schema: dict[str, Any]) -> None:
    schema["properties"]["weights"] = _axis_schema("weights", CONNECTION_AXES["weights"])
    schema |= {"required": ["variant"], "not": {"required": ["stored"]}}


class _Outputs(Strict):
    bifurcation: BifurcationKey | None = Field(
        None, description="A bifurcation diagram along a swept axis"
    )
    figures: list[FigureRequest] = Field([], description="Figures besides the default ones")


class PlainConfig(_Outputs, PlainKeys):
    """A study without stored patterns. Any further key is an axis, such as a model's parameter."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_add_plain_axes)


class MemoryConfig(_Outputs, MemoryKeys):
    """A study with stored patterns. An axis that is left out takes each variant's default."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_add_memory_axes)

    schedule: Schedule = Field([], description="Cues shown one after another in one run")


def _has_patterns(given: Any) -> bool:
    return isinstance(given, MemoryConfig) or (isinstance(given, Mapping) and "stored" in given)


StudyConfig = Annotated[
    Annotated[MemoryConfig, Tag("<memory>")] | Annotated[PlainConfig, Tag("<plain>")],
    Discriminator(lambda given: "<memory>" if _has_patterns(given) else "<plain>"),
]


class PaperConfig(Strict):
    """Other bitmaps for the paper's experiments: folders of four or six, as in its Figure 8."""

    adachi: str = Field(
        default="adachi", description="A folder of patterns to use in place of the published ones"
    )
    numerals: str = Field(
        default="numerals", description="A folder of numerals to use in place of ours"
    )
    global_neuron: Annotated[int, Field(ge=0, le=99)] = Field(
        default=85, description="Counted from 0, so 85 is number 86 of the paper"
    )


class Config(Strict):
    """What `snakemake` builds."""

    studies: dict[str, StudyConfig] = Field(
        {},
        description="The studies by name. A name has letters, digits, spaces and `. _ + -`, "
        "and starts with a letter or digit",
    )
    paper: PaperConfig | bool = Field(
        False, description="Redraw the figures of the paper, and test its claims"
    )
    shard_seconds: Annotated[float, Field(gt=0)] = Field(
        300,
        description="About how long one simulation job takes at most, and so what a crash can lose",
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


def make_study(**keys: Any) -> Study:
    """A Study from Python keywords, where None means that a key is left out."""
    given = {key: value for key, value in keys.items() if value is not None}
    return resolve(
        parse(MemoryConfig, given) if _has_patterns(given) else parse(PlainConfig, given)
    )


def resolve(config: MemoryConfig | PlainConfig) -> Study:
    """Read a study's files, trace its models, and refuse whatever cannot be run."""
    study: Study
    if isinstance(config, MemoryConfig):
        study = protocols.with_schedule(resolve_memory(config), config.schedule)
    else:
        of_patterns = (
            MemoryConfig.model_fields.keys() - PlainConfig.model_fields.keys()
        ) | CUE_AXES.keys()
        study = resolve_plain(
            config, dict.fromkeys(of_patterns, "needs stored patterns; add `stored`")
        )
    if config.search:
        _check_search(study, config)
    if config.bifurcation:
        study = protocols.with_diagram(study, config.bifurcation)
    study = replace(study, figures=[request.model_dump() for request in config.figures])
    check_own_names(study)
    layout = layout_of(study)
    refuse_past(
        layout.result_bytes, limits.FILE_BYTES, "bytes of results", "use fewer runs or exponents"
    )
    fix = "use fewer runs or steps, or set trajectories: false and replay single runs"
    refuse_past(layout.trajectory_bytes, limits.FILE_BYTES, "bytes of trajectories", fix)
    check_figures(study)
    for design in study.designs:
        check_repeatable(design, study.box(design))
    return study


def _check_search(study: Study, config: MemoryConfig | PlainConfig) -> None:
    for key in ("trajectories", "schedule", "bifurcation"):
        if getattr(config, key, None):
            raise InputError(f"search: it excludes {key}; give its best point a study of its own")
    assert config.search is not None
    at_once = max(1, study.search_work(generation_size(config.search.budget)))
    limits.check_memory(int(at_once * layout_of(study).result_bytes), "search with fewer trials")
    known = score_names(study)
    for key in ("maximise", "minimise"):
        if (name := getattr(config.search, key)) not in (None, *known):
            raise InputError(
                f"search: {key}: '{name}' is no rate or measure with one number per run; "
                f"{suggest(name, known)}"
            )

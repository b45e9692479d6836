"""The keys of config.yaml, put together from the parts that read them, and checked as a whole."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator

from adnn.analysis.table_files import score_names
from adnn.api.reserved_names import check_own_names
from adnn.api.schema import add_memory_axes, add_plain_axes
from adnn.base import limits
from adnn.base.errors import InputError, suggest
from adnn.base.limits import refuse_past
from adnn.base.parsing import Strict, parse
from adnn.figures.keys import FigureRequest, check_figures
from adnn.study.keys import PlainKeys
from adnn.study.memory.keys import MemoryKeys
from adnn.study.memory.layout import layout_of
from adnn.study.memory.resolve import resolve_memory
from adnn.study.memory.stimuli import CUE_AXES
from adnn.study.points import generation_size
from adnn.study.probes import check_repeatable
from adnn.study.protocols import checks as protocols
from adnn.study.protocols.keys import BifurcationKey, Schedule
from adnn.study.resolve import resolve_plain
from adnn.study.spec import Study

# Names in results/ that no study's folder may take.
_RESERVED = ("paper", "report.html", "readme.md")


class _Outputs(Strict):
    bifurcation: BifurcationKey | None = Field(
        None, description="A bifurcation diagram along a swept axis"
    )
    figures: list[FigureRequest] = Field([], description="Figures besides the default ones")


class PlainConfig(_Outputs, PlainKeys):
    """A study without stored patterns. Any further key is an axis, such as a model's parameter."""

    model_config = ConfigDict(extra="allow", json_schema_extra=add_plain_axes)

    def read_study(self) -> Study:
        only_with_patterns = MemoryConfig.model_fields.keys() - PlainConfig.model_fields.keys()
        misplaced = dict.fromkeys(
            [*only_with_patterns, *CUE_AXES], "needs stored patterns; add `stored`"
        )
        return resolve_plain(self, misplaced)


class MemoryConfig(_Outputs, MemoryKeys):
    """A study with stored patterns. An axis that is left out takes each variant's default."""

    model_config = ConfigDict(extra="allow", json_schema_extra=add_memory_axes)

    schedule: Schedule = Field([], description="Cues shown one after another in one run")

    def read_study(self) -> Study:
        return protocols.with_schedule(resolve_memory(self), self.schedule)


def _kind_of_study(given: Any) -> str:
    """Which of the two classes reads a study. pydantic may also ask about one that it has read."""
    if isinstance(given, MemoryConfig) or (isinstance(given, Mapping) and "stored" in given):
        return "<memory>"
    return "<plain>"


StudyConfig = Annotated[
    Annotated[MemoryConfig, Tag("<memory>")] | Annotated[PlainConfig, Tag("<plain>")],
    Discriminator(_kind_of_study),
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


def names_models(given: Any) -> bool:
    """Whether an argument in the place of the stored patterns is a class, or a list with one."""
    entries = given if isinstance(given, list | tuple) else [given]
    return any(isinstance(entry, type) for entry in entries)


def make_study(**keys: Any) -> Study:
    """A Study from Python keywords, where None means that a key is left out."""
    given = {key: value for key, value in keys.items() if value is not None}
    if names_models(given.get("stored")):  # as in sweep(Henon)
        if "variant" in given:
            raise InputError(
                "variant: a model is given in first place too; give it once, and any patterns first"
            )
        given["variant"] = given.pop("stored")
    if "stored" in given:
        return resolve(parse(MemoryConfig, given))
    return resolve(parse(PlainConfig, given))


def resolve(config: MemoryConfig | PlainConfig) -> Study:
    """Read a study's files, trace its models, and refuse whatever cannot be run."""
    study = config.read_study()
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
        # Without patterns `schedule` is no field, and so may be a parameter of the model.
        if key in type(config).model_fields and getattr(config, key):
            raise InputError(f"search: it excludes {key}; give its best point a study of its own")
    assert config.search is not None
    # A whole generation is held in memory, and may be larger than the winners' results.
    at_once = max(1, study.search_work(generation_size(config.search.budget)))
    limits.check_memory(int(at_once * layout_of(study).result_bytes), "search with fewer trials")
    known = score_names(study)
    for key in ("maximise", "minimise"):
        if (name := getattr(config.search, key)) not in (None, *known):
            raise InputError(
                f"search: {key}: '{name}' is no rate or measure with one number per run; "
                f"{suggest(name, known)}"
            )

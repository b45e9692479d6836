"""A study's `figures:` key, and the files that it will get. This imports nothing heavy."""

import math
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, GetJsonSchemaHandler, field_validator, model_validator

from adnn.base.errors import InputError, suggest, under_key
from adnn.base.parsing import Strict
from adnn.figures import arguments
from adnn.figures.arguments import Outline
from adnn.figures.defaults import Catalogue, FigurePlan, is_one_system
from adnn.measures.variables import labels_of
from adnn.study.memory.layout import layout_of
from adnn.study.spec import Study
from adnn.study.timing import in_time

CAPTIONS = "captions.json"
ANIMATION = ("frames.gif", "frames.json")


class _FigureKind(NamedTuple):
    """What a config can say to a function of adnn.plot, and what the function needs."""

    options: tuple[str, ...] = ()  # the keys that it takes besides its own, `name` and `at`
    names_a_value: bool = False  # Its own key says what to draw, and cannot be `true`.
    source: str = "runs"  # the result file that it draws
    needs_patterns: bool = False
    needs_measure: str | None = None


# Each is a field of FigureRequest, and a function of adnn.plot.
_KINDS = {
    "map": _FigureKind(("x", "y", "statistic", "log"), names_a_value=True),
    "curve": _FigureKind(("x", "by", "statistic", "log"), names_a_value=True),
    "scatter": _FigureKind(("statistic", "log"), names_a_value=True),
    "pairs": _FigureKind(("statistic", "log"), names_a_value=True),
    "spectrum": _FigureKind(("x",)),
    "basins": _FigureKind(("x",), needs_measure="attractor"),
    "patterns": _FigureKind(needs_patterns=True),
    "confusion": _FigureKind(needs_patterns=True),
    "retrievals": _FigureKind(needs_patterns=True),
    "transitions": _FigureKind(needs_patterns=True, needs_measure="transitions"),
    "raster": _FigureKind(source="trajectories"),
    "phase": _FigureKind(("x", "y"), source="trajectories"),
    "series": _FigureKind(source="trajectories", names_a_value=True),
    "distances": _FigureKind(source="trajectories", needs_patterns=True),
    "energy": _FigureKind(source="trajectories", needs_measure="energy"),
}


class FigureRequest(Strict):
    """A figure of the user's choice: a name and one of the keys from `map` to `energy`, or only
    the name of a figure that the study can give."""

    name: str = Field(description="It is saved as `figures/<name>.png` and `.pdf`")
    map: str | None = Field(None, description="The variable or rate to map over x and y")
    curve: str | None = Field(None, description="The variable or rate to draw along x")
    scatter: str | None = Field(None, description="What to draw against each listed parameter")
    pairs: str | None = Field(None, description="What to draw over each pair of listed parameters")
    raster: Literal[True] | str | None = Field(
        None,
        description="A space-time picture of the output, or of this state variable; "
        "needs `trajectories`",
    )
    phase: Literal[True] | None = Field(
        None,
        description="Draw the orbit over the variables `x` and `y`, or the return map of `x` "
        "alone; needs `trajectories`, unless the study has one grid point and no patterns",
    )
    series: str | None = Field(
        None, description="The observable or state variable to draw in time; needs `trajectories`"
    )
    spectrum: Literal[True] | None = Field(
        None, description="Draw the exponents against their rank, or along `x`"
    )
    patterns: Literal[True] | None = Field(
        None, description="Draw the stored patterns and a few cues"
    )
    confusion: Literal[True] | None = Field(None, description="Draw the answers to `cues`")
    retrievals: Literal[True] | None = Field(None, description="Draw how often each pattern shows")
    transitions: Literal[True] | None = Field(
        None, description="Draw which pattern follows which; needs that measure"
    )
    basins: Literal[True] | None = Field(
        None, description="Draw each attractor's share of the starts; needs `attractor`"
    )
    distances: Literal[True] | None = Field(
        None, description="Draw the distance to each pattern in time; needs `trajectories`"
    )
    energy: Literal[True] | None = Field(
        None, description="Draw the energy in time; needs that measure and `trajectories`"
    )
    x: str | None = Field(None, description="The horizontal axis; by default the first swept one")
    y: str | None = Field(
        None, description="The vertical axis of a map; by default the next swept one"
    )
    by: str | None = Field(
        None, description="The axis whose values each get a line; by default `variant`"
    )
    statistic: Literal["mean", "mode"] | None = Field(
        None, description="`mode` is the most common value, and the default for `period`"
    )
    log: bool | None = Field(
        None, description="Use a logarithmic scale, leaving out values of 0 or less"
    )
    at: dict[str, Any] = Field({}, description="The slice: a value, a list, or start and stop")

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [{"type": "string"}, handler(schema)]}

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator(*(kind for kind in _KINDS if not _KINDS[kind].names_a_value), mode="before")
    @classmethod
    def _true_as_typed(cls, given: Any) -> Any:
        """A config's values arrive as the text that was typed."""
        return True if str(given).casefold() in ("true", "yes", "on") else given

    @field_validator("name", mode="before")
    @classmethod
    def _file_name(cls, given: Any) -> str:
        if not re.fullmatch(r"[^\W_]([\w .+-]{0,60}[\w+-])?", name := str(given)):
            raise ValueError(
                f"{name!r} is not a plain file name; start with a letter or digit, and use only "
                "those, spaces and . _ + -"
            )
        return name

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in _KINDS if getattr(self, kind) is not None]
        if self.model_fields_set == {"name"}:
            return self
        if len(kinds) != 1:
            raise ValueError(f"give exactly one of the keys {', '.join(_KINDS)}")
        for key in ("x", "y", "by", "statistic", "log"):
            if getattr(self, key) is not None and key not in _KINDS[kinds[0]].options:
                raise ValueError(f"'{key}' does not go with '{kinds[0]}'; remove it")
        return self


def _kind(request: dict[str, Any]) -> str | None:
    """It is None for a request that has only a name."""
    return next((kind for kind in _KINDS if request.get(kind) is not None), None)


def _planned(study: Study, request: dict[str, Any]) -> FigurePlan:
    name, kind = request["name"], _kind(request)
    if kind is None:
        known = Catalogue(study).named()
        if name not in known:
            raise InputError(
                f"give exactly one of the keys {', '.join(_KINDS)}, or name a figure that the "
                f"study has; {suggest(name, known)}"
            )
        return known[name]
    options = (*_KINDS[kind].options, "at")
    given = {key: request[key] for key in options if request.get(key) is not None}
    if request[kind] is not True:
        given[kind] = request[kind]
    return FigurePlan(name, kind, given, _KINDS[kind].source)


def planned_figures(study: Study) -> list[FigurePlan]:
    """The user's figures and then the defaults. One with a default's name takes its place."""
    requested = [_planned(study, request) for request in study.figures]
    planned: dict[str, FigurePlan] = {}
    for figure in (*requested, *Catalogue(study).defaults()):
        planned.setdefault(figure.name.casefold(), figure)
    return list(planned.values())


def optional_figures(study: Study) -> list[str]:
    """The names of the figures that are drawn only when their file is asked for."""
    planned = {figure.name.casefold() for figure in planned_figures(study)}
    return sorted(name for name in Catalogue(study).named() if name.casefold() not in planned)


def figure_names(study: Study) -> list[str]:
    """Every file that is written to the study's figures/ folder without being a target."""
    names = [f"{plan.name}.{form}" for plan in planned_figures(study) for form in ("png", "pdf")]
    if study.trajectories and study.patterns:
        names += ANIMATION
    return [*names, CAPTIONS]


def _abridged(span: range, wanted: Any, dt: float | None = None) -> list[Any]:
    """The ends of a range too long to list, and the numbers in it that `wanted` mentions.

    With `dt` the range counts a flow's steps, and the numbers are times.
    """
    given = list(wanted.values()) if isinstance(wanted, dict) else wanted
    numbers = {span[0], span[-1]}
    for value in np.ravel(np.asarray(given, object)):
        with suppress(TypeError, ValueError):  # `check_at` will refuse it, and say why.
            if span[0] <= (number := float(value) / (dt or 1)) <= span[-1]:
                numbers |= {math.floor(number), math.ceil(number)}
    return in_time(np.array(sorted(numbers)), dt).tolist()


def _outline(study: Study, source: str, at: dict[str, Any]) -> Outline:
    """What `selection.outline_of` will find in the study's results."""
    layout = layout_of(study)
    stored = layout.variables if source == "runs" else layout.trajectory_variables
    variables = {
        name: variable.dims[len(study.sizes) :]
        for name, variable in stored.items()
        if name not in arguments.NOT_MEASURES
    }
    others: dict[str, Any] = {
        dim: range(layout.sizes[dim]) for dims in variables.values() for dim in dims
    }
    others |= {name: labels_of(dim) for name, dim in layout.measure_dims.items() if name in others}
    others["trial"] = _abridged(range(study.trials), at.get("trial"))
    if "time" in others:
        steps = range(study.transient + 1, study.transient + 1 + study.steps)
        others["time"] = _abridged(steps, at.get("time"), study.dt)
    if source != "trajectories":
        variables |= dict.fromkeys(arguments.rates_of(bool(study.patterns), study.is_flow), ())
    if study.patterns:
        others["stimulus"] = list(study.stimulus_kinds)
        others["kind"] = list(study.stimulus_kinds.values())
        others["pattern"] = others["next_pattern"] = study.patterns
    names = [name for name in (*study.sizes, *study.axes) if name in (*study.axes, "point")]
    starts = [name for name in study.start_dims if arguments.is_initial(name, "start")]
    measures = [name for name, one in stored.items() if one.attrs.get("role") == "measure"]
    axes = {name: study.values(name) for name in names}
    return Outline(axes, others, variables, starts, measures)


def _check_needs(study: Study, kind: str, at: dict[str, Any]) -> None:
    """Refuse a kind of figure for which the study computes nothing."""
    record = _KINDS[kind]
    if record.needs_patterns and not study.patterns:
        raise InputError(f"'{kind}' draws stored patterns, and the study has none; remove it")
    # One system's first trial is computed for its figure, and has nothing to choose from.
    is_computed = kind == "phase" and is_one_system(study) and not at
    if record.source == "trajectories" and not (study.trajectories or is_computed):
        raise InputError(f"'{kind}' draws trajectories; add 'trajectories: true' to the study")
    if record.needs_measure and record.needs_measure not in study.measures:
        raise InputError(f"'{kind}' needs a measure; add 'measures: [{record.needs_measure}]'")
    if kind == "spectrum" and study.exponents < 2:
        raise InputError(arguments.ONE_EXPONENT)


def _check_arguments(study: Study, figure: FigurePlan) -> None:
    """Make the checks that the figure's function will make on the results."""
    kind, given = figure.function, figure.arguments
    value = given.get(kind, "")
    x = given.get("x")
    at = given.get("at", {})
    outline = _outline(study, figure.source, at)
    if value:
        arguments.check_value(outline, kind, value)
        rates = arguments.rates_of(bool(study.patterns), study.is_flow)
        arguments.check_statistic(value, given.get("statistic"), given.get("log", False), rates)
    if kind == "map":
        arguments.map_axes(outline, value, x, given.get("y"), at)
    elif kind == "curve":
        arguments.curve_axis(outline, value, x, given.get("by"), at)
    elif kind in ("scatter", "pairs"):
        arguments.check_points(outline, kind, value, at)
    elif kind == "phase":
        arguments.check_along(outline, None, at)
        for key in given.keys() & {"x", "y"}:
            arguments.check_entry(outline, key, given[key])
    elif kind == "basins":
        arguments.check_basins(outline, x, at)
    else:
        arguments.check_along(outline, x, at)
    if kind == "confusion":
        cue_kinds = np.array(outline.others["kind"])[arguments.chosen_stimuli(outline, at)]
        if not {"cue", "untrained"} & set(cue_kinds):
            raise InputError("a confusion matrix needs stimuli of the kind cue or untrained")


def check_figures(study: Study) -> None:
    """Refuse, before any job, a figure that the study's results could not give."""
    names = set()
    for number, request in enumerate(study.figures):
        with under_key(f"figures.{number}"):
            if request["name"].casefold() in names:
                raise InputError(f"the name '{request['name']}' is used twice; choose another")
            names.add(request["name"].casefold())
            figure = _planned(study, request)
            if kind := _kind(request):
                _check_needs(study, kind, figure.arguments.get("at", {}))
                _check_arguments(study, figure)

"""Refusing a name of the user's that the study's own results or tables need."""

from dataclasses import replace

import numpy as np

from adnn.analysis.table_files import table_columns
from adnn.base.errors import InputError
from adnn.engine.runs import statistics_of, statistics_of_event
from adnn.measures.variables import are_alike, labels_of
from adnn.models.declarations import check_names
from adnn.models.variants import Variant
from adnn.study.memory.layout import MARKS_OF_PATTERNS, layout_of
from adnn.study.protocols.checks import shows_interval
from adnn.study.protocols.keys import SWITCHING_NAMES
from adnn.study.spec import Study

_DIMENSIONS = ("time", "neuron", "exponent", "signature")
_IN_ORBITS = (*_DIMENSIONS, "lyapunov", "period", "pattern", "stored", "cue")
_PARTS_OF_ORBITS = dict.fromkeys(
    ("delayed_state", "delayed_values", "delayed_name", "growth", "segment"), "a part of orbits"
)
# Figures and `concat` take a dimension of such a name for adnn's own, in any study.
_READ_AS_OURS = dict.fromkeys(
    ("stimulus", "kind", "next_pattern", "search", "switch"),
    "a dimension of other studies' results",
)

Meanings = dict[str, str]  # for each name that is taken, what it stands for in an error's words


def check_own_names(study: Study) -> None:
    """Parameters, state variables, observables, measures and labels share one Dataset."""
    taken = _taken(study)
    parameters = {name: "a parameter" for v in study.variants.values() for name in v.parameters}
    states = {name: "a state variable" for v in study.variants.values() for name in v.cls.state}
    observables = {
        name: "an observable" for own in study.observables for name in statistics_of(own)
    }
    # State variables reach runs.nc's Dataset only with trajectories, and no table.
    beside_states = taken
    if not study.trajectories:
        beside_states = {name: meaning for name, meaning in taken.items() if name in _IN_ORBITS}
    for variant in study.variants.values():
        cls, observed = variant.cls, study.observed[variant.name]
        check_names(cls, dict.fromkeys(variant.parameters, "parameter"), taken)
        check_names(
            cls, dict.fromkeys(cls.state, "state variable"), beside_states | _PARTS_OF_ORBITS
        )
        variables = {name: "observable" for own in observed for name in statistics_of(own)}
        check_names(cls, variables, taken | parameters | states | _PARTS_OF_ORBITS)
        of_events = [
            name for own in study.events[variant.name] for name in statistics_of_event(own)
        ]
        check_names(
            cls, dict.fromkeys(of_events, "event"), taken | parameters | states | observables
        )
    if study.trajectories:
        _check_alike_dimensions(study)
    taken |= parameters | states | observables
    taken |= {name: "an event" for own in study.event_names for name in statistics_of_event(own)}
    for measure in study.user_measures:
        for name in measure.variables:
            if name in taken:
                fix = "rename the function" if name == measure.name else "rename that key"
                raise measure.refuse(f"gives '{name}', which is the name of {taken[name]}; {fix}")
            taken[name] = "another measure"
    taken |= _checked_dimensions(study, taken)
    for name in study.point_labels:
        if meaning := (taken | _PARTS_OF_ORBITS).get(name):
            raise InputError(
                f"points: the name '{name}' is reserved for {meaning}; rename the column"
            )


def _check_alike_dimensions(study: Study) -> None:
    """The variants' variables of one name share one variable of trajectories.nc."""
    first: dict[str, Variant] = {}
    for variant in study.variants.values():
        for name, dims in variant.dimensions.items():
            other = first.setdefault(name, variant)
            if dims != other.dimensions[name]:
                raise InputError(
                    f"trajectories: {name} has another shape in {variant.name} than in "
                    f"{other.name}; rename it in one of them, or make a study of each"
                )


def _checked_dimensions(study: Study, taken: Meanings) -> Meanings:
    """The dimensions that users' measures add. Variables that share one must agree on it."""
    taken = taken | _READ_AS_OURS
    # A measure may keep a state variable's dimension, with all of its labels.
    state_dims = layout_of(replace(study, user_measures=[])).state_dims
    taken = {name: meaning for name, meaning in taken.items() if name not in state_dims}
    first_use = {dim: ("the state", np.arange(length)) for dim, length in state_dims.items()}
    for measure in study.user_measures:
        for name, variable in measure.variables.items():
            for dim in variable["dims"]:
                if dim["size"] is None:  # It is the orbit's own.
                    continue
                gives = f"gives '{name}' the dimension '{dim['name']}'"
                if meaning := taken.get(dim["name"]):
                    raise measure.refuse(
                        f"{gives}, which is the name of {meaning}; rename the dimension"
                    )
                other, labels = first_use.setdefault(dim["name"], (name, labels_of(dim)))
                if not are_alike(labels, labels_of(dim)):
                    raise measure.refuse(
                        f"{gives}, along which '{other}' has other labels; give both the same, or "
                        "rename one's dimension"
                    )
    return dict.fromkeys(first_use, "a measure's dimension")


def _taken(study: Study) -> Meanings:
    """The names that the study's files would have without anything of the user's."""
    # Only names matter here, and the coordinates of all steps and trials could take gigabytes.
    bare = replace(
        study, observed={}, events={}, user_measures=[], point_labels={}, steps=1, trials=1
    )
    layout = layout_of(bare)
    parameters = {name for variant in study.variants.values() for name in variant.parameters}
    # A parameter's own coordinate is no clash, unless another coordinate has taken its place.
    coordinates = layout.plain_coordinates(layout.variables | layout.trajectory_variables)
    names = {
        n for n, (*_, attrs) in coordinates.items() if n not in parameters or "role" not in attrs
    }
    names |= {*_DIMENSIONS, "trial", "point", *MARKS_OF_PATTERNS}
    if study.schedule:
        names |= SWITCHING_NAMES
    if study.trajectories:
        names |= {f"{name}_trace" for design in study.designs for name in design.observed}
    if study.bifurcation:
        names |= {"direction", "overlap_with"}
        if study.bifurcation["at"]:
            names.add("event")
        if shows_interval(study.designs[0], study.bifurcation["observe"]):
            names.add("interval")
        if study.bifurcation["observe"] in ("potential", "overlap"):
            names.add(study.bifurcation["observe"])
    return (
        dict.fromkeys(table_columns(study), "a column of this study's tables")
        | dict.fromkeys(names, "a dimension or coordinate of this study's results")
        | dict.fromkeys(layout.variables, "a variable of this study's results")
    )

"""From a study's keys to a Study: read its files, and check what types alone cannot.

A study is built in three steps, each of which returns a more complete Study:

1. Its variants, its sizes and its `start` are read. `resolve_plain` does that here, and
   `memory.resolve` does it for a study with stored patterns.
2. `with_keys` adds the keys that any study has.
3. `traced` checks the models, and adds what tracing them shows.

`misplaced` maps keys that belong elsewhere to the end of their error message, such as "noise" to
"needs stored patterns; add `stored`".
"""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from adnn.base import limits
from adnn.base.errors import InputError, closest, suggest, under_key
from adnn.base.parsing import expand, is_listed
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.matrices import Matrix, is_rule, read_weights_key
from adnn.measures.catalogue import MEASURES, ON_REQUEST
from adnn.measures.user import UserMeasure, load_measure
from adnn.models import initial
from adnn.models.declarations import check_names
from adnn.models.variants import Variant, load_variants
from adnn.study import checks
from adnn.study.batches import trials_differ
from adnn.study.keys import PlainKeys, StudyKeys, read_shape
from adnn.study.listed_points import read_points
from adnn.study.points import Size
from adnn.study.possible_axes import NEURONS
from adnn.study.spec import Study
from adnn.study.timing import FLOW_KEYS, flow_steps, read_dt

AnyStudy = TypeVar("AnyStudy", bound=Study)
_PLAIN_STARTS = ("zero", "random")
_ONLY_FOR_FLOWS = "is for a subclass of adnn.Flow; a map has `steps` and `transient`"
# The keys that a Study takes over as they are.
_COPIED = ("trials", "seed", "transient", "steps", "warm_up", "attractor_tolerance", "trajectories")


def resolve_plain(keys: PlainKeys, misplaced: Mapping[str, str]) -> Study:
    """A study without stored patterns."""
    variants, variant_axis = read_variants(keys)
    for name, variant in variants.items():
        if variant.built_in or variant.cls.fitted:
            raise InputError(
                f"'stored' is missing, and {name} needs stored patterns; add it, or name a model "
                "of your own under variant"
            )
    shapes = _read_shapes(keys, variants)
    axes: dict[str, Any] = {"variant": variant_axis}
    neurons = max(shapes, default=None)
    if "weights" in keys.axes():
        with under_key("weights"):
            axes["weights"], matrices = read_weights_key(keys.axes()["weights"], neurons)
    else:
        matrices = _own_matrices(variants, neurons)
    if matrices:
        matrix = next(iter(matrices.values()))
        if len(shapes) > 1:
            raise InputError(f"neurons: {matrix.name} fits one size only; give one number")
        shapes = shapes or {matrix.neurons: [1, matrix.neurons]}
    has_size = bool(shapes)
    shapes = shapes or {1: [1, 1]}  # A model that couples no neurons needs no size.
    is_swept = is_listed(keys.neurons) or isinstance(keys.neurons, Mapping)
    axes["neurons"] = list(shapes) if is_swept else max(shapes)
    if "start" in keys.axes():
        with under_key("start"):
            axes["start"] = expand(keys.axes()["start"], _plain_start)
    if "graph" in keys.axes() and not _is_parameter("graph", variants):  # It can give the weights.
        with under_key("graph"):
            axes["graph"] = CONNECTION_AXES["graph"].read(keys.axes()["graph"])
    study = Study(variants=variants, shapes=shapes, axes=axes, matrices=matrices)
    study = with_keys(study, keys, misplaced)
    _check_plain(study, has_size)
    size = {"neurons": axes["neurons"]} if keys.shape is None else {"shape": study.shape}
    return traced(replace(study, config=study.config | size), keys.exponents)


def _is_parameter(name: str, variants: dict[str, Variant]) -> bool:
    return any(name in variant.parameters for variant in variants.values())


def _read_shapes(keys: PlainKeys, variants: dict[str, Variant]) -> dict[int, list[int]]:
    """The shapes that the study or else its classes give, if any, by their number of neurons."""
    if keys.shape is not None:
        with under_key("shape"):
            if keys.neurons is not None:
                raise InputError("it sets the number of neurons too; remove `neurons`")
            rows, columns = read_shape(keys.shape)
            return {NEURONS.read(rows * columns): [rows, columns]}
    with under_key("neurons"):
        if keys.neurons is not None:
            sizes = np.ravel(NEURONS.read(keys.neurons)).tolist()
            limits.refuse_past(len(sizes), limits.SIZES, "sizes", "list fewer")
        else:
            sizes = list({variant.cls.neurons for variant in variants.values()} - {None})
            if len(sizes) > 1:
                raise InputError("the variants' classes have different sizes; give one here")
    return {int(size): [1, int(size)] for size in sizes}


def _plain_start(given: Any) -> str:
    if (name := start_name(given)) not in _PLAIN_STARTS:
        raise InputError(f"without patterns it is zero or random, not '{name:.60}'; or use initial")
    return name


def _check_plain(study: Study, has_size: bool) -> None:
    """Refuse what needs patterns, or a start or a size that nothing has given."""
    for name in study.measures:
        if MEASURES[name].needs_patterns:
            raise InputError(
                f"measures: {name} counts stored patterns, and the study has no `stored`"
            )
    if study.sets("weights") and (rules := list(filter(is_rule, study.values("weights")))):
        raise InputError(
            f"weights: {rules[0]} is made from patterns, and the study has no `stored`"
        )
    for design in checks.one_design_per_variant(study):
        name, cls = design.variant.name, design.variant.cls
        if design.initial is None and not study.sets("start") and cls.start not in _PLAIN_STARTS:
            example = ", ".join(f"{variable}: 0.1" for variable in cls.state)
            raise InputError(
                f"{name} has no initial state, and zero is a fixed point of many maps; add "
                f"initial: {{{example}}} to the study, or to the class"
            )
        if not has_size and design.traits(checks.first_values(study, design)).couples:
            raise InputError(f"{name} couples its neurons; say how many, as in neurons: 100")


def read_variants(keys: StudyKeys) -> tuple[dict[str, Variant], str | list[str]]:
    """The variants by name, and their axis."""
    with under_key("variant"):
        several = is_listed(keys.variant)
        variants = {v.name: v for v in load_variants(keys.variant if several else [keys.variant])}
        if not variants:
            raise InputError("the list is empty; name at least one")
        if len({variant.is_flow for variant in variants.values()}) > 1:
            raise InputError("flows and maps differ in their unit of time; make a study of each")
    if all(variant.is_flow for variant in variants.values()):
        dt = read_dt(variants.values(), keys.axes().get("dt"))
        variants = {name: variant.with_dt(dt) for name, variant in variants.items()}
    return variants, list(variants) if several else next(iter(variants))


def start_name(given: Any) -> str:
    if not isinstance(given, str | int):
        raise InputError("name a start or a pattern; give a state under initial")
    return str(given)


def with_keys(study: AnyStudy, keys: StudyKeys, misplaced: Mapping[str, str]) -> AnyStudy:
    """Add the keys that any study has to one that has its variants, its sizes and its `start`."""
    study, keys = _with_symmetric(_with_weights(study, keys), keys)
    if study.dt is not None:
        keys = _with_times_in_steps(study.dt, keys)
    else:
        misplaced = {**misplaced, **dict.fromkeys(FLOW_KEYS, _ONLY_FOR_FLOWS)}
    _check_keys(study, keys, misplaced)
    size = study.neurons, study.designs[-1].size["patterns"]
    axes = _read_axes(study, keys, size)
    with under_key("initial"):
        starts = _read_initial(study, keys)
    drawn = {name: given for name, given in starts.items() if initial.is_distribution(given)}
    numbers = {initial.axis_name(n): given for n, given in starts.items() if n not in drawn}
    with under_key("measures"):
        measures, user_measures = _read_measures(keys)
    study = replace(
        study,
        axes=study.axes | axes | numbers,
        distributions=drawn,
        measures=measures,
        user_measures=user_measures,
        config=_recorded_config(keys, axes, starts)
        | ({"dt": study.dt} if study.is_flow else {})
        | ({"symmetric": True} if study.symmetric else {}),
        **{name: getattr(keys, name) for name in _COPIED},
    )
    return _with_points(study, keys, size, misplaced)


def _with_times_in_steps(dt: float, keys: StudyKeys) -> StudyKeys:
    """A flow's keys with counts of steps in place of its times."""
    given, counts = keys.axes(), keys.model_dump(include={"steps", "transient"}, exclude_unset=True)
    steps = flow_steps(
        dt,
        given.get("duration"),
        given.get("transient_time"),
        counts.get("steps"),
        counts.get("transient"),
    )
    warm_up = keys.warm_up if "warm_up" in keys.model_fields_set else steps.warm_up
    keys = keys.model_copy(update=steps._asdict() | {"warm_up": warm_up})
    for name in FLOW_KEYS.keys() & given.keys():
        delattr(keys, name)
    return keys


def _with_symmetric(study: AnyStudy, keys: StudyKeys) -> tuple[AnyStudy, StudyKeys]:
    """Take this key from among the axes, unless it is a model's own parameter."""
    if "symmetric" not in keys.axes() or _is_parameter("symmetric", study.variants):
        return study, keys
    given = keys.axes()["symmetric"]
    if not isinstance(given, bool | np.bool_):
        raise InputError("symmetric: give true or false; to compare both, make a study of each")
    keys = keys.model_copy()
    delattr(keys, "symmetric")
    return replace(study, symmetric=bool(given)), keys


def _with_weights(study: AnyStudy, keys: StudyKeys) -> AnyStudy:
    """A plain study may have them already, since it can take its size from a matrix."""
    if "weights" in study.axes:
        return study
    if "weights" in keys.axes():
        with under_key("weights"):
            labels, matrices = read_weights_key(keys.axes()["weights"], study.neurons)
        return replace(study, axes=study.axes | {"weights": labels}, matrices=matrices)
    if study.matrices:
        return study
    return replace(study, matrices=_own_matrices(study.variants, study.neurons))


def _read_axes(study: Study, keys: StudyKeys, size: Size) -> dict[str, Any]:
    """The checked values of the keys that are axes. `weights` and `start` were read before."""
    axes: dict[str, Any] = {
        name: study.axes[name] for name in ("weights", "start") if name in keys.axes()
    }
    for name, given in keys.axes().items():
        if name not in axes:
            with under_key(name):
                axes[name] = study.possible_axes[name].read(given, *size)
    return axes


def _recorded_config(
    keys: StudyKeys, axes: dict[str, Any], starts: dict[str, Any]
) -> dict[str, Any]:
    """The keys as results record them, in the types that JSON has."""
    typed = keys.model_dump(
        include={*_COPIED, "exponents", "transient_length", "stimuli", "sample", "search"},
        exclude_none=True,
    )
    config = {"variant": as_text(keys.variant), "measures": as_text(keys.measures), **axes, **typed}
    if starts:
        config["initial"] = starts
    if keys.points is not None:
        config["points"] = as_text(keys.points)
    return json.loads(json.dumps(config))


def _own_matrices(variants: dict[str, Variant], neurons: int | None) -> dict[str, Matrix]:
    """The files that the classes name as their default weights."""
    matrices: dict[str, Matrix] = {}
    for variant in variants.values():
        with under_key(f"the weights of {variant.name}"):
            _, own = read_weights_key(variant.cls.weights, neurons)
            for label, matrix in own.items():
                if matrices.setdefault(label, matrix).digest != matrix.digest:
                    raise InputError(f"another variant's file is {label} too; rename one of them")
                neurons = neurons or matrix.neurons
    return matrices


def _check_keys(study: Study, keys: StudyKeys, misplaced: Mapping[str, str]) -> None:
    """Refuse a parameter that is named like a key, and a key that names nothing."""
    reserved = {*type(keys).model_fields, "stored", "threads"}
    if study.is_flow:
        reserved |= FLOW_KEYS.keys()
    reserved |= {name for name, axis in study.possible_axes.items() if axis.role != "parameter"}
    for variant in study.variants.values():
        parameters = dict.fromkeys(variant.parameters, "parameter")
        check_names(variant.cls, parameters, dict.fromkeys(reserved, "a key of this study"))
    own = [name for variant in study.variants.values() for name in variant.parameters]
    initials = {initial.axis_name(n): n for v in study.variants.values() for n in v.cls.state}
    for key in keys.axes():
        if key in own:
            continue
        if key in misplaced:
            raise InputError(f"'{key}' {misplaced[key]}")
        if key in initials:
            raise InputError(f"unknown key '{key}'; write initial: {{{initials[key]}: ...}}")
        if key not in study.possible_axes and key != "weights":
            _refuse_constant(study, key)
            known = dict.fromkeys([*own, *type(keys).model_fields, *study.possible_axes])
            known |= dict.fromkeys(FLOW_KEYS if study.is_flow else ())
            raise InputError(f"unknown key '{key}'; {suggest(key, known)}")
    given = keys.axes()
    if isinstance(keys.initial, Mapping):
        given.update(keys.initial)
    _refuse_paired(given)


def _refuse_constant(study: Study, key: str) -> None:
    """A number in a class is a parameter only if it has a type annotation."""
    for name, variant in study.variants.items():
        value = getattr(variant.cls, key, None)
        if type(value) in (int, float):
            raise InputError(
                f"'{key}' is a constant of {name}; to set it in a study, write "
                f"`{key}: float = {value}` in the class"
            )


def _refuse_paired(given: dict[str, Any]) -> None:
    """Arrays along one dimension, or columns of one table, are meant as points."""
    along = {}  # for each DataArray its dimension, and for each Series its index
    for name, values in given.items():
        if hasattr(values, "to_numpy") and hasattr(values, "loc") and np.ndim(values) == 1:
            along[name] = getattr(values, "dims", None) or tuple(values.index)
    for one, other in combinations(along, 2):
        if along[one] == along[other] and len(given[one]) == len(given[other]) > 1:
            raise InputError(
                f"{one} and {other} lie along one dimension, but as axes they would form a grid. "
                "For paired values give a DataFrame as points=...; for a grid, give plain lists"
            )


def _read_initial(study: Study, keys: StudyKeys) -> dict[str, Any]:
    if keys.initial is None:
        return {}
    if "start" in study.axes:
        raise InputError("it excludes start; remove one of them")
    variables = dict.fromkeys(name for v in study.variants.values() for name in v.cls.state)
    return initial.read_distributions(keys.initial, variables, axes=True)


def _with_points(
    study: AnyStudy, keys: StudyKeys, size: Size, misplaced: Mapping[str, str]
) -> AnyStudy:
    """Add the points that the study lists or samples, or stand-ins for a search's winners."""
    given = [key for key in ("points", "sample", "search") if getattr(keys, key) is not None]
    if not given:
        return study
    with under_key(given[-1]):
        if len(given) > 1:
            raise InputError(f"it excludes {given[0]}; remove one of them")
        if keys.search:
            points = keys.search.stand_ins(study.possible_axes, size)
            search = keys.search.model_dump(mode="json") | {"trials": study.trials}
            study = replace(study, search=search, trials=keys.search.fresh_trials or study.trials)
        elif keys.sample:
            points = keys.sample.draw(study.possible_axes, size, study.seed)
        else:
            other_keys = [*type(keys).model_fields, *CONNECTION_AXES, *misplaced]
            points, labels = read_points(keys.points, study.possible_axes, size, other_keys)
            study = replace(study, point_labels=labels)
        taken = {*study.axes, *map(initial.axis_name, study.distributions)}
        for name in points:
            if name in taken or (study.role(name) == "start" and "start" in study.axes):
                raise InputError(f"the study sets {name} by another key too; remove one")
    return replace(study, points=points)


def _read_measures(keys: StudyKeys) -> tuple[list[str], list[UserMeasure]]:
    """The built-in measures, and the user's."""
    measures = ["transient_length"] if keys.transient_length else []
    own = []
    for given in keys.measures:
        if isinstance(given, str) and given in ON_REQUEST:
            measures.append(given)
        elif isinstance(given, str) and given in MEASURES:
            raise InputError(f"{given} comes with {MEASURES[given].comes_with}")
        elif isinstance(given, str) and ".py" not in given:
            hint = suggest(given, ON_REQUEST)
            if not closest(given, ON_REQUEST):  # The hint then lists all the built-in ones.
                hint += ", or your own as mine.py:function"
            raise InputError(f"unknown measure '{given}'; {hint}")
        else:
            own.append(load_measure(given))
    return list(dict.fromkeys(measures)), own


def traced(study: AnyStudy, exponents: int | str) -> AnyStudy:
    """Check the study, and add what only tracing its models and trying its measures shows."""
    checks.check_grid(study)
    delays, observed, events, noisy = {}, {}, {}, {}
    most = 0
    for name, forms in checks.check_models(study).items():
        delays[name] = max(len(traits.state) for traits in forms) - len(
            study.variants[name].cls.state
        )
        most = max(most, *(traits.state.size for traits in forms))
        observed[name] = list(dict.fromkeys(n for traits in forms for n in traits.observables))
        events[name] = list(dict.fromkeys(n for traits in forms for n in traits.events))
        if any("noise" in traits.reads for traits in forms):
            noisy[name] = _forms_without_noise(study, name)
    if isinstance(exponents, int) and exponents > most:
        raise InputError(f"exponents: this network has only {most}; ask for fewer, or all")
    count = exponents if isinstance(exponents, int) else most
    study = replace(
        study, delays=delays, observed=observed, events=events, noisy=noisy, exponents=count
    )
    checks.check_sizes(study)
    if study.search:
        draws = any(trials_differ(d, study.box(d)) for d in checks.corner_designs(study))
        study = replace(study, search=study.search | {"draws": draws})
    return replace(
        study, user_measures=[checks.try_measure(study, own) for own in study.user_measures]
    )


def _forms_without_noise(study: Study, name: str) -> list[dict[str, Any]]:
    """The values of a variant's swept names and whole numbers at which it draws no noise."""
    design = next(design for design in study.designs if design.variant.name == name)
    swept = [axis for axis in design.form_axes if axis in study.sizes or axis in study.points]
    if not swept:
        return []
    first = checks.first_values(study, design)
    forms = checks.combinations_of({axis: dict.fromkeys(study.values(axis)) for axis in swept})
    return [form for form in forms if "noise" not in design.traits(first | form).reads]


def as_text(value: Any) -> Any:
    """What a user gave, with a few words for anything that JSON cannot hold."""
    if isinstance(value, Mapping):
        return {str(key): as_text(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_text(entry) for entry in value]
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Variant):
        return value.name
    if np.ndim(value) == 0 and (name := getattr(value, "origin", getattr(value, "__name__", ""))):
        return name  # a pattern that was read, a class or a function
    if np.ndim(value) <= 1 and np.size(value) <= 16:
        return as_text(np.asarray(value).tolist())
    return f"array of shape {np.shape(value)}"

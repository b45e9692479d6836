"""The refusals that need the whole study: its limits, and its models traced at its sizes."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from adnn.base import limits
from adnn.base.errors import InputError, under_key
from adnn.base.limits import refuse_past
from adnn.compiler.tracing.faults import place_of, place_of_equations
from adnn.compiler.tracing.traits import Traits
from adnn.inputs.connections import build
from adnn.measures.catalogue import MEASURES
from adnn.measures.record import ModelInUse
from adnn.measures.user import UserMeasure
from adnn.study import probes
from adnn.study.design import Design, decoded
from adnn.study.spec import Study

_MOST_TRACES = 200  # the most forms of a variant that are all traced before any job
_MOST_TRIED_RUNS = 8  # of one design, on which a user's measure is tried before any job


def first_values(study: Study, design: Design) -> dict[str, Any]:
    """The first value of each of a design's axes, as a box holds it."""
    return {
        axis: study.code(axis, study.values(axis)[0] if study.sets(axis) else default)
        for axis, default in design.defaults.items()
    }


def check_grid(study: Study) -> None:
    """What can be refused before any model is traced."""
    refuse_past(study.runs, limits.RUNS, "runs", "use fewer values or trials")
    for design in one_design_per_variant(study):
        varying = (*design.per_run_axes, *design.input_axes)
        swept = [axis for axis in design.defaults if axis in study.sizes and axis not in varying]
        settings = math.prod(study.sizes[axis] for axis in swept)
        refuse_past(
            settings, limits.SETTINGS, f"combinations of {', '.join(swept)}", "use fewer values"
        )


def one_design_per_variant(study: Study) -> list[Design]:
    """Each variant's last design, for a question to which the size makes no difference."""
    return list({design.variant.name: design for design in study.designs}.values())


def corner_designs(study: Study) -> list[Design]:
    """Each variant's designs with the least or the greatest number of neurons, and of patterns."""
    sizes = [axis for axis in study.design_axes if axis != "variant"]
    ends = {axis: (min(study.values(axis)), max(study.values(axis))) for axis in sizes}
    return [d for d in study.designs if all(d.size[axis] in ends[axis] for axis in sizes)]


def check_models(study: Study) -> dict[str, list[Traits]]:
    """Trace and check each variant's forms at the corner designs, and return their traits."""
    traits: dict[str, list[Traits]] = {name: [] for name in study.variants}
    for design in corner_designs(study):
        given = _given_values(study, design)
        _check_parameters(design, given)
        if design.variant.is_flow and design.initial is None:
            starts = study.values("start") if study.sets("start") else [design.defaults["start"]]
            check_flow_starts(starts)
        _check_weights(study, design, given)
        design.variant.cls.check_study(given, design.neurons, design.size["patterns"])
        _check_connections(design, given)
        for values in _forms(study, design, given):
            _check_form(study, design, values)
            traits[design.variant.name].append(design.traits(values))
    return traits


def check_flow_starts(starts: Iterable[Any]) -> None:
    """A pattern sets only x(0), which would count for a part of a flow's first step."""
    if not all(isinstance(start, str) and start in ("zero", "random") for start in starts):
        raise InputError(
            "a flow's output follows from its state, so its start is zero or random; to begin at "
            "the cue, return a state from def initial(self, net), which can read net.cue"
        )


def _given_values(study: Study, design: Design) -> dict[str, list[Any]]:
    """The different values of each of the model's own axes that the study sets."""
    own = design.variant.defaults(**design.size, connected=design.connected)
    given = {axis: list(dict.fromkeys(study.values(axis))) for axis in own if study.sets(axis)}
    if "weights" in given:
        given["weights"] = [study.matrices.get(name, name) for name in given["weights"]]
    return given


def _check_parameters(design: Design, given: dict[str, list[Any]]) -> None:
    """Bounds can differ by the variant and the size, so each design checks the values again."""
    for name, axis in design.variant.parameters.items():
        if name not in given:
            continue
        values = [min(given[name]), max(given[name])] if axis.kind == "real" else given[name]
        with under_key(name):
            for value in values:
                axis.checked(value, design.neurons, design.size["patterns"])


def _check_weights(study: Study, design: Design, given: dict[str, list[Any]]) -> None:
    variant = design.variant
    if build.CONNECT in given.get("weights", []) and variant.cls.connect is None:
        raise InputError(f"weights: {variant.name} has no method connect; name a rule or a file")
    for matrix in study.matrices.values():
        if matrix.neurons != design.neurons:
            raise InputError(
                f"weights: {matrix.name} has {matrix.neurons} rows, but some networks have "
                f"{design.neurons} neurons; give one size"
            )


def _check_connections(design: Design, given: dict[str, list[Any]]) -> None:
    """Try each graph with the least and the greatest value of each number that shapes it."""
    used = design.variant.connection_axes if design.connected else ()
    ends = {}
    for name in used:
        values = given.get(name, [design.defaults[name]])
        ends[name] = values if build.AXES[name].kind == "choice" else {min(values), max(values)}
    shape = design.shape[0], design.shape[1]
    for connections in combinations_of(ends):
        build.check(connections, shape, design.variant.cls.fitted)


def combinations_of(values: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    """Each way to choose one of the values for every name."""
    for chosen in product(*values.values()):
        yield dict(zip(values, chosen, strict=True))


def _forms(study: Study, design: Design, given: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """Values for each form. Of very many, only those with the least and greatest whole numbers."""
    forms = {name: given[name] for name in design.form_axes if name in given}
    if math.prod(map(len, forms.values())) > _MOST_TRACES:
        for name, values in forms.items():
            if design.variant.parameters[name].kind == "whole":
                forms[name] = sorted({min(values), max(values)})
    first = first_values(study, design)
    if build.CONNECT in given.get("weights", []):
        first["weights"] = build.CONNECT
    for form in combinations_of(forms):
        yield first | form


def _check_form(study: Study, design: Design, values: dict[str, Any]) -> None:
    name, cls = design.variant.name, design.variant.cls
    traits = design.traits(values)
    if "weights" in traits.reads and not design.connected:
        raise InputError(
            f"{place_of_equations(cls)}: {name} reads net.weights, but there are no stored "
            "patterns to make them from; give the study `weights`, `graph` or `stored`, or the "
            "class a method connect"
        )
    design.check_duration(values, study.transient + study.steps)
    # Asking calls `connect` and `initial` once, which refuses what they return wrongly.
    design.draws_system(values)
    if design.matrix_keys(values):
        _check_several(study, design, values)
    design.initial_draws(values)
    for measure in study.measures:
        if objection := MEASURES[measure].objection:
            full_rank = any(map(design.shares_a_matrix, _graphs(study, values)))
            if fault := objection(ModelInUse(name, traits, full_rank, study.steps)):
                raise InputError(f"measures: {fault}")


def _check_several(study: Study, design: Design, values: dict[str, Any]) -> None:
    """For a `connect` that returns several matrices."""
    variant, traits = design.variant, design.traits(values)
    if traits.reads_single_matrix:
        raise InputError(
            f"{place_of(variant.cls.connect, returning=True)}: connect returns several matrices, "
            f"so name one where they are read, as in net.weights['{design.matrix_keys(values)[0]}']"
            "; they have no net.weight_bound"
        )
    kept = {"weights": build.CONNECT, "graph": "full", "self_coupling": 1}
    for key in kept.keys() & set(variant.connection_axes) - variant.parameters.keys():
        taken = study.values(key) if study.sets(key) else [design.defaults[key]]
        if any(value != kept[key] for value in taken):
            raise InputError(
                f"{key}: it is for one matrix, but connect of {variant.name} returns several; "
                "remove the key, and make that change in connect"
            )


def _graphs(study: Study, values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The values under each of the study's weights and graphs."""
    axes = [axis for axis in ("weights", "graph") if study.sets(axis) and axis in values]
    for chosen in combinations_of({axis: dict.fromkeys(study.values(axis)) for axis in axes}):
        yield decoded(values | {axis: study.code(axis, value) for axis, value in chosen.items()})


def check_sizes(study: Study) -> None:
    """The limits that depend on what tracing has shown."""
    designs = corner_designs(study)
    size = max(study.most_entries(design.variant, **design.size) for design in designs)
    what = "exponents times neurons"
    if size > 2 * study.neurons:
        what = "exponents times half the numbers of the state"
    entries = study.exponents * max(2 * study.neurons, size) // 2
    refuse_past(entries, limits.TANGENT_ENTRIES, what, "ask for fewer exponents")
    if "attractor" in study.measures:
        starts = math.prod(study.sizes[dim] for dim in (*study.start_dims, "trial"))
        refuse_past(starts, limits.STARTS, "starts and trials for attractor", "use fewer of them")
    if of_orbits := study.designs[0].orbit_measures:
        per_step = max(
            d.orbit_entries(study.greatest_lengths(d.variant, **d.size)) for d in designs
        )
        refuse_past(
            per_step * study.steps,
            limits.ORBIT_VALUES,
            f"values in the orbit that {of_orbits[0].name} is given",
            "use fewer steps",
        )


def try_measure(study: Study, own: UserMeasure) -> UserMeasure:
    """The measure with its variables, which it shows on one short run of each variant and size.

    NaN does not show a variable's shape, so while one has been nothing else, more runs are tried.
    """
    # Studies without a user's measure are planned without loading the engine.
    from adnn.study.orbits import learn_variables

    boxes = {design: probes.probed_part(study.box(design)) for design in corner_designs(study)}
    for design, box in boxes.items():
        own = learn_variables(own, design, box, 0)
    for design, box in boxes.items():
        places = probes.diagonal(box)
        for place in places[probes.spread_indices(len(places), _MOST_TRIED_RUNS)[1:]].tolist():
            if own.variables.keys() - own.with_values:
                own = learn_variables(own, design, box, place)
    return own

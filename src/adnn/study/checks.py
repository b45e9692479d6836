"""The refusals that need the whole study: its limits, and its models traced at its sizes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from adnn.base import limits
from adnn.base.errors import InputError, under_key
from adnn.base.limits import refuse_past
from adnn.compiler.tracing.faults import place_of
from adnn.compiler.tracing.traits import Traits
from adnn.inputs.connections import build
from adnn.measures.catalogue import MEASURES
from adnn.measures.record import ModelInUse
from adnn.measures.user import UserMeasure
from adnn.study.design import Design, decoded
from adnn.study.spec import Study

_MOST_TRACES = 200


def first_values(study: Study, design: Design) -> dict[str, Any]:
    """The first value of each of a design's axes, as a box holds it."""
    return {
        axis: study.code(axis, study.values(axis)[0] if study.sets(axis) else default)
        for axis, default in design.defaults.items()
    }


def check_grid(study: Study) -> None:
    """What can be refused before any model is traced."""
    refuse_past(study.runs, limits.RUNS, "runs", "use fewer values or trials")
    for design in {design.variant.name: design for design in study.designs}.values():
        varying = (*design.per_run_axes, *design.input_axes)
        swept = [axis for axis in design.defaults if axis in study.sizes and axis not in varying]
        settings = math.prod(study.sizes[axis] for axis in swept)
        refuse_past(
            settings, limits.SETTINGS, f"combinations of {', '.join(swept)}", "use fewer values"
        )


def corner_designs(study: Study) -> list[Design]:
    """Those with the least and the greatest number of neurons, and of patterns."""
    sizes = study.design_axes[1:]
    ends = {axis: (min(study.values(axis)), max(study.values(axis))) for axis in sizes}
    return [d for d in study.designs if all(d.size[axis] in ends[axis] for axis in sizes)]


def check_models(study: Study) -> dict[str, list[Traits]]:
    """The traits of each variant's forms: its equations under each name and whole number."""
    traits: dict[str, list[Traits]] = {name: [] for name in study.variants}
    for design in corner_designs(study):
        given = _given_values(study, design)
        design.variant.cls.check_study(given, design.neurons, design.size["patterns"])
        _check_connections(design, given)
        for values in _forms(study, design, given):
            _check_form(study, design, values)
            traits[design.variant.name].append(design.traits(values))
    return traits


def _given_values(study: Study, design: Design) -> dict[str, list[Any]]:
    """The different values of each of the model's own axes that the study sets."""
    variant, own = (
        design.variant,
        design.variant.defaults(**design.size, connected=design.connected),
    )
    given = {axis: list(dict.fromkeys(study.values(axis))) for axis in own if study.sets(axis)}
    for name in given.keys() & variant.parameters.keys():
        axis, values = variant.parameters[name], given[name]
        with under_key(name):
            for value in (min(values), max(values)) if axis.kind == "real" else values:
                axis.checked(value, design.neurons, design.size["patterns"])
    if "weights" in given:
        given["weights"] = [study.matrices.get(name, name) for name in given["weights"]]
        if build.CONNECT in given["weights"] and variant.cls.connect is None:
            raise InputError(
                f"weights: {variant.name} has no method connect; name a rule or a file"
            )
    for matrix in study.matrices.values():
        if matrix.neurons != design.neurons:
            raise InputError(
                f"weights: {matrix.name} has {matrix.neurons} rows, but some networks have "
                f"{design.neurons} neurons; give one size"
            )
    return given


def _check_connections(design: Design, given: dict[str, list[Any]]) -> None:
    used = design.variant.connection_axes if design.connected else ()
    ends = {}
    for name in set(used) - {"weights"}:
        values = given.get(name, [design.defaults[name]])
        ends[name] = values if build.AXES[name].kind == "choice" else {min(values), max(values)}
    for settings in product(*ends.values()):
        shape = design.shape[0], design.shape[1]
        build.check(dict(zip(ends, settings, strict=True)), shape, design.variant.cls.fitted)


def _forms(study: Study, design: Design, given: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """Of very many forms, only those with the least and the greatest whole numbers."""
    variant, first = design.variant, first_values(study, design)
    forms = {n: given[n] for n in variant.parameters if n in given and n not in variant.reals}
    if math.prod(map(len, forms.values())) > _MOST_TRACES:
        for name, values in forms.items():
            if variant.parameters[name].kind == "whole":
                forms[name] = sorted({min(values), max(values)})
    if build.CONNECT in given.get("weights", []):
        first["weights"] = build.CONNECT
    for form in product(*forms.values()):
        yield first | dict(zip(forms, form, strict=True))


def _check_form(study: Study, design: Design, values: dict[str, Any]) -> None:
    name, cls, traits = design.variant.name, design.variant.cls, design.traits(values)
    if "weights" in traits.reads and not design.connected:
        raise InputError(
            f"{place_of(cls.step)}: {name} reads net.weights, but there are no stored patterns to "
            "make them from; give the study `weights` or `stored`, or the class a method connect"
        )
    design.check_duration(values, study.transient + study.steps)
    # Asking calls `connect` and `initial` once, which refuses what they return wrongly.
    design.draws_system(values)
    design.initial_draws(values)
    for measure in study.measures:
        if objection := MEASURES[measure].objection:
            full_rank = any(map(design.shares_a_matrix, _graphs(study, values)))
            if fault := objection(ModelInUse(name, traits, full_rank)):
                raise InputError(f"measures: {fault}")


def _graphs(study: Study, values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The values under each of the study's weights and graphs."""
    axes = [axis for axis in ("weights", "graph") if study.sets(axis) and axis in values]
    for chosen in product(*(dict.fromkeys(study.values(axis)) for axis in axes)):
        yield decoded(values | {a: study.code(a, v) for a, v in zip(axes, chosen, strict=True)})


def check_sizes(study: Study) -> None:
    depth = max(study.depths.values())
    refuse_past(
        study.exponents * study.neurons * max(2, depth) // 2,
        limits.TANGENT_ENTRIES,
        "exponents times neurons" + " and pairs of state variables" * (depth > 2),
        "ask for fewer exponents",
    )
    if "attractor" in study.measures:
        starts = math.prod(study.sizes[dim] for dim in (*study.start_dims, "trial"))
        refuse_past(starts, limits.STARTS, "starts and trials for attractor", "use fewer of them")
    if of_orbits := study.designs[0].orbit_measures:
        variables = max(len(design.orbit_variables) for design in study.designs)
        refuse_past(
            variables * study.steps * study.neurons,
            limits.ORBIT_VALUES,
            f"values in the orbit that {of_orbits[0].name} is given",
            "use fewer steps",
        )


def try_measure(study: Study, own: UserMeasure) -> UserMeasure:
    """The measure with its variables, which it shows on one short run of each variant and size."""
    from adnn.study.batches import batches
    from adnn.study.orbits import learn_variables  # Other studies are planned without the engine.

    for design in corner_designs(study):
        box = study.box(design)
        first = {axis: values[:1] for axis, values in box.values.items()}
        (batch,) = batches(design, replace(box, values=first, trials=range(1)))
        own = learn_variables(own, design, batch)
    return own

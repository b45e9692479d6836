"""Opening one run of a study as a System."""

from collections.abc import Mapping
from typing import Any

from adnn.base.errors import InputError, suggest, under_key
from adnn.engine.runs import Runs
from adnn.engine.state_vectors import StateVariables
from adnn.engine.system import System
from adnn.inputs.connections import build
from adnn.study.design import Design, Values, shown_parameters
from adnn.study.wiring import keeps_weights, wire_unstarted


def open_system(design: Design, values: Values, run: Runs) -> System:
    """The System of a single run with these values. Its start plays no part."""

    def with_changes(changes: Mapping[str, Any]) -> System:
        checked = {name: _checked(design, name, value) for name, value in changes.items()}
        keeps = all(keeps_weights(design, values, name) for name in checked)
        changed = {**values, **checked}
        weights = run.weights if keeps else None
        return open_system(
            design, changed, wire_unstarted(design, changed, run.cues, run.trial, weights)
        )

    return System(
        run, state_variables(design, values), shown_parameters(design, values), with_changes
    )


def state_variables(design: Design, values: Values) -> StateVariables:
    dims = {name: design.variant.dimensions[name] for name in design.variant.cls.state}
    return StateVariables(design.traits(values).state, dims, design.pattern_names)


def _checked(design: Design, name: str, value: Any) -> Any:
    known = dict(design.variant.parameters)
    if design.connected:
        known["weight_scale"] = build.AXES["weight_scale"]
    if name in design.defaults and name not in known:
        raise InputError(
            f"{name}: a System keeps it; open a new one with network.replace({name}=...)"
        )
    if name not in known:
        raise InputError(f"unknown parameter '{name}'; {suggest(name, known)}")
    if getattr(value, "shape", None) == ():  # such as a value that was selected from a Dataset
        value = value.item()
    with under_key(name):
        return known[name].checked(value, design.neurons, design.size["patterns"])

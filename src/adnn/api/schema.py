"""The axes in config.schema.json, from which editors and the manual learn a study's keys.

Axes are no fields of the config's classes, since the models declare them, so pydantic omits them.
"""

from typing import Any

from adnn.base.axes import Axis
from adnn.base.parsing import Range
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.readers.matrix_keys import MatrixFile
from adnn.study.keys import DEFINITION
from adnn.study.memory.spec import memory_axes
from adnn.study.timing import FLOW_KEYS

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_AXIS_MEANINGS = {
    "weights": "A weight rule, a matrix's file, or the model's own `connect`. By default the "
    "model's choice, or else `hebbian`",
    "weight_scale": "A factor on all weights; 1 by default",
    "self_coupling": "A factor on the diagonal of the weights; 1 by default",
    "graph": "Which of the weights are kept; `full` by default, and `tree` for `l-adnn`. Without "
    "any weights, its links have the weight 1",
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
    """One value, a list of values or, for numbers, a range."""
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
    spellings = [one, {"type": "array", "items": one}]
    if axis.kind != "choice":
        spellings.append(Range.model_json_schema())
    return {"anyOf": spellings, "description": _AXIS_MEANINGS.get(name, axis.long_name)}


def _add_flow_keys(schema: dict[str, Any]) -> None:
    """They have no type here, since a map may sweep a parameter of such a name."""
    for name, axis in FLOW_KEYS.items():
        schema["properties"][name] = {"description": axis.long_name}


def add_memory_axes(schema: dict[str, Any]) -> None:
    """List the built-in axes, and allow other keys only if a variant is the user's own."""
    for name, axis in memory_axes({}).items():
        if axis.role not in ("variant", "set") and not name.startswith("initial_"):
            schema["properties"][name] = _axis_schema(name, axis)
    schema["properties"]["symmetric"] = {
        "type": "boolean",
        "description": "Whether a graph has each of its links both ways; `false` by default",
    }
    _add_flow_keys(schema)
    own = {"type": "string", "pattern": DEFINITION}
    variant = {"anyOf": [own, {"type": "array", "contains": own}]}
    schema["if"] = {"properties": {"variant": variant}, "required": ["variant"]}
    schema["else"] = {"propertyNames": {"enum": list(schema["properties"])}}


def add_plain_axes(schema: dict[str, Any]) -> None:
    """The model is the user's own, so only `weights` is known beforehand."""
    schema["properties"]["weights"] = _axis_schema("weights", CONNECTION_AXES["weights"])
    _add_flow_keys(schema)
    schema |= {"required": ["variant"], "not": {"required": ["stored"]}}

"""Reading what a model's class declares, and refusing what cannot work."""

import inspect
import keyword
from difflib import get_close_matches
from numbers import Real
from typing import Any, NoReturn

from adnn.connections.build import AXES as CONNECTION_AXES
from adnn.errors import InputError, suggest
from adnn.models.base import Model
from adnn.models.parameters import Parameter, declared_in
from adnn.models.reserved import RESERVED
from adnn.models.source_text import place_of

STARTS = ("zero", "cue", "random")
_SETTINGS = ("start", "threshold", *CONNECTION_AXES)
_TEXTS = ("label", "start", "weights", "graph")


def refuse(cls: type[Model], member: str, fault: str) -> NoReturn:
    raise InputError(f"{place_of(cls, member)}: {fault}") from None


def read_parameters(cls: type[Model]) -> dict[str, Parameter]:
    """The class's parameters, with those of its bases first."""
    parameters: dict[str, Parameter] = {}
    for base in reversed(cls.__mro__):
        if base in Model.__mro__:
            continue
        annotations = inspect.get_annotations(base)
        for name in {**annotations, **vars(base)}:
            if name.startswith("_") or (name in _TEXTS and annotations.get(name) in (str, "str")):
                continue
            try:
                declared = declared_in(base, name, parameters.get(name))
            except InputError as error:
                refuse(cls, name, f"parameter '{name}': {error}")
            if declared is None:
                parameters.pop(name, None)
            else:
                _check_name(cls, name, name, "parameter")
                parameters[name] = declared
    return parameters


def check_class(cls: type[Model], parameters: dict[str, Parameter]) -> None:
    """All that can be seen without running the equations."""
    state: Any = cls.state
    if not (state and isinstance(state, tuple | list) and all(isinstance(n, str) for n in state)):
        refuse(cls, "state", 'name the state variables in a tuple, as in state = ("y",)')
    for name in state:
        _check_name(cls, "state", name, "state variable")
        if state.count(name) > 1 or name in parameters:
            refuse(cls, "state", f"the name '{name}' is used twice; rename one")
    names = ", ".join(state)
    for method, arguments in (
        ("output", names),
        ("step", f"net, x, {names}"),
        ("setup", "net"),
        ("energy", f"net, x, {names}"),
        ("escaped", f"net, x, {names}"),
    ):
        _check_method(cls, method, arguments)
    if cls.__init__ is not object.__init__:
        fix = "compute constants in setup(self, net)"
        refuse(cls, "__init__", f"a model takes no __init__ and no @dataclass; {fix}")
    if cls.start not in STARTS:
        refuse(cls, "start", f"unknown start '{cls.start}'; {suggest(cls.start, STARTS)}")
    if not isinstance(cls.threshold, Real) or not abs(cls.threshold) < float("inf"):
        refuse(cls, "threshold", f"threshold should be a number, not {cls.threshold!r:.60}")
    if not isinstance(cls.label, str):
        refuse(cls, "label", f"label should be text, not {cls.label!r:.60}")
    for axis, declared in CONNECTION_AXES.items():
        default = getattr(cls, axis, declared.default)
        is_file = axis == "weights" and isinstance(default, str) and "." in default
        if declared.choices and not is_file and f"{default!s:.40}" not in declared.choices:
            fix = suggest(f"{default!s:.40}", declared.choices)
            refuse(cls, axis, f"unknown default for {axis}; {fix}")
        if not declared.choices and not isinstance(default, Real):
            refuse(cls, axis, f"{axis} should be a number, not {default!r:.60}")
    for axis in set(cls.connection_axes or ()) - set(CONNECTION_AXES):
        refuse(cls, "connection_axes", f"unknown key '{axis}'; {suggest(axis, CONNECTION_AXES)}")


def check_spelling(cls: type[Model], parameters: dict[str, Parameter], read: set[str]) -> None:
    """Refuse a member that nothing reads and that nearly overrides one, such as `treshold`."""
    for base in cls.__mro__:
        inherited = {name for parent in base.__bases__ for name in dir(parent)}
        known = {*inherited, *CONNECTION_AXES}
        for name in vars(base).keys() - known - parameters.keys() - read:
            meant = get_close_matches(name, sorted(known), n=1, cutoff=0.8)
            if meant and not name.startswith("_") and base not in Model.__mro__:
                fix = f"did you mean '{meant[0]}'? If not, name it _{name}"
                refuse(cls, name, f"nothing uses '{name}'; {fix}")


def _check_name(cls: type[Model], member: str, name: str, what: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        refuse(cls, member, f"'{name}' cannot name a {what}; use a plain Python name")
    if name in RESERVED:
        fix = f"rename this {what}"
        if member in _SETTINGS:
            fix += f", or write '{name} = ...' with no annotation to set the model's default"
        refuse(cls, member, f"the name '{name}' is reserved for {RESERVED[name]}; {fix}")


def _check_method(cls: type[Model], name: str, arguments: str) -> None:
    method = getattr(cls(), name) if cls.__init__ is object.__init__ else None
    wanted = f"def {name}(self, {arguments})"
    if getattr(cls, name) is None and name in ("output", "step"):
        refuse(cls, "", f"{cls.__name__} has no {name}; add {wanted}")
    if method is None:
        return
    try:
        signature = inspect.signature(method)
        signature.bind(*arguments.split(", "))
    except TypeError:
        refuse(cls, name, f"{name} does not take the state {tuple(cls.state)}; write {wanted}")
    # Arguments go by position, so names in another order would silently swap two variables.
    taken = list(signature.parameters)
    if taken != arguments.split(", ") and sorted(taken) == sorted(arguments.split(", ")):
        refuse(cls, name, f"{name} has its arguments in another order; write {wanted}")

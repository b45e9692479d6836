"""Reading what a model's class declares, and refusing what cannot work."""

import inspect
import keyword
import re
from collections.abc import Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, NoReturn

from adnn.base import limits
from adnn.base.axes import Axis
from adnn.base.errors import InputError, suggest
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.build import CONNECT
from adnn.models.base import Model
from adnn.models.flow import Flow
from adnn.models.initial import read_distributions
from adnn.models.parameters import declared_in
from adnn.models.source_text import place_of

STARTS = ("zero", "cue", "random")
# A class sets these with no annotation. With one, they would be taken for parameters.
_SETTINGS = ("start", "neurons", "threshold", *CONNECTION_AXES)
_TEXT_SETTINGS = ("label", "start", "weights", "graph")  # These may be annotated as str.
_MEMBERS = {"self", "net", *(name for name in vars(Model) if not name.startswith("_"))} - {"shapes"}
_RENAME = "; if you mean something else by this name, rename it"


def refuse(cls: type[Model], member: str, fault: str) -> NoReturn:
    """Raise an InputError with the line that sets a class's member, or for "" the class's own."""
    raise InputError(f"{place_of(cls, member)}: {fault}") from None


def read_parameters(cls: type[Model]) -> dict[str, Axis]:
    """The class's parameters, with those of its bases first."""
    parameters: dict[str, Axis] = {}
    for base in reversed(cls.__mro__):
        if base in Flow.__mro__:
            continue
        annotations = inspect.get_annotations(base)
        for name in {**annotations, **vars(base)}:
            is_text_setting = name in _TEXT_SETTINGS and annotations.get(name) in (str, "str")
            is_step = name == "dt" and issubclass(cls, Flow)
            if name.startswith("_") or is_text_setting or is_step:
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


def check_class(cls: type[Model], parameters: dict[str, Axis]) -> None:
    """Refuse all faults that can be seen without running the equations."""
    _check_state(cls, parameters)
    _check_shapes(cls, parameters)
    if issubclass(cls, Flow):
        _check_flow(cls)
    for method, arguments in _expected_arguments(cls).items():
        _check_method(cls, method, arguments)
    _check_beginning(cls)
    if cls.__init__ is not object.__init__:
        fix = "compute constants in setup(self, net)"
        refuse(cls, "__init__", f"a model takes no __init__ and no @dataclass; {fix}")
    if not isinstance(cls.threshold, Real) or not abs(cls.threshold) < float("inf"):
        refuse(cls, "threshold", f"threshold should be a number, not {cls.threshold!r:.60}")
    if not isinstance(cls.label, str):
        refuse(cls, "label", f"label should be text, not {cls.label!r:.60}")
    _check_connections(cls, parameters)


def _check_state(cls: type[Model], parameters: dict[str, Axis]) -> None:
    state: Any = cls.state
    if not (state and isinstance(state, tuple | list) and all(isinstance(n, str) for n in state)):
        refuse(cls, "state", 'name the state variables in a tuple, as in state = ("y",)')
    for name in state:
        _check_name(cls, "state", name, "state variable")
        if state.count(name) > 1 or name in parameters:
            refuse(cls, "state", f"the name '{name}' is used twice; rename one")


def _check_shapes(cls: type[Model], parameters: dict[str, Axis]) -> None:
    if not isinstance(cls.shapes, Mapping):
        return
    whole = [name for name, declared in parameters.items() if declared.kind == "whole"]
    for name, shape in cls.shapes.items():
        if name not in cls.state:
            if "shapes" not in vars(cls):  # A subclass may have dropped the variable.
                continue
            fault = f"unknown state variable '{name}'; {suggest(name, cls.state)}"
            refuse(cls, "shapes", f"shapes: {fault}{_RENAME}")
        if not isinstance(shape, tuple | list) or len(shape) > 2:
            fix = 'write (), ("neurons",) or ("neurons", 3), for example'
            refuse(cls, "shapes", f"shapes: {name} needs a tuple of up to two lengths; {fix}")
        for length in shape:
            is_name = isinstance(length, str) and length in ("neurons", "patterns", *whole)
            if not is_name and not (isinstance(length, Integral) and int(length) >= 1):
                fix = 'use "neurons", "patterns", a whole number, or a parameter declared as int'
                refuse(cls, "shapes", f"shapes: {length!r:.40} is no length for {name}; {fix}")


def _check_flow(cls: type[Flow]) -> None:
    if cls.step is not None:
        refuse(cls, "step", "a flow's step is made from its derivative; rename this to derivative")
    if cls.dt is not None and not (isinstance(cls.dt, Real) and 0 < float(cls.dt) < float("inf")):
        refuse(cls, "dt", f"dt should be one number above 0, not {cls.dt!r:.60}")


def _equations_method(cls: type[Model]) -> str:
    return "derivative" if issubclass(cls, Flow) else "step"


def _expected_arguments(cls: type[Model]) -> dict[str, list[str]]:
    """The arguments after `self` of each method that the class may have."""
    state = list(cls.state)
    traced = ["net", *state] if cls.output is None else ["net", "x", *state]
    methods = {
        "output": state,
        _equations_method(cls): traced,
        "observe": traced,
        "energy": traced,
        "escaped": traced,
        "setup": ["net"],
        "connect": ["net"],
    }
    if callable(cls.initial):
        methods["initial"] = ["net"]
    if callable(getattr(cls, "events", None)):
        methods["events"] = traced
    return methods


def _check_connections(cls: type[Model], parameters: dict[str, Axis]) -> None:
    """The class's defaults for the axes of its connections, and its list of those axes."""
    for axis in CONNECTION_AXES.keys() - parameters.keys():
        default = getattr(cls, axis, CONNECTION_AXES[axis].default)
        if axis == "weights":
            if not isinstance(default, str):
                refuse(cls, axis, "name a rule or a file; return an array from connect(self, net)")
            names_a_file = "." in default
            if names_a_file or (default == CONNECT and cls.connect):
                continue
        try:
            CONNECTION_AXES[axis].checked(default, 1, 1)
        except InputError as error:
            refuse(cls, axis, f"the default of {axis}: {error}")
    if unknown := set(cls.connection_axes or ()) - set(CONNECTION_AXES):
        axis = unknown.pop()
        refuse(cls, "connection_axes", f"unknown key '{axis}'; {suggest(axis, CONNECTION_AXES)}")


def _check_beginning(cls: type[Model]) -> None:
    """The class's defaults for its size and its initial state."""
    if cls.neurons is not None and not (
        isinstance(cls.neurons, Integral) and 1 <= cls.neurons <= limits.NEURONS
    ):
        refuse(cls, "neurons", f"neurons should be a whole number from 1 to {limits.NEURONS:,}")
    if cls.start is not None and cls.start not in STARTS:
        refuse(cls, "start", f"unknown start '{cls.start}'; {suggest(cls.start, STARTS)}")
    if cls.initial is None:
        return
    if cls.start is not None:
        refuse(cls, "initial", "start and initial exclude each other; remove one")
    if not callable(cls.initial):
        try:
            read_distributions(cls.initial, cls.state)
        except InputError as error:
            hint = "" if isinstance(cls.initial, Mapping) else _RENAME
            refuse(cls, "initial", f"initial: {error}{hint}")


def check_names(cls: type[Model], names: Mapping[str, str], taken: Mapping[str, str]) -> None:
    """Refuse one of the class's `names` that is `taken`.

    Both map each name to what it stands for. In `names` that is "parameter", "state variable",
    "observable" or "event".
    """
    for name, what in names.items():
        if name in taken:
            fix = f"rename this {what}"
            if name in _SETTINGS and what == "parameter":
                fix += f", or write '{name} = ...' with no annotation to set the model's default"
            members = {"parameter": name, "state variable": "state", "event": "events"}
            fault = f"the name '{name}' is reserved for {taken[name]}; {fix}"
            refuse(cls, members.get(what, "observe"), fault)


def check_spelling(cls: type[Model], parameters: dict[str, Axis], source: str) -> None:
    """Refuse a member that nothing reads and that nearly overrides one, such as `treshold`."""
    read = set(re.findall(r"[.'\"](\w+)", source))  # as an attribute, or by getattr
    for _, method in inspect.getmembers(cls, inspect.isfunction):  # A console keeps no source.
        read.update(method.__code__.co_names)
    for base in (base for base in cls.__mro__ if base not in Flow.__mro__):
        inherited = {name for parent in base.__bases__ for name in dir(parent)}
        known = {*inherited, *CONNECTION_AXES, "events"}
        unused = vars(base).keys() - known - parameters.keys() - read
        for name in sorted(name for name in unused if not name.startswith("_")):
            if meant := get_close_matches(name, sorted(known), n=1, cutoff=0.8):
                fix = f"did you mean '{meant[0]}'? If not, name it _{name}"
                refuse(cls, name, f"nothing uses '{name}'; {fix}")


def _check_name(cls: type[Model], member: str, name: str, what: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        refuse(cls, member, f"'{name}' cannot name a {what}; use a plain Python name")
    taken = dict.fromkeys(_MEMBERS, "a member of every model")
    taken["keys"] = "a method that xarray looks for"
    if issubclass(cls, Flow):
        taken |= dict.fromkeys(("dt", "derivative"), "a member of every flow")
    if cls.output is not None:
        taken["x"] = "the output"
    check_names(cls, {name: what}, taken)


def _check_method(cls: type[Model], name: str, arguments: list[str]) -> None:
    # A class with an __init__ is refused later, and must not be called.
    method = getattr(cls(), name) if cls.__init__ is object.__init__ else None
    wanted = f"def {name}(self, {', '.join(arguments)})"
    is_equations = name == _equations_method(cls)
    if is_equations and getattr(cls, name) is None:
        fix = f"add {wanted}"
        if name == "step" and hasattr(cls, "derivative"):
            fix = f"for continuous time write class {cls.__name__}(adnn.Flow), or else {fix}"
        refuse(cls, "", f"{cls.__name__} has no {name}; {fix}")
    if method is None:
        return
    try:
        signature = inspect.signature(method)
        signature.bind(*arguments)
    except TypeError:
        if arguments == ["net"]:
            fault = "has other arguments"
        else:
            fault = f"does not take the state {cls.state}"
        fix = f"write {wanted}"
        if is_equations and cls.output is None and "x" not in cls.state:
            fix += f", or add def output(self, {', '.join(cls.state)}) to take x too"
        if name != "output" and not is_equations:
            fix += _RENAME
        refuse(cls, name, f"{name} {fault}; {fix}")
    # Arguments go by position, so names in another order would silently swap two variables.
    taken = list(signature.parameters)
    if taken != arguments and sorted(taken) == sorted(arguments):
        refuse(cls, name, f"{name} has its arguments in another order; write {wanted}")

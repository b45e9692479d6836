"""The source of a model that result files hold.

People send results on, so it has no more than what the model uses.
"""

import ast
import inspect
import symtable
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral, Real
from types import FunctionType, ModuleType
from typing import Any

from adnn.models.base import Model
from adnn.models.source_text import parsed, text_at, without_outer_folders
from adnn.models.user_files import is_installed

Scope = dict[str, Any]  # the value of each name that a piece of source can read


def source_of(cls: type[Model]) -> str:
    """The class with its bases, and the modules, numbers and functions that they name.

    A user's class leaves out the built-in ones. No other value of a global is ever included, since
    a string may be a password or a path.
    """
    built_in = _is_built_in(cls)
    classes = [(_class_text(base), _scope_of_class(base)) for base in _own_classes(cls)]
    lines: dict[str, str] = {}  # the imports and numbers, by name
    functions: dict[str, str] = {}  # their texts, by a name and a number, since names can repeat
    waiting = [*classes]  # texts that have not yet been searched for names, each with its scope
    while waiting:
        for name, value in _named_in(*waiting.pop()):
            if isinstance(value, ModuleType) and "." not in name:
                alias = "" if name == value.__name__ else f" as {name}"
                lines[name] = f"import {value.__name__}{alias}"
            elif isinstance(value, Real):
                lines[name] = f"{name} = {_plain_number(value)!r}"
            elif function := _own_function(value, built_in):
                text = text_at(function.__code__.co_filename, function.__code__.co_firstlineno)
                if text not in functions.values():
                    functions[f"{name} {len(functions)}"] = text
                    waiting.append((text, _scope_of_function(function)))
    parts = [
        "\n".join(lines[name] for name in sorted(lines)),
        *(functions[name] for name in sorted(functions)),
        *(text for text, _ in classes),
    ]
    return without_outer_folders("\n\n\n".join(filter(None, parts)) + "\n")


def _is_built_in(definition: Any) -> bool:
    return str(definition.__module__).startswith("adnn.models.")


def _is_library(module: Any) -> bool:
    file = getattr(module, "__file__", None)
    if file is None:  # It is part of Python itself, a notebook, or a folder without __init__.py.
        return getattr(module, "__name__", "") in sys.builtin_module_names
    return is_installed(file)


def _own_classes(cls: type[Model]) -> Iterator[type]:
    """The class, after its bases and mixins. A user's class has only the user's own."""
    for base in reversed(cls.__mro__):
        if base in Model.__mro__:
            continue
        if issubclass(base, Model):
            if _is_built_in(base) == _is_built_in(cls):
                yield base
        elif not _is_library(sys.modules.get(base.__module__)):
            yield base


def _class_text(cls: type) -> str:
    text = ""
    if issubclass(cls, Model):
        text = text_at(*cls._defined_at)
    else:
        with suppress(OSError, TypeError):
            text = textwrap.dedent(inspect.getsource(cls)).rstrip()
    return text or f"# Python kept no source of the class {cls.__name__}."


def _own_function(value: Any, built_in: bool) -> FunctionType | None:
    """The function behind any decorators, unless it is a library's."""
    function = inspect.unwrap(value) if callable(value) else None
    if not isinstance(function, FunctionType):
        return None
    is_own = _is_built_in(function) if built_in else not is_installed(function.__code__.co_filename)
    return function if is_own else None


def _plain_number(value: Real) -> Any:
    """A subclass of a number could print anything."""
    if isinstance(value, bool):
        return value
    return int(value) if isinstance(value, Integral) else float(value)


def _scope_of_function(function: FunctionType) -> Scope:
    enclosed = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The name has no value yet.
            enclosed[name] = cell.cell_contents
    return function.__globals__ | enclosed


def _scope_of_class(cls: type) -> Scope:
    """A notebook's class may belong to no module, but its methods know their globals."""
    scope = dict(getattr(sys.modules.get(cls.__module__), "__dict__", {}))
    for member in vars(cls).values():
        if inspect.isfunction(member) and member.__module__ == cls.__module__:
            scope |= _scope_of_function(member)
    return scope


def _named_in(text: str, scope: Scope) -> Iterator[tuple[str, Any]]:
    """Each global that a text names, and each member of one, as in `helpers.bend`."""
    known = {name: scope[name] for name in sorted(_global_names(text) & scope.keys())}
    yield from known.items()
    attributes = [node for node in ast.walk(parsed(text)) if isinstance(node, ast.Attribute)]
    for node in reversed(attributes):  # so that a.b comes before a.b.c
        holder = known.get(ast.unparse(node.value))
        if holder is not None and not (isinstance(holder, ModuleType) and _is_library(holder)):
            name = ast.unparse(node)
            known[name] = inspect.getattr_static(holder, node.attr, None)
            yield name, known[name]


def _global_names(text: str) -> set[str]:
    """A local variable that happens to have a global's name does not count."""
    names: set[str] = set()
    with suppress(SyntaxError):
        tables = [symtable.symtable(text, "model", "exec")]
        while tables:
            table = tables.pop()
            tables += table.get_children()
            for symbol in table.get_symbols():
                # In a class's own body, `gain = gain` reads the global.
                is_local = isinstance(table, symtable.Function) and not symbol.is_global()
                if symbol.is_referenced() and not is_local:
                    names.add(symbol.get_name())
    return names

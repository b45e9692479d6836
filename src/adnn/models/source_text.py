"""A model's source as text, for result files and messages. Nothing here runs it."""

import ast
import linecache
import textwrap
from functools import lru_cache
from types import FunctionType, ModuleType

from adnn.models.base import Model
from adnn.models.code_digest import CodeWalk

_Definition = ast.ClassDef | ast.FunctionDef


def source_of(cls: type[Model], walk: CodeWalk) -> str:
    """The class with its bases and helpers. A user's class leaves out the built-in ones."""

    def shown(definition: type | FunctionType) -> bool:
        built_in = [str(d.__module__).startswith("adnn.") for d in (definition, cls)]
        return walk.is_own(definition) and built_in[0] == built_in[1] and definition is not Model

    names, functions = [], []
    for name, value in sorted(walk.helpers.items()):
        if isinstance(value, ModuleType):
            names.append(f"import {value.__name__}" + f" as {name}" * (name != value.__name__))
        elif isinstance(value, int | float | str):
            names.append(f"{name} = {value!r}")
        elif isinstance(value, FunctionType) and shown(value):
            functions.append(_text_at(value.__code__.co_filename, value.__code__.co_firstlineno))
    classes = [
        _text_at(*base._defined_at) or f"# Python kept no source of the class {base.__name__}."
        for base in reversed(cls.__mro__)
        if issubclass(base, Model) and shown(base)
    ]
    return "\n\n\n".join(filter(None, ["\n".join(names), *functions, *classes])) + "\n"


def place_of(cls: type[Model], member: str = "") -> str:
    """`file:line` of a class, or of the line that sets one of its members."""
    for base in cls.__mro__:
        has = member in vars(base) or member in vars(base).get("__annotations__", ())
        if has and issubclass(base, Model) and not base.__module__.startswith("adnn."):
            cls = base
            break
    filename, line = cls._defined_at
    for statement in getattr(_definition_at(filename, line), "body", []):
        targets = [*getattr(statement, "targets", []), getattr(statement, "target", statement)]
        if any(getattr(t, "id", getattr(t, "name", None)) == member for t in targets):
            line = statement.lineno
    return f"{filename}:{line}"


def same_class_text(one: str, other: str, name: str) -> bool:
    """Whether two sources define a class alike, apart from comments, docstrings and layout."""
    texts = [
        [_bare(node) for node in _definitions(source) if node.name == name]
        for source in (one, other)
    ]
    return bool(texts[0]) and texts[0] == texts[1]


def _bare(definition: _Definition) -> str:
    copy = ast.parse(ast.unparse(definition))
    for node in ast.walk(copy):
        if isinstance(node, _Definition) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return ast.dump(copy)


@lru_cache(maxsize=16)
def _definitions(source: str) -> list[_Definition]:
    try:
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, _Definition)]
    except (SyntaxError, ValueError, RecursionError):  # such as a notebook's cell with magics
        return []


def _first_line(node: _Definition) -> int:
    return min(part.lineno for part in [node, *node.decorator_list])


def _definition_at(filename: str, line: int) -> _Definition | None:
    nodes = _definitions("".join(linecache.getlines(filename)))
    return next((node for node in nodes if _first_line(node) <= line <= node.lineno), None)


def _text_at(filename: str, line: int) -> str:
    node = _definition_at(filename, line)
    if node is None:
        return ""
    lines = linecache.getlines(filename)[_first_line(node) - 1 : node.end_lineno]
    return textwrap.dedent("".join(lines)).rstrip()

"""A model's source as text, for result files and messages. Nothing here runs it."""

import ast
import linecache
import re
import textwrap
from functools import lru_cache

from adnn.base.fingerprint import code_digest
from adnn.base.paths import ELSEWHERE
from adnn.models.base import Model

_Definition = ast.ClassDef | ast.FunctionDef
_STRING_OR_COMMENT = re.compile(r"""#.*|('{3}|"{3})(?s:.*?)\1|(['"])(?:\\.|[^\\\n])*?\2""")
# The folders of a path that begins with /, ~/ or ../. Only one in quotes can have spaces.
_OUTER_FOLDERS = re.compile(
    r"""(?<=['"])(?:/[^/'"\n]+|~\w*|\.\.)/(?:[^'"\n]*/)?"""
    r"""|(?<=[\s(`=#])(?:/[^/\s'"]+|~\w*|\.\.)/(?:[^\s'"]*/)?"""
)


def without_outer_folders(source: str) -> str:
    """The source with "/home/ada/w.csv", in a string or a comment, cut to ".../w.csv"."""
    return _STRING_OR_COMMENT.sub(
        lambda found: _OUTER_FOLDERS.sub(f"{ELSEWHERE}/", found[0]), source
    )


def source_digest(source: str) -> str:
    """A hash of a source without its comments, docstrings, layout and classes' labels."""
    tree = parsed(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            node.body = [statement for statement in node.body if not _sets(statement, "label")]
    return code_digest(tree)


def _sets(statement: ast.stmt, member: str) -> bool:
    """Whether a statement in a class's body assigns or defines that member."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return statement.name == member
    # A plain assignment has `targets`, and one with an annotation has a `target`.
    targets = [*getattr(statement, "targets", []), getattr(statement, "target", None)]
    return any(isinstance(target, ast.Name) and target.id == member for target in targets)


def place_of(cls: type[Model], member: str = "") -> str:
    """`file:line` of a class, or of the line that sets one of its members."""
    for base in cls.__mro__:  # The member may be inherited from another of the user's classes.
        has_member = member in vars(base) or member in vars(base).get("__annotations__", ())
        if has_member and issubclass(base, Model) and not base.__module__.startswith("adnn."):
            cls = base
            break
    filename, line = cls._defined_at
    for statement in getattr(_definition_at(filename, line), "body", []):
        if _sets(statement, member):
            line = statement.lineno
    return f"{filename}:{line}"


def has_text(source: str, name: str) -> bool:
    """Whether a source has the definition of a class or function."""
    return any(node.name == name for node in _definitions(source))


def same_class_text(one: str, other: str, name: str) -> bool:
    """Whether two sources define a class alike, by `source_digest`."""

    def digests(source: str) -> list[str]:
        # Records of adnn 0.3.0 and earlier have their paths in full.
        nodes = _definitions(without_outer_folders(source))
        return [source_digest(ast.unparse(node)) for node in nodes if node.name == name]

    return bool(digests(one)) and digests(one) == digests(other)


def parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # such as a notebook's cell with magics
        return ast.parse("")


@lru_cache(maxsize=16)
def _definitions(source: str) -> list[_Definition]:
    return [node for node in ast.walk(parsed(source)) if isinstance(node, _Definition)]


def _first_line(node: _Definition) -> int:
    return min(part.lineno for part in [node, *node.decorator_list])


def _definition_at(filename: str, line: int) -> _Definition | None:
    nodes = _definitions("".join(linecache.getlines(filename)))
    return next((node for node in nodes if _first_line(node) <= line <= node.lineno), None)


def text_at(filename: str, line: int) -> str:
    """The class or function that is defined at this line; empty if Python kept no source."""
    node = _definition_at(filename, line)
    if node is None:
        return ""
    lines = linecache.getlines(filename)[_first_line(node) - 1 : node.end_lineno]
    return textwrap.dedent("".join(lines)).rstrip()

"""Short content hashes, by which results and compiled kernels are tied to what made them."""

import ast
import hashlib
import json
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]  # the folder of the package adnn


def digest(*parts: object) -> str:
    """Hash JSON-compatible values. The order of a mapping's keys does not matter."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def code_digest(tree: ast.AST) -> str:
    """Hash parsed source without its comments, docstrings and layout, alike on every Python.

    `ast.dump` and `ast.unparse` would not do: newer versions add fields, which are empty for code
    that older ones can read, and quote and split f-strings in other ways.
    """
    words: list[str] = []

    def visit(node: Any) -> None:
        words.append(type(node).__name__)
        for field in node._fields:
            value = getattr(node, field, None)
            if value is None:
                continue
            for item in value if isinstance(value, list) else [value]:
                if not isinstance(item, ast.AST):
                    words.append(f"{field} {item!a}")
                elif not _does_nothing(item, node):
                    words.append(field)
                    visit(item)
        words.append(")")

    visit(tree)
    return digest(" ".join(words))


def _does_nothing(node: ast.AST, parent: ast.AST) -> bool:
    """A docstring, or an empty piece of an f-string."""
    if isinstance(parent, ast.JoinedStr):
        return isinstance(node, ast.Constant) and node.value == ""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

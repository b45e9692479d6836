"""The names of a network's nodes, as tables spell them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from adnn.base.errors import InputError

_WHOLE_FLOAT = re.compile(r"^(\d+)\.0+$")  # such as 3.0, in which the group is 3


def node_names(cells: Iterable[str]) -> list[str]:
    """One spelling for each name: an accent has two encodings, and pandas may write 3 as 3.0."""
    names = (unicodedata.normalize("NFC", cell.strip()) for cell in cells)
    return [_WHOLE_FLOAT.sub(r"\1", name) if name.endswith("0") else name for name in names]


def natural_order(name: str) -> tuple[list[Any], str]:
    """A key for sorting, by which n2 comes before n10."""
    parts = re.split(r"(\d+)", name.casefold())  # Text and digits by turns: "n", "10", "".
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def refuse_twins(nodes: list[str]) -> None:
    """Refuse two different names that probably stand for one node."""
    known = set(nodes)
    spellings: dict[str, str] = {}
    for name in nodes:
        without_case_or_spaces = "".join(name.casefold().split())
        other = spellings.setdefault(without_case_or_spaces, name)
        if other != name:
            raise InputError(
                f"the nodes {other[:40]!r} and {name[:40]!r} differ only in case or spaces; spell "
                "them alike if they are one, and otherwise rename one"
            )
        before, _, after = name.rpartition(" #")
        # The readers have settled `a # note`, but take `a #note` for a name.
        if before in known and not after.isdigit() and not after.startswith(" "):
            raise InputError(
                f"{name[:60]!r} may be a node, or the node {before[:40]!r} and a comment; give "
                "the comment a line of its own, or rename the node"
            )

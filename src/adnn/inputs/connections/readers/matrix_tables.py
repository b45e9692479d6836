"""A matrix from a square table, whose rows and columns may have names."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from adnn.base.errors import InputError
from adnn.base.wording import some
from adnn.inputs.connections import storage
from adnn.inputs.connections.readers.nodes import node_names
from adnn.inputs.reading import text_tables
from adnn.inputs.reading.text_tables import Row, are_names, counts_up, is_number

_SUMS = ("total", "grand total", "sum", "all")
_MEANS = ("mean", "average")
# What R's renaming of a column touches: the X that it puts before a digit, and all punctuation.
_CHANGED_BY_R = re.compile(r"^X(?=\d)|\W")
_SAY_EDGES = (
    "if it lists links, head its columns source,target,weight or write {file: ..., edges: true}"
)


class Square(NamedTuple):
    """A table's numbers, with the labels around them."""

    values: np.ndarray
    rows: list[str]  # their labels, if they have any
    columns: list[str]
    corner: str  # the cell above the rows' labels


def read_square(rows: list[Row], missing_is_zero: bool) -> tuple[np.ndarray, list[str], str]:
    """The weights, the nodes' names and the corner cell of a table in text."""
    may_list_links = text_tables.usual_width(rows) in (2, 3)
    try:
        square = _labelled_square(rows)
        values, nodes = aligned(square, missing_is_zero)
        storage.check_size(values.shape, None)
    except InputError as error:
        raise InputError(f"{error}; {_SAY_EDGES}" if may_list_links else str(error)) from None
    return values, nodes, square.corner


def _labelled_square(rows: list[Row]) -> Square:
    header, rows = text_tables.split_headings(rows)
    if _is_header_of_ids(rows):
        header, rows = rows[0], rows[1:]
    table = text_tables.make_table(header, rows)
    if header and header.uncut_last and any(map(text_tables.is_word, table.header)):
        table = text_tables.make_table(_with_whole_name(header, table.column(0)), rows)
    if not _has_row_names(table.without_comments()):
        table = table.without_comments()
        return Square(table.numbers(range(table.width)), [], table.header, "")
    table = table.with_hash_labels()
    corner, *columns = table.header or [""]
    return Square(table.numbers(range(1, table.width)), table.column(0), columns, corner)


def _with_whole_name(header: Row, row_names: list[str]) -> Row:
    """The rows' names tell whether a header's last cell `b # 2` is a node, or b and a comment."""
    if header.uncut_last in row_names:
        return header.uncut()
    if header.filled[-1] in row_names:
        return header
    raise text_tables.name_or_comment(header)


def _is_header_of_ids(rows: list[Row]) -> bool:
    """Whether a first row of integers is a header, which the table's shape must show."""
    cells = rows[0].filled
    corner, *others = cells
    width = text_tables.usual_width(rows)
    height = sum(not row.commented for row in rows)  # with the first row
    if height < 2 or not others or not are_names(others):
        return False
    if not corner:
        return True
    if not is_number(corner):
        # `x,1,2,3` may also be the first of three labelled rows, and then `y,4,5,6` follows it.
        return is_number(rows[1].cells[0]) or height >= width

    if height == width == len(cells):  # It is square only if the first row holds weights.
        shortest_count = 4 if corner == "1" else 3  # Weights may well be 0,1 or 1,2,3.
        if width >= shortest_count and counts_up(cells) and all(map(str.isdigit, cells)):
            raise InputError(
                f"line {rows[0].line} looks like a header, with {height - 1} rows below its "
                f"{width} columns; add the missing row, or a header if that line holds weights"
            )
        return False
    has_a_row_too_many = height == width + 1
    lacks_corner = len(cells) == width - 1
    return are_names(cells) and (has_a_row_too_many or lacks_corner)


def _has_row_names(table: text_tables.Table) -> bool:
    """Whether the first column labels the rows, and holds no weights."""
    first = table.column(0)
    if table.has_words(0) or table.header[:1] == [""]:
        return table.width > 1
    has_a_column_too_many = table.width == len(first) + 1
    if not table.header:
        return has_a_column_too_many and counts_up(first)
    corner, *columns = table.header
    repeats_the_header = table.width != len(first) and set(first) <= set(columns)
    ids_after_a_word = not is_number(corner) and all(map(is_number, columns))  # `id,7,3,9`
    return are_names(first) and (has_a_column_too_many or repeats_the_header or ids_after_a_word)


def aligned(square: Square, missing_is_zero: bool) -> tuple[Any, list[str]]:
    """The weights with their rows in the header's order, and the nodes' names if they have any."""
    rows = node_names(square.rows)
    columns = node_names(square.columns)
    if not set(rows) & set(columns):  # The header may only be in another letter case.
        in_header = {name.casefold(): name for name in columns}
        rows = [in_header.get(name.casefold(), name) for name in rows]
    square = square._replace(rows=rows, columns=columns)
    _refuse_summary(rows, "row", _SUMS)
    only_in_header = set(columns) - set(rows)
    if len(columns) == 3 and "weight" in map(str.casefold, only_in_header):  # `src,dst,weight`
        raise InputError("it has a column of weights, but none of sources and targets")

    by_position = rows == columns or _is_by_position(square, missing_is_zero)
    # Where the two sides' names differ, a sum or a mean is among those that `_by_name` points out.
    if by_position or set(rows) == set(columns):
        _refuse_summary(columns, "column", _SUMS + _MEANS)
        _refuse_summary(rows, "row", _MEANS)
    if not by_position:
        return _by_name(square, missing_is_zero)
    return square.values, _as_names(columns) or _as_names(rows)


def _as_names(labels: list[str]) -> list[str]:
    """Labels that only count the nodes are no names."""
    return [] if counts_up(labels) else labels


def _by_name(square: Square, missing_is_zero: bool) -> tuple[np.ndarray, list[str]]:
    """The header's nodes come first, and then any that only the rows name."""
    rows, columns = square.rows, square.columns
    for side, names in (("rows", rows), ("columns", columns)):
        [(name, count)] = Counter(names).most_common(1)
        if count > 1:
            raise InputError(f"several {side} are labelled {name!r}; give each node one name")
    if set(rows) != set(columns) and not missing_is_zero:
        raise _different_names(rows, columns)
    nodes = list(dict.fromkeys([*columns, *rows]))
    position = {name: index for index, name in enumerate(nodes)}
    storage.check_size((len(nodes), len(nodes)), None)
    values = np.zeros((len(nodes), len(nodes)), square.values.dtype)
    values[[position[name] for name in rows], : len(columns)] = square.values
    return values, _as_names(nodes)


def _is_by_position(square: Square, missing_is_zero: bool) -> bool:
    """Whether the rows' labels say nothing about their order."""
    rows, columns = square.rows, square.columns
    if not rows or not columns:
        return True
    if set(rows) == set(columns):
        return False
    # pandas and R number rows under an empty corner, where a pivot table says what they are.
    numbered = counts_up(rows) and not square.corner and len(rows) == len(columns)
    if set(rows) & set(columns):
        return numbered and not missing_is_zero
    if missing_is_zero:
        return numbered
    return not _renamed_in_another_order(rows, columns)


def _renamed_in_another_order(rows: list[str], columns: list[str]) -> bool:
    """R renames columns but not rows: 8B becomes X8B, and a space or a dash becomes a point."""
    plain_rows = [_CHANGED_BY_R.sub("", name) for name in rows]
    plain_columns = [_CHANGED_BY_R.sub("", name) for name in columns]
    return plain_rows != plain_columns and sorted(plain_rows) == sorted(plain_columns)


def _refuse_summary(names: list[str], side: str, words: tuple[str, ...]) -> None:
    if names and names[-1].casefold() in words:
        raise InputError(
            f"its last {side}, {names[-1]!r}, looks like a sum or a mean; remove it, or rename it"
        )


def _different_names(rows: list[str], columns: list[str]) -> InputError:
    said = [] if len(rows) == len(columns) else [f"it is {len(rows)} x {len(columns)}"]
    for side, own, others in (("rows", rows, set(columns)), ("columns", columns, set(rows))):
        if alone := [repr(name[:30]) for name in own if name not in others]:
            said.append(f"only its {side} name {some(alone)}")
    return InputError(
        f"{', and '.join(said)}; give both sides the same names and remove what is no node, or "
        "write {file: ..., missing: zero} if such a node has zeros on the other side"
    )

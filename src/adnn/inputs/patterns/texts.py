"""Patterns in text: one grid, grids between blank lines, or a table with one in each row."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.inputs.patterns.drawings import drawn_rows
from adnn.inputs.patterns.options import label_text
from adnn.inputs.reading import text_tables
from adnn.inputs.reading.opening import sized
from adnn.inputs.reading.text_tables import Row, Table, counts_up, is_heading, is_number

_LABEL_NAMES = ("label", "labels", "class", "target", "name", "digit", "letter", "pattern")
_INDEX_NAMES = ("", "#", "index", "id", "row", "unnamed: 0")


class Contents(NamedTuple):
    """What a file of many patterns holds, before its values are shaped and split into 0 and 1."""

    values: np.ndarray  # (pattern, row, column), or (line, value)
    labels: list[str] | None
    rows_are_patterns: bool = False  # as labels or the kind of file show


def as_square(pixels: int) -> tuple[int, int] | None:
    side = math.isqrt(pixels)
    return (side, side) if side * side == pixels else None


def numeric_rows(text: str) -> list[Row]:
    """The rows of a table in which 0 and 1 need no separator."""
    rows = text_tables.split_rows(text)
    packed = 2 * sum(bool(re.fullmatch(r"[01]{2,}\0*", row.joined)) for row in rows) >= len(rows)
    bits = re.compile(r"^\d+(?=\0*$)" if packed else r"(?<![^\0])[01]{8,}(?![^\0])")
    return [
        row._replace(joined=bits.sub(lambda run: "\0".join(run[0]), row.joined))
        if row.joined.count("\0") < 16
        else row
        for row in rows
    ]


def pixel_table(rows: list[Row]) -> Table:
    """A first row of 0, 1, 2, ... is a header too, as pandas writes it."""
    header, rows = text_tables.split_headings(rows)
    cells = rows[0].filled
    numbers = list(filter(is_number, cells))
    under_index = not cells[0] and numbers[:1] == ["0"] and len(numbers) == len(cells) - 1
    if rows[1:] and counts_up(numbers) and (len(numbers) > 2 or under_index):
        header, rows = rows[0], rows[1:]
    return text_tables.make_table(header, rows)


def has_index(table: Table) -> bool:
    """Whether the first column numbers the rows, or the header says that it names them."""
    if table.header and table.width > 1:
        corner, *others = table.header
        above_numbers = not is_number(corner) and len(others) > 2 and counts_up(others)
        if above_numbers or corner.casefold() in _INDEX_NAMES:
            return True
    return table.width > 1 and len(table.rows) > 2 and counts_up(table.column(0))


def one_grid(rows: list[Row]) -> np.ndarray:
    """The numbers of a table, without its titles, its header and the names of its rows."""
    table = pixel_table(rows)
    plain = table.without_comments()
    named = plain.width > 1 and plain.has_words(0) and text_tables.are_names(plain.column(0))
    if named or has_index(plain):
        return _with_labelled_rows(table, plain).numbers(range(1, table.width))
    return plain.numbers(range(table.width))


def _with_labelled_rows(table: Table, plain: Table) -> Table:
    """A # before a row number makes a comment, but among other labels it is part of one."""
    numbered = has_index(plain) and all(map(is_number, plain.column(0)))
    return plain if numbered and plain.header[:1] == [""] else table.with_hash_labels()


def titled_blocks(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    """The groups of rows that blank lines or comments part, each with the title above it."""
    width, title = text_tables.usual_width(rows), ""
    blocks: list[tuple[str, list[Row]]] = []
    for row in rows:
        if blocks and blocks[-1][1][-1].line == row.line - 1:
            blocks[-1][1].append(row)
        elif len(row.filled) == 1 < width and len(row.filled[0]) < width:  # such as a digit
            title = row.filled[0]
        elif len(row.filled) != width and is_heading(row, width):
            title = " ".join(row.filled)
        else:
            blocks.append((label_text(title), [row]))
            title = ""
    # A title far above may happen to have a word for each column.
    return [
        (title, block) for title, block in blocks if block[1:] or not is_heading(block[0], width)
    ]


def many_patterns(text: str, pixels: int | None, labels: int | str | None) -> Contents:
    """`pixels` is a pattern's size if that is known, and `labels` names a column."""
    drawn = drawn_rows(text, many=True)
    rows = drawn or numeric_rows(text)
    blocks, width = titled_blocks(rows), text_tables.usual_width(rows)
    height = max((len(block) for _, block in blocks), default=0)
    header = blocks[0][1][0].cells if blocks else []
    has_labels = (
        labels is not None
        or any(name.casefold() in _LABEL_NAMES for name in header)
        or any(map(text_tables.is_word, rows[-1].cells))
    )
    all_titled = all(title for title, _ in blocks)
    if len(blocks) > 1:
        has_grids = all_titled or (height > 1 and (pixels is None or width < pixels))
    else:
        has_grids = bool(drawn) and pixels in (None, height * width)
    if has_labels or not has_grids:
        return _row_per_pattern(pixel_table(rows), pixels, labels)
    if pixels is None and not (drawn or all_titled) and width >= max(16, 4 * height):
        raise InputError(
            f"blank lines or comments part its rows of {width} values; give 'shape' to say whether "
            "a pattern is one row or a group of them"
        )
    grids = [one_grid(block) for _, block in blocks]
    shapes = [grid.shape for grid in grids]
    usual = Counter(shapes).most_common(1)[0][0]
    for index in (index for index, shape in enumerate(shapes) if shape != usual):
        raise InputError(
            f"grid {index + 1} is {sized(shapes[index])} but grid {shapes.index(usual) + 1} is "
            f"{sized(usual)}; part equal grids by blank lines, or give 'shape' if each row is a "
            "pattern"
        )
    values = np.concatenate(grids) if usual[0] == 1 else np.array(grids)
    return Contents(values, [title for title, _ in blocks] if all_titled else None, True)


def _row_per_pattern(table: Table, pixels: int | None, labels: int | str | None) -> Contents:
    plain = table.without_comments()
    columns, named = _pixels_and_labels(plain, pixels, labels)
    table = plain if 0 in columns else _with_labelled_rows(table, plain)
    values = table.numbers(columns)
    if len(named) > 1:
        return Contents(values, one_hot_labels(table.numbers(named)), True)
    if not named:
        return Contents(values, None)
    cells = table.column(named[0])
    if all(is_number(cell) and not cell.isalpha() for cell in cells):  # 7.0 is the label 7.
        return Contents(values, [label_text(text_tables.number(cell)) for cell in cells], True)
    return Contents(values, [label_text(cell) for cell in cells], True)


def _pixels_and_labels(
    table: Table, pixels: int | None, labels: int | str | None
) -> tuple[list[int], list[int]]:
    """The columns of pixels, and the column of labels or the one-hot columns that stand for it."""

    def is_whole(count: int) -> bool:
        return count == pixels if pixels else bool(as_square(count))

    columns = list(range(table.width))
    if table.width == pixels and labels is None:
        return columns, []
    end = labels if labels in ("first", "last") and labels not in table.header else None
    named = [] if end else _label_column(table, labels)
    indexed = has_index(table) and named != [0]
    default_index = indexed and table.header[:1] == [""] and counts_up(table.column(0))
    if end == "first":
        precedes_labels = default_index or is_whole(table.width - 2)
        indexed = indexed and precedes_labels and not is_whole(table.width - 1)
    columns = [column for column in columns[indexed:] if column not in named]
    while named and len(columns) > 1 and table.has_words(columns[-1]):  # remarks
        columns.pop()

    spare = len(columns) - pixels if pixels else int(bool(end) or is_whole(len(columns) - 1))
    # Spare columns may also be further patterns, or show only that the pattern is not square.
    may_be_labels = spare % pixels != 0 if pixels else not (named or indexed)
    if 0 < spare < len(columns) and (end or may_be_labels):
        ends = {"first": columns[:spare], "last": columns[-spare:]}
        found = (
            [ends[end]] if end else [e for e in ends.values() if _holds_labels(table, e, columns)]
        )
        if len(found) == 1:
            named = named or found[0][_labels_among(table.values[:, found[0]]) or slice(None)]
            columns = [column for column in columns if column not in found[0]]
    if indexed and not default_index:
        named = named or [0]
    if pixels is None:
        _check_no_labels_left(table, columns, bool(named))
    return columns, named


def _label_column(table: Table, labels: int | str | None) -> list[int]:
    """The column that `labels` names, or else one whose name or whose words show it."""
    if isinstance(labels, int):
        if not -table.width <= labels < table.width:
            raise InputError(f"labels: it has no column {labels}; use 0 to {table.width - 1}")
        return [labels % table.width]
    if labels is not None:
        if labels not in table.header:
            hint = suggest(labels, ["first", "last", *filter(None, table.header)])
            raise InputError(f"labels: it has no column '{labels}', and that is no file; {hint}")
        return [table.header.index(labels)]
    by_name = [index for index, name in enumerate(table.header) if name.casefold() in _LABEL_NAMES]
    ends = [int(has_index(table)), table.width - 1] if table.width > 1 else []
    return (by_name or [column for column in ends if table.has_words(column)])[:1]


def _holds_labels(table: Table, end: list[int], columns: list[int]) -> bool:
    """Whether the columns at an end are one-hot, or the only one has values that no pixel has."""
    if len(end) > 1:
        return _labels_among(table.values[:, end]) is not None
    levels = np.unique(table.values[:200, columns[1:-1]])
    return len(levels) == 2 and not np.isin(table.values[:, end], levels).all()


def _labels_among(values: np.ndarray) -> slice | None:
    """Of one-hot columns with a label beside them, that label. Of one-hot columns alone, all."""
    for marks, labels in (np.s_[:, :], np.s_[:-1, -1:], np.s_[1:, :1]):
        if values[:, marks].shape[1] > 1 and _is_one_hot(values[:, marks]):
            return labels
    return None


def _check_no_labels_left(table: Table, columns: list[int], labelled: bool) -> None:
    """Without `shape`, question columns that may be labels, so that none passes for pixels."""
    count, width = table.numbers(columns).shape
    size = ""
    sides = range(math.isqrt(max(16, width - 100)), math.isqrt(width) + 1)
    for side in sides if not as_square(width) else ():
        spare = width - side**2
        ends = columns[:spare], columns[-spare:]
        if spare == 1 and not labelled:
            size = f", one more than {side} x {side} pixels"
        # A few pixels of a few patterns are often one-hot by chance.
        elif (spare - 3) * count >= 12 and any(_holds_labels(table, end, columns) for end in ends):
            size = f", {spare} more than {side} x {side} pixels"
    if size or (width > 4 and any(_holds_labels(table, [columns[i]], columns) for i in (0, -1))):
        raise InputError(
            f"its rows have {width} values{size}; add 'labels: first' or 'labels: last' and the "
            f"'shape' of a pattern if some are labels, or 'shape: [1, {width}]' if all are pixels"
        )


def _is_one_hot(marks: np.ndarray) -> bool:
    return bool(np.all(np.count_nonzero(marks, axis=1) == 1) and np.all(marks.max(axis=1) == 1))


def one_hot_labels(marks: np.ndarray) -> list[str]:
    """For each row, the position of its only 1."""
    if not _is_one_hot(marks):
        raise InputError(
            f"labels: there are {marks.shape[1]} columns of them, but not a single 1 in each row; "
            "give one label per pattern, and check 'shape'"
        )
    return [str(position) for position in marks.argmax(axis=1)]

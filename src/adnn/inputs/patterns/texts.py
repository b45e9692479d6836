"""Patterns in text: one grid, grids between blank lines, or a table with one in each row."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.patterns.columns import LABEL_NAMES, has_index, one_hot_labels, pixels_and_labels
from adnn.inputs.patterns.drawings import drawn_rows
from adnn.inputs.patterns.options import label_text
from adnn.inputs.reading import text_tables
from adnn.inputs.reading.opening import sized
from adnn.inputs.reading.splitting import split_rows
from adnn.inputs.reading.text_tables import Row, Table, counts_up, is_heading, is_number

# These match a row's joined cells, in which \0 stands between two cells.
_ONLY_BITS = re.compile(r"[01]{2,}\0*")  # a row of one cell such as 0110, and perhaps empty ones
_ONLY_DIGITS = re.compile(r"^\d+(?=\0*$)")  # the same with any digits, such as the mistyped 1021
_LONG_BITS = re.compile(r"(?<![^\0])[01]{8,}(?![^\0])")  # a whole cell such as 01100110


class Contents(NamedTuple):
    """What a file of many patterns holds, before its values are shaped and split into 0 and 1."""

    values: np.ndarray  # (pattern, row, column), or (line, value)
    labels: list[str] | None
    patterns_come_first: bool = False  # Labels or the kind of file show that axis 0 counts them.


class Block(NamedTuple):
    """Rows on consecutive lines."""

    title: str  # or "" if none stands above them
    rows: list[Row]


def numeric_rows(text: str) -> list[Row]:
    """The rows of a table in which 0 and 1 need no separator.

    If half the rows are like 0110, every row of digits is split. Otherwise only long cells of bits
    are, which may stand beside a label.
    """
    rows = split_rows(text)
    packed_rows = sum(bool(_ONLY_BITS.fullmatch(row.joined)) for row in rows)
    packed = _ONLY_DIGITS if 2 * packed_rows >= len(rows) else _LONG_BITS

    def unpacked(row: Row) -> Row:
        if row.joined.count("\0") >= 16:  # With so many cells, each is one pixel already.
            return row
        return row._replace(joined=packed.sub(lambda digits: "\0".join(digits[0]), row.joined))

    return list(map(unpacked, rows))


def pixel_table(rows: list[Row]) -> Table:
    """A first row of 0, 1, 2, ... is a header too, as pandas writes it."""
    header, rows = text_tables.split_headings(rows)
    cells = rows[0].filled
    numbers = list(filter(is_number, cells))
    # Pixels may count up as far as 0, 1. So short a header shows by its empty corner: `,0,1`.
    has_empty_corner = not cells[0] and numbers[:1] == ["0"] and len(numbers) == len(cells) - 1
    if len(rows) > 1 and counts_up(numbers) and (len(numbers) > 2 or has_empty_corner):
        header, rows = rows[0], rows[1:]
    return text_tables.make_table(header, rows)


def one_grid(rows: list[Row]) -> np.ndarray:
    """The numbers of a table, without its titles, its header and the names of its rows."""
    table = pixel_table(rows)
    uncommented = table.without_comments()
    if _has_row_names(uncommented) or has_index(uncommented):
        return _with_labelled_rows(table, uncommented).numbers(range(1, table.width))
    return uncommented.numbers(range(table.width))


def _has_row_names(table: Table) -> bool:
    return table.width > 1 and table.has_words(0) and text_tables.are_names(table.column(0))


def _with_labelled_rows(table: Table, uncommented: Table) -> Table:
    """A # before a row number makes a comment, but among other labels it is part of one."""
    numbered = has_index(uncommented) and all(map(is_number, uncommented.column(0)))
    has_empty_corner = uncommented.header[:1] == [""]
    return uncommented if numbered and has_empty_corner else table.with_hash_labels()


def titled_blocks(rows: list[Row]) -> list[Block]:
    """The groups of rows that blank lines or comments part, each with the title above it."""
    width = text_tables.usual_width(rows)
    blocks: list[Block] = []
    title = ""
    for row in rows:
        follows_a_row = blocks and blocks[-1].rows[-1].line == row.line - 1
        if follows_a_row:
            blocks[-1].rows.append(row)
        elif _is_title(row, width):
            title = " ".join(row.filled)
        else:
            blocks.append(Block(label_text(title), [row]))
            title = ""
    # A title far above may happen to have a word for each column.
    return [
        block for block in blocks if len(block.rows) > 1 or not is_heading(block.rows[0], width)
    ]


def _is_title(row: Row, width: int) -> bool:
    cells = row.filled
    if len(cells) == width:
        return False
    is_short_label = len(cells) == 1 and len(cells[0]) < width  # such as a digit
    return is_short_label or is_heading(row, width)


def many_patterns(text: str, pixels: int | None, labels: int | str | None) -> Contents:
    """A pattern for each block of rows, or else for each row.

    `pixels` is a pattern's size if that is known, and `labels` names a column.
    """
    drawn = drawn_rows(text, many=True)
    rows = drawn or numeric_rows(text)
    blocks = titled_blocks(rows)
    width = text_tables.usual_width(rows)
    height = max((len(block.rows) for block in blocks), default=0)

    header = blocks[0].rows[0].cells if blocks else []
    rows_have_labels = (
        labels is not None
        or any(name.casefold() in LABEL_NAMES for name in header)
        or any(map(text_tables.is_word, rows[-1].cells))
    )
    all_titled = all(block.title for block in blocks)
    if len(blocks) > 1:
        row_may_be_too_short = pixels is None or width < pixels  # for a whole pattern
        blocks_are_patterns = all_titled or (height > 1 and row_may_be_too_short)
    else:
        blocks_are_patterns = bool(drawn) and pixels in (None, height * width)
    if rows_have_labels or not blocks_are_patterns:
        return _row_per_pattern(pixel_table(rows), pixels, labels)

    blocks_are_flat = width >= max(16, 4 * height)
    if blocks_are_flat and pixels is None and not drawn and not all_titled:
        raise InputError(
            f"blank lines or comments part its rows of {width} values; give 'shape' to say whether "
            "a pattern is one row or a group of them"
        )
    titles = [block.title for block in blocks] if all_titled else None
    return Contents(_block_per_pattern(blocks), titles, patterns_come_first=True)


def _block_per_pattern(blocks: list[Block]) -> np.ndarray:
    grids = [one_grid(block.rows) for block in blocks]
    shapes = [grid.shape for grid in grids]
    usual = Counter(shapes).most_common(1)[0][0]
    for index, shape in enumerate(shapes):
        if shape != usual:
            raise InputError(
                f"grid {index + 1} is {sized(shape)} but grid {shapes.index(usual) + 1} is "
                f"{sized(usual)}; part equal grids by blank lines, or give 'shape' if each row is "
                "a pattern"
            )
    are_single_rows = usual[0] == 1  # Their shape is then still to be found.
    return np.concatenate(grids) if are_single_rows else np.array(grids)


def _row_per_pattern(table: Table, pixels: int | None, labels: int | str | None) -> Contents:
    uncommented = table.without_comments()
    pixel_columns, label_columns = pixels_and_labels(uncommented, pixels, labels)
    table = uncommented if 0 in pixel_columns else _with_labelled_rows(table, uncommented)
    values = table.numbers(pixel_columns)
    if not label_columns:
        return Contents(values, None)
    return Contents(values, _labels_in(table, label_columns), patterns_come_first=True)


def _labels_in(table: Table, columns: list[int]) -> list[str]:
    if len(columns) > 1:
        return one_hot_labels(table.numbers(columns))
    cells = table.column(columns[0])
    # 7.0 is the label 7, but True stays a word.
    if all(is_number(cell) and not cell.isalpha() for cell in cells):
        return [label_text(text_tables.number(cell)) for cell in cells]
    return [label_text(cell) for cell in cells]

"""Tables in text, as people type them and as spreadsheets, pandas and R save them.

`splitting.split_rows` gives the rows with their line numbers, and `make_table` checks that they are
equally long. The caller decides which row is a header and which columns hold labels, since that
depends on what the table is for.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from statistics import multimode
from typing import NamedTuple

import numpy as np

from adnn.base.errors import InputError

SAMPLE_LINES = 50  # The last so many lines tell the separator and the width. Titles come first.
_LOOK_ALIKES = str.maketrans("OolI", "0011")


@lru_cache(maxsize=4096)
def number(cell: str) -> float:
    """A cell's finite value, or NaN. A comma that is still inside a cell is a decimal mark."""
    try:
        # Python would read 1_000 as a number, so the underscore is spoiled.
        value = float(cell.replace(",", ".").replace("−", "-").replace("_", "?"))
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(cell.casefold(), math.nan)
    return value if math.isfinite(value) else math.nan


def is_number(cell: str) -> bool:
    return not math.isnan(number(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a number with the letter O for zero or l for one."""
    return bool(cell) and not is_number(cell) and not is_number(cell.translate(_LOOK_ALIKES))


def are_names(cells: Sequence[str]) -> bool:
    """Whether these could name rows or columns: all differ, and each is text or an integer."""
    whole = all(number(cell).is_integer() for cell in cells if is_number(cell))
    return whole and all(cells) and len(set(cells)) == len(cells)


def counts_up(cells: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2, ... as pandas numbers rows, or 1, 2, 3, ... as R does."""
    first = 1 if cells and number(cells[0]) == 1 else 0
    return all(number(cell) == expected for expected, cell in enumerate(cells, first))


class Row(NamedTuple):
    line: int  # in the file, counted from 1
    joined: str  # the cells with "\0" between them, which takes far less memory than a list
    commented: bool = False  # It starts with #, but its other cells fit the table.
    quoted: bool = False  # Its first cell is in quotes.
    spaced: bool = False  # White space parts its cells.
    uncut_last: str = ""  # Its last cell with the comment after it, if that may be part of a name.

    @property
    def cells(self) -> list[str]:
        return self.joined.split("\0")

    @property
    def filled(self) -> list[str]:
        """The cells up to the last that is not empty."""
        return self.joined.rstrip("\0").split("\0")

    def fits(self, width: int) -> bool:
        """Whether it has at least so many cells, and any further ones are empty."""
        # These are len(self.filled) and len(self.cells), without the cost of splitting the row.
        return self.joined.rstrip("\0").count("\0") < width <= self.joined.count("\0") + 1

    def uncut(self) -> "Row":
        """With its comment as part of its last cell."""
        if not self.uncut_last:
            return self
        cells = self.cells
        cells[len(self.filled) - 1] = self.uncut_last
        return self._replace(joined="\0".join(cells), uncut_last="")


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, going by the last rows that are mostly numbers."""
    sample = [row.filled for row in rows[-SAMPLE_LINES:]]
    numeric = [cells for cells in sample if 2 * sum(map(is_number, cells)) > len(cells)]
    widths = map(len, numeric or sample)
    return max(multimode(widths))


def is_heading(row: Row, width: int) -> bool:
    """Whether a line is a title or names the columns, and is not a row with typing errors."""
    cells = [cell for cell in row.cells if cell]
    if len(cells) == 1 and width > 1:
        # A row may have lost its separators, as "01O1" has, or have others than the table.
        [text] = cells
        cells = list(text) if len(text) == width else re.split(r"[\s,;]+", text)
        is_one_character = len(cells) == 1 and len(cells[0]) == 1
        if is_one_character:  # Alone on its line, even the letter O is a title.
            return not is_number(cells[0])
    words = sum(map(is_word, cells))
    if len(cells) == width:  # It fits the table, so most cells must be words, and differ.
        return 2 * words > width and 2 * len(set(cells)) > width
    return 2 * words >= len(cells)


def split_headings(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The header or last title above a table of numbers, and the rows below it."""
    width = usual_width(rows)
    first = next((index for index, row in enumerate(rows) if not is_heading(row, width)), None)
    if first is None:
        raise InputError(
            f"it holds no table of numbers: line {rows[-1].line} has {rows[-1].cells[0][:20]!r}"
        )
    if first == 0:
        return None, rows
    # Under the names there may be a row of units, which is as long, but in which few cells differ.
    length = len(rows[first - 1].cells)
    headings = [row for row in reversed(rows[:first]) if len(row.cells) == length]
    header = max(headings, key=lambda row: len(set(row.cells)))
    return header, rows[first:]


@dataclass(frozen=True)
class Table:
    header: list[str]  # a name for each column, or none
    rows: list[Row]
    width: int

    @cached_property
    def values(self) -> np.ndarray:
        """(row, column), with NaN where a cell is no number."""
        cells = chain.from_iterable(row.cells[: self.width] for row in self.rows)
        return np.fromiter(map(number, cells), float).reshape(len(self.rows), self.width)

    def column(self, index: int) -> list[str]:
        return [row.joined.split("\0", index + 1)[index] for row in self.rows]

    def has_words(self, index: int) -> bool:
        """Whether most of a column's cells are text, not counting the empty ones."""
        cells = list(filter(None, self.column(index)))
        return 2 * sum(map(is_word, cells)) > len(cells)

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """Those columns' values. A cell that is no number is refused by its line."""
        values = self.values[:, columns]
        if (missing := np.isnan(values)).any():
            row, column = np.unravel_index(missing.argmax(), missing.shape)
            raise _no_number(self.rows[row], columns[column])
        return values

    def without_comments(self) -> "Table":
        """Without the rows that start with #, unless all do."""
        rows = [row for row in self.rows if not row.commented]
        return replace(self, rows=rows) if 0 < len(rows) < len(self.rows) else self

    def with_hash_labels(self) -> "Table":
        """For a table whose first column has labels: #1 is one, but "# cat" may be a comment."""
        for row in self.rows:
            if row.commented and re.match(r"#\s", row.joined):  # a # and then white space
                raise comment_or_label(row)
        return self


def make_table(header: Row | None, rows: list[Row], width: int | None = None) -> Table:
    """Rows of one length, under the header if that has a name for each column."""
    names = header.filled if header else []
    if width is None:
        width = usual_width(rows)
        if len(names) <= len(rows[-1].cells):  # The header may name last columns that are empty.
            width = max(width, len(names))
    for row in rows:
        if not row.fits(width):
            raise _wrong_length(row, [*rows, header or row], width)
    table = Table(names if len(names) == width else [], rows, width)
    if _header_lacks_corner(names, table):
        return replace(table, header=["", *names])
    return table


def _header_lacks_corner(names: list[str], table: Table) -> bool:
    """Whether the first column labels the rows, and has no cell in the header, as R writes it."""
    if not names or len(names) != table.width - 1:
        return False
    # In a small table of numbers, the first column's cells may all differ by chance.
    is_telling = len(table.rows) > 2 or table.width > 8 or table.has_words(0)
    return is_telling and are_names(table.column(0))


def _wrong_length(row: Row, rows: list[Row], width: int) -> InputError:
    fitting = next((other for other in rows if other.fits(width)), row)
    if len(row.filled) == 1 and not is_number(row.cells[0]):
        return InputError(
            f"line {row.line} has {row.cells[0][:20]!r}; write a row of {width} values there, or "
            "start the line with #"
        )
    return InputError(
        f"line {row.line} has {len(row.filled)} values but line {fitting.line} has {width}; make "
        "all rows equally long"
    )


def _no_number(row: Row, column: int) -> InputError:
    found = repr(row.cells[column][:20]) if row.cells[column] else "an empty cell"
    return InputError(f"line {row.line} has {found}; write a number there")


def name_or_comment(row: Row) -> InputError:
    return InputError(
        f"line {row.line} ends in {row.uncut_last[:60]!r}, which may be one name, or a name and a "
        "comment; put the name in double quotes, or give the comment a line of its own"
    )


def comment_or_label(row: Row) -> InputError:
    return InputError(
        f"line {row.line} may be a comment, or a row whose label is {row.cells[0][:20]!r}; put the "
        "label in double quotes, or remove the line"
    )

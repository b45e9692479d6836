"""Tables in text, as people type them and as spreadsheets, pandas and R save them.

A file has one separator, and cells are quoted as in CSV. `split_rows` gives the rows with their
line numbers, and `make_table` checks that they are equally long. The caller decides which row is a
header and which columns hold labels, since that depends on what the table is for.
"""

import csv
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
from adnn.inputs.reading.opening import FILE_VALUES

# What precedes a comment, outside quotes. A spreadsheet's #N/A or #REF! is a fault, and no comment.
_BEFORE_COMMENT = re.compile(
    r'(\s*|(?:[^"]|"[^"]*")*?(?: |\t(?=# )))#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])'
)
# The # of a name such as Cell #1, which follows text in its cell.
_HASH_IN_NAME = re.compile(r"((?:^|[,;\t]) *[^\W\d][^,;\t#]* )#(?=\d|\w+(?:[,;\t]\S| # |$))")
_LOOK_ALIKES = str.maketrans("OolI", "0011")
_SAMPLE = 50  # The last so many lines tell the separator and the width.


@lru_cache(maxsize=4096)
def number(cell: str) -> float:
    """A cell's finite value, or NaN. A comma that is still inside a cell is a decimal mark."""
    try:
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
    first = int(bool(cells) and number(cells[0]) == 1)
    return all(number(cell) == expected for expected, cell in enumerate(cells, first))


class Row(NamedTuple):
    line: int
    joined: str  # the cells with "\0" between them, which takes far less memory than a list
    commented: bool = False  # It starts with #, but its other cells fit the table.
    quoted: bool = False  # Its first cell is in quotes.

    @property
    def cells(self) -> list[str]:
        return self.joined.split("\0")

    @property
    def filled(self) -> list[str]:
        """The cells up to the last that is not empty."""
        return self.joined.rstrip("\0").split("\0")


def split_rows(text: str) -> list[Row]:
    """The lines that have cells, without comments and without a margin of empty columns."""
    lines = text.split("\n")
    bare = [_before_comment(line) if "#" in line else line for line in lines]
    separator = _find_separator(bare if any(map(str.strip, bare)) else lines)
    rows = [row for line, text in enumerate(bare, 1) if (row := _split(line, text, separator))]
    if hashed := [index for index, line in enumerate(lines) if line is not bare[index]]:
        whole = [_split(index + 1, lines[index], separator, strict=False) for index in hashed]
        rows = _with_hash_labels(rows, list(filter(None, whole)), separator)
    if not rows:
        raise InputError("it is empty; it should hold a table of numbers")
    if sum(row.joined.count("\0") + 1 for row in rows) > FILE_VALUES:
        raise InputError(f"it has over {FILE_VALUES:,} values, which is the limit; split it")
    if separator != ";":
        _check_no_thousands(rows, ",")
    elif re.search(r"\d,\d", text):  # Where commas mark decimals, points may mark thousands.
        _check_no_thousands(rows, ".")
    if rows[-1].joined.startswith("\0"):
        wide = [row.joined for row in rows if "\0" in row.joined.strip("\0")] or [""]
        margin = "\0" * min(len(joined) - len(joined.lstrip("\0")) for joined in wide)
        rows = [row._replace(joined=row.joined.removeprefix(margin)) for row in rows]
    return rows


def _before_comment(line: str) -> str:
    has_cells = re.search(r"[,;\t]", line.strip(" \t;,"))
    masked = _HASH_IN_NAME.sub(r"\1_", line) if has_cells else line
    match = _BEFORE_COMMENT.match(masked)
    return line[: match.end(1)] if match else line


def _find_separator(lines: list[str]) -> str | None:
    """The separator that leaves the most numbers. None stands for any white space."""
    sample = [line for line in lines if line.strip(" \t;,")][-_SAMPLE:]
    sample = [re.sub(r'"[^"]*"', "0", line[:10_000]).strip(" \t;,") for line in sample]
    present = {mark: sum(mark in line for line in sample) for mark in ";\t,"}
    common: list[str | None] = [mark for mark in present if 2 * present[mark] > len(sample)]
    candidates = common or [None, *present]
    return max(
        candidates, key=lambda mark: sum(is_number(c) for s in sample for c in s.split(mark))
    )


def _split(line: int, text: str, separator: str | None, strict: bool = True) -> Row | None:
    if separator is None:
        text = text.strip(" \t;,").replace("\t", " ")
    if '"' in text:
        cells = next(csv.reader([text + "\n"], delimiter=separator or " ", skipinitialspace=True))
        if strict and cells[-1].endswith("\n"):
            raise InputError(f"line {line} has a quote that is not closed; keep a cell on one line")
    else:
        cells = text.split(separator)
    joined = "\0".join(map(str.strip, cells))
    return Row(line, joined, quoted=text.startswith('"')) if joined.strip("\0") else None


def _check_no_thousands(rows: list[Row], mark: str) -> None:
    doubtful = re.compile(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
    for row in (row for row in rows if mark in row.joined):
        for cell in filter(doubtful.fullmatch, row.cells):
            raise InputError(
                f"line {row.line} has {cell!r}, in which {mark!r} may mark decimals or thousands; "
                "save it with decimal points and no thousands separators"
            )


def _with_hash_labels(rows: list[Row], whole: list[Row], separator: str | None) -> list[Row]:
    """Restore the lines in which a # belongs to a label, since only so do they fit the table."""
    width, model = usual_width(rows or whole), (rows or whole)[-1].cells
    by_line = {row.line: row for row in rows}
    for row in (row for row in whole if len(row.filled) == width):
        if row.line not in by_line:
            pairs = zip(row.cells[1:], model[1:], strict=False)
            fits = all(is_number(cell) or not is_number(usual) for cell, usual in pairs)
            if width > 1 and (fits or (separator and row.cells[0] == "#")):
                by_line[row.line] = row._replace(commented=True)
        else:
            before = by_line[row.line].filled
            if len(before) != width or (is_word(before[-1]) and "# " not in row.joined):
                by_line[row.line] = row
    return sorted(by_line.values())


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, going by the last rows that are mostly numbers."""
    sample = [row.filled for row in rows[-_SAMPLE:]]
    numeric = [cells for cells in sample if 2 * sum(map(is_number, cells)) > len(cells)]
    return max(multimode(map(len, numeric or sample)))


def is_heading(row: Row, width: int) -> bool:
    """Whether a line is a title or names the columns, and is not a row with typing errors."""
    words = [cell for cell in row.cells if cell]
    if len(words) == 1 < width:  # A row may have lost its separators, or have other ones.
        words = list(words[0]) if len(words[0]) == width else re.split(r"[\s,;]+", words[0])
        if len(words[0]) == len(words) == 1:
            return not is_number(words[0])
    if len(words) == width:
        return 2 * sum(map(is_word, words)) > width and 2 * len(set(words)) > width
    return 2 * sum(map(is_word, words)) >= len(words)


def split_headings(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The header or last title above a table of numbers, and the rows below it."""
    width = usual_width(rows)
    first = next((index for index, row in enumerate(rows) if not is_heading(row, width)), None)
    if first is None:
        raise InputError(
            f"it holds no table of numbers: line {rows[-1].line} has {rows[-1].cells[0][:20]!r}"
        )
    # Under the names there may be a row of units, in which few cells differ.
    headers = [
        row for row in reversed(rows[:first]) if len(row.cells) == len(rows[first - 1].cells)
    ]
    return max(headers, key=lambda row: len(set(row.cells)), default=None), rows[first:]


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
        rows = [row for row in self.rows if not row.commented]
        return replace(self, rows=rows) if 0 < len(rows) < len(self.rows) else self

    def with_hash_labels(self) -> "Table":
        """For a table whose first column has labels: #1 is one, but "# cat" may be a comment."""
        for row in self.rows:
            if row.commented and re.match(r"#\s", row.joined):
                raise comment_or_label(row)
        return self


def make_table(header: Row | None, rows: list[Row], width: int | None = None) -> Table:
    """Rows of one length, under the header if that has a name for each column."""
    names = header.filled if header else []
    if width is None:
        width = usual_width(rows)
        width = max(width, len(names)) if len(names) <= len(rows[-1].cells) else width
    for row in rows:
        if not row.joined.rstrip("\0").count("\0") < width <= row.joined.count("\0") + 1:
            raise _wrong_length(row, [*rows, header or row], width)
    table = Table(names if len(names) == width else [], rows, width)
    # R gives the column of row names no cell in the header.
    if len(names) == width - 1 > 0 and (len(rows) > 2 or width > 8 or table.has_words(0)):
        return replace(table, header=["", *names]) if are_names(table.column(0)) else table
    return table


def _wrong_length(row: Row, rows: list[Row], width: int) -> InputError:
    model = next((other for other in rows if len(other.cells) >= width >= len(other.filled)), row)
    if len(row.filled) == 1 and not is_number(row.cells[0]):
        return InputError(
            f"line {row.line} has {row.cells[0][:20]!r}; write a row of {width} values there, or "
            "start the line with #"
        )
    return InputError(
        f"line {row.line} has {len(row.filled)} values but line {model.line} has {width}; make all "
        "rows equally long"
    )


def _no_number(row: Row, column: int) -> InputError:
    found = repr(row.cells[column][:20]) if row.cells[column] else "an empty cell"
    return InputError(f"line {row.line} has {found}; write a number there")


def comment_or_label(row: Row) -> InputError:
    return InputError(
        f"line {row.line} may be a comment, or a row whose label is {row.cells[0][:20]!r}; put the "
        "label in double quotes, or remove the line"
    )

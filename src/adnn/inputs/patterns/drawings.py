"""Grids that are drawn with two characters, such as . and #, or with one on a blank ground."""

import math
import re
from collections import Counter
from itertools import groupby
from statistics import median_low
from typing import NamedTuple

from adnn.base.errors import InputError
from adnn.inputs.reading.opening import check_values
from adnn.inputs.reading.text_tables import Row, is_number

# From light to heavy. Of two characters the heavier is 1, and any other is heavier than these.
_GROUNDS = ".·_-□○░⬜0oO"
_SEPARATORS = ",;\t"
_NO_MARKS = frozenset(_SEPARATORS + " ")
_COMMENT = re.compile(r"\s*#\s*\w\w.*")


class _Pen(NamedTuple):
    ground: str  # a space for a blank ground
    ink: str
    separator: str  # between the cells of a line, if any

    def cells(self, line: str) -> list[str]:
        cells = [cell.strip() for cell in (line.split(self.separator) if self.separator else line)]
        if self.ground == " ":
            return [cell or " " for cell in cells] if line else []
        return [cell for cell in cells if cell and cell not in _NO_MARKS]

    def drew(self, cells: list[str]) -> bool:
        return set(cells) <= {self.ground, self.ink}


def drawn_rows(text: str, many: bool) -> list[Row] | None:
    """A drawing as rows of 0 and 1 under their titles, or None if the text is no drawing.

    On a blank ground an empty line is a black row, unless the text may hold `many` grids.
    """
    lines = text.replace('"', "").split("\n")
    if (pen := _find_pen(lines)) is None:
        return None
    cells = dict(enumerate(map(pen.cells, lines), start=1))
    inked = [line for line, row in cells.items() if pen.drew(row) and "".join(row).strip()]
    if not inked:
        return None
    width = _width([cells[line] for line in inked], pen)
    check_values((len(lines), width))
    black = {line for line, row in cells.items() if row[:width] == [" "] * width}
    if not many and pen.ground == " ":
        black |= {line for line in range(inked[0], inked[-1]) if not lines[line - 1].strip()}
    elif _are_equal_grids(inked):  # Lines of blanks then part the grids, and are no rows.
        black = set()
    drawn, rows = black.union(inked), []
    for line, row in cells.items():
        if line in drawn:
            row = (row + [" "] * width)[:width] if pen.ground == " " else row
            rows.append(Row(line, "\0".join("01"[cell == pen.ink] for cell in row)))
        elif not pen.drew(row) and _is_mistyped(row, pen, width):
            stray = next(cell for cell in row if not pen.drew([cell]))
            raise InputError(
                f"line {line} has {stray[:20]!r}; draw with {pen.ground!r} and {pen.ink!r} only"
            )
        elif not pen.drew(row) and (line - 1 not in drawn or not _COMMENT.match(lines[line - 1])):
            rows.append(Row(line, lines[line - 1].strip(_SEPARATORS + " #%")))
    return [row for row in rows if row.joined]


def _width(rows: list[list[str]], pen: _Pen) -> int:
    """Trailing blanks count only as far as most rows have them, since they cannot be seen."""
    usual, count = Counter(map(len, rows)).most_common(1)[0]
    inked = max(len("".join(row).rstrip()) for row in rows)
    return usual if pen.ground != " " else max(inked, usual if 2 * count > len(rows) else 0)


def _are_equal_grids(lines: list[int]) -> bool:
    runs = groupby(line - index for index, line in enumerate(lines))
    heights = [len(list(run)) for _, run in runs]
    return len(heights) > 1 and min(heights) == max(heights) > 3


def _find_pen(lines: list[str]) -> _Pen | None:
    """Most lines of a drawing have at most two characters, which do not make numbers."""
    lines = [line for line in lines[:2000] if len(line) > 1 and not _COMMENT.match(line)]
    kinds = [len(set(line) - _NO_MARKS) for line in lines]
    drawn = [line for line, count in zip(lines, kinds, strict=True) if count in (1, 2)]
    if len(drawn) <= sum(count > 2 for count in kinds):
        return None
    separator = next((s for s in _SEPARATORS if 2 * sum(s in d for d in drawn) > len(drawn)), "")
    length = median_low(map(len, drawn))  # Shorter lines may be titles.
    marks = Counter("".join(line for line in drawn if len(line) >= length))
    pair = [mark for mark, _ in marks.most_common() if mark not in _NO_MARKS][:2]
    if len(pair) == 1:
        return _single_pen(pair[0], drawn, separator)
    are_numbers = all(map(is_number, set(re.findall(r"[^,;\s]+", " ".join(drawn)))))
    if are_numbers or (marks["0"] and marks["1"]) or set(pair) in ({"0", "O"}, {"0", "o"}):
        return None
    ground, ink = sorted(pair, key=lambda m: _GROUNDS.index(m) if m in _GROUNDS else math.inf)
    if ground not in _GROUNDS:
        raise InputError(f"either of {ground!r} and {ink!r} could be 1; draw with . and #")
    return _Pen(ground, ink, separator)


def _single_pen(mark: str, drawn: list[str], separator: str) -> _Pen | None:
    """One character alone is a drawing on a blank ground, or a pattern of one colour."""
    if mark in _GROUNDS and not mark.isalpha():
        return None if mark == "0" else _Pen(mark, "#", separator)
    if len(set(drawn)) == 1 and re.fullmatch(r"\d( \d)+", drawn[0].strip()):
        return None
    return _Pen(" ", mark, separator)


def _is_mistyped(cells: list[str], pen: _Pen, width: int) -> bool:
    """Whether a line with other characters is a row all the same, and no title."""
    marks = [cell for cell in cells if cell != " "]
    proper = sum(pen.drew([mark]) for mark in marks)
    return 2 * proper > len(marks) or (len(marks) == width > 2 and len(set(marks)) <= 2)

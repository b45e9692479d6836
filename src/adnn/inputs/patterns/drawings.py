"""Grids that are drawn with two characters, such as . and #, or with one on a blank background."""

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
_BACKGROUNDS = ".·_-□○░⬜0oO"
_SEPARATORS = ",;\t"
_NO_MARKS = frozenset(_SEPARATORS + " ")  # Any other character is a mark.
_COMMENT = re.compile(r"\s*#\s*\w\w.*")  # a # and a word: `# the end`, but not the row `# .#`
_SPACED_DIGITS = re.compile(r"\d( \d)+")  # such as `1 1 1`
CELL = re.compile(r"[^,;\s]+")  # what lies between separators of any kind: `0, 1;x` has three


class _Style(NamedTuple):
    background: str  # the character for 0, which is a space for a blank background
    ink: str  # the character for 1
    separator: str  # between the cells of a line, if any

    @property
    def on_blanks(self) -> bool:
        return self.background == " "

    def cells(self, line: str) -> list[str]:
        pieces = line.split(self.separator) if self.separator else line
        cells = [piece.strip() for piece in pieces]
        if self.on_blanks:
            return [cell or " " for cell in cells] if line else []
        return [cell for cell in cells if cell and cell not in _NO_MARKS]

    def allows(self, cells: list[str]) -> bool:
        return set(cells) <= {self.background, self.ink}

    def bits(self, cells: list[str], width: int) -> list[str]:
        if self.on_blanks:  # Trailing blanks may be missing, or too many.
            cells = (cells + [" "] * width)[:width]
        return ["1" if cell == self.ink else "0" for cell in cells]


def drawn_rows(text: str, many: bool) -> list[Row] | None:
    """A drawing as rows of 0 and 1 under their titles, or None if the text is no drawing.

    On a blank background an empty line is a black row, unless the text may hold `many` grids.
    """
    lines = text.replace('"', "").split("\n")
    if (style := _find_style(lines)) is None:
        return None
    cells = dict(enumerate(map(style.cells, lines), start=1))  # by the line's number
    marked = [number for number, row in cells.items() if style.allows(row) and "".join(row).strip()]
    if not marked:
        return None
    width = _width([cells[number] for number in marked], style)
    check_values((len(lines), width))

    black = {number for number, row in cells.items() if row[:width] == [" "] * width}
    if style.on_blanks and not many:
        inside = range(marked[0], marked[-1])
        black |= {number for number in inside if not lines[number - 1].strip()}
    elif _are_equal_grids(marked):  # Lines of blanks then part the grids, and are no rows.
        black = set()
    drawn = black.union(marked)

    rows = []
    for number, row in cells.items():
        if number in drawn:
            rows.append(Row(number, "\0".join(style.bits(row, width))))
        elif not style.allows(row):
            _refuse_mistyped(number, row, style, width)
            line = lines[number - 1]
            is_comment_below_a_row = number - 1 in drawn and _COMMENT.match(line)
            if not is_comment_below_a_row:  # It is a title.
                rows.append(Row(number, line.strip(_SEPARATORS + " #%")))
    return [row for row in rows if row.joined]


def _width(rows: list[list[str]], style: _Style) -> int:
    """Trailing blanks count only as far as most rows have them, since they cannot be seen."""
    [(usual, count)] = Counter(map(len, rows)).most_common(1)
    if not style.on_blanks:
        return usual
    visible = max(len("".join(row).rstrip()) for row in rows)
    return max(visible, usual) if 2 * count > len(rows) else visible


def _are_equal_grids(numbers: list[int]) -> bool:
    """Whether these lines form several groups of one height, which is at least 4."""
    # Along consecutive lines, the number less the index stays the same.
    groups = groupby(number - index for index, number in enumerate(numbers))
    heights = [len(list(group)) for _, group in groups]
    return len(heights) > 1 and min(heights) == max(heights) > 3


def _find_style(lines: list[str]) -> _Style | None:
    """Most lines of a drawing have at most two different marks, which do not make numbers."""
    lines = [line for line in lines[:2000] if len(line) > 1 and not _COMMENT.match(line)]
    variety = [len(set(line) - _NO_MARKS) for line in lines]
    drawn = [line for line, count in zip(lines, variety, strict=True) if count in (1, 2)]
    if len(drawn) <= sum(count > 2 for count in variety):
        return None
    separator = _usual_separator(drawn)
    length = median_low(map(len, drawn))  # Shorter lines may be titles.
    uses = Counter("".join(line for line in drawn if len(line) >= length))
    commonest = [mark for mark, _ in uses.most_common() if mark not in _NO_MARKS][:2]
    if len(commonest) == 1:
        return _style_of_one_mark(commonest[0], drawn, separator)

    are_numbers = all(map(is_number, set(CELL.findall(" ".join(drawn)))))
    has_both_bits = "0" in uses and "1" in uses
    has_mistyped_zeros = set(commonest) in ({"0", "O"}, {"0", "o"})
    if are_numbers or has_both_bits or has_mistyped_zeros:
        return None
    background, ink = sorted(commonest, key=_heaviness)
    if background not in _BACKGROUNDS:
        raise InputError(f"either of {background!r} and {ink!r} could be 1; draw with . and #")
    return _Style(background, ink, separator)


def _usual_separator(lines: list[str]) -> str:
    for separator in _SEPARATORS:
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return ""


def _heaviness(mark: str) -> float:
    return _BACKGROUNDS.index(mark) if mark in _BACKGROUNDS else math.inf


def _style_of_one_mark(mark: str, drawn: list[str], separator: str) -> _Style | None:
    """One character alone is a drawing on a blank background, or a pattern of one colour."""
    if mark == "0":  # a table of zeros
        return None
    if mark in _BACKGROUNDS and not mark.isalpha():  # all black
        return _Style(mark, "#", separator)
    is_table_of_one_digit = len(set(drawn)) == 1 and _SPACED_DIGITS.fullmatch(drawn[0].strip())
    return None if is_table_of_one_digit else _Style(" ", mark, separator)


def _refuse_mistyped(number: int, cells: list[str], style: _Style, width: int) -> None:
    """Refuse a line with other characters if it is a row all the same, and no title."""
    marks = [cell for cell in cells if cell != " "]
    strays = [mark for mark in marks if not style.allows([mark])]
    is_mostly_right = 2 * len(strays) < len(marks)
    is_row_in_other_marks = len(marks) == width > 2 and len(set(marks)) <= 2
    if is_mostly_right or is_row_in_other_marks:
        stray = next(cell for cell in cells if not style.allows([cell]))
        raise InputError(
            f"line {number} has {stray[:20]!r}; draw with {style.background!r} and {style.ink!r} "
            "only"
        )

"""From a text to its rows of cells: finding the separator, and telling comments from labels.

A file has one separator, and cells are quoted as in CSV. A separator of None stands for any white
space, as it does for `str.split`.
"""

import csv
import re

from adnn.base.errors import InputError
from adnn.inputs.reading.opening import FILE_VALUES
from adnn.inputs.reading.text_tables import SAMPLE_LINES, Row, is_number, is_word, usual_width

SEPARATOR = re.compile(r"[,;\t]")  # any but a space
_PADDING = " \t;,"  # what may surround a line's content, such as a spreadsheet's empty cells
_QUOTED = re.compile(r'"[^"]*"')  # a cell such as "a, b"
_DECIMAL_COMMA = re.compile(r"\d,\d")  # as in 0,5

# A line up to the # that starts its comment. In `0,1 # weak`, the group is `0,1 `.
_BEFORE_COMMENT = re.compile(
    r"""
    (
        \s*                     # Either the comment has the line to itself,
      | (?:[^"]|"[^"]*")*?      # or it follows cells, outside any quotes,
        (?:[ ]|\t(?=\#[ ]))     # and a space. After a tab, it needs a space after its own mark.
    )
    \#
    (?!N/A|[A-Z/0]+[!?]|\#+[,;\t])  # A spreadsheet's faults are no comments: #N/A, #DIV/0!, ###
    """,
    re.VERBOSE,
)
# A name up to a # that is part of it. In `Cell #1,0,1`, the group is `Cell `.
_HASH_IN_NAME = re.compile(
    r"""
    (
        (?:^|[,;\t])[ ]*        # A cell begins,
        [^\W\d][^,;\t\#]*[ ]    # with text that starts with a letter and ends in a space.
    )
    \#
    (?=
        \d                              # Then comes a digit, or else a word that is followed
      | \w+(?:[,;\t]\S|[ ]\#[ ]|$)      # by the next cell, a comment or the end of the line.
    )
    """,
    re.VERBOSE,
)


def split_rows(text: str) -> list[Row]:
    """The lines that have cells, without comments and without a margin of empty columns."""
    lines = text.split("\n")
    uncommented = [_before_comment(line) if "#" in line else line for line in lines]
    # If every line looks like a comment, each # may start a label.
    separator = _find_separator(uncommented if any(map(str.strip, uncommented)) else lines)
    rows = [
        row
        for number, line in enumerate(uncommented, 1)
        if (row := _split(number, line, separator))
    ]
    uncut_rows = [
        row
        for number, line in enumerate(lines, 1)
        if line != uncommented[number - 1]
        and (row := _split(number, line, separator, strict=False))
    ]
    if uncut_rows:
        rows = _restore_hash_labels(rows, uncut_rows, separator)
    if not rows:
        raise InputError("it is empty; it should hold a table of numbers")
    if sum(row.joined.count("\0") + 1 for row in rows) > FILE_VALUES:
        raise InputError(f"it has over {FILE_VALUES:,} values, which is the limit; split it")
    if separator != ";":
        _check_no_thousands(rows, ",")
    elif _DECIMAL_COMMA.search(text):  # Where commas mark decimals, points may mark thousands.
        _check_no_thousands(rows, ".")
    return _without_left_margin(rows)


def _before_comment(line: str) -> str:
    masked = line
    # Only where cells are not parted by spaces can a name have one. The mask keeps the length.
    if SEPARATOR.search(line.strip(_PADDING)):
        masked = _HASH_IN_NAME.sub(r"\1_", line)
    match = _BEFORE_COMMENT.match(masked)
    return line[: match.end(1)] if match else line


def _find_separator(lines: list[str]) -> str | None:
    """The separator that leaves the most numbers, of those that most lines have, or else of all."""
    sample = [line for line in lines if line.strip(_PADDING)][-SAMPLE_LINES:]
    sample = [_QUOTED.sub("0", line[:10_000]).strip(_PADDING) for line in sample]

    def is_common(separator: str) -> bool:
        return 2 * sum(separator in line for line in sample) > len(sample)

    def count_numbers(separator: str | None) -> int:
        return sum(is_number(cell) for line in sample for cell in line.split(separator))

    separators = [";", "\t", ","]  # Of equally good ones, the earlier wins.
    common: list[str | None] = [separator for separator in separators if is_common(separator)]
    return max(common or [None, *separators], key=count_numbers)


def _split(number: int, line: str, separator: str | None, strict: bool = True) -> Row | None:
    """A line's row, or None if all its cells are empty. If `strict`, its quotes must be closed."""
    if separator is None:
        line = line.strip(_PADDING).replace("\t", " ")
    if '"' in line:
        # The line break ends up in the last cell only if a quote is still open there.
        cells = next(csv.reader([line + "\n"], delimiter=separator or " ", skipinitialspace=True))
        if strict and cells[-1].endswith("\n"):
            raise InputError(
                f"line {number} has a quote that is not closed; keep a cell on one line"
            )
    else:
        cells = line.split(separator)
    joined = "\0".join(map(str.strip, cells))
    return Row(number, joined, quoted=line.startswith('"')) if joined.strip("\0") else None


def _restore_hash_labels(
    rows: list[Row], uncut_rows: list[Row], separator: str | None
) -> list[Row]:
    """Restore the lines in which a # belongs to a label, since only so do they fit the table.

    `rows` were cut at their comments. `uncut_rows` are the lines that lost something, but whole.
    """
    width = usual_width(rows or uncut_rows)
    last = (rows or uncut_rows)[-1].cells
    by_line = {row.line: row for row in rows}
    for uncut in uncut_rows:
        if len(uncut.filled) != width:
            continue
        if uncut.line in by_line:
            if _was_cut_in_a_label(by_line[uncut.line], uncut, width):
                by_line[uncut.line] = uncut
        elif width > 1 and _may_be_a_row(uncut, last, separator):
            by_line[uncut.line] = uncut._replace(commented=True)
    return sorted(by_line.values())


def _was_cut_in_a_label(cut: Row, uncut: Row, width: int) -> bool:
    """Whether the cut cost cells, or fell in a last cell of text such as `cat #2`."""
    cells = cut.filled
    return len(cells) != width or (is_word(cells[-1]) and "# " not in uncut.joined)


def _may_be_a_row(comment: Row, last: list[str], separator: str | None) -> bool:
    """Whether a line that starts with # has numbers where the last row has, or is a header."""
    pairs = zip(comment.cells[1:], last[1:], strict=False)
    has_the_numbers = all(is_number(cell) or not is_number(usual) for cell, usual in pairs)
    has_hash_as_corner = separator is not None and comment.cells[0] == "#"  # as in `#,a,b`
    return has_the_numbers or has_hash_as_corner


def _check_no_thousands(rows: list[Row], mark: str) -> None:
    # One to three digits, the mark and three more digits: 1,250 but neither 0,250 nor 1,25.
    doubtful = re.compile(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")
    for row in rows:
        if mark in row.joined and (cell := next(filter(doubtful.fullmatch, row.cells), None)):
            raise InputError(
                f"line {row.line} has {cell!r}, in which {mark!r} may mark decimals or thousands; "
                "save it with decimal points and no thousands separators"
            )


def _without_left_margin(rows: list[Row]) -> list[Row]:
    """Drop the empty columns on the left. A title, which is a row of one cell, may lie in them."""
    if not rows[-1].joined.startswith("\0"):
        return rows
    wide = [row.joined for row in rows if "\0" in row.joined.strip("\0")]
    empty_columns = min((len(joined) - len(joined.lstrip("\0")) for joined in wide), default=0)
    margin = "\0" * empty_columns
    return [row._replace(joined=row.joined.removeprefix(margin)) for row in rows]

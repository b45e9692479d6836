"""From a text to its rows of cells: finding the separator, and telling comments from labels.

A file has one separator, and cells are quoted as in CSV. A separator of None stands for any white
space, as it does for `str.split`.
"""

import csv
import re
from typing import NamedTuple

from adnn.base.errors import InputError
from adnn.inputs.reading.opening import FILE_VALUES
from adnn.inputs.reading.text_tables import SAMPLE_LINES, Row, is_number, is_word, usual_width

SEPARATOR = re.compile(r"[,;\t]")  # any but a space
_PADDING = " \t;,"  # what may surround a line's content, such as a spreadsheet's empty cells
_QUOTED = re.compile(r'"[^"]*"')  # a cell such as "a, b"
_CSV_CELL = re.compile(r'(?<![^ ,;\t])"(?:[^"]|"")*+"(?![^ ,;\t])')  # in quotes, with "" for a "
_ESCAPED_QUOTE = re.compile(r'\\"(?! "\S|$)')  # but for the quote that ends a cell, as in "a\" "b"
_SEPARATORS = (";", "\t", ",")  # Of equally good ones, the earlier wins.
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


class _Layout(NamedTuple):
    separator: str
    width: int


def split_rows(text: str) -> list[Row]:
    """The lines that have cells, without comments and without a margin of empty columns."""
    lines = [_with_csv_quotes(line) if '\\"' in line else line for line in text.split("\n")]
    uncommented = [_before_comment(line) if "#" in line else line for line in lines]
    saved = _saved_layout(lines, uncommented)
    # If every line looks like a comment, each # may start a label.
    telling = uncommented if any(map(str.strip, uncommented)) else lines
    separator = saved.separator if saved else _find_separator(telling)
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
        rows = _restore_hash_labels(rows, uncut_rows, uncommented, saved)
    if not rows:
        raise InputError("it is empty; it should hold a table of numbers")
    if sum(row.joined.count("\0") + 1 for row in rows) > FILE_VALUES:
        raise InputError(f"it has over {FILE_VALUES:,} values, which is the limit; split it")
    if separator != ";":
        _check_no_thousands(rows, ",")
    elif _DECIMAL_COMMA.search(text):  # Where commas mark decimals, points may mark thousands.
        _check_no_thousands(rows, ".")
    return _without_left_margin(rows)


def _with_csv_quotes(line: str) -> str:
    """R's `write.table` puts a backslash before a quote in a cell, where CSV doubles the quote."""
    is_csv = '"' not in _CSV_CELL.sub("", line)
    return line if is_csv else _ESCAPED_QUOTE.sub('""', line)


def _before_comment(line: str) -> str:
    masked = line
    # Only where cells are not parted by spaces can a name have one. The mask keeps the length.
    if SEPARATOR.search(line.strip(_PADDING)):
        masked = _HASH_IN_NAME.sub(r"\1_", line)
    match = _BEFORE_COMMENT.match(masked)
    return line[: match.end(1)] if match else line


def _saved_layout(lines: list[str], uncommented: list[str]) -> _Layout | None:
    """The layout of a header and rows that are equally long if no # starts a comment.

    Programs save tables so, and put no quotes around a label for its # or for other separators.
    Such labels would mislead `_find_separator`, and hide the width.
    """
    used = [index for index, line in enumerate(uncommented) if line.strip()]
    ends = used[:SAMPLE_LINES] + used[SAMPLE_LINES:][-SAMPLE_LINES:]
    sample = [_QUOTED.sub("x", lines[index]) for index in ends]
    if not sample or any(map(is_number, SEPARATOR.split(sample[0]))):
        return None
    last_lines = [_QUOTED.sub("x", line[:10_000]) for line in lines[-SAMPLE_LINES:]]
    count_of_numbers = {}
    for separator in _SEPARATORS:
        in_first = sample[0].count(separator)
        if not in_first or any(line.count(separator) != in_first for line in sample):
            continue
        count = sum(is_number(cell) for line in last_lines for cell in line.split(separator))
        if count or separator in uncommented[used[0]]:  # Or else it may only stand in comments.
            # The first line may be a title, which a spreadsheet pads with empty cells.
            width = max(line.rstrip(" " + separator).count(separator) + 1 for line in sample)
            count_of_numbers[_Layout(separator, width)] = count
    return max(count_of_numbers, key=count_of_numbers.__getitem__, default=None)


def _find_separator(lines: list[str]) -> str | None:
    """The separator that leaves the most numbers, of those that most lines have, or else of all."""
    sample = [line for line in lines if line.strip(_PADDING)][-SAMPLE_LINES:]
    sample = [_QUOTED.sub("0", line[:10_000]).strip(_PADDING) for line in sample]

    def is_common(separator: str) -> bool:
        return 2 * sum(separator in line for line in sample) > len(sample)

    def count_numbers(separator: str | None) -> int:
        return sum(is_number(cell) for line in sample for cell in line.split(separator))

    common: list[str | None] = [separator for separator in _SEPARATORS if is_common(separator)]
    return max(common or [None, *_SEPARATORS], key=count_numbers)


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
    if not joined.strip("\0"):
        return None
    return Row(number, joined, quoted=line.startswith('"'), spaced=separator is None)


def _restore_hash_labels(
    rows: list[Row], uncut_rows: list[Row], uncommented: list[str], saved: _Layout | None
) -> list[Row]:
    """Restore the lines in which a # belongs to a label, since only so do they fit the table.

    `rows` were cut at their comments. `uncut_rows` are the lines that lost something, but whole.
    """
    width = saved.width if saved else usual_width(rows or uncut_rows)
    by_line = {row.line: row for row in rows}
    comments = []
    for uncut in uncut_rows:
        # Only a header shows that empty cells at the end belong to the table.
        fits = uncut.fits(width) if saved else len(uncut.filled) == width
        cut = by_line.get(uncut.line)
        in_last_cell = cut is not None and len(cut.filled) == len(uncut.filled)
        after_quote = uncommented[uncut.line - 1].rstrip().endswith('"')  # which ends a label
        if fits and cut is None:
            comments.append(uncut)
        elif fits and cut and not (in_last_cell and cut.fits(width)):
            by_line[cut.line] = uncut
        elif cut and in_last_cell and not after_quote:
            by_line[cut.line] = _with_last_label(cut, uncut, fits)

    restored = list(by_line.values()) or uncut_rows
    # Under a header, several rows tell the columns of numbers, since a label may be a number too.
    sample = restored[1:][-SAMPLE_LINES:] if saved and len(restored) > 1 else restored[-1:]
    for comment in comments:
        if width > 1 and _may_be_a_row(comment, sample, width):
            by_line[comment.line] = comment._replace(commented=True)
    return sorted(by_line.values())


def _with_last_label(cut: Row, uncut: Row, fits: bool) -> Row:
    """The row of a line that was cut in its last cell. `cat #2` is one label.

    Whether `cat # 2` is one depends on what the table is for, so the row keeps both readings.
    """
    if fits and is_word(cut.filled[-1]) and "# " not in uncut.joined:
        return uncut
    return cut._replace(uncut_last=uncut.filled[-1])


def _may_be_a_row(comment: Row, sample: list[Row], width: int) -> bool:
    """Whether a line that starts with # has numbers where the sample's rows do, or is a header."""
    cells = comment.cells
    if len(comment.filled) < width and not any(map(is_number, cells)):
        return False  # A spreadsheet pads a comment with empty cells.
    columns = zip(cells[1:], *(row.cells[1:] for row in sample), strict=False)
    has_the_numbers = all(
        is_number(cell) or not all(map(is_number, usual)) for cell, *usual in columns
    )
    has_hash_as_corner = not comment.spaced and cells[0] == "#"  # as in `#,a,b`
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

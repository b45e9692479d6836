"""Tables with a record in each row, such as a link or a point, in which any cell may be text.

Their columns are known by name. NumPy writes the names as a comment, and R's `write.table` gives
none to its first column.
"""

import re
from collections.abc import Collection
from pathlib import Path

from adnn.base.errors import InputError
from adnn.inputs.reading import text_tables
from adnn.inputs.reading.opening import read_text, reading
from adnn.inputs.reading.splitting import SEPARATOR, split_rows
from adnn.inputs.reading.text_tables import Row, Table, are_names, is_number

_INDEX_NAMES = ("", "#", "unnamed: 0")
_NAME = re.compile(r"\w[\w.]*")  # a word that may hold points, such as k_r or initial.x


def is_index(name: str) -> bool:
    """Whether a column is headed as pandas, R and spreadsheets head the rows' numbers or names."""
    return name.casefold() in _INDEX_NAMES


def comments_above(first: Row, text: str) -> list[Row]:
    """The comments above a table's first row, nearest first, each split as a header would be."""
    comments = []
    lines_above = text.split("\n", first.line - 1)[:-1]
    for number, line in enumerate(lines_above, start=1):
        if not line.lstrip().startswith("#"):
            continue
        content = line.strip("# \t;,")
        if SEPARATOR.search(content):
            names = [name.strip(' "') for name in SEPARATOR.split(content)]
        else:
            names = _NAME.findall(content)
        comments.append(Row(number, "\0".join(names)))
    return comments[::-1]


def table_of_records(header: Row | None, rows: list[Row]) -> Table:
    """The table of the rows under a header, without those that start with #.

    If the first column holds text, such a row may as well be a record, and is refused.
    """
    rows = [row for row in rows if not (row.commented and row.spaced and row.cells[0] == "#")]
    if not rows:
        raise InputError("it has a header but no rows; add some")
    if header and _lacks_corner(header, rows[0]):
        header = header._replace(joined="\0" + header.joined)
    width = len(header.filled) if header else None
    table = text_tables.make_table(header, rows, width).without_comments()
    doubtful = next((row for row in rows if row.commented), None)
    if doubtful and table.has_words(0):
        raise text_tables.comment_or_label(doubtful)
    return table


def _lacks_corner(header: Row, first: Row) -> bool:
    """Whether the header has no cell above the rows' names, as R writes it.

    R puts those names in quotes, which tells them from a column whose name was forgotten.
    """
    cells = first.cells if first.spaced else first.filled  # Spaces pad no row with empty cells.
    one_short = len(header.filled) == len(cells) - 1
    return one_short and header.quoted and first.quoted and any(map(is_number, first.cells))


def read_records(path: Path, settings: Collection[str] = ()) -> dict[int, dict[str, str]]:
    """A table with a header: for each row's line number, its cells by their column's name.

    Cells stay text. A # is part of a label, which is text in any column but those of `settings`.
    Every fault starts with the file's name.
    """
    with reading(path):
        text = read_text(path)
        rows = split_rows(text)
        header = _find_header(rows, text)
        rows = [row for row in rows if row.line > header.line]
        if _ends_in_labels(header, rows, settings):
            header, rows = header.uncut(), [row.uncut() for row in rows]
        table = table_of_records(header, rows)
        if table.header[0] not in settings:
            _refuse_commented(rows)
        return {row.line: dict(zip(table.header, row.cells, strict=False)) for row in table.rows}


def _ends_in_labels(header: Row, rows: list[Row], settings: Collection[str]) -> bool:
    """A column of numbers under a misspelt name must not become labels by its comments."""
    if header.filled[-1] in settings:
        return False
    last = len(header.filled) - 1
    cells = (row.cells[last] for row in rows if row.fits(last + 1))
    return not all(map(is_number, cells))


def _refuse_commented(rows: list[Row]) -> None:
    """Even among row numbers or empty labels, a first cell such as #1 may be a label."""
    for row in rows:
        if row.commented and not row.spaced:
            raise text_tables.comment_or_label(row)


def _find_header(rows: list[Row], text: str) -> Row:
    """The first line that is no title. If that holds values, the line or a comment above it."""
    # A header's corner may be a lone #. Any other row that starts with # is passed over.
    rows = [row for row in rows if not row.commented or row.cells[0] == "#"] or rows
    start = 0
    if text_tables.usual_width(rows) > 1:  # A line of one cell is then a title.
        start = next(index for index, row in enumerate(rows) if len(row.filled) > 1)
    first = rows[start]
    candidates = [first]
    if start and _lacks_corner(rows[start - 1], first):
        candidates.append(rows[start - 1])
    candidates += [
        row for row in comments_above(first, text) if len(row.cells) == len(first.filled)
    ]
    header = next(filter(_names_columns, candidates), None)
    if header is None:
        raise InputError(f"line {first.line} must give each column a name of its own")
    return header


def _names_columns(row: Row) -> bool:
    """Only the first column may lack a name, as the rows' numbers do."""
    corner, *others = row.filled
    names = [corner, *others] if corner else others
    return bool(names) and are_names(names) and not any(map(is_number, names))

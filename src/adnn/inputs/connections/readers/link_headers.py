"""The header of a list of links, which tells it from a square table and says where the ends are."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.reading.records import comments_above, table_of_records
from adnn.inputs.reading.text_tables import Row, Table, is_number, name_or_comment

Ends = tuple[int, int]  # the columns of the sources and of the targets

END_NAMES = (("source", "target"), ("from", "to"), ("pre", "post"))
_HEADER_ROWS = 20  # A header is looked for in so many rows.
_PROSE = re.compile(r"\bfrom \w.* to\b", re.IGNORECASE)  # as in "# from column to row"
_UNIT = re.compile(r"[(\[].*")  # all from the first bracket on, as in "Weight (nS)"


def plain_name(name: Any) -> str:
    """A column's name without its case or a unit. Joined files leave a byte-order mark in it."""
    return _UNIT.sub("", str(name)).strip('\ufeff "').casefold()


def end_columns(names: Sequence[Any]) -> Ends | None:
    """Where a header has the sources and the targets, if it names both."""
    plain = list(map(plain_name, names))
    for source, target in END_NAMES:
        if source in plain and target in plain:
            return plain.index(source), plain.index(target)
    return None


def _are_nodes(row: Row, rows: list[Row]) -> bool:
    """Whether a row's `pre` or `target` names a node, since an ordinary row has it too."""
    names = {row.cells[end] for end in end_columns(row.cells) or ()}
    for other in rows:
        may_have_one = any(name in other.joined for name in names)  # This spares splitting most.
        if may_have_one and names & set(other.cells) and not end_columns(other.cells):
            return True
    return False


def _heads_square(row: Row, ends: Ends, rows: list[Row]) -> bool:
    """A square table may have nodes called pre and post, but then its rows are called so too."""
    below = (other for other in rows if other.line > row.line)
    row_names = [other.joined.partition("\0")[0] for other in below]
    return len(row_names) <= len(row.cells) and all(row.cells[end] in row_names for end in ends)


def find_link_header(rows: list[Row], text: str) -> Row | None:
    """The row, or else the comment, that names the columns of a list of links."""
    data = [row for row in rows if not row.commented] or rows
    first_rows = data[:_HEADER_ROWS]
    lines = text.split("\n", first_rows[-1].line)  # Only those rows' lines are needed.
    last = data[-1]

    def is_header(row: Row) -> bool:
        ends = end_columns(row.cells)
        if ends is None or any(map(is_number, row.cells)):
            return False
        if ends == (0, 1):  # The usual order leaves no doubt.
            return True
        if len(row.filled) == 2:  # `post,pre` may also be a link between two nodes.
            return not _are_nodes(row, data)
        is_prose = len(row.filled) > 3 and _PROSE.search(lines[row.line - 1])
        return not is_prose and not _heads_square(row, ends, data)

    for row in filter(is_header, first_rows):
        # R's header is one cell short, since it has none above the rows' names.
        fits = len(last.filled) - 1 <= len(row.filled) <= len(last.cells)
        if fits or _starts_with_ends(row):
            return row
    for comment in filter(is_header, comments_above(data[0], text)):
        if len(comment.cells) == len(last.filled):
            return comment
        if _starts_with_ends(comment):  # It says no more than which end comes first.
            names = comment.cells[:2]
            if len(last.filled) == 3:
                names.append("weight")
            return comment._replace(joined="\0".join(names))
    return None


def _starts_with_ends(row: Row) -> bool:
    return end_columns(row.cells[:2]) is not None


def link_table(header: Row | None, rows: list[Row]) -> tuple[Table, Ends]:
    """The table of the rows that are links, and the columns of their ends."""
    table = table_of_records(header, _rows_below(header, rows) if header else rows)
    if table.width < 2:
        raise InputError("it has one column; give source, target and an optional weight")
    ends = end_columns(table.header) or (0, 1)
    _refuse_stray_header(table)
    if header:
        _refuse_links_above(header, rows, table, ends)
    return _with_whole_names(table, ends), ends


def _with_whole_names(table: Table, ends: Ends) -> Table:
    """A last cell `b # 2` is a node if another link names it beyond doubt, and else is refused.

    To guess would join two nodes, or split one. After an integer id, a # starts a comment.
    """
    last = table.width - 1
    doubtful = [row for row in table.rows if row.uncut_last]
    if not doubtful or last not in ends or not np.isnan(table.values[:, ends]).any():
        return table
    sure = {
        *table.column(min(ends)),
        *(row.cells[last] for row in table.rows if not row.uncut_last),
    }
    for row in doubtful:
        if row.uncut_last not in sure:
            raise name_or_comment(row)
    return replace(table, rows=[row.uncut() for row in table.rows])


def _rows_below(header: Row, rows: list[Row]) -> list[Row]:
    """Without the header's repeats, which a file has that was joined from several."""
    names = list(map(plain_name, header.filled))

    def is_repeat(row: Row) -> bool:
        may_be = names[-1] in row.joined.casefold()  # This spares splitting most rows.
        return may_be and list(map(plain_name, row.filled)) == names

    return [row for row in rows if row.line > header.line and not is_repeat(row)]


def _refuse_stray_header(table: Table) -> None:
    """Any other header would be read as a link between two further nodes."""
    is_numeric = ~np.isnan(table.values)
    has_only_text = ~is_numeric.any(axis=1)  # for each row
    numbers_follow = len(table.rows) > 1 and is_numeric[1:].all(axis=0).any()  # in some column
    if not table.header and has_only_text[0] and numbers_follow:
        raise InputError(
            f"line {table.rows[0].line} looks like a header; write source,target there, to name "
            "the columns of the two ends"
        )
    for index in np.flatnonzero(has_only_text):
        row = table.rows[index]
        if end_columns(row.cells) and not _are_nodes(row, table.rows):
            raise InputError(
                f"line {row.line} looks like a second header; give all links the same columns and "
                "remove it, or rename the nodes if it is a link"
            )


def _refuse_links_above(header: Row, rows: list[Row], table: Table, ends: Ends) -> None:
    """What stands above the header is passed over as a title, so it must not be a link."""
    above = [row for row in rows if row.line < header.line and not row.commented]
    if not above:
        return
    nodes = {node for end in ends for node in table.column(end)}
    for row in above:
        if len(row.filled) == table.width and any(row.cells[end] in nodes for end in ends):
            raise InputError(
                f"line {row.line} may be a link, but the header is on line {header.line}; move the "
                "header to the top, or start a title with #"
            )

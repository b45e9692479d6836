"""Which columns of a table hold pixels, and which an index or labels.

An *index* numbers or names the rows, as pandas and R write one. Labels may also be *one-hot*: the
label 2 of four is then the columns 0, 0, 1, 0.
"""

import math

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.inputs.patterns.pattern import as_square
from adnn.inputs.reading.text_tables import Table, counts_up, is_number

LABEL_NAMES = ("label", "labels", "class", "target", "name", "digit", "letter", "pattern")
_INDEX_NAMES = ("", "#", "index", "id", "row", "unnamed: 0")


def has_index(table: Table) -> bool:
    """Whether the first column numbers the rows, or the header says that it names them."""
    if table.width <= 1:
        return False
    if table.header:
        corner, *others = table.header
        only_others_are_numbered = not is_number(corner) and len(others) > 2 and counts_up(others)
        if only_others_are_numbered or corner.casefold() in _INDEX_NAMES:
            return True
    return len(table.rows) > 2 and counts_up(table.column(0))


def pixels_and_labels(
    table: Table, pixels: int | None, labels: int | str | None
) -> tuple[list[int], list[int]]:
    """The columns of pixels, and the column of labels or the one-hot columns that stand for it.

    `pixels` is a pattern's size if that is known. `labels` is the user's key: a column's name or
    position, or the end at which the labels lie, "first" or "last".
    """
    if table.width == pixels and labels is None:
        return list(range(table.width)), []
    end = labels if labels in ("first", "last") and labels not in table.header else None
    label_columns = [] if end else _label_column(table, labels)
    if table.width == 1 and (end or label_columns):
        raise InputError("it has a single column, so no pixels lie beside the labels")

    indexed = has_index(table) and label_columns != [0]
    # The numbers that pandas and R write under an empty corner are never taken for labels.
    default_index = indexed and table.header[:1] == [""] and counts_up(table.column(0))
    if end == "first":  # What looks like an index is then the labels, unless they follow it.
        labels_may_follow = default_index or _is_pattern_size(table.width - 2, pixels)
        indexed = indexed and labels_may_follow and not _is_pattern_size(table.width - 1, pixels)

    first = 1 if indexed else 0
    columns = [column for column in range(first, table.width) if column not in label_columns]
    while label_columns and len(columns) > 1 and table.has_words(columns[-1]):
        columns.pop()  # Text after the pixels is a remark.

    if spare := _spare_columns(table, columns, pixels, end, bool(label_columns) or indexed):
        label_columns = label_columns or _labels_among(table, spare) or spare
        columns = [column for column in columns if column not in spare]
    if indexed and not default_index:
        label_columns = label_columns or [0]
    if pixels is None:
        _check_no_labels_left(table, columns, bool(label_columns))
    return columns, label_columns


def _is_pattern_size(count: int, pixels: int | None) -> bool:
    """If a pattern's size is not known, any square will do."""
    return count == pixels if pixels else bool(as_square(count))


def _label_column(table: Table, labels: int | str | None) -> list[int]:
    """The column that `labels` names, or else one whose name or whose words show it, or none."""
    if isinstance(labels, int):
        if not -table.width <= labels < table.width:
            raise InputError(f"labels: it has no column {labels}; use 0 to {table.width - 1}")
        return [labels % table.width]
    if labels is not None:
        if labels not in table.header:
            hint = suggest(labels, ["first", "last", *filter(None, table.header)])
            raise InputError(f"labels: it has no column '{labels}', and that is no file; {hint}")
        return [table.header.index(labels)]
    for column, name in enumerate(table.header):
        if name.casefold() in LABEL_NAMES:
            return [column]
    if table.width > 1:
        first = 1 if has_index(table) else 0
        for column in (first, table.width - 1):
            if table.has_words(column):
                return [column]
    return []


def _spare_columns(
    table: Table, columns: list[int], pixels: int | None, end: str | None, rows_have_names: bool
) -> list[int]:
    """Those of `columns` that are too many for a pattern, if it is clear at which end they lie."""
    if pixels:
        count = len(columns) - pixels
        may_be_labels = count % pixels != 0  # Otherwise they may be further patterns.
    else:
        count = 1 if end or as_square(len(columns) - 1) else 0
        may_be_labels = not rows_have_names  # Otherwise the pattern may just not be square.
    if not 0 < count < len(columns):
        return []
    first, last = _ends(columns, count)
    if end:
        return first if end == "first" else last
    if not may_be_labels:
        return []
    found = [group for group in (first, last) if _holds_labels(table, group, columns)]
    return found[0] if len(found) == 1 else []


def _holds_labels(table: Table, group: list[int], columns: list[int]) -> bool:
    """Whether the columns at an end are one-hot, or the only one has values that no pixel has."""
    if len(group) > 1:
        return bool(_labels_among(table, group))
    levels = np.unique(table.values[:200, columns[1:-1]])
    return len(levels) == 2 and not np.isin(table.values[:, group], levels).all()


def _labels_among(table: Table, group: list[int]) -> list[int]:
    """Of one-hot columns alone, all. Of one-hot columns with a label beside them, that label."""

    def are_one_hot(columns: list[int]) -> bool:
        return len(columns) > 1 and _is_one_hot(table.values[:, columns])

    if are_one_hot(group):
        return group
    if are_one_hot(group[:-1]):
        return group[-1:]
    if are_one_hot(group[1:]):
        return group[:1]
    return []


def _check_no_labels_left(table: Table, columns: list[int], labelled: bool) -> None:
    """Without `shape`, question columns that may be labels, so that none passes for pixels."""
    _, width = table.numbers(columns).shape  # A cell that is no number is the first thing to say.
    side = _side_beside_labels(table, columns, labelled)
    if side:
        spare = width - side**2
        excess = f", {'one' if spare == 1 else spare} more than {side} x {side} pixels"
    elif width > 4 and any(_holds_labels(table, end, columns) for end in _ends(columns, 1)):
        excess = ""
    else:
        return
    raise InputError(
        f"its rows have {width} values{excess}; add 'labels: first' or 'labels: last' and the "
        f"'shape' of a pattern if some are labels, or 'shape: [1, {width}]' if all are pixels"
    )


def _side_beside_labels(table: Table, columns: list[int], labelled: bool) -> int | None:
    """The side of the largest square of pixels beside which the other columns look like labels.

    It is at least 4, and leaves up to about a hundred columns.
    """
    width = len(columns)
    if as_square(width):
        return None
    smallest = math.isqrt(max(16, width - 100))
    for side in reversed(range(smallest, math.isqrt(width) + 1)):
        spare = width - side**2
        if spare == 1 and not labelled:
            return side
        # A few pixels of a few patterns are often one-hot by chance.
        is_telling = (spare - 3) * len(table.rows) >= 12
        if is_telling and any(_holds_labels(table, end, columns) for end in _ends(columns, spare)):
            return side
    return None


def _ends(columns: list[int], count: int) -> tuple[list[int], list[int]]:
    """The first and the last `count` columns."""
    return columns[:count], columns[-count:]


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

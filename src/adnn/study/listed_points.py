"""The key `points`: a table whose columns set parameters, or hold text that labels the points."""

import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adnn.base import limits
from adnn.base.axes import Axis
from adnn.base.errors import InputError, closest, suggest, under_key
from adnn.inputs.reading.records import is_index, read_records
from adnn.inputs.reading.text_tables import is_number, number
from adnn.study.points import Columns, Size, point_axis

Rows = dict[str, Mapping[str, Any]]  # each point by where it stands, such as "points.csv, line 3"

ROW_NAMES = "point_name"  # the label that the rows' own names become
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_CLOSE = 0.75  # as alike as two names of four letters that differ in one
_LONGEST_NAME, _LONGEST_LABEL = 60, 500


class Listed(NamedTuple):
    points: Columns
    labels: dict[str, list[str]]


def read_points(given: Any, axes: Mapping[str, Axis], size: Size, keys: Collection[str]) -> Listed:
    """The checked columns of a table's file, a DataFrame or a list of mappings.

    `keys` are the study's other keys. A column that is named like one is refused as a mistake.
    """
    rows = _rows(given, axes)
    if len(rows) > limits.AXIS_VALUES:
        raise InputError(f"it is over the limit of {limits.AXIS_VALUES:,} points; list fewer")
    first_seen: dict[str, str] = {}  # for each column, the first row that has it
    for where, row in rows.items():
        for name in row:
            first_seen.setdefault(name, where)

    listed = Listed({}, {})
    for name, where in first_seen.items():
        if name in axes:
            with under_key(where):
                axis = point_axis(name, axes)
            listed.points[name] = _parameter_column(name, rows, axis, size)
            continue
        texts = _text_column(name, rows)
        if is_index(str(name)) and _are_row_numbers(texts):
            continue
        with under_key(where):
            _check_is_label(str(name), texts, axes, keys)
            label = _label_name(str(name))
            if label in listed.labels:
                raise InputError(f"two columns would be named '{label}'; rename one")
        listed.labels[label] = texts
    if not listed.points:
        raise InputError("it has no points; give a column per parameter, and a row per point")
    return listed


def _rows(given: Any, axes: Mapping[str, Axis]) -> Rows:
    if isinstance(given, str | os.PathLike):
        records = read_records(Path(given).expanduser(), axes)
        return {
            f"{given}, line {line}": _with_plain_numbers(r, axes) for line, r in records.items()
        }
    if hasattr(given, "columns"):
        given = _frame_rows(given.head(limits.AXIS_VALUES + 1), axes)  # enough to be refused
    if not isinstance(given, list | tuple) or not all(isinstance(row, Mapping) for row in given):
        raise InputError("name a table's file, or list points, as in [{a: 1, k_r: 0.9}, ...]")
    return {f"point {number}": row for number, row in enumerate(given)}


def _with_plain_numbers(record: dict[str, str], axes: Mapping[str, Axis]) -> dict[str, str]:
    """A spreadsheet may write a parameter's value with a decimal comma or a typeset minus."""
    return {
        name: cell.replace(",", ".").replace("−", "-") if name in axes and is_number(cell) else cell
        for name, cell in record.items()
    }


def _frame_rows(frame: Any, axes: Mapping[str, Axis]) -> list[dict[str, Any]]:
    """The index counts as a column, unless it only numbers the rows."""
    if len(set(frame.columns)) < len(frame.columns):
        raise InputError("a column's name is there twice; remove one")
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name not in frame.columns and (name in axes or values.inferred_type == "string"):
            frame = frame.assign(**{"" if name is None else str(name): values})
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _is_empty(value: Any) -> bool:
    """Whether a cell has no value. A point can have only one."""
    if np.ndim(value) or isinstance(value, Mapping):
        raise InputError("a point has one value of each parameter or label")
    return value is None or value == "" or value != value  # NaN differs from itself.


def _parameter_column(name: str, rows: Rows, axis: Axis, size: Size) -> list[Any]:
    values = []
    for where, row in rows.items():
        if name not in row:
            raise InputError(f"{where}: only some points have '{name}'; give it for all")
        with under_key(f"{where}: {name}"):
            if _is_empty(row[name]):
                raise InputError("the cell is empty; give every point a value")
            values.append(axis.read(row[name], *size))
    return values


def _text_column(name: str, rows: Rows) -> list[str]:
    """Each cell as one printable line, which is empty if the point has none."""
    texts = []
    for where, row in rows.items():
        with under_key(f"{where}: {name}"):
            text = "" if _is_empty(row.get(name)) else str(row[name])
            if len(text) > _LONGEST_LABEL:
                raise InputError(f"it is over the limit of {_LONGEST_LABEL} characters; shorten it")
        texts.append(" ".join(re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", text).split()))
    return texts


def _are_row_numbers(texts: list[str]) -> bool:
    return all(number(text).is_integer() for text in texts if text.casefold() not in _NO_VALUE)


def _check_is_label(
    name: str, texts: list[str], axes: Mapping[str, Axis], keys: Collection[str]
) -> None:
    """Refuse a column that was probably meant to set something, since a label sets nothing."""
    meant = closest(_label_name(name), (*keys, *axes), _CLOSE)
    if meant and meant not in axes:
        raise InputError(
            f"'{name}' is named like '{meant}', which cannot change from point to point; "
            "give that as a key of the study, or rename the column if it holds labels"
        )
    if meant:
        raise InputError(
            f"'{name}' is no parameter of this study; did you mean '{meant}'? If the "
            "column holds labels, give it a name that is less alike"
        )
    values = [text for text in texts if text.casefold() not in _NO_VALUE]
    if not values or not all(map(is_number, values)):
        return
    if is_index(name):
        raise InputError("a column of numbers has no name; head it with its parameter")
    raise InputError(
        f"'{name:.60}' is no parameter of this study, and only a column of text labels the "
        f"points; {suggest(name, axes)}"
    )


def _label_name(name: str) -> str:
    """A coordinate's name is one word, so `Cell type` becomes `Cell_type`."""
    if is_index(name):
        return ROW_NAMES
    word = re.sub(r"\W+", "_", unicodedata.normalize("NFC", name)).strip("_")
    if not 0 < len(word) <= _LONGEST_NAME:
        raise InputError(
            f"'{name:.60}' cannot name a column; use 1 to {_LONGEST_NAME} letters and digits"
        )
    return word

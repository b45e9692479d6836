"""Showing a CSV file on the page: labels exactly, measures briefly, and never only its top."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from adnn.analysis.csv import unquoted
from adnn.pipeline.report.explanations import TABLE_LEGENDS, TABLE_TITLES

MOST_ROWS = 300
_WIDEST_LABEL = 24
# Besides the axes, these columns say which row it is.
_LABELS = (
    "rank",
    "kind",
    "method",
    "truth",
    "answer",
    "segment",
    "stimulus",
    "switch",
    "length",
    "pattern",
    "next_pattern",
    "trial",
    "attractor",
    "seed",
    "point",
    "regime",
    "generation",
    "quantity",
    "parameter",
)

Row = dict[str, str]


def read_rows(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from _parsed(file)


def _parsed(lines: Iterable[str]) -> Iterator[Row]:
    for row in csv.DictReader(lines):
        yield {name: unquoted(cell) for name, cell in row.items()}


def _count_rows(path: Path) -> int:
    with path.open("rb") as file:
        return sum(part.count(b"\n") for part in iter(lambda: file.read(2**22), b"")) - 1


def _sample(path: Path, count: int) -> list[Row]:
    """Rows from all over the file. A fixed stride could meet one kind of row alone."""
    chosen = set(np.random.default_rng(0).choice(count, MOST_ROWS, replace=False).tolist())
    with path.open(encoding="utf-8", newline="") as file:
        header = next(file)
        lines = [line for number, line in enumerate(file) if number in chosen]
    return list(_parsed([header, *lines]))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d*)?(e[+-]?\d+)?", text))


def _brief(text: str) -> str:
    has_decimals = _is_number(text) and "." in text and abs(float(text)) < 1e4
    return f"{float(text):.4g}" if has_decimals else text


def _interval_columns(name: str) -> tuple[str, str]:
    stem = "within" if name == "within_200" else name
    return f"{stem}_low", f"{stem}_high"


def _cell(row: Row, name: str) -> dict[str, Any]:
    low, high = (row.get(column) for column in _interval_columns(name))
    bounds = f"[{float(low):.3g}, {float(high):.3g}]" if low and high else ""
    # What follows a note's colon would be repeated in many rows, and the table's legend says it.
    text = row[name].partition(":")[0] if name == "note" else _brief(row[name])
    return {"text": text, "exact": row[name], "interval": bounds, "is_note": name == "note"}


def _follows_the_variant(rows: list[Row], name: str) -> bool:
    """Whether a column has a single value for each variant."""
    variants = {row.get("variant") for row in rows}
    pairs = {(row.get("variant"), row[name]) for row in rows}
    return len(pairs) == len(variants)


def table(
    path: Path,
    axes: Collection[str] = (),
    stated: Collection[str] = (),
    sampled: bool = True,
) -> dict[str, Any]:
    """What the macro `table` in parts.html.jinja shows of a CSV file.

    `axes` label the rows. One that the page has `stated` elsewhere is left out, if the variant
    alone decides its value. Of a long table, a sample is shown if `sampled`, and otherwise no row.
    """
    count = _count_rows(path)
    if count <= MOST_ROWS:
        rows = list(read_rows(path))
    elif sampled:
        rows = _sample(path, count)
    else:
        rows = []
    names = list(rows[0]) if rows else []
    names = [name for name in names if not (name in stated and _follows_the_variant(rows, name))]
    # The words with which a table begins label its rows too, whatever their columns are called.
    leading = takewhile(lambda name: not any(_is_number(row[name]) for row in rows), names)
    labelling = {*axes, *_LABELS, *leading}
    labels = [name for name in names if name in labelling] or names[:1]
    bounds = {column for name in names for column in _interval_columns(name)}
    columns = [name for name in names if name not in labels and name not in bounds]
    widths = {
        name: min(_WIDEST_LABEL, max(len(name), *(len(row[name]) for row in rows)))
        for name in labels
    }
    return {
        "title": TABLE_TITLES.get(path.name, path.stem.replace("_", " ").capitalize()),
        "legend": TABLE_LEGENDS.get(path.name),
        "file": path.name,
        "count": count,
        "labels": widths,
        "columns": columns,
        "rows": [
            {"labels": {n: row[n] for n in labels}, "cells": [_cell(row, n) for n in columns]}
            for row in rows
        ],
    }

"""Showing a CSV file on the page: labels exactly, measures briefly, and never only its top."""

import csv
import re
from collections.abc import Collection, Iterator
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
    *("rank", "kind", "method", "truth", "answer", "segment", "stimulus", "switch", "length"),
    *("pattern", "next_pattern", "trial", "attractor", "seed", "point", "regime"),
    *("generation", "quantity", "parameter"),
)
_INTERVAL_STEMS = {"within_200": "within"}


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield {name: unquoted(cell) for name, cell in row.items()}


def _count_rows(path: Path) -> int:
    with path.open("rb") as file:
        return sum(part.count(b"\n") for part in iter(lambda: file.read(2**22), b"")) - 1


def _sample(path: Path, count: int) -> list[dict[str, str]]:
    """Rows from all over the file. A fixed stride could meet one kind of row alone."""
    chosen = set(np.random.default_rng(0).choice(count, MOST_ROWS, replace=False).tolist())
    with path.open(encoding="utf-8", newline="") as file:
        lines = [line for number, line in enumerate(file, -1) if number < 0 or number in chosen]
    return [{name: unquoted(cell) for name, cell in row.items()} for row in csv.DictReader(lines)]


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d*)?(e[+-]?\d+)?", text))


def brief(text: str) -> str:
    has_decimals = _is_number(text) and "." in text and abs(float(text)) < 1e4
    return f"{float(text):.4g}" if has_decimals else text


def _cell(row: dict[str, str], name: str) -> dict[str, Any]:
    stem = _INTERVAL_STEMS.get(name, name)
    low, high = row.get(f"{stem}_low"), row.get(f"{stem}_high")
    bounds = f"[{float(low):.3g}, {float(high):.3g}]" if low and high else ""
    # What follows a note's colon would be repeated in many rows, and the table's legend says it.
    text = row[name].partition(":")[0] if name == "note" else brief(row[name])
    return {"text": text, "exact": row[name], "interval": bounds, "is_note": name == "note"}


def table(
    path: Path,
    axes: Collection[str] = (),
    stated: Collection[str] = (),
    sampled: bool = True,
) -> dict[str, Any]:
    """`axes` label the rows, but for those `stated` elsewhere that the variant alone decides.

    Of a long table, a sample is shown if `sampled`, and otherwise no row.
    """
    count = _count_rows(path)
    rows = list(read_rows(path)) if count <= MOST_ROWS else _sample(path, count) if sampled else []
    names = list(rows[0]) if rows else []
    variants = len({row.get("variant") for row in rows})

    def says_nothing_new(name: str) -> bool:
        pairs = {(row.get("variant"), row[name]) for row in rows}
        return name in stated and len(pairs) == variants

    names = [name for name in names if not says_nothing_new(name)]
    # The words with which a table begins label its rows too, whatever their columns are called.
    leading = takewhile(lambda name: not any(_is_number(row[name]) for row in rows), names)
    labelling = {*axes, *_LABELS, *leading}
    labels = [name for name in names if name in labelling] or names[:1]
    bounds = {
        f"{_INTERVAL_STEMS.get(name, name)}_{end}" for name in names for end in ("low", "high")
    }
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

"""Showing a CSV file on the page: labels exactly, measures briefly, and never only its top."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from adnn.analysis.csv import unquoted
from adnn.measures.regimes import regime_names
from adnn.pipeline.report.explanations import NEAREST_RULE, TABLE_LEGENDS, TABLE_TITLES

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


def _brief(text: str, digits: int) -> str:
    has_decimals = _is_number(text) and "." in text and abs(float(text)) < 1e4
    return f"{float(text):.{digits}g}" if has_decimals else text


def _interval_columns(names: list[str], labels: list[str]) -> dict[str, tuple[str, str]]:
    """Of each column that has an interval. A user's parameter or measure may have such a name."""
    measures = [name for name in names if f"{name}_runs" in names]
    possible_ends = set(names) - {*labels, *measures}
    stems = {name: "within" if name == "within_200" else name for name in names}
    pairs = {name: (f"{stem}_low", f"{stem}_high") for name, stem in stems.items()}
    return {name: pair for name, pair in pairs.items() if possible_ends.issuperset(pair)}


def _digits_to_tell_apart(low: float, high: float) -> int:
    """Three, or up to six for the ends of a narrow interval."""
    if math.isclose(low, high, rel_tol=1e-6):
        return 3
    return next((count for count in (3, 4, 5) if f"{low:.{count}g}" != f"{high:.{count}g}"), 6)


def _cell(row: Row, name: str, ends: tuple[str, str] | None) -> dict[str, Any]:
    low, high = (row[column] for column in ends) if ends else ("", "")
    bounds, digits = "", 3
    if low and high:
        digits = _digits_to_tell_apart(float(low), float(high))
        bounds = f"[{float(low):.{digits}g}, {float(high):.{digits}g}]"
    # What follows a note's colon would be repeated in many rows, and the table's legend says it.
    text = row[name].partition(":")[0] if name == "note" else _brief(row[name], digits + 1)
    return {"text": text, "exact": row[name], "interval": bounds, "is_note": name == "note"}


def _follows_the_variant(rows: list[Row], name: str) -> bool:
    """Whether a column has a single value for each variant."""
    variants = {row.get("variant") for row in rows}
    pairs = {(row.get("variant"), row[name]) for row in rows}
    return len(pairs) == len(variants)


def _never_seen(rows: list[Row], names: list[str]) -> list[str]:
    """The shares of regimes, and of exponents at -inf, that are 0 in every row."""
    shares = [n for n in names if n in regime_names(True) or n.endswith("_minus_inf")]
    return [name for name in shares if all(row[name] == "0.0" for row in rows)]


def _counts_every_run(rows: list[Row], name: str) -> bool:
    return name.endswith("_runs") and all(row[name] == row.get("runs") for row in rows)


def _notes(rows: list[Row], never_seen: list[str]) -> list[str]:
    notes = []
    if any("nearest_rule" in (*row, row.get("method")) for row in rows):
        notes.append(NEAREST_RULE)
    if never_seen:
        regimes = [name for name in never_seen if not name.endswith("_minus_inf")]
        at_infinity = ["exponents at −∞"] if len(regimes) < len(never_seen) else []
        notes.append(f"Left out where 0 in every row: {', '.join([*regimes, *at_infinity])}.")
    return notes


def table(
    path: Path,
    axes: Collection[str] = (),
    stated: Collection[str] = (),
    sampled: bool = True,
    first: Sequence[str] = (),
    without: Collection[str] = (),
) -> dict[str, Any]:
    """What the macro `table` in parts.html.jinja shows of a CSV file.

    `axes` label the rows. One that the page has `stated` elsewhere is left out, if the variant
    alone decides its value. Of a long table, a sample is shown if `sampled`, and otherwise no row.
    The columns `first` follow the labels, and those `without` are left out.
    """
    count = _count_rows(path)
    if count <= MOST_ROWS:
        rows = list(read_rows(path))
    elif sampled:
        rows = _sample(path, count)
    else:
        rows = []
    names = [name for name in rows[0] if name not in without] if rows else []
    names = [name for name in names if not (name in stated and _follows_the_variant(rows, name))]
    # The words with which a table begins label its rows too, whatever their columns are called.
    leading = takewhile(lambda name: not any(_is_number(row[name]) for row in rows), names)
    labelling = {*axes, *_LABELS, *leading}
    labels = [name for name in names if name in labelling] or names[:1]
    intervals = _interval_columns(names, labels)
    bounds = {column for pair in intervals.values() for column in pair}
    columns = [name for name in names if name not in labels and name not in bounds]
    # Such columns would push the measures out of sight.
    never_seen = _never_seen(rows, [name for name in columns if name not in first])
    columns = [n for n in columns if n not in never_seen and not _counts_every_run(rows, n)]
    columns.sort(key=lambda name: first.index(name) if name in first else len(first))
    widths = {
        name: min(_WIDEST_LABEL, max(len(name), *(len(row[name]) for row in rows)))
        for name in labels
    }
    return {
        "title": TABLE_TITLES.get(path.name, path.stem.replace("_", " ").capitalize()),
        "legend": TABLE_LEGENDS.get(path.name),
        "notes": _notes(rows, never_seen),
        "file": path.name,
        "count": count,
        "labels": widths,
        "columns": columns,
        "rows": [
            {
                "labels": {name: row[name] for name in labels},
                "cells": [_cell(row, name, intervals.get(name)) for name in columns],
            }
            for row in rows
        ],
    }

"""Holding what a report shows against the files beside it."""

import re
from contextlib import chdir

import pandas as pd
import pytest

from adnn.analysis.csv import unquoted
from adnn.pipeline.report import html_tables


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).map(unquoted)


def numbers(text):
    return [float(part) for part in re.findall(r"[^\s\[\],]+", text)]


def assert_shows(text, row, name, digits):
    if row[name] == "":
        assert text in ("", "not defined")
        return
    stem = "within" if name == "within_200" else name
    ends = [] if f"{stem}_low_runs" in row else [f"{stem}_low", f"{stem}_high"]  # or a user's own
    expected = [row.get(column) for column in (name, *ends)]
    expected = [float(value) for value in expected if value]
    assert numbers(text) == pytest.approx(expected, rel=10 ** (1 - digits))


def assert_readout(section, row):
    readout = section.readout()
    assert {"runs", "ideal", "stable", "hopfield", "lyapunov"} <= readout.keys()
    del readout["period"], readout["regime"]  # They are in no table.
    for name, text in readout.items():
        assert_shows(text, row, name, digits=4)


def assert_chart_matches(page, results, name):
    section, rates = page.study(name), read_csv(results / name / "recognition.csv")
    for _, row in rates.sample(min(3, len(rates)), random_state=0).iterrows():
        cell = {dim: row[dim] for dim in section.dims()}
        section.choose(**cell)
        assert section.where() == ", ".join(f"{dim} = {text}" for dim, text in cell.items())
        assert_readout(section, row)


def assert_tables_match(page, results, name):
    """Every row on the page is one row of the file, which its labels alone identify."""
    section, checked = page.study(name), set()
    for details in page.all(f"{section.selector} details.table:has(table)"):
        file = details.get_attribute("data-file")
        rows, shown = read_csv(results / name / file), section.table(file)
        assert len(shown) == min(len(rows), html_tables.MOST_ROWS)
        columns = list(shown[0][0])
        by_labels = {tuple(row[c] for c in columns): row for row in rows.to_dict("records")}
        assert len(by_labels) == len(rows)
        for labels, cells in shown:
            row = by_labels[tuple(labels.values())]
            for column, text in cells.items():
                if text != row[column].partition(":")[0]:
                    assert_shows(text, row, column, digits=3)
        checked.add(file)
    return checked


def replayed(page, section, results):
    """The names that the chosen cell's call defines, when it is copied and run as it stands."""
    names = {}
    with chdir(results.parent):
        exec(page.copied(f"{section.selector} .explorer"), names)
    return names

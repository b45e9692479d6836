"""Writing tables that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def _looks_like_a_formula(text: str) -> bool:
    return text.lstrip().startswith(_FORMULA_STARTS)


def _as_text(value: Any) -> str:
    return f"'{value}" if isinstance(value, str) and _looks_like_a_formula(value) else str(value)


def unquoted(text: str) -> str:
    """The text that a cell stood for before it was made safe."""
    return text[1:] if text.startswith("'") and _looks_like_a_formula(text[1:]) else text


def _cells(column: pd.Series) -> np.ndarray:
    """Most columns have few different values, so each is formatted once. A missing one is empty."""
    codes, values = pd.factorize(column)  # A missing value has the code -1.
    return np.array([*map(_as_text, values.tolist()), ""], object)[codes]


def write_csv(tables: Iterable[pd.DataFrame], path: Path) -> None:
    """Write tables with the same columns as one. Text that looks like a formula gets a quote."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, table in enumerate(tables):
            if number == 0:
                writer.writerow(map(_as_text, table.columns))
            writer.writerows(zip(*(_cells(column) for _, column in table.items()), strict=True))

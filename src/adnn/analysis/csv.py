"""Writing tables that are safe to open in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd


def _as_text(value: Any) -> Any:
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def write_csv(tables: Iterable[pd.DataFrame], path: Path) -> None:
    """Write tables with the same columns as one. Text that looks like a formula gets a quote."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, table in enumerate(tables):
            texts = table.select_dtypes(exclude=["number", "bool"])
            safe = table.assign(**{name: column.map(_as_text) for name, column in texts.items()})
            safe.to_csv(file, index=False, header=number == 0, lineterminator="\n")

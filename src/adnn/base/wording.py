"""Lists of any length in a few words."""

from typing import Any


def some(names: list[str]) -> str:
    """The names with commas. Of more than six, only the first four and the last are given."""
    return ", ".join(names if len(names) <= 6 else [*names[:4], "...", names[-1]])


def span(values: list[Any]) -> str:
    """The range of some numbers, or a few of some names."""
    if isinstance(values[0], str):
        return some(values)
    least, most = min(values), max(values)
    if most > least:
        return f"{least:,.6g} to {most:,.6g}"
    return f"{least:,.6g}"

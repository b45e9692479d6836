"""Lists of any length in a few words."""

from typing import Any


def some(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 6 else [*names[:4], "...", names[-1]])


def span(values: list[Any]) -> str:
    """The range of some numbers, or a few of some names."""
    if isinstance(values[0], str):
        return some(values)
    least, most = min(values), max(values)
    return f"{least:,.6g}" + f" to {most:,.6g}" * (most > least)

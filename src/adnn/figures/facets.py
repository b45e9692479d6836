"""Cutting a table of cells into panels."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from adnn.figures.cells import unaffected
from adnn.figures.scales import axis_symbol, value_text
from adnn.figures.sheet import Panel
from adnn.figures.slices import title


def table_dim(word: str) -> str:
    """A table has its groups of stimuli along `kind`, whether they are kinds or single ones."""
    return "kind" if word == "stimulus" else word


def entry_name(entry: xr.Dataset, dim: str) -> str:
    value = entry[dim].item()
    named = isinstance(value, str) and dim in ("variant", "kind", "pattern")
    return title(value) if named else f"{axis_symbol(entry[dim])} = {value_text(value)}"


def facets(table: xr.Dataset, value: str, shown: Sequence[str]) -> tuple[list[Panel], str]:
    """A panel for each entry of the dimensions not shown, and a note on those left out.

    Left out are the panels with no value, and those on which a shown axis cannot act.
    """
    flat = unaffected(table, shown)
    left_out = ", ".join(title(name) for name in table["kind"].values[flat])
    notes = [f"Left out, as the cue's distortion has no effect: {left_out}."] if left_out else []
    table = table.isel(kind=~flat)
    within = [table_dim(word) for word in shown]
    apart = [str(dim) for dim in table[value].dims if dim not in within]
    apart.sort(key=lambda dim: {"variant": 0, "kind": 2}.get(dim, 1))
    panels, empty = [], []
    for index in np.ndindex(*(table.sizes[dim] for dim in apart)):
        entry = table.isel(dict(zip(apart, index, strict=True)))
        name = ", ".join(entry_name(entry, dim) for dim in apart)
        if entry[value].notnull().any():
            panels.append(Panel(name, entry, index[:-1]))
        else:
            empty.append(name)
    if empty and panels:
        notes.append(f"No run has a value for {'; '.join(empty)}.")
    return panels, " ".join(notes)

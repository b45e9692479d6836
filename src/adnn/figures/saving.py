"""Writing figures and their captions."""

import json
from collections.abc import Mapping
from pathlib import Path

from adnn.figures.keys import CAPTIONS
from adnn.figures.style import NamedFigure, styled


@styled()
def save_figure(named: NamedFigure, out: Mapping[str, Path]) -> str:
    """Write those of `<name>.png` and `<name>.pdf` that `out` has, and return the caption."""
    name, figure, caption = named
    # Without a date, the same figure is the same file.
    for form, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        if f"{name}.{form}" in out:
            figure.savefig(out[f"{name}.{form}"], format=form, metadata=metadata)
            figure.set_layout_engine(None)  # Laying out is half the cost, and is now done.
    figure.clear()  # Its reference cycles would keep a large map in memory.
    return f"{caption} {getattr(figure, 'glyph_note', '')}".strip()


def save_captions(captions: Mapping[str, str], out: Mapping[str, Path]) -> None:
    if CAPTIONS in out:
        out[CAPTIONS].write_text(json.dumps(captions, indent=1), encoding="utf-8")

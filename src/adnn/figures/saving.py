"""Writing figures and their captions."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from adnn.figures.requests import CAPTIONS
from adnn.figures.style import Drawing, styled


def save_drawings(drawings: Iterable[Drawing], out: Mapping[str, Path]) -> None:
    """Save each as soon as it is drawn, to the paths given for `<name>.png` and `<name>.pdf`.

    A generator draws in the style, and holds one figure in memory at a time.
    """
    captions = {}
    with styled():
        for name, figure, caption in drawings:
            figure.savefig(out[f"{name}.png"], format="png")
            figure.set_layout_engine("none")  # Laying out is half the cost, and is now done.
            # Without a date, the same figure is the same file.
            figure.savefig(out[f"{name}.pdf"], format="pdf", metadata={"CreationDate": None})
            captions[name] = f"{caption} {getattr(figure, 'glyph_note', '')}".strip()
            figure.clear()  # Its reference cycles would keep a large map in memory.
    out[CAPTIONS].write_text(json.dumps(captions, indent=1), encoding="utf-8")

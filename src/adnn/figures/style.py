"""The one style of all figures: colours, settings, and the small marks that many of them share.

It never changes matplotlib's settings for anyone else.
"""

import io
import os
import textwrap
import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import LogFormatterSciNotation, LogLocator, NullFormatter, StrMethodFormatter

from adnn.figures.fonts import FONT, find_glyphs
from adnn.figures.regime_colours import REGIME_COLOURS
from adnn.measures.catalogue import LYAPUNOV

PALETTE = sns.color_palette("colorblind")
BLUE = PALETTE[0]
RED = PALETTE[3]
INK = "#222222"
GREY = "#8a8a8a"
PALE = "#dddddd"
YELLOW = "#e3d26f"
# The classes of a map of periods: each one's least period, its name and its colour.
PERIOD_CLASSES = {
    0: ("no period", "#f4f4f4"),
    1: ("period 1", "#332288"),
    2: ("period 2", "#88ccee"),
    3: ("period 3", "#117733"),
    4: ("period 4", "#44aa99"),
    5: ("period 5", "#999933"),
    6: ("period 6", "#ddcc77"),
    7: ("period 7", "#ee8866"),
    8: ("period 8", "#cc6677"),
    9: ("9 to 16", "#aa4499"),
    17: ("17 to 64", "#882255"),
    65: ("65 or more", "#b3a2e0"),
}
# Why a cell of a map lacks a value. One without runs is clear, and shows the hatching behind it.
GAP_COLOURS = {"diverged": INK, "no value": "#b5b5b5", "no runs": "none"}
# The same classes, for a count that is no period.
COUNT_NAMES = ["0", *(name.removeprefix("period ") for name, _ in [*PERIOD_CLASSES.values()][1:])]
EXPONENT = LYAPUNOV.label
MOST_SHAPES = 2500  # More dots or cells than this are an image within the PDF, so that it opens.
LETTERS_PER_INCH = 17.5  # of small print
_DPI = 150
_PDF_IMAGE_DPI = 300
_SETTINGS: dict[Any, Any] = {
    "font.family": [FONT],
    "font.size": 9,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "mathtext.fontset": "dejavusans",
    "text.parse_math": True,
    "text.usetex": False,
    "axes.titlesize": 9,
    "axes.linewidth": 0.8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.8,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,  # Journals refuse type 3.
}


class NamedFigure(NamedTuple):
    name: str
    figure: Figure
    caption: str


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the style. It also serves as a decorator."""
    with mpl.rc_context(_SETTINGS):
        yield


class StyledFigure(Figure):
    """A Figure that is saved in the style, shows itself in a notebook, and needs no pyplot."""

    notes = ""  # the text of its footnote
    glyph_note = ""  # on letters that no font had when it was saved

    def savefig(self, fname: Any, **options: Any) -> None:
        is_pdf = _format_of(fname, options.get("format")) == "pdf"
        options.setdefault("dpi", _PDF_IMAGE_DPI if is_pdf else _DPI)
        callers_font_type = mpl.rcParams["pdf.fonttype"]
        with styled(), warnings.catch_warnings():
            self.glyph_note = find_glyphs(self)
            if self.glyph_note:
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
                _small_print(self, f"{self.notes} {self.glyph_note}")
                find_glyphs(self)  # The footnote is new, and may need other fonts too.
            if isinstance(fname, PdfPages):
                # Its fonts are embedded when the caller closes it, and the pages must match them.
                mpl.rcParams["pdf.fonttype"] = callers_font_type
            elif is_pdf and any(len(text.get_fontfamily()) > 1 for text in self.findobj(Text)):
                # A fallback font may have PostScript outlines, which are no valid type 42 font.
                mpl.rcParams["pdf.fonttype"] = 3
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


def _format_of(target: Any, given: str | None) -> str:
    """The format that `savefig` writes: the given one, or else the suffix, or else the default."""
    suffix = Path(target).suffix if isinstance(target, str | os.PathLike) else ""
    return (given or suffix.removeprefix(".") or mpl.rcParams["savefig.format"]).lower()


def new_figure(width: float, height: float) -> Figure:
    return StyledFigure((width, height), dpi=_DPI, layout="constrained")


def subplots(
    rows: int, columns: int, size: tuple[float, float] = (3.3, 2.6), **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its 2-D array of axes, each of about that size in inches."""
    figure = new_figure(max(5.2, columns * size[0] + 0.6), rows * size[1] + 0.6)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def plain_numbers(axis: Axis, subs: list[int] | None = None) -> None:
    """For a log axis: 0.01 in place of a power of ten, with ticks at `subs` times each power."""
    if subs:
        axis.set_major_locator(LogLocator(subs=subs))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def log_ticks(low: float, high: float) -> dict[str, Any]:
    """The `ticks` and their `format` for values on a log scale, as a colour bar takes them."""
    if high > 1000 * low:
        return {"ticks": LogLocator(numticks=10), "format": LogFormatterSciNotation()}
    return {"ticks": LogLocator(subs=[1, 2, 5]), "format": StrMethodFormatter("{x:g}")}


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)


def dots(
    axes: Axes, x: Any, y: Any, size: float = 1.2, alpha: float = 0.5, colour: Any = INK
) -> None:
    """A cloud of points, as in a bifurcation diagram."""
    x, y = (np.ravel(values) for values in np.broadcast_arrays(x, y))
    options: dict[str, Any] = {"markeredgewidth": 0, "rasterized": len(x) > MOST_SHAPES}
    axes.plot(x, y, "o", markersize=size, alpha=alpha, color=colour, **options)


def bitmap(axes: Axes, pixels: np.ndarray, shape: tuple[int, int], title: str = "") -> None:
    axes.imshow(np.reshape(pixels, shape), cmap="gray", vmin=0, vmax=1, interpolation="none")
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize="small", pad=2)
    axes.spines[:].set(visible=True, color=GREY, linewidth=0.6)


def tile(axes: Axes, pixels: np.ndarray, left: float, top: float, width: float) -> None:
    """A framed bitmap. Many of them on one pair of axes are drawn much faster than on one each."""
    height = width * pixels.shape[0] / pixels.shape[1]
    box = left, left + width, top + height, top
    axes.imshow(pixels, "gray", vmin=0, vmax=1, extent=box, interpolation="none")
    axes.add_patch(Rectangle((left, top), width, height, fill=False, ec=GREY, linewidth=0.6))


def footnote(figure: Figure, *texts: str) -> None:
    """Small print under a figure, so that it stays with the image. Users' text must be `plain`."""
    if text := " ".join(filter(None, texts)):
        _small_print(figure, text)
        if isinstance(figure, StyledFigure):
            figure.notes = text


def _small_print(figure: Figure, text: str) -> None:
    width = int(figure.get_figwidth() * LETTERS_PER_INCH)
    lines = textwrap.fill(text.strip(), width, break_long_words=False, break_on_hyphens=False)
    figure.supxlabel(lines, fontsize=7, color="#555555")


def regime_colours(shares: Container[Any]) -> dict[str, Any]:
    """Those of the regimes that a table of shares has. Only one of flows has `equilibrium`."""
    return {name: colour for name, colour in REGIME_COLOURS.items() if name in shares}

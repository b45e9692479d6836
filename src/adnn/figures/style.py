"""The one style of all figures."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from adnn.models.variants import VARIANTS

PALETTE = sns.color_palette("colorblind")
BLUE, RED = PALETTE[0], PALETTE[3]
INK, GREY, YELLOW = "#222222", "#8a8a8a", "#e3d26f"
REGIME_COLOURS = {"periodic": BLUE, "chaotic": RED, "undecided": YELLOW, "diverged": INK}
EXPONENT = "largest exponent"
KIND_TITLES = {
    "stored": "stored cues",
    "cue": "distorted cues",
    "untrained": "untrained cues",
    "rest": "at rest",
}
_SYMBOLS = {"epsilon": "ε", "alpha": "α", "global_neuron": "global neuron"}


class Drawing(NamedTuple):
    name: str
    figure: Figure
    caption: str


def use_style() -> None:
    sns.set_theme(
        "paper",
        "ticks",
        PALETTE,
        font="DejaVu Sans",
        rc={
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "savefig.dpi": 150,
            "pdf.fonttype": 42,
            "text.parse_math": False,  # Users' names stay text, dollar signs included.
        },
    )


def panels(
    rows: int, columns: int, size: tuple[float, float] = (3.3, 2.6), **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its 2-D array of axes, each of about that size in inches."""
    figure = Figure((max(5.2, columns * size[0] + 0.6), rows * size[1] + 0.6), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def symbol(axis: str) -> str:
    return _SYMBOLS.get(axis, axis)


def variant_label(name: Any) -> str:
    return VARIANTS[str(name)].label


def variant_colour(name: Any) -> Any:
    colours = [colour for colour in PALETTE if colour != RED]  # It is too like the orange.
    return colours[list(VARIANTS).index(str(name)) % len(colours)]


def plain_numbers(axis: Axis) -> None:
    """For log axes, whose own labels need math text."""
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def regime_legend(figure: Figure) -> None:
    patches = [Patch(color=colour, label=name) for name, colour in REGIME_COLOURS.items()]
    figure.legend(handles=patches, loc="outside upper center", ncols=len(patches))


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)


def dots(axes: Axes, x: Any, y: Any, size: float = 1.2, alpha: float = 0.5) -> None:
    """A cloud of points, as in a bifurcation diagram."""
    x, y = (np.ravel(values) for values in np.broadcast_arrays(x, y))
    options: dict[str, Any] = {"markeredgewidth": 0, "rasterized": True, "color": INK}
    axes.plot(x, y, "o", markersize=size, alpha=alpha, **options)


def bitmap(axes: Axes, pixels: np.ndarray, shape: tuple[int, int], title: str = "") -> None:
    axes.imshow(np.reshape(pixels, shape), cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize="small", pad=2)
    axes.spines[:].set(visible=True, color=GREY, linewidth=0.6)


def footnote(figure: Figure, *texts: str) -> None:
    """Small print under a figure, so that it stays with the image."""
    if text := " ".join(filter(None, texts)):
        lines = textwrap.fill(text, int(figure.get_figwidth() * 17))
        figure.supxlabel(lines, fontsize="x-small", color="#555555")

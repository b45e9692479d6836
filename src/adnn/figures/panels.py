"""Laying out a figure's panels, legend and notes, on a new figure or on the caller's axes."""

import math
import textwrap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from adnn.figures import style
from adnn.figures.fonts import find_glyphs
from adnn.figures.text import GROUP, entry_name, untypeset

AxesLike = Axes | Sequence[Axes] | np.ndarray | None
_MOST_COLUMNS = 4


class Panel(NamedTuple):
    title: str
    data: Any  # whatever the figure needs to draw it
    row: Hashable = None  # Panels with equal values share a row, if that makes a full grid.


def facets(
    table: xr.Dataset, value: str, shown: Sequence[str], why_empty: str = "No run has a value"
) -> tuple[list[Panel], str]:
    """A panel for each entry of the dimensions not shown, and a note on those with no value."""
    dims = [str(dim) for dim in table[value].dims if dim not in shown]
    # The last dimension runs along a row, so variants get the rows and groups of cues the columns.
    dims.sort(key=lambda dim: {"variant": 0, GROUP: 2}.get(dim, 1))
    panels, empty = [], []
    for index in np.ndindex(*(table.sizes[dim] for dim in dims)):
        entry = table.isel(dict(zip(dims, index, strict=True)))
        name = ", ".join(filter(None, (entry_name(entry[dim]) for dim in dims)))
        if entry[value].notnull().any():
            panels.append(Panel(name, entry, row=index[:-1]))
        else:
            empty.append(name)
    note = f"{why_empty} for {'; '.join(empty)}." if empty and panels else ""
    return panels, note


def _shape(panels: Sequence[Panel]) -> tuple[int, int]:
    """Rows and columns: the panels' own rows if they are equally long and fit, or else wrapped."""
    row_of_each = [panel.row for panel in panels] or [None]
    count = len(row_of_each)
    lengths = {row_of_each.count(row) for row in row_of_each}
    if len(lengths) == 1 and 1 < (columns := lengths.pop()) <= _MOST_COLUMNS:
        return count // columns, columns
    rows = math.ceil(count / _MOST_COLUMNS)
    return rows, math.ceil(count / rows)


def _legend_rows(labels: Sequence[str], inches: float) -> int:
    """The fewest rows in which the legend's columns fit the figure's width."""
    widths = [0.48 + 0.066 * len(untypeset(label)) for label in labels]  # a handle and its letters
    for rows in range(1, len(labels)):
        columns = np.array_split(widths, math.ceil(len(labels) / rows))
        if sum(column.max() for column in columns) < inches:
            return rows
    return len(labels)


class PanelGrid:
    """Iterate over it for each panel's axes and data, and then call `finish`.

    `size` is that of one panel in inches, and `share` names the sides, of "x" and "y", on which all
    panels have one scale.

    The caller's axes, if there are any, take as many of the first panels as they have room for.
    seaborn's own grids cannot draw on given axes, and would register their figures with pyplot.
    """

    def __init__(
        self,
        panels: Sequence[Panel],
        ax: AxesLike,
        size: tuple[float, float] = (3.2, 2.7),
        share: str = "xy",
        columns: int | None = None,
    ) -> None:
        self.owns_figure = ax is None
        self.panels = panels
        self.share = share
        self.legend: dict[str, Artist] = {}
        count = max(len(panels), 1)
        if ax is None:
            rows, self.columns = (count // columns, columns) if columns else _shape(panels)
            width, height = size if count > 1 else (1.3 * size[0], 1.2 * size[1])
            sharing = {"sharex": "x" in share, "sharey": "y" in share}
            self.figure, grid = style.subplots(rows, self.columns, (width, height), **sharing)
            for unused in grid.flat[count:]:
                unused.remove()
        else:
            grid = np.asarray(ax, object)
            self.figure = grid.flat[0].figure.figure  # Past a subfigure, if there is one.
        self.axes: list[Axes] = list(grid.flat[:count])

    def __iter__(self) -> Iterator[tuple[Axes, Any]]:
        for axes, panel in zip(self.axes, self.panels, strict=False):
            axes.set_title(panel.title)
            yield axes, panel.data

    def legend_line(self, label: str, **look: Any) -> None:
        """Enter a line or a marker in the legend that all panels share, each label once."""
        if label:
            self.legend.setdefault(label, Line2D([], [], **look))

    def legend_colours(self, colours: Mapping[str, Any]) -> None:
        for label, colour in colours.items():
            self.legend.setdefault(label, Patch(fc=colour, ec=style.GREY, linewidth=0.4))

    def colour_bar(self, image: Any, label: str, **options: Any) -> Any:
        rows = math.ceil(len(self.axes) / self.columns) if self.owns_figure else 1
        return self.figure.colorbar(
            image, ax=self.axes, label=label, aspect=22 * rows, pad=0.02, **options
        )

    def finish(self, caption: str, *notes: str, empty: str = "no run has a value") -> Figure:
        """Add the legend and the notes, of which some may be "". A new figure gets a `caption`.

        `empty` says why there is nothing to draw, if there is no panel.
        """
        if not self.panels:
            self.axes[0].text(0.5, 0.5, empty, ha="center", transform=self.axes[0].transAxes)
            self.axes[0].set_axis_off()
            caption = f"{caption} There is nothing to draw: {empty}."
        # matplotlib hides a label that starts with an underscore.
        labels = [f" {label}" if label.startswith("_") else label for label in self.legend]
        if self.owns_figure:
            self._finish_own(labels, notes)
            self.figure.caption = untypeset(" ".join(filter(None, [caption, *notes])))  # type: ignore[attr-defined]
        else:
            self._finish_given(labels, notes)
        return self.figure

    def _finish_own(self, labels: list[str], notes: Sequence[str]) -> None:
        for number, axes in enumerate(self.axes):
            above_another = number + self.columns < len(self.axes)
            beside_another = number % self.columns > 0
            if "x" in self.share:
                axes.tick_params(labelbottom=not above_another)
            axes.xaxis.label.set_visible(not ("x" in self.share and above_another))
            axes.yaxis.label.set_visible(not ("y" in self.share and beside_another))
        height = self.figure.get_figheight() if self.panels else 1.0
        if labels:
            rows = _legend_rows(labels, self.figure.get_figwidth())
            height += 0.18 * rows
            self.figure.legend(
                list(self.legend.values()),
                labels,
                loc="outside upper center",
                ncols=math.ceil(len(labels) / rows),
            )
        self.figure.set_figheight(height)
        style.footnote(self.figure, *notes)

    def _finish_given(self, labels: list[str], notes: Sequence[str]) -> None:
        first = self.axes[0]
        if labels:
            first.legend(list(self.legend.values()), labels, fontsize="small", frameon=True)
        # A note that is wider than its panel would squeeze it.
        letters = int(np.clip(style.LETTERS_PER_INCH * first.bbox.width / self.figure.dpi, 35, 75))
        if lines := textwrap.fill(" ".join(filter(None, notes)), letters, break_long_words=False):
            place: dict[str, Any] = {"xycoords": first.xaxis.label, "textcoords": "offset points"}
            first.annotate(lines, (0.5, 0), (0, -4), ha="center", va="top", fontsize=7, **place)
        for axes in self.axes:
            find_glyphs(axes)

"""Reading back what a figure shows."""

import numpy as np
from matplotlib.colors import to_hex

from adnn.figures.keys import figure_names


def panel(figure, title):
    (axes,) = (axes for axes in figure.axes if axes.get_title() == title)
    return axes


def cells(axes):
    """What each cell of a map or a raster holds, with NaN where it is masked."""
    return np.ma.filled(axes.collections[0].get_array(), np.nan)


def legend(figure):
    return [text.get_text().strip() for one in figure.legends for text in one.texts]


def _legend_entries(axes):
    (drawn,) = axes.figure.legends
    return zip(legend(axes.figure), drawn.legend_handles, strict=True)


def lines(axes):
    """The heights of the lines that look like each entry of the legend."""

    def look(line):
        return to_hex(line.get_color()), line.get_linestyle()

    return {
        label: np.concatenate([[], *(x.get_ydata() for x in axes.lines if look(x) == look(entry))])
        for label, entry in _legend_entries(axes)
    }


def classes(axes):
    """The legend's label for the colour of each cell of a map."""
    labels = {to_hex(entry.get_facecolor()): label for label, entry in _legend_entries(axes)}
    return np.array([[labels[to_hex(colour)] for colour in row] for row in cells(axes)])


def stacked(axes, positions):
    """The share of the height that each stacked area covers at those positions."""
    heights = np.linspace(0, 1, 2000, endpoint=False) + 1 / 4000
    paths = [area.get_paths()[0] for area in axes.collections]
    return np.array(
        [[p.contains_points([(x, y) for y in heights]).mean() for x in positions] for p in paths]
    )


def stems(study):
    """The names of the study's figures, each of which must come as a PNG and as a PDF."""
    names = figure_names(study)
    pngs = [name.removesuffix(".png") for name in names if name.endswith(".png")]
    pdfs = [name.removesuffix(".pdf") for name in names if name.endswith(".pdf")]
    assert pngs == pdfs
    return pngs

"""The stored patterns and a few cues, as they were read, so that a misread file shows at once."""

import math
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.analysis import metadata
from adnn.base.errors import InputError
from adnn.figures import style
from adnn.figures.arguments import pick
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.selection import At, first_trial, outline_of, select
from adnn.figures.text import axis_symbol, entry_name, plain, short, value_text

_COLUMNS = 8
_MOST_PATTERNS = 24
_MOST_CUES = 4  # of each kind
# Lengths are in units of a picture's longer side.
_GAP = 0.22  # between two pictures
_CAPTION = 0.36
_HEADING = 0.3
_INCHES_PER_UNIT = 0.8
Tile = tuple[str, np.ndarray]  # a caption and its picture


def picture(run: xr.Dataset, pixels: xr.DataArray) -> np.ndarray:
    """Pixels over `neuron` as (..., rows, columns) of the run's patterns, without any padding."""
    sizes = {**run.attrs, **run.coords}  # An orbit that was run by hand has them as attributes.
    rows = int(np.max(sizes["rows"]))
    columns = int(np.max(sizes["columns"]))
    neurons = np.arange(rows * columns)
    if "neuron" not in pixels.dims or not np.isin(neurons, pixels["neuron"]).all():
        raise InputError("this figure shows whole patterns; do not select along 'neuron'")
    ordered = pixels.sel(neuron=neurons).transpose(..., "neuron")
    return ordered.values.reshape(*ordered.shape[:-1], rows, columns)


def stored_patterns(run: xr.Dataset, at: At) -> xr.DataArray:
    """(pattern, neuron): those that `at` names, or all, without the padding of a smaller set."""
    if "pattern" not in run.coords:
        raise InputError("the coordinate 'pattern' is gone; select without drop=True")
    stored = run["stored"]
    if "pattern" not in stored.dims:
        stored = stored.expand_dims(pattern=run["pattern"].values)
    if "pattern" in at:
        stored = stored.isel(pattern=pick("pattern", stored["pattern"].values, at["pattern"]))
    return stored.load().dropna("pattern", how="all")


def _example_cues(runs: xr.Dataset, cue_axes: list[str]) -> Iterator[dict[str, int]]:
    """Where the cues to show are: their positions along `stimulus` and each distortion's axis.

    They are the first few that were given or are untrained, at the mildest distortion, and the
    first stored pattern at the mildest, middle and strongest value of each distortion.
    """
    kinds = runs["kind"].values
    mildest = {axis: int(np.argmin(np.abs(runs[axis].values))) for axis in cue_axes}
    for kind in ("cue", "untrained"):
        for stimulus in np.flatnonzero(kinds == kind)[:_MOST_CUES]:
            yield {**mildest, "stimulus": stimulus}
    if "stored" not in kinds:
        return
    first_stored = {**mildest, "stimulus": list(kinds).index("stored")}
    yield first_stored
    for axis in cue_axes:
        order = np.argsort(np.abs(runs[axis].values)).tolist()
        middle, strongest = order[len(order) // 2], order[-1]
        for level in dict.fromkeys([middle, strongest]):
            if level != mildest[axis]:
                yield {**first_stored, axis: level}


def _cue_tiles(runs: xr.Dataset, cue_axes: list[str]) -> Iterator[Tile]:
    for index in _example_cues(runs, cue_axes):
        run = runs.isel(index)
        pixels = picture(run, run["cue"])
        details = [
            f"{axis_symbol(run[axis])} {value_text(run[axis].item())}"
            for axis in metadata.axes(run)
            if metadata.role(run, axis) == "cue" and not run[axis].ndim and run[axis].item()
        ]
        kind = run["kind"].item()
        if kind == "cue":
            details.insert(0, f"for {short(run['target'].item())}")
        elif kind == "untrained":
            details.insert(0, "untrained")
        # A cue with no details is a stored pattern, which is shown already.
        if details and not np.isnan(pixels).any():
            yield f"{short(run['stimulus'].item())}\n{', '.join(details)}", pixels


def _place(axes: Axes, groups: dict[str, list[Tile]], aspect: float) -> tuple[float, float]:
    """All pictures go on one pair of axes, which is quick. Return the width and height used."""
    tile_width, tile_height = np.array([1, aspect]) / max(1, aspect)
    captions = [caption for tiles in groups.values() for caption, _ in tiles]
    longest_line = max(len(line) for caption in captions for line in caption.split("\n"))
    column_width = max(1 + _GAP, 0.075 * longest_line)
    row_height = tile_height + _CAPTION + 0.1
    columns_that_fit = int(_COLUMNS * (1 + _GAP) / column_width)
    columns = min(columns_that_fit, max(map(len, groups.values())))
    top = 0.0
    for heading, tiles in groups.items():
        axes.text(0, top, heading, va="top")
        top += _HEADING
        for number, (caption, pixels) in enumerate(tiles):
            row, column = divmod(number, columns)
            x = column * column_width
            y = top + row * row_height
            style.tile(axes, pixels, x, y, tile_width)
            axes.text(x, y + tile_height + 0.04, caption, va="top", fontsize=7)
        top += math.ceil(len(tiles) / columns) * row_height
    width = max(columns * column_width, 5.0)
    axes.set(xlim=(-0.05, width), ylim=(top, 0))
    axes.set_axis_off()
    return width, top


@style.styled()
def draw_patterns(runs: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw the stored patterns and a few cues, as the network was given them. 1 is white.

    Args:
        runs: A result with stored patterns.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.patterns(adnn.sweep("numerals", noise=0.15))
    """
    swept = outline_of(runs, "stored").swept
    cue_axes = [axis for axis in swept if metadata.role(runs, axis) == "cue"]
    point = first_trial(select(runs, at, "stored", shown=cue_axes, pool_starts=False).first)
    every = stored_patterns(point, at or {})
    count = len(every)
    pictures = picture(point, every[:_MOST_PATTERNS])
    stored = list(zip(map(short, every["pattern"].values), pictures, strict=False))
    rows, columns = pictures.shape[1:]
    which = f"the first {len(stored)} of {count:,}" if count > len(stored) else f"{count}"
    noun = "pattern" if count == 1 else "patterns"
    groups = {f"{which} stored {noun} of {rows} × {columns} pixels": stored}
    if "cue" in point and "kind" in point.coords and (cues := list(_cue_tiles(point, cue_axes))):
        groups["cues"] = cues
    grid = PanelGrid([Panel("", None)] if stored else [], ax)
    for axes, _ in grid:
        width, height = _place(axes, groups, aspect=rows / columns)
        if grid.owns_figure:
            grid.figure.set_size_inches(
                _INCHES_PER_UNIT * width + 0.2, _INCHES_PER_UNIT * height + 0.4
            )
    held = [entry_name(point[axis]) for axis in ("trial", *swept) if axis in runs["stored"].dims]
    drawn = f"The set that was drawn for {', '.join(held)}." if held else ""
    caption = "The stored patterns and a few cues, as they were read. A pixel of 1 is white."
    return grid.finish(caption, drawn, plain(runs.attrs.get("note", "")))

"""The stored patterns and a few cues, as they were read, so that a misread file shows at once."""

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

_COLUMNS, _MOST_PATTERNS, _MOST_CUES = 8, 24, 4  # The last is per kind.
_GAP, _CAPTION, _HEADING = 0.22, 0.36, 0.3  # In widths of a picture.
_INCHES = 0.8
Tile = tuple[str, np.ndarray]


def picture(run: xr.Dataset, pixels: xr.DataArray) -> np.ndarray:
    """Pixels over `neuron` as (..., rows, columns) of the run's patterns, without any padding."""
    sizes = {**run.attrs, **run.coords}  # An orbit that was run by hand has them as attributes.
    rows, columns = int(np.max(sizes["rows"])), int(np.max(sizes["columns"]))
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


def _cues(runs: xr.Dataset, cue_axes: list[str]) -> Iterator[Tile]:
    """The first few that were given, and one stored pattern under each kind of distortion."""
    kinds = runs["kind"].values
    mildest = {axis: int(np.argmin(np.abs(runs[axis].values))) for axis in cue_axes}

    def tile(stimulus: int, **levels: int) -> Iterator[Tile]:
        one = runs.isel({**mildest, **levels, "stimulus": stimulus})
        pixels = picture(one, one["cue"])
        damage = [
            f"{axis_symbol(one[axis])} {value_text(one[axis].item())}"
            for axis in metadata.axes(one)
            if metadata.role(one, axis) == "cue" and not one[axis].ndim and one[axis].item()
        ]
        kind, target = one["kind"].item(), one["target"].item()
        role = {"cue": [f"for {short(target)}"], "untrained": ["untrained"]}.get(kind, [])
        if (damage or kind != "stored") and not np.isnan(pixels).any():
            yield "\n".join([short(one["stimulus"].item()), ", ".join(role + damage)]), pixels

    for kind in ("cue", "untrained"):
        for stimulus in np.flatnonzero(kinds == kind)[:_MOST_CUES]:
            yield from tile(stimulus)
    for stimulus in np.flatnonzero(kinds == "stored")[:1]:
        yield from tile(stimulus)
        for axis in cue_axes:
            order = np.argsort(np.abs(runs[axis].values))
            for level in dict.fromkeys(order[[len(order) // 2, -1]].tolist()):
                if level != mildest[axis]:
                    yield from tile(stimulus, **{axis: level})


def _place(axes: Axes, groups: dict[str, list[Tile]], aspect: float) -> tuple[float, float]:
    """All pictures go on one pair of axes, which is quick. Return the width and height used."""
    size = np.array([1, aspect]) / max(1, aspect)
    longest = max(
        len(line) for tiles in groups.values() for t, _ in tiles for line in t.split("\n")
    )
    pitch = max(1 + _GAP, 0.075 * longest)
    columns = min(int(_COLUMNS * (1 + _GAP) / pitch), max(map(len, groups.values())))
    top = 0.0
    for heading, tiles in groups.items():
        axes.text(0, top, heading, va="top")
        top += _HEADING
        for number, (name, pixels) in enumerate(tiles):
            x, y = number % columns * pitch, top + number // columns * (size[1] + _CAPTION + 0.1)
            style.tile(axes, pixels, x, y, size[0])
            axes.text(x, y + size[1] + 0.04, name, va="top", fontsize=7)
        top += -(-len(tiles) // columns) * (size[1] + _CAPTION + 0.1)
    width = max(columns * pitch, 5.0)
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
    pictures, count = picture(point, every[:_MOST_PATTERNS]), len(every)
    stored = list(zip(map(short, every["pattern"].values), pictures, strict=False))
    shape = pictures.shape[1:]
    which = f"the first {len(stored)} of {count:,}" if count > len(stored) else f"{count}"
    heading = f"{which} stored pattern{'s' * (count != 1)} of {shape[0]} × {shape[1]} pixels"
    groups = {heading: stored}
    if "cue" in point and "kind" in point.coords and (cues := list(_cues(point, cue_axes))):
        groups["cues"] = cues
    grid = PanelGrid([Panel("", None)] if stored else [], ax)
    for axes, _ in grid:
        width, height = _place(axes, groups, shape[0] / shape[1])
        if grid.owns_figure:
            grid.figure.set_size_inches(_INCHES * width + 0.2, _INCHES * height + 0.4)
    held = [entry_name(point[axis]) for axis in ("trial", *swept) if axis in runs["stored"].dims]
    drawn = f"The set that was drawn for {', '.join(held)}." if held else ""
    caption = "The stored patterns and a few cues, as they were read. A pixel of 1 is white."
    return grid.finish(caption, drawn, plain(runs.attrs.get("note", "")))

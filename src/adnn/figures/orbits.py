"""Single runs in time, from trajectories.nc or from the orbit that `replay` returns."""

import math
from typing import Literal

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from adnn.analysis.metadata import model_of
from adnn.figures import style
from adnn.figures.animation import Clip
from adnn.figures.orbit_panels import (
    entries_of,
    entries_per_step,
    has_output,
    is_continuous,
    orbit_panels,
    own_dims,
    variable_to_draw,
)
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.patterns import picture, stored_patterns
from adnn.figures.selection import At, outline_of
from adnn.figures.text import short, symbol, untypeset

_MOST_ROWS = 1024  # of a raster
_MOST_TICKS = 6  # that name a raster's rows
_MOST_SERIES = 5  # entries that get a line
_MOST_PATTERNS = 16  # that get a lane
_MOST_CLIPS = 3
_MOST_FRAMES = 40  # of a clip
_MOST_CLIP_PIXELS = 2**20  # in all its frames together
# A distance, as a share of the pixels, that is marked; and its label, colour and marker.
_EXACT = {0: ("the pattern", style.RED, "o"), 1: ("its negative", style.INK, "s")}


def _panels_with_values(orbits: xr.Dataset, needed: str, at: At) -> tuple[list[Panel], list[str]]:
    """`orbit_panels` without the runs that have diverged or that lack the variable."""
    panels, notes = orbit_panels(orbits, needed, at)
    kept, empty = [], []
    for panel in panels:
        if panel.data[needed].isnull().all():
            empty.append(panel.title)
        else:
            kept.append(panel)
    if empty:
        notes = [f"There is no value for {'; '.join(empty)}.", *notes]
    return kept, notes


def _time_label(orbits: xr.Dataset | xr.DataArray) -> str:
    return "time" if is_continuous(orbits) else "step"


def _frames(run: xr.Dataset) -> np.ndarray:
    """The thresholded output, over (time, rows, columns)."""
    model = model_of(run) if "model" in run.coords else run.attrs
    return picture(run, run["x"]) > model.get("threshold", 0.5)


def _entry_word(dims: list[str]) -> str:
    return dims[0] if dims in (["neuron"], ["pattern"]) else "entry"


def _chosen_entries(run: xr.Dataset, name: str, at: At, most: int) -> tuple[xr.DataArray, str]:
    """The values over (entry, time) of at most so many of the entries in `at`, and a note."""
    values = entries_of(run, name, at)
    every = math.ceil(values.sizes["entry"] / most)
    values = values.isel(entry=slice(None, None, every)).dropna("entry", how="all")
    note = f"One {_entry_word(own_dims(run, name))} in {every} is drawn." if every > 1 else ""
    return values, note


def _row_places(values: xr.DataArray) -> np.ndarray:
    """Where a raster's rows lie: at their entries' numbers, or else one after another."""
    labels = values["entry"].values
    return labels if labels.dtype.kind in "iuf" else np.arange(len(labels))


def _raster_norm(panels: list[xr.DataArray], is_output: bool) -> Normalize:
    """One scale for all panels: 0 to 1 for an output that stays there, or else the whole range."""
    finite = np.concatenate([[], *(one.values[np.isfinite(one.values)] for one in panels)])
    if not len(finite) or (is_output and finite.min() >= 0 and finite.max() <= 1):
        return Normalize(0, 1)
    return Normalize(finite.min(), finite.max())


@style.styled()
def draw_raster(
    orbits: xr.Dataset, raster: str | None = None, *, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw a space-time picture: every neuron's output, or the state variable that `raster` names.

    A model without an output shows its first state variable, and a single neuron is drawn as a
    line. It shows the first 500 steps, or 10,000 of a flow, of the first trial and for the first
    stimulus of each kind.

    Args:
        orbits: An orbit, or a result with trajectories.
        raster: A state variable to draw in place of the output.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> orbit = adnn.Network("adachi").run("p4", steps=100)
        >>> figure = adnn.plot.raster(orbit, "xi", at={"time": slice(1, 50)})
    """
    name = variable_to_draw(orbits, "raster", raster)
    at = at or {}
    if entries_per_step(orbits, name) == 1:
        return draw_series(orbits, name, at=at, ax=ax)
    runs, notes = _panels_with_values(orbits, name, at)
    word = _entry_word(own_dims(orbits, name))
    panels = []
    for run in runs:
        values, thinned = _chosen_entries(run.data, name, at, _MOST_ROWS)
        panels.append(Panel(run.title, values))
        if thinned not in notes:
            notes = [*notes, thinned]
    size = (6.4, 1.7) if len(panels) > 1 else (5.2, 2.4)
    grid = PanelGrid(panels, ax, size, share="x", columns=1)
    is_output = name == "x" and has_output(orbits)
    norm = _raster_norm([values for _, values in grid], is_output)
    # A value that is not finite would otherwise be left white, like an output of 1.
    colours = mpl.colormaps["gray" if is_output else "viridis"].with_extremes(bad=style.RED)
    for axes, values in grid:
        if not np.isfinite(values).all():
            grid.legend_colours({"diverged or missing": style.RED})
        look = {"cmap": colours, "norm": norm, "rasterized": True}
        places = values["time"].values, _row_places(values)
        mesh = axes.pcolormesh(*places, values.values, shading="nearest", **look)  # type: ignore[arg-type]
        axes.set(xlabel=_time_label(values), ylabel=word)
        whole_numbers: Literal["y", "both"] = "y" if is_continuous(values) else "both"
        axes.locator_params(whole_numbers, integer=True, steps=[1, 2, 5, 10])
        if values["entry"].dtype.kind not in "iuf":
            rows = range(0, len(values), math.ceil(len(values) / _MOST_TICKS))
            axes.set_yticks(rows, [short(values["entry"].values[row]) for row in rows])
        axes.yaxis.set_inverted(True)
        axes.spines[:].set_visible(True)
    what = f"output {symbol('x')}" if is_output else symbol(name)
    if panels:
        grid.colour_bar(mesh, what)
    caption = f"Every neuron's {what} in time. A sheet of neurons is read row by row."
    if word != "neuron":
        caption = f"Every entry of {what} in time."
    return grid.finish(caption, *notes)


@style.styled()
def draw_series(
    orbits: xr.Dataset, series: str | None = None, *, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw an observable in time, or a state variable or the output of a few neurons.

    The variable and the runs are chosen as for `raster`.

    Args:
        orbits: An orbit, or a result with trajectories.
        series: An observable, a state variable or "x".
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> orbit = adnn.Network("adachi").run("p4", steps=100)
        >>> figure = adnn.plot.series(orbit, "eta", at={"neuron": [0, 1]})
    """
    name = variable_to_draw(orbits, "series", series)
    at = at or {}
    panels, notes = _panels_with_values(orbits, name, at)
    grid = PanelGrid(panels, ax, (6.6, 1.5), share="x", columns=1)
    label = symbol(name.removesuffix("_trace"))
    thinned = ""
    for axes, run in grid:
        values, thinned = _chosen_entries(run, name, at, _MOST_SERIES)
        lines = axes.plot(values["time"], values.T, linewidth=0.7)
        if len(lines) > 1:
            word = _entry_word(own_dims(run, name))
            for line, entry in zip(lines, values["entry"].values, strict=True):
                grid.legend_line(f"{word} {short(entry)}", color=line.get_color())
        axes.set(xlabel=_time_label(run), ylabel=label, xmargin=0.005)
    return grid.finish(f"The value of {label} in time.", *notes, thinned)


def _distances(run: xr.Dataset, at: At) -> xr.DataArray:
    """The share of the pixels that differ from each pattern, over (pattern, time).

    Of many patterns it keeps those to which, or to whose negative, the run comes nearest.
    """
    stored = stored_patterns(run, at)
    frames = np.where(_frames(run), 1.0, -1.0).reshape(run.sizes["time"], -1)
    signs = 2.0 * picture(run, stored).reshape(len(stored), -1) - 1
    overlap = signs @ frames.T  # the pixels that agree, less those that differ
    best_overlap = np.abs(overlap).max(axis=1)
    nearest = np.sort(np.argsort(-best_overlap, kind="stable")[:_MOST_PATTERNS])
    pixels = frames.shape[1]
    share = (pixels - overlap[nearest]) / 2 / pixels
    share[:, run["x"].isnull().all("neuron").values] = np.nan  # after the run has diverged
    coords = {"pattern": stored["pattern"].values[nearest], "time": run["time"].values}
    return xr.DataArray(share, coords)


def _draw_lanes(grid: PanelGrid, axes: Axes, distances: xr.DataArray) -> None:
    """Each pattern's distance in a lane of height 1, with the first at the top."""
    time = distances["time"].values
    floors = -1.25 * np.arange(len(distances))
    for floor, share in zip(floors, distances.values, strict=True):
        axes.axhspan(floor, floor + 1, color="#f1f1f1", linewidth=0)
        axes.plot(time, floor + share, color=style.BLUE, linewidth=0.6)
        for end, (label, colour, marker) in _EXACT.items():
            if (found := share == end).any():
                axes.plot(time[found], floor + share[found], marker, color=colour, markersize=2)
                grid.legend_line(label, color=colour, marker=marker, linestyle="", markersize=4)
    axes.set_yticks(floors + 0.5, [short(name) for name in distances["pattern"].values])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set(xlabel=_time_label(distances), ylabel="distance to", xmargin=0.005)


@style.styled()
def draw_distances(orbits: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw the output's Hamming distance to each stored pattern in time, each in its own lane.

    Args:
        orbits: An orbit, or a result with trajectories.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", stimuli=["p4"], steps=100, trajectories=True)
        >>> figure = adnn.plot.distances(runs)
    """
    at = at or {}
    outline_of(orbits, "stored")  # It refuses a result without patterns.
    panels, notes = _panels_with_values(orbits, variable_to_draw(orbits, "distances", "x"), at)
    panels = [panel._replace(data=_distances(panel.data, at)) for panel in panels]
    lanes = max((len(panel.data) for panel in panels), default=1)
    grid = PanelGrid(panels, ax, (6.6, 0.4 + 0.45 * lanes), share="x", columns=1)
    for axes, distances in grid:
        _draw_lanes(grid, axes, distances)
    notes.insert(0, "Each lane runs from 0 at its foot to all pixels at its top.")
    if lanes == _MOST_PATTERNS and orbits.sizes["pattern"] > lanes:
        notes.append(f"The {lanes} patterns that each run comes nearest are drawn.")
    return grid.finish("The output's Hamming distance to each stored pattern in time.", *notes)


def draw_energy(orbits: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw the model's energy in time, from the trajectories of a study that measures it.

    Args:
        orbits: A result with trajectories and the measure `energy`.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", steps=100, measures=["energy"], trajectories=True)
        >>> figure = adnn.plot.energy(runs)
    """
    return draw_series(orbits, "energy", at=at, ax=ax)


def clips(orbits: xr.Dataset) -> list[Clip]:
    """The first frames of the first few runs that the other figures show."""
    panels, _ = orbit_panels(orbits, "x", {})
    found = []
    for name, run, _ in panels[:_MOST_CLIPS]:
        steps = int(np.clip(_MOST_CLIP_PIXELS // run.sizes["neuron"], 2, _MOST_FRAMES))
        frames = _frames(run.isel(time=slice(steps)))
        has_cue = "cue" in run and run["kind"].item() != "rest"
        cue = picture(run, run["cue"]) if has_cue else None
        target_name = run["target"].item()
        target = picture(run, run["stored"].sel(pattern=target_name)) if target_name else None
        if run["x"].isnull().any():
            name += ", diverged"
        first_step = round(run["time"][0].item() / model_of(run).get("dt", 1))
        found.append(Clip(untypeset(name), frames, cue, target, target_name, first_step))
    return found

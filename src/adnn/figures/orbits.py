"""Single runs in time, from trajectories.nc or from the orbit that `replay` returns."""

import numpy as np
import xarray as xr
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from adnn.analysis.metadata import model_of
from adnn.base.errors import InputError, suggest
from adnn.figures import style
from adnn.figures.animation import Clip
from adnn.figures.arguments import pick
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.patterns import picture, stored_patterns
from adnn.figures.selection import At, first_trial, outline_of, select
from adnn.figures.text import short, symbol, untypeset

_SOURCE = "trajectories.nc or an orbit from adnn.replay"
_STEPS = 500  # unless `at` gives a time
_MOST_VALUES = 2**24  # steps times neurons, in one panel
_MOST_ROWS = 1024  # of a raster
_MOST_PATTERNS, _MOST_SERIES = 16, 5
_FRAMES, _MOST_CLIPS, _MOST_FILM_PIXELS = 40, 3, 2**20


def _runs(orbits: xr.Dataset, needed: str, at: At) -> tuple[list[Panel], list[str]]:
    """A panel for the first trial of each variant and kind of cue, and the figure's notes."""
    selection = select(orbits, at, needed, pool_starts=False)
    times, notes = np.sort(orbits["time"].values), selection.notes
    if "time" in at:
        times = times[pick("time", times, at["time"])]
    most = max(2, _MOST_VALUES // orbits.sizes.get("neuron", 1))
    most = most if "time" in at else min(most, _STEPS)
    if orbits.sizes.get("trial", 1) > 1:
        notes = [f"Trial {selection.first['trial'].values[0]}.", *notes]
    if len(times) > most:
        notes = [f"The first {most:,} of {len(times):,} steps.", *notes]
    panels = [
        Panel(name, first_trial(runs).sel(time=times[:most]))
        for name, runs, _ in selection.by_stimulus()
    ]
    return panels, notes


def _measured(orbits: xr.Dataset, needed: str, at: At) -> tuple[list[Panel], list[str]]:
    """The same without the runs that have no value, having diverged or lacking the variable."""
    panels, notes = _runs(orbits, needed, at)
    if empty := [panel.title for panel in panels if panel.data[needed].isnull().all()]:
        notes = [f"There is no value for {'; '.join(empty)}.", *notes]
    return [panel for panel in panels if panel.title not in empty], notes


def _frames(run: xr.Dataset) -> np.ndarray:
    """(time, rows, columns)"""
    model = model_of(run) if "model" in run.coords else run.attrs
    return picture(run, run["x"]) > model.get("threshold", 0.5)


def _has_output(orbits: xr.Dataset) -> bool:
    """In a model without an output, `x` may be a state variable."""
    return "x" in orbits and "state" not in orbits["x"].attrs.get("long_name", "")


def _in_time(orbits: xr.Dataset, key: str, name: str | None) -> str:
    """The variable that is asked for: by default the output, or else the first state variable."""
    traced = [str(n) for n, v in getattr(orbits, "data_vars", {}).items() if "time" in v.dims]
    if not traced:
        raise InputError(f"this figure needs variables over time, as in {_SOURCE}")
    name = name or ("x" if _has_output(orbits) else traced[0])
    # `adnn.sweep` returns one Dataset, in which an observable's own name is that of its mean.
    name = f"{name}_trace" if f"{name}_trace" in traced else name
    if name not in traced:
        raise InputError(f"{key}: there is no '{name}' over time; {suggest(name, traced)}")
    return name


def _chosen_neurons(values: xr.DataArray, at: At, most: int) -> tuple[xr.DataArray, str]:
    """(neuron, time), for those that `at` names, thinned to at most so many; and a note."""
    if "neuron" not in values.dims:
        values = values.expand_dims("neuron")
    elif "neuron" in at:
        values = values.isel(neuron=pick("neuron", values["neuron"].values, at["neuron"]))
    values = values.sortby("neuron") if "neuron" in values.coords else values
    every = -(-values.sizes["neuron"] // most)
    values = values.isel(neuron=slice(None, None, every)).dropna("neuron", how="all")
    return values.transpose("neuron", "time"), f"One neuron in {every} is drawn." * (every > 1)


@style.styled()
def draw_raster(
    orbits: xr.Dataset, raster: str | None = None, *, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw a space-time picture: every neuron's output, or the state variable that `raster` names.

    A model without an output shows its first state variable, and a single neuron is drawn as a
    line. It shows the first 500 steps of the first trial, for the first stimulus of each kind.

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
    name, at = _in_time(orbits, "raster", raster), at or {}
    if orbits[name].sizes.get("neuron", 1) == 1:
        return draw_series(orbits, name, at=at, ax=ax)
    panels, notes = _measured(orbits, name, at)
    chosen = [_chosen_neurons(panel.data[name], at, _MOST_ROWS) for panel in panels]
    panels = [Panel(panel.title, values) for panel, (values, _) in zip(panels, chosen, strict=True)]
    grid = PanelGrid(panels, ax, (6.4, 1.7) if len(panels) > 1 else (5.2, 2.4), "x", columns=1)
    finite = np.concatenate([[], *(v.values[np.isfinite(v.values)] for _, v in grid)])
    is_output = name == "x" and _has_output(orbits)
    within_one = not len(finite) or (is_output and finite.min() >= 0 and finite.max() <= 1)
    norm = Normalize(0, 1) if within_one else Normalize(finite.min(), finite.max())
    for axes, values in grid:
        look = {"cmap": "gray" if is_output else "viridis", "norm": norm, "rasterized": True}
        places = values["time"].values, values["neuron"].values
        mesh = axes.pcolormesh(*places, values.values, shading="nearest", **look)  # type: ignore[arg-type]
        axes.set(xlabel="step", ylabel="neuron")
        axes.locator_params(integer=True, steps=[1, 2, 5, 10])
        axes.yaxis.set_inverted(True)
        axes.spines[:].set_visible(True)
    what = f"output {symbol('x')}" if is_output else symbol(name)
    if panels:
        grid.colour_bar(mesh, what)
    caption = f"Every neuron's {what} in time. A sheet of neurons is read row by row."
    return grid.finish(caption, *notes, *dict.fromkeys(note for _, note in chosen))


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
    name, at = _in_time(orbits, "series", series), at or {}
    panels, notes = _measured(orbits, name, at)
    grid = PanelGrid(panels, ax, (6.6, 1.5), "x", columns=1)
    label, thinned = symbol(name.removesuffix("_trace")), ""
    for axes, run in grid:
        values, thinned = _chosen_neurons(run[name], at, _MOST_SERIES)
        lines = axes.plot(values["time"], values.T, linewidth=0.7)
        for line, neuron in zip(lines, values["neuron"].values, strict=True):
            grid.legend_line(f"neuron {neuron}" * (len(lines) > 1), color=line.get_color())
        axes.set(xlabel="step", ylabel=label, xmargin=0.005)
    return grid.finish(f"The value of {label} in time.", *notes, thinned)


def _distances(run: xr.Dataset, at: At) -> xr.DataArray:
    """(pattern, time), for the patterns that `at` names, or those that the run comes nearest."""
    stored = stored_patterns(run, at)
    frames = np.where(_frames(run), 1.0, -1.0).reshape(run.sizes["time"], -1)
    signs = 2.0 * picture(run, stored).reshape(len(stored), -1) - 1
    overlap = signs @ frames.T
    nearest = np.sort(np.argsort(-np.abs(overlap).max(axis=1), kind="stable")[:_MOST_PATTERNS])
    distance = (frames.shape[1] - overlap) / 2
    distance[:, run["x"].isnull().all("neuron").values] = np.nan  # after the run has diverged
    coords = {"pattern": stored["pattern"].values[nearest], "time": run["time"].values}
    return xr.DataArray(distance[nearest], coords, attrs={"neurons": frames.shape[1]})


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
    outline_of(orbits, "stored")
    panels, notes = _measured(orbits, _in_time(orbits, "distances", "x"), at)
    panels = [panel._replace(data=_distances(panel.data, at)) for panel in panels]
    lanes = max((len(panel.data) for panel in panels), default=1)
    grid = PanelGrid(panels, ax, (6.6, 0.4 + 0.45 * lanes), share="x", columns=1)
    marks = {0: ("the pattern", style.RED, "o"), 1: ("its negative", style.INK, "s")}
    for axes, distances in grid:
        time, floors = distances["time"].values, -1.25 * np.arange(len(distances))
        for floor, share in zip(floors, distances.values / distances.neurons, strict=True):
            axes.axhspan(floor, floor + 1, color="#f1f1f1", linewidth=0)
            axes.plot(time, floor + share, color=style.BLUE, linewidth=0.6)
            for end, (label, colour, marker) in marks.items():
                if (found := share == end).any():
                    axes.plot(time[found], floor + share[found], marker, color=colour, markersize=2)
                    grid.legend_line(label, color=colour, marker=marker, linestyle="", markersize=4)
        axes.set_yticks(floors + 0.5, [short(name) for name in distances["pattern"].values])
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.set(xlabel="step", ylabel="distance to", xmargin=0.005)
    notes.insert(0, "Each lane runs from 0 at its foot to all pixels at its top.")
    if lanes == _MOST_PATTERNS < orbits.sizes["pattern"]:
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
    panels, _ = _runs(orbits, "x", {})
    found = []
    for name, run, _ in panels[:_MOST_CLIPS]:
        steps = int(np.clip(_MOST_FILM_PIXELS // run.sizes["neuron"], 2, _FRAMES))
        frames, target = _frames(run.isel(time=slice(steps))), run["target"].item()
        shown = "cue" in run and run["kind"].item() != "rest"
        cue = picture(run, run["cue"]) if shown else None
        wanted = picture(run, run["stored"].sel(pattern=target)) if target else None
        name += ", diverged" * bool(run["x"].isnull().any())
        found.append(Clip(untypeset(name), frames, cue, wanted, target, int(run["time"][0])))
    return found

"""Pictures of an attractor: one number of the state against another, or against its next value."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.analysis.metadata import model_of
from adnn.figures import style
from adnn.figures.arguments import PHASE_STEPS, check_entry_number, name_and_entry
from adnn.figures.orbit_panels import (
    entries_of,
    is_continuous,
    orbit_panels,
    variable_to_draw,
)
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.selection import At
from adnn.figures.text import symbol

_LARGEST = 1e150  # The margins around greater values could overflow.
_ROUNDING = 1e-9  # A spread below this share of the values is drawn as a point.
_FEW_POINTS = 100  # So few different ones are drawn large, or a cycle would hardly show.


class _Series(NamedTuple):
    label: str
    values: np.ndarray


class _Portrait(NamedTuple):
    across: _Series
    up: _Series
    is_return_map: bool = False

    @property
    def finite(self) -> np.ndarray:
        """Which points can be drawn."""
        return np.isfinite(self.across.values) & np.isfinite(self.up.values)


def _state_names(run: xr.Dataset) -> list[str]:
    declared = run.attrs.get("state", "").split()  # as an orbit has them
    if "model" in run.coords:
        declared = model_of(run)["state"]
    return [name for name in declared if name in run] or [variable_to_draw(run, "x", None)]


def _usual_names(run: xr.Dataset, at: At) -> list[str]:
    """The first two state variables, or two entries of the only one, or else that one alone."""
    first, *others = _state_names(run)
    if others:
        return [first, others[0]]
    entries = _numbered(run, first, at)["entry"].values
    return [first] if len(entries) < 2 else [f"{first}[{entry}]" for entry in entries[:2]]


def _numbered(run: xr.Dataset, name: str, at: At) -> xr.DataArray:
    """`entries_of`, with whole numbers as labels. Those of a matrix are counted row by row."""
    chosen = entries_of(run, name, at)
    if chosen["entry"].dtype.kind not in "iu":
        numbers = entries_of(run, name, {}).indexes["entry"].get_indexer(chosen.indexes["entry"])
        chosen = xr.DataArray(chosen.values, {"entry": numbers}, chosen.dims)
    # A smaller network of the same study lacks some entries.
    return chosen.dropna("entry", how="all") if chosen.count() else chosen


def _series(run: xr.Dataset, key: str, given: str, at: At) -> _Series:
    """A variable's entry: the one in brackets, or else the first that `at` leaves."""
    name, entry = name_and_entry(given)
    name = variable_to_draw(run, key, name)
    entries = _numbered(run, name, {})
    numbers = entries["entry"].values.tolist()
    if entry is None:
        entry = int(_numbered(run, name, at)["entry"][0])
    check_entry_number(key, given, entry, numbers)
    values = entries.values[numbers.index(entry)]
    label = symbol(name.removesuffix("_trace"))
    if numbers != [0]:
        label = f"{label}[{entry}]"
    return _Series(label, np.where(np.abs(values) < _LARGEST, values, np.nan))


def _maxima(values: np.ndarray) -> np.ndarray:
    """Each is the top of the parabola through a peak of the steps and its two neighbours."""
    before, here, after = values[:-2], values[1:-1], values[2:]
    bend = 2 * here - before - after
    is_peak = (here > before) & (here >= after) & (bend > 1e-14 * np.abs(here))  # past rounding
    return here[is_peak] + (after - before)[is_peak] ** 2 / (8 * bend[is_peak])


def _portrait(run: xr.Dataset, given: dict[str, str], at: At) -> _Portrait:
    names = given or dict(zip("xy", _usual_names(run, at), strict=False))
    first, *second = (_series(run, key, name, at) for key, name in names.items())
    if second:
        return _Portrait(first, second[0])
    if is_continuous(run):
        values = _maxima(first.values)
        labels = f"maximum of {first.label}", f"next maximum of {first.label}"
    else:
        values = first.values
        labels = f"{first.label} at one step", f"{first.label} at the next step"
    return _Portrait(_Series(labels[0], values[:-1]), _Series(labels[1], values[1:]), True)


def _without_rounding(values: np.ndarray) -> np.ndarray:
    """Otherwise the axes would magnify the last digits of a fixed point into a cloud."""
    is_constant = np.ptp(values) <= _ROUNDING * np.abs(values).max()
    return np.full_like(values, values[-1]) if is_constant else values


def _draw(axes: Axes, portrait: _Portrait, as_line: bool) -> None:
    sides = portrait.across, portrait.up
    points = np.array([_without_rounding(side.values[portrait.finite]) for side in sides])
    spans = np.ptp(points, axis=1, keepdims=True)
    pixels = np.round(1000 * (points - points[:, :1]) / np.where(spans > 0, spans, 1))
    different = np.unique(pixels, axis=1).shape[1]
    if as_line and different > 1:
        dense = points.shape[1] > style.MOST_SHAPES
        axes.plot(*points, color=style.BLUE, linewidth=0.4 if dense else 1, rasterized=dense)
    else:
        size = 5 if different <= _FEW_POINTS else max(0.7, 3 * (_FEW_POINTS / different) ** 0.2)
        style.dots(axes, points[0], points[1], size=size, alpha=1, colour=style.BLUE)
    if portrait.is_return_map:
        on_diagonal = (points[0, -1],) * 2
        axes.axline(on_diagonal, slope=1, color=style.GREY, linewidth=0.6, zorder=0)
    axes.set(xlabel=portrait.across.label, ylabel=portrait.up.label)
    axes.locator_params(nbins=6)


@style.styled()
def draw_phase(
    orbits: xr.Dataset,
    x: str | None = None,
    y: str | None = None,
    *,
    at: At | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw an orbit in the plane of two variables, or the return map of one.

    A map's steps are dots, and a flow's are joined by a line. A map's return map has each value
    against the one before it, and a flow's does so with successive maxima (Lorenz, 1963). It shows
    up to 100,000 steps of the first trial, for the first stimulus of each kind.

    Args:
        orbits: An orbit, or a result with trajectories.
        x: A state variable, an observable or the output. "x[1]" is that variable's second entry,
            and a name alone stands for the first entry that `at` leaves. With neither `x` nor `y`,
            the first two state variables are drawn, or the first two entries of the only one.
        y: The vertical one. Leave it out for the return map of `x`.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> orbit = adnn.Network("adachi", "adnn").run(None, steps=500, start="p1")
        >>> figure = adnn.plot.phase(orbit, "eta", "xi", at={"time": slice(101, 500)})
        >>> figure = adnn.plot.phase(orbit, "xi[3]")
    """
    at = at or {}
    given = {key: name for key, name in {"x": x, "y": y}.items() if name is not None}
    runs, notes = orbit_panels(orbits, variable_to_draw(orbits, "x", None), at, PHASE_STEPS)
    panels, empty = [], []
    for run in runs:
        portrait = _portrait(run.data, given, at)
        if not portrait.finite.any():
            empty.append(run.title)
            continue
        panels.append(Panel(run.title, portrait, run.row))
        if not portrait.finite.all():
            notes.append(f"{run.title or 'The run'} diverges, and is drawn up to there.")
    if panels and empty:
        notes.append(f"There is nothing to draw for {'; '.join(empty)}.")

    grid = PanelGrid(panels, ax, (3.2, 2.9), share="")
    is_flow = is_continuous(orbits)
    for axes, portrait in grid:
        _draw(axes, portrait, as_line=is_flow and not portrait.is_return_map)
    caption = "The orbit in the plane of two of its variables."
    if len(given) == 1 or (panels and all(panel.data.is_return_map for panel in panels)):
        value = "maximum" if is_flow else "value"
        caption = f"The return map: each {value} against the one before it, with the diagonal."
    too_few = "has too few maxima" if is_flow else "is too short"
    return grid.finish(caption, *notes, empty=f"the run has diverged or {too_few}")

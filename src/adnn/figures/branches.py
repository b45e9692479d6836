"""Branches of cycles along a parameter, and curves of bifurcations in a plane of two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from adnn.base.errors import InputError, suggest
from adnn.figures import style
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.scales import cell_positions
from adnn.figures.text import plain, symbol

Branches = xr.Dataset | Sequence[xr.Dataset]

# Each kind of bifurcation has a name, a marker on a branch, and a style of line as a curve.
_KINDS: dict[str, tuple[str, str, Any]] = {
    "fold": ("fold", "o", "-"),
    "flip": ("flip", "s", (0, (4, 1.5))),
    "neimark-sacker": ("Neimark-Sacker", "D", (0, (1, 1))),
    "hopf": ("Hopf", "D", (0, (1, 1))),
    "branch": ("branch point", "^", "-"),
}
_BRANCH_COLOURS = [style.PALETTE[index] for index in (0, 1, 2, 4, 9, 5, 3)]
_CURVE_COLOURS = [style.INK, "#cc0000", "#0044cc", "#117733", "#aa4499"]  # one for each period
_MARKER: dict[str, Any] = {"linestyle": "", "color": style.INK, "mfc": "white", "markersize": 4}
_RIM = [withStroke(linewidth=3, foreground="white")]  # It lets a line show on any colour.


def _listed(given: Branches, count: int | None = None) -> tuple[list[xr.Dataset], list[str]]:
    """The branches or the curves, and the parameters that they share: so many, if that is given."""
    found: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    names = [getattr(one, "attrs", {}).get("parameters", "").split() for one in found]
    if not (found and all(names)) or count not in (None, len(names[0])):
        makers = "adnn.bifurcation_curve" if count else "adnn.continuation or bifurcation_curve"
        raise InputError(f"give what {makers} returns, or a list of such Datasets")
    if any(set(own) != set(names[0]) for own in names):
        raise InputError("these follow different parameters; draw them apart")
    if any(one.sizes.get("point", 0) == 0 for one in found):
        raise InputError("there is no line to draw; keep the dimension 'point', with some points")
    return found, names[0]


def curves_over(
    given: Branches | None, x: str | None, y: str | None
) -> tuple[list[xr.Dataset], str | None, str | None]:
    """Any curves to draw over a map, and its two axes, which must be their parameters."""
    if given is None:
        return [], x, y
    curves, names = _listed(given, 2)
    others = [name for name in names if name not in (x, y)]
    x, y = x or others.pop(0), y or others.pop(0)
    if {x, y} != set(names):
        raise InputError(f"curves: they lie over {' and '.join(names)}, and not over {x} and {y}")
    return curves, x, y


def _cycle_name(branch: xr.Dataset) -> str:
    return "equilibrium" if "frequencies" in branch else f"period {int(branch['period'].max())}"


def _colours(branches: list[xr.Dataset], palette: Sequence[Any]) -> dict[str, Any]:
    names = dict.fromkeys(map(_cycle_name, branches))
    return {name: palette[number % len(palette)] for number, name in enumerate(names)}


def _component(branch: xr.Dataset, name: str | None) -> xr.DataArray:
    """(point, phase). A variable's name stands for its first entry."""
    names = branch["component_name"].values.tolist()
    matches = [i for i, own in enumerate(names) if name in (None, own, own.partition("[")[0])]
    if not matches:
        raise InputError(f"y: the state has no '{name}'; {suggest(name, names)}")
    return branch["state"].isel(component=matches[0]).transpose("point", "phase")


def _draw_branch(
    grid: PanelGrid, axes: Axes, branch: xr.Dataset, x: str, y: str | None, colour: Any
) -> None:
    along, values = branch[x].values, _component(branch, y).values
    kinds = branch["bifurcation"].values
    # At a bifurcation the multipliers decide nothing, so a segment's other end does.
    unstable = (branch["stable"].values == 0) & (kinds == "")
    is_dashed = unstable[:-1] | unstable[1:]
    for segments in np.split(np.arange(len(is_dashed)), 1 + np.flatnonzero(np.diff(is_dashed))):
        if len(segments) > 0:
            points = slice(segments[0], segments[-1] + 2)
            line = "--" if is_dashed[segments[0]] else "-"
            axes.plot(along[points], values[points], linestyle=line, color=colour)
    for kind, (name, marker, _) in _KINDS.items():
        if (here := kinds == kind).any():
            look: dict[str, Any] = {**_MARKER, "marker": marker}
            axes.plot(along[here], values[here], zorder=3, **look)
            grid.legend_line(name, **look)


def draw_curves(
    grid: PanelGrid, curves: list[xr.Dataset], x: xr.DataArray | str, y: xr.DataArray | str
) -> None:
    """Draw curves of bifurcations in all panels. On a map, `x` and `y` are its sorted values."""

    def positions(curve: xr.Dataset, axis: xr.DataArray | str) -> np.ndarray:
        if isinstance(axis, str):
            return curve[axis].values
        return cell_positions(axis, curve[axis.name].values)

    colours = _colours(curves, _CURVE_COLOURS)
    for axes, _ in grid:
        for curve in curves:
            axes.autoscale(isinstance(x, str))  # A map keeps its own limits.
            name, _, line = _KINDS[curve.attrs["bifurcation"]]
            look = {"linestyle": line, "color": colours[_cycle_name(curve)], "linewidth": 1.4}
            axes.plot(positions(curve, x), positions(curve, y), path_effects=_RIM, **look)
            grid.legend_line(f"{name}, {_cycle_name(curve)}", **look)


@style.styled()
def draw_branch(branches: Branches, y: str | None = None, *, ax: AxesLike = None) -> Figure:
    """Draw branches of cycles, with their unstable parts dashed and their bifurcations marked.

    Curves of bifurcations are drawn in the plane of their two parameters. To lay them over a sweep,
    give them to `adnn.plot.map` as `curves`.

    Args:
        branches: What `adnn.continuation` or `adnn.bifurcation_curve` returns, or a list of either.
        y: The entry of the state to show, such as "x" or "x[3]"; by default the first. For curves
            it is the parameter on the vertical axis.
        ax: An Axes to draw on, in place of a new figure. It may hold a bifurcation diagram.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> system = adnn.Network(adnn.models.AiharaNeuron, initial={"y": 0}, a=0.5).system()
        >>> figure = adnn.plot.branch(adnn.continuation(system, [0.0], a=(-0.2, 1.2)))
    """
    found, names = _listed(branches)
    grid = PanelGrid([Panel("", None)], ax, (4.4, 2.8))
    axes = grid.axes[0]
    if len(names) == 2:
        if y not in (None, *names):
            raise InputError(f"y: the curves have no parameter '{y}'; {suggest(y, names)}")
        x, y = reversed(names) if y == names[0] else names
        draw_curves(grid, found, x, y)
        axes.set(xlabel=symbol(x), ylabel=symbol(y))
        return grid.finish(f"Curves of bifurcations over {symbol(x)} and {symbol(y)}.")

    (x,) = names
    shown = str(_component(found[0], y)["component_name"].item())
    label = plain(shown) if "[" in shown else symbol(shown)
    colours = _colours(found, _BRANCH_COLOURS)
    for name, colour in colours.items():
        grid.legend_line(name, color=colour)
    grid.legend_line("unstable", color=style.GREY, linestyle="--")
    for branch in found:
        _draw_branch(grid, axes, branch, x, y, colours[_cycle_name(branch)])
    axes.set(xlabel=symbol(x), ylabel=label)
    caption = f"Branches of cycles: {label} at each phase, along {symbol(x)}."
    return grid.finish(caption, _limit_to_bounded_parts(axes, found, x, y))


def _limit_to_bounded_parts(axes: Axes, branches: list[xr.Dataset], x: str, y: str | None) -> str:
    """A branch that runs off would leave all the rest a flat line. Return a note on that."""
    if not any("unbounded" in (one.attrs["first_end"], one.attrs["last_end"]) for one in branches):
        return ""
    usual = []
    for branch in branches:
        # Each point counts by its stretch of the parameter, which is tiny where it runs off.
        values, along = _component(branch, y).values, branch[x].values
        weights = np.abs(np.diff(along, append=along[-1]))[:, None] + np.full_like(values, 1e-300)
        usual += list(np.nanquantile(values, [0.1, 0.9], weights=weights, method="inverted_cdf"))
        usual += list(values[branch["bifurcation"].values != ""].ravel())
    low, high = np.nanmin(usual), np.nanmax(usual)
    margin = (high - low) / 4 or 1
    axes.set_ylim(low - margin, high + margin)
    return "A branch grows without bound, and leaves the figure."

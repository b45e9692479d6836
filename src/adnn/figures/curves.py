"""A variable or a rate along one axis."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.analysis.metadata import is_exponent, spans_decades
from adnn.figures import arguments, style
from adnn.figures.arguments import FEW_VALUES
from adnn.figures.entries import DECADES, faintest, without_faint_end
from adnn.figures.marks import LINE, POSITION, draw_intervals, draw_lines, draw_stacks, line_markers
from adnn.figures.panels import AxesLike, PanelGrid, facets
from adnn.figures.reduction import KIND, has_intervals, no_value, reduce_runs, zero_period_note
from adnn.figures.scales import is_numeric, set_scale
from adnn.figures.selection import At, Selection, outline_of, select
from adnn.figures.text import GROUP, axis_symbol, entry_name


class Comparison(NamedTuple):
    """How a rate is drawn beside the ideal rate."""

    label: str
    colour: str
    linestyle: str  # along an axis of numbers
    marker: str  # along an axis of names


COMPARISONS = {
    "recognised": Comparison("recognised (the paper's test)", style.INK, ":", "o"),
    "nearest_rule": Comparison("nearest-pattern rule", style.INK, "--", "+"),
    "hopfield": Comparison("Hopfield network", style.GREY, "-.", "x"),
}
BASELINES = ("nearest_rule", "hopfield")
_DRAWN_BESIDE = {"ideal": ("recognised", *BASELINES), "recognised": BASELINES}
OPEN_MARKER = {"linestyle": "", "fillstyle": "none", "markersize": 7, "markeredgewidth": 1}
TRAINED = ("stored", "cue")  # the kinds of cue that stand for a stored pattern
_MOST_LINES = 10


def line_colours(values: xr.DataArray, selection: Selection) -> dict[str, Any]:
    """The name and the colour of the line for each value."""
    if values.name == "variant":
        colours = [variant.colour for variant in selection.variants]
    elif is_numeric(values) and values.size > 3:
        colours = sns.color_palette("viridis", values.size)
    else:
        colours = sns.color_palette(style.PALETTE, values.size)
    return dict(zip(map(entry_name, values), colours, strict=True))


def _spread_apart(axes: Axes, positions: np.ndarray, lines: int, width: float) -> np.ndarray:
    """The positions for one line after another, each shifted so that bars do not hide each other.

    The lines are spread over the share `width` of the smallest gap between positions.
    """
    scale = axes.xaxis.get_transform()
    scaled = scale.transform(positions)
    gap = np.diff(scaled).min() if len(scaled) > 1 else 1
    offsets = np.linspace(-0.5, 0.5, lines + 2)[1:-1, None] * width * gap
    return scale.inverted().transform((scaled + offsets).ravel())


def draw_panel(
    grid: PanelGrid, axes: Axes, panel: xr.Dataset, value: str, x: str, by: str, colours: Mapping
) -> pd.DataFrame:
    """Draw a line along `x` for each value of `by`, and return the tidy table of their points."""
    positions = set_scale(axes.xaxis, panel[x])
    joined = is_numeric(panel[x])  # Points at names get no line between them.
    as_points = not joined or len(positions) <= FEW_VALUES  # They have bars in place of a band.
    table = panel.to_dataframe([by, x])
    if not joined:
        width = 0.8
    elif as_points and has_intervals(panel, value):
        width = 0.25
    else:
        width = 0
    table[LINE] = np.repeat(list(colours), len(positions))
    table[POSITION] = _spread_apart(axes, positions, len(colours), width)
    look: dict[str, Any] = {
        "linestyle": "-" if joined else "",
        "markersize": 4.5 if as_points else 3.5,
    }
    # The whole axis shows, also where no run has a value.
    margin = 0 if joined else 0.5
    axes.update_datalim([(positions[0] - margin, 1), (positions[-1] + margin, 1)], updatey=False)
    draw_lines(axes, table, value, colours, **look)
    draw_intervals(axes, table, value, colours, bands=not as_points)
    for name in table[LINE][np.isfinite(table[value])].unique():
        grid.legend_line(name, color=colours[name], marker=line_markers(colours)[name], **look)
    return table


def draw_comparisons(
    grid: PanelGrid, axes: Axes, table: pd.DataFrame, names: Sequence[str], colours: Mapping
) -> set[str]:
    """Draw some of COMPARISONS from the table of `draw_panel`, and return those that show."""
    x = table.index.names[1]
    x_values = table.index.get_level_values(x)
    joined = pd.api.types.is_numeric_dtype(x_values) and x_values.nunique() > 1
    drawn = set()
    for name in names:
        label, colour, linestyle, marker = COMPARISONS[name]
        rows, palette = table, colours
        if name == "recognised":
            # It is drawn for cues that have a pattern, and only for lines where it is not `ideal`.
            rows = table.assign(recognised=table[name].where(table[KIND].isin(TRAINED)))
            differs = rows[name].notna() & (rows[name] != rows["ideal"])
            rows = rows[differs.groupby(rows[LINE]).transform("any")]
        elif (table.groupby(level=x)[name].nunique(dropna=False) == 1).all():
            # A baseline that is the same for every line is drawn once, in a colour of its own.
            rows = table.groupby(level=x, sort=False)[[name, POSITION]].mean()
            rows[LINE] = ""
            palette = {"": colour}
        if joined:
            look = {"linestyle": linestyle, "marker": "", "linewidth": 1, "markeredgewidth": 1}
        else:
            look = {**OPEN_MARKER, "marker": marker}
        if rows[name].notna().any():
            draw_lines(axes, rows, name, palette, **look)
            grid.legend_line(label, color=colour, **look)
            drawn.add(name)
    return drawn


def _draw_regimes(grid: PanelGrid, x: str) -> None:
    seen: dict[str, Any] = {}
    for axes, panel in grid:
        shares = panel.to_dataframe().set_index(set_scale(axes.xaxis, panel[x], cells=True))
        bars: dict[str, Any] = {"shrink": 0.8} if len(shares) <= FEW_VALUES else {}
        seen |= draw_stacks(axes, shares, style.regime_colours(panel.data_vars), **bars)
        axes.set_ylim(0, 1)
    grid.legend_colours({name: seen[name] for name in style.REGIME_COLOURS if name in seen})


def _scale_values(axes: Axes, values: xr.DataArray, log: bool) -> None:
    if log:
        # An interval may reach below 0, so the scale follows the values alone.
        axes.set_yscale("log")
        if (least := float(values.min())) < (most := float(values.max())) < np.inf:
            margin = (most / least) ** 0.1
            axes.set_ylim(least / margin, most * margin)
        style.plain_numbers(axes.yaxis)
        marks = style.log_ticks(float(values.min()), float(values.max()))
        axes.yaxis.set(major_locator=marks["ticks"], major_formatter=marks["format"])
    elif values.attrs.get("rate"):
        axes.set_ylim(-0.03, 1.03)
    elif is_exponent(values):
        style.zero_line(axes)


@style.styled()
def draw_curve(
    runs: xr.Dataset,
    curve: str | None = None,
    *,
    x: str | None = None,
    by: str | None = None,
    at: At | None = None,
    statistic: str | None = None,
    log: bool | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw a variable or a rate along an axis, with a panel per kind of cue.

    A rate or a mean has its 95% interval where there is more than one run, and `ideal` and
    `recognised` have both baselines. `regime` is drawn as stacked shares.

    Args:
        runs: A result of a sweep.
        curve: A variable or a rate; by default `ideal`, or `lyapunov` without patterns.
        x: The horizontal axis; by default a measure's own dimension, or the first swept axis.
        by: The axis whose values each get a line; by default `variant`.
        at: The slice to draw, as a dict from an axis to its values.
        statistic: "mean", or "mode" for the most common value, which is the default for `period`.
        log: Whether the scale of the value is logarithmic; by default only that of `power` is.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", stimuli=["p4"], a=[1, 2, 3], k_r=[0.7, 0.8, 0.9])
        >>> figure = adnn.plot.curve(runs, "lyapunov", x="a", by="k_r")
    """
    outline = outline_of(runs)
    curve = curve or outline.default_value
    x = arguments.curve_axis(outline, curve, x, by, at or {})
    selection = select(runs, at, shown=[x, by], every_variant=True)
    compared = [name for name in _DRAWN_BESIDE.get(curve, ()) if name in selection.rates]
    in_decades = log is not False and curve in runs.data_vars and spans_decades(runs[curve])
    log = bool(log) and not in_decades  # That scale has a place for 0 too.
    reduced = reduce_runs(selection, curve, statistic, log, also=compared)
    table, decade_notes = reduced.table, []
    if in_decades and (floor := faintest(table[curve])):
        if x in arguments.own_dims(outline, curve):
            table, note = without_faint_end(table, curve, x)
            decade_notes.append(note)
        if (table[curve] < floor).any():
            decade_notes.append(f"Lesser values are drawn {DECADES} decades below the greatest.")
        table, log = table.assign({curve: table[curve].clip(floor, keep_attrs=True)}), True
    along = reduced.dim(x)
    by = reduced.dim(by or (GROUP if x == "variant" else "variant"))
    count = table.sizes[by]
    if count > _MOST_LINES and by != "variant":
        table = table.isel({by: np.linspace(0, count - 1, _MOST_LINES).round().astype(int)})

    # A panel is drawn if the column `known` has a value there.
    if curve == "regime":
        known = "periodic"
        panels, left_out = facets(table, known, [along])  # A stack has no room for several lines.
    else:
        known = "recognised" if compared else curve  # A noisy model has this, but lacks `ideal`.
        panels, left_out = facets(table, known, [along, by])
    grid = PanelGrid(panels, ax, (3.0, 2.0) if len(panels) > 4 else (3.2, 2.7))
    drawn_beside: set[str] = set()
    if curve == "regime":
        _draw_regimes(grid, along)
    else:
        colours = line_colours(table[by], selection)
        drawn = [draw_panel(grid, axes, panel, curve, along, by, colours) for axes, panel in grid]
        for axes, points in zip(grid.axes, drawn, strict=False):
            drawn_beside |= draw_comparisons(grid, axes, points, compared, colours)
        for axes, _ in grid:
            _scale_values(axes, table[curve], log)
    for axes, _ in grid:
        axes.set_ylabel(reduced.label)

    against = f" against {axis_symbol(table[along])}" if along != GROUP else ""
    caption = f"The {reduced.label}{against}. {reduced.method}"
    if has_intervals(table, curve):
        caption += " Bands and bars are 95% intervals."
    notes = [left_out, zero_period_note(table[known]), *decade_notes]
    if "nearest_rule" in drawn_beside:
        caption += " A baseline is right if it names the cue's pattern or rejects an untrained cue."
    if table.sizes[by] < count:
        notes.append(f"{_MOST_LINES} of {count} values of {axis_symbol(table[by])} are drawn.")
    if infinite := int(np.isinf(table[known]).sum()):
        notes.append(f"Not drawn, for being infinite: {infinite:,} of the points.")
    return grid.finish(caption, *notes, *reduced.notes, empty=no_value(curve))

"""A schedule of cues: one run through it, or the share of prompt switches along an axis."""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.analysis.switches import PROMPT, switching_summary
from adnn.base.errors import InputError
from adnn.figures import style
from adnn.figures.curves import draw_panel, line_colours
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.patterns import picture
from adnn.figures.scales import is_numeric
from adnn.figures.selection import At, Selection, outline_of, select
from adnn.figures.text import axis_symbol, short, title

_FRAMES = 3  # Shown from the end of each segment.
_MOST_NAMES = 10  # of patterns in the legend, and of segments
_MOST_SEGMENTS = 12  # that get a panel
_MOST_VARIANTS = 4  # whose run is drawn
_MOST_STEPS = 20_000  # drawn in a trace


def _segment_names(run: xr.Dataset) -> list[str]:
    # Where the noise is swept, a segment has no one value of it to name.
    swept = run["noise"].dims != ("segment",)
    noise = np.zeros(run.sizes["segment"]) if swept else run["noise"].values
    return [
        f"{short(name)}, {100 * share:g}% noise" if share > 0 else short(name)
        for name, share in zip(run["stimulus"].values, noise, strict=True)
    ]


def _shade_segments(axes: Axes, run: xr.Dataset) -> None:
    """Shade every second segment."""
    begins, lengths = run["begins"].values, run["length"].values
    spans = list(zip(begins[1::2] + 0.5, lengths[1::2], strict=True))
    look = {"transform": axes.get_xaxis_transform(), "color": "#eeeeee", "linewidth": 0}
    axes.broken_barh(spans, (0, 1), zorder=-1, **look)  # type: ignore[arg-type]
    axes.set_xlim(begins[0], begins[-1] + lengths[-1] + 0.5)


def _distances(grid: PanelGrid, axes: Axes, run: xr.Dataset) -> None:
    distance = run["distance"].broadcast_like(run["pattern"]).transpose("time", "pattern")
    distance = distance.dropna("pattern", how="all")
    distance = distance[:: math.ceil(len(distance) / _MOST_STEPS)]
    many = distance.size > style.MOST_SHAPES
    lines = axes.plot(distance["time"], distance, ".", markersize=1.8, rasterized=many)
    if len(lines) <= _MOST_NAMES:
        for line, name in zip(lines, distance["pattern"].values, strict=True):
            grid.legend_line(short(name), marker="o", linestyle="", color=line.get_color())
    axes.set_ylabel("Hamming distance")
    axes.tick_params(labelbottom=False)
    if run.sizes["segment"] <= _MOST_NAMES:
        top = axes.secondary_xaxis("top")
        names = [name.replace(", ", "\n") for name in _segment_names(run)]
        top.set_xticks((run["begins"] + run["length"] / 2).values, names)
        top.tick_params(length=0)
    _shade_segments(axes, run)


def _exponent(grid: PanelGrid, axes: Axes, run: xr.Dataset) -> None:
    moving = run["exponent"][:: math.ceil(run.sizes["time"] / _MOST_STEPS)]
    axes.plot(moving["time"], moving, color=style.INK, linewidth=0.9)
    axes.set(xlabel="step", ylabel="moving exponent")
    style.zero_line(axes)
    _shade_segments(axes, run)


def _last_frames(grid: PanelGrid, axes: Axes, run: xr.Dataset) -> None:
    """Each segment's last frames in a column, all on one pair of axes."""
    ends = (run["begins"] + run["length"]).values[:_MOST_NAMES]
    rows, columns = picture(run, run["output"].isel(time=0)).shape
    height = rows / columns  # of a frame, whose width is 1
    pitch = max(1.2, 9 * height / len(ends))
    for column, (end, length) in enumerate(zip(ends, run["length"].values, strict=False)):
        left = (column + 0.5) * pitch - 0.5
        for row, time in enumerate(range(end - min(_FRAMES, length) + 1, end + 1)):
            top = 1.1 * height * row
            style.tile(axes, picture(run, run["output"].sel(time=time)), left, top, 1)
    names = [name.replace(", ", "\n") for name in _segment_names(run)[: len(ends)]]
    axes.set_xticks((np.arange(len(ends)) + 0.5) * pitch, names)
    axes.set(xlim=(0, pitch * len(ends)), ylim=(1.1 * height * _FRAMES, -0.05), yticks=[])
    axes.set_ylabel("last frames")
    axes.tick_params(length=0, labelsize=7)
    axes.spines[:].set_visible(False)


def _one_run(selection: Selection, ax: AxesLike) -> Figure:
    """A column of three panels for each variant."""
    variants = selection.variants[:_MOST_VARIANTS]
    panels = [
        Panel(title(variant.label) if draw is _distances else "", (draw, variant.data))
        for draw in (_distances, _exponent, _last_frames)
        for variant in variants
    ]
    grid = PanelGrid(panels, ax, (5.0, 1.9), share="", columns=len(variants))
    for axes, (draw, run) in grid:
        draw(grid, axes, run)
    caption = (
        "Trial 0 of the schedule, with no reset between cues: the output's Hamming distance to "
        f"each stored pattern, the exponent over the last {selection.first.attrs['window']} steps, "
        "and the last output frames of each segment."
    )
    cut = "The first four variants." if len(selection.variants) > _MOST_VARIANTS else ""
    return grid.finish(caption, cut, *selection.notes)


def _shares_along(selection: Selection, x: str, ax: AxesLike) -> Figure:
    """A panel for each segment, with the share of the runs that switch promptly in it."""
    tables = [switching_summary(one.data).reset_coords(drop=True) for one in selection.variants]
    table = xr.concat(tables, "variant").rename({f"within_{PROMPT}": "within"})
    table = table.assign_coords(variant=[variant.label for variant in selection.variants])
    if is_numeric(table[x]):
        table = table.sortby(x)
    first = selection.first
    too_short = first["too_short"].values.astype(bool)
    # Until the first cue is shown, distorting the cues changes nothing.
    before_first_cue = np.logical_and.accumulate(first["stimulus"].values == "rest")
    unaffected = before_first_cue & (first[x].attrs.get("role") == "cue")
    judged = np.flatnonzero(~too_short & ~unaffected)
    panels = [
        Panel(f"segment {n}: {first['switch'].values[n]}, {_segment_names(first)[n]}", n)
        for n in judged[:_MOST_SEGMENTS]
    ]
    grid = PanelGrid(panels, ax, (2.8, 2.2))
    for axes, segment in grid:
        colours = line_colours(table["variant"], selection)
        draw_panel(grid, axes, table.isel(segment=segment), "within", x, "variant", colours)
        axes.set(ylabel=f"share within {PROMPT} steps", ylim=(-0.03, 1.03))
    caption = (
        f"The share of runs that lock or release within {PROMPT} steps, against "
        f"{axis_symbol(first[x])}, with 95% intervals where there is more than one run."
    )
    reasons = {
        "as too short to judge": np.flatnonzero(too_short),
        "as no cue has been shown yet": np.flatnonzero(unaffected & ~too_short),
        "for lack of room": judged[_MOST_SEGMENTS:],
    }
    left_out = [
        f"Left out, {reason}: segment {short(', '.join(map(str, numbers)))}."
        for reason, numbers in reasons.items()
        if len(numbers)
    ]
    return grid.finish(caption, *left_out, *selection.notes, empty="no segment can be judged")


@style.styled()
def draw_switching(
    switching: xr.Dataset, *, x: str | None = None, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw trial 0 of switching.nc, or with `x` the share of prompt switches along that axis.

    Args:
        switching: What `adnn.switching` returns, or switching.nc.
        x: An axis along which to draw the share of switches within 200 steps.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.switching(adnn.switching("adachi", [{"cue": "p1"}, {"cue": "rest"}]))
    """
    outline_of(switching, "switch_steps")  # It refuses any other kind of result.
    is_whole = (
        {"segment", "time"} <= set(switching.dims)
        and "stimulus" not in (at or {})
        and switching["length"].sum() == switching.sizes["time"]
    )
    if not is_whole:
        raise InputError("this figure shows a whole schedule; select no segment, time or stimulus")
    if x == "noise":  # In this file `noise` is each segment's own, and the axis has another name.
        x = "study_noise"
    selection = select(switching.sortby("begins"), at, "switch_steps", x=x, pool_starts=False)
    return _shares_along(selection, x, ax) if x else _one_run(selection, ax)

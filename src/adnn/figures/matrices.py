"""Counts by pattern at one grid point: confusion matrices, transitions and retrievals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.figure import Figure

from adnn.analysis.confusion import confusion
from adnn.analysis.metadata import model_of
from adnn.figures import style
from adnn.figures.curves import BASELINES, COMPARISONS
from adnn.figures.marks import draw_stacks
from adnn.figures.panels import AxesLike, Panel, PanelGrid, facets
from adnn.figures.reduction import reduce_runs
from adnn.figures.scales import name_ticks
from adnn.figures.selection import At, Selection, select
from adnn.figures.text import short

_MOST_NUMBERS = 12  # A larger matrix has only colours.
_MOST_PATTERNS = 60  # of a confusion matrix
_NOTHING_RETRIEVED = "no run retrieves a stored pattern"


def _matrices(grid: PanelGrid, xlabel: str, ylabel: str) -> None:
    """Each panel's counts, coloured by their share of the row."""
    for axes, counts in grid:
        table = counts.to_pandas().fillna(0).astype(int)
        texts = table.astype(str).where(table > 0, "")
        digits_per_row = len(table) * len(str(table.max(axis=None)))
        sns.heatmap(
            table.div(table.sum(axis=1), axis=0),
            vmin=0,
            vmax=1,
            cmap="Blues",
            annot=texts if len(table) <= _MOST_NUMBERS else None,
            fmt="",
            annot_kws={"size": min(8.5, 230 / digits_per_row)},
            cbar=False,
            xticklabels=False,
            yticklabels=False,
            rasterized=table.size > style.MOST_SHAPES,
            ax=axes,
        )
        name_ticks(axes.xaxis, list(map(short, table.columns)), offset=0.5)
        name_ticks(axes.yaxis, list(map(short, table.index)), offset=0.5)
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.spines[:].set_visible(True)
    if grid.panels:
        grid.colour_bar(grid.axes[0].collections[0], "share of the row")


def _confusion_panels(selection: Selection) -> Iterator[Panel]:
    """Each variant's matrix, and each baseline's: once, if it is the same beside every variant."""
    patterns = selection.first.sizes["pattern"]
    kept = [*range(min(patterns, _MOST_PATTERNS)), patterns]  # The last class is "(none)".
    by_variant = {
        short(variant.label): confusion(variant.data).isel(truth=kept, answer=kept)
        for variant in selection.variants
    }
    for variant, counts in by_variant.items():
        if counts["network"].notnull().any():
            yield Panel(variant, counts["network"])
    for name in BASELINES:
        label = COMPARISONS[name].label
        matrices = [counts[name] for counts in by_variant.values()]
        shares = [matrix / matrix.sum("answer") for matrix in matrices]
        if all(np.array_equal(share, shares[0], equal_nan=True) for share in shares):
            yield Panel(label, matrices[0])
        else:
            for variant, counts in by_variant.items():
                yield Panel(f"{label}\nbeside {variant}", counts[name])


@style.styled()
def draw_confusion(runs: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw what each variant and both baselines answer to the given cues and untrained ones.

    Args:
        runs: A result of a study with `cues`.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.confusion(adnn.sweep("adachi", cues="adachi"))
    """
    selection = select(runs, at, "hits")
    grid = PanelGrid(list(_confusion_panels(selection)), ax, (3.0, 2.8))
    _matrices(grid, "answer", "the cue's pattern")
    caption = (
        "Distinct runs by the cue's pattern and the answer. Right answers lie on the diagonal, and "
        "the row (none) is untrained cues."
    )
    if any(model_of(variant.data)["noisy"] for variant in selection.variants):
        caption += " A noisy model has no period, and so no answer to draw."
    patterns = selection.first.sizes["pattern"]
    notes = [selection.tolerance_note()]
    if patterns > _MOST_PATTERNS:
        notes.append(f"The first {_MOST_PATTERNS} of {patterns:,} patterns.")
    return grid.finish(caption, *notes, *selection.notes)


@style.styled()
def draw_transitions(runs: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw how often the retrieval of one stored pattern is followed by that of another.

    Args:
        runs: A result with the measure `transitions`.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", variant="adnn", start="p1", measures=["transitions"])
        >>> figure = adnn.plot.transitions(runs)
    """
    shown = ["pattern", "next_pattern"]
    reduced = reduce_runs(select(runs, at, "transitions", shown=shown), "transitions")
    counts = (reduced.table["transitions"] * reduced.table["runs"]).round()  # from means to sums
    counts = counts.where(counts.sum(shown) > 0).transpose(..., *shown)
    panels, left_out = facets(
        counts.to_dataset(name="counts"), "counts", shown, "No run has two retrievals"
    )
    grid = PanelGrid([one._replace(data=one.data["counts"]) for one in panels], ax, (2.7, 2.4))
    _matrices(grid, "next retrieval", "retrieval")
    caption = (
        "Transitions between retrievals, summed over the distinct runs. A retrieval is a step that "
        "shows a stored pattern or its negative."
    )
    return grid.finish(caption, left_out, *reduced.notes, empty=_NOTHING_RETRIEVED)


@style.styled()
def draw_retrievals(runs: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw how many of the measured steps show each stored pattern, and how many its negative.

    Args:
        runs: A result with stored patterns.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.retrievals(adnn.sweep("adachi", variant="adnn", start="p1"))
    """
    selection = select(runs, at, "retrievals", shown=["pattern"])
    reduced = reduce_runs(selection, "retrievals", also=["hits"])
    table = reduced.table.where(reduced.table["retrievals"].sum("pattern") > 0)
    panels, left_out = facets(table, "retrievals", ["pattern"], "No run retrieves a pattern")
    grid = PanelGrid(panels, ax, (2.7, 2.3), share="x")
    colours = {"the pattern": style.BLUE, "its negative": style.RED}
    for axes, panel in grid:
        hits, both = panel["hits"].values, panel["retrievals"].values
        steps = pd.DataFrame(np.column_stack([hits, both - hits]), columns=list(colours))
        grid.legend_colours(draw_stacks(axes, steps, colours, shrink=0.7))
        name_ticks(axes.xaxis, [short(name) for name in panel["pattern"].values])
        axes.set_ylabel("steps per run")
    caption = (
        f"Retrieval frequencies: how many of the {int(selection.first['steps'].max()):,} measured "
        "steps show each stored pattern or its negative, as a mean over the distinct runs."
    )
    return grid.finish(caption, left_out, *reduced.notes, empty=_NOTHING_RETRIEVED)

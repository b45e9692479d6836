"""Which figures a study gets, whatever its number of axes."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import seaborn as sns
import xarray as xr

from adnn.analysis.confusion import confusion
from adnn.figures import style
from adnn.figures.curves import curves
from adnn.figures.maps import maps
from adnn.figures.slices import held_note, lay_out, slices, swept_axes
from adnn.figures.style import Drawing


def study_figures(runs: xr.Dataset) -> Iterator[Drawing]:
    axes = swept_axes(runs)
    if len(axes) < 2:
        yield from curves(runs, axes[0] if axes else None, dynamics=True)
    else:
        for axis in ["noise"] if "noise" in axes else axes:
            yield from curves(runs, axis, dynamics=False)
    for pair in combinations(axes, 2):
        yield from maps(runs, *pair)
    if (runs["kind"] == "cue").any():
        yield confusion_matrices(runs)


def confusion_matrices(runs: xr.Dataset) -> Drawing:
    parts = slices(runs, [])
    counts = [confusion(part.runs) for part in parts]
    matrices = {
        style.variant_label(p.variant): c["network"] for p, c in zip(parts, counts, strict=True)
    }
    matrices["nearest-pattern rule"] = counts[-1]["nearest_rule"]
    matrices["Hopfield network"] = counts[-1]["hopfield"]
    columns = min(3, len(matrices))
    figure, grid = style.panels(-(-len(matrices) // columns), columns, (3.4, 3.0))
    for axes, (title, matrix) in zip(grid.flat, matrices.items(), strict=False):
        table = matrix.to_pandas()
        annotations = table if len(table.columns) <= 12 else None
        shares = table.div(table.sum(axis=1), axis=0)
        sns.heatmap(
            shares, vmin=0, vmax=1, cmap="Blues", cbar=False, annot=annotations, fmt="d", ax=axes
        )
        axes.set(title=title, xlabel="answer", ylabel="the cue's pattern")
    for unused in grid.flat[len(matrices) :]:
        unused.remove()
    style.footnote(figure, held_note(parts), runs.attrs.get("note", ""))
    caption = "Distinct runs by the cue's pattern and the answer. The row (none) is untrained cues."
    return Drawing("confusion", figure, caption)


def bifurcation_diagram(diagram: xr.Dataset) -> Drawing:
    along = diagram.attrs["along"]
    diagram = diagram.sortby(along)
    sizes = diagram.sizes["variant"], diagram.sizes["stimulus"]
    figure, grid = style.panels(*sizes, sharex=True)
    for (row, column), axes in np.ndenumerate(grid):
        one = diagram.isel(variant=row, stimulus=column).transpose("time", along)
        style.dots(axes, lay_out(axes.xaxis, one[along]), one["potential"], alpha=0.35)
        axes.set_title(f"{style.variant_label(one['variant'].item())}, {one['stimulus'].item()}")
        axes.set_ylabel("mean of η + ξ" * (column == 0))
    style.footnote(figure, diagram.attrs.get("note", ""))
    caption = (
        f"Bifurcation diagram along {style.symbol(along)}: the network's mean potential at "
        f"{diagram.sizes['time']} steps after the transient, in trial 0. Other swept axes are held "
        "nearest each variant's default."
    )
    return Drawing(f"bifurcation_{along}", figure, caption)

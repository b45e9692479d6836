"""One run through a schedule of cues, with the variants side by side."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from adnn.figures import style
from adnn.figures.style import Drawing

_FRAMES = 4  # Shown from the end of each segment.
_NAMED_PATTERNS = 10


def switching_figure(switching: xr.Dataset) -> Drawing:
    variants, begins = switching["variant"].values, switching["begins"].values
    ends = np.append(begins[1:], switching.sizes["time"])
    shape = switching.attrs["rows"], switching.attrs["columns"]
    labels = [
        f"{name}, {noise:.0%}" if noise else str(name)
        for name, noise in zip(switching["stimulus"].values, switching["noise"].values, strict=True)
    ]
    figure = Figure((5.6 * len(variants), 6.4), layout="constrained")
    grid = figure.subplots(3, len(variants), squeeze=False, height_ratios=[2, 1.3, 2], sharey="row")
    for variant, (traces, exponent, frames) in zip(variants, grid.T, strict=True):
        run = switching.sel(variant=variant)
        lines = traces.plot(run["time"], run["distance"], ".", markersize=1.8, rasterized=True)
        traces.set(title=style.variant_label(variant), ylabel="Hamming distance")
        top = traces.secondary_xaxis("top")
        top.set_xticks((begins + ends) / 2, labels)
        top.tick_params(length=0)
        exponent.plot(run["time"], run["exponent"], color=style.INK, linewidth=0.9)
        exponent.set(xlabel="step", ylabel="moving exponent")
        style.zero_line(exponent)
        frames.set_axis_off()
        for number, (begin, end) in enumerate(zip(begins, ends, strict=True)):
            for axes in (traces, exponent):
                axes.set_xlim(0, ends[-1])
                if number % 2:
                    axes.axvspan(begin, end, color="#f0f0f0", zorder=-1, linewidth=0)
            for row, time in enumerate(range(end - _FRAMES + 1, end + 1)):
                box = begin / ends[-1], 1 - (row + 0.95) / _FRAMES, (end - begin) / ends[-1]
                inset = frames.inset_axes((*box, 0.9 / _FRAMES))
                style.bitmap(inset, run["output"].sel(time=time).values, shape)
    if len(lines) <= _NAMED_PATTERNS:
        names = switching["pattern"].values.tolist()
        figure.legend(lines, names, loc="outside upper center", ncols=len(lines), markerscale=5)
    style.footnote(figure, switching.attrs.get("note", ""))
    caption = (
        "Trial 0 of the schedule, with no reset between cues: the output's Hamming distance to "
        f"each stored pattern, the exponent over the last {switching.attrs['window']} steps, and "
        f"the last {_FRAMES} output frames of each segment."
    )
    return Drawing("switching", figure, caption)

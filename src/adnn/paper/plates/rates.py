"""Two figures that the paper lacks: how typical its examples are."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from adnn.analysis.intervals import wilson
from adnn.analysis.rates import summarise
from adnn.figures import style
from adnn.figures.style import Drawing
from adnn.paper.bitmaps import STORED
from adnn.paper.contents import SETS
from adnn.patterns.sources import BUILT_IN, DRAWN


def _label(runs: xr.Dataset, name: str) -> str:
    return "selected stand-in" if runs.attrs.get("note") else name


def rates_figure(data: Mapping[str, xr.Dataset]) -> Drawing:
    figure, ((weak, ideal, chaos),) = style.panels(1, 3, (2.9, 2.6), sharey=True)
    for number, name in enumerate(SETS):
        runs, colour = data[f"recognition_{name}"], style.PALETTE[number]
        rates = summarise(runs.sel(stimulus=[*STORED, "random"]))
        stored, untrained = rates.sel(kind="stored"), rates.sel(kind="untrained", noise=0)
        for axes, share in ((weak, stored["recognised"]), (ideal, stored["ideal"])):
            axes.plot(rates["noise"], share, ".-", color=colour, label=_label(runs, name))
            interval = wilson(share, stored["runs"])
            axes.fill_between(rates["noise"], *interval, color=colour, alpha=0.15, linewidth=0)
        share = untrained["chaotic"].item()
        low, high = wilson(share, untrained["runs"].item())
        chaos.bar(number, share, color=colour, yerr=[[share - low], [high - share]])
        chaos.text(number, high + 0.02, f"{share:.0%}", horizontalalignment="center")
    weak.set(
        title="stored cues: recognised", xlabel="noise", ylabel="share of runs", ylim=(-0.03, 1.05)
    )
    ideal.set(title="stored cues: ideal", xlabel="noise")
    chaos.set(title="untrained cues: chaotic", xticks=[])
    chaos.axhline(1, color=style.INK, linestyle="--", linewidth=1)
    chaos.text(1.5, 0.93, "the paper's claim", horizontalalignment="center")
    figure.legend(*weak.get_legend_handles_labels(), loc="outside upper center", ncols=len(SETS))
    caption = (
        "The Ideal-M-AdNN at the paper's parameters, with 95% intervals. Untrained cues are "
        "random. The table1 families are unselected sets with the inner products of Table 1."
    )
    return Drawing("rates", figure, caption)


def global_neuron_figure(data: Mapping[str, xr.Dataset]) -> Drawing:
    figure, grid = style.panels(3, 1, (6.6, 1.5))
    colours = {
        "not recognised": style.RED,
        "recognised, not ideal": style.YELLOW,
        "ideal": style.BLUE,
    }
    for axes, name in zip(grid.flat, BUILT_IN, strict=False):
        runs = data[f"global_neuron_{name}"].isel(trial=0)
        grade = (runs["recognised"].astype(int) + runs["ideal"]).transpose("stimulus", ...)
        axes.imshow(
            grade,
            ListedColormap(list(colours.values())),
            vmin=0,
            vmax=2,
            aspect="auto",
            interpolation="nearest",
        )
        axes.set_yticks(range(len(STORED)), [name.upper() for name in STORED])
        axes.set(title=_label(runs, name), xlabel="global neuron, counted from 0")
    for number, name in enumerate(DRAWN, start=len(BUILT_IN)):
        share = data[f"global_neuron_{name}"]["ideal"].mean("global_neuron").values.ravel()
        look = {"histtype": "step", "linewidth": 1.3, "color": style.PALETTE[number]}
        grid[2, 0].hist(share, np.linspace(0, 1, 21), label=name, **look)
    grid[2, 0].set(
        xlabel="share of the global neurons that give an ideal run", ylabel="stored cues"
    )
    grid[2, 0].legend(loc="upper left")
    patches = [Patch(color=colour, label=label) for label, colour in colours.items()]
    figure.legend(handles=patches, loc="outside upper center", ncols=3)
    caption = (
        "How the choice of global neuron changes the Ideal-M-AdNN's response to clean stored cues."
    )
    return Drawing("global_neuron", figure, caption)

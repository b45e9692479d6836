"""The paper's figures, redrawn from stored datasets."""

from collections.abc import Iterator, Mapping

import numpy as np
import xarray as xr

from adnn.figures.style import Drawing
from adnn.paper.bitmaps import SHAPE
from adnn.paper.plates.networks import network_figures
from adnn.paper.plates.neurons import neuron_figures
from adnn.paper.plates.rates import global_neuron_figure, rates_figure


def paper_figures(data: Mapping[str, xr.Dataset]) -> Iterator[Drawing]:
    yield rates_figure(data)
    yield global_neuron_figure(data)
    yield from neuron_figures(data)
    yield from network_figures(data)


def animation_clips(data: Mapping[str, xr.Dataset]) -> dict[str, np.ndarray]:
    """The last 56 of the first 500 output frames, for a noisy stored cue and an untrained one."""
    output = data["orbits"]["output"].isel(time=slice(-56, None))
    whose = ", selected stand-in" * bool(data["orbits"].attrs["note"])
    return {
        f"{n.upper()}{whose}": output.sel(run=n).values.reshape(-1, *SHAPE) for n in ("p5", "p6")
    }

"""The single runs that the paper's Figures 7 to 17 show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from adnn.network import Network
from adnn.paper.bitmaps import NAMES, STORED
from adnn.patterns.sources import BUILT_IN
from adnn.study.spec import unpack

_SHOWN_NEURONS = np.arange(79, 88)  # The paper's neurons 80 to 88.


def example_experiments(bitmaps: dict[str, Any]) -> Iterator[tuple[str, xr.Dataset]]:
    pixels = [[unpack(bitmaps[key]["bits"][name], 100) for name in NAMES] for key in BUILT_IN]
    attrs = {"note": bitmaps["adachi"]["note"]}
    coords = {"set": list(BUILT_IN), "pattern": list(NAMES), "neuron": np.arange(100)}
    patterns = xr.DataArray(pixels, coords, attrs={"long_name": "pixels, row by row"})
    yield "patterns", xr.Dataset({"pixels": patterns}, attrs=attrs)

    named = patterns.sel(set="adachi", drop=True)
    stored, hub = named.sel(pattern=list(STORED)).values, bitmaps["global_neuron"]
    cues = {"rest": None, **{name: named.sel(pattern=name).values for name in NAMES[3:]}}
    ideal = Network(stored, "ideal-m-adnn", global_neuron=hub)
    attrs["global_neuron"] = hub

    outputs = {name: ideal.run(cue).x > 0.5 for name, cue in cues.items()}
    outputs["m-adnn p6"] = Network(stored, "m-adnn").run(cues["p6"]).x > 0.5
    output = xr.Dataset(outputs).to_dataarray("run").assign_attrs(long_name="thresholded output")
    distance = (output != named).sum("neuron").assign_attrs(long_name="Hamming distance")
    yield "orbits", xr.Dataset({"output": output, "distance": distance}, attrs=attrs)

    settled = {name: ideal.run(cues[name], 2000, transient=5000) for name in ("p4", "p5", "p6")}
    potential = xr.Dataset({name: run.eta + run.xi for name, run in settled.items()})
    kept = potential.to_dataarray("run").sel(neuron=np.union1d(_SHOWN_NEURONS, hub))
    yield "phases", xr.Dataset({"potential": kept.assign_attrs(long_name="eta + xi")}, attrs=attrs)

    k_r, methods = np.arange(51) / 50, {"adnn": "two-orbit", "ideal-m-adnn": "qr"}
    exponents = [
        Network(stored, variant, k_r=value, global_neuron=hub).lyapunov(cues[cue], method=method)
        for variant, method in methods.items()
        for cue in ("rest", "p4")
        for value in k_r
    ]
    lyapunov = xr.DataArray(
        np.reshape(exponents, (2, 2, -1)),
        {"variant": list(methods), "stimulus": ["rest", "p4"], "k_r": k_r},
        attrs={"long_name": "largest Lyapunov exponent"},
    )
    sizes = {"k_f": ideal.parameters["k_f"], "neurons": stored.shape[1]}
    yield "refractory_exponents", xr.Dataset({"lyapunov": lyapunov}, attrs=attrs | sizes)

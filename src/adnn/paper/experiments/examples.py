"""The single runs that the paper's Figures 7 to 17 show, and others on the same bitmaps."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr

from adnn.api.network import Network
from adnn.api.sweeping import sweep
from adnn.inputs.patterns.pattern import Pattern
from adnn.inputs.patterns.sources import BUILT_IN
from adnn.paper.bitmaps import CUES, NAMES, PIXELS, STORED, Bitmaps, cue_note, patterns_of
from adnn.paper.contents import PUBLISHED

_SHOWN_NEURONS = np.arange(79, 88)  # The paper's neurons 80 to 88.


def example_experiments(bitmaps: Bitmaps) -> Iterator[tuple[str, xr.Dataset]]:
    global_neuron = bitmaps["global_neuron"]
    patterns = _patterns(bitmaps)
    yield "patterns", patterns

    stored = patterns_of(bitmaps, PUBLISHED, STORED)
    named = patterns["pixels"].sel(set=PUBLISHED, drop=True)
    cues = {name: named.sel(pattern=name).values for name in ("p4", *CUES)}
    ideal = Network(stored, "ideal-m-adnn", global_neuron=global_neuron)
    attrs = {"global_neuron": global_neuron, "note": patterns.attrs["note"]}

    outputs = {"rest": ideal.run(None).x > 0.5}
    outputs |= {name: ideal.run(cue).x > 0.5 for name, cue in cues.items()}
    outputs["m-adnn p6"] = Network(stored, "m-adnn").run(cues["p6"]).x > 0.5
    output = _by_run(outputs).assign_attrs(long_name="thresholded output")
    distance = (output != named).sum("neuron").assign_attrs(long_name="Hamming distance")
    yield "orbits", xr.Dataset({"output": output, "distance": distance}, attrs=attrs)

    settled = {name: ideal.run(cues[name], 2000, transient=5000) for name in ("p4", "p5", "p6")}
    potential = _by_run({name: run.eta + run.xi for name, run in settled.items()})
    kept = potential.sel(neuron=np.union1d(_SHOWN_NEURONS, global_neuron))
    yield "phases", xr.Dataset({"potential": kept.assign_attrs(long_name="eta + xi")}, attrs=attrs)

    p5, p6, noisier = patterns_of(bitmaps, PUBLISHED, CUES)
    runs = sweep(
        stored, cues={"p4": [p5, noisier]}, untrained=[p6], global_neuron=global_neuron, threads=1
    )
    yield "named_cues", runs.assign_attrs(note=attrs["note"])
    yield "refractory_exponents", _refractory_exponents(stored, global_neuron)

    plane = {"alpha": list(range(1, 31)), "occlusion": [rows / 10 for rows in range(8)]}
    yield "occluded_rows", sweep(stored, variant="adnn", stimuli=["stored"], threads=1, **plane)


def _by_run(orbits: dict[str, xr.DataArray]) -> xr.DataArray:
    bare = {name: orbit.reset_coords(drop=True) for name, orbit in orbits.items()}
    return xr.Dataset(bare).to_dataarray("run")


def _patterns(bitmaps: Bitmaps) -> xr.Dataset:
    pixels = [[p.grid.ravel() for p in patterns_of(bitmaps, key, NAMES)] for key in BUILT_IN]
    coords = {"set": list(BUILT_IN), "pattern": list(NAMES), "neuron": np.arange(PIXELS)}
    drawn = bitmaps[PUBLISHED]["drawn"]
    return xr.Dataset(
        {"pixels": xr.DataArray(pixels, coords, attrs={"long_name": "pixels, row by row"})},
        coords={
            "label": ("set", [bitmaps[name]["label"] for name in BUILT_IN]),
            "origin": ("set", [bitmaps[name]["origin"] for name in BUILT_IN]),
        },
        attrs={"drawn": json.dumps(drawn), "note": cue_note(drawn, *CUES)},
    )


def _refractory_exponents(stored: list[Pattern], global_neuron: int) -> xr.Dataset:
    """Figure 7, by the algorithms that its caption names."""
    k_r = np.arange(51) / 50
    stimuli = ["rest", "p4"]
    networks = [Network(stored, "adnn", k_r=value) for value in k_r]
    adnn = [
        [net.lyapunov(cue, transient=2000, method="two-orbit").item() for net in networks]
        for cue in stimuli
    ]
    runs = sweep(stored, k_r=k_r, stimuli=stimuli, global_neuron=global_neuron, threads=1)
    ideal = runs["lyapunov"].sel(stimulus=stimuli).squeeze().transpose("stimulus", "k_r")
    lyapunov = xr.DataArray(
        np.array([adnn, ideal.values]),
        {"variant": ["adnn", "ideal-m-adnn"], "stimulus": stimuli, "k_r": k_r},
        attrs={"long_name": "largest Lyapunov exponent"},
    )
    attrs = {"k_f": runs["k_f"].item(), "neurons": PIXELS, "global_neuron": global_neuron}
    return xr.Dataset({"lyapunov": lyapunov}, attrs=attrs)

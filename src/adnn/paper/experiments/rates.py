"""The whole-network experiments, on one set of bitmaps or on many unselected sets."""

import json
from collections.abc import Iterator
from typing import Any

import xarray as xr

from adnn.paper.bitmaps import NOISY, SHAPE, STORED, UNTRAINED
from adnn.patterns.sources import DRAWN, Pattern
from adnn.study.spec import unpack
from adnn.study.sweep import sweep

TRIALS = 1000
STARTS = ("zero", *STORED, "random")
NOISE = (0, 0.15, 0.25, 0.33, 0.34, 0.4, 0.5)


def _keys_of(name: str, bitmaps: Any) -> dict[str, Any]:
    if name in DRAWN:  # Their pixels are in random order, so any neuron is an unselected one.
        return {"stored": name}

    def patterns(*names: str) -> list[Pattern]:
        bits = bitmaps[name]["bits"]
        return [Pattern(n, unpack(bits[n], 100).reshape(SHAPE), f"{name} {n}") for n in names]

    return {
        "stored": patterns(*STORED),
        "cues": {STORED[-1]: patterns(*NOISY)},
        "untrained": [*patterns(UNTRAINED), "random"],
        "global_neuron": bitmaps["global_neuron"],
    }


def rate_experiments(name: str, bitmaps: Any) -> Iterator[tuple[str, xr.Dataset]]:
    drawn = name in DRAWN
    base = {**_keys_of(name, bitmaps), "trials": TRIALS if drawn else TRIALS // 10, "threads": 1}
    note = {} if drawn else {"note": bitmaps[name]["note"]}

    def runs(**keys: Any) -> xr.Dataset:
        return sweep(**base | keys).assign_attrs(note)

    def adnn_at_rest(**keys: Any) -> xr.Dataset:
        """Its behaviour depends on the start, so the runs are shared out over several."""
        trials = -(-base["trials"] // len(STARTS))
        keys |= {"variant": "adnn", "stimuli": ["rest"], "trials": trials}
        parts = [runs(start=start, **keys) for start in STARTS]
        joined = xr.concat(parts, "start", "all", "minimal", compat="equals", join="exact")
        config = json.loads(joined.attrs["config"]) | {"start": STARTS}
        return joined.assign_attrs(config=json.dumps(config))

    yield f"recognition_{name}", runs(noise=NOISE)
    yield f"first_steps_{name}", runs(stimuli=["p4"], transient=0, steps=500)
    yield f"resting_{name}", runs(stimuli=["rest"], transient=0, steps=1000)
    every_neuron = {"global_neuron": range(100), "trials": 40 if drawn else 1}
    yield f"global_neuron_{name}", runs(stimuli=["stored"], **every_neuron)
    yield f"m_adnn_{name}", runs(variant="m-adnn", global_neuron=None, transient_length=True)
    yield f"adnn_rest_{name}", adnn_at_rest(transient=50_000, steps=20_000, transient_length=True)
    along_k_r = {"k_r": {"start": 0, "stop": 1, "step": 0.02}, "trials": 10 if drawn else 1}
    yield f"adnn_k_r_{name}", runs(variant="adnn", stimuli=["p4", "rest"], **along_k_r)
    short = {"transient": 1000, "steps": 500, "exponents": "all"}
    yield f"adnn_spectrum_{name}", runs(variant="adnn", stimuli=["rest"], start="p1", **short)
    yield f"memory_{name}", adnn_at_rest(a=[2, 7], transient=0, steps=5000)

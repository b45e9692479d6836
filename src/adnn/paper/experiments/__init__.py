"""The paper's small experiments. Each gives a Dataset; figures and verdicts read only those.

Begin with `run_group`, which makes the datasets of one job. `neuron_runs` has the single neurons,
and `examples` has the single runs of whole networks that the paper shows. The other groups are
sweeps with the keys in `adnn.paper.designs`.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import xarray as xr

from adnn.api.sweeping import sweep
from adnn.paper.bitmaps import Bitmaps
from adnn.paper.contents import SWEEPS
from adnn.paper.designs import design
from adnn.paper.experiments.examples import example_experiments
from adnn.paper.experiments.neuron_runs import neuron_experiments
from adnn.study.store.netcdf import save


def run_group(group: str, bitmaps: Bitmaps | None) -> Iterator[tuple[str, xr.Dataset]]:
    """The datasets of one of contents.EXPERIMENTS. Only those in ON_BITMAPS need `bitmaps`."""
    if group == "neurons":
        yield from neuron_experiments()
    elif group == "examples":
        yield from example_experiments(bitmaps or {})
    else:
        for dataset, (experiment, name) in SWEEPS[group].items():
            yield dataset, sweep(**design(experiment, name, bitmaps or {}), threads=1)


def write_experiments(group: str, bitmaps: Bitmaps | None, out: Mapping[str, Path]) -> None:
    for name, dataset in run_group(group, bitmaps):
        save(dataset, out[name])

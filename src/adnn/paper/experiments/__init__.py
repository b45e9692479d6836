"""The paper's experiments. Each gives a Dataset; figures and verdicts read only those."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from adnn.paper.experiments.examples import example_experiments
from adnn.paper.experiments.neurons import neuron_experiments
from adnn.paper.experiments.rates import rate_experiments


def run_group(group: str, bitmaps: Any) -> Iterator[tuple[str, xr.Dataset]]:
    if group == "neurons":
        return neuron_experiments()
    return example_experiments(bitmaps) if group == "examples" else rate_experiments(group, bitmaps)

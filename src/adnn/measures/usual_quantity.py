"""The one number per step that stands for an orbit in a bifurcation diagram and in a spectrum."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from adnn.models.variants import Variant

if TYPE_CHECKING:
    import xarray as xr


def usual_quantity(variants: Iterable[Variant]) -> str:
    """The first state variable of a model without an output, or else the potential."""
    for variant in variants:
        if variant.cls.output is None or not variant.per_neuron:
            return variant.cls.state[0]
    return "potential"


def usual_series(orbit: "xr.Dataset", variant: Variant) -> np.ndarray:
    """Its mean over all entries, at each step. The potential sums the variables per neuron."""
    name = usual_quantity([variant])
    summed = [name] if name in orbit.data_vars else variant.per_neuron
    values = np.sum([orbit[one].values for one in summed], axis=0)
    return values.reshape(len(values), -1).mean(axis=1)

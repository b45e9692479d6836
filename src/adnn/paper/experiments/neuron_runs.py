"""Single neurons: the paper's sections 3.2 and 4.1."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.special import expit

from adnn.api.single_neurons import aihara_neuron, nagumo_sato_neuron, two_state_neuron

_A_RANGE = {"start": 0, "stop": 1, "step": 0.001}


def _last(orbits: xr.Dataset, steps: int) -> xr.Dataset:
    return orbits.isel(time=slice(-steps, None))


def _two_state(axis: str, values: np.ndarray) -> xr.DataArray:
    neurons = (two_state_neuron(**{axis: value}) for value in values)
    exponents = [neuron.lyapunov(transient=500, method="two-orbit").item() for neuron in neurons]
    attrs = {"long_name": "largest exponent by the two-orbit method"}
    return xr.DataArray(exponents, {axis: values}, attrs=attrs)


def neuron_experiments() -> Iterator[tuple[str, xr.Dataset]]:
    grid = xr.Dataset(coords={"epsilon": [0.01, 0.0001], "y": np.linspace(-0.1, 0.1, 2001)})
    yield "sigmoid", grid.assign(f=expit(grid.y / grid.epsilon).assign_attrs(long_name="output"))
    yield "nagumo_sato", _last(nagumo_sato_neuron(a=_A_RANGE, transient=1000), 60)
    orbits = aihara_neuron(epsilon=[0.18, 0.15, 0.015], a=_A_RANGE, steps=500)
    yield "bifurcations", _last(orbits, 150)

    near_sixth = {"start": 0.15, "stop": 0.18, "step": 0.001}
    coarse_a = _A_RANGE | {"step": 0.01}
    points = aihara_neuron(epsilon=near_sixth, a=coarse_a, transient=20_000, steps=100)
    yield "fixed_point", points.drop_dims("time")

    epsilons = np.unique([0.00015, *np.arange(1, 400) / 10_000, *np.arange(40, 201) / 1000])
    yield "neuron_exponents", aihara_neuron(epsilon=epsilons, steps=20_000).drop_dims("time")
    yield "neuron_orbits", aihara_neuron(epsilon=[0.015, 0.00015], steps=300)
    by_a = _two_state("a", np.arange(101) / 10)
    by_alpha = _two_state("alpha", np.arange(101.0))
    yield "two_state", xr.Dataset({"by_a": by_a, "by_alpha": by_alpha})

"""Cycles as a Dataset, and one such cycle as an array again."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from adnn.base.errors import InputError
from adnn.engine.system import System
from adnn.measures.bifurcations.spectra import Spectrum

# A parameter of such a name cannot stand beside them.
OWN_NAMES = (
    *("point", "phase", "component", "component_name", "multiplier", "bifurcation", "period"),
    *("state", "multipliers", "multiplier_angles", "stable", "growth_rates", "frequencies"),
)


def cycles_dataset(
    system: System, dim: str, cycles: Sequence[np.ndarray], spectra: Sequence[Spectrum]
) -> xr.Dataset:
    """Over `dim`. A cycle that is shorter than others has NaN at the phases that it lacks."""
    periods = np.array([len(cycle) for cycle in cycles], np.int64)
    states = np.full((len(cycles), periods.max(initial=1), system.size), np.nan)
    for row, cycle in zip(states, cycles, strict=True):
        row[: len(cycle)] = cycle
    growth, angle = np.reshape(spectra, (len(spectra), 2, system.size)).swapaxes(0, 1)
    stable = [one.unstable_directions == 0 and not np.isnan(one.growth[0]) for one in spectra]
    with np.errstate(over="ignore"):
        moduli = np.exp(growth)
    each = (dim, "multiplier")
    variables: dict[str, Any] = {
        "period": (dim, periods, {"long_name": "least period"}),
        "state": ((dim, "phase", "component"), states, {"long_name": "states of the cycle"}),
        "multipliers": (each, moduli, {"long_name": "moduli of the multipliers, largest first"}),
        "multiplier_angles": (each, angle, {"long_name": "their angles", "units": "rad"}),
        "stable": (dim, np.array(stable, bool), {"long_name": "no multiplier's modulus exceeds 1"}),
    }
    if system.dt is not None:
        for name, part, values in (
            ("growth_rates", "real", growth),
            ("frequencies", "imaginary", angle),
        ):
            variables[name] = each, values / system.dt, {"long_name": f"eigenvalues' {part} parts"}
    return xr.Dataset(variables, {"component_name": ("component", _component_names(system))})


def _component_names(system: System) -> list[str]:
    """Such as `x` for a variable with one entry, and else `x[0]` or `w[0, 1]`."""
    parts = system.unpack(np.zeros(system.size))
    return [
        name if parts[name].size == 1 else f"{name}{list(index)}"
        for name in system.variables
        for index in np.ndindex(parts[name].shape)
    ]


def read_cycle(system: System, given: Any) -> np.ndarray:
    """(phase, component), from one entry of such a Dataset, or from states."""
    if isinstance(given, xr.Dataset) and "period" in given and "phase" in given.dims:
        given = given["state"]
    if isinstance(given, xr.DataArray) and {"phase", "component"} <= set(given.dims):
        for dim in set(given.dims) - {"phase", "component"}:
            if given.sizes[dim] != 1:
                raise InputError(
                    f"this has {given.sizes[dim]:,} entries along '{dim}'; "
                    f"choose one, as with .isel({dim}=0)"
                )
            given = given.squeeze(dim)
        given = given.dropna("phase", how="all").transpose("phase", "component")
    states = read_states(system, given, "cycle")
    if not np.isfinite(states).all():
        raise InputError("cycle: its states should be finite")
    return states


def read_states(system: System, given: Any, name: str) -> np.ndarray:
    """(state, component), from an orbit, a dict of variables, or an array (..., component)."""
    states = np.asarray(system.pack(given) if isinstance(given, Mapping) else given)
    if states.dtype.kind not in "biuf" or states.shape[-1:] != (system.size,) or not states.size:
        raise InputError(
            f"{name}: should be an orbit, or real numbers of the shape (..., {system.size}), not "
            f"{states.dtype} of the shape {states.shape}"
        )
    return states.astype(np.float64).reshape(-1, system.size)

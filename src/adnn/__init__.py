"""Parameter studies of Adachi-type chaotic neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adnn import models, plot
    from adnn.analysis.joining import concat
    from adnn.analysis.rates import recognition_table
    from adnn.compiler.trace import sigmoid
    from adnn.errors import InputError
    from adnn.models.base import Model
    from adnn.models.parameters import parameter
    from adnn.network import Network, two_state_neuron
    from adnn.neurons import aihara_neuron, nagumo_sato_neuron
    from adnn.protocols.api import bifurcation, switching
    from adnn.replaying import replay
    from adnn.store.netcdf import open_results
    from adnn.study.sweep import sweep

__all__ = [
    "InputError",
    "Model",
    "Network",
    "aihara_neuron",
    "bifurcation",
    "concat",
    "models",
    "nagumo_sato_neuron",
    "open_results",
    "parameter",
    "plot",
    "recognition_table",
    "replay",
    "sigmoid",
    "sweep",
    "switching",
    "two_state_neuron",
]

# Imported on first use, so that planning a workflow loads neither numba nor xarray.
_HOMES = {
    "InputError": "errors",
    "Model": "models.base",
    "Network": "network",
    "aihara_neuron": "neurons",
    "bifurcation": "protocols.api",
    "concat": "analysis.joining",
    "nagumo_sato_neuron": "neurons",
    "open_results": "store.netcdf",
    "parameter": "models.parameters",
    "recognition_table": "analysis.rates",
    "replay": "replaying",
    "sigmoid": "compiler.trace",
    "sweep": "study.sweep",
    "switching": "protocols.api",
    "two_state_neuron": "network",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("adnn")
    if name in ("models", "plot"):
        return import_module(f"adnn.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'adnn' has no attribute '{name}'")
    return getattr(import_module(f"adnn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

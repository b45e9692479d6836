"""Parameter studies of chaotic neural networks and other maps and flows.

Write a `Model` or a `Flow`, or name a built-in network. `sweep` runs it over a grid of parameters
and returns an xarray Dataset, which `plot` draws. `Network` gives single runs, and `replay` gives
the orbit behind any run of a sweep. A `System` steps and differentiates a model at any state.

To read the source, begin with `adnn.api`, and go on to `adnn.study`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adnn import models, plot
    from adnn.analysis.joining import concat
    from adnn.analysis.main_table import recognition_table, summary_table
    from adnn.analysis.scores import search_table
    from adnn.analysis.sensitivity import sensitivity_table
    from adnn.api.network import Network
    from adnn.api.replaying import replay, system
    from adnn.api.single_neurons import aihara_neuron, nagumo_sato_neuron, two_state_neuron
    from adnn.api.sweeping import bifurcation, search, sweep, switching
    from adnn.base.errors import InputError
    from adnn.compiler.tracing.values import sigmoid
    from adnn.engine.system import System
    from adnn.measures.bifurcations.bifurcation_curve import bifurcation_curve
    from adnn.measures.bifurcations.continuation import continuation
    from adnn.measures.bifurcations.periodic_orbits import periodic_orbits
    from adnn.measures.covariant_vectors import covariant_vectors
    from adnn.models.base import Model
    from adnn.models.flow import Flow
    from adnn.models.parameters import parameter
    from adnn.study.store.netcdf import open_results

__all__ = [
    "Flow",
    "InputError",
    "Model",
    "Network",
    "System",
    "aihara_neuron",
    "bifurcation",
    "bifurcation_curve",
    "concat",
    "continuation",
    "covariant_vectors",
    "models",
    "nagumo_sato_neuron",
    "open_results",
    "parameter",
    "periodic_orbits",
    "plot",
    "recognition_table",
    "replay",
    "search",
    "search_table",
    "sensitivity_table",
    "sigmoid",
    "summary_table",
    "sweep",
    "switching",
    "system",
    "two_state_neuron",
]

# The module of each name. It is imported on first use, so that planning a workflow loads neither
# numba nor xarray.
_HOMES = {
    "Flow": "models.flow",
    "InputError": "base.errors",
    "Model": "models.base",
    "Network": "api.network",
    "System": "engine.system",
    "aihara_neuron": "api.single_neurons",
    "bifurcation": "api.sweeping",
    "bifurcation_curve": "measures.bifurcations.bifurcation_curve",
    "concat": "analysis.joining",
    "continuation": "measures.bifurcations.continuation",
    "covariant_vectors": "measures.covariant_vectors",
    "nagumo_sato_neuron": "api.single_neurons",
    "open_results": "study.store.netcdf",
    "parameter": "models.parameters",
    "periodic_orbits": "measures.bifurcations.periodic_orbits",
    "recognition_table": "analysis.main_table",
    "summary_table": "analysis.main_table",
    "replay": "api.replaying",
    "sigmoid": "compiler.tracing.values",
    "search": "api.sweeping",
    "search_table": "analysis.scores",
    "sensitivity_table": "analysis.sensitivity",
    "sweep": "api.sweeping",
    "switching": "api.sweeping",
    "system": "api.replaying",
    "two_state_neuron": "api.single_neurons",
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

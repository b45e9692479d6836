"""Single neurons, such as y' = k y - alpha f(y) + a (the paper's eq. 16), over any grid."""

from typing import Any

import xarray as xr

from adnn.api.config import make_study
from adnn.api.network import Network
from adnn.api.sweeping import run_study
from adnn.base.limits import check_memory
from adnn.models import AiharaNeuron, Model, NagumoSatoNeuron
from adnn.study.threads import thread_count


def aihara_neuron(
    *,
    k: Any = 0.5,
    alpha: Any = 1.0,
    a: Any = 0.31,
    epsilon: Any = 0.015,
    transient: int = 5000,
    steps: int = 2000,
) -> xr.Dataset:
    """The neuron with a sigmoid f, from y = 0.

    Args:
        k: The refractory decay. Each parameter takes a value, or a list or range to sweep.
        alpha: The refractory strength.
        a: The constant input.
        epsilon: The width of the sigmoid.
        transient: The steps before measuring.
        steps: The steps measured.

    Returns:
        The orbit `y` over `time`, and its `firing_rate`, `lyapunov` exponent and `period`.

    Examples:
        >>> neuron = adnn.aihara_neuron(a=[0.2, 0.31])
    """
    return _iterate(AiharaNeuron, transient, steps, k=k, alpha=alpha, a=a, epsilon=epsilon)


def nagumo_sato_neuron(
    *, k: Any = 0.5, alpha: Any = 1.0, a: Any = 0.31, transient: int = 5000, steps: int = 2000
) -> xr.Dataset:
    """The neuron whose f is the unit step, with f(0) = 1, from y = 0.

    Args:
        k: The refractory decay. Each parameter takes a value, or a list or range to sweep.
        alpha: The refractory strength.
        a: The constant input.
        transient: The steps before measuring.
        steps: The steps measured.

    Returns:
        The orbit `y` over `time`, and its `firing_rate`, `lyapunov` exponent and `period`.

    Examples:
        >>> neuron = adnn.nagumo_sato_neuron(a=[0.2, 0.31])
    """
    return _iterate(NagumoSatoNeuron, transient, steps, k=k, alpha=alpha, a=a)


def two_state_neuron(**parameters: Any) -> Network:
    """The paper's eqs. 31 to 33: the AdNN with one neuron and w = 1.

    Args:
        **parameters: The AdNN's parameters, with one value each.

    Returns:
        A `Network`, to be run without a cue.

    Examples:
        >>> orbit = adnn.two_state_neuron(a=0.5).run(steps=100)
    """
    return Network([[1]], "adnn", **parameters)


def _iterate(model: type[Model], transient: int, steps: int, **given: Any) -> xr.Dataset:
    keys = {"variant": model, "initial": {"y": 0}, "transient": transient, "steps": steps, **given}
    study = make_study(**keys)
    # The orbits' size is checked before they are asked for, so that the error names a fix that
    # these functions offer.
    check_memory(16 * (study.steps + 50) * study.runs, "use fewer steps or values")
    runs = run_study(make_study(**keys, trajectories=True), thread_count(None))
    runs = runs.isel(trial=0, neuron=0, exponent=0)
    found = xr.Dataset(
        {
            "y": runs["y"].transpose("time", ...).assign_attrs(long_name="internal state"),
            "firing_rate": runs["x"].mean("time").assign_attrs(long_name="mean output"),
            "lyapunov": runs["lyapunov"].assign_attrs(long_name="Lyapunov exponent"),
            "period": runs["period"],
        }
    )
    return found.drop_vars([name for name in found.coords if name not in (*given, "time")])

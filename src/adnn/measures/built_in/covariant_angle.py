"""The angle between the first two covariant Lyapunov vectors. Near 0, they are tangent."""

from typing import TYPE_CHECKING

import numpy as np

from adnn.base import limits
from adnn.measures.record import Measure, ModelInUse, Quantity

if TYPE_CHECKING:
    import xarray as xr

    from adnn.engine.system import System

_WHEN_MISSING = "the first two covariant vectors converge in no run"
_LEAST_SHARE = 0.1  # of the steps. Vectors that converge in fewer do not stand for the run.
_NO_ANGLES = {"covariant_angle": np.nan, "covariant_angle_min": np.nan}


def _angles(orbit: "xr.Dataset", system: "System") -> dict[str, float]:
    """A vector has no sign, so an angle lies between 0 and π / 2."""
    from adnn.measures.covariant_vectors import NoVectorsError, converged_vectors

    try:
        found = converged_vectors(system, system.pack(orbit), orbit["time"].values, count=2)
    except NoVectorsError:
        return _NO_ANGLES
    if len(found.vectors) < _LEAST_SHARE * orbit.sizes["time"]:
        return _NO_ANGLES
    first, second = found.vectors.swapaxes(0, 1)
    # Unlike an arccosine, the shorter chord keeps the digits of a small angle.
    chords = np.minimum(*(np.linalg.norm(first + sign * second, axis=1) for sign in (1, -1)))
    angles = 2 * np.arcsin(chords / 2)
    return {"covariant_angle": angles.mean(), "covariant_angle_min": angles.min()}


def _objection(model: ModelInUse) -> str:
    size = model.traits.state.size
    if size < 2:
        return (
            f"covariant_angle needs two directions, and the state of {model.name} is one number; "
            "remove that measure"
        )
    if size * model.steps > limits.ORBIT_VALUES:  # The orbit would lack any delayed values.
        return (
            f"covariant_angle needs the whole state at each step, and {size * model.steps:,} "
            f"values are over the limit of {limits.ORBIT_VALUES:,}; use fewer steps"
        )
    return ""


MEASURE = Measure(
    name="covariant_angle",
    quantities=(
        Quantity(
            "covariant_angle",
            "mean angle between the first two covariant Lyapunov vectors",
            label="mean covariant angle",
            units="rad",
            when_missing=_WHEN_MISSING,
        ),
        Quantity(
            "covariant_angle_min",
            "least angle between the first two covariant Lyapunov vectors",
            label="least covariant angle",
            units="rad",
            when_missing=_WHEN_MISSING,
        ),
    ),
    of_orbit=_angles,
    takes_system=True,
    seconds_per_value=3e-7,
    orbit_copies=10,
    objection=_objection,
)

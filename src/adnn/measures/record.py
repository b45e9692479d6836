"""The record that says all that the rest of adnn needs to know of a built-in measure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from adnn.compiler.tracing.traits import Traits
from adnn.measures.variables import MeasuredVariable, dimension, index_name

if TYPE_CHECKING:
    import xarray as xr

    from adnn.engine.system import System


@dataclass(frozen=True)
class Quantity:
    """A variable of runs.nc that has one number for each run, or `length` of them."""

    name: str
    long_name: str  # its definition in a few words
    label: str = ""  # on a figure's axis; its name by default
    units: str = ""
    # "exponent" centres the colours on 0, and draws a line at 0 under a curve.
    colour_scale: Literal["sequential", "exponent"] = "sequential"
    when_missing: str = ""  # completes "There is nothing to draw, because ..."
    length: int | None = None  # along a dimension of its own, `<name>_index`

    @property
    def attributes(self) -> dict[str, str]:
        """They travel with the variable, and tell a figure how to draw it."""
        given = {
            "long_name": self.long_name,
            "label": self.label,
            "units": self.units,
            "colour_scale": self.colour_scale,
        }
        return {key: text for key, text in given.items() if text}

    @property
    def variable(self) -> MeasuredVariable:
        dims = [dimension(index_name(self.name), range(self.length))] if self.length else []
        return {"dims": dims, "attrs": self.attributes, "rate": False}


class ModelInUse(NamedTuple):
    """What a measure may ask of a model before it accepts it."""

    name: str
    traits: Traits
    has_full_rank_weights: bool  # a dense or sparse matrix, and not one that a rule gives


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A measure that a study can list under `measures`."""

    name: str
    # Its variables. One that the engine measures may have others, which the layout describes.
    quantities: tuple[Quantity, ...] = ()
    # From a run's orbit, as `replay` gives it, to each quantity's value by name. Diverged runs are
    # left out, and get NaN. It is None for a measure that the engine takes as it steps.
    of_orbit: Callable[..., Mapping[str, Any]] | None = None
    takes_system: bool = False  # whether `of_orbit` is also given the run's System
    needs_patterns: bool = False
    # Says why a model cannot be measured so, or returns "" if it can.
    objection: Callable[[ModelInUse], str] | None = None
    extra_passes: int = 0  # how often the engine steps through a run again for it
    comes_with: str = ""  # For one that cannot be listed: how to get it.

    @property
    def variables(self) -> dict[str, MeasuredVariable]:
        """Its quantities, in the form that `UserMeasure.variables` has too."""
        return {quantity.name: quantity.variable for quantity in self.quantities}

    def __call__(self, orbit: "xr.Dataset", system: "System") -> dict[str, np.ndarray]:
        assert self.of_orbit is not None
        found = self.of_orbit(orbit, system) if self.takes_system else self.of_orbit(orbit)
        return {name: np.asarray(found[name], np.float64) for name in self.variables}

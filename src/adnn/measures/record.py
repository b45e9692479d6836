"""The record that says all that the rest of adnn needs to know of a built-in measure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from adnn.compiler.tracing.traits import Traits
from adnn.measures.variables import Dimension, MeasuredVariable, dimension, index_name
from adnn.models.variants import Variant

if TYPE_CHECKING:
    import xarray as xr

    from adnn.engine.system import System


class InStudy(NamedTuple):
    """What the variables of a measure, and its function, may depend on."""

    variant: Variant
    steps: int  # that are measured


@dataclass(frozen=True)
class OwnDimension:
    """A dimension of a quantity, with labels that depend on the study."""

    name: str
    labels: Callable[[int, float | None], np.ndarray]  # from the measured steps, and a flow's dt
    label: str  # on a figure's axis
    units: str  # `{time}` stands for "step", or for a flow's "unit of time"

    def in_study(self, study: InStudy) -> Dimension:
        units = self.units.format(time="unit of time" if study.variant.is_flow else "step")
        attrs = {"long_name": self.label, "symbol": self.label, "units": units}
        return dimension(self.name, self.labels(study.steps, study.variant.dt).tolist(), attrs)


@dataclass(frozen=True)
class Quantity:
    """A variable of runs.nc that has one number for each run, or one array."""

    name: str
    long_name: str  # its definition in a few words
    label: str = ""  # on a figure's axis; its name by default
    units: str = ""
    # "exponent" centres the colours on 0, and draws a line at 0 under a curve.
    # "decades" is logarithmic, and shows all that is far below the greatest value as the least.
    colour_scale: Literal["sequential", "exponent", "decades"] = "sequential"
    when_missing: str = ""  # completes "There is nothing to draw, because ..."
    length: int | None = None  # along a dimension of its own, `<name>_index`
    along: OwnDimension | None = None  # in place of `length`, for entries that have labels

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

    def variable(self, study: InStudy | None) -> MeasuredVariable:
        dims = [dimension(index_name(self.name), range(self.length))] if self.length else []
        if self.along:
            assert study is not None, "its labels need the study; see Measure.in_study"
            dims = [self.along.in_study(study)]
        return {"dims": dims, "attrs": self.attributes, "rate": False}


class ModelInUse(NamedTuple):
    """What a measure may ask of a model before it accepts it."""

    name: str
    traits: Traits
    has_full_rank_weights: bool  # a dense or sparse matrix, and not one that a rule gives
    steps: int  # that are measured


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A measure that a study can list under `measures`."""

    name: str
    # Its variables. One that the engine measures may have others, which the layout describes.
    quantities: tuple[Quantity, ...] = ()
    # From a run's orbit, as `replay` gives it, to each quantity's value by name. Diverged runs are
    # left out, and get NaN. It is None for a measure that the engine takes as it steps.
    of_orbit: Callable[..., Mapping[str, Any]] | None = None
    takes_system: bool = False  # whether `of_orbit` is also given the run's System, as `system`
    takes_variant: bool = False  # whether it is also given the model's Variant, as `variant`
    needs_patterns: bool = False
    # Says why a model cannot be measured so, or returns "" if it can.
    objection: Callable[[ModelInUse], str] | None = None
    extra_passes: int = 0  # how often the engine steps through a run again for it
    seconds_per_value: float = 1e-8  # of the orbit that `of_orbit` is given, for planning
    orbit_copies: int = 3  # that are in memory meanwhile
    comes_with: str = ""  # For one that cannot be listed: how to get it.
    study: InStudy | None = None  # Leave it out, since `in_study` fills it in.

    def in_study(self, variant: Variant, steps: int) -> "Measure":
        """The measure as a study takes it, ready to give its variables and to be called."""
        return replace(self, study=InStudy(variant, steps))

    @cached_property
    def variables(self) -> dict[str, MeasuredVariable]:
        """Its quantities, in the form that `UserMeasure.variables` has too."""
        return {quantity.name: quantity.variable(self.study) for quantity in self.quantities}

    def __call__(self, orbit: "xr.Dataset", system: "System") -> dict[str, np.ndarray]:
        assert self.of_orbit is not None and self.study is not None
        further: dict[str, Any] = {"system": system} if self.takes_system else {}
        if self.takes_variant:
            further["variant"] = self.study.variant
        found = self.of_orbit(orbit, **further)
        return {name: np.asarray(found[name], np.float64) for name in self.variables}

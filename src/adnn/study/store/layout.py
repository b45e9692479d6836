"""The variables, coordinates and attributes of a study's result files. See docs/results.md."""

import json
import math
from functools import cached_property
from typing import Any

import numpy as np

from adnn import engine
from adnn.base.axes import Axis
from adnn.base.paths import with_shareable_paths
from adnn.engine.runs import statistics_of, statistics_of_event
from adnn.inputs.connections.matrices import to_variables
from adnn.measures.catalogue import LYAPUNOV
from adnn.measures.record import Measure
from adnn.measures.regimes import RULE, regime_flags
from adnn.measures.user import UserMeasure
from adnn.measures.variables import Dimension, labels_of
from adnn.study.design import Design
from adnn.study.spec import Study
from adnn.study.store.schema import Variable, entry_coordinate, file_attributes
from adnn.study.timing import in_time

Variables = dict[str, Variable]
Coordinate = tuple[Any, Any, dict[str, Any]]  # dimensions, values and attributes
Coordinates = dict[str, Coordinate]

_SIGNATURE_LENGTH = 8
_STATISTICS = {"std": "standard deviation", "min": "least value", "max": "greatest value"}
# The long names of dimensions that are just numbered from 0. Any other goes by its own name.
_NUMBERED = {
    "point": "listed or sampled point",
    "neuron": "neuron, row by row",
    "exponent": "rank, largest first",
    "signature": "entry of a signature",
}


def coordinate(dims: Any, values: Any, long_name: str) -> Coordinate:
    return dims, values, {"long_name": long_name}


class Layout:
    """The layout of any study's files. `memory.layout` adds to it for studies with patterns."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def variable(self, dims: Any, dtype: type, long_name: str, **attrs: Any) -> Variable:
        return Variable(tuple(dims), dtype, {"long_name": long_name, **attrs})

    def per_run(self, dtype: type, long_name: str, *own: str, **attrs: Any) -> Variable:
        """A variable with a value for each run, and maybe dimensions of its `own`."""
        return self.variable((*self.study.sizes, *own), dtype, long_name, **attrs)

    @cached_property
    def variables(self) -> Variables:
        """The variables of runs.nc."""
        study = self.study
        regime = self.per_run(np.int8, "dynamical regime", **regime_flags())
        # The CF conventions want flags of the variable's own type, which a subclass may widen.
        regime.attrs["flag_values"] = regime.attrs["flag_values"].astype(regime.dtype)
        exponents, period = LYAPUNOV.attributes, "period of the state, or 0 if none was found"
        if study.is_flow:
            exponents["long_name"] = "Lyapunov exponents, natural logarithm per unit of time"
            period = "maxima in one cycle, or 0 if none was found"
        found = {
            "lyapunov": Variable((*study.sizes, "exponent"), np.float64, exponents),
            "lyapunov_error": self.per_run(np.float64, "standard error of the largest exponent"),
            "period": self.per_run(np.int32, period),
            "regime": regime,
        }
        found |= self.measure_variables(needs_patterns=False)
        if "energy" in study.measures:
            found |= self._statistics("energy")
        if "attractor" in study.measures:
            found |= self._attractor_variables()
        found["run_id"] = self.variable(
            self._id_dims, np.int64, "equal for identical runs at one grid point"
        )
        found["drawn_network"] = self.variable(
            self._id_dims, np.bool_, "each trial draws its own weights or constants"
        )
        return found | self.users_variables

    @cached_property
    def measures(self) -> list[Measure]:
        """The built-in measures that the study gets, in the order of their names."""
        names = [*self.study.measures]
        if self.study.exponents > 1:
            names.append("dimension")
        if self.study.is_flow:
            names.append("flow")
        return [self.study.designs[0].built_in_measure(name) for name in sorted(names)]

    def measure_variables(self, needs_patterns: bool) -> Variables:
        """The quantities of the built-in measures that need stored patterns, or of the others."""
        found: Variables = {}
        for measure in self.measures:
            if measure.needs_patterns == needs_patterns:
                found |= self._variables_of(measure)
        return found

    def _variables_of(self, measure: Measure | UserMeasure) -> Variables:
        found = {}
        for name, variable in measure.variables.items():
            dims = (*self.study.sizes, *(dim["name"] for dim in variable["dims"]))
            attrs: dict[str, Any] = {"long_name": name, **variable["attrs"], "role": "measure"}
            if variable["rate"]:
                attrs["rate"] = 1
            found[name] = Variable(dims, np.float64, attrs)
        return found

    @cached_property
    def measure_dims(self) -> dict[str, Dimension]:
        """The dimensions that measures add, beyond those of an orbit."""
        measures: list[Measure | UserMeasure] = [*self.measures, *self.study.user_measures]
        variables = [variable for measure in measures for variable in measure.variables.values()]
        return {dim["name"]: dim for one in variables for dim in one["dims"] if dim["size"]}

    def _attractor_variables(self) -> Variables:
        return {
            "attractor": self.per_run(
                np.int32,
                "number of the attractor on which the run ends, or -1",
                tolerance=self.study.attractor_tolerance,
            ),
            "attractor_signature": self.per_run(
                np.float64, "signature of the attractor", "signature"
            ),
            "attractor_error": self.per_run(
                np.float64, "uncertainty of the signature", "signature"
            ),
            "system_id": self.variable(
                self._id_dims, np.int64, "equal for runs that differ only in their start"
            ),
        }

    def _statistics(self, observable: str) -> Variables:
        """An observable's mean, standard deviation, least value and greatest value."""
        mean, *others = statistics_of(observable)
        found = {mean: self.per_run(np.float64, f"mean {observable}", role="measure")}
        for name in others:
            statistic = name.rpartition("_")[2]
            about = f"{_STATISTICS[statistic]} of {observable}"
            found[name] = self.per_run(np.float64, about, role="measure", statistic=statistic)
        return found

    def _event_statistics(self, event: str) -> Variables:
        unit = "unit of time" if self.study.is_flow else "step"
        rate, interval, cv, per_cycle = statistics_of_event(event)

        def measure(meaning: str, label: str, **attrs: Any) -> Variable:
            return self.per_run(np.float64, meaning, role="measure", label=label, **attrs)

        return {
            rate: measure(f"{event} events per {unit}", f"{event} rate"),
            interval: measure(f"mean interval between {event} events", f"mean {event} interval"),
            cv: measure(
                f"coefficient of variation of the intervals between {event} events",
                f"CV of the {event} intervals",
            ),
            per_cycle: measure(
                f"{event} events in one cycle", f"{event} events per cycle", colour_scale="count"
            ),
        }

    @cached_property
    def users_variables(self) -> Variables:
        """The variables that the models' observables and events, and users' measures, add."""
        found: Variables = {}
        for name in self.study.observables:
            found |= self._statistics(name)
        for name in self.study.event_names:
            found |= self._event_statistics(name)
        for measure in self.study.user_measures:
            found |= self._variables_of(measure)
        return found

    @property
    def _id_dims(self) -> list[str]:
        """The dimensions of the variables that say which trials are the same.

        The value of a real parameter never decides that, so those axes are left out. The others
        stay, since a parameter that takes names can switch on noise.
        """
        reals = {"weight_scale"}
        for variant in self.study.variants.values():
            reals.update(variant.reals)
        return [dim for dim in self.study.sizes if dim not in reals]

    @cached_property
    def trajectory_variables(self) -> Variables:
        """The variables of trajectories.nc.

        They are NaN for a variant that lacks them, and for the entries that a small network lacks.
        """
        found = {}
        for design in self.study.designs:
            for name, dims in design.variant.dimensions.items():
                about = design.variant.long_name(name)
                found[name] = self.per_run(np.float64, about, "time", *dims, _FillValue=np.nan)
            for name in design.observed:
                found[name] = self.per_run(np.float64, name, "time", _FillValue=np.nan)
        return found

    @cached_property
    def state_dims(self) -> dict[str, int]:
        """The dimensions of state variables beside `neuron` and `pattern`, at their largest."""
        found: dict[str, int] = {}
        for design in self.study.designs:
            for name, shape in self.study.largest_state(design.variant, **design.size).items():
                for dim, length in zip(design.variant.dimensions[name], shape, strict=True):
                    found[dim] = max(length, found.get(dim, 0))
        return {dim: length for dim, length in found.items() if dim not in ("neuron", "pattern")}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The size of every dimension: the study's, and the variables' own."""
        study = self.study
        sizes = study.sizes | {
            "neuron": study.neurons,
            "exponent": study.exponents,
            "time": study.steps,
        }
        sizes |= self.state_dims
        sizes |= {name: len(labels_of(dim)) for name, dim in self.measure_dims.items()}
        return sizes | {"signature": _SIGNATURE_LENGTH}

    def _bytes(self, variables: Variables) -> int:
        values = sum(
            math.prod(self.sizes[dim] for dim in dims) * np.dtype(dtype).itemsize
            for dims, dtype, _ in variables.values()
        )
        # For a small model, the coordinate `time` is as large as a state variable.
        dimensions = {dim for variable in variables.values() for dim in variable.dims}
        return values + 8 * sum(self.sizes[dim] for dim in dimensions)

    @property
    def result_bytes(self) -> int:
        """The size of runs.nc before compression."""
        return self._bytes(self.variables)

    @property
    def trajectory_bytes(self) -> int:
        return self._bytes(self.trajectory_variables) if self.study.trajectories else 0

    def coordinates(self, variables: Variables) -> Coordinates:
        """The coordinates of a file with these variables."""
        return self.plain_coordinates(variables) | {"model": self.model_coordinate()}

    def plain_coordinates(self, variables: Variables) -> Coordinates:
        """The same, but `model` only holds its place, since describing the models takes tracing."""
        study = self.study
        coords = {name: self.axis_coordinate(name) for name in study.declared}
        coords |= {"model": coordinate((), "", "")} | self._settings()
        dims = list(study.sizes)
        for variable in variables.values():
            dims += variable.dims
        for dim in dims:
            if dim in self.state_dims:
                coords[dim] = entry_coordinate(dim, self.sizes[dim])
            elif own := self.measure_dims.get(dim):
                coords[dim] = dim, labels_of(own), {"long_name": dim, **own["attrs"]}
            elif dim not in coords:
                coords[dim] = coordinate(dim, np.arange(self.sizes[dim]), _NUMBERED.get(dim, dim))
        if "time" in coords:
            times = in_time(study.transient + 1 + np.arange(study.steps), study.dt)
            coords["time"] = coordinate("time", times, "time t" if study.is_flow else "step t")
        if study.is_flow:
            coords["dt"] = coordinate((), study.dt, "step of the Runge-Kutta method")
        if study.tried:
            coords |= self._search_history()
        if study.points:  # A bifurcation diagram holds one point, and lists none.
            for name, texts in study.point_labels.items():
                coords[name] = "point", texts, {"long_name": name, "role": "label"}
        return coords | to_variables(study.matrices.values())

    def model_coordinate(self) -> Coordinate:
        # The rule is here too, so that `upgrade` can tell if a join has lent it to older runs.
        rule = {"regime_rule": RULE}
        models = [json.dumps(self._describe_model(design) | rule) for design in self.study.designs]
        return coordinate(
            *self.per_design(models, keep_variant=True),
            "the model's source, labels and defaults, as JSON",
        )

    def _settings(self) -> Coordinates:
        """What the runs depend on beside the axes and the model."""
        study = self.study
        rows = [design.shape[0] for design in study.designs]
        columns = [design.shape[1] for design in study.designs]
        return {
            "rows": coordinate(*self.per_design(rows), "rows of neurons"),
            "columns": coordinate(*self.per_design(columns), "columns of neurons"),
            "seed": coordinate((), study.seed, "seed"),
            "transient": coordinate((), study.transient, "steps before the measured ones"),
            "steps": coordinate((), study.steps, "steps measured"),
            "warm_up": coordinate(
                (), study.warm_up, "steps in which tangents find their directions, at most"
            ),
            "engine": coordinate((), engine.VERSION, "version of the engine"),
            "regime_rule": coordinate((), RULE, "version of the rule that labels the runs"),
        }

    def _search_history(self) -> Coordinates:
        """The points that a search tried. As coordinates, masks and reductions leave them alone."""
        study = self.study
        numbers = np.arange(len(study.tried["score"]))
        attrs = {"long_name": "point that the search tried", "keys": json.dumps(study.search)}
        coords: Coordinates = {"search": ("search", numbers, attrs)}
        for name, column in study.tried.items():
            coords[f"search_{name}"] = coordinate("search", column, name)
        return coords

    def axis_coordinate(self, name: str) -> Coordinate:
        """The values that the study gives an axis, or else each design's default."""
        study = self.study
        axis = study.declared[name]
        attrs = {"long_name": axis.long_name, "symbol": axis.symbol, "role": axis.role}
        if axis.acts_under:
            attrs["acts_under"] = json.dumps(axis.acts_under)
        if name in study.points:
            return "point", study.points[name], attrs
        if name in study.axes:
            dims = (name,) if name in study.sizes else ()
            return dims, study.axes[name], attrs
        defaults = [self._default(name, design) for design in study.designs]
        return (*self.per_design(defaults, keep_variant=name != "start_width"), attrs)

    def _default(self, name: str, design: Design) -> Any:
        """A design's default of an axis. It is NaN or "" if the design makes no use of the axis."""
        axis = self.study.declared[name]
        unused = "" if axis.kind == "choice" else np.nan
        if axis.role == "connection" and not self._has_effect(axis, design):
            return unused
        return design.defaults.get(name, unused)

    def _has_effect(self, axis: Axis, design: Design) -> bool:
        """Whether it acts in any of a design's runs, as `rewire` does in a small world."""
        study = self.study
        for other, needed in axis.acts_under.items():
            taken = study.values(other) if study.sets(other) else [design.defaults.get(other)]
            if set(needed).isdisjoint(taken):
                return False
        return True

    def _describe_model(self, design: Design) -> dict[str, Any]:
        """What a reader without the model's class needs to know, at the study's largest size."""
        study, variant = self.study, design.variant
        size = design.size | study.largest_size
        largest = next(d for d in study.designs if d.variant is variant and d.size == size)
        defaults = variant.defaults(**size, connected=design.connected)
        defaults |= {axis: design.defaults[axis] for axis in design.initial_axes}
        described = variant.description() | {
            "graph": [largest.size, largest.graph],
            "start": design.defaults.get("start"),
            "initial": design.initial,
            "noisy": variant.name in study.noisy,
            "defaults": {n: v for n, v in defaults.items() if isinstance(v, int | float | str)},
        }
        if design.symmetric:
            described["symmetric"] = True
        if settings_without_noise := study.noisy.get(variant.name):
            described["quiet"] = settings_without_noise
        return described

    def per_design(self, values: list[Any], keep_variant: bool = False) -> tuple[list[str], Any]:
        """The dimensions and the values of a coordinate that has a value for each design.

        It lies only over those of `design_axes` along which it changes, where a NaN counts as no
        change. With `keep_variant`, it lies over `variant` whenever the study has that dimension.
        """
        study = self.study
        table = np.array(values).reshape([len(study.values(dim)) for dim in study.design_axes])
        dims = []
        for axis, dim in enumerate(study.design_axes):
            first = table.take([0], axis)
            is_nan = table != table  # np.isnan would refuse text.
            changes = not ((table == first) | is_nan).all()
            if dim in study.sizes and (changes or (keep_variant and dim == "variant")):
                dims.append(dim)
            else:
                table = first
        return dims, table.reshape([study.sizes[dim] for dim in dims])

    def attributes(self) -> dict[str, Any]:
        study = self.study
        return file_attributes() | {
            "config": json.dumps(with_shareable_paths(study.config)),
            "seed": study.seed,
            "transient": study.transient,
            "steps": study.steps,
            "warm_up": study.warm_up,
            "engine": engine.VERSION,
            "regime_rule": RULE,
            "rows": study.shape[0],
            "columns": study.shape[1],
        }

"""The variables, coordinates and attributes of a study's result files. See docs/results.md."""

import json
import math
from functools import cached_property
from typing import Any

import numpy as np

from adnn import engine
from adnn.base.paths import with_shareable_paths
from adnn.engine.runs import statistics_of
from adnn.inputs.connections.matrices import to_variables
from adnn.measures.catalogue import LYAPUNOV, MEASURES
from adnn.measures.record import Measure
from adnn.measures.regimes import regime_flags
from adnn.measures.user import UserMeasure
from adnn.study.design import Design
from adnn.study.spec import Study
from adnn.study.store.schema import Variable, file_attributes

Variables = dict[str, Variable]
Coordinates = dict[str, tuple[Any, Any, dict[str, Any]]]  # dimensions, values and attributes

_SIGNATURE_LENGTH = 8
_STATISTICS = {"std": "standard deviation", "min": "least value", "max": "greatest value"}


def coordinate(dims: Any, values: Any, long_name: str) -> tuple[Any, Any, dict[str, Any]]:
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
        """Those of runs.nc."""
        study, per_run = self.study, self.per_run
        regime = per_run(np.int8, "dynamical regime", **regime_flags())
        regime.attrs["flag_values"] = regime.attrs["flag_values"].astype(regime.dtype)
        found = {
            "lyapunov": Variable((*study.sizes, "exponent"), np.float64, LYAPUNOV.attributes),
            "lyapunov_error": per_run(np.float64, "standard error of the largest exponent"),
            "period": per_run(np.int32, "period of the state, or 0 if none was found"),
            "regime": regime,
        }
        found |= self.measured(needs_patterns=False)
        if "energy" in study.measures:
            found |= self.statistics("energy")
        ids = self._id_dims()
        if "attractor" in study.measures:
            about = "number of the cycle on which the run ends, or -1"
            found |= {
                "attractor": per_run(np.int32, about, tolerance=study.attractor_tolerance),
                "attractor_signature": per_run(
                    np.float64, "signature of the cycle, in any phase", "signature"
                ),
                "attractor_error": per_run(np.float64, "uncertainty of the signature", "signature"),
                "system_id": self.variable(
                    ids, np.int64, "equal for runs that differ only in their start"
                ),
            }
        found["run_id"] = self.variable(ids, np.int64, "equal for identical runs at one grid point")
        found["drawn_network"] = self.variable(
            ids, np.bool_, "each trial draws its own weights or constants"
        )
        return found | self.users_variables

    @cached_property
    def measures(self) -> list[Measure]:
        """The built-in measures that the study gets, in the order of their names."""
        names = [*self.study.measures]
        if self.study.exponents > 1:
            names.append("dimension")
        return [MEASURES[name] for name in sorted(names)]

    def measured(self, needs_patterns: bool) -> Variables:
        """The quantities of the built-in measures that need stored patterns, or of the others."""
        found = {}
        for measure in self.measures:
            if measure.needs_patterns == needs_patterns:
                for quantity in measure.quantities:
                    own = [f"{quantity.name}_index"] if quantity.length else []
                    attrs = quantity.attributes | {"role": "measure"}
                    found[quantity.name] = Variable((*self.study.sizes, *own), np.float64, attrs)
        return found

    def statistics(self, observable: str) -> Variables:
        mean, *others = statistics_of(observable)
        found = {mean: self.per_run(np.float64, f"mean {observable}", role="measure")}
        for name in others:
            statistic = name.rpartition("_")[2]
            about = f"{_STATISTICS[statistic]} of {observable}"
            found[name] = self.per_run(np.float64, about, role="measure", statistic=statistic)
        return found

    @cached_property
    def users_variables(self) -> Variables:
        """Those that the models' observables and users' measures add to runs.nc."""
        found: Variables = {}
        for name in self.study.observables:
            found |= self.statistics(name)
        for own in self.study.user_measures:
            for name, returned in own.variables.items():
                dims, rate = (
                    [f"{name}_index"] * len(returned["shape"]),
                    {"rate": 1} if returned["rate"] else {},
                )
                found[name] = self.per_run(np.float64, name, *dims, role="measure", **rate)
        return found

    def _id_dims(self) -> list[str]:
        """Whether trials differ hangs on no real parameter, but a name can switch on noise."""
        reals = {"weight_scale", *(name for v in self.study.variants.values() for name in v.reals)}
        return [dim for dim in self.study.sizes if dim not in reals]

    @cached_property
    def trajectory_variables(self) -> Variables:
        """Those of trajectories.nc. What a variant lacks, and padding, are never written."""
        found = {}
        for design in self.study.designs:
            for name in design.orbit_variables:
                about = design.variant.long_name(name)
                found[name] = self.per_run(np.float64, about, "time", "neuron", _FillValue=np.nan)
            for name in design.observed:
                found[name] = self.per_run(np.float64, name, "time", _FillValue=np.nan)
        return found

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of all dimensions."""
        study = self.study
        own = {"neuron": study.neurons, "exponent": study.exponents, "time": study.steps}
        measures: list[Measure | UserMeasure] = [*self.measures, *study.user_measures]
        for measure in measures:
            own |= {f"{n}_index": size for n, v in measure.variables.items() for size in v["shape"]}
        return study.sizes | own | {"signature": _SIGNATURE_LENGTH}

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
        """Those of a file with these variables."""
        study = self.study
        coords = {name: self._axis(name) for name in study.declared}
        sides = [[design.shape[side] for design in study.designs] for side in (0, 1)]
        models = [json.dumps(self._model(design)) for design in study.designs]
        coords |= {
            "model": coordinate(
                *self.per_design(models), "the model's source, labels and defaults, as JSON"
            ),
            "rows": coordinate(*self.per_design(sides[0], by_variant=False), "rows of neurons"),
            "columns": coordinate(
                *self.per_design(sides[1], by_variant=False), "columns of neurons"
            ),
            "seed": coordinate((), study.seed, "seed"),
            "transient": coordinate((), study.transient, "steps before the measured ones"),
            "steps": coordinate((), study.steps, "steps measured"),
            "warm_up": coordinate(
                (), study.warm_up, "steps in which tangents find their directions, at most"
            ),
            "engine": coordinate((), engine.VERSION, "version of the engine"),
        }
        numbered = {"point": "listed or sampled point", "neuron": "neuron, row by row"}
        numbered |= {"exponent": "rank, largest first", "signature": "entry of a signature"}
        used = [*study.sizes, *(dim for variable in variables.values() for dim in variable.dims)]
        for dim in dict.fromkeys(dim for dim in used if dim not in coords):
            coords[dim] = coordinate(dim, np.arange(self.sizes[dim]), numbered.get(dim, dim))
        if "time" in coords:
            coords["time"] = coordinate(
                "time", study.transient + 1 + np.arange(study.steps), "step t"
            )
        if study.tried:  # As coordinates, so that masks and reductions leave them alone.
            numbers = np.arange(len(study.tried["score"]))
            about = {"long_name": "point that the search tried", "keys": json.dumps(study.search)}
            coords["search"] = "search", numbers, about
            for name, column in study.tried.items():
                coords[f"search_{name}"] = coordinate("search", column, name)
        if study.points:  # A bifurcation diagram holds one point, and lists none.
            for name, texts in study.point_labels.items():
                coords[name] = "point", texts, {"long_name": name, "role": "label"}
        return coords | to_variables(study.matrices.values())

    def _axis(self, name: str) -> tuple[Any, Any, dict[str, Any]]:
        """An axis that the study leaves out has each design's default, where that has an effect."""
        study, axis = self.study, self.study.declared[name]
        attrs = {"long_name": axis.long_name, "symbol": axis.symbol, "role": axis.role}
        if axis.acts_under:
            attrs["acts_under"] = json.dumps(axis.acts_under)
        if name in study.points:
            return "point", study.points[name], attrs
        if name in study.axes:
            return name if name in study.sizes else (), study.axes[name], attrs

        def default(design: Design) -> Any:
            acts = axis.role != "connection" or all(
                set(needed)
                & set(study.values(other) if study.sets(other) else [design.defaults.get(other)])
                for other, needed in axis.acts_under.items()
            )
            unused = "" if axis.kind == "choice" else np.nan
            return design.defaults.get(name, unused) if acts else unused

        defaults = [default(design) for design in study.designs]
        return (*self.per_design(defaults, by_variant=name != "start_width"), attrs)

    def _model(self, design: Design) -> dict[str, Any]:
        """What a reader without the model's class needs to know, at the study's largest size."""
        study, variant = self.study, design.variant
        size = {axis: max(study.values(axis)) for axis in study.design_axes[1:]}
        defaults = variant.defaults(**(design.size | size), connected=design.connected)
        defaults |= {axis: design.defaults[axis] for axis in design.initial_axes}
        largest = next(d for d in study.designs if d.variant is variant and d.size == d.size | size)
        described = variant.description() | {
            "graph": [largest.size, largest.graph],
            "start": design.defaults.get("start"),
            "initial": design.initial,
            "noisy": variant.name in study.noisy,
            "defaults": {n: v for n, v in defaults.items() if isinstance(v, int | float | str)},
        }
        return described | ({"quiet": quiet} if (quiet := study.noisy.get(variant.name)) else {})

    def per_design(self, values: list[Any], by_variant: bool = True) -> tuple[list[str], Any]:
        """A value for each design, over `variant` and the sizes on which it depends."""
        study = self.study
        table = np.array(values).reshape([len(study.values(dim)) for dim in study.design_axes])
        dims = []
        for axis, dim in enumerate(study.design_axes):
            first = table.take([0], axis)
            same = ((table == first) | (table != table)).all()  # The second test is for NaN.
            if dim in study.sizes and (not same or (by_variant and dim == "variant")):
                dims.append(dim)
            else:
                table = first
        return dims, table.reshape([study.sizes[dim] for dim in dims])

    def attributes(self) -> dict[str, Any]:
        study = self.study
        return {
            **file_attributes(),
            "config": json.dumps(with_shareable_paths(study.config)),
            **{name: getattr(study, name) for name in ("seed", "transient", "steps", "warm_up")},
            **{"engine": engine.VERSION, "rows": study.shape[0], "columns": study.shape[1]},
        }

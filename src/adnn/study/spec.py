"""The Study: a config's study with its files read and its defaults known.

It knows the dimensions of its results, and divides its runs into designs and boxes. Jobs get it as
JSON.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, Self

from adnn.base.axes import Axis, reference_index
from adnn.base.fingerprint import digest
from adnn.base.wording import some, span
from adnn.compiler.tracing.state import StateShapes
from adnn.inputs.connections.build import WITH_DEGREE
from adnn.inputs.connections.matrices import Matrix, is_rule
from adnn.measures.user import UserMeasure
from adnn.models import initial
from adnn.models.variants import Variant
from adnn.study.design import Design, matrix_code
from adnn.study.grid import Box, paired_axis
from adnn.study.points import WINNERS
from adnn.study.possible_axes import declare

NO_FRESH_TRIALS = (
    "Nothing is drawn, so there were no fresh trials: the best points are judged by the runs that "
    "chose them."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """A study without stored patterns. `MemoryStudy` adds those."""

    variants: dict[str, Variant]
    shapes: dict[int, list[int]]  # rows and columns, by the number of neurons
    # The values that the study gives its axes. A list is a dimension, and a single value is not.
    axes: dict[str, Any]
    # Listed, sampled or searched points: a column of values along `point` for each parameter.
    points: dict[str, list[Any]] = field(default_factory=dict)
    # Columns of text along `point`. No design or box has them, so they change no simulation.
    point_labels: dict[str, list[str]] = field(default_factory=dict)
    # The key `search`, with two more entries: the `trials` on which it tries each point, and
    # `draws`, which says whether a trial draws more than its inputs. Until the search has run,
    # `points` only stand in for its winners.
    search: dict[str, Any] | None = None
    tried: dict[str, list[Any]] = field(default_factory=dict)  # search.csv's columns, after it ran
    matrices: dict[str, Matrix] = field(default_factory=dict)  # those that `weights` names
    distributions: dict[str, Any] = field(default_factory=dict)  # of `initial`, by state variable
    symmetric: bool = False
    trials: int = 1
    seed: int = 0
    transient: int = 0
    steps: int = 1
    warm_up: int = 0
    exponents: int = 1
    measures: list[str] = field(default_factory=list)  # the built-in ones
    user_measures: list[UserMeasure] = field(default_factory=list)
    attractor_tolerance: float = 0
    trajectories: bool = False
    bifurcation: dict[str, Any] | None = None
    figures: list[dict[str, Any]] = field(default_factory=list)
    # The keys as the user gave them, with defaults and without figures.
    config: dict[str, Any] = field(default_factory=dict)

    # Only a MemoryStudy fills these two. They are here so that any study can be asked for them.

    patterns: list[str] = field(default_factory=list)  # the names in the largest stored set
    schedule: list[dict[str, Any]] = field(default_factory=list)

    # What tracing has shown, by the variant's name.

    # The most variables that delays add in any of its forms.
    delays: dict[str, int] = field(default_factory=dict)
    observed: dict[str, list[str]] = field(default_factory=dict)  # the names that `observe` gives
    events: dict[str, list[str]] = field(default_factory=dict)  # those that `events` gives
    # The variants that read net.noise(), each with the swept forms in which it does not.
    noisy: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    # The last design made for any values of `design_axes`. A study's copies share this dict.
    latest_designs: dict[tuple[Any, ...], Design] = field(default_factory=dict, repr=False)

    # Each combination of these axes' values is a design of its own.
    design_axes: ClassVar[tuple[str, ...]] = ("variant", "neurons")

    def to_json(self) -> dict[str, Any]:
        names = [field.name for field in fields(self) if field.name != "latest_designs"]
        return {name: getattr(self, name) for name in names} | {
            "variants": [variant.to_json() for variant in self.variants.values()],
            "shapes": list(self.shapes.values()),
            "matrices": [matrix.to_json() for matrix in self.matrices.values()],
            "user_measures": [measure.to_json() for measure in self.user_measures],
        }

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Self:
        decoded = {
            "variants": {v["name"]: Variant.from_json(v) for v in given["variants"]},
            "shapes": {math.prod(shape): shape for shape in given["shapes"]},
            "matrices": {matrix["name"]: Matrix.from_json(matrix) for matrix in given["matrices"]},
            "user_measures": [UserMeasure.from_json(own) for own in given["user_measures"]],
        }
        return cls(**{**given, **decoded})

    @cached_property
    def digest(self) -> str:
        """A hash of all that its datasets depend on, apart from the models' and measures' code."""
        replaced = {
            "variants": [variant.identity for variant in self.variants.values()],
            "user_measures": [(own.name, own.variables) for own in self.user_measures],
            "figures": None,
        }
        return digest(self.to_json() | replaced)

    @property
    def sources_digest(self) -> str:
        """A hash of the source that its datasets hold. Comments count in a user's model only."""
        return digest([v.digest if v.built_in else v.source for v in self.variants.values()])

    @property
    def neurons(self) -> int:
        """Of the largest network."""
        return max(self.shapes)

    @property
    def shape(self) -> list[int]:
        return self.shapes[self.neurons]

    @property
    def largest_size(self) -> dict[str, int]:
        """The `Design.size` of its largest designs, in each axis that the study has."""
        return {axis: max(self.values(axis)) for axis in self.design_axes if axis != "variant"}

    @property
    def stimulus_kinds(self) -> dict[str, str]:
        """The kind of each stimulus, by its name. Without patterns there are none."""
        return {}

    @property
    def observables(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.observed.values() for name in names))

    @property
    def event_names(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.events.values() for name in names))

    @property
    def dt(self) -> float | None:
        """The step of its flows, or None in a study of maps."""
        return next(iter(self.variants.values())).dt

    @property
    def is_flow(self) -> bool:
        return self.dt is not None

    # The axes.

    @cached_property
    def possible_axes(self) -> dict[str, Axis]:
        """Every axis that the study may set."""
        variants = self.variants.values()
        return declare(variants, connected=any(map(self.connects, variants)))

    @cached_property
    def declared(self) -> dict[str, Axis]:
        """The axes that its results have: those that it sets, or on which some run depends."""
        used = {*self.axes, *self.points, *(axis for d in self.designs for axis in d.defaults)}
        return {name: axis for name, axis in self.possible_axes.items() if name in used}

    def role(self, axis: str) -> str:
        """One of `base.axes.ROLES`."""
        return "parameter" if axis == "point" else self.possible_axes[axis].role

    def sets(self, axis: str) -> bool:
        """Whether the study gives this axis values, and does not leave it at its default."""
        return axis in self.axes or axis in self.points

    def values(self, axis: str) -> list[Any]:
        """The values of an axis that the study sets, always as a list."""
        if axis == "point":
            return list(range(self.sizes["point"]))
        given = self.axes[axis] if axis in self.axes else self.points[axis]
        return given if isinstance(given, list) else [given]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The dimensions of a result that has one value per run."""
        swept = [axis for axis in self.possible_axes if isinstance(self.axes.get(axis), list)]
        sizes = {axis: len(self.axes[axis]) for axis in swept}
        if self.points:
            sizes["point"] = len(next(iter(self.points.values())))
        return sizes | {"trial": self.trials}

    @property
    def runs(self) -> int:
        """The cells of runs.nc."""
        return math.prod(self.sizes.values())

    def search_work(self, points: int) -> float:
        """What trying so many points takes, as a multiple of the winners' runs."""
        assert self.search is not None
        return points * self.search["trials"] / (WINNERS * self.trials)

    @property
    def start_dims(self) -> list[str]:
        """The dimensions along which runs differ only in their start."""
        return [dim for dim in self.sizes if dim in self.axes and self.role(dim) == "start"]

    def held_index(self, axis: str, default: Any, shown: Collection[str] = ()) -> int:
        """The index at which a figure or a diagram of the `shown` axes holds this other axis.

        It prefers a value under which the shown axes have an effect, such as a `graph` that has a
        `degree`.
        """
        preferred: list[str] = []
        for name in shown:
            if name in self.possible_axes:
                preferred += self.possible_axes[name].acts_under.get(axis, ())
        return reference_index(self.values(axis), default, preferred)

    # Designs and boxes.

    def connects(self, variant: Variant) -> bool:
        """Whether a variant has weights or a graph: the study's, or its class's own."""
        has_graph = "graph" in self.axes or hasattr(variant.cls, "graph")
        has_graph = has_graph and "graph" not in variant.parameters
        has_source = "weights" in self.axes or not is_rule(variant.cls.weights) or has_graph
        return has_source and "weights" in variant.connection_axes

    @cached_property
    def designs(self) -> list[Design]:
        """One for each combination of `design_axes`, in C order."""
        designs = []
        for values in product(*map(self.values, self.design_axes)):
            design = self._design(*values)
            if values in self.latest_designs:
                design.share_answers(self.latest_designs[values])
            self.latest_designs[values] = design
            designs.append(design)
        return designs

    def at_points(self, points: dict[str, list[Any]]) -> Self:
        """The study at other values of the same columns, with the designs that it has traced."""
        study = replace(self, points=points)
        vars(study)["designs"] = self.designs  # That fills the cached property.
        return study

    def _design(self, *values: Any) -> Design:
        return Design(**self._design_fields(*values))

    def _design_fields(self, name: str, neurons: int, patterns: int = 0) -> dict[str, Any]:
        variant = self.variants[name]
        return {
            "variant": variant,
            "shape": self.shapes[neurons],
            "connected": self.connects(variant),
            "symmetric": self.symmetric,
            "initial": self._initial(variant),
            "seed": self.seed,
            "transient": self.transient,
            "steps": self.steps,
            "warm_up": self.warm_up,
            "exponents": min(self.exponents, self.most_entries(variant, neurons, patterns)),
            "measures": sorted(self.measures),
            "observables": self.observed.get(name, []),
            "events": self.events.get(name, []),
            "user_measures": sorted(self.user_measures, key=lambda measure: measure.name),
        }

    def greatest_lengths(self, variant: Variant, neurons: int, patterns: int) -> dict[str, int]:
        """The largest value of each length that the variant's `shapes` may name."""
        lengths = {"neurons": neurons, "patterns": patterns}
        for name in variant.length_parameters:
            if self.sets(name):
                lengths[name] = max(self.values(name))
            else:
                lengths[name] = variant.defaults(neurons, patterns, connected=False)[name]
        return lengths

    def largest_state(self, variant: Variant, neurons: int, patterns: int) -> StateShapes:
        """The shapes of the declared variables, at those lengths."""
        return variant.shapes(self.greatest_lengths(variant, neurons, patterns))

    def most_entries(self, variant: Variant, neurons: int, patterns: int) -> int:
        """Of a whole state, with its delayed values."""
        delayed = self.delays.get(variant.name, 0) * neurons
        return self.largest_state(variant, neurons, patterns).size + delayed

    def _initial(self, variant: Variant) -> dict[str, Any] | None:
        """A variant's `Design.initial`. The study's entries replace the class's, one by one."""
        cls = variant.cls
        numbered = [name for name in cls.state if self.sets(initial.axis_name(name))]
        drawn = {name: given for name, given in self.distributions.items() if name in cls.state}
        if "start" in self.axes or not (numbered or drawn or cls.initial is not None):
            return None
        entries = {}
        if isinstance(cls.initial, Mapping):
            entries = initial.read_distributions(cls.initial, cls.state)
        # The study's numbers are in the box. The design has only each axis's default, which is the
        # class's number, or else 0.
        for name in numbered:
            if not isinstance(entries.get(name), float):
                entries[name] = 0.0
        return entries | drawn

    def code(self, axis: str, value: Any) -> Any:
        """A value as a box holds it. A file that is edited under the same name is another value."""
        if axis == "weights" and value in self.matrices:
            return matrix_code(self.matrices[value])
        return value

    def box_axis(self, dim: str) -> str:
        """The name that a dimension has in a box."""
        return paired_axis(sorted(self.points)) if dim == "point" else dim

    @cached_property
    def codes(self) -> dict[str, list[Any]]:
        """The values of each dimension but `trial`, as boxes hold them."""
        swept = [dim for dim in self.sizes if dim in self.axes]
        codes = {dim: [self.code(dim, value) for value in self.axes[dim]] for dim in swept}
        if self.points:
            columns = [self.points[name] for name in sorted(self.points)]
            codes["point"] = list(zip(*columns, strict=True))
        return codes

    @cached_property
    def positions(self) -> dict[str, dict[Any, list[int]]]:
        """Where along its dimension each code lies. A listed point can be there several times."""
        positions: dict[str, dict[Any, list[int]]] = {dim: {} for dim in self.codes}
        for dim, codes in self.codes.items():
            for index, code in enumerate(codes):
                positions[dim].setdefault(code, []).append(index)
        return positions

    def box(self, design: Design) -> Box:
        """All runs of a design. Axes that its variant ignores are left out, and cost nothing."""

        def codes(axis: str) -> list[Any]:
            if axis in self.codes:
                return self.codes[axis]
            return [self.code(axis, self.axes.get(axis, design.defaults[axis]))]

        # In the order that Box needs: the fixed axes, the per-run ones, and those of the inputs.
        axes = [a for a in design.defaults if a not in self.points and a not in design.input_axes]
        values = {axis: codes(axis) for axis in axes if axis not in design.per_run_axes}
        if self.points:
            values[self.box_axis("point")] = list(dict.fromkeys(self.codes["point"]))
        values |= {axis: codes(axis) for axis in axes if axis in design.per_run_axes}
        values |= {axis: codes(axis) for axis in design.input_axes if axis in design.defaults}
        return Box(values, range(self.trials), design.input_axes)

    # What the plan and the report say.

    def summary(self) -> list[str]:
        """What was read, and the defaults that follow from it."""
        lines = self._sizes_in_words()
        lines += [
            f"weights {name}: {m.neurons:,} x {m.neurons:,}, {m.links:,} of them not 0"
            for name, m in self.matrices.items()
        ]
        if sized := self._sized_defaults():
            defaults = ", ".join(f"{name} {span(values)}" for name, values in sized.items())
            lines.append(f"defaults at this size: {defaults}")
        return lines

    def _sizes_in_words(self) -> list[str]:
        if self.neurons > 1:
            return [f"{span(list(self.shapes))} neurons, and no stored patterns"]
        return list(dict.fromkeys(map(self._variables_in_words, self.variants.values())))

    def _variables_in_words(self, variant: Variant) -> str:
        shapes = self.largest_state(variant, neurons=1, patterns=0)
        named = [
            name if math.prod(shape) == 1 else f"{name} of {' x '.join(map(str, shape))}"
            for name, shape in shapes.items()
        ]
        noun = "variable" if len(named) == 1 else "variables"
        return f"{len(named):,} {noun} ({some(named)}), and no stored patterns"

    def _sized_defaults(self) -> dict[str, list[Any]]:
        """The values of the parameters that are left at a default which depends on the size."""
        sized: dict[str, list[Any]] = {}
        for design in self.designs:
            for name, parameter in design.variant.parameters.items():
                if callable(parameter.default) and not self.sets(name):
                    sized.setdefault(name, []).append(design.defaults[name])
        return {name: list(dict.fromkeys(values)) for name, values in sized.items()}

    def remarks(self) -> list[str]:
        """What may surprise the user, in plain sentences."""
        noisy = [
            f"{name} has noise in its dynamics, so its runs have no period where that noise acts."
            for name in self.noisy
        ]
        return [*noisy, *self.doubts(), *self._remarks_on_idle_axes(), *self._remarks_on_points()]

    def doubts(self) -> list[str]:
        """The remarks on input that may not mean what its author thinks. A sweep warns of them."""
        of_matrices = [matrix.remark for matrix in self.matrices.values() if matrix.remark]
        return [*self._remarks_on_random_start(), *of_matrices]

    def _remarks_on_random_start(self) -> list[str]:
        """`start: random` is easily taken for "draw from the class's `initial`"."""
        if not (self.sets("start") and "random" in self.values("start")):
            return []
        return [
            f"`start: random` replaces the `initial` of {name}: it draws only "
            f"{initial.drawn_at_random(variant.cls)}, near 0. For other draws, use `initial` "
            "without `start`."
            for name, variant in self.variants.items()
            if variant.cls.initial is not None
        ]

    def _remarks_on_points(self) -> Iterator[str]:
        if "attractor" in self.measures and "start" in map(self.role, self.points):
            yield (
                "Attractors are numbered within each point, so their numbers do not compare "
                "between points. For basins, give the starts under `initial`."
            )
        if self.search and not self.search["draws"]:
            steady, _ = self._count_inputs()
            if self.lacks_fresh_trials:
                yield NO_FRESH_TRIALS
            elif steady:
                yield "Some cues draw nothing, and so have no fresh trials. best.csv marks them."

    @property
    def lacks_fresh_trials(self) -> bool:
        """Whether it is a search in which nothing is drawn, so that all trials are the same."""
        if not self.search or self.search["draws"]:
            return False
        _, drawn = self._count_inputs()
        return not drawn

    def _count_inputs(self) -> tuple[int, int]:
        design = self.designs[-1]
        return design.count_inputs(self.box(design))

    def _remarks_on_idle_axes(self, read_elsewhere: Collection[str] = ()) -> Iterator[str]:
        """Of the axes that the study sets to no effect."""
        if self.symmetric and self._values_in_use("graph").isdisjoint(WITH_DEGREE):
            yield f"symmetric changes nothing here: it needs graph: {' or '.join(WITH_DEGREE)}."
        for name, axis in self.declared.items():
            if not self.sets(name) or axis.role in ("variant", "set") or name in read_elsewhere:
                continue
            if not self._values_in_use(name):
                yield f"No variant of this study reads {name}, so it changes nothing."
                continue
            for other, needed in axis.acts_under.items():
                if self._values_in_use(other).isdisjoint(needed):
                    yield f"{name} changes nothing here: it needs {other}: {' or '.join(needed)}."

    def _values_in_use(self, axis: str) -> set[Any]:
        """The values that any run has of an axis. There are none if no variant reads it."""
        defaults = {design.defaults[axis] for design in self.designs if axis in design.defaults}
        return set(self.values(axis)) if defaults and self.sets(axis) else defaults

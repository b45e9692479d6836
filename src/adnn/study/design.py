"""A design: all that the runs of one variant at one size share.

A design and a box are all that a simulation sees, so the design's digest is in its shards' key.
A design also answers what its model reads and what it draws at random. From that `batches.py`
learns which runs are identical, and which can share a batch.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from adnn.base import streams
from adnn.base.axes import in_effect
from adnn.base.errors import InputError
from adnn.base.fingerprint import digest
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.faults import place_of, place_of_equations
from adnn.compiler.tracing.matrices import MatrixShapes, matrix_shapes
from adnn.compiler.tracing.plain_net import PlainNet
from adnn.compiler.tracing.state import StateShapes
from adnn.compiler.tracing.traits import Traits, describe
from adnn.engine.runs import Cues
from adnn.inputs.connections import build
from adnn.inputs.connections.forms import Several, Weights, scaled_matrix
from adnn.inputs.connections.matrices import Matrix, is_rule
from adnn.measures.catalogue import MEASURES
from adnn.measures.record import Measure
from adnn.measures.user import UserMeasure
from adnn.measures.variables import MeasuredVariable
from adnn.models import initial
from adnn.models.plain_methods import names_in, run_connect, run_initial
from adnn.models.variants import Variant
from adnn.study.grid import Box
from adnn.study.possible_axes import START_AXES

# One value for each axis of a design. Those of `Design.per_run_axes` may have one for each run.
Values = Mapping[str, Any]


def matrix_code(matrix: Matrix) -> str:
    """What a box holds in place of a matrix: its name, hash and file, as JSON."""
    return json.dumps(matrix.to_json(nodes=False), sort_keys=True)


def decoded(values: Values) -> dict[str, Any]:
    """The values, with a Matrix in place of its code."""
    weights = values.get("weights")
    if not isinstance(weights, str) or is_rule(weights) or weights in (build.CONNECT, build.ONES):
        return dict(values)
    return {**values, "weights": Matrix.from_json(json.loads(weights))}


def of_run(values: Values, run: int) -> dict[str, Any]:
    """One run's values, from those of a batch."""
    return {
        axis: value.item(run) if isinstance(value, np.ndarray) else value
        for axis, value in values.items()
    }


# The fields of a Design that change nothing that its model reads or draws.
_WINDOW = ("transient", "steps", "warm_up")
_MEASURING = (*_WINDOW, "exponents", "measures", "observables", "events", "user_measures")


class _TriedConnect(NamedTuple):
    reads: set[str]
    shapes: MatrixShapes


class _LatestTrace:
    """The equations of one form. Those of all forms could be large, and none is worth pickling."""

    found: tuple[list[Any], Equations | None] = [], None  # with the values that tracing saw

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _LatestTrace, ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """One variant at one size, with no stored patterns. `MemoryDesign` adds those."""

    variant: Variant
    shape: list[int]  # rows and columns
    connected: bool  # whether the model has weights to read
    symmetric: bool = False  # whether a graph has each of its links both ways
    # None if the axis `start` says how runs begin. Otherwise it has, for some state variables, a
    # distribution or a number, which is the default of the axis `initial_<variable>`. The other
    # variables start at 0, or at what the model's method `initial` returns.
    initial: dict[str, Any] | None
    seed: int
    transient: int
    steps: int
    warm_up: int
    exponents: int
    measures: list[str]  # the built-in ones
    observables: list[str]
    events: list[str]
    user_measures: list[UserMeasure]

    @property
    def neurons(self) -> int:
        return math.prod(self.shape)

    @property
    def orbit_variables(self) -> list[str]:
        """The state variables, and any output x."""
        return list(self.variant.dimensions)

    def declared_state(self, values: Values) -> StateShapes:
        """The shapes of the variables that the class names. They take no tracing."""
        return self.variant.shapes({**values, **self.size})

    def orbit_entries(self, values: Values) -> int:
        """How many numbers the `orbit_variables` have at one step."""
        output = 0 if self.variant.cls.output is None else self.neurons
        return self.declared_state(values).size + output

    @property
    def observed(self) -> list[str]:
        """What an orbit has for each step, as one number."""
        if "energy" in self.measures:
            return ["energy", *self.observables]
        return list(self.observables)

    def built_in_measure(self, name: str) -> Measure:
        """Its variables are the same for all designs of a study."""
        return MEASURES[name].in_study(self.variant, self.steps)

    @cached_property
    def orbit_measures(self) -> list[Measure | UserMeasure]:
        """The measures, built in or the user's, that are given each run's whole orbit."""
        names = [name for name in self.measures if MEASURES[name].of_orbit]
        return [*map(self.built_in_measure, names), *self.user_measures]

    def shape_of(self, variable: MeasuredVariable) -> list[int]:
        """That of one run's values."""
        in_orbit = {
            "time": self.steps,
            "neuron": self.neurons,
            "exponent": self.exponents,
            "pattern": self.size["patterns"],
        }
        return [dim["size"] or in_orbit[dim["name"]] for dim in variable["dims"]]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The default of every axis on which the runs depend."""
        own = self.variant.defaults(self.neurons, self.size["patterns"], self.connected)
        if self.initial is None:
            start = self.variant.cls.start or "zero"
            return own | {"start": start, "start_width": START_AXES["start_width"].default}
        return own | {
            initial.axis_name(name): given
            for name, given in self.initial.items()
            if not initial.is_distribution(given)
        }

    @cached_property
    def initial_axes(self) -> list[str]:
        """The axes, such as `initial_x`, of the state variables that start at a given number."""
        axes = map(initial.axis_name, self.initial or ())
        return [axis for axis in axes if axis in self.defaults]

    @cached_property
    def form_axes(self) -> list[str]:
        """The parameters that are whole numbers or names. A value of each is a *form*."""
        return [name for name in self.variant.parameters if name not in self.variant.reals]

    @cached_property
    def per_run_axes(self) -> list[str]:
        """The real-valued axes, whose values can differ within a batch and compile nothing."""
        axes = dict.fromkeys([*self.variant.reals, "weight_scale", *self.initial_axes])
        return [axis for axis in axes if axis in self.defaults]

    # What the model reads and draws. Each answer is for the form or the setting in `values`.

    @cached_property
    def _answers(self) -> dict[tuple[Any, ...], Any]:
        return {}

    @cached_property
    def _latest_trace(self) -> _LatestTrace:
        return _LatestTrace()

    def share_answers(self, other: "Design") -> None:
        """If the other differs only in what it measures, so that no model is traced for both."""
        own, others = (one._fields() | dict.fromkeys(_MEASURING) for one in (self, other))
        if own == others:
            # That fills the cached properties.
            vars(self).update(_answers=other._answers, _latest_trace=other._latest_trace)

    def _once_per_form(self, question: str, values: Values, find: Callable[[Values], Any]) -> Any:
        """What `find` answers for the first run of this form that it is asked about."""
        key = question, *(values[name] for name in self.form_axes)
        if key not in self._answers:
            with self.at_point(values, 0):
                self._answers[key] = find(decoded(of_run(values, 0)))
        return self._answers[key]

    def traits(self, values: Values) -> Traits:
        """What tracing the model shows."""
        return self._once_per_form("traits", values, self._describe)

    def _describe(self, values: Values, twice: bool = True) -> Traits:
        stored = self.sample_patterns()
        matrix = None  # With patterns, `describe` tries the model on their Hebbian weights.
        if self.connected and (stored is None or values.get("weights") == build.CONNECT):
            matrix = partial(self._sample_matrix, values)
        model = self.variant.instance(values)
        traits, equations = describe(
            model,
            self.variant.reals,
            self.neurons,
            stored,
            weights=matrix,
            matrices=lambda: self._try_connect(values).shapes,
            twice=twice,
        )
        # What `setup` and `connect` return may have other shapes in other runs.
        has_own_shapes = model.setup is not None or values.get("weights") == build.CONNECT
        if not has_own_shapes:
            self._latest_trace.found = self._seen_by_tracing(values), equations
        return traits

    def traced_equations(self, values: Values) -> Equations | None:
        """Those that `traits` has traced, if they hold for all these runs. That spares a trace."""
        seen, equations = self._latest_trace.found
        return equations if seen == self._seen_by_tracing(values) else None

    def _seen_by_tracing(self, values: Values) -> list[Any]:
        """The values that traced methods get as they are. A model can read its rule's name."""
        return [values.get(name) for name in (*self.form_axes, "weights")]

    def _sample_matrix(self, values: Values) -> Any:
        """The weights of trial 0. They are a copy, since a plain method may change them."""
        stored = self.sample_patterns()
        sets = None if stored is None else stored[None]
        return scaled_matrix(self.weights(values, sets, trial=0))

    def state_size(self, values: Values) -> int:
        """How many numbers the state has, delayed ones included. It has as many exponents."""
        return self.traits(values).state.size

    def _try_connect(self, values: Values) -> _TriedConnect:
        def find(values: Values) -> _TriedConnect:
            net = self.plain_net("connect", 0, stored=self.sample_patterns())
            model = self.variant.instance(values)
            weights, read = run_connect(model, net)
            reads = (read | net.read | names_in(model, "connect")) & self._per_run_names
            return _TriedConnect(reads, matrix_shapes(weights))

        if values.get("weights") != build.CONNECT:
            return _TriedConnect(set(), {})
        return self._once_per_form("connect", values, find)

    def connect_reads(self, values: Values) -> set[str]:
        """The real parameters that `connect` reads, and `rng` if it draws, where it is in use."""
        return self._try_connect(values).reads

    def matrix_keys(self, values: Values) -> list[str]:
        """Those of the dict that `connect` returns. There are none if there is one matrix."""
        return list(self._try_connect(values).shapes)

    @cached_property
    def _per_run_names(self) -> set[str]:
        """What `connect` can read that may differ between the runs of one form."""
        return {"rng", *self.variant.reals}

    @property
    def calls_initial(self) -> bool:
        """Whether the model's method `initial` sets any state variable."""
        cls = self.variant.cls
        return (
            self.initial is not None
            and callable(cls.initial)
            and len(self.initial) < len(cls.state)
        )

    def draws_start(self, values: Values) -> bool:
        """Whether each trial has its own initial state."""
        if self.initial is None:
            return values["start"] == "random" and values["start_width"] != 0
        has_distribution = any(map(initial.is_distribution, self.initial.values()))
        return has_distribution or self.initial_draws(values)

    def initial_draws(self, values: Values) -> bool:
        """Whether the model's method `initial` reads net.rng."""

        def find(values: Values) -> bool:
            stored = self.sample_patterns()
            cue = None if stored is None else stored[0]
            matrix = partial(self._sample_matrix, values) if self.connected else None
            net = self.plain_net("initial", 0, stored=stored, cue=cue, weights=matrix)
            model = self.variant.instance(values)
            run_initial(model, net, self.declared_state(values))
            return "rng" in net.read | names_in(model, "initial")

        return self.calls_initial and self._once_per_form("initial", values, find)

    def uses_weights(self, values: Values) -> bool:
        """Whether any run may read the weights, so that they must be made."""
        cls = self.variant.cls
        # A plain method may read them for some runs only, which no single call would show.
        may_read = (cls.setup is not None or self.calls_initial) and cls.connection_axes is None
        return self.connected and (may_read or "weights" in self.traits(values).reads)

    def shares_a_matrix(self, values: Values) -> bool:
        """Whether a batch holds one dense or sparse matrix, and so one network."""
        return self.uses_weights(values) and build.is_shared_matrix(decoded(values))

    def draws_weights(self, values: Values) -> bool:
        """Whether each trial has its own matrix, graph or fit."""
        return self.uses_weights(values) and (
            build.depends_on_trial(values, self.variant.cls.fitted)
            or "rng" in self.connect_reads(values)
        )

    def draws_network(self, values: Values) -> bool:
        """Whether each trial has its own weights or constants."""
        return self.draws_weights(values) or "rng" in self.traits(values).reads

    def draws_system(self, values: Values) -> bool:
        """Whether trials differ in more than their inputs and their start."""
        return self.draws_network(values) or "noise" in self.traits(values).reads

    def essential(self, values: Values) -> dict[str, Any]:
        """The values, with those that have no effect at their defaults."""
        axes = START_AXES | (build.AXES if self.connected else {})
        if self.connected and not self.uses_weights(values):
            # A model can still read the name of the rule.
            unused = {name: axis.default for name, axis in build.AXES.items() if name != "weights"}
            values = {name: unused.get(name, value) for name, value in values.items()}
        return in_effect(axes, values)

    def check_duration(self, values: Values, steps: int) -> None:
        """Refuse runs that would go on past the end of a series that the model reads."""
        most = self.traits(values).series_steps
        if most is not None and steps > most:
            raise InputError(
                f"{place_of_equations(self.variant.cls)}: a series lasts {most:,} steps, but the "
                f"runs take {steps:,}; shorten them, or write net.series(values, repeat=True)"
            )

    # Calling the user's code, and making the weights.

    def plain_net(self, method: str, trial: int, **given: Any) -> PlainNet:
        """The `net` that a plain method is given, with that method's random numbers."""
        rng = partial(streams.generator, self.seed, method, trial)
        return PlainNet(self.neurons, rng=rng, **given)

    def weights(self, values: Values, stored: np.ndarray | None, trial: int) -> Weights:
        """The weights of one trial, before `weight_scale`. `stored` is (set, pattern, neuron)."""
        connections = decoded(values)
        if connections.get("weights") == build.CONNECT:
            net = self.plain_net("connect", trial, stored=None if stored is None else stored[0])
            with self.at_point(values, 0, trial):
                connections["weights"], read = run_connect(self.variant.instance(connections), net)
            unforeseen = ((read | net.read) & self._per_run_names) - self.connect_reads(values)
            if unforeseen:
                raise unforeseen_read_error(self.variant.cls.connect, min(unforeseen))
            if matrix_shapes(connections["weights"]) != self._try_connect(values).shapes:
                place = place_of(self.variant.cls.connect, returning=True)
                raise InputError(
                    f"{place}: connect must give the same names and shapes in every run"
                )
            if isinstance(connections["weights"], Several):
                return connections["weights"]
        return self._connect(connections, stored, trial)

    def _connect(self, values: Values, stored: np.ndarray | None, trial: int) -> Weights:
        return build.connect(
            values, None, (self.shape[0], self.shape[1]), self.seed, trial, symmetric=self.symmetric
        )

    @contextmanager
    def at_point(self, values: Values, run: int, trial: int = 0) -> Iterator[None]:
        """Add to a fault in the user's code where it arose, as in "(Mine at a = 2, trial 3)"."""
        try:
            yield
        except InputError as error:
            own = of_run({name: values[name] for name in self.variant.parameters}, run)
            point = [f"{name} = {v}" for name, v in own.items() if v != self.defaults[name]]
            if trial:
                point.append(f"trial {trial}")
            where = f" ({self.variant.name} at {', '.join(point)})" if point else ""
            # An inner call may have added it already.
            raise InputError(str(error).removesuffix(where) + where) from error.__cause__

    # The inputs. Here runs are shown nothing; `memory.design` overrides all of this.

    # The axes that say, together with the trial, what a run stores and what it is shown.
    input_axes: ClassVar[tuple[str, ...]] = ()
    # The last of the input axes, along which the stored patterns stay the same.
    stimulus_axes: ClassVar[tuple[str, ...]] = ()

    @property
    def size(self) -> dict[str, int]:
        """The numbers of stored patterns and of neurons."""
        return {"patterns": 0, "neurons": self.neurons}

    @property
    def pattern_names(self) -> list[str]:
        """In the order that the model has them."""
        return []

    @property
    def runs_per_batch(self) -> int:
        """How many runs' inputs and starts fit in a few tens of megabytes."""
        return max(8, 2**19 // self.neurons)

    @property
    def sets_per_batch(self) -> int | None:
        """How many sets of patterns fit in memory; None if trials draw none."""
        return None

    def sample_patterns(self) -> np.ndarray | None:
        """Stored patterns (pattern, neuron) with which to try the model."""
        return None

    def cues(self, box: Box, place: np.ndarray) -> Cues | None:
        """What the runs at these places are shown."""
        return None

    def survey(self, box: Box, place: np.ndarray, baselines: bool) -> dict[str, np.ndarray]:
        """What is known of these inputs without a simulation.

        Two inputs give the same orbit if their `hash` is equal. They also give the same measures if
        their `tag` is equal too, which tells the pattern that the cue stands for. Any other entries
        become variables of the results. With `baselines` they include the baselines' answers.
        """
        return {"hash": np.zeros(len(place), np.uint64), "tag": np.zeros(len(place), np.int64)}

    def count_inputs(self, box: Box) -> tuple[int, int]:
        """How many of a trial's inputs are the same in every trial, and how many it draws anew."""
        return 1, 0

    def start_output(self, start: Any, cues: Cues | None) -> np.ndarray:
        """x(0) as (1 or run, neuron), for a `start` that leaves the state at zero."""
        return np.zeros((1, self.neurons))

    def presented(self, cues: Cues | None, run: int) -> dict[str, tuple[Any, ...]]:
        """What one run was shown, as further variables of its orbit."""
        return {}

    # As a key, and as JSON for a job.

    @cached_property
    def digest(self) -> str:
        """A hash of every field, but not of what the model and the user's measures compute."""
        measures = [(own.name, own.variables) for own in self.user_measures]
        variant = self.variant.declarations
        return digest(self._fields() | {"variant": variant, "user_measures": measures})

    @cached_property
    def graph(self) -> str:
        """The hash of a user's traced equations at their defaults, if they can be traced there."""
        if self.variant.built_in:
            return ""
        if equations := self.traced_equations(self.defaults):
            return equations.digest
        try:
            return self._describe(self.defaults, twice=False).digest
        except InputError:
            return ""

    def to_json(self) -> dict[str, Any]:
        measures = [measure.to_json() for measure in self.user_measures]
        return self._fields() | {"variant": self.variant.to_json(), "user_measures": measures}

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Self:
        measures = [UserMeasure.from_json(measure) for measure in given["user_measures"]]
        variant = Variant.from_json(given["variant"])
        return cls(**{**given, "variant": variant, "user_measures": measures})

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def shown_parameters(design: Design, values: Values) -> dict[str, Any]:
    """The parameters and the connections' settings, as a user sees them: a matrix by its name."""
    own = design.variant.defaults(**design.size, connected=design.connected)
    return {name: getattr(v, "name", v) for name, v in decoded(values).items() if name in own}


def unforeseen_read_error(method: Any, name: str) -> InputError:
    """The error for a plain method that reads a name which it did not read when it was tried.

    By then, runs that differ in that name have been put in one batch, or counted as identical.
    """
    shown = "net.rng" if name == "rng" else f"self.{name}"
    return InputError(
        f"{place_of(method)}: {method.__name__} reads {shown} for some runs only, through a "
        f"helper; read {shown} in {method.__name__} itself, and pass it on"
    )

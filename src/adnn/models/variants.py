"""A variant: a model's class that has been read and checked, under its name in results."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from adnn.base.axes import Axis
from adnn.base.errors import InputError, closest, suggest
from adnn.base.fingerprint import digest
from adnn.base.paths import shareable
from adnn.compiler.tracing.state import (
    StateShapes,
    declared_dimensions,
    dimension_names,
    is_per_neuron,
)
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.build import ONES
from adnn.inputs.connections.matrices import is_rule
from adnn.models import AdNN, GatedAdNN, HigherOrderAdNN, IdealMAdNN, LAdNN, MAdNN, Model
from adnn.models.declarations import check_class, check_spelling, read_parameters, refuse
from adnn.models.flow import Flow
from adnn.models.shared_source import source_of
from adnn.models.source_text import source_digest
from adnn.models.user_files import UserFile, load_definition

BUILT_IN: dict[str, type[Model]] = {
    "adnn": AdNN,
    "m-adnn": MAdNN,
    "ideal-m-adnn": IdealMAdNN,
    "gated-adnn": GatedAdNN,
    "higher-order-adnn": HigherOrderAdNN,
    "l-adnn": LAdNN,
}
DEFAULT_VARIANT = "ideal-m-adnn"


@dataclass(frozen=True, eq=False)
class Variant:
    name: str
    # A hash of the text of the class and its helpers. Shards are keyed by more than this: see
    # pipeline/model_digests.py.
    digest: str
    cls: type[Model] = field(repr=False)
    parameters: dict[str, Axis] = field(repr=False)
    source: str = field(repr=False)  # as results hold it
    file: UserFile | None = None  # if it was named by one
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # tells apart each loading
    # Results up to format 3 gave every neuron a copy of one number that `step` returned for them.
    spreads_numbers: bool = False
    dt: float | None = None  # A flow has one as soon as it is in a study, and a map never does.

    @property
    def is_flow(self) -> bool:
        return issubclass(self.cls, Flow)

    def with_dt(self, dt: float | None) -> "Variant":
        return self if dt == self.dt else replace(self, dt=dt, token=uuid.uuid4().hex)

    @property
    def label(self) -> str:
        return self.cls.label

    @property
    def built_in(self) -> bool:
        return self.name in BUILT_IN

    @property
    def reals(self) -> list[str]:
        """The parameters that can differ within a batch, and never cause a compilation."""
        return [name for name, declared in self.parameters.items() if declared.kind == "real"]

    @property
    def declarations(self) -> list[Any]:
        """What runs depend on in the class, beside its methods and the defaults of its axes."""
        kinds = {name: declared.kind for name, declared in self.parameters.items()}
        return [
            self.name,
            kinds,
            list(self.dimensions.items()),
            self.cls.fitted,
            self.cls.connection_axes,
            self.dt,
        ]

    @property
    def identity(self) -> str:
        """A hash of what result files say of the class, labels too, apart from its source."""
        labels = [(name, p.long_name, p.symbol) for name, p in self.parameters.items()]
        return digest(self.declarations, self.label, labels)

    @cached_property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """Those of each state variable and of any output x, by their names in a Dataset."""
        found = {name: dimension_names(self.cls, name) for name in self.cls.state}
        return found if self.cls.output is None else found | {"x": ("neuron",)}

    @property
    def per_neuron(self) -> list[str]:
        """The state variables that have a value per neuron."""
        return [name for name in self.cls.state if is_per_neuron(self.cls, name)]

    @cached_property
    def length_parameters(self) -> set[str]:
        """Those that `shapes` names."""
        named = {dim for name in self.cls.state for dim in declared_dimensions(self.cls, name)}
        return self.parameters.keys() & named

    def shapes(self, lengths: Mapping[str, Any]) -> StateShapes:
        """Of the declared variables, given `neurons`, `patterns` and the `length_parameters`."""
        dims = {name: declared_dimensions(self.cls, name) for name in self.cls.state}
        return StateShapes(
            {
                name: tuple(int(lengths[dim] if isinstance(dim, str) else dim) for dim in own)
                for name, own in dims.items()
            }
        )

    def long_name(self, variable: str) -> str:
        """Of a state variable, or of the output x."""
        if variable not in self.cls.state:
            return "output"
        named = {"eta": "feedback state", "xi": "refractory state"}
        return named.get(variable, f"state variable {variable}")

    @property
    def connection_axes(self) -> tuple[str, ...]:
        """The study's keys for connections that apply to the model."""
        used = self.cls.connection_axes
        return tuple(axis for axis in CONNECTION_AXES if used is None or axis in used)

    def defaults(self, neurons: int, patterns: int, connected: bool = True) -> dict[str, Any]:
        """Each parameter at this size, and if `connected` each axis of the model's connections."""
        used = self.connection_axes if connected else ()
        values = {axis: getattr(self.cls, axis, CONNECTION_AXES[axis].default) for axis in used}
        values |= {n: float(v) for n, v in values.items() if CONNECTION_AXES[n].kind == "real"}
        if "weights" in values:  # A file goes by its label.
            values["weights"] = shareable(values["weights"])
            if is_rule(values["weights"]) and not patterns:
                values["weights"] = ONES
        for name, declared in self.parameters.items():
            try:
                default = declared.default_for(neurons, patterns)
                values[name] = declared.checked(default, neurons, patterns)
            except InputError as error:
                refuse(self.cls, name, f"the default of '{name}': {error}")
            except Exception as error:
                fix = "a default or bound that is a function takes (neurons, patterns)"
                refuse(self.cls, name, f"the default of '{name}' fails with {error!r}; {fix}")
        return values

    def instance(self, values: Mapping[str, Any]) -> Model:
        """The model with these parameters. Of an array of values it takes the first."""
        model = self.cls()
        for name, declared in self.parameters.items():
            as_kind = {"real": float, "whole": int, "choice": str}[declared.kind]
            setattr(model, name, as_kind(np.ravel(values[name])[0]))
        model.weights = values.get("weights", model.weights)
        if isinstance(model, Flow):
            model.dt = self.dt
        if self.spreads_numbers:
            vars(model)["_spreads_numbers"] = True
        return model

    def description(self) -> dict[str, Any]:
        """What a result file says of the class, so that it can be read without it."""
        described = {
            "name": self.name,
            "label": self.label,
            "source": self.source,
            "digest": self.digest,
            "state": list(self.cls.state),
            "output": self.cls.output is not None,
            "threshold": float(self.cls.threshold),
        }
        return described | {"dt": self.dt} if self.is_flow else described

    def to_json(self) -> dict[str, Any]:
        """For jobs, which run the file's text as it was read. Result files never come this way."""
        _BY_TOKEN[self.token] = self
        fields = {"name": self.name, "token": self.token, "dt": self.dt}
        if self.file:
            fields |= self.file.to_json()
        return fields

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "Variant":
        name, token = fields["name"], fields["token"]
        if name in BUILT_IN:
            return _built_in(name)
        if token not in _BY_TOKEN:
            file = UserFile.from_json(fields)
            if file is None:
                raise InputError(f"the class {name} is in no file; name it as models.py:{name}")
            _BY_TOKEN[token] = _from_class(file.definition(name), name, file).with_dt(fields["dt"])
        return _BY_TOKEN[token]


# The variants that this process has written as JSON or read from it, so that it runs no file twice.
_BY_TOKEN: dict[str, Variant] = {}


def load_variant(given: Any) -> Variant:
    """A built-in network's name, `file.py:Class`, or a subclass of Model."""
    if isinstance(given, Variant):
        return given
    if isinstance(given, type) and issubclass(given, Model):
        names = [name for name, cls in BUILT_IN.items() if cls is given]
        return _built_in(names[0]) if names else _from_class(given, given.__name__)
    if isinstance(given, Model):
        raise InputError(f"give the class {type(given).__name__} itself, not an instance of it")
    if not isinstance(given, str):
        raise InputError(f"{given!r:.60} is no model; give a name or a subclass of adnn.Model")
    if given in BUILT_IN:
        return _built_in(given)
    if ":" not in given and not given.endswith(".py"):
        hint = suggest(given, BUILT_IN)
        if closest(given, BUILT_IN) is None:
            hint += ", or your own class as models.py:Mine"
        raise InputError(f"unknown name '{given}'; {hint}")
    cls, file = load_definition(given)
    return _from_class(cls, given.rpartition(":")[2], file)


def load_variants(given: Iterable[Any]) -> list[Variant]:
    """Several, which must differ in name and agree on the kind of any parameter that they share."""
    variants = [load_variant(one) for one in given]
    _check_distinct_names(variants)
    _check_shared_parameters(variants)
    return variants


def _check_distinct_names(variants: list[Variant]) -> None:
    names = set()
    for variant in variants:
        if variant.name in names:
            fault = f"two variants are named '{variant.name}'"
            if variant.built_in:
                raise InputError(f"{fault}; remove one")
            refuse(variant.cls, "", f"{fault}; rename one class, or list it once")
        names.add(variant.name)


def _check_shared_parameters(variants: list[Variant]) -> None:
    """A parameter is one axis of the study, so its name must mean the same in every variant."""
    owners: dict[str, Variant] = {}  # the first variant that has each parameter
    # The built-in ones come first, so that a message points at a class that the user can change.
    for variant in sorted(variants, key=lambda variant: not variant.built_in):
        for name, declared in variant.parameters.items():
            owner = owners.setdefault(name, variant)
            is_choice = owner.parameters[name].kind == "choice"
            if is_choice != (declared.kind == "choice"):
                other = "a name" if is_choice else "a number"
                refuse(variant.cls, name, f"'{name}' is {other} in {owner.name}; rename it here")
    for variant in variants:
        if clashes := owners.keys() & set(variant.cls.state):
            name = clashes.pop()
            fault = f"'{name}' is a parameter of {owners[name].name}"
            refuse(variant.cls, "state", f"{fault}; rename one of them")


@cache
def _built_in(name: str) -> Variant:
    return _from_class(BUILT_IN[name], name)


def _from_class(cls: Any, name: str, file: UserFile | None = None) -> Variant:
    if not (isinstance(cls, type) and issubclass(cls, Model)):
        place = file.path if file else "variant"
        raise InputError(f"{place}: {name} is no model; write class {name}(adnn.Model)")
    if name in BUILT_IN and BUILT_IN[name] is not cls:
        refuse(cls, "", f"'{name}' is the name of a built-in network; rename the class")
    parameters = read_parameters(cls)
    check_class(cls, parameters)
    source = source_of(cls)
    check_spelling(cls, parameters, source + (file.text if file else ""))
    return Variant(name, source_digest(source), cls, parameters, source, file)

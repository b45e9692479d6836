"""Reading a run back from its record: one run that was selected from a Dataset of results.

Users sort, mask, squeeze and join Datasets before they select a record. Whatever can be undone is
undone here, and the rest is refused with its cause.
"""

import json
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from adnn.analysis.metadata import has_patterns
from adnn.base.errors import InputError, under_key
from adnn.engine.runs import Cues
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.build import CONNECT, ONES
from adnn.inputs.connections.matrices import from_variables, is_rule
from adnn.models.declarations import STARTS
from adnn.models.variants import Variant
from adnn.study.design import Design
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.stimuli import Stimulus, pack
from adnn.study.possible_axes import START_AXES
from adnn.study.store.chunked import unchunked
from adnn.study.store.migrations import upgrade

# What version 1 did not record, since it could not be changed.
_FIXED_IN_VERSION_1 = {name: axis.default for name, axis in (CONNECTION_AXES | START_AXES).items()}
_COUNTS = ("hits", "closest", "changes", "echoes", "blanks")
_MASKED = "this record is masked, or stands for no run; select one that exists"


class Record:
    """One run of a study without stored patterns."""

    # The variables that a record must have, each with its dimensions for a single run.
    needed: ClassVar[dict[str, tuple[str, ...]]] = {"period": ()}

    def __init__(self, given: xr.Dataset) -> None:
        self.dataset = self._one_run(given)
        self.model: dict[str, Any] = json.loads(self.value("model"))  # the model's description

    def _one_run(self, dataset: xr.Dataset) -> xr.Dataset:
        for name in self.needed:
            if name not in dataset:
                raise InputError(
                    f"the record has no '{name}'; take it from runs.nc, with all variables"
                )
        dataset = upgrade(unchunked(dataset))
        # `where` and `concat` can spread a variable over dimensions that it did not have.
        further = [
            d for name, own in self.needed.items() for d in dataset[name].dims if d not in own
        ]
        for dim in further:
            if dataset.sizes[dim] != 1:
                raise InputError(f"replay takes one record; select one value of '{dim}' with .sel")
        dataset = dataset.squeeze(list(dict.fromkeys(further)))
        if dataset["period"].isnull():
            raise InputError(_MASKED)
        return dataset

    def value(self, name: str) -> Any:
        """The one value of a coordinate or a variable."""
        return _value(self.dataset, name)

    @property
    def is_before_format_3(self) -> bool:
        """Told from the model's description, since a joined Dataset can hold several formats."""
        return "initial" not in self.model

    @property
    def is_before_format_4(self) -> bool:
        return bool(self.value("regime_rule") == 1)

    def design(self, variant: Variant) -> Design:
        return Design(**self._design_fields(variant), connected="weights" in self.model["defaults"])

    def _design_fields(self, variant: Variant) -> dict[str, Any]:
        return {
            "variant": variant,
            "shape": [int(self.value("rows")), int(self.value("columns"))],
            "symmetric": self.model.get("symmetric", False),
            "initial": self.model.get("initial"),
            "seed": int(self.value("seed")),
            "transient": int(self.value("transient")),
            "steps": int(self.value("steps")),
            "warm_up": int(self.value("warm_up")),
            "exponents": 1,
            "measures": [],
            "observables": [],
            "events": [],
            "user_measures": [],
        }

    def values(self, design: Design) -> dict[str, Any]:
        """The run's value of each of the design's axes, but for those of its input."""
        values = {axis: v for axis, v in design.defaults.items() if axis not in design.input_axes}
        parameters = design.variant.parameters
        for name in values:
            value = self.value(name)
            if name in parameters:
                with under_key(name):
                    values[name] = parameters[name].checked(
                        value, design.neurons, design.size["patterns"]
                    )
            elif value == value and value != "":  # An axis without an effect is NaN or empty.
                values[name] = value
        weights = values.get("weights", "hebbian")
        if not is_rule(weights) and weights not in (CONNECT, ONES):
            values["weights"] = from_variables(self.dataset, weights)
        return values

    def cues(self, design: Design) -> Cues | None:
        """What the run was shown."""
        return None

    def counts(self, design: Design) -> dict[str, xr.DataArray]:
        """The run's counts of frames, with the patterns in the order that the model has."""
        return {}

    def in_own_order(self, orbit: xr.Dataset) -> xr.Dataset:
        """An orbit with its patterns in the record's order."""
        return orbit


class MemoryRecord(Record):
    """One run of a study with stored patterns. It holds the pixels of those, and of its cue."""

    needed: ClassVar[dict[str, tuple[str, ...]]] = {
        "period": (),
        "stored": ("pattern", "neuron"),
        "cue": ("neuron",),
    }

    def _one_run(self, dataset: xr.Dataset) -> xr.Dataset:
        dataset = super()._one_run(dataset)
        if not dataset.get("exists", True):
            raise InputError(_MASKED)
        return _with_whole_patterns(dataset)

    def design(self, variant: Variant) -> MemoryDesign:
        """The patterns are fixed in it, even if the run's trial drew them."""
        dataset = self.dataset
        names = sorted(dataset["pattern"].values.tolist())
        # Before format 3, users' models too had the patterns by name.
        if not variant.built_in and not self.is_before_format_3:
            names.sort(key=lambda name: _value(dataset.sel(pattern=name), "pattern_index"))
        return MemoryDesign(
            **self._design_fields(variant),
            connected=True,
            family="fixed",
            patterns=names,
            listed=names,
            stored={name: pack(dataset["stored"].sel(pattern=name).values == 1) for name in names},
        )

    def values(self, design: Design) -> dict[str, Any]:
        values = super().values(design)
        start = values.get("start", "zero")
        if start not in STARTS:  # It names a pattern.
            is_stored = start in self.dataset["pattern"].values
            bits = "" if is_stored else self.value("start_bits")
            values["start"] = Stimulus(start, "stored", bits=bits).code
        return values

    def cues(self, design: Design) -> Cues:
        assert isinstance(design, MemoryDesign)
        return Cues(
            stored=design.sample_patterns()[None],
            stored_index=np.zeros(1, int),
            cue=self.dataset["cue"].values.astype(np.uint8)[None],
            resting=np.array([self.value("kind") == "rest"]),
            target=design.sets.positions([self.value("target")]),
        )

    def counts(self, design: Design) -> dict[str, xr.DataArray]:
        assert isinstance(design, MemoryDesign)
        dataset = self.dataset.sel(pattern=design.patterns)
        return {name: dataset[name] for name in _COUNTS if name in dataset}

    def in_own_order(self, orbit: xr.Dataset) -> xr.Dataset:
        return orbit.sel(pattern=self.dataset["pattern"].values)


def read_record(given: Any) -> Record:
    """A record of either kind."""
    if not isinstance(given, xr.Dataset):
        raise InputError(f"replay takes a record of a Dataset, not a {type(given).__name__}")
    # Format 1 lacks what `has_patterns` looks for, and `stored` alone may be a user's measure.
    if has_patterns(given) or ("stored" in given and "pattern" in given.coords):
        return MemoryRecord(given)
    return Record(given)


def _with_whole_patterns(record: xr.Dataset) -> xr.Dataset:
    """The record with its neurons in order, and without the NaN that pad it to a larger set."""
    for dim, count in (("pattern", "patterns"), ("neuron", "neurons")):
        if dim not in record.dims:
            record = _with_dimension(record, dim)
        other = "neuron" if dim == "pattern" else "pattern"
        present = record["stored"].notnull()
        present = present.any(other) if other in present.dims else present
        record = record.isel({dim: np.flatnonzero(present)}).drop_duplicates(dim)
        if record.sizes[dim] != _value(record, count):
            raise InputError(
                f"the record has {record.sizes[dim]} of its {_value(record, count):g} {count}, and "
                f"the run needs them all; replay it before you select along '{dim}'"
            )
    if record["stored"].isnull().any() or record["cue"].isnull().any():
        raise InputError("some of the record's pixels are masked; replay it before you mask them")
    return record.sortby("neuron")


def _with_dimension(record: xr.Dataset, dim: str) -> xr.Dataset:
    """Undo `squeeze` on a set of one pattern, or of one neuron."""
    _value(record, dim)  # That refuses a record which has lost its label.
    names = {"pattern": ("stored", "hits", "closest"), "neuron": ("stored", "cue")}[dim]
    label = record[dim].values.reshape(1)
    record = record.drop_vars(dim)
    return record.assign({n: record[n].expand_dims({dim: label}) for n in names if n in record})


def _value(record: xr.Dataset, name: str) -> Any:
    if name in record.variables and record[name].size == 1:
        return record[name].item()
    if record.attrs.get("format_version") == 1:
        for known in (record.attrs, _FIXED_IN_VERSION_1):
            if name in known:
                return known[name]
    raise InputError(f"the record has lost its '{name}'; select it without drop=True")

"""From a record of runs.nc back to its orbit, checked against the record."""

import json
import warnings
from typing import Any

import numpy as np
import xarray as xr

from adnn.analysis.metadata import has_patterns
from adnn.base.errors import InputError, under_key
from adnn.engine import VERSION
from adnn.engine.measure import measure
from adnn.engine.runs import Cues, Measured, Runs
from adnn.inputs.connections.build import AXES as CONNECTION_AXES
from adnn.inputs.connections.build import CONNECT
from adnn.inputs.connections.matrices import from_variables, is_rule
from adnn.models.declarations import STARTS
from adnn.models.source_text import has_text, same_class_text
from adnn.models.variants import BUILT_IN, Variant, load_variant
from adnn.study.design import Design, Values
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.stimuli import Stimulus, pack
from adnn.study.orbits import check_orbit, orbit_dataset, record_orbits, with_measures
from adnn.study.possible_axes import START_AXES
from adnn.study.store.chunked import unchunked
from adnn.study.store.migrations import upgrade
from adnn.study.wiring import wire

# What version 1 did not record, since it could not be changed.
_FIXED_IN_VERSION_1 = {name: axis.default for name, axis in (CONNECTION_AXES | START_AXES).items()}
_COUNTS = ("hits", "closest", "changes", "echoes", "blanks")


def replay(record: xr.Dataset, *, variant: Any = None, from_start: bool = False) -> xr.Dataset:
    """Compute the orbit behind one record of a sweep again, bit for bit.

    The run is also measured again and compared with the record. If they differ that is an
    InputError, or only a warning if the cause may lie in an earlier version of adnn.

    Args:
        record: A Dataset of runs, after one value of each axis, one trial and, with patterns, one
            stimulus have been selected.
        variant: The class, or "models.py:Mine", if the model is your own. No code from a result
            file is ever run.
        from_start: Whether to return the transient too, and not only the measured steps.

    Returns:
        The orbit, as `Network.run` gives it, with the record's `lyapunov` and `period`. Its
        attribute `matches_record` is 1 if the measures agree.

    Examples:
        >>> runs = adnn.sweep("adachi", noise=0.15, trials=5)
        >>> orbit = adnn.replay(runs.sel(stimulus="p4", trial=3))
    """
    record = _one_record(record)
    described = json.loads(_value(record, "model"))
    design = _design(record, _recorded_variant(described, variant), described)
    _check_model(design, described)
    values = _values(record, design)
    runs = wire(design, values, _cues(record, design), np.array([int(_value(record, "trial"))]))
    runs.model._arithmetic_of_format_2 = earlier = _before_format_3(described)
    before, steps = design.transient, design.steps
    before, steps = (0, before + steps) if from_start else (before, steps)
    check_orbit(design, values, before, steps)
    stretch = record_orbits(design, values, runs, steps, transient=before)
    orbit = orbit_dataset(design, values, runs, stretch, before)
    if "pattern" in orbit.dims:
        orbit = orbit.sel(pattern=record["pattern"].values)
    if "lyapunov" in record and record["lyapunov"].dims == ("exponent",):
        exponents = record["lyapunov"].sortby("exponent")
        orbit = with_measures(orbit, exponents.values, int(record["period"]))
        orbit = orbit.assign_coords(exponent=exponents["exponent"].values)
    again = _measure(design, runs, 1)
    # Earlier formats missed some escapes, and a run that escapes has no counts.
    of_counts = "" if earlier and again.diverged[0] else _other_counts(record, design, again)
    difference = of_counts or _other_dynamics(record, design, values, runs, again, earlier)
    # Earlier formats had periods and exponents that were wrong for some models.
    if (of_counts if earlier else difference) and _value(record, "engine") == VERSION:
        raise InputError(
            f"the replayed run does not match its record: {difference}; the record or the model "
            "has been changed, so replay it from the file as it was written"
        )
    if difference:
        warnings.warn(
            f"this orbit does not match its record: {difference}. An earlier version of adnn wrote "
            "the record, which rounded or measured otherwise",
            stacklevel=2,
        )
    note = {"note": record.attrs["note"]} if "note" in record.attrs else {}
    return orbit.assign_attrs(note, matches_record=int(not difference))


def _before_format_3(described: dict[str, Any]) -> bool:
    """Told from the model's description, since a joined Dataset can hold several formats."""
    return "initial" not in described


def _one_record(record: xr.Dataset) -> xr.Dataset:
    if not isinstance(record, xr.Dataset):
        raise InputError(f"replay takes a record of a Dataset, not a {type(record).__name__}")
    own: dict[str, tuple[str, ...]] = {"period": ()}
    if "stored" in record or has_patterns(record):
        own |= {"stored": ("pattern", "neuron"), "cue": ("neuron",)}
    for name in (name for name in own if name not in record):
        raise InputError(f"the record has no '{name}'; take it from runs.nc, with all variables")
    record = upgrade(unchunked(record))
    # `where` and `concat` can spread a variable over dimensions that it did not have.
    dims = [dim for name in own for dim in record[name].dims if dim not in own[name]]
    for dim in dims:
        if record.sizes[dim] != 1:
            raise InputError(f"replay takes one record; select one value of '{dim}' with .sel")
    record = record.squeeze(list(dict.fromkeys(dims)))
    if record["period"].isnull() or ("stored" in own and not record.get("exists", True)):
        raise InputError("this record is masked, or stands for no run; select one that exists")
    return _with_whole_patterns(record) if "stored" in own else record


def _with_whole_patterns(record: xr.Dataset) -> xr.Dataset:
    """The record without its padding, and with its neurons in order."""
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
    _value(record, dim)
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


def _recorded_variant(described: dict[str, Any], given: Any) -> Variant:
    name = described["name"]
    if given is None and name not in BUILT_IN:
        raise InputError(
            f"the record is of the model {name}, and no code from a result file is run; pass its "
            f"class, as in replay(record, variant={name}). Its source is in record.model"
        )
    with under_key("variant"):
        return load_variant(name if given is None else given)


def _check_model(design: Design, described: dict[str, Any]) -> None:
    """A user's model must have the recorded text, or give the recorded equations."""
    variant, name = design.variant, described["name"]
    size, graph = described.get("graph", (None, ""))
    if name in BUILT_IN or variant.built_in:
        same = variant.name == name
    elif graph and size == design.size and graph == design.graph:
        same = True
    elif has_text(described["source"], name):
        same = same_class_text(variant.source, described["source"], name)
    else:  # It was typed into a console, so only the replay's own check can tell.
        same = variant.name == name and not (graph and size == design.size)
    if not same:
        raise InputError(
            f"variant: this {variant.name} is not the same as the record's {name}; pass the class "
            "as it was then. Its source is in record.model"
        )


def _design(record: xr.Dataset, variant: Variant, described: dict[str, Any]) -> Design:
    fields: dict[str, Any] = {
        "variant": variant,
        "shape": [int(_value(record, side)) for side in ("rows", "columns")],
        "initial": described.get("initial"),
        **{name: int(_value(record, name)) for name in ("seed", "transient", "steps", "warm_up")},
        **{"exponents": 1, "measures": [], "observables": [], "user_measures": []},
    }
    if "stored" not in record:
        return Design(**fields, connected="weights" in described["defaults"])
    names = sorted(record["pattern"].values.tolist())
    # Before format 3, users' models too had the patterns by name.
    if not variant.built_in and not _before_format_3(described):
        place = {name: _value(record.sel(pattern=name), "pattern_index") for name in names}
        names.sort(key=place.__getitem__)
    bits = {name: pack(record["stored"].sel(pattern=name).values == 1) for name in names}
    return MemoryDesign(
        **fields, connected=True, family="fixed", patterns=names, listed=names, stored=bits
    )


def _values(record: xr.Dataset, design: Design) -> dict[str, Any]:
    values = {axis: v for axis, v in design.defaults.items() if axis not in design.input_axes}
    parameters = design.variant.parameters
    for name in values:
        value = _value(record, name)
        if name in parameters:
            with under_key(name):
                values[name] = parameters[name].checked(
                    value, design.neurons, design.size["patterns"]
                )
        elif value == value and value != "":  # Settings without an effect are left empty.
            values[name] = value
    if not is_rule(weights := values.get("weights", "hebbian")) and weights != CONNECT:
        values["weights"] = from_variables(record, weights)
    if (start := values.get("start", "zero")) not in STARTS:
        own = start in record["pattern"].values
        values["start"] = Stimulus(
            start, "stored", bits="" if own else _value(record, "start_bits")
        ).code
    return values


def _cues(record: xr.Dataset, design: Design) -> Cues | None:
    if not isinstance(design, MemoryDesign):
        return None
    return Cues(
        stored=design.sample_patterns()[None],
        stored_index=np.zeros(1, int),
        cue=record["cue"].values.astype(np.uint8)[None],
        resting=np.array([_value(record, "kind") == "rest"]),
        target=design.sets.positions([_value(record, "target")]),
    )


def _measure(design: Design, runs: Runs, exponents: int) -> Measured:
    return measure(
        runs, design.transient, np.array([design.steps]), exponents, warm_up=design.warm_up
    )


def _other_counts(record: xr.Dataset, design: Design, again: Measured) -> str:
    """The first count of frames that comes out otherwise than the record says, in words."""
    if not isinstance(design, MemoryDesign):
        return ""
    record = record.sel(pattern=design.patterns)
    for name in (name for name in _COUNTS if name in record):
        counted = again.values[name][0]
        if ((record[name] != counted) & record[name].notnull()).any():
            return f"{name} is {counted.tolist()}, not {record[name].values.tolist()}"
    return ""


def _other_dynamics(
    record: xr.Dataset, design: Design, values: Values, runs: Runs, again: Measured, earlier: bool
) -> str:
    """The same for the period and the largest exponent. `earlier` versions missed some periods."""
    period, steps = int(record["period"]), design.steps
    if again.period[0] != period and (period or not earlier):
        return f"period is {again.period[0]}, not {period}"
    if "lyapunov" not in record or "exponent" not in record.coords:
        return ""
    largest = float(record["lyapunov"].where(record["exponent"] == 0).max())
    found, slack = again.growth[0, -1, 0] / steps, _exponent_slack(record)
    # In a short window a later tangent vector can outgrow the first, and so be listed first.
    if found < largest - slack:
        dimension = len(design.traits(values).state) * design.neurons
        found = (
            np.nanmax(_measure(design, runs, _exponents_measured(record, dimension)).growth[0, -1])
            / steps
        )
    if np.isnan(largest) or np.isclose(found, largest, rtol=0, atol=slack):
        return ""
    return f"the largest exponent is {found:.6g}, not {largest:.6g}"


def _exponent_slack(record: xr.Dataset) -> float:
    """Two chaotic orbits differ by about the exponent's error, and one orbit by far less.

    A cycle is known by its counts, and another engine may have warmed its tangent up otherwise.
    """
    error = float(np.nan_to_num(record.get("lyapunov_error", 0)))
    if not record["period"]:
        return 1e-6 + error / 100
    return error + (1e-6 if _value(record, "engine") == VERSION else 1e-3)


def _exponents_measured(record: xr.Dataset, dimension: int) -> int:
    """The record may have been cut to fewer since."""
    asked = json.loads(record.attrs.get("config", "{}")).get("exponents", 1)
    shown = int(record["exponent"].max()) + 1
    return dimension if asked == "all" else min(dimension, max(asked, shown))

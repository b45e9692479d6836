"""From a record of runs.nc back to its System, or to its orbit, which is checked against it."""

import json
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from adnn.api.records import Record, read_record
from adnn.base.errors import InputError, under_key
from adnn.engine import VERSION
from adnn.engine.runs import Measured, Runs
from adnn.engine.system import System
from adnn.measures.exponent_error import ERROR_BLOCKS, even_marks
from adnn.measures.measuring import measure
from adnn.measures.regimes import Regime
from adnn.models.source_text import has_text, same_class_text
from adnn.models.variants import BUILT_IN, Variant, load_variant
from adnn.study.design import Design, Values
from adnn.study.orbits import (
    check_orbit,
    keeps_delayed,
    orbit_dataset,
    record_orbits,
    with_measures,
)
from adnn.study.systems import open_system
from adnn.study.wiring import wire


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
    recorded = read_record(record)
    design, values, runs = _recorded_run(recorded, variant)
    orbit = _orbit(recorded, design, values, runs, from_start)

    difference = _compare(recorded, design, values, runs)
    if difference:
        warnings.warn(
            f"this orbit does not match its record: {difference}. An earlier version of adnn wrote "
            "the record, which rounded or measured otherwise",
            stacklevel=2,
        )
    if "note" in recorded.dataset.attrs:
        orbit = orbit.assign_attrs(note=recorded.dataset.attrs["note"])
    return orbit.assign_attrs(matches_record=int(not difference))


def system(record: xr.Dataset, *, variant: Any = None) -> System:
    """Open the map behind one record of a sweep, to step and differentiate it at any state.

    Args:
        record: As for `replay`.
        variant: As for `replay`.

    Returns:
        The `System`, with that run's parameters, weights, cue and noise.

    Examples:
        >>> record = adnn.sweep("adachi", noise=0.15, trials=5).sel(stimulus="p4", trial=3)
        >>> system = adnn.system(record)
        >>> states = system.pack(adnn.replay(record))
    """
    return open_system(*_recorded_run(read_record(record), variant))


def _recorded_run(record: Record, variant: Any) -> tuple[Design, Values, Runs]:
    variant = _recorded_variant(record.model, variant)
    if variant.is_flow != ("dt" in record.model):
        raise InputError(f"variant: of {variant.name} and the record's model, only one is a flow")
    variant = variant.with_dt(record.model.get("dt"))
    design = record.design(replace(variant, spreads_numbers=record.is_before_format_4))
    _check_model(design, record.model)
    values = record.values(design)
    runs = wire(design, values, record.cues(design), np.array([int(record.value("trial"))]))
    runs.model._arithmetic_of_format_2 = record.is_before_format_3
    return design, values, replace(runs, observers_split_classes=record.is_before_format_4)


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
    # The hash of the traced equations compares only at the size at which it was taken.
    size, graph = described.get("graph", (None, ""))
    can_compare_graphs = bool(graph) and size == design.size
    if name in BUILT_IN or variant.built_in:
        same = variant.name == name
    elif can_compare_graphs and graph == design.graph:
        same = True
    elif has_text(described["source"], name):
        same = same_class_text(variant.source, described["source"], name)
    else:  # It was typed into a console, so only the replay's own check can tell.
        same = variant.name == name and not can_compare_graphs
    if not same:
        raise InputError(
            f"variant: this {variant.name} is not the same as the record's {name}; pass the class "
            "as it was then. Its source is in record.model"
        )


def _orbit(
    record: Record, design: Design, values: Values, runs: Runs, from_start: bool
) -> xr.Dataset:
    """The run's orbit, with the record's own exponents and period."""
    before = 0 if from_start else design.transient
    steps = design.transient + design.steps - before
    check_orbit(design, values, before, steps)
    delayed = keeps_delayed(design, values, steps)
    stretch = record_orbits(design, values, runs, steps, transient=before, delayed=delayed)
    orbit = record.in_own_order(orbit_dataset(design, values, runs, stretch, before))
    dataset = record.dataset
    if "lyapunov" in dataset and dataset["lyapunov"].dims == ("exponent",):
        exponents = dataset["lyapunov"].sortby("exponent")
        orbit = with_measures(orbit, exponents.values, int(dataset["period"]))
        orbit = orbit.assign_coords(exponent=exponents["exponent"].values)
    return orbit


def _compare(record: Record, design: Design, values: Values, runs: Runs) -> str:
    """Measure the run again, and say how it differs from its record, or return "" if it does not.

    A difference that no earlier version of adnn can explain is an InputError.
    """
    again = _measure(design, runs, 1)
    # Earlier formats judged some escapes otherwise, and a run that escapes has no counts.
    in_escape = _difference_in_escape(record, again) if record.is_before_format_4 else ""
    in_counts = "" if in_escape else _difference_in_counts(record, design, again)
    difference = (
        in_counts
        or in_escape
        or _difference_in_period(record, again)
        or _difference_in_exponent(record, design, values, runs, again)
    )
    # Earlier formats had periods and exponents that were wrong for some models.
    unexplained = in_counts if record.is_before_format_4 else difference
    if unexplained and record.value("engine") == VERSION:
        raise InputError(
            f"the replayed run does not match its record: {difference}; the record or the model "
            "has been changed, so replay it from the file as it was written"
        )
    return difference


def _measure(design: Design, runs: Runs, exponents: int) -> Measured:
    marks = even_marks(design.steps, ERROR_BLOCKS)
    return measure(runs, design.transient, marks, exponents, warm_up=design.warm_up, labels=False)


def _difference_in_escape(record: Record, again: Measured) -> str:
    if "regime" not in record.dataset:
        return "the run has diverged" if again.diverged[0] else ""
    if again.diverged[0] == (record.value("regime") == Regime.DIVERGED):
        return ""
    return "the run has diverged" if again.diverged[0] else "the run has not diverged"


def _difference_in_counts(record: Record, design: Design, again: Measured) -> str:
    for name, recorded in record.counts(design).items():
        counted = again.values[name][0]
        if ((recorded != counted) & recorded.notnull()).any():
            return f"{name} is {counted.tolist()}, not {recorded.values.tolist()}"
    return ""


def _difference_in_period(record: Record, again: Measured) -> str:
    period = int(record.dataset["period"])
    may_have_been_missed = period == 0 and record.is_before_format_3
    if again.period[0] == period or may_have_been_missed:
        return ""
    return f"period is {again.period[0]}, not {period}"


def _difference_in_exponent(
    record: Record, design: Design, values: Values, runs: Runs, again: Measured
) -> str:
    dataset = record.dataset
    if "lyapunov" not in dataset or "exponent" not in dataset.coords:
        return ""
    largest = float(dataset["lyapunov"].where(dataset["exponent"] == 0).max())
    found = again.growth[0, -1, 0] / (design.steps * runs.dt)
    slack = _exponent_slack(record)
    # In a short window a later tangent vector can outgrow the first, and so be listed first.
    if found < largest - slack:
        count = _exponents_measured(dataset, design.state_size(values))
        found = np.nanmax(_measure(design, runs, count).growth[0, -1]) / (design.steps * runs.dt)
    if np.isnan(largest) or np.isclose(found, largest, rtol=0, atol=slack):
        return ""
    return f"the largest exponent is {found:.6g}, not {largest:.6g}"


def _exponent_slack(record: Record) -> float:
    """How far the largest exponent may lie from the recorded one.

    With no period, the exponent must show that the orbit is the same: two chaotic orbits differ by
    about the exponent's error, and two measurements of one orbit by far less. A cycle is known by
    its counts, so it gets more slack, and more still if another engine warmed up its tangent.
    """
    error = float(np.nan_to_num(record.dataset.get("lyapunov_error", 0)))
    if not record.dataset["period"]:
        return 1e-6 + error / 100
    return error + (1e-6 if record.value("engine") == VERSION else 1e-3)


def _exponents_measured(dataset: xr.Dataset, state_size: int) -> int:
    """How many exponents the study measured. The record may have been cut to fewer since."""
    asked = json.loads(dataset.attrs.get("config", "{}")).get("exponents", 1)
    shown = int(dataset["exponent"].max()) + 1
    return state_size if asked == "all" else min(state_size, max(asked, shown))

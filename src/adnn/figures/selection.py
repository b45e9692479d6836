"""Choosing the part of a result that a figure shows, and saying which part that is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from adnn.analysis import metadata
from adnn.analysis.checking import restored
from adnn.analysis.metadata import has_flows, has_patterns, role
from adnn.base.errors import InputError
from adnn.figures import arguments, style
from adnn.figures.arguments import Outline, pick
from adnn.figures.panels import Panel
from adnn.figures.text import axis_symbol, entry_name, plain, short, title, value_text

At = Mapping[str, Any]
MOST_STIMULI = 24  # that get a panel, a line or a tick each
MOST_PER_AXIS = 1000  # values; finer grids are thinned
# The coordinates that tell apart the runs of one grid point, and those along which one run has
# several values.
_OF_A_RUN = ("stimulus", "kind", "trial", "seed")
_WITHIN_A_RUN = ("pattern", "next_pattern", "exponent", "time", "event", "neuron")
# Where a variable comes from, for a user whose Dataset lacks it.
_SOURCES = {
    "stored": "a study with stored patterns",
    "hits": "a study with stored patterns",
    "retrievals": "a study with stored patterns",
    "ideal": "a study with stored patterns",
    "attractor": "a sweep with measures=['attractor']",
    "transitions": "a sweep with measures=['transitions']",
    "switch_steps": "switching.nc or adnn.switching",
    "potential": "bifurcation.nc or adnn.bifurcation",
}
# Each built-in variant has its place in the palette in every figure.
_PLACES = {
    "adnn": 0,
    "m-adnn": 1,
    "ideal-m-adnn": 2,
    "gated-adnn": 4,
    "higher-order-adnn": 5,
    "l-adnn": 9,
}


class VariantSlice(NamedTuple):
    """One variant's results, with every axis that the figure does not show held at one value."""

    label: str
    colour: Any
    data: xr.Dataset


@dataclass(frozen=True)
class Selection:
    """The runs that a figure shows."""

    variants: list[VariantSlice]
    at: At
    shown: list[str]  # the dimensions along which the figure draws
    pooled: list[str]  # the axes of initial states whose runs are taken together
    stated: set[str]  # the axes whose values the notes give
    notes: list[str]  # what a reader must know: the held values, any thinning, the file's note

    @property
    def first(self) -> xr.Dataset:
        """The first variant's runs. They stand for all where only coordinates or attrs matter."""
        return self.variants[0].data

    @property
    def rates(self) -> list[str]:
        """What can be counted over these runs."""
        return arguments.rates_of(has_patterns(self.first), has_flows(self.first))

    @property
    def group_by(self) -> str | None:
        """Stimuli are pooled by kind, unless they are named or shown. It is None without any."""
        if not has_patterns(self.first):
            return None
        named = "stimulus" in self.at and "kind" not in self.shown
        return "stimulus" if named or "stimulus" in self.shown else "kind"

    def by_stimulus(self) -> list[Panel]:
        """A panel for each variant and each stimulus that `at` names, or the first of each kind."""
        if self.group_by is None or "stimulus" not in self.first.dims:
            return [Panel(title(variant.label), variant.data) for variant in self.variants]
        kinds = self.first["kind"].values
        if "stimulus" in self.at:
            chosen = np.arange(min(len(kinds), MOST_STIMULI))
        else:
            _, first_of_each = np.unique(kinds, return_index=True)
            chosen = np.sort(first_of_each)
        panels = []
        for variant in self.variants:
            for index in chosen:
                runs = variant.data.isel(stimulus=index)
                name = title(variant.label, stimulus_title(runs))
                panels.append(Panel(name, runs, row=variant.label))
        return panels

    def tolerance_note(self) -> str:
        """For any figure of the nearest-pattern rule, whose name alone would mislead."""
        used = []
        for variant in self.variants:
            default = variant.data["default_tolerance"]
            used.append(np.unique(variant.data.coords.get("tolerance", default).fillna(default)))
        varies = any(len(values) > 1 for values in used)
        tolerance = "the tolerance"
        if not (varies or "tolerance" in self.stated):  # The figure does not say it otherwise.
            texts = dict.fromkeys(map(value_text, np.unique(used).tolist()))
            tolerance = f"a tolerance of {' or '.join(texts)} of the pixels"
        return (
            f"The nearest-pattern rule rejects a cue that is further than {tolerance} from every "
            "pattern, even where the nearest one is right."
        )


def stimulus_title(run: xr.Dataset) -> str:
    return "at rest" if run["kind"].item() == "rest" else f"cue {run['stimulus'].item()}"


def _grid(results: xr.Dataset) -> list[str]:
    """The swept axes, and any dimension along which a user has joined results."""
    main = next((results[name] for name in ("regime", "run_id") if name in results), results)
    # Without patterns, a model's parameter can have a name such as `kind`.
    reserved = (*_OF_A_RUN, *_WITHIN_A_RUN, "segment", "direction", "delayed_name")
    others = [name for name in reserved if not role(results, name)]
    others += state_dims(results)
    return [str(dim) for dim in main.dims if dim in results.coords and dim not in others]


def state_dims(results: xr.Dataset) -> list[str]:
    """The dimensions of state variables beside `neuron` and `pattern`."""
    return [str(name) for name, one in results.coords.variables.items() if "of_state" in one.attrs]


def outline_of(results: xr.Dataset, needed: str = "regime") -> Outline:
    """What a result offers to a figure. It must have the variable `needed`."""
    if isinstance(results, xr.Dataset) and needed not in results and needed in _SOURCES:
        raise InputError(f"this figure needs '{needed}', which comes from {_SOURCES[needed]}")
    results = restored(results, needed)
    grid = _grid(results)
    used_axes = metadata.axes(results)
    fixed = [name for name in used_axes if not results[name].ndim]
    axes = {name: np.ravel(results[name]).tolist() for name in (*grid, *fixed)}
    variables = {
        str(name): tuple(str(dim) for dim in variable.dims if dim not in (*grid, *_OF_A_RUN))
        for name, variable in results.items()
        if name not in arguments.NOT_MEASURES
        and (role(results, str(name)) == "measure" or not {"time", "neuron"} & set(variable.dims))
    }
    own_dims = [dim for dims in variables.values() for dim in dims]
    others: dict[str, Any] = {
        name: np.ravel(results[name])
        for name in (*_OF_A_RUN, *_WITHIN_A_RUN, *state_dims(results), *own_dims)
        if name in results.coords and name not in used_axes
    }
    variables |= dict.fromkeys(arguments.rates_of(has_patterns(results), has_flows(results)), ())
    starts = [axis for axis in grid if arguments.is_initial(axis, role(results, axis))]
    measures = [name for name in variables if role(results, name) == "measure"]
    return Outline(axes, others, variables, starts, measures)


def _colours(variants: list[str]) -> dict[str, Any]:
    """Users' models take the colours that the built-in variants among these leave."""
    taken = {_PLACES[name] for name in variants if name in _PLACES}
    free = [place for place in range(len(style.PALETTE)) if place not in taken]
    users = [name for name in variants if name not in _PLACES]
    places = _PLACES | {name: free[number % len(free)] for number, name in enumerate(users)}
    return {name: style.PALETTE[places[name]] for name in variants}


def _held_index(results: xr.Dataset, axis: str, variants: list[str], shown: list[str]) -> int:
    """Where to hold an axis: nearest the default of the first of these variants that has it."""
    values = results[axis].values
    if axis == "patterns":  # Only the largest set has every stimulus.
        return int(np.argmax(values))
    defaults = (metadata.default(results, variant, axis) for variant in variants)
    default = next((value for value in defaults if value is not None), None)
    if default is None and values.dtype.kind in "fiu":  # The order of the values must not matter.
        default = np.nanmin(values)
    return metadata.held_index(results, axis, default, shown)


def _labels(results: xr.Dataset, variants: list[str]) -> dict[str, str]:
    """The variants' labels, or their names if two of them have the same label."""
    labels = {variant: metadata.label(results, variant) for variant in variants}
    if len(set(labels.values())) < len(labels):
        return {variant: variant for variant in variants}
    return labels


def _axes_to_state(results: xr.Dataset, own: xr.Dataset, variant: str) -> list[str]:
    """The swept axes that the variant's `own` slice holds, and fixed ones off their default."""
    stated = []
    for axis in dict.fromkeys([*_grid(results), *metadata.axes(own)]):
        if axis == "variant" or own[axis].ndim:
            continue
        value = own[axis].item()
        default = metadata.default(results, variant, axis)
        swept = results.sizes.get(axis, 1) > 1 or "point" in results[axis].dims
        unusual = default is not None and value != default and not metadata.is_unset(value)
        # A default that depends on the network's size is recorded for the largest size only.
        follows_size = {"patterns", "neurons"} & set(results[axis].dims)
        if swept or (unusual and not follows_size):
            stated.append(axis)
    return stated


def _held_notes(held: dict[str, str]) -> list[str]:
    """From each variant's label and held values, one sentence for all if they agree."""
    texts = set(held.values())
    if len(texts) == 1:
        return [f"At {text}." for text in texts if text]
    return [f"{label} at {text}." for label, text in held.items() if text]


def _cut(results: xr.Dataset, at: At, outline: Outline) -> xr.Dataset:
    """Keep the runs that `at` names. What it says of dimensions within a run is applied later."""
    for name, wanted in at.items():
        if name in (*outline.axes, *_OF_A_RUN) and results[name].ndim:
            dim = results[name].dims[0]  # That of `kind`, for example, is `stimulus`.
            results = results.isel({dim: pick(name, results[name].values, wanted)})
    return results


def _thinned(results: xr.Dataset, shown: list[str], most: int) -> tuple[xr.Dataset, list[str]]:
    """Keep at most so many values of each shown axis, and say where that left some out."""
    notes = []
    for axis in _grid(results):
        if axis in shown and results.sizes[axis] > most:
            every = math.ceil(results.sizes[axis] / most)
            results = results.thin({axis: every})
            notes.append(f"One value of {axis_symbol(results[axis])} in {every} is drawn.")
    return results, notes


def _with_parameters(results: xr.Dataset, variants: list[str], axes: list[str]) -> list[str]:
    """The variants that have all the parameters among these axes, or all if none has."""
    parameters = [a for a in axes if a != "point" and role(results, a) == "parameter"]
    having = [
        variant
        for variant in variants
        if all(metadata.default(results, variant, axis) is not None for axis in parameters)
    ]
    return having if having and "variant" not in axes else variants


def select(
    results: xr.Dataset,
    at: At | None,
    needed: str = "regime",
    *,
    x: str | None = None,
    shown: Sequence[str | None] = (),
    most_per_axis: int = MOST_PER_AXIS,
    pool_starts: bool = True,
    every_variant: bool = False,
) -> Selection:
    """Check `at` and the swept axis `x`, and cut out a slice for each variant.

    An axis that is neither `x` nor `shown` nor fixed by `at` is held nearest the variant's default.
    A variant that ignores the axis takes the value of one that has it, so that the baselines, which
    are drawn once for all variants, are at the point that is stated. One that lacks a shown
    parameter is left out, unless `every_variant` is wanted. With `pool_starts`, axes of initial
    states are not held, and their runs count as further trials.
    """
    outline = outline_of(results, needed)
    results = restored(results, needed)
    at = at or {}
    axes = [axis for axis in (x, *shown) if axis]
    arguments.check_along(outline, x, at, axes)
    if "model" not in results.coords and not _grid(results):  # An orbit that was run by hand.
        whole = VariantSlice("", style.BLUE, results)
        return Selection([whole], at, axes, pooled=[], stated=set(), notes=[])
    if "variant" not in results.coords:
        raise InputError("the coordinate 'variant' is gone; select without drop=True")

    chosen, thinning_notes = _thinned(_cut(results, at, outline), axes, most_per_axis)
    unshown = [axis for axis in _grid(chosen) if axis not in (*axes, "variant")]
    pooled = []
    if pool_starts:
        pooled = [axis for axis in unshown if axis in outline.starts and chosen.sizes[axis] > 1]
    held = [axis for axis in unshown if axis not in pooled]

    variants = np.atleast_1d(chosen["variant"].values).tolist()
    labels = _labels(results, variants)
    colours = _colours(np.atleast_1d(results["variant"].values).tolist())
    drawn = variants if every_variant else _with_parameters(results, variants, axes)
    slices, held_values, stated = [], {}, set()
    for variant in drawn:
        index = {axis: _held_index(chosen, axis, [variant, *variants], axes) for axis in held}
        own = chosen.isel(index | {"variant": variants.index(variant)}, missing_dims="ignore")
        slices.append(VariantSlice(labels[variant], colours[variant], own))
        to_state = _axes_to_state(results, own, variant)
        held_values[short(labels[variant])] = ", ".join(entry_name(own[axis]) for axis in to_state)
        stated.update(to_state)

    notes = _held_notes(held_values)
    if lacking := [labels[variant] for variant in variants if variant not in drawn]:
        notes.append(f"Left out, for lack of the parameter shown: {title(*lacking)}.")
    if pooled:
        notes.append(f"All values of {title(*pooled)} are pooled.")
    notes += [*thinning_notes, plain(results.attrs.get("note", ""))]
    return Selection(slices, at, axes, pooled, stated, notes)


def first_trial(results: xr.Dataset) -> xr.Dataset:
    return results.isel(trial=0, seed=0, missing_dims="ignore")

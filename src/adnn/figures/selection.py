"""Choosing the part of a result that a figure shows, and saying which part that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from adnn.analysis import metadata as stored_axes
from adnn.analysis.checking import restored
from adnn.analysis.metadata import has_patterns, role
from adnn.base.errors import InputError
from adnn.figures import arguments, style
from adnn.figures.arguments import Outline, pick
from adnn.figures.panels import Panel
from adnn.figures.text import axis_symbol, entry_name, plain, short, title, value_text

At = Mapping[str, Any]
MOST_STIMULI = 24  # that get a panel, a line or a tick each
MOST_VALUES = 1000  # Along one axis of a figure; finer grids are thinned.
_OF_A_RUN = ("stimulus", "kind", "trial", "seed")
_WITHIN_A_RUN = ("pattern", "next_pattern", "exponent", "time", "neuron")
_SOURCES = {
    **dict.fromkeys(("stored", "hits", "retrievals", "ideal"), "a study with stored patterns"),
    **{name: f"a sweep with measures=['{name}']" for name in ("attractor", "transitions")},
    "switch_steps": "switching.nc or adnn.switching",
    "potential": "bifurcation.nc or adnn.bifurcation",
}
# Each built-in variant has its place in the palette in every figure.
_PLACES = {"adnn": 0, "m-adnn": 1, "ideal-m-adnn": 2, "gated-adnn": 4, "higher-order-adnn": 5}
_PLACES["l-adnn"] = 9


class VariantSlice(NamedTuple):
    """One variant's results, with every axis that the figure does not show held at one value."""

    label: str
    colour: Any
    data: xr.Dataset


@dataclass(frozen=True)
class Selection:
    parts: list[VariantSlice]
    at: At
    shown: list[str]
    pooled: list[str]  # the axes of initial states whose runs are taken together
    notes: list[str]  # what a reader must know: the held values, any thinning, the file's note

    @property
    def first(self) -> xr.Dataset:
        return self.parts[0].data

    def by_stimulus(self) -> list[Panel]:
        """A panel for each variant and each stimulus that `at` names, or the first of each kind."""
        if not has_patterns(self.first) or "stimulus" not in self.first.dims:
            return [Panel(title(part.label), part.data) for part in self.parts]
        kinds = self.first["kind"].values
        chosen = np.sort(np.unique(kinds, return_index=True)[1])
        if "stimulus" in self.at:
            chosen = np.arange(min(len(kinds), MOST_STIMULI))
        return [
            Panel(title(part.label, stimulus_title(one)), one, part.label)
            for part in self.parts
            for one in (part.data.isel(stimulus=index) for index in chosen)
        ]

    def tolerance_note(self) -> str:
        """The nearest-pattern rule's tolerance, unless the figure shows it or says it otherwise."""
        defaults = [(part.data, part.data["default_tolerance"]) for part in self.parts]
        used = [np.unique(data.coords.get("tolerance", own).fillna(own)) for data, own in defaults]
        if max(map(len, used)) > 1 or any("tolerance =" in note for note in self.notes):
            return ""
        values = " or ".join(dict.fromkeys(map(value_text, np.unique(used).tolist())))
        return f"The nearest-pattern rule's tolerance is {values}."


def stimulus_title(run: xr.Dataset) -> str:
    return "at rest" if run["kind"].item() == "rest" else f"cue {run['stimulus'].item()}"


def _grid(results: xr.Dataset) -> list[str]:
    """The swept axes, and any dimension along which a user has joined results."""
    main = next((results[name] for name in ("regime", "run_id") if name in results), results)
    # Without patterns, a model's parameter can have a name such as `kind`.
    others = [
        n for n in (*_OF_A_RUN, *_WITHIN_A_RUN, "segment", "direction") if not role(results, n)
    ]
    return [str(dim) for dim in main.dims if dim in results.coords and dim not in others]


def outline_of(results: xr.Dataset, needed: str = "regime") -> Outline:
    """What a result offers to a figure. It must have the variable `needed`."""
    if isinstance(results, xr.Dataset) and needed not in results and needed in _SOURCES:
        raise InputError(f"this figure needs '{needed}', which comes from {_SOURCES[needed]}")
    results = restored(results, needed)
    grid, named = _grid(results), stored_axes.axes(results)
    fixed = [name for name in named if not results[name].ndim]
    axes = {name: np.ravel(results[name]).tolist() for name in (*grid, *fixed)}
    variables = {
        str(name): tuple(str(dim) for dim in variable.dims if dim not in (*grid, *_OF_A_RUN))
        for name, variable in results.items()
        if name not in arguments.NOT_MEASURES and not {"time", "neuron"} & set(variable.dims)
    }
    within = (*_OF_A_RUN, *_WITHIN_A_RUN, *(dim for own in variables.values() for dim in own))
    others: dict[str, Any] = {
        n: np.ravel(results[n]) for n in within if n in results.coords and n not in named
    }
    variables |= dict.fromkeys(arguments.rates_of(has_patterns(results)), ())
    starts = [axis for axis in grid if arguments.is_initial(axis, role(results, axis))]
    return Outline(axes, others, variables, starts)


def _colours(variants: list[str]) -> dict[str, Any]:
    """Users' models take the colours that the built-in variants among these leave."""
    free = [place for place in range(10) if place not in map(_PLACES.get, variants)]
    users = [name for name in variants if name not in _PLACES]
    places = _PLACES | {name: free[number % len(free)] for number, name in enumerate(users)}
    return {name: style.PALETTE[places[name]] for name in variants}


def _held_index(results: xr.Dataset, axis: str, variants: list[str], shown: list[str]) -> int:
    """Of the value nearest the default of the first of these variants that has the axis."""
    values = results[axis].values
    if axis == "patterns":  # Only the largest set has every stimulus.
        return int(np.argmax(values))
    defaults = (stored_axes.default(results, variant, axis) for variant in variants)
    default = next((value for value in defaults if value is not None), None)
    if default is None and values.dtype.kind in "fiu":  # The order of the values must not matter.
        default = np.nanmin(values)
    return stored_axes.held_index(results, axis, default, shown)


def _held_text(results: xr.Dataset, own: xr.Dataset, variant: str) -> str:
    """The swept axes that are held, and the fixed ones that differ from the variant's default."""
    said = []
    for axis in dict.fromkeys([*_grid(results), *stored_axes.axes(own)]):
        if axis == "variant" or own[axis].ndim:
            continue
        value, default = own[axis].item(), stored_axes.default(results, variant, axis)
        swept = results.sizes.get(axis, 1) > 1 or "point" in results[axis].dims
        unusual = default is not None and value != default and not stored_axes.is_unset(value)
        follows_size = {"patterns", "neurons"} & set(results[axis].dims)
        if swept or (unusual and not follows_size):
            said.append(entry_name(own[axis]))
    return ", ".join(said)


def _with_parameters(results: xr.Dataset, variants: list[str], axes: list[str]) -> list[str]:
    """The variants that have all the parameters among these axes, or all if none has."""
    parameters = [a for a in axes if a != "point" and role(results, a) == "parameter"]
    having = [
        variant
        for variant in variants
        if all(stored_axes.default(results, variant, axis) is not None for axis in parameters)
    ]
    return having if having and "variant" not in axes else variants


def select(
    results: xr.Dataset,
    at: At | None,
    needed: str = "regime",
    *,
    x: str | None = None,
    shown: Sequence[str | None] = (),
    most: int = MOST_VALUES,
    pool_starts: bool = True,
    every_variant: bool = False,
) -> Selection:
    """Check `at` and the swept axis `x`, and cut out a slice for each variant.

    An axis that is neither `x` nor `shown` nor fixed by `at` is held nearest the variant's default.
    A variant that ignores the axis takes the value of one that has it, so that the baselines, which
    are drawn once for all variants, are at the point that is stated. One that lacks a shown
    parameter is left out, unless `every_variant` is wanted.
    """
    outline = outline_of(results, needed)
    results, at, axes = restored(results, needed), at or {}, list(filter(None, [x, *shown]))
    arguments.check_along(outline, x, at, axes)
    if "model" not in results.coords and not _grid(results):  # An orbit that was run by hand.
        return Selection([VariantSlice("", style.BLUE, results)], at, axes, [], [])
    if "variant" not in results.coords:
        raise InputError("the coordinate 'variant' is gone; select without drop=True")

    chosen, thinned = results, []
    for name in (name for name in at if name in (*outline.axes, *_OF_A_RUN)):
        for dim in chosen[name].dims[:1]:
            chosen = chosen.isel({dim: pick(name, chosen[name].values, at[name])})
    for axis in (axis for axis in _grid(chosen) if axis in axes and chosen.sizes[axis] > most):
        every = -(-chosen.sizes[axis] // most)
        chosen = chosen.thin({axis: every})
        thinned.append(f"One value of {axis_symbol(chosen[axis])} in {every} is drawn.")
    unshown = [axis for axis in _grid(chosen) if axis not in (*axes, "variant")]
    pooled = [a for a in unshown if pool_starts and a in outline.starts and chosen.sizes[a] > 1]

    variants = np.atleast_1d(chosen["variant"].values).tolist()
    labels = {variant: stored_axes.label(results, variant) for variant in variants}
    labels = labels if len(set(labels.values())) == len(labels) else {v: v for v in variants}
    colours = _colours(np.atleast_1d(results["variant"].values).tolist())
    drawn = variants if every_variant else _with_parameters(results, variants, axes)
    parts, held = [], {}
    for variant in drawn:
        index = {
            a: _held_index(chosen, a, [variant, *variants], axes)
            for a in unshown
            if a not in pooled
        }
        own = chosen.isel(index | {"variant": variants.index(variant)}, missing_dims="ignore")
        parts.append(VariantSlice(labels[variant], colours[variant], own))
        held[short(labels[variant])] = _held_text(results, own, variant)

    notes = [f"{label} at {text}." for label, text in held.items() if text]
    if len(texts := set(held.values())) == 1:
        notes = [f"At {text}." for text in texts if text]
    if lacking := [labels[variant] for variant in variants if variant not in drawn]:
        notes.append(f"Left out, for lack of the parameter shown: {title(*lacking)}.")
    if pooled:
        notes.append(f"All values of {title(*pooled)} are pooled.")
    notes += [*thinned, plain(results.attrs.get("note", ""))]
    return Selection(parts, at, axes, pooled, notes)


def first_trial(results: xr.Dataset) -> xr.Dataset:
    return results.isel(trial=0, seed=0, missing_dims="ignore")

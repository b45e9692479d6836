"""What a study was, in words: its patterns, axes, fixed parameters and provenance."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
import yaml

from adnn.analysis import metadata
from adnn.analysis.blocks import point_blocks
from adnn.analysis.checking import grid_dims
from adnn.analysis.scores import goal, search_keys
from adnn.compiler.tracing.state import declared_dimensions
from adnn.measures.exponent_error import CLEAR_GROWTH
from adnn.models.variants import Variant
from adnn.pipeline.report.explanations import CAVEATS, UNSTABLE_SYNCHRONY
from adnn.pipeline.settings import TEXT_RESOLVERS

_LISTED = 10  # the most values that are given one by one
_LONGEST_SOURCE = 300  # characters; the study's keys give the rest


def _listed(values: Sequence[Any]) -> str:
    if len(values) <= _LISTED:
        return ", ".join(map(str, values))
    return f"{', '.join(map(str, values[:3]))}, … {values[-1]} ({len(values):,} in all)"


class _ConfigDumper(yaml.SafeDumper):
    """adnn reads a config's values as text and types them later, so `0.4` needs no quotes."""

    yaml_implicit_resolvers = TEXT_RESOLVERS


def config_text(name: str, keys: Mapping[str, Any]) -> str:
    """A config.yaml that holds this study alone."""
    as_text = json.loads(json.dumps(keys), parse_float=str, parse_int=str)
    return yaml.dump(
        {"studies": {name: as_text}},
        Dumper=_ConfigDumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
    )


def best_point_config(name: str, keys: Mapping[str, Any], runs: xr.Dataset) -> str:
    """A search's config, with its first winner in place of the search."""
    kept = {key: value for key, value in keys.items() if key not in ("search", "figures")}
    point = {axis: runs[axis][0].item() for axis in metadata.point_axes(runs)}
    best = kept | {"trials": runs.sizes["trial"], "points": [point]}
    return config_text(f"{name:.50}-best", best)


def _search(runs: xr.Dataset) -> str:
    keys = search_keys(runs)
    name, sign = goal(keys)
    ranges = (f"{axis} from {low:g} to {high:g}" for axis, (low, high) in keys["ranges"].items())
    return (
        f"for the {'greatest' if sign > 0 else 'least'} {name} in the worst cell, over "
        f"{', '.join(ranges)}; points tried: {keys['budget']:,}; trials of each: "
        f"{keys['trials']:,}. The runs below are the winners'."
    )


def provenance(dataset: xr.Dataset) -> str:
    attrs = dataset.attrs
    engine = f", engine {dataset['engine'].item()}" if "engine" in dataset.coords else ""
    libraries = ", ".join(f"{name} {v}" for name, v in json.loads(attrs["libraries"]).items())
    return f"adnn {attrs['adnn_version']}, commit {attrs['commit']}{engine}. {libraries}."


def _patterns(runs: xr.Dataset) -> str:
    source = json.loads(runs.attrs["config"]).get("stored")
    given = source if isinstance(source, str) else json.dumps(source, ensure_ascii=False)
    given = textwrap.shorten(given, _LONGEST_SOURCE, placeholder=" …")
    rows, columns = (np.ravel(runs[side]).tolist() for side in ("rows", "columns"))
    sizes = " or ".join(f"{down} × {across}" for down, across in zip(rows, columns, strict=True))
    drawn = ", drawn anew in each trial" if "trial" in runs["stored"].dims else ""
    return f"{given}: {_listed(runs['pattern'].values.tolist())}, of {sizes} pixels{drawn}."


def _stimuli(runs: xr.Dataset) -> str:
    kinds, names = runs["kind"].values, runs["stimulus"].values
    return "; ".join(
        "rest" if kind == "rest" else f"{kind}: {_listed(names[kinds == kind].tolist())}"
        for kind in dict.fromkeys(kinds.tolist())
    )


def _points(runs: xr.Dataset) -> str:
    """A few points are given whole and in their order. Of many, each parameter's extent is."""
    names = metadata.point_axes(runs)
    count = runs.sizes["point"]
    if count > _LISTED:
        extents = (_extent(name, runs[name].values) for name in names)
        return f"{count:,}, with {'; '.join(extents)}"
    points = zip(*(runs[name].values.tolist() for name in names), strict=True)
    listed = ", ".join(f"({', '.join(map(str, point))})" for point in points)
    order = ", best first" if "search" in runs.dims else ""
    return f"{count}{order}, with ({', '.join(names)}) = {listed}"


def _extent(name: str, values: np.ndarray) -> str:
    """Never a list of numbers, since those of two parameters would read as pairs."""
    different = np.unique(values).tolist()
    if len(different) == 1:
        return f"{name} = {different[0]}"
    if values.dtype.kind in "iuf":
        return f"{name} from {np.nanmin(values):.6g} to {np.nanmax(values):.6g}"
    return f"{name} one of {_listed(different)}"


def described(runs: xr.Dataset) -> dict[str, str]:
    """The list with which a study's section begins."""
    facts = {}
    if metadata.has_patterns(runs):
        facts["Patterns"] = _patterns(runs)
        facts["Stimuli"] = _stimuli(runs)
    if "search" in runs.dims:
        facts["Search"] = _search(runs)
    if "point" in runs.dims:
        facts["Points"] = _points(runs)
    if swept := metadata.swept(runs):
        facts["Swept"] = "; ".join(f"{n}: {_listed(runs[n].values.tolist())}" for n in swept)
    window = f"{runs['steps'].item():,} steps measured after {runs['transient'].item():,}"
    if metadata.has_flows(runs):
        dt = runs["dt"].item()
        measured, before = (runs[name].item() * dt for name in ("steps", "transient"))
        window = f"a time of {measured:,.8g} measured after {before:,.8g}, in steps of {dt:g}"
    facts["Runs"] = (
        f"records: {runs['regime'].size:,}; trials: {runs.sizes['trial']:,}; "
        f"seed {runs['seed'].item()}; {window}"
    )
    facts["Made by"] = provenance(runs)
    return facts


def fixed_axes(runs: xr.Dataset) -> list[str]:
    """The axes that are not swept, and that `fixed_parameters` can state as one value each."""
    return [
        name
        for name in metadata.axes(runs)
        if name not in ("variant", *runs.dims) and set(runs[name].dims) <= {"variant"}
    ]


def _by_variant(runs: xr.Dataset) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    for variant, model in metadata.models(runs).items():
        own = runs.sel(variant=[variant]) if "variant" in runs.dims else runs
        yield model, own


def fixed_parameters(runs: xr.Dataset) -> dict[str, dict[str, str]]:
    """Per variant's label, how its start is drawn, and the fixed axes that it uses."""
    stated = {}
    for model, own in _by_variant(runs):
        stated[model["label"]] = {
            f"initial_{name}": json.dumps(start)
            for name, start in (model.get("initial") or {}).items()
            if isinstance(start, dict)
        }
        for name in fixed_axes(runs):
            value = own[name].item()
            is_no_network = name == "neurons" and value == 1  # `state_variables` describes it.
            if metadata.acts(own, name) and not metadata.is_unset(value) and not is_no_network:
                stated[model["label"]][name] = str(value)
    return stated


def state_variables(variant: Variant) -> str:
    """The variables of a model's state, with the shape of any that is not a value per neuron."""
    names = []
    for name in variant.cls.state:
        lengths = " × ".join(map(str, declared_dimensions(variant.cls, name)))
        shape = f"shape: {lengths}" if lengths else "one number"
        names.append(name if name in variant.per_neuron else f"{name} ({shape})")
    return f"State variable{'s' if len(names) > 1 else ''}: {', '.join(names)}."


def remarks(runs: xr.Dataset) -> list[str]:
    said = [runs.attrs.get("note", ""), *json.loads(runs.attrs.get("remarks", "[]"))]
    if "transverse" in runs:
        said += _unstable_synchrony(runs)
    return [text for text in said if text]


def _unstable_synchrony(runs: xr.Dataset) -> Iterator[str]:
    for model, own in _by_variant(runs):
        duration = own["steps"].item() * model.get("dt", 1)
        growths = (block["transverse"] * duration for block in point_blocks(own))
        count = sum(int((growth > CLEAR_GROWTH).sum()) for growth in growths)
        if count:
            yield UNSTABLE_SYNCHRONY.format(model["label"], count, own["regime"].size, CLEAR_GROWTH)


def caveats(runs: xr.Dataset) -> list[str]:
    return [CAVEATS[name] for name in metadata.models(runs) if name in CAVEATS]


def has_a_choice(runs: xr.Dataset) -> bool:
    """Whether some variant has several points to be ranked."""
    return any(
        runs.sizes[dim] > 1 and metadata.acts(runs, dim)
        for dim in grid_dims(runs)
        if metadata.role(runs, dim) not in ("variant", "cue", "set")
    )

"""What a result says about its own axes and models, so that reading it needs no model class."""

import json
from collections.abc import Collection
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.base.axes import ROLES, reference_index
from adnn.base.errors import InputError
from adnn.measures.catalogue import QUANTITIES
from adnn.measures.regimes import RULE
from adnn.study.memory.layout import MARKS_OF_PATTERNS


def has_patterns(dataset: xr.Dataset) -> bool:
    """Whether its study stored patterns.

    If not, a name such as `stimulus` or `noise` can only be a model's parameter.
    """
    return any(name in dataset.coords for name in MARKS_OF_PATTERNS)


def has_flows(dataset: xr.Dataset) -> bool:
    """Whether its models are flows. A coordinate `dt` cannot tell, since a map may have one."""
    return "model" in dataset.coords and any("dt" in model for model in models(dataset).values())


def has_earlier_labels(dataset: xr.Dataset) -> bool:
    """Whether any of its runs was labelled by an earlier rule than today's."""
    return "regime_rule" in dataset.coords and bool((dataset["regime_rule"].values < RULE).any())


def role(dataset: xr.Dataset, name: str) -> str | None:
    """One of ROLES for an axis, `measure` for a variable that was asked for, or None."""
    variable = dataset.variables.get(name)
    return None if variable is None else variable.attrs.get("role")


def all_axes(dataset: xr.Dataset) -> list[str]:
    """Every coordinate with one of the ROLES. Files hold unused ones too, so that any two join."""
    roles = {str(name): c.attrs.get("role") for name, c in dataset.coords.variables.items()}
    return [name for wanted in ROLES for name, found in roles.items() if found == wanted]


def is_unset(values: Any) -> np.ndarray:
    """Where a variant lacks an axis, its coordinate is NaN or an empty string."""
    return pd.isna(values) | (np.asarray(values, object) == "")


def drawing_attributes(values: xr.DataArray) -> dict[str, str]:
    """A variable's `label`, `units` and `colour_scale`, as far as it has them.

    Files of adnn 0.3.0 and earlier lack these, and xarray drops attributes in some operations. A
    built-in quantity then gets those of its record.
    """
    quantity = QUANTITIES.get(str(values.name))
    if quantity and quantity.along and quantity.along.name not in values.coords:
        quantity = None  # It is a user's variable of the same name, such as `power`.
    attrs = (quantity.attributes if quantity else {}) | values.attrs
    return {key: attrs[key] for key in ("label", "units", "colour_scale") if key in attrs}


def window_attributes(runs: xr.Dataset) -> dict[str, float]:
    """The `duration` of a flow's window, from which a figure can tell its unit of time."""
    return {"duration": float((runs["steps"] * runs["dt"]).min())} if has_flows(runs) else {}


def is_exponent(values: xr.DataArray) -> bool:
    """Whether its sign matters most, so that a figure should mark 0."""
    return drawing_attributes(values).get("colour_scale") == "exponent"


def is_count(values: xr.DataArray) -> bool:
    """Whether it is a small whole number, so that a map should give each value a colour."""
    return drawing_attributes(values).get("colour_scale") == "count"


def spans_decades(values: xr.DataArray) -> bool:
    """Whether it needs a logarithmic scale, on which its least values are as good as 0."""
    return drawing_attributes(values).get("colour_scale") == "decades"


def label_coords(dataset: xr.Dataset) -> list[str]:
    """The coordinates that label listed points. Tables show them, but they set nothing."""
    return [name for name in all_axes(dataset) if role(dataset, name) == "label"]


def axes(dataset: xr.Dataset) -> list[str]:
    """The axes that are swept, or that some variant here uses."""

    def is_used(name: str) -> bool:
        return role(dataset, name) != "label" and not is_unset(dataset.variables[name].values).all()

    return [name for name in all_axes(dataset) if name in dataset.dims or is_used(name)]


def point_axes(dataset: xr.Dataset) -> list[str]:
    """The axes whose values are listed or sampled, and not crossed with each other."""
    return [name for name in axes(dataset) if dataset[name].dims == ("point",)]


def without_unused_axes(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.drop_vars(set(all_axes(dataset)) - {*axes(dataset), *label_coords(dataset)})


def swept(dataset: xr.Dataset) -> list[str]:
    """The axes that are dimensions, `variant` included."""
    return [axis for axis in axes(dataset) if axis in dataset.dims]


def start_dims(dataset: xr.Dataset) -> list[str]:
    """The dimensions along which runs differ only in their start."""
    return [axis for axis in swept(dataset) if role(dataset, axis) == "start"]


def _acts_under(dataset: xr.Dataset, axis: Any) -> dict[str, list[str]]:
    """The values that other axes must have for this one to have an effect."""
    return json.loads(dataset[axis].attrs.get("acts_under", "{}")) if axis in dataset.coords else {}


def acts(dataset: xr.Dataset, axis: str) -> bool:
    """Whether an axis has an effect anywhere in these results."""
    of_a_model = role(dataset, axis) in ("parameter", "connection") or axis.startswith("initial_")
    if of_a_model and not any(axis in model["defaults"] for model in models(dataset).values()):
        return False
    return all(
        dataset[other].isin(needed).any()
        for other, needed in _acts_under(dataset, axis).items()
        if other in dataset.coords
    )


def held_index(dataset: xr.Dataset, axis: str, default: Any, shown: Collection[Any] = ()) -> int:
    """The position at which a figure of the `shown` axes holds this axis fixed.

    It is that nearest the default, unless a shown axis has an effect only at other values.
    """
    preferred = [value for name in shown for value in _acts_under(dataset, name).get(axis, ())]
    return reference_index(dataset[axis].values.tolist(), default, preferred)


def models(dataset: xr.Dataset) -> dict[str, dict[str, Any]]:
    """Each variant's name, label, source, digest, state, threshold, noisy and defaults."""
    if "model" not in dataset.coords:
        raise InputError("the coordinate 'model' is gone; select without drop=True")
    texts = dataset["model"].values.ravel()
    found = map(json.loads, dict.fromkeys(texts[~is_unset(texts)]))
    return {model["name"]: model for model in found}


def model_of(dataset: xr.Dataset, variant: str | None = None) -> dict[str, Any]:
    """One variant's entry of `models`. The name may be left out if there is only one."""
    known = models(dataset)
    if variant is None and len(known) == 1:
        return next(iter(known.values()))
    if variant not in known:
        raise InputError(f"variant: should be one of {', '.join(known)}, not {variant!r}")
    return known[variant]


def label(dataset: xr.Dataset, variant: str | None = None) -> str:
    return model_of(dataset, variant)["label"]


def default(dataset: xr.Dataset, variant: str | None, axis: str) -> Any:
    """The variant's default on that axis: 0 for damage to the cue, and None if it has none."""
    if axis == "start":
        return model_of(dataset, variant).get("start")
    unset = 0.0 if role(dataset, axis) == "cue" else None
    return model_of(dataset, variant)["defaults"].get(axis, unset)


def symbol(dataset: xr.Dataset, axis: str) -> str:
    """Plain Unicode, in which `_` starts a subscript."""
    return dataset[axis].attrs.get("symbol") or axis


def long_name(dataset: xr.Dataset, name: str) -> str:
    return dataset[name].attrs.get("long_name") or name


def is_noisy(dataset: xr.Dataset) -> xr.Variable:
    """Per grid point, over the dimensions that matter: whether the model draws noise there."""
    texts = dataset["model"].variable
    noisy = xr.Variable(texts.dims, np.zeros(texts.shape, bool))
    for text in dict.fromkeys(texts.values[~is_unset(texts.values)]):
        model = json.loads(text)
        here = (texts == text) & model["noisy"]
        for setting in model.get("quiet", []):  # the values of some axes that turn its noise off
            if setting.keys() <= dataset.coords.keys():
                elsewhere = (dataset[axis].variable != value for axis, value in setting.items())
                here = here & reduce(or_, elsewhere)
        noisy = noisy | here
    return noisy

"""What a result says about its own axes and models, so that reading it needs no model class."""

import json
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.errors import InputError
from adnn.store.migrations import upgrade

# In the order of a table's columns.
ROLES = ("variant", "connection", "parameter", "start", "set", "cue")


def role(dataset: xr.Dataset, name: str) -> str | None:
    """One of ROLES, `measure` for a user's measure, or None."""
    variable = upgrade(dataset).variables.get(name)
    return None if variable is None else variable.attrs.get("role")


def all_axes(dataset: xr.Dataset) -> list[str]:
    """Every coordinate with one of the ROLES. Files hold unused ones too, so that any two join."""
    roles = {str(name): c.attrs.get("role") for name, c in upgrade(dataset).coords.items()}
    return [name for wanted in ROLES for name, found in roles.items() if found == wanted]


def is_unset(values: Any) -> np.ndarray:
    """Where a variant lacks an axis, its coordinate is NaN or an empty string."""
    return pd.isna(values) | (np.asarray(values, object) == "")


def axes(dataset: xr.Dataset) -> list[str]:
    """The axes that are swept, or that some variant here uses."""
    dataset = upgrade(dataset)
    found = all_axes(dataset)
    return [n for n in found if n in dataset.dims or not is_unset(dataset[n].values).all()]


def without_unused_axes(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.drop_vars(set(all_axes(dataset)) - set(axes(dataset)))


def swept(dataset: xr.Dataset) -> list[str]:
    """The axes that are dimensions, `variant` included."""
    return [axis for axis in axes(dataset) if axis in dataset.dims]


def models(dataset: xr.Dataset) -> dict[str, dict[str, Any]]:
    """Each variant's name, label, source, digest, state, threshold, noisy and defaults."""
    dataset = upgrade(dataset)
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
    unset = 0.0 if role(dataset, axis) == "cue" else None
    return model_of(dataset, variant)["defaults"].get(axis, unset)


def symbol(dataset: xr.Dataset, axis: str) -> str:
    """Plain Unicode, in which `_` starts a subscript."""
    return upgrade(dataset)[axis].attrs.get("symbol") or axis


def long_name(dataset: xr.Dataset, name: str) -> str:
    return upgrade(dataset)[name].attrs.get("long_name") or name


def is_noisy(dataset: xr.Dataset) -> xr.Variable:
    """Per grid point, over the dimensions that matter: whether the model draws noise there.

    Such a run never has a period.
    """
    texts = dataset["model"].variable
    noisy = xr.Variable(texts.dims, np.zeros(texts.shape, bool))
    for text in dict.fromkeys(texts.values[~is_unset(texts.values)]):
        model = json.loads(text)
        here = (texts == text) & model["noisy"]
        for setting in model.get("quiet", []):
            if setting.keys() <= dataset.coords.keys():
                elsewhere = (dataset[axis].variable != value for axis, value in setting.items())
                here = here & reduce(or_, elsewhere)
        noisy = noisy | here
    return noisy

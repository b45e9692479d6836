"""One value that a user's measure has returned: reading it, and fitting it to its variable.

A fault is raised as a `MisfitError`, whose text completes "the measure <name> ...".
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from adnn.measures.variables import (
    Dimension,
    MeasuredVariable,
    dimension,
    index_name,
    labels_of,
    positions,
)

OrbitLabels = Mapping[str, np.ndarray]  # of each of ORBIT_DIMS that the orbit has

_KEPT_ATTRS = ("long_name", "units")
_SAME_LABELS = "give it the same labels in every run, with NaN where it has no value"


class MisfitError(Exception):
    pass


class Returned(NamedTuple):
    name: str
    values: np.ndarray
    labels: dict[str, np.ndarray]  # along each dimension, in their order
    attrs: dict[str, str]
    label_attrs: dict[str, dict[str, str]]

    @property
    def is_missing(self) -> bool:
        """NaN and an empty array stand for a value of any shape."""
        return not self.values.size or (not self.values.ndim and bool(np.isnan(self.values)))


def is_plain_name(name: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and name[0] != "_"


def read_plain(name: str, values: np.ndarray) -> Returned:
    """A number or a 1-D array."""
    labels = {index_name(name): np.arange(len(values))} if values.ndim else {}
    return Returned(name, values, labels, {}, {})


def read_labelled(name: str, values: np.ndarray, array: Any, orbit: OrbitLabels) -> Returned:
    """A DataArray with these values. Coordinates other than its dimensions' own are left out."""
    labels, label_attrs = {}, {}
    for dim, size in zip(array.dims, values.shape, strict=True):
        if not is_plain_name(dim) or dim in labels:
            raise MisfitError(
                f"returned '{name}' over {array.dims!r:.60}; give each dimension a plain Python "
                "name of its own"
            )
        if dim in array.coords:
            labels[dim] = _checked_labels(name, dim, array[dim].values)
            label_attrs[dim] = _kept(array[dim].attrs)
        elif dim not in orbit:
            labels[dim] = np.arange(size)
        elif size == len(orbit[dim]):
            labels[dim] = orbit[dim]
        else:
            raise MisfitError(
                f"returned '{name}' with {size} entries along '{dim}', of which the orbit has "
                f"{len(orbit[dim])}; keep the orbit's coordinate, or rename the dimension"
            )
    return Returned(name, values, labels, _kept(array.attrs), label_attrs)


def _kept(attrs: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(attrs[key]) for key in _KEPT_ATTRS if key in attrs}


def _checked_labels(name: str, dim: str, labels: np.ndarray) -> np.ndarray:
    if all(isinstance(label, str) for label in labels):
        labels = np.array(labels.tolist(), str)  # pandas holds text as objects.
    elif labels.dtype.kind not in "iuf" or not np.isfinite(labels).all():
        raise MisfitError(
            f"returned '{name}' with labels along '{dim}' that are neither finite numbers nor "
            "text; replace them by assign_coords"
        )
    if len(np.unique(labels)) < len(labels):
        raise MisfitError(f"returned '{name}' with a label twice along '{dim}'; make them differ")
    return labels


def widened(before: MeasuredVariable, found: Returned, orbit: OrbitLabels) -> MeasuredVariable:
    """The variable with room for this value too."""
    if found.is_missing:
        return before
    if not found.labels:
        return {**before, "rate": before["rate"] or found.values.dtype == bool}
    dims: dict[str, Dimension] = {}
    for name, labels in found.labels.items():
        if name in orbit:
            dims[name] = {"name": name, "size": None, "labels": [], "attrs": {}}
        else:
            dims[name] = dimension(name, labels.tolist(), found.label_attrs.get(name))
    if not before["dims"]:
        return {"dims": list(dims.values()), "attrs": found.attrs, "rate": False}
    return {**before, "dims": [_wider(dim, dims.get(dim["name"], dim)) for dim in before["dims"]]}


def _wider(before: Dimension, now: Dimension) -> Dimension:
    """The later one if it has all of the earlier one's labels, and more."""
    if (now["size"] or 0) <= (before["size"] or 0):
        return before
    return now if (positions(labels_of(before), labels_of(now)) >= 0).all() else before


def fitted(variable: MeasuredVariable, found: Returned, orbit: OrbitLabels) -> np.ndarray:
    """The values under the variable's labels, with NaN at those that they lack."""
    if found.is_missing:
        return np.array(np.nan)
    names, given = [dim["name"] for dim in variable["dims"]], list(found.labels)
    if set(given) != set(names):
        raise MisfitError(
            f"returned '{found.name}' with the shape {found.values.shape}{_over(given)} after "
            f"{'an array' + _over(names) if names else 'a number or NaN'}; give it one shape, "
            "and fill it up with NaN"
        )
    if variable["rate"] and found.values not in (0, 1):
        raise MisfitError(
            f"returned {found.values} for '{found.name}', which was True or False before"
        )
    if not names:
        return found.values
    wanted = {
        dim["name"]: orbit[dim["name"]] if dim["size"] is None else labels_of(dim)
        for dim in variable["dims"]
    }
    places = [_places(found, dim, labels, dim in orbit) for dim, labels in wanted.items()]
    values = np.full([len(labels) for labels in wanted.values()], np.nan)
    values[np.ix_(*places)] = found.values.transpose([given.index(name) for name in names])
    return values


def _over(dims: list[str]) -> str:
    return f" over {', '.join(dims)}" if dims else ""


def _places(found: Returned, dim: str, wanted: np.ndarray, is_of_orbit: bool) -> np.ndarray:
    labels = found.labels[dim]
    places = positions(labels, wanted)
    if (places >= 0).all():
        return places
    entry = f"returned '{found.name}' at {dim} = {labels[places.argmin()].item()!r:.40}"
    if is_of_orbit:
        raise MisfitError(f"{entry}, which the orbit does not have; rename the dimension")
    if dim == index_name(found.name):
        raise MisfitError(
            f"returned '{found.name}' with the shape {labels.shape} after {wanted.shape}; give it "
            "one length, and fill it up with NaN"
        )
    raise MisfitError(f"{entry}, which its trial run did not have; {_SAME_LABELS}")

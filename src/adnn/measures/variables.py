"""What a measure of an orbit gives, in one form for the built-in measures and for users' own.

The form is plain JSON, since jobs are sent it and it is a part of the shards' keys.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

# The dimensions that an orbit shares with the results. It has `pattern` only with stored patterns.
ORBIT_DIMS = ("time", "neuron", "exponent", "pattern")
_LABEL_TOLERANCE = 1e-12  # NumPy's last digits differ between the CPUs of a plan and of its jobs.


class Dimension(TypedDict):
    """A dimension along which one run has several values."""

    name: str
    size: int | None  # None for one of ORBIT_DIMS, whose size and labels the study decides
    labels: list[Any]  # numbers or text; empty if the entries are just numbered from 0
    attrs: dict[str, str]  # of its coordinate


class MeasuredVariable(TypedDict):
    dims: list[Dimension]  # those after the study's
    attrs: dict[str, str]
    rate: bool  # Its values are True or False, so that tables give the share of True.


def index_name(variable: str) -> str:
    """The dimension of an array that names none."""
    return f"{variable}_index"


def dimension(name: str, labels: Sequence[Any], attrs: dict[str, str] | None = None) -> Dimension:
    """One that the orbit does not have."""
    is_numbered = all(isinstance(label, int) and label == i for i, label in enumerate(labels))
    kept = [] if is_numbered else list(labels)
    return {"name": name, "size": len(labels), "labels": kept, "attrs": attrs or {}}


def labels_of(dim: Dimension) -> np.ndarray:
    assert dim["size"] is not None
    return np.array(dim["labels"]) if dim["labels"] else np.arange(dim["size"])


def are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two dimensions have the same labels in the same order."""
    if one.shape != other.shape:
        return False
    if one.dtype.kind == other.dtype.kind == "f":
        return np.allclose(one, other, rtol=_LABEL_TOLERANCE, atol=0)
    return one.tolist() == other.tolist()


def positions(labels: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each label is among the others, or -1."""
    if are_alike(labels, among):
        return np.arange(len(labels))
    known = {label: index for index, label in enumerate(among.tolist())}
    return np.array([known.get(label, -1) for label in labels.tolist()], int)

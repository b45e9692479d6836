"""A small Dataset as a shard's record: its arrays, and their layout as JSON."""

import json
from typing import Any

import numpy as np
import xarray as xr

from adnn.store.shard_file import Record

_LAYOUT = ".layout"


def to_record(dataset: xr.Dataset) -> Record:
    layout = {
        "variables": {name: (own.dims, own.attrs) for name, own in dataset.variables.items()},
        "coords": list(dataset.coords),
        "attrs": dataset.attrs,
    }
    arrays = {
        str(name): own.values.astype(str) if own.dtype.kind in "OT" else own.values
        for name, own in dataset.variables.items()
    }
    return arrays | {_LAYOUT: np.array(json.dumps(layout, default=_plain))}


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def from_record(record: Record) -> xr.Dataset:
    layout = json.loads(record[_LAYOUT].item())
    variables = {n: (dims, record[n], attrs) for n, (dims, attrs) in layout["variables"].items()}
    return xr.Dataset(variables, attrs=layout["attrs"]).set_coords(layout["coords"])

"""Boxes: rectangular parts of a design's grid of runs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from adnn.base.regions import cut

_PAIRED = "point:"


def paired_axis(columns: Iterable[str]) -> str:
    """The name under which a box holds listed points. Each of its values is a row, as a tuple."""
    return _PAIRED + ",".join(columns)


@dataclass(frozen=True)
class Box:
    """Every combination of `values` and `trials`. A run's *place* is its number in C order.

    The axes come in three groups: those that are fixed within a batch, those that can differ from
    run to run, and last `input_axes`. A combination of those and a trial is an *input*.
    """

    values: dict[str, list[Any]]
    trials: range
    input_axes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return (*map(len, self.values.values()), len(self.trials))

    @property
    def runs(self) -> int:
        return math.prod(self.shape)

    @property
    def inputs(self) -> int:
        return self.count(self.input_axes) * len(self.trials)

    def count(self, axes: Sequence[str]) -> int:
        """The combinations of these axes' values."""
        return math.prod(len(self.values[axis]) for axis in axes)

    @cached_property
    def strides(self) -> dict[str, int]:
        """How far apart the places of an axis's neighbouring values are."""
        return {axis: math.prod(self.shape[i + 1 :]) for i, axis in enumerate(self.values)}

    def index(self, axis: str, place: Any) -> Any:
        """Which of an axis's values the runs at these places have."""
        return place // self.strides[axis] % len(self.values[axis])

    def trial(self, place: Any) -> Any:
        return self.trials.start + place % len(self.trials)

    @cached_property
    def columns(self) -> dict[str, tuple[str, np.ndarray]]:
        """Each quantity that the box sets: the axis along which it changes, and its values."""
        columns: dict[str, tuple[str, np.ndarray]] = {}
        for axis, values in self.values.items():
            if axis.startswith(_PAIRED):
                for number, name in enumerate(axis.removeprefix(_PAIRED).split(",")):
                    columns[name] = axis, np.array([row[number] for row in values])
            else:  # Objects, since text of a fixed width would be as long as the longest.
                columns[axis] = (
                    axis,
                    np.array(values, object if isinstance(values[0], str) else None),
                )
        return columns

    def column(self, name: str, place: np.ndarray) -> np.ndarray:
        axis, values = self.columns[name]
        return values[self.index(axis, place)]

    def at(self, place: int) -> dict[str, Any]:
        """The value of each quantity for one run."""
        return {
            n: values.item(self.index(axis, place)) for n, (axis, values) in self.columns.items()
        }

    def to_json(self) -> list[Any]:
        return [list(self.values.items()), self.trials.start, self.trials.stop, self.input_axes]

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Box":
        pairs, start, stop, input_axes = fields
        values = {a: list(map(tuple, v)) if a.startswith(_PAIRED) else v for a, v in pairs}
        return cls(values, range(start, stop), tuple(input_axes))

    def split(self, parts: int) -> list["Box"]:
        """About that many boxes of like size, cut along the leading axes so they merge in order."""
        if parts <= 1 or self.runs == 1:
            return [self]
        for axis, values in self.values.items():
            # Cutting along an input's axis would part runs that turn out to be identical.
            if len(values) > 1 and (axis not in self.input_axes or len(self.trials) < parts):
                boxes = [replace(self, values={**self.values, axis: v}) for v in cut(values, parts)]
                return [part for box in boxes for part in box.split(-(-parts // len(boxes)))]
        return [replace(self, trials=trials) for trials in cut(self.trials, parts)]

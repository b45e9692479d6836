"""Boxes: rectangular parts of a design's grid of runs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from adnn.base.regions import cut

_PAIRED = "point:"


def paired_axis(columns: Iterable[str]) -> str:
    """The name under which a box holds listed points. Each of its values is a row, as a tuple."""
    return _PAIRED + ",".join(columns)


class Column(NamedTuple):
    """A quantity that a box sets."""

    axis: str  # along which it changes
    values: np.ndarray  # one for each value of that axis


@dataclass(frozen=True)
class Box:
    """Every combination of `values` and `trials`. A run's *place* is its number in C order.

    The axes come in three groups: those that are fixed within a batch, those that can differ from
    run to run, and last `input_axes`. A combination of those and a trial is an *input*. Since they
    come last, the first `inputs` places have each input once, and the rest repeat them in turn.

    Listed points are one axis that sets several quantities, as in
    `{"point:a,b": [(1.2, 0.3), (1.4, 0.2)]}`. Any other axis sets the quantity of its own name.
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
        """How many inputs there are."""
        return self.count(self.input_axes) * len(self.trials)

    def count(self, axes: Sequence[str]) -> int:
        """How many combinations these axes' values have."""
        return math.prod(len(self.values[axis]) for axis in axes)

    @cached_property
    def strides(self) -> dict[str, int]:
        """How far apart the places of an axis's neighbouring values are."""
        return {axis: math.prod(self.shape[i + 1 :]) for i, axis in enumerate(self.values)}

    def index(self, axis: str, place: Any) -> Any:
        """Which of an axis's values the runs at these places have."""
        return place // self.strides[axis] % len(self.values[axis])

    def trial(self, place: Any) -> Any:
        """The trials of the runs at these places."""
        return self.trials.start + place % len(self.trials)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Each quantity that the box sets, by its name."""
        columns = {}
        for axis, values in self.values.items():
            if axis.startswith(_PAIRED):
                for number, name in enumerate(axis.removeprefix(_PAIRED).split(",")):
                    columns[name] = Column(axis, np.array([row[number] for row in values]))
            elif isinstance(values[0], str):
                # Objects, since text of a fixed width would be as long as the longest.
                columns[axis] = Column(axis, np.array(values, object))
            else:
                columns[axis] = Column(axis, np.array(values))
        return columns

    @property
    def listed(self) -> list[str]:
        """The quantities that listed points set."""
        return [name for name, column in self.columns.items() if column.axis != name]

    def column(self, name: str, place: np.ndarray) -> np.ndarray:
        """The values of one quantity for the runs at these places."""
        axis, values = self.columns[name]
        return values[self.index(axis, place)]

    def at(self, place: int) -> dict[str, Any]:
        """The value of each quantity for one run."""
        return {
            name: values.item(self.index(axis, place))
            for name, (axis, values) in self.columns.items()
        }

    def to_json(self) -> list[Any]:
        return [list(self.values.items()), self.trials.start, self.trials.stop, self.input_axes]

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Box":
        pairs, start, stop, input_axes = fields
        values = dict(pairs)
        for axis in values:
            if axis.startswith(_PAIRED):  # JSON has made lists of its rows.
                values[axis] = [tuple(row) for row in values[axis]]
        return cls(values, range(start, stop), tuple(input_axes))

    def split(self, parts: int) -> list["Box"]:
        """About that many boxes of like size, cut along the leading axes so they merge in order."""
        if parts <= 1 or self.runs == 1:
            return [self]
        for axis, values in self.values.items():
            # Cutting along an input's axis would part runs that turn out to be identical, so the
            # trials are cut instead if there are enough of them.
            if len(values) == 1 or (axis in self.input_axes and len(self.trials) >= parts):
                continue
            boxes = [replace(self, values=self.values | {axis: own}) for own in cut(values, parts)]
            parts_of_each = math.ceil(parts / len(boxes))
            return [part for box in boxes for part in box.split(parts_of_each)]
        return [replace(self, trials=trials) for trials in cut(self.trials, parts)]

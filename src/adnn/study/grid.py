"""Boxes: rectangular parts of a study's grid of runs, for one variant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from adnn.study.spec import Study


@dataclass(frozen=True)
class Box:
    """Every combination of `values` (the variant's parameters, noise, stimulus) and `trials`."""

    variant: str
    values: dict[str, list[Any]]
    trials: range

    @property
    def shape(self) -> tuple[int, ...]:
        return (*map(len, self.values.values()), len(self.trials))

    @property
    def runs(self) -> int:
        return math.prod(self.shape)

    def to_json(self) -> list[Any]:
        return [self.variant, list(self.values.items()), self.trials.start, self.trials.stop]

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Box":
        variant, values, start, stop = fields
        return cls(variant, dict(values), range(start, stop))

    def without(self, other: "Box") -> list["Box"] | None:
        """Disjoint boxes that hold the runs which `other` lacks; None if the two do not meet."""
        start = max(self.trials.start, other.trials.start)
        stop = min(self.trials.stop, other.trials.stop)
        if start >= stop:
            return None
        rest, common = [], dict(self.values)
        for axis, values in self.values.items():
            theirs = set(other.values[axis])
            if theirs.isdisjoint(values):
                return None
            if outside := [value for value in values if value not in theirs]:
                rest.append(replace(self, values={**common, axis: outside}))
                common[axis] = [value for value in values if value in theirs]
        ends = (range(self.trials.start, start), range(stop, self.trials.stop))
        return rest + [Box(self.variant, common, trials) for trials in ends if trials]

    def split(self, parts: int) -> list["Box"]:
        """About that many boxes of like size, cut along the leading axes so they merge in order."""
        if parts <= 1 or self.runs == 1:
            return [self]
        for axis, values in self.values.items():
            # Cutting along noise or stimulus would part runs that turn out to be identical.
            if len(values) > 1 and (axis not in ("noise", "stimulus") or len(self.trials) < parts):
                boxes = [
                    replace(self, values={**self.values, axis: v}) for v in _cut(values, parts)
                ]
                return [part for box in boxes for part in box.split(-(-parts // len(boxes)))]
        return [replace(self, trials=trials) for trials in _cut(self.trials, parts)]


def _cut(values: Any, parts: int) -> list[Any]:
    size, parts = len(values), min(parts, len(values))
    return [values[size * part // parts : size * (part + 1) // parts] for part in range(parts)]


def whole_box(study: Study, variant: str) -> Box:
    """All runs of one variant. The axes that it ignores are left out, and so cost nothing."""
    values = {
        axis: study.values(axis) if axis in study.axes else [default]
        for axis, default in study.defaults(variant).items()
    }
    values |= {"noise": study.values("noise"), "stimulus": list(study.by_key)}
    return Box(variant, values, range(study.trials))


def block_shape(shape: Sequence[int], items: int) -> list[int]:
    """The largest block of at most that many items that is contiguous in C order."""
    block = []
    for size in reversed(shape):
        block.append(max(1, min(size, items)))
        items //= size
    return block[::-1]


def regions(shape: Sequence[int], items: int) -> Iterator[tuple[slice, ...]]:
    """Cover an array with blocks of at most that many items, in C order."""
    block = block_shape(shape, items)
    cuts = [
        [slice(first, min(first + step, size)) for first in range(0, size, step)]
        for size, step in zip(shape, block, strict=True)
    ]
    return product(*cuts)

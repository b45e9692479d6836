"""Points in place of a grid, which are sampled or searched for within ranges."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from adnn.base import limits, streams
from adnn.base.axes import Axis
from adnn.base.errors import InputError, suggest, under_key
from adnn.base.parsing import Count, Strict, Whole, one_or_more

Columns = dict[str, list[Any]]
Size = tuple[int, int]  # the neurons and stored patterns, on which bounds can depend

WINNERS = 5  # the points of a search that are run again
SEARCH_COLUMNS = ("generation", "score", "mean", "rank")  # of search.csv, beside the parameters


class Ranges(Strict):
    """A range for each of some parameters."""

    ranges: dict[str, tuple[float, float]] = Field(
        min_length=1, description="The least and the greatest value of each parameter"
    )
    log: Annotated[list[str], BeforeValidator(one_or_more)] = Field(
        [], description="The parameters that are spread evenly in their logarithm"
    )

    def check(self, axes: Mapping[str, Axis], size: Size) -> None:
        for name in self.log:
            if name not in self.ranges:
                raise InputError(f"log: '{name}' has no range; {suggest(name, self.ranges)}")
        for name, (low, high) in self.ranges.items():
            axis = point_axis(name, axes)
            with under_key(f"ranges.{name}"):
                if axis.kind == "choice":
                    raise InputError("it takes names; list them as an axis of the study")
                if not axis.read(low, *size) < axis.read(high, *size):
                    raise InputError("write [low, high], with high above low")
                if name in self.log and low <= 0:
                    raise InputError("a range under `log` must be positive")

    def spread(self, unit: np.ndarray, axes: Mapping[str, Axis]) -> Columns:
        """Map points (point, parameter) of the unit cube onto the ranges, sorted by name."""
        columns = {}
        for name, share in zip(sorted(self.ranges), unit.T, strict=True):
            low, high = self.ranges[name]
            if axes[name].kind == "whole":
                # Going up to high + 1 and rounding down gives each whole number a like share.
                values = np.floor(_between(low, high + 1, share, log=name in self.log))
                columns[name] = np.clip(values, low, high).astype(int).tolist()
            else:
                values = _between(low, high, share, log=name in self.log)
                columns[name] = np.clip(_rounded(values, low, high), low, high).tolist()
        return {name: columns[name] for name in self.ranges}


def _between(low: float, high: float, share: np.ndarray, log: bool) -> np.ndarray:
    if log:
        return np.exp(np.interp(share, [0, 1], np.log([low, high])))
    return np.interp(share, [0, 1], [low, high])


def _rounded(values: np.ndarray, low: float, high: float) -> list[float]:
    """A millionth of the range is fine enough, and short enough to paste into a config."""
    width = high - low
    # A narrow range that lies far from 0 needs more digits.
    digits = 7 + min(5, int(math.log10(max(-low, high, width) / width)))
    spec = f".{digits}g"
    return [float(format(value, spec)) for value in values.tolist()]


class Sample(Ranges):
    """Points from a scrambled Sobol sequence. Raising `number` keeps the earlier ones."""

    number: Annotated[int, Field(ge=1, le=limits.AXIS_VALUES), Whole] = Field(
        description="How many points; a power of 2 is spread most evenly"
    )

    def draw(self, axes: Mapping[str, Axis], size: Size, seed: int) -> Columns:
        from scipy.stats import qmc

        self.check(axes, size)
        sequence = qmc.Sobol(len(self.ranges), rng=streams.generator(seed, "sample", 0))
        unit = sequence.random_base2((self.number - 1).bit_length())
        return self.spread(unit[: self.number], axes)


class Search(Ranges):
    """A search for the points whose worst cell has the best rate or measure."""

    maximise: str | None = Field(None, description="The rate or measure to make large")
    minimise: str | None = Field(None, description="The rate or measure to make small")
    budget: Annotated[int, Field(ge=WINNERS, le=limits.AXIS_VALUES), Whole] = Field(
        description="How many points to try"
    )
    fresh_trials: Annotated[Count, Whole] | None = Field(
        None, description="The trials on which the best points are run again; by default `trials`"
    )

    def stand_ins(self, axes: Mapping[str, Axis], size: Size) -> Columns:
        """Points across the ranges, with which a study is checked before its winners are known."""
        self.check(axes, size)
        if (self.maximise is None) == (self.minimise is None):
            raise InputError("give either maximise or minimise, as in maximise: lyapunov")
        for name in self.ranges:
            if name in SEARCH_COLUMNS:
                raise InputError(
                    f"ranges: '{name}' is a column of search.csv; rename the parameter"
                )
        return self.spread(np.linspace([0] * len(self.ranges), 1, WINNERS), axes)


def generation_size(budget: int) -> int:
    """The points that a search tries at once: 16 for a budget of 1,000.

    There are then about four times as many generations. A multiple of 8 fills the SIMD lanes.
    """
    return 8 * math.ceil(math.sqrt(budget) / 2 / 8)


def point_axis(name: str, axes: Mapping[str, Axis]) -> Axis:
    """The axis of that name, if points may differ in it."""
    if name not in axes:
        raise InputError(f"'{name}' is no parameter of this study; {suggest(name, axes)}")
    can_differ = axes[name].role in ("parameter", "connection") or name.startswith("initial_")
    if name == "weights" or not can_differ:
        raise InputError(
            f"'{name}' cannot change from point to point; give it as a key of the study"
        )
    return axes[name]

"""The figures that a study can give by name, and which of them it gets without asking.

Both follow from the study's config alone.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from adnn.figures.arguments import FEW_VALUES, is_initial
from adnn.study.memory.layout import layout_of
from adnn.study.spec import Study

MOST_DEFAULTS = 10
_MOST_FURTHER = 3  # axes that get a default curve beside the main ones
_MOST_ENTRIES = 10**6  # of one run's array that gets a default figure


class FigurePlan(NamedTuple):
    """One figure of a study: its file's name, and the call that draws it."""

    name: str
    function: str  # of adnn.plot
    arguments: dict[str, Any]
    source: str = "runs"  # the result file that it draws


_PHASE = FigurePlan("phase", "phase", {}, "trajectories")


def is_one_system(study: Study) -> bool:
    """Whether it has one grid point and no patterns. Its phase portrait then needs no file."""
    return not (study.patterns or study.search) and study.runs == study.trials


def _along(function: str, x: str | None, source: str = "runs") -> FigurePlan:
    return FigurePlan(f"{function}_{x}" if x else function, function, {"x": x}, source)


def _of_points(value: str, function: str) -> FigurePlan:
    return FigurePlan(f"{value}_{function}", function, {function: value})


class Catalogue:
    """The figures of one study."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.cue_kinds = set(study.stimulus_kinds.values())
        if study.patterns:
            self.main_values = ["ideal", "lyapunov"]
            self.overview = FigurePlan("recognition", "overview", {})
        else:
            self.main_values = ["lyapunov"]
            self.overview = FigurePlan("overview", "overview", {})
        swept = [axis for axis in study.sizes if axis in study.axes and study.sizes[axis] > 1]
        self.distortions = [axis for axis in swept if study.role(axis) == "cue"]
        # The axes along which a figure can be drawn.
        self.axes = [axis for axis in swept if axis != "variant"]
        if self.cue_kinds == {"rest"}:  # There is no cue to distort.
            self.axes = [axis for axis in self.axes if axis not in self.distortions]
        self.longest_first = sorted(self.axes, key=lambda axis: -study.sizes[axis])
        self.lists_points = study.sizes.get("point", 1) > 1
        # What the study has asked to measure, each with any dimension that it has beyond a run's.
        self.measures = {
            name: variable.dims[len(study.sizes) :]
            for name, variable in layout_of(study).variables.items()
            if variable.attrs.get("role") == "measure" and "statistic" not in variable.attrs
        }

    def defaults(self) -> list[FigurePlan]:
        """The figures that the study gets without asking."""
        by_name = {plan.name: plan for plan in self._by_interest()}
        return list(by_name.values())[:MOST_DEFAULTS]

    def named(self) -> dict[str, FigurePlan]:
        """Every figure that the study can give by its name alone, the default ones included."""
        plans = [*self._by_interest(), self.overview]
        if self.study.trajectories:
            plans.append(_PHASE)
        plans += [*self._of_analyses([]), *self._of_analyses(self.axes)]
        numbers = [*self.main_values, "period", *self.measures]
        plans += [self._of_value(value, []) for value in numbers if value != "ideal"]
        values = [*numbers, "regime"]
        if "attractor" in self.study.measures:
            values.append("attractor")
        for axes in (*combinations(self.axes, 1), *combinations(self.axes, 2)):
            plans += [self._of_value(value, axes) for value in values]
        if self.lists_points:
            for value in numbers:
                plans += [_of_points(value, "scatter"), _of_points(value, "pairs")]
        # Of two plans with one name, the earlier wins.
        return {plan.name: plan for plan in reversed(plans)}

    def _by_interest(self) -> Iterator[FigurePlan]:
        """What a researcher would look at, most important first."""
        if self.cue_kinds:
            yield FigurePlan("patterns", "patterns", {})
        if self.study.search:
            yield from self._of_search()
        elif self.lists_points:
            yield from self._of_listed_points()
        else:
            yield from self._of_grid()

    def _of_search(self) -> Iterator[FigurePlan]:
        views = ["progress", "scatter"]
        if len(self.study.points) > 1:
            views.append("pairs")
        for view in views:
            yield FigurePlan(f"search_{view}", "search", {"view": view})

    def _of_listed_points(self) -> Iterator[FigurePlan]:
        for value in self.main_values:
            yield _of_points(value, "scatter")
        if len(self.study.points) > 1:
            yield _of_points(self.main_values[0], "pairs")
        yield from self._of_analyses([])
        yield from self._of_measures(["point"])

    def _of_grid(self) -> Iterator[FigurePlan]:
        if is_one_system(self.study):
            yield _PHASE
        # Figures along a distortion of the cue leave rest out, so it needs the overview.
        lacks_rest = "rest" in self.cue_kinds and self.distortions == self.axes
        is_single_run = self.study.runs == 1 and not self.cue_kinds  # The table tells all of it.
        if lacks_rest or not (self.axes or is_single_run):
            yield self.overview
        yield from self._basin_map()

        main = self._main_axes()
        shown: list[str | None] = [*main]
        if len(main) == 2:
            for value in ("lyapunov", "regime", "period"):
                yield self._of_value(value, main)
            if "ideal" in self.main_values:
                yield self._of_value("ideal", main)
        elif len(main) == 1:
            for value in (*self.main_values, "regime"):
                yield self._of_value(value, main)
            shown.append(self._lines_by(main[0]))
        yield from self._of_analyses(self.longest_first[:1])

        further = [axis for axis in self.axes if axis not in shown or axis in self.distortions]
        for axis in further[:_MOST_FURTHER]:
            yield self._of_value(self.main_values[0], [axis])
        yield from self._of_measures(main)

    def _of_measures(self, main: list[str]) -> Iterator[FigurePlan]:
        sizes = layout_of(self.study).sizes
        for name, own_dims in self.measures.items():
            if own_dims:
                if math.prod(sizes[dim] for dim in own_dims) <= _MOST_ENTRIES:
                    yield self._of_value(name, main)._replace(name=name)
            elif self.lists_points:
                yield _of_points(name, "scatter")
            # The one number of a single run is in the table.
            elif self.study.runs > 1 and not self._is_of_little_interest(name, main):
                yield self._of_value(name, main)

    def _is_of_little_interest(self, name: str, axes: list[str]) -> bool:
        """A remark tells of a step that is too coarse, and a cycle's duration has no spread."""
        if not self.study.is_flow:
            return False
        only_starts = all(self.study.role(axis) == "start" for axis in axes)
        return name == "step_error" or (name == "period_time" and only_starts)

    def _main_axes(self) -> list[str]:
        """The two longest axes if both have enough values for a map, or else the longest alone."""
        longest = self.longest_first[:2]
        if len(longest) == 2 and self.study.sizes[longest[1]] > FEW_VALUES:
            return [axis for axis in self.axes if axis in longest]
        return longest[:1]

    def _lines_by(self, x: str) -> str | None:
        """The first other axis that has few enough values for a line each."""
        return next((a for a in self.axes if a != x and self.study.sizes[a] <= FEW_VALUES), None)

    def _basin_map(self) -> Iterator[FigurePlan]:
        """Over two initial states, or over one and the longest other axis."""
        starts = [axis for axis in self.axes if is_initial(axis, self.study.role(axis))]
        plane = list(dict.fromkeys([*starts, *self.longest_first]))[:2]
        if "attractor" in self.study.measures and starts and len(plane) == 2:
            yield self._of_value("attractor", [axis for axis in self.axes if axis in plane])

    def _of_value(self, value: str, axes: Sequence[str]) -> FigurePlan:
        """A value at one grid point, along one axis, or over a plane."""
        if self.measures.get(value):
            return self._of_array(value, axes)
        if not axes:
            return FigurePlan(value, "spread", {"spread": value})
        if len(axes) == 2:
            x, y = axes
            return FigurePlan(f"{value}_{x}_{y}", "map", {"map": value, "x": x, "y": y})
        (x,) = axes
        # Without patterns, `ideal` can only be a user's own measure.
        name = f"recognition_{x}" if value == "ideal" and self.cue_kinds else f"{value}_{x}"
        return FigurePlan(name, "curve", {"curve": value, "x": x, "by": self._lines_by(x)})

    def _of_array(self, value: str, axes: Sequence[str]) -> FigurePlan:
        """A measure over its own dimensions, or over its only one and the longest of `axes`."""
        own, *further = self.measures[value]
        if further:
            return FigurePlan(value, "map", {"map": value, "x": own, "y": further[0]})
        if not axes:
            return FigurePlan(value, "curve", {"curve": value, "x": own})
        x = max(axes, key=lambda axis: self.study.sizes[axis])
        return FigurePlan(f"{value}_{x}", "map", {"map": value, "x": x, "y": own})

    def _of_analyses(self, axes: list[str]) -> Iterator[FigurePlan]:
        """The figures that a key such as `schedule` or `exponents` brings, along some of `axes`."""
        study = self.study
        if study.schedule:
            for x in (None, *self.distortions, *axes):
                yield _along("switching", x, "switching")
        if study.bifurcation:
            name = f"bifurcation_{study.bifurcation['along']}"
            yield FigurePlan(name, "bifurcation", {}, "bifurcation")
        if study.sizes.get("patterns", 1) > 1 and "stored" in self.cue_kinds:
            yield FigurePlan("capacity", "capacity", {})
        if "cue" in self.cue_kinds:
            yield FigurePlan("confusion", "confusion", {})
        if "attractor" in study.measures:
            usable = [axis for axis in axes if study.role(axis) not in ("start", "set")]
            for x in usable:
                yield _along("basins", x)
            if not usable:
                yield _along("basins", None)
        if study.exponents > 1:
            numeric = [axis for axis in axes if not isinstance(study.values(axis)[0], str)]
            for x in (None, *numeric):
                yield _along("spectrum", x)
        if "transitions" in study.measures:
            yield FigurePlan("retrievals", "retrievals", {})
            yield FigurePlan("transitions", "transitions", {})
        if study.trajectories:
            yield from self._of_trajectories()

    def _of_trajectories(self) -> Iterator[FigurePlan]:
        yield FigurePlan("raster", "raster", {}, "trajectories")
        if self.cue_kinds:
            yield FigurePlan("distances", "distances", {}, "trajectories")
        energy = ["energy"] if "energy" in self.study.measures else []
        for name in (*energy, *self.study.observables):
            yield FigurePlan(f"{name}_time", "series", {"series": name}, "trajectories")

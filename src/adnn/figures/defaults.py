"""The figures that a study can give by name, and which of them it gets without asking.

Both follow from the study's config alone.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from adnn.figures.arguments import FEW_VALUES, is_initial
from adnn.study.memory.layout import layout_of
from adnn.study.memory.spec import MemoryStudy
from adnn.study.spec import Study

MOST_DEFAULTS = 10
_MOST_FURTHER = 3  # axes that get a default curve beside the main ones


class FigurePlan(NamedTuple):
    name: str
    function: str  # of adnn.plot
    arguments: dict[str, Any]
    source: str = "runs"  # the result file that it draws


def _along(function: str, x: str | None, source: str = "runs") -> FigurePlan:
    return FigurePlan(f"{function}_{x}" if x else function, function, {"x": x}, source)


class Catalogue:
    """The figures of one study."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.kinds = {s.kind for s in study.stimuli} if isinstance(study, MemoryStudy) else set()
        self.scores = ["ideal", "lyapunov"] if self.kinds else ["lyapunov"]
        swept = [axis for axis in study.sizes if axis in study.axes and study.sizes[axis] > 1]
        self.distortions = [axis for axis in swept if study.role(axis) == "cue"]
        idle = ["variant", *(self.distortions if self.kinds == {"rest"} else ())]
        self.axes = [axis for axis in swept if axis not in idle]
        self.longest_first = sorted(self.axes, key=lambda axis: -study.sizes[axis])
        self.listed = study.sizes.get("point", 1) > 1
        # What the study has asked to measure, each with any dimension that it has beyond a run's.
        self.measures = {
            name: variable.dims[len(study.sizes) :]
            for name, variable in layout_of(study).variables.items()
            if variable.attrs.get("role") == "measure" and "statistic" not in variable.attrs
        }

    def defaults(self) -> list[FigurePlan]:
        return list({plan.name: plan for plan in self._by_interest()}.values())[:MOST_DEFAULTS]

    def named(self) -> dict[str, FigurePlan]:
        """Every figure that the study can give by its name alone, the default ones included."""
        plans = [*self._by_interest(), self._overview()]
        plans += [*self._of_keys([]), *self._of_keys(self.axes)]
        basins = ["attractor"] * ("attractor" in self.study.measures)
        numbers = [*self.scores, "period", *self.measures]
        plans += [self._of(value, []) for value in numbers if value != "ideal"]
        for axes in (*combinations(self.axes, 1), *combinations(self.axes, 2)):
            plans += [self._of(value, axes) for value in (*numbers, "regime", *basins)]
        if self.listed:
            plans += [
                self._of_points(value, key) for value in numbers for key in ("scatter", "pairs")
            ]
        return {plan.name: plan for plan in reversed(plans)}

    def _by_interest(self) -> Iterator[FigurePlan]:
        """What a researcher would look at, most important first."""
        main = self.longest_first[:2]
        if len(main) == 2 and self.study.sizes[main[1]] > FEW_VALUES:
            main = [axis for axis in self.axes if axis in main]
            values = ["lyapunov", "regime", "period", *self.scores[:-1]]
        else:
            main, values = main[:1], [*self.scores, "regime"] if main else []
        if self.kinds:
            yield FigurePlan("patterns", "patterns", {})
        if self.study.search:
            views = ["progress", "scatter", *["pairs"] * (len(self.study.points) > 1)]
            yield from (FigurePlan(f"search_{view}", "search", {"view": view}) for view in views)
            return
        if self.listed:
            yield from (self._of_points(value, "scatter") for value in self.scores)
            if len(self.study.points) > 1:
                yield self._of_points(self.scores[0], "pairs")
            yield from self._of_keys([])
            yield from (self._of_points(value, "scatter") for value in self.measures)
            return
        # Figures along a distortion of the cue leave rest out, so it needs the overview.
        if not self.axes or ("rest" in self.kinds and self.distortions == self.axes):
            yield self._overview()
        yield from self._basin_map()
        yield from (self._of(value, main) for value in values)
        yield from self._of_keys(self.longest_first[:1])
        seen = main if len(main) != 1 else [*main, self._lines_by(main[0])]
        further = [axis for axis in self.axes if axis not in seen or axis in self.distortions]
        yield from (self._of(self.scores[0], [axis]) for axis in further[:_MOST_FURTHER])
        # The number of a single run is in the table, and needs no figure.
        measures = [name for name, own in self.measures.items() if own or self.study.runs > 1]
        yield from (self._of(value, main) for value in measures)

    def _lines_by(self, x: str) -> str | None:
        """The first other axis that has few enough values for a line each."""
        return next((a for a in self.axes if a != x and self.study.sizes[a] <= FEW_VALUES), None)

    def _basin_map(self) -> Iterator[FigurePlan]:
        """Over two initial states, or over one and the longest other axis."""
        starts = [axis for axis in self.axes if is_initial(axis, self.study.role(axis))]
        plane = list(dict.fromkeys([*starts, *self.longest_first]))[:2]
        if "attractor" in self.study.measures and starts and len(plane) == 2:
            yield self._of("attractor", [axis for axis in self.axes if axis in plane])

    def _overview(self) -> FigurePlan:
        return FigurePlan("recognition" if self.kinds else "overview", "overview", {})

    def _of(self, value: str, axes: Sequence[str]) -> FigurePlan:
        """A value at one grid point, along one axis, or over a plane."""
        if own := self.measures.get(value):  # An array is drawn along its own entries.
            by = axes[0] if axes else None
            return FigurePlan(value, "curve", {"curve": value, "x": own[0], "by": by})
        if not axes:
            return FigurePlan(value, "spread", {"spread": value})
        if len(axes) == 2:
            x, y = axes
            return FigurePlan(f"{value}_{x}_{y}", "map", {"map": value, "x": x, "y": y})
        (x,) = axes
        name = f"recognition_{x}" if value == "ideal" and self.kinds else f"{value}_{x}"
        return FigurePlan(name, "curve", {"curve": value, "x": x, "by": self._lines_by(x)})

    def _of_points(self, value: str, function: str) -> FigurePlan:
        return FigurePlan(f"{value}_{function}", function, {function: value})

    def _of_keys(self, axes: list[str]) -> Iterator[FigurePlan]:
        """The figures that a key such as `schedule` or `exponents` brings, along some of `axes`."""
        study = self.study
        if isinstance(study, MemoryStudy) and study.schedule:
            along = (None, *self.distortions, *axes)
            yield from (_along("switching", x, "switching") for x in along)
        if study.bifurcation:
            name = f"bifurcation_{study.bifurcation['along']}"
            yield FigurePlan(name, "bifurcation", {}, "bifurcation")
        if study.sizes.get("patterns", 1) > 1 and "stored" in self.kinds:
            yield FigurePlan("capacity", "capacity", {})
        if "cue" in self.kinds:
            yield FigurePlan("confusion", "confusion", {})
        if "attractor" in study.measures:
            systems = [axis for axis in axes if study.role(axis) not in ("start", "set")]
            yield from (_along("basins", x) for x in list[str | None](systems) or [None])
        if study.exponents > 1:
            numeric = [axis for axis in axes if not isinstance(study.values(axis)[0], str)]
            yield from (_along("spectrum", x) for x in (None, *numeric))
        if "transitions" in study.measures:
            yield from (FigurePlan(name, name, {}) for name in ("retrievals", "transitions"))
        if study.trajectories:
            for name in ("raster", "distances") if self.kinds else ("raster",):
                yield FigurePlan(name, name, {}, "trajectories")
            for name in (*["energy"] * ("energy" in study.measures), *study.observables):
                yield FigurePlan(f"{name}_time", "series", {"series": name}, "trajectories")

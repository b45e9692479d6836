"""The figures that a study gets without asking. They follow from its config alone."""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from adnn.study.spec import Study

MOST_AXES = 4  # Only the longest axes are drawn along, since seven would make 21 planes.
_NUMBERS_PER_RUN = ("energy", "first_hit", "transient_length")


class Planned(NamedTuple):
    name: str
    function: str  # of adnn.plot
    words: dict[str, Any]
    source: str = "runs"  # the result file that it draws


def _along(name: str, function: str, x: str | None, **words: Any) -> Planned:
    return Planned(f"{name}_{x}" if x else name, function, {**words, "x": x})


def _drawn_axes(study: "Study", cues_act: bool) -> list[str]:
    swept = [
        axis
        for axis, size in study.sizes.items()
        if size > 1
        and axis not in ("variant", "stimulus", "trial")
        and (cues_act or study.role(axis) != "cue")
    ]
    longest = sorted(swept, key=lambda axis: -study.sizes[axis])[:MOST_AXES]
    return [axis for axis in swept if axis in longest]


def _of_the_grid(study: "Study", axes: list[str]) -> Iterator[Planned]:
    """Rates, regimes and every number per run: at the one point, along the axis, or over planes."""
    measures = [
        *(["dimension"] if study.exponents > 1 else []),
        *(name for name in _NUMBERS_PER_RUN if name in study.measures),
        *(measure.name for measure in study.user_measures),
    ]
    at_rest = any(stimulus.kind == "rest" for stimulus in study.stimuli)
    # Figures along a distortion of the cue leave rest out, so it needs this one.
    if not axes or (at_rest and all(study.role(axis) == "cue" for axis in axes)):
        yield Planned("recognition", "overview", {})
    for axis in [axis for axis in axes if study.role(axis) == "cue"] or axes:
        yield _along("recognition", "curve", axis, curve="ideal")
    if not axes:
        yield from (Planned(value, "spread", {"spread": value}) for value in measures)
    if len(axes) == 1:
        for value in ("lyapunov", "regime", *measures):
            yield _along(value, "curve", axes[0], curve=value)
    for x, y in combinations(axes, 2):
        for value in ("lyapunov", "regime", "period", "ideal", *measures):
            yield Planned(f"{value}_{x}_{y}", "map", {"map": value, "x": x, "y": y})


def default_figures(study: "Study") -> Iterator[Planned]:
    kinds = {stimulus.kind for stimulus in study.stimuli}
    axes = _drawn_axes(study, cues_act=kinds != {"rest"})
    numeric = [axis for axis in axes if not isinstance(study.values(axis)[0], str)]

    yield Planned("patterns", "patterns", {})
    if study.schedule:
        yield Planned("switching", "switching", {}, "switching")
        for axis in _drawn_axes(study, cues_act=True):
            yield _along("switching", "switching", axis)._replace(source="switching")
    if len(study.values("patterns")) > 1 and "stored" in kinds:
        yield Planned("capacity", "capacity", {})
    yield from _of_the_grid(study, axes)
    if "cue" in kinds:
        yield Planned("confusion", "confusion", {})
    if study.exponents > 1:
        for x in (None, *numeric):
            yield _along("spectrum", "spectrum", x)
    if "transitions" in study.measures:
        yield Planned("retrievals", "retrievals", {})
        yield Planned("transitions", "transitions", {})
    if "attractor" in study.measures:
        systems = [axis for axis in axes if study.role(axis) not in ("start", "set")]
        for x in list[str | None](systems) or [None]:
            yield _along("basins", "basins", x)
    if study.bifurcation:
        name = f"bifurcation_{study.bifurcation['along']}"
        yield Planned(name, "bifurcation", {}, "bifurcation")
    if study.trajectories:
        yield Planned("raster", "raster", {}, "trajectories")
        yield Planned("distances", "distances", {}, "trajectories")
        if "energy" in study.measures:
            yield Planned("energy_time", "energy", {}, "trajectories")

"""Computing a protocol's units, and joining their results."""

from collections.abc import Iterable

import xarray as xr

from adnn.protocols.diagrams import draw_box
from adnn.protocols.joining import join_bifurcation, join_switching
from adnn.protocols.schedules import follow_box
from adnn.protocols.units import Unit
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.spec import Study


def compute(unit: Unit, threads: int) -> xr.Dataset:
    """One unit's raw arrays. A carried chain takes one thread."""
    design, box = Design.from_json(unit["design"]), Box.from_json(unit["box"])
    if unit["kind"] == "switching":
        return follow_box(design, box, unit["segments"], threads)
    return draw_box(design, box, unit, threads)


def join(study: Study, kind: str, parts: Iterable[xr.Dataset]) -> xr.Dataset:
    """What switching.nc or bifurcation.nc holds, from results in the order of the units."""
    return (join_switching if kind == "switching" else join_bifurcation)(study, parts)

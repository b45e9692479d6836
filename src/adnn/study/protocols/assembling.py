"""From the units' results to switching.nc or bifurcation.nc. docs/protocols.md has the layout."""

from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr

from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols.diagram_dataset import join_diagram
from adnn.study.protocols.switching_dataset import join_switching
from adnn.study.protocols.units import units
from adnn.study.spec import Study


def join(study: Study, kind: str, parts: Iterable[Mapping[str, np.ndarray]]) -> xr.Dataset:
    """What switching.nc or bifurcation.nc holds. The parts come in the order of the units."""
    results = zip(units(study, kind), parts, strict=True)
    if kind == "bifurcation":
        return join_diagram(study, results)
    assert isinstance(study, MemoryStudy)
    return join_switching(study, results)

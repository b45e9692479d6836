"""Computing one unit of a schedule or of a bifurcation diagram."""

from collections.abc import Mapping
from typing import Any

from adnn.study.batches import Arrays
from adnn.study.grid import Box
from adnn.study.memory.design import MemoryDesign, design_from_json
from adnn.study.protocols.diagrams import observe_box
from adnn.study.protocols.schedules import follow_box


def compute(unit: Mapping[str, Any], threads: int) -> Arrays:
    """The unit's raw arrays. A carried chain takes one thread."""
    design = design_from_json(unit["design"])
    box = Box.from_json(unit["box"])
    if unit["kind"] == "bifurcation":
        return observe_box(design, box, unit, threads)
    assert isinstance(design, MemoryDesign)
    return follow_box(design, box, unit["segments"], threads)

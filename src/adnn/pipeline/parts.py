"""The parts that a dataset is joined from, each with the label under which a shard holds it.

A part's key is a hash of all that its computation is handed, and of the code that does it.
Within a key a run is known by its values alone, so any study can use any shard that has it.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from adnn.base.fingerprint import digest
from adnn.pipeline.model_digests import ModelKeys
from adnn.pipeline.stage_code import stage_digest
from adnn.study.cost import box_bytes, box_seconds, orbit_bytes, working_bytes
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.memory.design import design_from_json
from adnn.study.protocols.units import units
from adnn.study.spec import Study
from adnn.study.store.shard_file import Label

MOST_JOBS = 5000  # for one dataset. Past this, Snakemake's bookkeeping is slow and jobs get longer.
PART_BYTES = 48 * 2**20  # A part of runs is in memory whole.
_ORBIT_SECONDS = 10.0  # of one part of trajectories


@dataclass(frozen=True)
class Part:
    stage: str  # that computes it: simulate, orbits or units
    position: int  # of its design among the study's designs, or of its unit among the units
    design: Design
    box: Box
    model: ModelKeys
    key: str
    seconds: float
    size: int = 0  # in bytes
    unit: Any = None
    # The box in which the user's code is probed, as JSON; empty if there is no such code. All parts
    # that are cut from this one keep it, so that none needs probes of its own.
    probed: str = ""
    returned: dict[str, str] = field(default_factory=dict)  # what `returned_now` has found so far

    @property
    def label(self) -> Label:
        returned = {self.probed: self.returned_now(self.probed)} if self.probed else {}
        return Label(self.key, self.box.to_json(), self.model.forms_in(self.box), {}, returned)

    def returned_now(self, probed: str) -> str:
        """A hash of what the user's code returns in a probed box, which may be a shard's."""
        if probed not in self.returned:
            self.returned[probed] = self.model.returned_in(Box.from_json(json.loads(probed)))
        return self.returned[probed]

    @property
    def definition(self) -> Any:
        """What its stage is given beside the box: its unit or its design, as JSON."""
        return self.unit or self.design.to_json()

    @property
    def working_bytes(self) -> int:
        runs = working_bytes(self.design, self.box) if self.stage == "simulate" else 0
        return min(self.size, PART_BYTES) + runs

    def within(self, box: Box) -> "Part":
        """Those of this part's runs that lie in a box."""
        if box == self.box:
            return self
        seconds, size = box_seconds(self.design, box), box_bytes(self.design, box)
        return replace(self, box=box, seconds=seconds, size=size)

    def split(self, parts: int) -> list["Part"]:
        shares = ((box, box.runs / self.box.runs) for box in self.box.split(parts))
        return [
            replace(self, box=box, seconds=self.seconds * share, size=int(self.size * share))
            for box, share in shares
        ]


def parts_of(study: Study, kind: str, job: str) -> list[Part]:
    """`kind` is trajectories, switching or bifurcation, or else the runs themselves are meant."""
    if kind in ("switching", "bifurcation"):
        return list(_units(study, kind))
    return list(_orbits(study, job) if kind == "trajectories" else _runs(study))


def _runs(study: Study) -> Iterator[Part]:
    for position, design in enumerate(study.designs):
        box = study.box(design)
        key = digest(stage_digest("simulate"), design.digest)
        cost = box_seconds(design, box), box_bytes(design, box)
        model = ModelKeys(design, box)
        yield Part("simulate", position, design, box, model, key, *cost, probed=model.probed(box))


def _orbits(study: Study, job: str) -> Iterator[Part]:
    """Cut by size alone, so that a run after a crash finds the same parts on any cores."""
    for runs in _runs(study):
        size = orbit_bytes(runs.design, runs.box)
        whole = replace(runs, stage="orbits", seconds=runs.seconds + size / 100e6, size=size)
        count = min(max(whole.seconds / _ORBIT_SECONDS, size / PART_BYTES), MOST_JOBS)
        for part in whole.split(math.ceil(count)):
            # The job's name is in the key because it deletes these shards once it has joined them.
            key = digest(stage_digest("orbits"), job, part.design.digest, part.box.to_json())
            yield replace(part, key=key)


def _units(study: Study, kind: str) -> Iterator[Part]:
    keys: dict[str, ModelKeys] = {}  # Many units share a design, which is traced once.
    for position, unit in enumerate(units(study, kind)):
        design, box = design_from_json(unit["design"]), Box.from_json(unit["box"])
        if design.digest not in keys:
            keys[design.digest] = ModelKeys(design, box)
        key = digest(stage_digest("units"), unit["key"])
        model = keys[design.digest]
        seconds, probed = unit["seconds"], model.probed(box)
        yield Part("units", position, design, box, model, key, seconds, unit=unit, probed=probed)

"""The parts that a dataset is joined from, each with the label under which a shard holds it.

A part's *key* is a hash of what all its runs share: their design, and the code of adnn that
computes them. Within a key a run is known by its values alone, so any study can use any shard that
has it.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from adnn.base.fingerprint import digest
from adnn.pipeline.model_digests import ModelDigests
from adnn.pipeline.stage_code import stage_digest
from adnn.study.cost import box_bytes, box_seconds, orbit_bytes, working_bytes
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.memory.design import design_from_json
from adnn.study.protocols.units import Unit, units
from adnn.study.spec import Study
from adnn.study.store.shard_file import Label

MOST_JOBS = 5000  # for one dataset. Past this, Snakemake's bookkeeping is slow and jobs get longer.
PART_BYTES = 48 * 2**20  # A part of runs is in memory whole.
_ORBIT_SECONDS = 10.0  # of one part of trajectories
_ORBIT_BYTES_PER_SECOND = 100e6  # as they are written


@dataclass(frozen=True)
class Part:
    """A box of runs of one design, with what it costs to compute."""

    stage: str  # that computes it: simulate, orbits or units
    position: int  # of its design among the study's designs, or of its unit among the units
    design: Design
    box: Box
    model: ModelDigests
    key: str
    seconds: float
    size: int = 0  # in bytes
    unit: Unit | None = None  # for a piece of a schedule or of a bifurcation diagram
    # The box in which the user's code is probed, as JSON; empty if there is no such code. All parts
    # that are cut from this one keep it, so that none needs probes of its own.
    probed: str = ""
    # What `returned_now` has found so far. Parts that are cut from this one share the dictionary.
    returned: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> Label:
        """Its `files` are empty, since only the job that computes the part sees what is read."""
        returned = {self.probed: self.returned_now(self.probed)} if self.probed else {}
        forms = self.model.forms_in(self.box)
        return Label(self.key, self.box.to_json(), forms, files={}, returned=returned)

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
        simulating = working_bytes(self.design, self.box) if self.stage == "simulate" else 0
        return min(self.size, PART_BYTES) + simulating

    def within(self, box: Box) -> "Part":
        """Those of this part's runs that lie in a box."""
        if box == self.box:
            return self
        seconds = box_seconds(self.design, box)
        size = box_bytes(self.design, box)
        return replace(self, box=box, seconds=seconds, size=size)

    def split(self, count: int) -> list["Part"]:
        """About that many parts of like size."""
        pieces = []
        for box in self.box.split(count):
            share = box.runs / self.box.runs
            seconds = self.seconds * share
            size = int(self.size * share)
            pieces.append(replace(self, box=box, seconds=seconds, size=size))
        return pieces


def watched_sources(parts: list[Part]) -> list[str]:
    """`Job.watched` for a job that computes these parts."""
    return sorted({path for part in parts for path in part.model.watched})


def users_files(parts: list[Part]) -> dict[str, str | None]:
    """`Job.unchanged` for a job that computes these parts."""
    return {path: known for part in parts for path, known in part.model.files.items()}


def parts_of(study: Study, kind: str, job: str) -> list[Part]:
    """The parts of the dataset that a job writes. `kind` is the first word of the job's name."""
    if kind in ("switching", "bifurcation"):
        return list(_units(study, kind))
    if kind == "trajectories":
        return list(_orbits(study, job))
    return list(_runs(study))


def _runs(study: Study) -> Iterator[Part]:
    """One part for each design. The key leaves out the box, so any shard with its runs serves."""
    for position, design in enumerate(study.designs):
        box = study.box(design)
        model = ModelDigests(design, box)
        yield Part(
            "simulate",
            position,
            design,
            box,
            model,
            key=digest(stage_digest("simulate"), design.digest),
            seconds=box_seconds(design, box),
            size=box_bytes(design, box),
            probed=model.probed(box),
        )


def _orbits(study: Study, job: str) -> Iterator[Part]:
    """Here the key has the box, so a stored part serves only if it was cut in the same way.

    The cuts do not depend on the cores, so that the same parts are found after a crash.
    """
    for runs in _runs(study):
        size = orbit_bytes(runs.design, runs.box)
        seconds = runs.seconds + size / _ORBIT_BYTES_PER_SECOND
        whole = replace(runs, stage="orbits", seconds=seconds, size=size)
        count = min(max(seconds / _ORBIT_SECONDS, size / PART_BYTES), MOST_JOBS)
        for part in whole.split(math.ceil(count)):
            # The job's name is in the key because it deletes these shards once it has joined them.
            key = digest(stage_digest("orbits"), job, part.design.digest, part.box.to_json())
            yield replace(part, key=key)


def _units(study: Study, kind: str) -> Iterator[Part]:
    models: dict[str, ModelDigests] = {}  # Many units share a design, which is traced once.
    for position, unit in enumerate(units(study, kind)):
        design = design_from_json(unit["design"])
        box = Box.from_json(unit["box"])
        if design.digest not in models:
            models[design.digest] = ModelDigests(design, box)
        model = models[design.digest]
        yield Part(
            "units",
            position,
            design,
            box,
            model,
            key=digest(stage_digest("units"), unit["key"]),
            seconds=unit["seconds"],
            unit=unit,
            probed=model.probed(box),
        )

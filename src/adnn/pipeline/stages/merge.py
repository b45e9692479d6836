"""From shards to runs.nc."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from adnn.study.datasets import write_runs
from adnn.study.grid import Box
from adnn.study.memory.spec import study_from_json
from adnn.study.store.placement import SimulatedBox
from adnn.study.store.shard_file import read_array

if TYPE_CHECKING:
    from adnn.pipeline.job_context import JobContext


def run(context: "JobContext") -> None:
    study = study_from_json(context.arguments["study"])
    read_cached = lru_cache(maxsize=8)(read_array)
    boxes = []
    for position, part in context.parts_to_join():
        read = partial(read_cached, part.shard, part.number)
        boxes.append(SimulatedBox(study.designs[position], Box.from_json(part.label.box), read))
    write_runs(study, boxes, context.output)

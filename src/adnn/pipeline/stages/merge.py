"""From shards to runs.nc."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from adnn.study.datasets import write_runs
from adnn.study.grid import Box
from adnn.study.memory.spec import study_from_json
from adnn.study.store.placement import SimulatedBox
from adnn.study.store.shard_file import read_array

if TYPE_CHECKING:
    from adnn.pipeline.run import Request


def run(request: "Request") -> None:
    study, read = study_from_json(request.arguments["study"]), lru_cache(maxsize=8)(read_array)
    parts = [
        SimulatedBox(study.designs[source], Box.from_json(label.box), partial(read, shard, part))
        for source, (shard, part, label) in request.places()
    ]
    write_runs(study, parts, request.output)

"""A box's orbits, in records of bounded size that can be stored as they are."""

from collections.abc import Callable, Iterator

import numpy as np

from adnn.engine.orbit import stretches
from adnn.study.batches import Arrays, batches
from adnn.study.design import Design
from adnn.study.grid import Box


def orbit_records(
    design: Design, box: Box, progress: Callable[[int], object] = int
) -> Iterator[Arrays]:
    """The measured steps of every run, with the same bits as `simulate` saw.

    A record holds some steps of some distinct runs, from `_first_step` on. It has the variables of
    trajectories.nc by name, each with a row per run. Row `_source[i]` belongs to the box's place
    `_place[i]`.
    """
    for batch in batches(design, box):
        available = ("energy", *design.traits(batch.values).observables)
        observe = [name for name in design.observed if name in available]
        for part in stretches(
            batch.runs, design.steps, transient=design.transient, observe=observe
        ):
            served = (batch.source >= part.runs.start) & (batch.source < part.runs.stop)
            record = {
                "_place": batch.place[served],
                "_source": batch.source[served] - part.runs.start,
                "_first_step": np.array(part.steps.start),
                **part.states,
                **part.observed,
            }
            if batch.runs.cues is not None and part.steps.start == 0:
                record["cue"] = batch.runs.cues.cue[part.runs]
            yield record
            finished = int(served.sum()) if part.steps.stop == design.steps else 0
            progress(finished)

"""Threads get enough batches to share the work, and no more than it is worth."""

import numpy as np
import pytest

from adnn.api.config import make_study
from adnn.study.batches import recipes, survey

from support.maps import Henon

PLANE = {"variant": Henon, "a": np.linspace(1, 1.4, 64), "b": np.linspace(0.1, 0.3, 64)}


def batch_sizes(threads, **keys):
    study = make_study(**keys)
    design, box = study.designs[0], study.box(study.designs[0])
    return [len(make().runs) for make in recipes(design, box, survey(design, box), threads)]


def test_a_moments_work_is_not_cut_up_for_many_threads():
    assert batch_sizes(2, **PLANE) == [2048, 2048]
    assert len(batch_sizes(64, **PLANE)) < 4


def test_long_work_gives_each_thread_several_batches():
    sizes = batch_sizes(4, **PLANE, steps=8_000_000)
    assert len(sizes) == 32 and sum(sizes) == 4096


@pytest.mark.parametrize("trials", [7, 32, 33])
def test_inputs_that_do_not_divide_evenly_make_no_further_batch(trials):
    keys = {"stored": "adachi", "stimuli": ["p1"], "noise": 0.3, "a": np.linspace(1, 3, 50)}
    assert len(batch_sizes(2, **keys, trials=trials)) == 2

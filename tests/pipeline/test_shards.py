"""Shards: what they leave missing, how the rest is cut into jobs, and their files."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adnn.pipeline.plan import make_plan
from adnn.pipeline.settings import load_settings
from adnn.pipeline.shard_index import ShardIndex
from adnn.pipeline.shards import ShardPlanner
from adnn.study.grid import Box
from adnn.study.store.shard_cover import Cover
from adnn.study.store.shard_file import (
    DamagedShardError,
    Label,
    read_contents,
    read_records,
    write_shard,
)

VALUES = st.lists(st.integers(0, 4), min_size=1, unique=True)
BOXES = st.builds(
    Box,
    st.builds(lambda a, b, c: {"a": a, "noise": b, "stimulus": c}, VALUES, VALUES, VALUES),
    st.builds(
        lambda start, count: range(start, start + count), st.integers(0, 4), st.integers(1, 5)
    ),
)


def runs_of(*boxes):
    return sorted(run for box in boxes for run in product(*box.values.values(), box.trials))


@given(BOXES, st.lists(BOXES, max_size=6))
def test_a_cover_leaves_each_missing_run_once(wanted, offered):
    cover, missing = Cover(wanted, offered), set(runs_of(wanted))
    for number, box in enumerate(offered):
        assert cover.gains_from(number) == bool(missing & set(runs_of(box)))
        if cover.gains_from(number):
            cover.take(number)
            missing -= set(runs_of(box))
    assert runs_of(*cover.rest()) == sorted(missing)


@given(BOXES, st.integers(1, 30))
def test_split_keeps_each_run_once(box, parts):
    pieces = box.split(parts)
    assert runs_of(*pieces) == runs_of(box) and len(pieces) >= min(parts, box.runs)


def jobs_for(study, folder, cores, shard_seconds=300, name="merge/s"):
    plan = make_plan(load_settings([], {"studies": {"s": study}}))
    planner = ShardPlanner(folder, ShardIndex([]), "test", shard_seconds, cores)
    return planner.supply(plan.jobs[name], plan.parts[name])[1]


LARGE = {"stored": "adachi", "k_r": {"start": 0.5, "stop": 0.9, "num": 500}, "noise": 0.1}


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (2, 2), (6, 3), (16, 4), (None, 4)])
def test_large_jobs_get_threads_and_like_shares(tmp_path, cores, threads):
    jobs = jobs_for(LARGE | {"trials": 5000, "steps": 20_000}, tmp_path, cores)
    seconds = [job.seconds / threads for job in jobs]
    assert {job.threads for job in jobs} == {threads}
    assert len(jobs) * threads >= (cores or 1) and max(seconds) < 1.5 * 300


@pytest.mark.parametrize(("exponents", "trials", "threads"), [(1, 1, 1), (800, 1, 16), (800, 2, 8)])
def test_a_few_large_runs_get_all_the_cores(tmp_path, exponents, trials, threads):
    study = {"stored": {"random": 4, "shape": [20, 20]}, "variant": "adnn", "stimuli": ["rest"]}
    study |= {"start": "random", "exponents": exponents, "trials": trials}
    assert {job.threads for job in jobs_for(study, tmp_path, cores=16)} == {threads}


def test_small_designs_share_one_job(tmp_path):
    study = {"stored": {"random": [2, 3, 4]}, "variant": ["adnn", "m-adnn"]}
    assert len(jobs_for(study, tmp_path, cores=8)) == 1


def test_the_longest_study_has_a_bounded_number_of_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr("adnn.pipeline.shards.MOST_JOBS", 200)
    study = {"stored": "adachi", "steps": "1e9", "trials": "1e6", "noise": 0.1}
    assert len(jobs_for(study, tmp_path, cores=1)) == 200


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("trajectories", {"trajectories": True, "k_r": [0.8, 0.9], "trials": 100, "steps": 5000}),
        ("bifurcation", {"bifurcation": "k_r", "transient": 10**6}),
        ("switching", {"schedule": [{"cue": "p1", "steps": 5000}], "trials": 200}),
    ],
)
def test_protocols_and_trajectories_spread_over_jobs(tmp_path, name, keys):
    assert len(jobs_for(LARGE | keys, tmp_path, 4, name=f"{name}/s")) >= 4


def test_no_flipped_bit_changes_what_a_shard_gives(tmp_path):
    path, record = tmp_path / "a.npz", {"period": np.arange(5), "lyapunov": np.ones(2)}
    write_shard(path, [(Label("key", [1], {}, {}, {}), [record])])
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            assert read_contents(path, verify=True).labels == [Label("key", [1], {}, {}, {})]
        except DamagedShardError:
            continue
        np.testing.assert_equal(list(read_records(path, 0)), [record])

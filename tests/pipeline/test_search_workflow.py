"""Points, samples and searches in the real workflow."""

import html
import os
import re
import signal

import numpy as np
import pandas as pd
import pytest
import yaml

import adnn
from adnn.api.config import make_study
from adnn.api.searching import Checkpoints, Searcher
from adnn.pipeline.checksums import Checksums
from adnn.pipeline.stages.search import CheckpointFolder
from adnn.study import simulate

from support.folder import Folder, edit, jobs_in, wait_for

MODEL = """
import adnn

class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": {"uniform": [0, 1]}}
    r: float = 4
    leak: float = 0

    def step(self, net, x):
        return self.r * x * (1 - x) * (1 - self.leak)
"""
STUDY = {"variant": "models.py:Logistic", "transient": 100, "steps": 100, "trials": 2}
RANGES = {"ranges": {"r": [2.5, 4], "leak": [1e-5, 0.1]}, "log": ["leak"]}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


@pytest.mark.slow
def test_a_killed_search_goes_on_and_its_best_point_can_be_pasted(folder):
    search = RANGES | {"maximise": "lyapunov", "budget": 200, "fresh_trials": 5}
    folder.config = {"studies": {"best": STUDY | {"search": search}}}
    process = folder.start()
    wait_for(lambda: len(list(folder.path.glob("results/_searches/best/*/*.npz"))) >= 2, process)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    folder.run()
    assert not folder.planned() and not (folder / "results/_searches/best").exists()

    best = adnn.search(**STUDY, **search)
    tried = pd.read_csv(folder / "results/best/search.csv")
    pd.testing.assert_frame_equal(tried, adnn.search_table(best), rtol=1e-12)
    np.testing.assert_array_equal(folder.dataset("best").lyapunov, best.lyapunov)
    assert pd.read_csv(folder / "results/best/best.csv").runs.tolist() == [5] * 5

    page = (folder / "results/report.html").read_text()
    assert "of each of the 200 points that the search tried, in their order" in page
    assert "All other columns come from fresh trials" in page
    winners = zip(best.r.values.tolist(), best.leak.values.tolist(), strict=True)
    assert f"5, best first, with (r, leak) = {', '.join(map(str, winners))}" in page
    pasted = re.search(r"The best point, as a config.*?<pre[^>]*>(.*?)</pre>", page, re.S)[1]
    (keys,) = yaml.safe_load(html.unescape(pasted))["studies"].values()
    np.testing.assert_array_equal(adnn.sweep(**keys).lyapunov[0], best.lyapunov[0])

    edit(folder / "models.py", "(1 - x)", "(1.01 - x)")
    assert folder.planned()["search"] == 1


def test_a_kill_loses_one_piece_of_a_generation_at_most(folder, monkeypatch):
    study = make_study(**STUDY, search=RANGES | {"minimise": "lyapunov", "budget": 24})
    measured, own = [], simulate.measure

    def counted(runs, *arguments, **keys):
        measured.append(len(runs))
        if len(measured) in (5, 19):
            raise KeyboardInterrupt
        return own(runs, *arguments, **keys)

    whole, _ = Searcher(study, 1, int).run(Checkpoints())
    monkeypatch.setattr(simulate, "measure", counted)
    kept = CheckpointFolder(folder / "kept", seconds=1e-9)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            Searcher(study, 1, int).run(kept)
    resumed, _ = Searcher(study, 1, int).run(kept)
    assert resumed.tried == whole.tried
    assert set(measured) == {1} and len(measured) <= (24 + 5) * 2 + 2


def test_a_checkpoint_is_dropped_when_a_file_that_the_model_read_changes(folder):
    def recalled(value):
        kept = CheckpointFolder(folder / "kept", 1, lambda: dict(read))
        return kept.recall("key", lambda _: {"value": np.array(value)})["value"]

    read = Checksums()
    assert read["models.py"] and recalled(1) == recalled(2) == 1
    (folder / "models.py").write_text("edited")
    assert recalled(3) == 3


@pytest.mark.slow
def test_a_new_row_or_a_greater_number_computes_only_the_new_points(folder):
    (folder / "points.csv").write_text("r,leak\n3.9,0\n3.2,0.01\n")
    sample = RANGES | {"number": 16}
    studies = {"listed": STUDY | {"points": "points.csv"}, "sampled": STUDY | {"sample": sample}}
    folder.config = {"studies": studies}
    targets = "results/listed/runs.nc", "results/sampled/sensitivity.csv"
    folder.run(*targets)
    before = folder.shards()

    (folder / "points.csv").write_text("leak,r\n0.01,3.2\n0,3.5\n0,3.9\n")
    sample["number"] = 20
    folder.run(*targets)
    assert folder.runs_in(folder.shards().keys() - before.keys()) == (1 + 4) * 2
    for name, keys in studies.items():
        np.testing.assert_array_equal(folder.dataset(name).lyapunov, adnn.sweep(**keys).lyapunov)
    assert set(pd.read_csv(folder / targets[1]).points) == {20}


@pytest.mark.slow
def test_forcing_the_simulations_searches_again(folder):
    search = RANGES | {"maximise": "lyapunov", "budget": 8}
    folder.config = {"studies": {"best": STUDY | {"search": search}}}
    assert jobs_in(folder.run("results/best/runs.nc")) == {"search": 1}
    left_by_a_kill = folder / "results/_searches/other/checkpoint.npz"
    left_by_a_kill.parent.mkdir(parents=True)
    left_by_a_kill.touch()
    assert jobs_in(folder.run("results/best/runs.nc", "--forcerun", "simulate")) == {"search": 1}
    assert not left_by_a_kill.exists()

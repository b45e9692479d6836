"""Only what changed runs again, and no result is stale."""

import os
import shutil
import time
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.figures.keys import optional_figures
from adnn.pipeline.parts import parts_of
from adnn.study.simulate import simulate
from adnn.study.store.shard_file import write_shard

from support import CLONE
from support.folder import Folder, edit, jobs_in

pytestmark = pytest.mark.slow

QUICK = {"transient": 300, "steps": 100, "stimuli": ["stored"]}
OWN = {"stored": ["a.txt", "b.txt"], "k_r": [0.8, 0.9], "noise": 0.1, "trials": 3, **QUICK}
CONFIG = {"studies": {"own": OWN, "other": {"stored": "adachi", **QUICK}}}
RUNS, FIGURE = "results/own/runs.nc", "results/own/figures/lyapunov_k_r.png"
AFTER_SHARDS = {"merge": 1, "tables": 1, "figures": 1, "report": 1}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("built"), CONFIG)
    for name, bits in zip("ab", np.random.default_rng(0).integers(0, 2, (2, 5, 6)), strict=True):
        np.savetxt(folder / f"{name}.txt", bits)
    folder.run()
    return folder


@pytest.fixture
def folder(built, tmp_path, monkeypatch):
    folder = built.copy(tmp_path / "moved")
    monkeypatch.chdir(folder.path)
    return folder


def rerun(folder, *options):
    """Ask for runs.nc alone, check it against a sweep, and return how many runs were simulated."""
    before = folder.shards()
    assert jobs_in(folder.run(RUNS, *options)).keys() <= {"simulate", "merge"}
    after = folder.shards()
    assert before.items() <= after.items()
    assert folder.dataset("own").identical(adnn.sweep(**folder.config["studies"]["own"]))
    return folder.runs_in(after.keys() - before.keys())


def test_a_touch_a_comment_or_a_move_reruns_nothing(folder):
    for path in [folder / "a.txt", *folder.shards()]:
        os.utime(path)
    folder.config = None
    edit(folder / "config.yaml", "studies:", "# a comment\ncustom: {a: 1}\nstudies:")
    before = {path: path.stat().st_mtime_ns for path in folder.path.glob("results/**/*")}
    assert folder.due("--config", "studies={own: {seed: 1}}") == {"simulate": 1, **AFTER_SHARDS}
    assert before == {path: path.stat().st_mtime_ns for path in folder.path.glob("results/**/*")}
    assert folder.due() == {}
    os.utime(folder / RUNS)
    assert folder.due() == {"tables": 1, "figures": 1, "report": 1}


def test_more_values_and_trials_then_fewer_then_back(folder):
    own = folder.config["studies"]["own"]
    own |= {"k_r": [0.8, 0.85, 0.9], "noise": [0.1, 0.2], "trials": 5}
    assert folder.planned() == {"simulate": 1, **AFTER_SHARDS}
    assert rerun(folder) == (3 * 2 * 5 - 2 * 3) * 2
    own |= {"k_r": 0.85, "noise": [0.2, 0.1], "trials": 4, "stored": ["b.txt", "a.txt"]}
    assert rerun(folder) == 0
    assert not list(folder.path.glob("results/own/figures/*k_r*"))
    folder.config = CONFIG
    assert folder.planned() == AFTER_SHARDS


def test_a_table_a_figure_or_a_study_as_the_target(folder):
    for study in folder.config["studies"].values():
        study["k_r"] = [0.7, 0.8]
    upstream = {"simulate": 1, "merge": 1}
    assert jobs_in(folder.run("results/own/best.csv")) == upstream | {"tables": 1}
    assert set(pd.read_csv(folder / "results/own/best.csv").k_r) == {0.7, 0.8}
    before = (folder / FIGURE).read_bytes()
    assert jobs_in(folder.run(FIGURE)) == {"figures": 1}
    assert (folder / FIGURE).read_bytes() != before
    assert folder.due("results/other/") == upstream | {"tables": 1, "figures": 1}


def test_a_figure_that_is_not_listed_is_drawn_on_request_and_then_kept_current(folder):
    stem = optional_figures(make_study(**OWN))[0]
    assert jobs_in(folder.run(f"results/own/figures/{stem}.pdf")) == {"figure": 1}
    assert (folder / f"results/own/figures/{stem}.png").stat().st_size > 1000
    folder.config["studies"]["own"]["trials"] = 2
    assert folder.due("results/own") == {"merge": 1, "tables": 1, "figures": 1, "figure": 1}


def test_a_new_study_reuses_what_it_can(folder):
    studies = folder.config["studies"]
    studies["new"], studies["twin"] = OWN | {"k_r": [0.9, 0.95]}, OWN | {"k_r": 0.95}
    before = folder.shards()
    folder.run("results/new/runs.nc", "results/twin/runs.nc")
    assert folder.runs_in(folder.shards().keys() - before.keys()) == 2 * 3
    assert folder.dataset("twin").equals(folder.dataset("new").sel(k_r=0.95))


def test_a_pattern_files_content(folder):
    np.savetxt(folder / "a.txt", np.eye(5, 6))
    assert folder.planned() == {"simulate": 1, **AFTER_SHARDS}


def test_asking_for_a_figure_merges_nothing(folder):
    folder.config["studies"]["own"]["figures"] = [{"name": "mine", "curve": "period", "x": "k_r"}]
    assert folder.planned() == {"figures": 1, "report": 1}


def test_forcing_simulates_again(folder):
    assert folder.due("--forceall") == dict.fromkeys(("simulate", *AFTER_SHARDS), 2) | {"report": 1}
    assert folder.due("--forcerun", "figures_own") == {"figures": 1, "report": 1}
    assert rerun(folder, "--forcerun", "simulate") == 2 * 2 * 3
    shutil.rmtree(folder / "results/_shards")
    assert folder.due(RUNS) == {}
    assert jobs_in(folder.run(RUNS)) == {}
    assert rerun(folder, "--force") == 2 * 2 * 3


def test_only_what_adnn_wrote_is_deleted(folder):
    own = folder.config["studies"]["own"]
    mine = [folder / "results/own/figures/fig3_final.pdf", (folder / FIGURE).with_suffix(".pdf")]
    for path in mine:
        path.write_text("mine")
    own["k_r"] = 0.8
    folder.run(RUNS)
    assert all(path.read_text() == "mine" for path in mine) and not (folder / FIGURE).exists()


def test_deleted_and_edited_results_are_made_again_and_the_edits_are_kept(folder):
    (folder / "results/other/best.csv").unlink()
    table = folder / "results/own/recognition.csv"
    dates, whole = (table.stat().st_atime_ns, table.stat().st_mtime_ns), table.read_text()
    edit(table, "0.8", "0.7")
    os.utime(table, ns=dates)
    assert folder.planned() == {"tables": 2, "report": 1}
    said = folder.run("results/own/best.csv", "results/other/recognition.csv")
    assert jobs_in(said) == {"tables": 2} and table.read_text() == whole
    (kept,) = folder.path.glob("results/_earlier/*/*/*")
    assert kept.read_text() == whole.replace("0.8", "0.7") and f"{kept.parent.parent.name}" in said


def test_results_without_receipts_are_kept(folder):
    shutil.rmtree(folder / "results/_receipts")
    shutil.copy(CLONE / "tests/data/runs-v1.nc", folder / RUNS)
    assert rerun(folder) == 0
    (kept,) = folder.path.glob("results/_earlier/*/own/runs.nc")
    assert kept.read_bytes() == (CLONE / "tests/data/runs-v1.nc").read_bytes()


def test_the_plain_command_mends_a_damaged_kernel_cache(folder, tmp_path):
    from adnn.engine.jit import CACHE_FOLDER

    copy = shutil.copytree(CACHE_FOLDER, tmp_path / "cache" / CACHE_FOLDER.name)
    files = [path for path in copy.rglob("*") if path.is_file()]
    for path in files:
        os.truncate(path, path.stat().st_size // 2)
    sizes = [path.stat().st_size for path in files]
    folder.config["studies"]["own"]["trials"] = 4
    folder.run(RUNS, env=folder.how["env"] | {"NUMBA_CACHE_DIR": str(copy.parent)})
    assert folder.dataset("own").identical(adnn.sweep(**OWN | {"trials": 4}))
    assert sizes != [path.exists() and path.stat().st_size for path in files]


def test_another_runs_results_copied_over_and_dated_in_the_future(folder, tmp_path):
    cluster = folder.copy(tmp_path / "cluster")
    cluster.config["studies"]["own"]["k_r"] = [0.6, 0.7, 0.8]
    cluster.run(RUNS)
    shutil.copytree(cluster / "results", folder / "results", dirs_exist_ok=True)
    for path in folder.path.glob("results/**/*"):
        os.utime(path, (time.time() + 86400,) * 2)
    assert rerun(folder) == 0
    folder.config["studies"]["own"]["k_r"] = [0.6, 0.9]
    assert folder.planned() == AFTER_SHARDS


def test_a_grid_after_a_hundred_windows_needs_no_more_jobs(folder):
    """The windows' shards are written here, as a hundred runs of the workflow would leave them."""
    axes = {"k_r": np.arange(50, 70) / 100, "a": np.arange(20) / 4, "alpha": np.arange(5.0, 15)}
    study = {"stored": ["a.txt", "b.txt"], "transient": 10, "steps": 10, "stimuli": ["rest"]}
    folder.config["studies"]["own"] = study | {name: v.tolist() for name, v in axes.items()}
    fresh = folder.planned()
    (whole,) = parts_of(make_study(**folder.config["studies"]["own"]), "merge", "merge/own")
    box, random, explored = whole.box, np.random.default_rng(0), set()
    for number in range(100):
        window = {a: box.values[a][(i := random.integers(len(axes[a]) - 1)) : i + 2] for a in axes}
        explored.update(product(*window.values()))
        part = whole.within(replace(box, values=box.values | window))
        parts = [(part.label, [simulate(part.design, part.box, 1, int)])]
        write_shard(folder / f"results/_shards/own/window-{number}.npz", parts)
    assert folder.planned() == fresh
    assert rerun(folder) == 20 * 20 * 10 - len(explored)


MODELS = """
import numpy as np
import xarray as xr
import adnn

TABLE = xr.open_dataset("table.nc")

class Traced(adnn.Model):
    state = ("y",)
    initial = {"y": 0.1}
    rate: float = 0.5

    def step(self, net, y):
        import helpers
        return (helpers.bend(self.rate * y) + float(TABLE.shift_by),)

class Plain(Traced):
    def setup(self, net):
        return {"k": np.loadtxt(f"k{self.rate}.txt")}

    def step(self, net, y):
        return (self.k * np.sin(y),)

def mean(orbit):
    return float(orbit.y.mean())
"""


def test_a_users_models_give_what_a_fresh_folder_would(tmp_path, monkeypatch):
    study = {"variant": ["models.py:Traced", "models.py:Plain"], "rate": [0.5, 0.75], "steps": 20}
    folder = Folder(tmp_path, {"studies": {"own": study}})
    monkeypatch.chdir(tmp_path)
    xr.Dataset({"shift_by": 0.25}).to_netcdf("table.nc")
    texts = {"models.py": MODELS, "helpers.py": "from numpy import tanh as bend"}
    for name, text in (texts | {"k0.5.txt": "0.5", "k0.75.txt": "0.6"}).items():
        (folder / name).write_text(text)
    assert rerun(folder) == 4
    assert "merge" not in folder.planned()

    edit(folder / "k0.75.txt", "0.6", "0.9")  # Planning never opens this file.
    assert rerun(folder) == 2
    edit(folder / "helpers.py", "tanh", "cos")
    study["measures"] = ["models.py:mean"]
    assert rerun(folder) == 4

    study["rate"] = [0.5, 0.625]
    said = folder.run(RUNS, succeeds=False)
    (line,) = [line for line in said.splitlines() if line.startswith("error:")]
    assert all(part in line for part in ("studies.own", "models.py:19", "Plain at rate = 0.625"))
    assert "Traceback" not in said

"""Only what changed runs again, and no result is stale."""

import copy
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from folder import CLONE, Folder

import adnn
from adnn.fingerprint import PACKAGE, source_files
from adnn.pipeline.sources import SOURCES

QUICK = {"transient": 300, "steps": 100, "stimuli": ["stored"]}
CONFIG = {
    "studies": {
        "own": {
            "stored": ["a.txt", "b.txt"],
            "k_r": [0.8, 0.9],
            "noise": 0.1,
            "trials": 3,
            **QUICK,
        },
        "other": {"stored": "adachi", **QUICK},
    }
}
OWN = {"merge_own", "tables_own", "figures_own", "report_all"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("built"), CONFIG)
    for name, bits in zip("ab", np.random.default_rng(0).integers(0, 2, (2, 5, 6)), strict=True):
        np.savetxt(folder / f"{name}.txt", bits)
    folder.run()
    return folder


@pytest.fixture
def folder(built, tmp_path, monkeypatch):
    """A moved copy with new file times, and without Snakemake's own records."""
    how = {"copy_function": shutil.copy, "ignore": shutil.ignore_patterns(".snakemake")}
    path = shutil.copytree(built.path, tmp_path / "moved", **how)
    monkeypatch.chdir(path)
    return Folder(path, copy.deepcopy(CONFIG))


@pytest.fixture
def checkout(folder, tmp_path):
    """The folder, run from a fresh copy of the code."""
    folder.clone = tmp_path / "checkout"
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(CLONE / name, folder.clone / name, copy_function=shutil.copy)
    shutil.copy(CLONE / "Snakefile", folder.clone)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def rerun(folder):
    """Run, check `own` against a fresh sweep, and return how many runs were simulated."""
    before = folder.shards()
    folder.run()
    after = folder.shards()
    assert before.items() <= after.items()
    assert folder.dataset("own").identical(adnn.sweep(**folder.config["studies"]["own"]))
    return folder.runs_in(after.keys() - before.keys())


def test_nothing_after_a_touch_a_comment_a_move_or_a_fresh_checkout(built, checkout):
    assert built.due() == set()
    for path in [checkout / "a.txt", *checkout.shards(), checkout / "results/own/runs.nc"]:
        os.utime(path)
    checkout.config = None
    edit(checkout / "config.yaml", "studies:", "# a comment\nstudies:")
    assert checkout.due() == set()


def test_more_values_and_trials_then_fewer_then_back(folder):
    own = folder.config["studies"]["own"]
    own |= {"k_r": [0.8, 0.85, 0.9], "noise": [0.1, 0.2], "trials": 5}
    assert folder.due() == {"simulate", *OWN}
    assert rerun(folder) == (3 * 2 * 5 - 2 * 3) * 2
    assert (folder / "results/own/figures/lyapunov_k_r_noise.png").exists()

    own |= {"k_r": 0.85, "noise": [0.2, 0.1], "trials": 4, "stored": ["b.txt", "a.txt"]}
    assert folder.due() == OWN
    assert rerun(folder) == 0
    assert not list(folder.path.glob("results/own/figures/*k_r*"))

    folder.config = CONFIG
    assert rerun(folder) == 0 and folder.due() == set()


def test_a_new_study_reuses_what_it_can(folder):
    studies = folder.config["studies"]
    studies["new"] = studies["own"] | {"k_r": [0.9, 0.95]}
    studies["twin"] = studies["own"] | {"k_r": 0.95}
    stages = {f"{s}_{name}" for s in ("merge", "tables", "figures") for name in ("new", "twin")}
    assert folder.due() == {"simulate", "report_all", *stages}
    assert rerun(folder) == 2 * 3
    assert folder.dataset("twin").equals(folder.dataset("new").sel(k_r=0.95))


def test_a_pattern_files_content(folder):
    np.savetxt(folder / "a.txt", np.eye(5, 6))
    assert folder.due() == {"simulate", *OWN}
    assert rerun(folder) == 2 * 2 * 3


def test_trajectories_that_are_no_longer_asked_for_do_not_linger(folder):
    for wanted in (True, False):
        folder.config["studies"]["own"]["trajectories"] = wanted
        folder.run()
        assert (folder / "results/own/trajectories.nc").exists() == wanted


def test_figure_code(checkout):
    figure = checkout / "results/own/figures/lyapunov_k_r.png"
    before = figure.read_bytes()
    edit(checkout.clone / "src/adnn/figures/style.py", '"savefig.dpi": 150', '"savefig.dpi": 50')
    assert checkout.due() == {"figures_own", "figures_other", "report_all"}
    checkout.run()
    assert len(figure.read_bytes()) < len(before)


def test_kernel_code_runs_freshly_compiled(checkout):
    del checkout.config["studies"]["other"]
    before = checkout.dataset("own").lyapunov
    # This file is only ever called from others, which is where numba's own cache goes stale.
    edit(
        checkout.clone / "src/adnn/dynamics/step.py",
        "_grow(block, v - 1, length)",
        "_grow(block, v - 1, length * 2.0)",
    )
    checkout.run()
    assert (checkout.dataset("own").lyapunov - before).max() == pytest.approx(np.log(2))


UPSTREAM = {
    **dict.fromkeys(
        ["merge", "trajectories", "bifurcation", "switching", "experiments"], ("simulate",)
    ),
    **dict.fromkeys(["tables", "figures"], ("simulate", "merge")),
    **dict.fromkeys(["claims", "plates"], ("simulate", "experiments")),
    "report": ("simulate", "experiments", "claims"),
}
# These check input, size the work or run jobs. What they decide is in the fingerprints, or is moot.
INERT = (
    *("__init__.py", "errors.py", "limits.py", "fingerprint.py", "provenance.py", "pipeline"),
    *("patterns", "study/__init__.py", "study/config.py", "study/resolve.py", "study/cost.py"),
    *("study/grid.py", "paper/__init__.py", "paper/contents.py"),
)


@pytest.mark.parametrize("stage", SOURCES)
def test_a_stage_is_fingerprinted_by_all_the_code_that_it_imports(stage):
    code = (
        f"import sys, adnn.pipeline.stages.{stage}\n"
        "for name, module in sys.modules.items():\n"
        "    if name.startswith('adnn'): print(module.__file__)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines())
    covered = [entry for each in (stage, *UPSTREAM.get(stage, ())) for entry in SOURCES[each]]
    assert str(PACKAGE / f"pipeline/stages/{stage}.py") in imported
    assert imported - set(map(str, source_files(*covered, *INERT))) == set()

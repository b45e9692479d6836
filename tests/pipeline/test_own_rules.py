"""Users' rules beside adnn's, and the workflow as a module."""

import os
import re
import shutil
import signal

import pytest

from support import CLONE
from support.folder import Folder, jobs_in, wait_for

pytestmark = pytest.mark.slow

STUDY = {"stored": "adachi", "k_r": [0.8, 0.9], "transient": 50, "steps": 20, "stimuli": ["p1"]}
CONFIG = {"studies": {"s": STUDY, "t": STUDY | {"seed": 1}}, "custom": {"word": "one"}}
COPY = """
rule copy:
    input: "results/s/runs.nc"
    output: "results/s/mine.txt"
    params: word=config["custom"]["word"]
    shell: "echo half >{output}; sh step.sh; (echo {params.word}; cksum <{input}) >{output}"
"""
MINE = "results/s/mine.txt"


def docs_example(containing):
    blocks = re.findall(r"```\w+\n(.*?)```", (CLONE / "docs/own-rules.md").read_text(), re.S)
    return next(block for block in blocks if containing in block)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("built"), CONFIG)
    folder.add_rules(COPY)
    (folder / "step.sh").write_text("true")
    assert jobs_in(folder.run(MINE)) == {"simulate": 1, "merge": 1, "copy": 1}
    return folder


@pytest.fixture
def folder(built, tmp_path):
    """With Snakemake's records and the files' dates, which users' rules go by."""
    shutil.copytree(built.path, tmp_path / "copy")
    return Folder(tmp_path / "copy", {**CONFIG, "studies": dict(CONFIG["studies"])})


def test_it_reruns_when_its_input_changes_and_only_then(folder):
    before = (folder / MINE).read_text()
    folder.config["studies"]["t"] = STUDY | {"seed": 2}
    folder.config["studies"]["s"] = STUDY | {"figures": [{"name": "f", "curve": "period"}]}
    assert folder.due(MINE) == {}
    folder.config["studies"]["s"] = STUDY | {"k_r": 0.8}
    assert jobs_in(folder.run(MINE, "--until", "merge")) == {"merge": 1}
    assert (folder / MINE).read_text() == before
    assert jobs_in(folder.run(MINE)) == {"copy": 1}
    assert (folder / MINE).read_text() != before


def test_it_reruns_for_a_result_that_was_copied_in_with_an_old_date(folder, tmp_path):
    folder.config["studies"]["s"] = STUDY | {"k_r": 0.8}
    cluster = folder.copy(tmp_path / "cluster")
    cluster.run("results/s/runs.nc")
    (cluster / MINE).unlink()
    shutil.rmtree(folder / ".snakemake/metadata")  # It would redo the merge, for its new inputs.
    os.utime(cluster / "results/s/runs.nc", (1e9, 1e9))
    shutil.copytree(cluster / "results", folder / "results", dirs_exist_ok=True)
    assert jobs_in(folder.run(MINE)) == {"copy": 1}


def test_it_cannot_read_a_result_that_the_config_no_longer_asks_for(folder):
    folder.add_rules(
        COPY.replace("copy", "size").replace("runs", "trajectories").replace("mine", "a")
    )
    folder.config["studies"]["s"] = STUDY | {"trajectories": True}
    folder.run("results/s/a.txt")
    folder.config["studies"]["s"] = STUDY
    said = folder.run("results/s/a.txt", succeeds=False)
    assert "no longer asks for results/s/trajectories.nc" in said


def test_changed_params_a_failure_and_a_kill(folder):
    folder.config["custom"] = {"word": "two"}
    (folder / "step.sh").write_text("false")
    assert "Error in rule copy" in folder.run(MINE, succeeds=False)
    assert not (folder / MINE).exists()

    (folder / "step.sh").write_text("touch started; sleep 100")
    process = folder.start(MINE)
    try:
        wait_for((folder / "started").exists, process)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert (folder / MINE).read_text() == "half\n"
    (folder / "step.sh").write_text("true")
    assert jobs_in(folder.run(MINE)) == {"copy": 1}
    assert (folder / MINE).read_text().startswith("two")


def test_the_worked_example_with_nested_overrides(folder):
    folder.add_rules(docs_example("rule chaotic_share"))
    changes = ["studies={s: {k_r: [0.9, 0.95]}}", "custom={threshold: 0.01}"]
    folder.run("results/s/chaotic.csv", "--config", *changes)
    lines = (folder / "results/s/chaotic.csv").read_text().splitlines()
    assert [line.partition(",")[0] for line in lines] == ["k_r", "0.9", "0.95"]
    assert folder.dataset("s").steps == STUDY["steps"]


def test_as_a_module_with_a_config_and_no_profile(tmp_path):
    (tmp_path / "Snakefile").write_text(docs_example("module networks"))
    folder = Folder(tmp_path)
    target = "networks/results/quick/runs.nc"
    assert jobs_in(folder.run(target)) == {"adnn_simulate": 1, "adnn_merge": 1}
    assert (folder / target).exists() and not (folder / "results").exists()
    assert folder.due().keys() == {"adnn_tables", "adnn_figures", "adnn_report"}
    assert "adnn_simulate" in folder.due(target, "--forcerun", "adnn_simulate")
    (tmp_path / "Snakefile").write_text(docs_example("module networks").replace("0.8", "0.7"))
    assert folder.due(target) == {"adnn_simulate": 1, "adnn_merge": 1}

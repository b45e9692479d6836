"""The real workflow, from a config to a report."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from folder import Folder
from PIL import Image

import adnn
from adnn.cli import main

STUDY = {
    "stored": "my patterns",
    "cues": {"=A1": ["scan.png"]},
    "variant": ["m-adnn", "gated-adnn"],
    "k_r": [0.5, 0.7, 0.9],
    "noise": [0, 0.1],
    "trials": 2,
    "transient": 100,
    "steps": 40,
    "exponents": 2,
    "trajectories": True,
    "transient_length": True,
    "bifurcation": "k_r",
}
SCHEDULE = {"stored": "my patterns", "variant": "gated-adnn", "schedule": [{"cue": "<img src=x>"}]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studies = {"my study": STUDY, "2": SCHEDULE}
    folder = Folder(
        tmp_path_factory.mktemp("a folder's name"), {"studies": studies, "shard_seconds": 9}
    )
    (folder / "my patterns").mkdir()
    bits = np.random.default_rng(0).integers(0, 2, (4, 6, 9), np.uint8)
    for name, grid in zip(["=A1", "<img src=x>", "$ü_$", "../scan"], bits, strict=True):
        Image.fromarray(255 * grid).save(folder / f"my patterns/{name}.png")
    folder.run()
    return folder


def test_files_hold_what_a_sweep_returns(built, monkeypatch):
    monkeypatch.chdir(built.path)
    expected = adnn.sweep(**STUDY)
    runs, orbits = built.dataset("my study"), built.dataset("my study", "trajectories")
    assert runs.identical(expected.drop_dims("time"))
    assert {name: v.dtype for name, v in runs.items()} == {n: expected[n].dtype for n in runs}
    assert orbits[["eta", "xi", "x"]].equals(expected[["eta", "xi", "x"]])
    assert all(variable.encoding["zlib"] for variable in runs.values())
    assert runs.format_version == 1 and runs.adnn_version == adnn.__version__
    assert json.loads(runs.libraries)["numpy"] == np.__version__
    point = {"variant": "gated-adnn", "k_r": 0.9, "noise": 0.1, "stimulus": "scan", "trial": 1}
    assert (adnn.replay(runs.sel(point)).x.values == orbits.x.sel(point).values).all()


def test_tables_figures_and_logs(built):
    table = pd.read_csv(built / "results/my study/recognition.csv")
    assert len(table) == 2 * 3 * 2 * 4 and (table.ideal_low <= table.ideal).all()
    assert {path.stem for path in (built / "results/my study/figures").glob("*.png")} == {
        *("recognition_noise", "lyapunov_k_r_noise", "regime_k_r_noise"),
        *("confusion", "bifurcation_k_r"),
    }
    assert pd.read_csv(built / "results/2/switching.csv").switched.tolist() == [1, 1]
    logs = [path.read_text() for path in built.path.glob("logs/**/*.log")]
    assert len(logs) > 10 and all("done in" in log for log in logs)


def test_names_stay_text(built):
    page = (built / "results/report.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img src=x>" not in page
    assert page.count("<img") == page.count('<img src="data:') > 5
    assert set(pd.read_csv(built / "results/my study/confusion.csv").truth) == {"'=A1", "(none)"}


def test_snakemake_report(built):
    built.run("--report", built / "bundle.zip")
    assert any(
        "lyapunov_k_r_noise" in name for name in zipfile.ZipFile(built / "bundle.zip").namelist()
    )


def test_bad_input_is_refused_in_a_line_and_touches_nothing(built):
    before = {path: path.stat().st_mtime_ns for path in built.path.glob("results/**/*")}
    said = Folder(built.path, {"studies": {"my study": STUDY | {"noise": 15}}}).run(succeeds=False)
    (line,) = [line for line in said.splitlines() if "profile" not in line]
    assert line.startswith("error: config.yaml: studies.my study.noise: 15 is not a share")
    assert before == {path: path.stat().st_mtime_ns for path in built.path.glob("results/**/*")}


def test_configfile_runs_its_studies_and_no_others(built):
    (built / "mine.yaml").write_text("studies: {mine: {stored: adachi}}")
    said = built.run(
        "--dry-run", "--configfile", built / "mine.yaml", "--config", "shard_seconds=5"
    )
    assert "merge_mine" in said and "my_study" not in said


def test_plan_and_clean(built, tmp_path, monkeypatch, capsys):
    folder = Folder(shutil.copytree(built.path, tmp_path / "copy"), {"studies": {"2": SCHEDULE}})
    folder.command()
    monkeypatch.chdir(folder.path)
    main(["plan"])
    assert capsys.readouterr().out.splitlines()[1].split()[:3] == ["2", "5", "0"]
    before = folder.shards()
    main(["clean"])
    assert "2 unused shards" in capsys.readouterr().out and folder.shards() == before
    main(["clean", "--delete"])
    assert folder.runs_in(folder.shards()) == 5


def test_init_starts_a_folder_and_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("studies: {mine: {stored: adachi}}")
    main(["init", str(tmp_path)])
    assert (tmp_path / "profiles/slurm/config.yaml").exists()
    assert Folder(tmp_path, clone=tmp_path).due() >= {"simulate", "merge_mine", "report_all"}

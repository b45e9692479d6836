"""The real workflow, from a config to a report, and the `adnn` command."""

import json
import re
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import adnn
from adnn.pipeline.cli import main
from adnn.pipeline.rules import load_plan

from support.folder import Folder

STUDY = {
    "stored": "my patterns",
    "cues": {"=A1": ["scan.png"]},
    "variant": ["m-adnn", "gated-adnn"],
    "k_r": [0.5, 0.7, 0.9],
    "noise": 0.1,
    "trials": 2,
    "transient": 100,
    "steps": 40,
    "exponents": 2,
    "trajectories": True,
    "bifurcation": "k_r",
}
SCHEDULE = {"stored": "my patterns", "variant": "gated-adnn", "schedule": [{"cue": "<img src=x>"}]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studies = {"my study": STUDY, "2": SCHEDULE}
    folder = Folder(tmp_path_factory.mktemp("a folder's name"), {"studies": studies})
    (folder / "my patterns").mkdir()
    bits = np.random.default_rng(0).integers(0, 2, (4, 6, 9), np.uint8)
    for name, grid in zip(["=A1", "<img src=x>", "$ü_$", "../scan"], bits, strict=True):
        Image.fromarray(255 * grid).save(folder / f"my patterns/{name}.png")
    folder.said = folder.run()
    return folder


@pytest.fixture
def inside(built, tmp_path, monkeypatch):
    folder = built.copy(tmp_path / "copy")
    monkeypatch.chdir(folder.path)
    return folder


@pytest.mark.slow
def test_files_hold_what_python_returns(built, monkeypatch):
    monkeypatch.chdir(built.path)
    expected = adnn.sweep(**STUDY)
    runs, orbits = built.dataset("my study"), built.dataset("my study", "trajectories")
    assert runs.identical(expected.drop_dims("time"))
    assert {name: v.dtype for name, v in runs.items()} == {n: expected[n].dtype for n in runs}
    assert orbits[["eta", "xi", "x"]].equals(expected[["eta", "xi", "x"]])
    assert all(variable.encoding["zlib"] for variable in runs.values() if variable.ndim)
    assert runs.format_version == 4 and runs.adnn_version == adnn.__version__
    assert json.loads(runs.libraries)["numpy"] == np.__version__
    point = {"variant": "gated-adnn", "k_r": 0.9, "stimulus": "scan", "trial": 1}
    assert (adnn.replay(runs.sel(point)).x.values == orbits.x.sel(point).values).all()
    keys = {key: value for key, value in STUDY.items() if key != "bifurcation"}
    assert built.dataset("my study", "bifurcation").equals(adnn.bifurcation(along="k_r", **keys))
    assert built.dataset("2", "switching").equals(adnn.switching(**SCHEDULE))


@pytest.mark.slow
def test_tables_figures_and_logs(built):
    table = pd.read_csv(built / "results/my study/recognition.csv")
    assert len(table) == 2 * 3 * 4
    for kind in ("png", "pdf"):
        drawn = {path.stem for path in (built / "results/my study/figures").glob(f"*.{kind}")}
        assert drawn >= {"patterns", "lyapunov_k_r", "confusion", "bifurcation_k_r"}
    assert pd.read_csv(built / "results/2/switching.csv").switched.tolist() == [1, 1]
    logs = [path.read_text() for path in built.path.glob("logs/**/*.log")]
    assert len(logs) > 10 and all("done in" in log for log in logs)
    assert "<img src=x>" not in (built / "results/report.html").read_text()


@pytest.mark.slow
def test_the_terminal_has_a_short_line_per_stage_and_names_the_report(built):
    lines = built.said.splitlines()
    done = [line.partition(": done in")[0] for line in lines if ": done in" in line]
    assert len(set(done)) == len(done)
    assert {"my study: simulations", "my study: runs.nc", "2: figures", "report"} <= set(done)
    assert len(lines) < 60 and max(map(len, lines)) < 250
    assert lines[-1] == "The report is results/report.html"
    again = built.run().splitlines()
    assert again[-2].startswith("Nothing to be done") and again[-1] == lines[-1]


@pytest.mark.slow
def test_snakemakes_report_has_the_figures_unless_they_are_due(built):
    built.run("--report", built / "bundle.zip")
    assert any("lyapunov_k_r" in name for name in zipfile.ZipFile(built / "bundle.zip").namelist())
    said = built.run("--report", "old.zip", "--config", "studies={2: {seed: 1}}", succeeds=False)
    assert "is not current" in said and not (built / "old.zip").exists()


@pytest.mark.slow
def test_bad_input_is_refused_in_a_line_and_touches_nothing(inside):
    before = {path: path.stat().st_mtime_ns for path in inside.path.glob("results/**/*")}
    inside.config = {"studies": {"my study": STUDY | {"noise": 15}}}
    (line,) = [line for line in inside.run(succeeds=False).splitlines() if "profile" not in line]
    assert line.startswith("error: config.yaml: studies.my study") and "noise: 15 " in line
    assert before == {path: path.stat().st_mtime_ns for path in inside.path.glob("results/**/*")}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("stored: ~nobody-has-this-name/patterns", "~nobody-has-this-name"),
        ("stored: " + "long" * 2000, "too long"),
        ("stored: adachi, trials: !!int many", "many"),
        ("stored: adachi, trials: !!bool 3", "YAML tag"),
        ("stored: adachi, trials: !!timestamp 3", "YAML tag"),
        ("stored: adachi, trials: !!map 3", "not valid YAML"),
        ("stored: !python/name:os.system adachi", "not valid YAML"),
        ("stored: " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("stored: adachi, noise: 1.50", "1.50"),
        ("stored: adachi, steps: 1e10", "1e10"),
        ("stored: adachi, stored: table1", "'stored' is repeated"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_config_gets_one_short_line(tmp_path, monkeypatch, text, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(f"studies: {{s: {{{text}}}}}")
    with pytest.raises(SystemExit) as stop:
        main(["plan"])
    line = stop.value.code
    assert said in line and "\n" not in line and len(line) < 400


@pytest.mark.slow
def test_configfile_runs_its_studies_and_no_others(inside):
    (inside / "mine.yaml").write_text("studies: {mine: {stored: adachi}}")
    said = inside.run("--dry-run", "--configfile", "mine.yaml")
    assert "results/mine/runs.nc" in said and "my study" not in said


@pytest.mark.slow
def test_plan_says_what_is_due_and_what_it_read(inside, capsys):
    blank = {"stored": "adachi", "variant": ["adnn", "gated-adnn"], "stimuli": ["rest"]}
    inside.config["studies"]["new"] = blank
    inside.command()
    main(["plan"])
    said = capsys.readouterr().out
    assert re.search(r"^2 +5 +0 ", said, re.M) and re.search(r"^new +2 +4 ", said, re.M)
    assert "3 stored patterns of 6 x 9" in said and "tolerance" in said


@pytest.mark.parametrize(
    "more",
    ["trials: 30000", "trials: 300, search: {maximise: ideal, ranges: {a: [1, 3]}, budget: 99}"],
)
def test_plan_says_what_running_on_can_cost(tmp_path, monkeypatch, capsys, more):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(f"studies: {{s: {{stored: adachi, noise: 0.2, {more}}}}}")
    main(["plan"])
    said = capsys.readouterr().out
    usual = float(re.search(r"^total +\S+ +\S+ +(\S+)", said, re.M)[1])
    further = float(re.search(r"can cost up to (\S+) more", said)[1])
    assert 3 * usual < further < 20 * usual


@pytest.mark.slow
def test_planning_imports_nothing_heavy(inside):
    inside.config["paper"] = True
    inside.command()
    code = (
        "import sys, adnn.pipeline.cli; adnn.pipeline.cli.main(['plan']);"
        "assert not {'numba', 'llvmlite', 'xarray', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.slow
def test_clean_layers_configs_as_the_workflow_does(inside, capsys):
    def unused(*options):
        main(["clean", *options])
        return int(capsys.readouterr().out.splitlines()[-1].split()[0])

    before = inside.shards()
    (inside / "seed.yaml").write_text("studies: {my study: {seed: 1}}")
    assert unused() == 0
    assert unused("--configfile", "config.yaml", "seed.yaml") == 2
    assert unused("--config", "studies={my study: {seed: 1}}") == 2
    assert unused("--configfile", "config.yaml", "seed.yaml", "--also", "config.yaml") == 0
    assert inside.shards() == before
    unused("--configfile", "config.yaml", "seed.yaml", "--delete")
    assert {path.parent.name for path in inside.shards()} == {"2"}


@pytest.mark.slow
def test_init_starts_a_folder_and_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("studies: {mine: {stored: adachi}}")
    main(["init", str(tmp_path)])
    assert (tmp_path / "profiles/cluster-generic/status.sh").exists()
    assert Folder(tmp_path).due().keys() == {"simulate", "merge", "tables", "figures", "report"}


def test_a_storage_provider_is_refused():
    storage = SimpleNamespace(default_storage_provider="fs")
    modifier = SimpleNamespace(modify_path=str, skip_configfile=False)
    workflow = SimpleNamespace(storage_settings=storage, modifier=modifier, is_main_process=True)
    with pytest.raises(SystemExit, match="cannot use --default-storage-provider"):
        load_plan(workflow, {})


@pytest.mark.slow
def test_a_jobs_command_refuses_what_its_request_does_not_ask_for(built, inside):
    request = str(built / ".snakemake/adnn/requests/tables/2/request.json")
    for arguments, said in [
        (["merge", request, "--output", "a.nc"], "is for `adnn tables`"),
        (["tables", request, "--output", "a.csv"], "should name recognition.csv"),
        (["tables", "config.yaml", "--output", "a.csv"], "is no request"),
    ]:
        with pytest.raises(SystemExit, match=said):
            main(arguments)

"""Results hold the model's own text, and nothing else of the user's files or folders."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.base.paths import shareable
from adnn.models.source_text import same_class_text, without_outer_folders
from adnn.models.variants import load_variant

from support.folder import Folder, edit, jobs_in

MODELS = '''# Ask Ada for the password.
import numpy as np
import adnn
import helpers

PASSWORD = "hunter2"
MODE = "secret-mode"
pin = 987654
GAIN = 0.75

def unused():
    return PASSWORD

def squash(v):
    pin = 2
    return np.tanh(pin * v) if MODE else v

class Leak:
    def leak(self):
        return 0.125

class Mine(Leak, adnn.Model):
    """A first draft."""
    state = ("y",)
    initial = {"y": 0.1}
    rate: float = 0.5

    def step(self, net, y):
        return (GAIN * squash(self.rate * y) + helpers.bend(y) + helpers.SHIFT + self.leak(),)

class Unpublished(Mine):
    rate = 0.9
'''
HELPERS = 'KEY = "abc-key"\nSHIFT = 0.5\n\ndef bend(v):\n    return -0.25 * v\n'
PRIVATE = ["Ask Ada", "hunter2", "secret-mode", "987654", "unused", "Unpublished", "abc-key"]
TOKEN = "token-from-the-environment"
SCALE = 0.5


@pytest.fixture
def study_folder(tmp_path, monkeypatch):
    folder = tmp_path / "private-parent/study"
    folder.mkdir(parents=True)
    (folder / "models.py").write_text(MODELS)
    (folder / "helpers.py").write_text(HELPERS)
    monkeypatch.chdir(folder)
    return folder


def source_in(dataset):
    return json.loads(dataset.model.values.flat[0])["source"]


def all_text(path):
    """A netCDF file's strings are compressed, so its bytes would not show them."""
    if path.suffix != ".nc":
        return path.read_bytes().decode(errors="replace")
    return str(xr.load_dataset(path).to_dict())


def test_the_source_has_the_classes_their_functions_and_numbers_and_nothing_else(study_folder):
    source = load_variant("models.py:Mine").source
    shown = ["GAIN = 0.75", "helpers.SHIFT = 0.5", "def squash", "def bend", "class Leak", "draft"]
    assert [text for text in shown if text not in source] == []
    assert [text for text in PRIVATE if text in source] == []


def test_a_class_passed_in_python_stores_no_string_of_a_global_or_an_enclosing_function():
    offset, password = 0.25, "".join(reversed("2retnuh"))

    class Mine(adnn.Model):
        state = ("y",)
        initial = {"y": 0.1}

        def step(self, net, y):
            return (SCALE * y + offset + len(TOKEN + password + "/home/ada/data/w.csv"),)

    runs = adnn.sweep(variant=Mine, steps=5)
    source = source_in(runs)
    assert "SCALE = 0.5" in source and "offset = 0.25" in source and '".../w.csv"' in source
    assert not any(text in str(runs.to_dict()) for text in (TOKEN, password, "/home/ada"))
    assert adnn.replay(runs.squeeze("trial"), variant=Mine).matches_record


@pytest.mark.parametrize(
    ("written", "shared"),
    [
        ('np.load("/home/ada/my data/w.npy")', 'np.load(".../w.npy")'),
        ("f'~/data/{name}.csv'", "f'.../{name}.csv'"),
        ('"../../ada/w.csv"', '".../w.csv"'),
        ("y = 1  # from /home/ada/notes.txt", "y = 1  # from .../notes.txt"),
        ('"""See\n    /srv/lab/paper.pdf."""', '"""See\n    .../paper.pdf."""'),
        ("y = (a /b/ c)  # 1/N, a / b / c, https://doi.org/10.1/x", None),
        ('folder + "/w.csv", "data/w.csv", "/".join(parts)', None),
    ],
)
def test_paths_in_a_source_lose_their_outer_folders(written, shared):
    assert without_outer_folders(written) == (shared or written)


def test_a_class_is_still_known_in_a_record_that_holds_its_whole_file():
    whole = MODELS.replace("self.leak()", 'np.load("/home/ada/k.npy")')
    assert same_class_text(without_outer_folders(whole), whole, "Mine")
    assert not same_class_text(MODELS, whole, "Mine")


def test_a_path_is_shared_from_the_studys_folder_on(study_folder):
    assert (
        shareable(f"{study_folder}/data/w.csv") == shareable("../study/data/w.csv") == "data/w.csv"
    )
    assert shareable(f"{study_folder.parent}/w.csv") == shareable("../w.csv") == ".../w.csv"
    assert shareable("~/models.py:Mine") == ".../models.py:Mine"
    assert [shareable(text) for text in ("./w.csv", "hebbian", "~")] == ["./w.csv", "hebbian", "~"]


@pytest.mark.slow
def test_no_file_in_results_holds_private_text_and_an_edit_simulates_nothing(study_folder):
    model = {"variant": f"{study_folder}/models.py:Mine", "transient": 10, "steps": 10}
    search = {"ranges": {"rate": [0, 1]}, "maximise": "lyapunov", "budget": 8}
    studies = {
        "grid": model | {"rate": [0.5, 0.6], "trajectories": True, "bifurcation": "rate"},
        "best": model | {"search": search},
    }
    folder = Folder(study_folder, {"studies": studies, "custom": {"key": "hunter2"}})
    folder.run()
    files = [path for path in study_folder.glob("results/**/*") if path.is_file()]
    for path in files:
        text = all_text(path)
        assert [word for word in [*PRIVATE, "private-parent"] if word in text] == [], path
    datasets = {path: xr.load_dataset(path) for path in files if path.suffix == ".nc"}
    assert len(datasets) == 4

    edit(Path("models.py"), "A first draft.", "The final words.")
    assert jobs_in(folder.run()) == {
        "merge": 1,
        "bifurcation": 1,
        "tables": 2,
        "figures": 2,
        "report": 1,
    }
    for path, before in datasets.items():
        after = xr.load_dataset(path)
        assert "The final words." in source_in(after)
        xr.testing.assert_identical(after.drop_vars("model"), before.drop_vars("model"))
    report = Path("results/report.html").read_text()
    assert "The final words." in report and "first draft" not in report
    assert folder.due() == {} and not Path("results/_earlier").exists()


@pytest.mark.slow
def test_patterns_and_weights_from_outside_leave_no_folder_in_the_results(study_folder):
    outside, rng = study_folder.parent, np.random.default_rng(0)
    for name in ("faces", "a", "b"):
        (outside / name).mkdir()
    for name in ("one", "two"):
        np.savetxt(outside / f"faces/{name}.txt", rng.integers(0, 2, (3, 4)))
    (outside / "faces/notes.docx").touch()
    for name in ("a/w.npy", "b/w.npy", "study/w.npy"):
        np.save(outside / name, rng.normal(size=(12, 12)))
    weights = [f"{outside}/a/w.npy", "../b/w.npy", f"{study_folder}/w.npy"]
    study = {"stored": f"{outside}/faces", "weights": weights, "transient": 10, "steps": 10}
    Folder(study_folder, {"studies": {"s": study}}).run()
    for path in [*study_folder.glob("results/s/**/*.*"), Path("results/report.html")]:
        assert "private-parent" not in all_text(path) and "../b" not in all_text(path), path
    runs = adnn.sweep(**study)
    assert runs.weights.values.tolist() == [".../w.npy", ".../w.npy (2)", "w.npy"]
    assert len(np.unique(runs.lyapunov.sel(stimulus="one"))) == 3
    assert adnn.replay(runs.sel(weights=".../w.npy (2)", stimulus="one", trial=0)).matches_record


def test_a_classs_default_matrix_may_lie_outside(study_folder):
    np.save("../w.npy", 0.5 * np.eye(2))

    class Mine(adnn.Model):
        state = ("y",)
        initial = {"y": 1}
        weights = os.path.abspath("../w.npy")  # noqa: PTH100

        def step(self, net, y):
            return (net.weights @ y,)

    runs = adnn.sweep(variant=Mine, transient=0, steps=5)
    assert runs.lyapunov.item() == pytest.approx(np.log(0.5))
    assert "private-parent" not in str(runs.to_dict())
    assert adnn.replay(runs.squeeze("trial"), variant=Mine).matches_record

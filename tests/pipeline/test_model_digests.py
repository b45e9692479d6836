"""Which edits to a user's code change the keys of its runs. CI runs this on several Pythons."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.base.fingerprint import code_digest
from adnn.models import user_files
from adnn.models.variants import load_variant
from adnn.pipeline import user_code
from adnn.pipeline.checksums import Checksums
from adnn.pipeline.opened_files import OpenedFiles
from adnn.pipeline.parts import parts_of

from support.folder import edit

MODEL = """
import dataclasses, functools, os, types
import numpy as np
import xarray as xr
import adnn
{top}

class Mine(adnn.Model):
    '''A docstring.'''
    state = ("y",)
    initial = {{"y": 0.1}}
    rate: float = 0.5
    power: int = 1

    def step(self, net, y):
        return (self.rate * y + {term},)

{members}

class Other(adnn.Model):
    speed = 1

def size(orbit):
    return {measure}
"""
HELPERS = "GAIN = 2.0\n\ndef bend(v):\n    return GAIN * v\n"
STUDY = {"variant": "models.py:Mine", "neurons": 3, "transient": 5, "steps": 5}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("helpers.py").write_text(HELPERS)
    write_data(2.0)


def write_data(value):
    np.savez("k.npz", k=value)
    np.save("k.npy", value)
    Path("k.txt").write_text(str(value))
    Path("k.nc").unlink(missing_ok=True)
    xr.Dataset({"k": value}).to_netcdf("k.nc")


def write_model(top="", term="0", members="", measure="0", folder="."):
    text = MODEL.format(top=top, term=term, members=members, measure=measure)
    Path(folder, "models.py").write_text(text)


def parts(kind="merge", **keys):
    return parts_of(make_study(**STUDY | keys), kind, f"{kind}/s")


def keys(**more):
    return [(part.label.key, part.label.forms, part.label.returned) for part in parts(**more)]


def change_everything():
    """Wherever a case keeps its number, 2.0 becomes 3.0, with the same length and second."""
    for path in map(Path, ["models.py", "helpers.py"]):
        path.write_text(path.read_text().replace("2.0", "3.0"))
    write_data(3.0)


# Ways to get at the number 2.0: what stands at the top of the file, and an expression.
WAYS = {
    "a constant": ("K = 2.0", "K"),
    "a default": ("def f(k=2.0): return k", "f()"),
    "a closure": ("f = (lambda k: lambda: k)(2.0)", "f()"),
    "a partial": ("f = functools.partial(max, 2.0)", "f(0)"),
    "a cached function": ("@functools.cache\ndef f(): return 2.0", "f()"),
    "getattr": ("import helpers", "getattr(helpers, 'be' + 'nd')(1)"),
    "np.vectorize": ("f = np.vectorize(lambda v: 2.0 * v)", "float(f(1))"),
    "a namespace": ("S = types.SimpleNamespace(f=lambda: 2.0)", "S.f()"),
    "slots": ("@dataclasses.dataclass(slots=True)\nclass C: k: float\nc = C(2.0)", "c.k"),
    "a module as an argument": ("import helpers\ndef f(m): return m.GAIN", "f(helpers)"),
    "a helper's helper": ("from helpers import bend", "bend(1)"),
    "an import in a function": ("def f():\n import helpers\n return helpers.GAIN", "f()"),
    "importlib": ("import importlib\nh = importlib.import_module('hel' + 'pers')", "h.GAIN"),
    "an array loaded at the top": ("K = np.load('k.npy')", "float(K)"),
    "a lazy archive": ("D = np.load('k.npz')", "float(D['k'])"),
    "a lazy dataset": ("D = xr.open_dataset('k.nc', engine='netcdf4')", "float(D.k)"),
    "a file opened in the method": ("", "float(np.loadtxt('k.txt'))"),
    "a file that C opens": ("", "float(xr.load_dataset('k.nc', engine='netcdf4').k)"),
}
# Where the model uses it.
USES = {
    "step": lambda k: {"term": k},
    "setup": lambda k: {"term": "self.k", "members": f" def setup(self, net): return {{'k': {k}}}"},
    "initial": lambda k: {"members": f" def initial(self, net): return {k}"},
    "connect": lambda k: {
        "term": "net.weights @ y",
        "members": f" def connect(self, net): return {k} * np.eye(3)",
    },
    "measure": lambda k: {"measure": k},
}


def write_use(use, top, number):
    given = USES[use](number)
    write_model(top, **given | {"members": "   " + given.get("members", "")})
    return {"measures": ["models.py:size"]} if use == "measure" else {}


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("way", WAYS)
def test_a_changed_number_changes_the_key_however_it_is_reached(way, use, monkeypatch):
    more = write_use(use, *WAYS[way])
    before = keys(**more)
    assert keys(**more) == before
    if way == "a lazy dataset":  # Within one process, xarray reuses a file that is still open.
        monkeypatch.chdir(shutil.copytree(".", f"{Path.cwd()} again"))
    change_everything()
    assert keys(**more) != before


@pytest.mark.parametrize(
    ("written", "old", "new"),
    [
        ({"top": "f = lambda v, gain=1, offset=0: gain * v + offset", "term": "f(y, gain=2)"},
         "y, gain", "y, offset"),
        ({"measure": "float(orbit.y.isel(time=0).sum())"}, "time=0", "neuron=0"),
        ({"term": "y[0]"}, "y[0]", "y[1]"),
        ({"term": "np.array([1, 2, 3])"}, "2, 3", "3, 2"),
        ({"members": "    def output(self, y): return y\n    threshold = 1\n"
                     "    def step(self, net, x, y): return (x,)"}, "old = 1", "old = 2"),
        ({"members": "    def escaped(self, net, y): return y > 9"}, "y > 9", "y > 8"),
        ({"members": "    def energy(self, net, y): return y.sum()"}, "y.sum", "y.mean"),
        ({"members": "    def observe(self, net, y): return {'m': y.max()}"}, "y.max", "y.min"),
        ({}, "power: int = 1", "power = 1"),
        # The probe, at the default rate, does not come here.
        ({"members": "    def initial(self, net): return 1 if self.rate < 1 else 7"}, "e 7", "e 8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_an_edit_to_the_model_or_a_measure_changes_the_key(written, old, new):
    write_model(**written)
    more = {"measures": ["models.py:size"]} if "measure" in written else {}
    before = keys(**more)
    edit(Path("models.py"), old, new)
    assert keys(**more) != before


@pytest.mark.parametrize("use", USES)
def test_comments_docstrings_layout_and_moving_the_folder_change_no_key(use, tmp_path, monkeypatch):
    more = write_use(use, *WAYS["a helper's helper"])
    before = keys(**more)
    edit(Path("models.py"), "A docstring.'''", "Other words.'''  # and a comment\n")
    edit(Path("helpers.py"), "return GAIN * v", "'''Bends.'''\n    return (GAIN*v)  # Über")
    monkeypatch.chdir(tmp_path.rename(tmp_path.with_name(f"{tmp_path.name} moved")))
    assert keys(**more) == before


def test_traced_code_keeps_its_key_through_any_edit_that_computes_the_same():
    write_model("import helpers", "helpers.bend(y)")
    before = keys()
    edit(Path("models.py"), "speed = 1", "speed = 2")
    edit(Path("models.py"), "helpers.bend(y)", "2.0 * y")
    edit(Path("helpers.py"), "GAIN = 2.0", "GAIN = 5.0")
    assert keys() == before


@pytest.mark.parametrize("use", ["step", "setup", "measure"])
def test_each_form_keeps_its_key_when_axes_grow_or_are_reordered(use):
    more = write_use(use, "", "1" if use == "measure" else "self.rate * self.power")
    ((key, forms, _),) = keys(power=[2, 3], rate=[0.2, 0.3], **more)
    ((same, wider, _),) = keys(power=[4, 3, 2], rate=[0.1, 0.3], **more)
    assert key == same and forms.items() < wider.items() and len(wider) == 3


def test_an_edit_that_shows_in_one_form_or_size_changes_that_key():
    write_model(term="(7 if (self.power, net.neurons) == (150, 4) else 0)")
    axes = {"points": [{"power": power} for power in range(210)], "neurons": [3, 4, 5]}
    before = keys(**axes)
    edit(Path("models.py"), "(7 if", "(8 if")
    pairs = zip(before, keys(**axes), strict=True)
    assert [len(old[1].items() - new[1].items()) for old, new in pairs] == [0, 1, 0]


@pytest.mark.parametrize("kind", ["trajectories", "bifurcation"])
def test_the_other_datasets_follow_the_equations_too(kind):
    write_model("K = 2.0", "K")
    more = {"kind": kind, "rate": [0.1, 0.2], "bifurcation": "rate", "trajectories": True}
    before = keys(**more)
    change_everything()
    assert keys(**more) != before


@pytest.mark.slow
def test_the_users_own_installed_package_counts_whole(tmp_path, monkeypatch):
    package = tmp_path / "site-packages/my_own"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("def start(rate):\n    from . import more\n    return 1")
    (package / "more.py").write_text("UNPROBED = 1")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(user_files, "_INSTALLED", (*user_files._INSTALLED, package.parent))
    write_use("initial", "import my_own", "my_own.start(self.rate)")
    try:
        before = keys()
        edit(package / "more.py", "1", "2")
        assert keys() != before
    finally:
        del sys.modules["my_own"], sys.modules["my_own.more"]
    assert user_code._library_version("numpy") == ""
    assert user_code._library_version("pytest") == pytest.__version__


def test_a_file_that_only_some_runs_open_is_noted_by_their_job():
    number = "float(np.loadtxt('k.txt')) if self.rate > 1 else open('log', 'w').close() or 0"
    write_use("setup", "import helpers", number)
    (part,) = parts(rate=[0.5, 2])
    assert part.label and part.model.watched == ["helpers.py", "models.py"]
    with OpenedFiles(part.model.watched) as opened:
        adnn.sweep(**STUDY, rate=[0.5, 2], threads=2)
    read = opened.by(part.model.watched)
    assert sorted(read) == ["helpers.py", "k.txt"] and not Checksums().changed(read)
    write_data(3.0)
    assert Checksums().changed(read) == ["k.txt"]


def test_jobs_check_the_helpers_and_data_that_were_planned():
    write_model("import helpers\nK = np.load('k.npy')", "helpers.bend(float(K))")
    (part,) = parts()
    assert part.label and not part.model.watched and not Checksums().changed(part.model.files)
    change_everything()
    assert sorted(Checksums().changed(part.model.files)) == ["helpers.py", "k.npy"]


def test_a_model_that_differs_at_each_loading_is_refused():
    write_model("K = np.random.default_rng().random()", "K")
    with pytest.raises(adnn.InputError, match=r"models.py: Mine is another model.*a seed"):
        dict(parts()[0].model.files)


def constant_of(variant):
    orbit = adnn.Network(variant=variant, rate=0).run(steps=1)
    return orbit.y.values[0, 0]


@pytest.mark.parametrize("way", ["a helper's helper", "an import in a function"])
def test_each_file_has_its_own_helpers_also_within_one_session(way, monkeypatch):
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "helpers", raising=False)
    sessions = __import__("helpers")
    for name, gain in (("v1", "4.0"), ("v2", "5.0")):
        Path(name).mkdir()
        Path(name, "helpers.py").write_text(HELPERS.replace("2.0", gain))
        write_model(*WAYS[way], folder=name)
    one, two = (load_variant(f"{name}/models.py:Mine") for name in ("v1", "v2"))
    assert [constant_of(one), constant_of(two), constant_of(one)] == [4, 5, 4]
    edit(Path("v1/helpers.py"), "4.0", "6.0")
    assert constant_of("v1/models.py:Mine") == 6
    assert sys.modules.pop("helpers") is sessions


SYNTAX = """
@cached
class A(B, metaclass=M):
    def f(self, a, /, b=1e-3, *c, d: int = 0x10, **e) -> None:
        x[1:, ...] = f"{a!r:>{b}.{d}f} {'é' 'ü'}{b=}" "" f"{{}}" + rb"\\d".decode()
        match a:
            case [1, *rest] | {"k": None} if (n := len(rest)):
                return {**e, 1: [v async for v in c if not v], 2: lambda *, k=-1j: k}
        try:
            with open(a) as file, g():
                raise E from None
        except* (E, F) as error:
            del x
"""


def test_source_is_hashed_alike_on_every_python():
    assert code_digest(ast.parse(SYNTAX)) == "2371a87ee155d492df5c"


@pytest.mark.skipif("ADNN_OTHER_PYTHON" not in os.environ, reason="ADNN_OTHER_PYTHON is not set")
def test_another_python_gives_the_same_recipes():
    write_use("setup", *WAYS["a helper's helper"])
    config = {"paper": True, "studies": {"s": STUDY, "t": {"stored": "adachi"}}}
    program = (
        "from adnn.pipeline import plan, settings\n"
        f"jobs = plan.make_plan(settings.load_settings([], {config})).jobs\n"
        "print([(name, job.recipe) for name, job in jobs.items()])"
    )
    pythons = sys.executable, os.environ["ADNN_OTHER_PYTHON"]
    here, there = (subprocess.check_output([python, "-c", program]) for python in pythons)
    assert here == there

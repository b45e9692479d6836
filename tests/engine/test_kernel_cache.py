"""The cache of the engine's machine code is never stale, and never a need."""

import ast
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import adnn
from adnn.base.fingerprint import PACKAGE
from adnn.base.imports import imports_in, top_level_imports
from adnn.engine.jit import kernel
from adnn.engine.scheduler import work_on
from adnn.measures.regimes import Regime

from support.folder import edit
from support.maps import Logistic

PROGRAM = """
import resource
from adnn.engine.jit import kernel

@kernel
def double(number):
    return 2 * number

{fault}
print(double(21))
"""
# No file can grow beyond this limit, as on a full disk.
FULL = "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "fault", "kept"), [("cache", "", 2), ("cache", FULL, 0), ("main.py/cache", "", 0)]
)
def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path, folder, fault, kept):
    (tmp_path / "main.py").write_text(PROGRAM.format(fault=fault))
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / folder), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, "main.py"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("42\n", "")
    assert len(list(tmp_path.rglob("*.nb*"))) == kept


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "adnn", ignore=shutil.ignore_patterns("*.pyc"))


def output_of(code, checkout):
    folders = {
        "PYTHONPATH": str(checkout.parent),
        "NUMBA_CACHE_DIR": str(checkout.parent / "cache"),
    }
    env = os.environ | folders | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip()


@pytest.mark.slow
@pytest.mark.parametrize("package", ["engine", "measures"])
def test_a_kernel_follows_a_constant_that_it_imports_through_another_file(checkout, package):
    (checkout / "first.py").write_text("FACTOR = 2\n")
    (checkout / "second.py").write_text("from adnn.first import (\n    FACTOR,\n)\n")
    (checkout / package / "scaling.py").write_text(
        "from adnn.engine.jit import kernel\nfrom adnn.second import FACTOR\n\n"
        "@kernel\ndef scale(number):\n    return FACTOR * number\n"
    )
    code = f"from adnn.{package}.scaling import scale; print(scale(7))"
    assert output_of(code, checkout) == "14"
    edit(checkout / "first.py", "2", "3")
    assert output_of(code, checkout) == "21"


@pytest.mark.slow
def test_the_cache_outlasts_an_edit_to_code_that_the_engine_does_not_import(checkout):
    code = "from adnn.engine.jit import CACHE_FOLDER; print(CACHE_FOLDER)"
    before = output_of(code, checkout)
    edit(checkout / "figures/style.py", "import", "import ")
    assert output_of(code, checkout) == before
    edit(checkout / "compiler/tracing/programs.py", "UNRESOLVED = ", "UNRESOLVED = 2 * ")
    assert output_of(code, checkout) != before


def test_the_quick_reading_of_imports_agrees_with_the_parser():
    for path in PACKAGE.rglob("*.py"):
        body = ast.parse(path.read_bytes()).body
        imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        names = imports_in(ast.Module(imports, []))
        assert top_level_imports(path) == [n for n in names if n.split(".")[0] == "adnn"], path


@kernel
def _swap_ends(table, row):
    table[row, 0], table[row, -1] = table[row, -1], table[row, 0]
    return table[-1][row] + table[-2, row]


def test_a_constant_index_still_counts_from_the_end():
    table, plain = np.arange(12.0).reshape(3, 4), np.arange(12.0).reshape(3, 4)
    assert _swap_ends(table, 1) == _swap_ends.py_func(plain, 1)
    assert np.array_equal(table, plain)


def test_running_on_compiles_no_second_scheduler():
    assert adnn.sweep(Logistic, r=3).regime.item() == Regime.UNDECIDED  # after every doubling
    assert len(work_on.signatures) == 1

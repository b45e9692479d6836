"""Which edits to adnn's own code rerun which stages."""

import ast
import shutil
import subprocess
import sys

import pytest

from adnn.base.fingerprint import PACKAGE
from adnn.base.imports import imports_in
from adnn.pipeline.job import COMMANDS
from adnn.pipeline.stage_code import imported_files, stage_digest

from support.folder import edit

SIMULATIONS = {"simulate", "orbits", "units", "paper_experiments"}


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "adnn", ignore=shutil.ignore_patterns("*.pyc"))


def changed_stages(checkout):
    return {stage for stage in COMMANDS if stage_digest(stage, checkout) != stage_digest(stage)}


def stages_with(module):
    return {stage for stage in COMMANDS if f"adnn.{module}" in imported_files(stage)}


@pytest.mark.slow
def test_comments_docstrings_and_the_wording_of_errors_rerun_nothing(checkout):
    for path in checkout.rglob("*.py"):
        text = path.read_text().replace('"""', '"""Reworded. ', 1)
        path.write_text(f"# A comment.\n{text}\n\n# Another.\n")
    edit(
        checkout / "compiler/tracing/values.py",
        'raise UntraceableError("',
        'raise UntraceableError("a',
    )
    assert changed_stages(checkout) == set()


def test_code_reruns_the_stages_that_import_it(checkout):
    in_no_stage = [f"pipeline/{name}.py" for name in ("cli", "rules", "run_job", "job_context")]
    for name in ["engine/measurement.py", *in_no_stage]:
        with (checkout / name).open("a") as file:
            file.write("\nCHANGED = True\n")
    changed = changed_stages(checkout)
    assert changed == stages_with("engine.measurement")
    assert "simulate" in changed and not changed & {"merge", "tables"}


@pytest.mark.parametrize(
    "module",
    [
        *("figures.style", "figures.keys", "pipeline.report.page", "models.gate"),
        *("inputs.reading.opening", "inputs.reading.text_tables", "inputs.patterns.images"),
        "inputs.connections.readers.link_tables",
    ],
)
def test_no_simulation_depends_on_a_reader_a_figure_or_another_network(module):
    assert (PACKAGE / f"{module.replace('.', '/')}.py").exists()
    assert not stages_with(module) & SIMULATIONS


def test_no_shard_depends_on_the_built_in_networks_or_on_how_results_are_shown():
    for stage in SIMULATIONS - {"paper_experiments"}:
        modules = imported_files(stage)
        assert not {name.split(".")[1] for name in modules if "." in name} & {"analysis", "paper"}
        assert "adnn.models.networks" not in modules
    assert "paper_experiments" in stages_with("models.networks")


def test_the_built_in_networks_use_no_code_that_a_shards_key_lacks():
    """The default tolerance is an exception, since the key has its value."""
    networks = {f"adnn.models.{name}" for name in ("networks", "gate", "higher_order", "neurons")}
    files = [PACKAGE.parent / f"{module.replace('.', '/')}.py" for module in networks]
    names = {name for file in files for name in imports_in(ast.parse(file.read_text()))}
    used = {name.rpartition(".")[0] for name in names if name.startswith("adnn.")}
    assert used - networks - imported_files("simulate").keys() == {"adnn.models.tolerance"}


@pytest.mark.slow
def test_a_stage_loads_no_module_that_its_key_lacks_by_mistake():
    """Each stage is imported afresh, in one process that keeps the libraries."""
    code = """
import importlib, sys
from adnn.pipeline import job
from adnn.pipeline import stage_code
stage_code._LEFT_OUT.clear()
for stage in job.COMMANDS:
    for name in [name for name in sys.modules if name.partition(".")[0] == "adnn"]:
        del sys.modules[name]
    importlib.import_module(f"adnn.pipeline.stages.{stage}")
    loaded = {name for name in sys.modules if name.partition(".")[0] == "adnn"}
    lacking = loaded - stage_code.imported_files(stage).keys()
    assert not lacking, (stage, lacking)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_merging_cannot_simulate():
    code = "import sys, adnn.pipeline.stages.merge; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

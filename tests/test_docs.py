"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from adnn.pipeline.settings import load_settings

CLONE = Path(__file__).parent.parent
RESULTS = shutil.ignore_patterns("results", ".snakemake")


def test_the_python_page():
    (code,) = re.findall(r"```python\n(.*?)```", (CLONE / "docs/python.md").read_text(), re.DOTALL)
    made = {}
    exec(code, made)
    assert made["later"].time[-1] == 1000 and made["spectrum"].size == 200


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in CLONE.glob("examples/*/config.yaml"))
)
def test_example_configs_are_valid(name, tmp_path, monkeypatch):
    shutil.copytree(CLONE / "examples", tmp_path, dirs_exist_ok=True, ignore=RESULTS)
    if "digits" in (tmp_path / name / "config.yaml").read_text():
        pytest.importorskip("sklearn", reason="the `digits` extra is not installed")
        subprocess.run([sys.executable, "prepare.py"], cwd=tmp_path / "digits", check=True)
    monkeypatch.chdir(tmp_path / name)
    assert load_settings([Path("config.yaml")], {}).studies


def test_links():
    for page in [*CLONE.glob("*.md"), *CLONE.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

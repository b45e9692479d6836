"""The manual's examples run, its reference is current, and its links lead somewhere."""

import inspect
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import adnn
from adnn.pipeline.settings import load_settings

from support import CLONE
from support.manual import BLOCK, check_examples, follow

RESULTS = shutil.ignore_patterns("results", ".snakemake")
PAGES = sorted([*CLONE.glob("*.md"), *CLONE.glob("docs/**/*.md")])
GUIDES = [
    "tutorial",
    "own-model",
    "own-patterns",
    "connections",
    "many-parameters",
    "protocols",
    "python",
    "system",
    "analyses",
    "flows",
    "paper-figure",
    "own-rules",
]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (adnn, adnn.plot, adnn.models)
    for name in module.__all__
    if callable(getattr(module, name))
} | {
    f"adnn.Network.{name}": method
    for name, method in inspect.getmembers(adnn.Network, inspect.isfunction)
    if not name.startswith("_")
}


@pytest.mark.slow
@pytest.mark.parametrize("name", GUIDES)
def test_a_guide_can_be_followed_and_makes_the_files_that_it_names(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    page = CLONE / "docs" / f"{name}.md"
    try:
        follow(page)
    finally:
        sys.modules.pop("models", None)
    for path in re.findall(r"`(results/[\w/.-]+)`", page.read_text("utf-8")):
        assert Path(path).exists(), path


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_docstring_has_its_parameters_and_an_example_that_runs(
    name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    member = PUBLIC[name]
    text = inspect.cleandoc(member.__doc__)
    if inspect.isfunction(member) or member is adnn.Network:
        described = set(re.findall(r"^    \**(\w+):", text, re.MULTILINE))
        assert inspect.signature(member).parameters.keys() - {"self"} <= described
    assert "Returns:" in text or inspect.isclass(member)
    assert "\nExamples:\n" in text  # The site shows only this heading's lines as code.
    check_examples(text, name, {"adnn": adnn, "__name__": "__main__"})


def test_the_generated_reference_is_current():
    for path, text in runpy.run_path(str(CLONE / "scripts/reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run scripts/reference.py"


@pytest.mark.slow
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


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_their_anchors():
    broken = []
    for page in PAGES:
        for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / link if link else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name} links to {link}#{anchor}")
    assert not broken

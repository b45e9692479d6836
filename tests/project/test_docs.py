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
from support.folder import Folder
from support.manual import BLOCK, check_examples, follow, run_shell

RESULTS = shutil.ignore_patterns("results", ".snakemake")
PAGES = sorted([*CLONE.glob("*.md"), *CLONE.glob("docs/**/*.md")])
EXAMPLES = sorted(path.parent for path in CLONE.glob("examples/*/config.yaml"))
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
    "shapes",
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
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_gallery_shows_all_that_a_copy_of_an_example_needs(example, tmp_path, monkeypatch):
    gallery = (CLONE / "docs/gallery.md").read_text("utf-8")
    shown = set(re.findall(rf"\(\.\./examples/{example.name}/([^)]+)\)", gallery))
    assert shown == {path.name for path in example.iterdir() if path.is_file()}
    for name in shown:
        shutil.copy(example / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    if "prepare.py" in shown:
        pytest.importorskip("sklearn", reason="the `digits` extra is not installed")
        subprocess.run([sys.executable, "prepare.py"], check=True)
    assert load_settings([Path("config.yaml")], {}).studies


@pytest.mark.slow
def test_snakemake_accepts_an_example_that_is_copied_as_the_gallery_says(tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    shutil.copytree(CLONE / "examples/sequence", clone / "examples/sequence", ignore=RESULTS)
    monkeypatch.chdir(clone)
    (commands,) = (code for _, code in BLOCK.findall((CLONE / "docs/gallery.md").read_text()))
    run_shell(f"{commands.rstrip()} --dry-run results/report.html")


@pytest.mark.slow
def test_the_diagram_has_the_workflows_rules_and_arrows(tmp_path):
    small = {"stored": "adachi", "stimuli": ["p1"], "transient": 100, "steps": 100}
    protocols = {"trajectories": True, "bifurcation": "a", "schedule": [{"cue": "p1"}]}
    search = {"ranges": {"a": [1, 3]}, "maximise": "ideal", "budget": 20}
    studies = {"one": small | protocols | {"a": [1, 2]}, "two": small | {"search": search}}
    graph = Folder(tmp_path, {"paper": True, "studies": studies}).run("--rulegraph")
    names = {
        number: re.sub(r"^(tables|figures|paper_experiments)_.*", r"\1", name)
        for number, name in re.findall(r'(\d+)\[label = "(\w+)"', graph)
    }
    real = {(names[one], names[other]) for one, other in re.findall(r"(\d+) -> (\d+)", graph)}
    rules = runpy.run_path(str(CLONE / "scripts/reference.py"))["RULES"]
    drawn = {(name, other) for name, (*_, followers) in rules.items() for other in followers}
    assert rules.keys() == set(names.values()) - {"all"}
    assert drawn <= real and {other for _, other in real - drawn} == {"report", "all"}


@pytest.mark.slow
def test_the_readmes_model_prints_what_is_shown(tmp_path):
    blocks = dict(BLOCK.findall((CLONE / "README.md").read_text("utf-8")))
    (tmp_path / "henon.py").write_text(blocks["python"])
    printed = subprocess.check_output([sys.executable, "henon.py"], cwd=tmp_path, text=True)
    assert printed == blocks["text"] and (tmp_path / "henon.png").exists()


def test_the_readme_lists_every_page():
    readme = (CLONE / "README.md").read_text("utf-8")
    pages = [page.relative_to(CLONE) for page in PAGES if page.parent != CLONE]
    assert [page for page in pages if f"({page})" not in readme] == []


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

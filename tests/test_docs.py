"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from adnn.pipeline.settings import load_settings

CLONE = Path(__file__).parent.parent


def test_the_python_page():
    (code,) = re.findall(r"```python\n(.*?)```", (CLONE / "docs/python.md").read_text(), re.DOTALL)
    made = {}
    exec(code, made)
    assert made["later"].time[-1] == 1000 and made["spectrum"].size == 200


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in CLONE.glob("examples/*/config.yaml"))
)
def test_example_configs_are_valid(name, monkeypatch):
    if (CLONE / "examples" / name / "prepare.py").exists():
        pytest.skip("its data must be fetched first; another test does that")
    monkeypatch.chdir(CLONE / "examples" / name)
    assert load_settings([Path("config.yaml")]).studies


def test_links():
    for page in [*CLONE.glob("*.md"), *CLONE.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

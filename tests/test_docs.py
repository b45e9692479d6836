"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

from adnn.pipeline.settings import load_settings

CLONE = Path(__file__).parent.parent


def test_the_python_page():
    (code,) = re.findall(r"```python\n(.*?)```", (CLONE / "docs/python.md").read_text(), re.DOTALL)
    made = {}
    exec(code, made)
    assert made["later"].time[-1] == 1000 and made["spectrum"].size == 200


@pytest.mark.parametrize("name", ["gated", "ungated"])
def test_example_configs_are_valid(name):
    assert load_settings([CLONE / f"examples/{name}/config.yaml"]).studies


def test_the_digits_example(tmp_path, monkeypatch):
    pytest.importorskip("sklearn", reason="the `digits` extra is not installed")
    runpy.run_path(CLONE / "examples/digits/prepare.py")["main"](tmp_path / "patterns")
    monkeypatch.chdir(tmp_path)
    study = load_settings([CLONE / "examples/digits/config.yaml"]).studies["digits"]
    assert study.patterns == list("01234") and study.shape == [8, 8]
    assert Counter(stimulus.kind for stimulus in study.stimuli) == {"cue": 539, "untrained": 538}


def test_links():
    for page in [*CLONE.glob("*.md"), *CLONE.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

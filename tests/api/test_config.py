"""Configs: what is accepted, and how the rest is refused."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

import adnn
from adnn.api.config import make_study
from adnn.pipeline.settings import load_settings
from adnn.pipeline.template import SCHEMA_FILE, config_schema
from adnn.study.memory.design import design_from_json
from adnn.study.memory.spec import study_from_json

from support import CLONE

MINE = """
import adnn

class Decay(adnn.Model):
    state = ("y",)
    rate: float = adnn.parameter(0.5, ge=0, le=1)

    def output(self, y):
        return adnn.sigmoid(y)

    def step(self, net, x, y):
        return self.rate * y + net.weights @ x

def synch(orbit):
    return orbit.x.std()

def hits(orbit):
    return 1

def two(orbit, other):
    return 2
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {"a/x.txt": "01\n10", "b/x.csv": "01\n11", "c.txt": "011\n101"}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    Path("mine.py").write_text(MINE)

    def load(text, **overrides):
        Path("config.yaml").write_text(text)
        return load_settings([Path("config.yaml")], overrides)

    return load


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("epsilom: 1", "studies.s: unknown key 'epsilom'; did you mean 'epsilon'"),
        ("trails: 1", "did you mean 'trials'"),
        ("density: 0.3", "'density' belongs to the stored patterns"),
        ("noise: 15", "studies.s: noise: 15 is out of range.*0.15 for 15%"),
        ("mix: [0, 15]", "mix: 15 is out of range.*0.15"),
        ("shift: 0.5", "shift: should be a whole number, not 0.5"),
        ("epsilon: 0", "epsilon: 0 is out of range; it must be at least 1e-12"),
        ("epsilon: {start: 0, stop: 1, num: 3}", "epsilon: 0 is out of range"),
        ("a: .nan", "a: should be a finite number"),
        ("a: inf", "a: should be a finite number, not inf"),
        ("a: true", "a: should be a finite number"),
        ("a: [[1, 2]]", "a: should be a finite number"),
        ("a: []", "a: the list is empty"),
        ("a: [1, 1.0]", "a: 1.0 is listed twice"),
        ("a: ", "'a' has no value"),
        ("a: {start: 2, stop: 1, step: 1}", "a: the range is empty"),
        ("a: {start: 1, stop: 2, num: 0}", "a: num: should be greater"),
        ("a: {start: 1, stop: 2, steps: 1}", "did you mean 'step'"),
        ("a: {start: 0, stop: 1, step: 1e-15}", "over the limit"),
        ("a: {start: -1e308, stop: 1e308, num: 3}", "too wide"),
        ("a: {start: 0, stop: 1, num: 3, log: true}", "positive start"),
        ("global_neuron: 100", "global_neuron: 100 is out of range; use 0 to 99"),
        ("global_neuron: 1.5", "global_neuron: should be a whole number"),
        ("variant: [adnn, madnn]", "did you mean 'm-adnn'"),
        ("variant: []", "variant: the list is empty"),
        ("variant: mine.py:Decay, rat: 1", "unknown key 'rat'; did you mean 'rate'"),
        ("variant: mine.py:Decay, rate: [0.5, 1.50]", "rate: 1.50 is out of range"),
        ("variant: mine.py:Decay, measures: [energy]", "Decay has no energy"),
        ("rate: 0.5", "unknown key 'rate'"),
        ("weights: hebian", "did you mean 'hebbian'"),
        ("weights: [hebbian, hebbian]", "listed twice"),
        ("weights: gone.npy", "weights: gone.npy"),
        ("graph: lattice, degree: [4, 100]", "degree: 100 is out of range"),
        ("exponents: 201", "only 200"),
        ("exponents: al", "should be a number or all, not 'al'"),
        ("start: [zero, p9]", "unknown start 'p9'"),
        ("start_width: -1", "start_width: -1 is out of range"),
        ("measures: [transition]", "did you mean 'transitions'"),
        ("measures: [dimension]", "more than one exponent"),
        ("measures: [mine.py:sync]", "did you mean 'synch'"),
        (
            "measures: [mine.py:hits]",
            r"mine.py:\d+: the measure hits gives 'hits', which is the name of",
        ),
        ("measures: [mine.py:two]", "must take one argument"),
        ("measures: [mine.py:Decay]", "is no function"),
        ("measures: [mine.py:synch, mine.py:synch]", "name of another measure"),
        ("measures: [mine.py:synch], steps: 1e6", "orbit that synch is given are over the limit"),
        ("measures: attractor, trials: 3e6", "for attractor are over the limit"),
        ("trials: 0", "studies.s.trials"),
        ("trials: 1000000000000", "runs are over the limit"),
        ("trials: 100000, trajectories: true", "bytes of trajectories are over the limit"),
        ("cues: {p9: c.txt}", "cues.p9: no stored pattern"),
        ("untrained: c.txt", "c.txt is 2 x 3 but .* 10 x 10"),
        ("untrained: gone.png", "untrained: gone.png: no such file"),
        ("bifurcation: a", "'a' is not swept"),
        ("stimuli: [p7]", "unknown stimulus 'p7'"),
        ("schedule: [{cue: p7}]", "unknown cue 'p7'"),
        ("a: 1, a: 2", "the key 'a' is repeated"),
        # Values are quoted as they were typed.
        ("epsilon: 1.50e-15", "1.50e-15 is out of range"),
        ("k_r: 2E13", "2E13 is out of range"),
        ("steps: 2e9", "not 2e9$"),
        ("trials: 1.5", "not 1.5$"),
    ],
)
def test_bad_keys(load, keys, message):
    with pytest.raises(adnn.InputError, match=message) as error:
        load(f"studies: {{s: {{stored: adachi, {keys}}}}}")
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("studies: {s: {a: 1}}", "studies.s: 'stored' is missing"),
        ("studies: {s: {stored: adachy}}", "did you mean 'adachi'"),
        ("studies: {s: {stored: [a, b]}}", "duplicate name 'x'"),
        ("studies: {s: {stored: [a, c.txt]}}", "c.txt is 2 x 3 but"),
        ("studies: {s: {stored: 5}}", "no such file"),
        ("studies: {s: {stored: {rando: 3}}}", "did you mean 'random'"),
        ("studies: {s: {stored: {shape: [3, 3]}}}", "give 'file', 'folder' or 'random'"),
        ("studies: {s: {stored: {random: [0, 2]}}}", "stored: random: 0 is out of range"),
        ("studies: {s: {stored: {random: 2, density: 20}}}", "density: 20 is out of range"),
        ("studies: {s: {stored: {random: 2, shape: 9}}}", "give rows and columns"),
        ("studies: {s: {stored: {random: 2, shape: [[2, 8], [4, 4]]}}}", "same number of pixels"),
        ("studies: {s: {stored: {random: [1, 1e9]}}}", "over the limit"),
        ("studies: {s: {stored: {random: {start: 1, stop: 999, step: 1}}}}", "999 sizes"),
        ("studies: {s: {stored: {random: [2, 4]}, start: p3}}", "a set of 2 has no p3"),
        ("studies: {s: {stored: {random: [2, 4]}, stimuli: p3}}", "a set of 2 has none"),
        (
            "studies: {s: {stored: {random: 2, shape: [[9, 9], [3, 3]]}, global_neuron: 20}}",
            "20 is out of range; use 0 to 8",
        ),
        ("studies: {../up: {stored: a}}", "not a plain folder name"),
        ("studies: {Paper: {stored: a}}", "already taken"),
        ("studies: {s: {stored: a}, S: {stored: a}}", "already taken"),
        ("studies: [a]", "expected study names"),
        ("study: {}", "did you mean 'studies'"),
        ("paper: {adachy: a}", "paper: unknown key 'adachy'; did you mean 'adachi'"),
        ("paper: false", "asks for nothing"),
        ("", "no keys"),
        ("a: [", "not valid YAML"),
    ],
)
def test_bad_configs(load, text, message):
    with pytest.raises(adnn.InputError, match=message):
        load(text)


def test_values_as_yaml_and_the_command_line_give_them(load):
    text = """
    studies:
      no: &base {stored: a, epsilon: 1e-4, trials: 1e3, k_r: {start: -0.3, stop: 0.3, step: 0.1}}
      010: {<<: *base, epsilon: {start: 1e-4, stop: 1e-1, num: 4, log: yes}}
    """
    studies = load(text, studies={"no": {"seed": "7"}}).studies
    assert (studies["no"].axes["epsilon"], studies["no"].seed, studies["no"].trials) == (
        1e-4,
        7,
        1000,
    )
    assert studies["010"].axes["epsilon"] == [0.0001, 0.001, 0.01, 0.1]
    assert studies["010"].axes["k_r"] == [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]


def test_the_config_of_a_result_has_drawn_sets_as_numbers(load):
    study = load("studies: {s: {stored: {random: [2, 3], shape: [4, 4]}}}").studies["s"]
    assert study.config["stored"] == {"random": [2, 3], "shape": [4, 4]}


def test_python_callers_get_the_same_messages():
    with pytest.raises(adnn.InputError, match="did you mean 'k_r'"):
        adnn.sweep("adachi", kr=1)
    with pytest.raises(adnn.InputError, match="run this study with snakemake"):
        adnn.sweep("adachi", trials=1000, trajectories=True)
    with pytest.raises(adnn.InputError, match=r"cue: .* but the stored patterns are"):
        adnn.Network("adachi").run([0, 1])


def test_the_default_config_sweeps_the_six_axes_and_fits_the_shipped_schema():
    studies = load_settings([CLONE / "config.yaml"], {}).studies.values()
    swept = {axis for study in studies for axis in study.sizes}
    assert swept >= {"variant", "epsilon", "a", "alpha", "k_r", "noise"}
    schema = json.loads((CLONE / SCHEMA_FILE).read_text())
    assert schema == json.loads(config_schema()), f"run `adnn schema > {SCHEMA_FILE}`"
    jsonschema.validate(yaml.safe_load((CLONE / "config.yaml").read_text()), schema)


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ("variant: x", False),
        ("k_c: 1", False),
        ("variant: [adnn, models.py:Mine], k_c: {start: 0, stop: 1, num: 3}", True),
        ("order: [1, 2], graph: [full, tree], weights: [hebbian, w.npy], start: [zero, p1]", True),
        ("order: 1.5", False),
        ("occlusion: 15", False),
        ("measures: [energy, mine.py:synchrony]", True),
        ("measures: [energi]", False),
        ("stored: {random: [2, 4], shape: [[5, 5], [6, 6]], density: [0.2, 0.5]}", True),
        ("stored: {file: digits.npz, take: [0, 1]}, cues: {p1: [a.png]}", True),
        ("stored: {randon: 2}", False),
    ],
)
def test_the_schema_follows_the_models_declarations(keys, valid):
    study = {"stored": "adachi"} | yaml.safe_load(f"{{{keys}}}")
    validator = jsonschema.Draft202012Validator(json.loads(config_schema()))
    assert validator.is_valid({"studies": {"s": study}, "custom": {"any": [1]}}) == valid


def test_a_study_survives_json_and_its_models_text_changes_one_digest(load):
    text = """
    custom:
    studies:
      s: {stored: adachi, variant: [adnn, mine.py:Decay], measures: [mine.py:synch], rate: [0, 1],
          weights: [hebbian, w.npy], untrained: adachi, start: [p1, p6]}
    """
    np.save("w.npy", np.eye(100))

    def digests(old, new):
        Path("mine.py").write_text(MINE.replace(old, new))
        study = study_from_json(json.loads(json.dumps(load(text).studies["s"].to_json())))
        designs = [design_from_json(json.loads(json.dumps(d.to_json()))) for d in study.designs]
        return np.array([study.sources_digest, *(part.digest for part in (study, *designs))])

    plain = digests("", "")
    assert (digests("class ", "# a comment\nclass ") == plain).all()
    for edit in (("    state", "    # a comment\n    state"), ("rate * y", "rate * -y")):
        assert (digests(*edit) == plain).tolist() == [False, True, True, True]


def test_planning_loads_nothing_heavy_even_for_the_largest_studies():
    code = """
import sys
from adnn.api.config import make_study
from adnn.study import cost
for keys in (
    dict(stored="adachi", steps="1e9", trials="1e6", noise=0.1),
    dict(stored={"random": range(1, 41), "shape": [[n, n] for n in (8, 16)]}, variant="l-adnn"),
    dict(stored={"random": 4, "shape": [512, 512]}, graph="random", degree=100),
):
    study = make_study(**keys)
    assert all(cost.box_seconds(d, study.box(d)) > 0 for d in study.designs)
    assert study.summary() and isinstance(study.remarks(), list)
print(sorted({"numba", "llvmlite", "xarray"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_plan_is_told_what_was_read_and_what_may_surprise():
    study = make_study(stored="adachi", variant=["adnn", "gated-adnn"], order=[1, 2], degree=4)
    assert "4 stored patterns of 10 x 10" in study.summary()[0]
    assert "tolerance 0.34" in study.summary()[-1]
    degree, order = study.remarks()
    assert "needs graph" in degree and "reads order" in order
    assert "identical" in make_study(stored=[[0, 1, 1], [0, 1, 1]]).remarks()[0]


def test_the_results_say_when_a_network_at_rest_stays_blank():
    def remarks(**keys):
        return json.loads(adnn.sweep("adachi", transient=200, steps=100, **keys).remarks)

    (alike,) = remarks(variant=["adnn", "gated-adnn"])
    assert "adnn shows only blank frames in 100%" in alike and "start: p1" in alike
    for keys in ({"start": "p1"}, {"stimuli": ["stored"]}, {"spread": 1}):
        assert not remarks(variant="adnn", **keys)

"""Configs: what is accepted, and how the rest is refused."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

import adnn
from adnn.pipeline.settings import load_settings
from adnn.pipeline.template import SCHEMA_FILE, config_schema

CLONE = Path(__file__).parent.parent


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {"a/x.txt": "01\n10", "b/x.csv": "01\n11", "c.txt": "011\n101"}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)

    def load(text, **overrides):
        Path("config.yaml").write_text(text)
        return load_settings([], overrides)

    return load


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("epsilom: 1", "studies.s: unknown key 'epsilom'; did you mean 'epsilon'"),
        ("noise: 15", "studies.s.noise: 15 is not a share.*0.15"),
        ("noise: [0, 15]", "studies.s.noise.1: 15 is not a share"),
        ("epsilon: 0", "studies.s.epsilon: should be greater than"),
        ("epsilon: {start: 0, stop: 1, num: 3}", "epsilon.*should be greater than"),
        ("a: .nan", "studies.s.a: should be a valid number"),
        ("a: inf", "studies.s.a: should be a finite number"),
        ("a: []", "studies.s.a: the list is empty"),
        ("a: [1, 1.0]", "listed twice"),
        ("a: ", "'a' has no value"),
        ("a: {start: 2, stop: 1, step: 1}", "studies.s.a: the range is empty"),
        ("a: {start: 1, stop: 2, num: 0}", "studies.s.a: num: should be greater"),
        ("a: {start: 1, stop: 2, steps: 1}", "did you mean 'step'"),
        ("a: {start: 0, stop: 1, step: 1e-15}", "over the limit"),
        ("a: {start: 0, stop: 1, num: 3, log: true}", "positive start"),
        ("global_neuron: 100", "global_neuron: 100 is out of range; use 0 to 99"),
        ("global_neuron: 1.5", "global_neuron: should be a valid integer"),
        ("variant: [adnn, madnn]", "did you mean 'm-adnn'"),
        ("exponents: 201", "only 200"),
        ("start: p9", "unknown start 'p9'"),
        ("trials: 0", "studies.s.trials"),
        ("trials: 1000000000000", "runs are over the limit"),
        ("trials: 100000, trajectories: true", "bytes of trajectories are over the limit"),
        ("cues: {p9: c.txt}", "cues.p9: no stored pattern"),
        ("untrained: c.txt", "c.txt is 2 x 3 but .* is 10 x 10"),
        ("untrained: gone.png", "untrained: gone.png: no such file"),
        ("bifurcation: a", "'a' is not swept"),
        ("stimuli: [p7]", "unknown stimulus 'p7'"),
        ("schedule: [{cue: p7}]", "unknown cue 'p7'"),
        ("schedule: [{cue: p1}], a: [1, 2]", "only variant can be swept"),
        ("a: 1, a: 2", "the key 'a' is repeated"),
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
        ("studies: {s: {stored: [a, c.txt]}}", "same size"),
        ("studies: {s: {stored: 5}}", "no such file"),
        ("studies: {../up: {stored: a}}", "not a plain folder name"),
        ("studies: {Paper: {stored: a}}", "already taken"),
        ("studies: {s: {stored: a}, S: {stored: a}}", "already taken"),
        ("studies: [a]", "expected study names"),
        ("study: {}", "did you mean 'studies'"),
        ("paper: {adachi: a}", "paper: adachi: a has 1 patterns; give six"),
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


def test_python_callers_get_the_same_messages():
    with pytest.raises(adnn.InputError, match="did you mean 'k_r'"):
        adnn.sweep("adachi", kr=1)
    with pytest.raises(adnn.InputError, match="run this study with snakemake"):
        adnn.sweep("adachi", trials=1000, trajectories=True)
    with pytest.raises(adnn.InputError, match=r"cue: .*same size"):
        adnn.Network("adachi").run([0, 1])


def test_the_default_config_sweeps_the_six_axes_and_fits_the_shipped_schema():
    studies = load_settings([CLONE / "config.yaml"]).studies.values()
    swept = {axis for study in studies for axis in study.sizes}
    assert swept >= {"variant", "epsilon", "a", "alpha", "k_r", "noise"}
    schema = json.loads((CLONE / SCHEMA_FILE).read_text())
    assert schema == json.loads(config_schema()), f"run `adnn schema > {SCHEMA_FILE}`"
    jsonschema.validate(yaml.safe_load((CLONE / "config.yaml").read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"studies": {"s": {"stored": "adachi", "variant": "x"}}}, schema)

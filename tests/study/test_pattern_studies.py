"""Studies over sets and cues, from the keys to the table."""

import numpy as np
import pytest
import yaml

import adnn

from support import CLONE

EXAMPLES = CLONE / "examples"
BRIEF = {"transient": 0, "steps": 2, "threads": 1}


def example(name):
    return yaml.safe_load((EXAMPLES / name / "config.yaml").read_text())["studies"][name]


@pytest.mark.slow
def test_hopfields_overlap_collapses_near_0_138_n_in_the_capacity_example():
    keys = example("capacity")
    keys["stored"]["shape"] = keys["stored"]["shape"][-1]
    runs = adnn.sweep(**keys | BRIEF | {"variant": "ideal-m-adnn", "trials": 20})
    table = adnn.recognition_table(runs)
    load, overlap = table["patterns"] / int(runs.neurons), table["hopfield_overlap"]
    assert overlap[load <= 0.12].min() > 0.95 and overlap[load >= 0.2].max() < 0.5
    assert 0.13 < load[overlap < 0.9].min() < 0.16


def test_the_digits_example_reads_one_grey_file(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    images, digit = rng.integers(0, 17, (740, 8, 8)), np.arange(740) % 10
    (tmp_path / "patterns").mkdir()
    np.savez(tmp_path / "patterns/digits.npz", images=images, digit=digit)
    monkeypatch.chdir(tmp_path)
    keys = example("digits")
    runs = adnn.sweep(**{key: keys[key] for key in ("stored", "cues", "untrained")}, **BRIEF)
    inked = (images >= 8).reshape(740, 64)
    assert runs.stored.sel(pattern="3").values.tolist() == (inked[3:520:10].sum(0) > 26).tolist()
    for name, kind, target in (("4-724", "cue", "4"), ("9-739", "untrained", "")):
        shown = runs.sel(stimulus=name, trial=0)
        assert shown.cue.values.tolist() == inked[int(name[2:])].tolist()
        assert (shown.kind, shown.target) == (kind, target)


@pytest.mark.slow
def test_a_wider_study_repeats_a_narrow_ones_sets_cues_and_baselines():
    sets = {"random": 11, "shape": [4, 5], "density": 0.3, "correlation": 0.2}
    cues = {"shift": 1, "mix": 0.2, "occlusion": 0.1, "noise": 0.1}
    narrow = adnn.sweep(sets, **cues, **BRIEF, trials=2)
    more = {"random": [3, 11], "shape": [[3, 3], [4, 5]], "density": [0.5, 0.3]}
    wide = adnn.sweep(
        sets | more | {"correlation": [0, 0.2]},
        **{axis: [0, value] for axis, value in cues.items()},
        **BRIEF,
        trials=3,
    )
    point = {"patterns": 11, "neurons": 20, "density": 0.3, "correlation": 0.2}
    same = wide.sel(point | cues | {"trial": [0, 1]})
    for name in ("stored", "cue", "hopfield", "hopfield_overlap", "nearest", "closest", "run_id"):
        np.testing.assert_array_equal(same[name].transpose(*narrow[name].dims), narrow[name])
    reseeded = adnn.sweep(sets, **cues, **BRIEF, trials=2, seed=1)
    assert not np.array_equal(reseeded.stored, narrow.stored)
    table = adnn.recognition_table(wide.sel(cues)).query("kind == 'stored' and neurons == 20")
    assert table.groupby("patterns").runs.max().to_dict() == {3: 9, 11: 33}


@pytest.mark.parametrize(("cue", "following"), [("p2", "p3"), ("p9", "p10"), ("p11", "p1")])
def test_a_whole_mix_is_the_next_pattern(cue, following):
    runs = adnn.sweep({"random": 11}, mix=1, **BRIEF).sel(trial=0)
    assert np.array_equal(runs.cue.sel(stimulus=cue), runs.stored.sel(pattern=following))
    assert not runs.cue.sel(stimulus="rest").any()

"""The paper's experiments, and that each verdict follows its data."""

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.measures.outcomes import Regime
from adnn.paper import contents
from adnn.paper.bitmaps import NAMES, load_bitmaps
from adnn.paper.claims import claims_table, rules, table1
from adnn.paper.claims.rules import FAILS, HOLDS, SOME, Rate
from adnn.paper.experiments import rates, run_group
from adnn.paper.plates import animation_clips, paper_figures
from adnn.patterns.sources import DRAWN
from adnn.study.config import PaperConfig
from adnn.study.spec import unpack


@pytest.fixture(scope="module")
def data():
    """Every experiment, with 60 trials: enough for an interval to clear 90% or 10%."""
    bitmaps, found = load_bitmaps(PaperConfig()), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rates, "TRIALS", 60)
        for group, (names, _) in contents.EXPERIMENTS.items():
            made = dict(run_group(group, bitmaps))
            assert made.keys() == set(names)
            found |= made
    return found


def verdicts(data):
    return claims_table(data).set_index("id").verdict.to_dict()


def forged(data, changes):
    """A copy in which some variables, in every set of an experiment, have other values."""
    copy = dict(data)
    for experiment, variables in changes.items():
        for name in (
            [experiment] if experiment in data else [f"{experiment}_{s}" for s in contents.SETS]
        ):
            runs = copy[name]
            values = {key: v(runs) if callable(v) else v for key, v in variables.items()}
            copy[name] = runs.assign(
                {k: xr.zeros_like(runs[k], float) + v for k, v in values.items()}
            )
    return copy


def test_every_verdict_holds_on_data_that_agree_with_the_paper(data):
    agreeing = {
        "recognition": {
            "regime": Regime.CHAOTIC,
            "hits": 0,
            "period": 14,
            "ideal": 1,
            "recognised": lambda r: (r.noise < 0.35) | ((r.noise < 0.45) & (r.trial % 2 == 0)),
            "lyapunov": 4.5,
        },
        "first_steps": {"hits": 391},
        "m_adnn": {"lyapunov": 2.2, "regime": Regime.PERIODIC, "echoes": 9, "transient_length": 30},
        "adnn_rest": {"lyapunov": np.log(0.9), "transient_length": 21_000},
        "adnn_k_r": {"lyapunov": lambda r: np.log(np.maximum(r.k_r, 0.2))},
        "adnn_spectrum": {"lyapunov": lambda r: np.log(xr.where(r.exponent < 100, 0.9, 0.2))},
        "memory": {"retrievals": lambda r: r.a == 7},
        "global_neuron": {"recognised": 1},
    }
    assert set(verdicts(forged(data, agreeing)).values()) == {HOLDS}


def test_every_verdict_fails_on_data_that_contradict_it(data):
    contradicting = {
        "recognition": {"regime": Regime.PERIODIC, "hits": 5, "ideal": 0, "recognised": 0},
        "first_steps": {"hits": 390},
        "resting": {"blanks": 999},
        "m_adnn": {"echoes": 0, "transient_length": np.nan},
        "adnn_rest": {"lyapunov": 0, "transient_length": 50},
        "adnn_k_r": {"lyapunov": 1},
        "adnn_spectrum": {"lyapunov": -1},
        "memory": {"retrievals": lambda r: r.a == 2},
        "global_neuron": {"recognised": lambda r: r.global_neuron == 85},
        "patterns": {"pixels": lambda r: r.neuron < 30},
        "nagumo_sato": {"period": 2},
        "fixed_point": {"period": 2},
        "neuron_exponents": {"lyapunov": -1, "period": 4},
        "two_state": {"by_a": 0.1},
    }
    assert set(verdicts(forged(data, contradicting)).values()) == {FAILS}


@pytest.mark.parametrize(
    ("counts", "stand_in", "general", "example", "comparison"),
    [
        ((950, 990), 0, HOLDS, HOLDS, HOLDS),
        ((905, 990), 1, SOME, SOME, HOLDS),
        ((510, 990), 1, SOME, SOME, SOME),
        ((30, 95), 1, SOME, SOME, FAILS),
        ((30, 0), 1, FAILS, SOME, FAILS),
        ((0, 0), 1, FAILS, SOME, FAILS),
        ((0, 0), 0, FAILS, FAILS, FAILS),
    ],
)
def test_rules(counts, stand_in, general, example, comparison):
    found = {name: Rate(count, 1000) for name, count in zip(DRAWN, counts, strict=True)}
    found["adachi"] = Rate(stand_in, 1)
    assert [rules.general(found), rules.example(found), rules.comparison(found)] == [
        general,
        example,
        comparison,
    ]


def test_table_figures_and_animation(data):
    assert table1(data).scaled.tolist()[:4] == [100, 10, 10, 6]
    drawings = {drawing.name: drawing for drawing in paper_figures(data)}
    assert {f"{name}.pdf" for name in drawings} == {f for f in contents.FIGURE_FILES if "pdf" in f}
    assert drawings["fig10"].figure.axes[3].get_title("left") == "P4: 391 hits"
    assert drawings["fig11"].figure.get_suptitle().startswith("14 distinct points")
    assert all("stand-in" in drawings[f"fig{number:02}"].caption for number in range(7, 18))
    assert [clip.shape for clip in animation_clips(data).values()] == [(56, 10, 10)] * 2


def test_the_users_bitmaps_replace_the_stand_in(tmp_path):
    grids = np.random.default_rng(0).integers(0, 2, (6, 10, 10))
    for number, grid in enumerate(grids):
        np.savetxt(tmp_path / f"scan{number}.txt", grid)
    bitmaps = load_bitmaps(PaperConfig(adachi=str(tmp_path), global_neuron=3))
    bits = [unpack(bitmaps["adachi"]["bits"][name], 100) for name in NAMES]
    assert np.array_equal(bits[:6], grids.reshape(6, 100)) and (bits[6] != bits[3]).sum() == 33
    name, runs = next(run_group("adachi", bitmaps))
    assert name == "recognition_adachi" and not runs.note
    expected = adnn.sweep(grids[:4], global_neuron=3).lyapunov[:4, 0]
    assert np.array_equal(runs.lyapunov.sel(noise=0)[:4, 0], expected)

"""The paper's experiments, and that each verdict follows its data."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.api.config import PaperConfig
from adnn.measures.regimes import Regime
from adnn.paper import contents, designs, experiments
from adnn.paper.bitmaps import CUES, NAMES, STORED, draw_cues, load_bitmaps, patterns_of
from adnn.paper.claims import claims_table, table1, verdicts, write_claims
from adnn.paper.claims.benchmark import benchmark_claims
from adnn.paper.claims.forerunners import adnn_claims
from adnn.paper.claims.verdicts import FAILS, HOLDS, SOME
from adnn.paper.contents import SETS
from adnn.paper.evidence import Evidence, Rate, open_data, recognised_under_masks
from adnn.paper.figures import animation_clips, paper_figures
from adnn.study.store.netcdf import save


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every dataset. Sweeps over many trials are cut short, but for the paper's opening runs."""

    def shortened(experiment, *subject):
        keys = designs.design(experiment, *subject)
        return keys if experiment == "first_steps" else keys | {"transient": 0, "steps": 12}

    folder, bitmaps = tmp_path_factory.mktemp("data"), load_bitmaps(PaperConfig())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "design", shortened)
        for name, subject in contents.STUDIES.items():
            save(adnn.sweep(**shortened(*subject, bitmaps), threads=1), folder / f"{name}.nc")
        for group, (names, _) in contents.EXPERIMENTS.items():
            out = {name: folder / f"{name}.nc" for name in names}
            experiments.write_experiments(
                group, bitmaps if group in contents.ON_BITMAPS else None, out
            )
    return folder


@pytest.fixture(scope="module")
def data(folder):
    return open_data(folder)


@pytest.fixture(scope="module")
def table(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("tables")
    write_claims(folder, {name: out / name for name in contents.TABLE_FILES})
    return pd.read_csv(out / "claims.csv").set_index("id")


def claims(data, group=None):
    return (pd.DataFrame(group(data)) if group else claims_table(data)).set_index("id")


def forged(data, changes):
    """A copy in which some variables, in every set of an experiment, have other values."""
    copy = dict(data)
    for experiment, variables in changes.items():
        for name in [experiment] if experiment in data else [f"{experiment}_{s}" for s in SETS]:
            runs = copy[name]
            values = {key: v(runs) if callable(v) else v for key, v in variables.items()}
            copy[name] = runs.assign(
                {k: xr.zeros_like(runs[k], float) + v for k, v in values.items()}
            )
    return copy


def by_noise(shares):
    """`recognised` in that share of the trials at each level of noise."""
    return lambda runs: runs.trial % 100 < xr.DataArray(shares, {"noise": runs.noise.values})


@pytest.mark.slow
def test_every_verdict_holds_on_data_that_agree_with_the_paper(data):
    agreeing = {
        "recognition": {
            "regime": Regime.CHAOTIC,
            "hits": 0,
            "period": 14,
            "ideal": 1,
            "recognised": by_noise([100, 100, 100, 100, 80, 40, 0]),
            "lyapunov": 4.5,
        },
        "first_steps": {"hits": 391},
        "m_adnn": {"lyapunov": 2.2, "regime": Regime.PERIODIC, "echoes": 9, "transient_length": 30},
        "adnn_rest": {
            "lyapunov": np.log(0.9),
            "transient_length": 21_000,
            "regime": Regime.PERIODIC,
        },
        "adnn_k_r": {"lyapunov": lambda r: np.log(np.maximum(r.k_r, 0.2))},
        "adnn_spectrum": {"lyapunov": lambda r: np.log(xr.where(r.exponent < 100, 0.9, 0.2))},
        "memory": {"retrievals": 1},
        "occlusion": {"recognised": lambda r: r.alpha == 20},
        "global_neuron": {"recognised": 1},
        "global_neuron_noisy": {"recognised": 1},
    }
    given = claims(forged(data, agreeing)).verdict
    assert set(given.drop("adnn-memory")) == {HOLDS}
    # No data can show all patterns at a = 2 and yet more at a = 7.
    better = forged(data, {"memory": {"retrievals": lambda r: r.a == 7}})
    assert claims(better, adnn_claims).verdict["adnn-memory"] == HOLDS


@pytest.mark.slow
def test_every_verdict_fails_on_data_that_contradict_it(data):
    contradicting = {
        "recognition": {
            "regime": Regime.PERIODIC,
            "hits": 5,
            "period": 13,
            "ideal": 0,
            "recognised": 0,
            "lyapunov": -0.1,
        },
        "resting": {"blanks": 11},
        "first_steps": {"hits": 300},
        "m_adnn": {"echoes": 0, "transient_length": np.nan, "lyapunov": -0.1},
        "adnn_rest": {"lyapunov": 0.1, "transient_length": 50, "regime": Regime.CHAOTIC},
        "adnn_k_r": {"lyapunov": 1},
        "adnn_spectrum": {"lyapunov": -1},
        "memory": {"retrievals": lambda r: (r.a == 2) & (r.pattern == "p1")},
        "occlusion": {"recognised": 0},
        "global_neuron": {"recognised": lambda r: r.global_neuron == 85},
        "global_neuron_noisy": {"recognised": lambda r: r.global_neuron == 85},
        "patterns": {"pixels": lambda r: r.neuron < 30},
        "nagumo_sato": {"period": 2},
        "fixed_point": {"period": 2},
        "neuron_exponents": {"lyapunov": -1, "period": 4},
        "two_state": {"by_a": 0.1},
    }
    assert set(claims(forged(data, contradicting)).verdict) == {FAILS}


@pytest.mark.slow
def test_391_hits_allow_for_two_starting_frames_and_no_more(data, table):
    claim = table.loc["p4-hits"]
    assert (claim.published, claim.verdict) == ("393 hits", HOLDS)
    assert "after we had seen 393" in claim.remark
    distance = data["orbits"].distance.sel(run="p4", pattern="p4", time=slice(1, 498))
    assert (distance == 0).sum() == 391
    for hits in (390, 394):
        other = forged(data, {"first_steps": {"hits": hits}})
        assert claims(other, benchmark_claims).verdict["p4-hits"] == FAILS


@pytest.mark.slow
def test_an_unstable_cycle_is_not_chaos_and_nothing_converges_to_it(data):
    unstable = {"regime": Regime.UNSTABLE, "lyapunov": 0.3}
    changes = dict.fromkeys(("recognition", "adnn_rest"), unstable)
    changes |= {"m_adnn": unstable | {"echoes": 9}, "neuron_exponents": {"period": 1}}
    table = claims(forged(data, changes))
    failing = ["untrained-chaos", "rest-chaos", "neuron-chaos", "adnn-converges"]
    assert set(table.verdict[failing]) == {FAILS}
    assert set(table.verdict[["adnn-not-chaotic", "m-adnn-echo"]]) == {HOLDS}
    assert "1,000 unstable" in table.remark["untrained-chaos"]


@pytest.mark.slow
def test_an_exponent_claim_leads_with_each_sets_own_exponent(data):
    changes = {f"m_adnn_{name}": {"lyapunov": -number / 8} for number, name in enumerate(SETS, 1)}
    claim = claims(forged(data, changes)).loc["m-adnn-exponent"]
    assert claim.measured.startswith("published set: median exponent −0.125, and")
    assert claim.table1.startswith("median exponent −0.250, fits 0.0%")


@pytest.mark.slow
def test_a_stable_run_is_not_chaotic_but_has_not_converged(data):
    table = claims(forged(data, {"adnn_rest": {"regime": Regime.STABLE}}), adnn_claims)
    assert table.verdict[["adnn-not-chaotic", "adnn-converges"]].tolist() == [HOLDS, FAILS]
    assert "1,000 stable" in table.remark["adnn-not-chaotic"]


@pytest.mark.slow
def test_runs_from_the_other_starts_count_for_a_verdict(data):
    regime = {"regime": lambda r: xr.where(r.start == "random", Regime.PERIODIC, Regime.CHAOTIC)}
    claim = claims(forged(data, {"adnn_rest": regime}), adnn_claims).loc["adnn-converges"]
    assert claim.verdict == SOME and claim.published.startswith("100.0%")
    assert "0 of 5, 0.0% and 0.0%" in claim.remark


@pytest.mark.slow
def test_winning_only_the_untied_fifth_does_not_hold(data):
    changes = {"memory": {"retrievals": lambda r: (r.a == 7) & (r.trial % 5 == 4)}}
    claim = claims(forged(data, changes), adnn_claims).loc["adnn-memory"]
    assert (claim.verdict, claim.published) == (SOME, "20.0% better, 0.0% worse; 0 of 5 better")
    assert "100.0% of 200" in claim.measured


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shares", "verdict"),
    [((95, 70, 30, 0), HOLDS), ((73, 21, 7, 0), SOME), ((21, 73, 7, 0), FAILS)],
)
def test_fading_counts_the_fall_before_34_percent(data, shares, verdict):
    changes = {"recognition": {"recognised": by_noise([100, shares[0], 0, 0, *shares[1:]])}}
    assert claims(forged(data, changes), benchmark_claims).verdict["noise-fading"] == verdict


@pytest.mark.slow
def test_alpha_is_chosen_on_some_masks_and_judged_on_others(data):
    search, _ = designs.mask_counts()

    def only_while_searching(runs):
        numbers = [int(name.partition("mask")[2] or 0) for name in runs.stimulus.values]
        early = runs.trial + xr.DataArray(numbers, dims="stimulus") < search
        return xr.where(early, runs.alpha == 6, runs.alpha == 20)

    claim = claims(forged(data, {"occlusion": {"recognised": only_while_searching}}), adnn_claims)
    assert claim.loc["adnn-occlusion", ["verdict", "remark"]].tolist() == [FAILS, "at α = 6"]


@pytest.mark.slow
def test_masks_only_blacken_and_all_differ(data):
    runs = data["occlusion_adachi"]
    cues = runs.cue.squeeze().transpose("stimulus", "neuron").values
    own = runs.stored.sel(pattern=runs.target).transpose("stimulus", "neuron").values
    assert (cues <= own).all() and cues.sum() / own.sum() == pytest.approx(0.7, abs=0.01)
    assert len(np.unique(cues, axis=0)) == 1200
    assert len({runs.shape for runs in recognised_under_masks(data).values()}) == 1


@pytest.mark.slow
def test_no_verdict_rests_on_a_named_cue_and_drawn_ones_number_1000(data, table):
    for claim in table.dropna(subset="published").itertuples():
        files = claim.dataset.split("; ")
        assert [file.rpartition("_")[2] for file in files] == [f"{name}.nc" for name in SETS]
        assert not set(CUES) & set(data[files[0][5:-3]].stimulus.values)
    for evidence in (
        Evidence.of(data, "recognition").sel(noise=0, stimulus=["random"]),
        Evidence.of(data, "recognition").sel(noise=0.15, stimulus=["p4"]),
        *(Evidence.of(data, name).sel(stimulus=["random"]) for name in ("m_adnn", "adnn_k_r")),
        *(Evidence.of(data, name).sel(start=["random"]) for name in ("adnn_rest", "memory")),
        Evidence.of(data, "global_neuron_noisy").sel(global_neuron=0),
    ):
        assert evidence.rates(lambda r: r.ideal)["adachi"].runs >= 1000


def rate(share):
    return Rate.of(xr.DataArray(np.arange(1000) < 1000 * share, dims="trial"))


@pytest.mark.parametrize(
    ("shares", "general", "example", "capability"),
    [
        ((1, 0.95, 0.99), HOLDS, HOLDS, HOLDS),
        ((0.5, 0.95, 0.99), SOME, SOME, SOME),
        ((1, 0.905, 0.99), SOME, HOLDS, SOME),
        ((0, 0.03, 0.095), SOME, FAILS, SOME),
        ((0.5, 0.03, 0), SOME, SOME, SOME),
        ((0, 0.03, 0), FAILS, FAILS, SOME),
        ((0, 0, 0), FAILS, FAILS, FAILS),
    ],
)
def test_rules(shares, general, example, capability):
    found = dict(zip(SETS, map(rate, shares), strict=True))
    given = [rule(found) for rule in (verdicts.general, verdicts.example, verdicts.capability)]
    assert given == [general, example, capability]


def test_cues_that_share_a_set_widen_the_interval_and_fixed_runs_have_none():
    outcome = xr.DataArray(np.random.default_rng(0).random((4, 500)) < 0.6, dims=("cue", "trial"))
    apart, alike = Rate.of(outcome), Rate.of(outcome[[0, 0, 0, 0]])
    assert apart.high - apart.low == pytest.approx(2 * 1.96 * np.sqrt(0.24 / 2000), rel=0.1)
    assert alike.high - alike.low == pytest.approx(2 * 1.96 * np.sqrt(0.24 / 500), rel=0.05)
    fixed = Rate.of(xr.DataArray([[1, np.nan], [0, np.nan]], dims=("cue", "trial")))
    assert (str(fixed), fixed.low, fixed.high) == ("1 of 2", 0.5, 0.5)


@pytest.mark.slow
def test_a_claims_rate_on_drawn_sets_is_that_of_recognition_csv(data):
    mixed = forged(
        data, {"recognition": {"ideal": lambda r: (r.trial % 3 > 0) | (r.target == "p1")}}
    )
    stored = Evidence.of(mixed, "recognition").sel(noise=0.15, stimulus=list(STORED))
    rate = stored.rates(lambda runs: runs.ideal)["table1"]
    row = adnn.recognition_table(stored.runs["table1"]).iloc[0]
    expected = [row.runs, row.ideal, row.ideal_low, row.ideal_high]
    assert [rate.runs, rate.share, rate.low, rate.high] == pytest.approx(expected)


@pytest.mark.slow
def test_each_claim_names_a_figure_datasets_and_a_rule_that_exist(data, table):
    assert table.index.is_unique and table.claim.is_unique
    assert set(table.figure) <= set(contents.FIGURE_TITLES)
    assert set(table.rule) == set(contents.RULES)
    named = {file for files in table.dataset for file in files.split("; ")}
    assert named <= {f"data/{name}.nc" for name in contents.DATASETS}
    assert table1(data).scaled.tolist()[:4] == [100, 10, 10, 6]


@pytest.mark.slow
def test_figures_and_animation(data):
    drawings = list(paper_figures(data))
    captions = {drawing.name: drawing.caption for drawing in drawings}
    assert list(captions) == list(contents.FIGURE_TITLES)
    with_our_cues = [name for name, caption in captions.items() if "not selected" in caption]
    assert with_our_cues == [f"fig{number:02}" for number in (8, *range(12, 18))]
    assert "P4 is not recognised" in captions["fig12"] and "P4 is recognised" in captions["fig14"]
    assert "period 16" in captions["fig12"] and "repeats every 8 steps" in captions["fig12"]
    assert "red dot" in captions["fig12"] and "repeats every" not in captions["fig14"]
    clips = animation_clips(data)
    assert [("unselected" in clip.title, clip.frames.shape) for clip in clips] == [
        (True, (56, 10, 10))
    ] * 3
    figures = {drawing.name: drawing.figure for drawing in drawings}
    assert figures["fig10"].axes[3].get_title("left") == "P4: 393 hits"
    assert figures["fig11"].get_suptitle().startswith("14 distinct points")


@pytest.mark.slow
def test_the_stated_parameters_are_those_of_the_runs(data):
    facts = contents.facts(PaperConfig())
    assert "norbertnica" in facts["Patterns"] and facts["Global neuron"].startswith("85,")
    for name, hub in (
        ("recognition_adachi", 85),
        ("recognition_table1", 99),
        ("m_adnn_adachi", 99),
    ):
        runs = data[name]
        assert runs.global_neuron == hub
        for axis, symbol in (("k_f", "k_f"), ("k_r", "k_r"), ("alpha", "α"), ("epsilon", "ε")):
            assert f"{symbol} = {runs[axis].item():g}" in facts["Parameters"]


def test_the_built_in_cues_are_the_first_draws():
    patterns = patterns_of(load_bitmaps(PaperConfig()), "adachi", NAMES)
    pixels = {pattern.name: pattern.grid.ravel() for pattern in patterns}
    for name, drawn in draw_cues(pixels["p4"]).items():
        assert np.array_equal(pixels[name], drawn)
    assert [(pixels[name] != pixels["p4"]).sum() for name in ("p5", "p4-noise33")] == [15, 33]


def scans(folder, count, shape=(10, 10)):
    grids = np.random.default_rng(0).integers(0, 2, (count, *shape))
    for number, grid in enumerate(grids):
        np.savetxt(folder / f"scan{number}.txt", grid, fmt="%d")
    return grids, PaperConfig(adachi=str(folder), global_neuron=3)


@pytest.mark.parametrize("count", [4, 6, 7])
def test_the_users_bitmaps_replace_the_published_ones(tmp_path, count):
    grids, config = scans(tmp_path, count)
    bitmaps = load_bitmaps(config)
    assert np.array_equal([p.grid for p in patterns_of(bitmaps, "adachi", NAMES[:count])], grids)
    assert bitmaps["adachi"]["drawn"] == list(NAMES[count:])
    assert "norbertnica" not in str(contents.facts(config))
    keys = contents.studies(config)["recognition_adachi"] | {"trials": 1, "noise": 0}
    expected = adnn.sweep(grids[:4], global_neuron=3)
    xr.testing.assert_equal(adnn.sweep(**keys).lyapunov, expected.lyapunov)


@pytest.mark.parametrize(
    ("count", "shape", "message"),
    [(5, (10, 10), "^adachi: .* has 5 patterns; give the four"), (4, (8, 8), "of 10 x 10")],
)
def test_other_bitmaps_are_refused(tmp_path, count, shape, message):
    with pytest.raises(adnn.InputError, match=message):
        load_bitmaps(scans(tmp_path, count, shape)[1])


def test_planning_the_paper_imports_nothing_heavy():
    code = "import sys, adnn.paper.contents; print({'numba', 'xarray'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

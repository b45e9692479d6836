"""The tables, against plain counts, on Datasets as xarray users slice and join them."""

from typing import Literal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import binomtest

import adnn
from adnn.analysis import blocks, pieces, repeats
from adnn.analysis.confusion import answer_blocks, confusion, confusion_blocks
from adnn.analysis.csv import unquoted, write_csv
from adnn.analysis.intervals import effective_runs, wilson
from adnn.analysis.ranking import best_points
from adnn.analysis.rates import summarise
from adnn.analysis.retrievals import retrievals_table, transitions_table
from adnn.analysis.switches import switching_table
from adnn.measures.built_in.dimension import kaplan_yorke
from adnn.measures.regimes import Regime
from adnn.study.memory.recognition import judge
from adnn.study.store.netcdf import save

QUICK = {"transient": 300, "steps": 200, "threads": 1}
INSTANT = {"transient": 0, "steps": 1, "threads": 1}
KEYS = {
    **{"cues": {"p4": "adachi"}, "untrained": ["adachi", "random"], "noise": [0, 0.2]},
    **{"variant": ["adnn", "gated-adnn"], "k_r": [0.7, 0.9], "trials": 6, **QUICK},
}
JOIN = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "outer"}


class Shaken(adnn.models.AdNN):
    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta + 0.01 * net.noise(), xi


def whiteness(orbit):
    return float((orbit.x > 0.5).mean())


@pytest.fixture(scope="module")
def runs():
    return adnn.sweep("adachi", **KEYS)


@pytest.fixture(scope="module")
def other_seed():
    return adnn.sweep("adachi", **KEYS, seed=1)


def plain_rows(parts, keep=lambda record: True):
    """Each run of these sweeps once, but only one of the trials that draw nothing."""
    rows = []
    for part in parts:
        names = part.pattern.values.tolist()
        by_index = dict(zip(part.pattern_index.values.tolist(), names, strict=True))
        cues, hits = part.cue.values, part.hits.values
        scalars = ["ideal", "recognised", "regime", "hopfield", "start", "kind", "target", "seed"]
        flat = part.reset_coords()[scalars].to_dataframe(part.regime.dims).reset_index()
        for index, row in zip(np.ndindex(part.regime.shape), flat.itertuples(), strict=True):
            cue, seen = cues[index[-3:]], set(np.compress(hits[index] > 0, names))
            apart = (part.stored.values != cue).sum(axis=1)
            nearest = names[apart.argmin()] if apart.min() <= 34 else ""
            draws = row.start == "random" or row.stimulus == "random"
            draws |= row.noise > 0 and row.kind != "rest"
            if keep(row):
                rows.append(
                    row._asdict()
                    | {"same": draws and (row.seed, row.trial)}
                    | {"target_seen": row.target in seen, "other_seen": bool(seen - {row.target})}
                    | {"nearest_rule": nearest == row.target, "stable": row.regime == 4}
                    | {"hopfield": by_index.get(row.hopfield, "") == row.target}
                )
    table = pd.DataFrame(rows).sort_values(["trial", "seed"], kind="stable")
    return table.drop_duplicates(["variant", "k_r", "noise", "stimulus", "same"])


def assert_counts(dataset, rows):
    cell = ["variant", "k_r", "noise", "kind"]
    shares = ["ideal", "recognised", "stable", "target_seen", "other_seen"]
    expected = rows.groupby(cell)[[*shares, "nearest_rule", "hopfield"]].mean()
    expected.loc[expected.eval("kind == 'rest'"), ["nearest_rule", "hopfield"]] = np.nan
    expected["runs"] = rows.groupby(cell).size()
    table = adnn.recognition_table(dataset).set_index(cell).sort_index()
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False)


SLICES = {
    "whole": (lambda r: r, lambda row: True),
    "sorted": (lambda r: r.sortby(["pattern", "stimulus", "trial"], False), lambda row: True),
    "shuffled patterns": (lambda r: r.isel(pattern=[2, 0, 3, 1]), lambda row: True),
    "transposed": (lambda r: r.transpose(), lambda row: True),
    "late trials": (lambda r: r.isel(trial=slice(3, None)), lambda row: row.trial >= 3),
    "a trial twice": (lambda r: r.isel(trial=[4, 4]), lambda row: row.trial == 4),
    "one trial": (lambda r: r.sel(trial=2), lambda row: row.trial == 2),
    "one stimulus": (lambda r: r.sel(stimulus="p5"), lambda row: row.stimulus == "p5"),
    "one record": (
        lambda r: r.isel(variant=[1], k_r=[0], noise=[1], stimulus=[2], trial=[5]).squeeze(),
        lambda row: (
            (row.variant, row.k_r, row.noise, row.stimulus, row.trial)
            == ("gated-adnn", 0.7, 0.2, "p3", 5)
        ),
    ),
    "masked trials": (lambda r: r.where(r.trial % 2 == 1), lambda row: row.trial % 2),
    "masked regime": (lambda r: r.where(r.regime == 0), lambda row: row.regime == 0),
    "dropped": (lambda r: r.where(r.kind == "cue", drop=True), lambda row: row.kind == "cue"),
    "masked by exponent": (lambda r: r.where(r.lyapunov < np.inf), lambda row: True),
    "rejoined": (
        lambda r: xr.concat(
            [r.isel(stimulus=slice(3, None)), r.isel(stimulus=[0, 1, 2])], "stimulus", **JOIN
        ),
        lambda row: True,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SLICES)
def test_the_table_equals_a_plain_count_after_slicing(runs, name):
    cut, keep = SLICES[name]
    rows = plain_rows([runs], keep)
    assert_counts(cut(runs), rows)
    assert pieces.distinct(cut(runs)).sum() == len(rows)


@pytest.mark.parametrize("dim", ["trial", "seed"])
def test_two_seeds_share_their_deterministic_runs(runs, other_seed, dim):
    joined = xr.concat([runs, other_seed], dim, **JOIN)
    assert_counts(joined, plain_rows([runs, other_seed]))
    clean = adnn.recognition_table(joined).query("k_r == 0.9 and noise == 0 and kind == 'stored'")
    assert clean.runs.tolist() == [4, 4 * 12]


@pytest.mark.parametrize(
    ("cut", "cause"),
    [
        (lambda r: r.sel(pattern=["p1", "p2"]), "'pattern' lacks 2"),
        (lambda r: r.sel(pattern="p1"), "'pattern' lacks 3"),
        (lambda r: r.isel(pattern=[0, 0, 1, 2]), "'pattern' has a name twice"),
        (lambda r: r.where(r.hits > 0), "mask over 'pattern'"),
        (lambda r: r.isel(trial=[]), "'trial' is empty"),
        (lambda r: r.sel(variant="gated-adnn", drop=True), "drop=True"),
        (lambda r: r.drop_vars("tolerance"), "needs 'tolerance'"),
        (lambda r: r[["regime", "ideal"]], "needs 'lyapunov'"),
        (lambda r: r.mean("trial", keep_attrs=True), "averaged"),
        (lambda r: r.ideal, "not a DataArray"),
        (lambda r: r.stack(run=["stimulus", "trial"]), "stacked"),
        (
            lambda r: xr.concat([r.sel(k_r=0.7), r.sel(k_r=0.9)], "trial", **JOIN),
            "'k_r' changes along 'trial'",
        ),
    ],
)
def test_a_selection_that_cannot_be_tabulated_names_the_cause(runs, cut, cause):
    with pytest.raises(adnn.InputError, match=cause):
        adnn.recognition_table(cut(runs))


@pytest.mark.slow
def test_files_of_gated_and_other_studies_join_and_keep_their_names(tmp_path):
    tables, opened = [], []
    for variant in ("adnn", "ideal-m-adnn", "gated-adnn"):
        one = adnn.sweep("adachi", variant=[variant], noise=[0.1, 0.4], trials=2, **QUICK)
        save(one, tmp_path / f"{variant}.nc")
        tables.append(adnn.recognition_table(one))
        opened.append(adnn.open_results(tmp_path / f"{variant}.nc"))
    xr.concat(opened, "variant", **JOIN).to_netcdf(tmp_path / "all.nc")
    joined = adnn.recognition_table(adnn.open_results(tmp_path / "all.nc"))
    columns = ["variant", "noise", *joined.loc[:, "kind":]]
    expected = pd.concat(tables, ignore_index=True)
    pd.testing.assert_frame_equal(joined[columns], expected[columns], check_dtype=False)


def test_tables_do_not_depend_on_the_block_size(runs, monkeypatch):
    small = runs.sel(variant=["gated-adnn"], stimulus=["p1", "p5", "random"], noise=[0.2])
    makers = [adnn.recognition_table, best_points, retrievals_table]
    makers += [lambda r: pd.concat(confusion_blocks(r), ignore_index=True)]
    expected = [make(small) for make in makers]
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 32)
    for make, table in zip(makers, expected, strict=True):
        pd.testing.assert_frame_equal(make(small), table)


@pytest.mark.parametrize("ids_at_once", [7, 1000])
def test_repeats_are_found_among_many_trials_as_among_few(monkeypatch, ids_at_once):
    monkeypatch.setattr(repeats, "_IDS_AT_ONCE", ids_at_once)
    rng = np.random.default_rng(0)
    ids, present = rng.integers(0, 20, (3, 50)), rng.random((3, 50)) < 0.7
    expected = [
        [here[trial] and row[trial] not in row[:trial][here[:trial]] for trial in range(50)]
        for row, here in zip(ids, present, strict=True)
    ]
    assert repeats.first_present(ids, present).tolist() == expected


@pytest.mark.parametrize("regime", list(Regime))
def test_only_a_periodic_run_is_ideal_for_a_stored_cue(regime):
    found = np.array([regime])
    recognised, ideal = judge(found, np.array([[9, 0]]), np.array([0]), np.array([0]))
    assert (recognised[0], ideal[0]) == (True, regime.name in ("PERIODIC", "EQUILIBRIUM"))


def test_a_wandering_adnn_is_stable():
    rest = adnn.sweep("adachi", variant="adnn", stimuli=["rest"], start="random", trials=8)
    row = adnn.recognition_table(rest).iloc[0]
    wandering = (rest.hits > 0).all("pattern")
    assert wandering.any() and (rest.regime == Regime.STABLE).equals(wandering)
    assert (row.stable, row.periodic) == (wandering.mean(), (rest.period > 0).mean())


@pytest.mark.parametrize(
    ("exponents", "dimension"),
    [
        ([0.419, -1.623], 1 + 0.419 / 1.623),
        ([-0.1, -0.2], 0),
        ([0, -1], 1),
        ([0.3, -0.1, -0.4], 2.5),
        ([0.3, -np.inf], 1),
        ([0.3, -0.1], np.nan),
        ([0.3, -0.6, np.nan], 1.5),
        ([np.nan, np.nan], np.nan),
    ],
)
def test_kaplan_yorke(exponents, dimension):
    np.testing.assert_allclose(kaplan_yorke(np.array([exponents])), [dimension])


@pytest.mark.parametrize(("count", "total"), [(0, 10), (3, 7), (50, 50), (1, 1)])
def test_wilson(count, total):
    assert wilson(count / total, total) == pytest.approx(
        binomtest(count, total).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize("share", [0.03, 0.5, 0.9])
@pytest.mark.parametrize(("sets", "cues", "likeness"), [(20, 4, 0.5), (50, 10, 0.3), (150, 4, 0.9)])
def test_intervals_cover_the_rate_when_cues_share_a_set(share, sets, cues, likeness):
    rng, scale = np.random.default_rng(0), 1 / likeness - 1
    passed = rng.binomial(cues, rng.beta(share * scale, (1 - share) * scale, (2000, sets)))
    found = passed.mean(axis=1) / cues

    def coverage(runs):
        low, high = wilson(found, runs)
        return np.mean((low <= share) & (share <= high))

    assert coverage(sets * cues) < 0.9
    assert 0.93 < coverage(effective_runs(passed, np.full_like(passed, cues))) < 0.995


def test_intervals_count_what_is_independent(runs):
    table = adnn.recognition_table(runs.sel(k_r=0.9)).set_index(["variant", "noise", "kind"])
    assert table.loc["adnn", 0, "rest"].filter(regex="_(low|high)$").isna().all()
    noisy = table.loc["adnn", 0.2, "stored"]
    for name in ("ideal", "recognised", "nearest_rule", "hopfield"):
        assert (noisy[f"{name}_low"], noisy[f"{name}_high"]) == wilson(noisy[name], 24)
    # Six random starts make 24 runs, but show a baseline only four cues.
    clean = table.loc["gated-adnn", 0, "stored"]
    assert clean.runs == 24 and clean.nearest_rule_low == wilson(1, 4)[0]

    drawn = adnn.sweep("table1", trials=30, **INSTANT)
    all_or_none = drawn.assign(ideal=(drawn.trial < 10).broadcast_like(drawn.ideal))
    row = adnn.recognition_table(all_or_none).iloc[0]
    assert row.runs == 120 and (row.ideal_low, row.ideal_high) == pytest.approx(wilson(1 / 3, 30))


def test_each_baseline_is_at_the_stated_tolerance():
    keys = {"variant": ["gated-adnn", "ideal-m-adnn"], "tolerance": [0.1, 0.34], "noise": [0, 0.2]}
    runs = adnn.sweep("adachi", cues={"p4": "adachi"}, **keys, trials=3, **QUICK)
    rule = summarise(runs).nearest_rule.sel(kind="stored", noise=0.2)
    assert rule.values.tolist() == [[0, 1], [0, 1]]
    matrix = confusion(runs.sel(stimulus=["p5"], noise=0)).nearest_rule.sel(truth="p4", answer="p4")
    assert (matrix > 0).values.tolist() == [[False, True], [False, True]]


def test_a_noisy_model_has_no_ideal_rate_on_stored_cues():
    keys = {"variant": ["adnn", Shaken], "cues": {"p4": "adachi"}, "trials": 2}
    runs = adnn.sweep("adachi", **keys, **QUICK)
    table = adnn.recognition_table(runs).set_index(["variant", "kind"])
    empty = [("Shaken", "stored"), ("Shaken", "cue")]
    assert (
        table.index[table.ideal.isna()].tolist() == empty == table.index[table.note != ""].tolist()
    )
    assert table.recognised.notna().all() and table.runs["Shaken", "rest"] == 2
    assert set(best_points(runs).variant) == {"adnn"}
    answers = next(answer_blocks(runs.sel(variant="Shaken"))).set_index("method")
    assert answers.accepted["network"].isna().all() and answers.accepted["hopfield"].notna().all()

    schedule = [{"cue": "p1", "steps": 200}, {"cue": "rest", "steps": 200}]
    switches = switching_table(adnn.switching("adachi", schedule, variant=Shaken, trials=2))
    assert (
        switches.switched.isna().tolist() == [True, False, True] == (switches.note != "").tolist()
    )


def test_a_setting_that_turns_the_noise_off_has_its_ideal_rate():
    class Switched(adnn.models.IdealMAdNN):
        mode: Literal["on", "off"] = "on"

        def step(self, net, x, eta, xi):
            eta, xi = super().step(net, x, eta, xi)
            return (eta + 0.01 * net.noise() if self.mode == "on" else eta), xi

    keys = {"stimuli": ["stored"], "trials": 2, **QUICK}
    runs = adnn.sweep("adachi", variant=Switched, mode=["on", "off"], **keys)
    table = adnn.recognition_table(runs).set_index("mode")
    assert np.isnan(table.ideal["on"]) and table.note["on"] and not table.note["off"]
    assert table.ideal["off"] == runs.ideal.sel(mode="off").mean() > 0
    assert adnn.recognition_table(runs.sel(mode="off")).ideal.item() == table.ideal["off"]
    assert set(best_points(runs)["mode"]) == {"off"}
    wired = adnn.sweep("adachi", variant=Switched, mode=["on", "off"], weights=np.eye(100), **keys)
    assert adnn.recognition_table(wired).ideal.isna().tolist() == [True, False]


@pytest.mark.slow
def test_set_axes_are_columns_and_absent_cells_enter_no_rate():
    stored = {"random": [2, 5], "shape": [[4, 4], [6, 6]], "density": [0.3, 0.5]}
    table = adnn.recognition_table(adnn.sweep(stored, noise=0.1, trials=4, **QUICK))
    assert {"patterns", "neurons", "density", "correlation"} <= set(table)
    assert table.query("kind == 'stored'").eval("runs == 4 * patterns").all()
    alone = adnn.sweep({"random": 2, "shape": [4, 4], "density": 0.3}, noise=0.1, trials=4, **QUICK)
    part = table.query("patterns == 2 and neurons == 16 and density == 0.3")
    expected = adnn.recognition_table(alone).loc[:, "kind":]
    pd.testing.assert_frame_equal(part.loc[:, "kind":].reset_index(drop=True), expected)


def with_ideal(runs, *passing):
    ideal = xr.zeros_like(runs.ideal)
    for where in passing:
        ideal.loc[where] = True
    return runs.assign(ideal=ideal)


def test_the_best_point_is_chosen_on_the_first_half_and_judged_on_the_second():
    runs = with_ideal(
        adnn.sweep("table1", a=[1, 2, 3], trials=4, **INSTANT),
        {"a": 2, "trial": [0, 1, 2]},
        {"a": 3, "trial": [2, 3]},
        {"a": 1, "stimulus": ["p1", "p2", "p3", "p4", "rest"]},
    )
    best = best_points(runs).groupby("rank").first()
    assert best.a.tolist() == [2, 1, 3]
    assert best.search_worst.tolist() == [1, 0, 0] and best.held_out_worst.tolist() == [0.5, 0, 1]


def test_ties_share_a_rank_and_a_cell_that_draws_nothing_keeps_its_run():
    runs = adnn.sweep("adachi", a=[1, 2, 3, 4, 5], stimuli=["p1"], trials=4, **INSTANT)
    best = best_points(with_ideal(runs, {"a": 4}))
    assert best[["a", "rank", "tied"]].values.tolist() == [[4, 1, 1], [1, 2, 4], [2, 2, 4]]
    assert (best.runs == 1).all() and best.note.str.startswith("no fresh trials").all()
    assert best.held_out_worst.tolist() == best.ideal.tolist() == [1, 0, 0]
    assert best[["ideal_low", "ideal_high"]].isna().all(axis=None)


def test_the_held_out_worst_is_over_all_cells():
    runs = adnn.sweep("adachi", stimuli=["stored", "random"], trials=6, **INSTANT)
    best = best_points(with_ideal(runs, {"stimulus": ["p1", "random"]})).set_index("kind")
    assert best.ideal.to_dict() == {"stored": 0.25, "untrained": 1}
    assert best.runs.to_dict() == {"stored": 4, "untrained": 3}
    assert (best.held_out_worst == 0.25).all() and not best.note["untrained"]


def test_draws_that_coincide_by_chance_all_count():
    runs = adnn.sweep("adachi", variant="m-adnn", stimuli=["stored"], mix=0.01, trials=1000)
    assert len(np.unique(runs.run_id)) < 400
    row = adnn.recognition_table(runs).iloc[0]
    assert row.runs == 4000 and row.ideal == runs.ideal.mean() == pytest.approx(0.53, abs=0.001)
    assert row.ideal_low < row.ideal < row.ideal_high < 0.55
    twice = adnn.recognition_table(adnn.concat([runs, runs.isel(trial=slice(10))], "trial"))
    assert twice.runs.item() == 4000


def test_a_share_too_small_to_change_a_pixel_draws_nothing():
    table = adnn.recognition_table(
        adnn.sweep("adachi", noise=[0.004, 0.01, 1], trials=5, **INSTANT)
    )
    assert table.query("kind == 'stored'").runs.tolist() == [4, 20, 4]


def test_the_most_common_value_and_dimensions_of_a_variables_own(runs):
    one = runs.sel(variant="adnn", k_r=0.9, noise=0.2, stimulus=["p1", "p2", "p3", "p4"])
    summary = summarise(one, None, ["hits"], shares=[], modes=["period"])
    assert summary.period_mode == one.period.to_series().mode().min()
    np.testing.assert_allclose(summary.hits, one.hits.mean(["stimulus", "trial"]))
    assert summary.hits.dims == ("pattern",) and "ideal" not in summary


def test_axes_that_a_variant_ignores_do_not_tie_a_point_with_itself():
    keys = {"weight_scale": [1, 2], "start_width": [0.1, 0.2], "stimuli": ["p1"], **INSTANT}
    best = best_points(adnn.sweep("adachi", variant=["adnn", "gated-adnn"], **keys))
    assert best[["variant", "tied", "weight_scale", "start_width"]].values.tolist() == [
        *(["adnn", 2, scale, 0.1] for scale in (1, 2)),
        *(["gated-adnn", 2, 1, width] for width in (0.1, 0.2)),
    ]


def test_right_answers_lie_on_the_diagonal_in_any_order_of_cues():
    stored = np.random.default_rng(0).integers(0, 2, (12, 10, 10))
    cues = {f"p{number}": [stored[number - 1]] for number in (11, 2, 7)}
    runs = adnn.sweep(stored, cues=cues, variant="gated-adnn", trials=2, **QUICK)
    for dataset in (runs, runs.sortby("pattern", ascending=False)):
        counts = confusion(dataset)
        assert counts.truth.values.tolist() == counts.answer.values.tolist()
        for method in ("network", "nearest_rule"):
            assert np.trace(counts[method]) == counts[method].sum() == 3 * 2 + 2
            assert counts[method].sel(truth="p11", answer="p11") == 2
    answers = next(answer_blocks(runs)).set_index(["method", "kind"])
    assert answers.loc[("network", "cue"), ["accepted", "wrong", "rejected"]].tolist() == [1, 0, 0]
    assert answers.loc[("network", "untrained"), "rejected"] == 1


def test_the_confusion_table_grows_with_the_answers():
    stored = np.random.default_rng(0).integers(0, 2, (300, 8, 8))
    cues = {f"p{number + 1}": [pixels] for number, pixels in enumerate(stored)}
    table = pd.concat(confusion_blocks(adnn.sweep(stored, cues=cues, **INSTANT)))
    assert len(table) <= 3 * 301 and table.nearest_rule.sum() == table.network.sum() == 301


def test_retrievals_transitions_and_measures_reach_the_tables():
    measures = ["transitions", "energy", "first_hit", whiteness]
    keys = {"variant": "adnn", "stimuli": ["rest"], "start": "random", "trials": 3, "exponents": 2}
    runs = adnn.sweep("adachi", **keys, measures=measures, transient=0, steps=3000).squeeze()
    row = adnn.recognition_table(runs).iloc[0]
    for name in ("energy", "first_hit", "dimension", "whiteness"):
        assert row[name] == pytest.approx(runs[name].mean().item())
        assert row[f"{name}_runs"] == runs[name].count()

    retrieved = retrievals_table(runs).set_index("pattern")
    assert len(retrieved) == 4 and retrieved.negatives.any()
    np.testing.assert_allclose(retrieved.hits, runs.hits.mean("trial"))
    np.testing.assert_allclose(retrieved.negatives, (runs.retrievals - runs.hits).mean("trial"))

    counts = runs.transitions.sum("trial").to_series().loc[lambda count: count > 0]
    for dataset in (runs, runs.sortby("pattern", ascending=False)):
        table = transitions_table(dataset).set_index(["pattern", "next_pattern"])
        assert table.transitions.to_dict() == counts.to_dict()
        np.testing.assert_allclose(table.share.groupby("pattern").sum(), 1)


def test_a_schedule_has_a_row_per_point_and_segment_and_short_ones_no_rate():
    schedule = [{"cue": "p1", "steps": 200}, {"cue": "p2", "steps": 3}, {"cue": "rest"}]
    keys = {"variant": "gated-adnn", "k_r": [0.6, 0.7], "noise": [0, 0.2], "trials": 5}
    switching = adnn.switching("adachi", schedule, **keys)
    table = (
        switching_table(switching)
        .set_index(["k_r", "study_noise", "segment"])
        .sort_index(level=[0, 1], sort_remaining=False)
    )
    steps = switching.switch_steps.sel(variant="gated-adnn", k_r=0.7, study_noise=0.2)
    rows = table.loc[0.7, 0.2]
    assert len(table) == 16 and rows.noise[0] == 0.2 and (rows.runs == 5).all()
    assert rows.too_short[1] and np.isnan(rows.switched[1])
    assert rows.median_steps[0] == steps.isel(segment=0).median()
    assert rows.switched["all"] == 1 and rows.most_steps["all"] == steps.max()
    twice = xr.concat([switching, switching], "trial", **JOIN)
    pd.testing.assert_frame_equal(switching_table(twice), switching_table(switching))


def test_tables_are_safe_in_a_spreadsheet_and_exact(tmp_path):
    names, values = ["=1+1", " @a", 'a,"b"', "plain"], [-1.5, 0.1 + 0.2, np.nan, -np.inf]
    write_csv([pd.DataFrame({"name": names, "value": values})] * 2, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=1+1,-1.5"
    back = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert back.name.map(unquoted).tolist() == names * 2
    np.testing.assert_array_equal(back.value.map(float), values * 2)

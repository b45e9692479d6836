"""Sobol indices, held to functions whose indices are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import adnn
from adnn.analysis.sensitivity import indices

ONE_STEP = {"transient": 0, "steps": 1, "threads": 1}


class Ishigami(adnn.Model):
    """Ishigami and Homma's test function, with a parameter that it ignores and optional noise."""

    state = ("u",)
    initial = {"u": 0.0}
    a: float = 0
    b: float = 0
    c: float = 0
    idle: float = 0
    scatter: float = 0
    whole: int = 0

    def step(self, net, u):
        return u + 0 * self.idle

    def observe(self, net, u):
        value = np.sin(self.a) * (1 + 0.1 * self.c**4) + 7 * np.sin(self.b) ** 2
        chance = 2**0.5 * np.sin(1e5 * (self.a + self.b + self.c))  # Its variance is 1.
        found = {"f": value + self.scatter * chance, "g": self.whole + self.a}
        return {name: (u + own).mean() for name, own in found.items()}


OF_A, OF_B = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 7**2 / 8
JOINT = 0.1**2 * np.pi**8 * (1 / 18 - 1 / 50)


def sample(number, ranges=None, **keys):
    ranges = ranges or dict.fromkeys(["a", "b", "c", "idle"], (-np.pi, np.pi))
    keys |= {"sample": {"number": number, "ranges": ranges}}
    return adnn.sweep(variant=Ishigami, **ONE_STEP, **keys)


def rows_of(runs, quantity):
    table = adnn.sensitivity_table(runs)
    return table[table.quantity == quantity].set_index("parameter")


def known_shares(scatter):
    parts = np.array([OF_A, OF_B, 0, 0, JOINT + scatter**2])
    return parts[:-1] / parts.sum()


def test_the_indices_are_the_known_ones_in_each_cell():
    rows = rows_of(sample(4096, scatter=[0, 3]), "f")
    for scatter, own in rows.groupby("scatter"):
        assert list(own.index) == ["a", "b", "c", "idle"]
        np.testing.assert_allclose(own.explained_at_least, known_shares(scatter), atol=0.02)
        np.testing.assert_allclose(own.unexplained, 1 - own.explained_at_least.sum())
        assert (own.explained_at_least - own.explained_low).max() < 0.03
        beyond = own.explained_high - own.explained_at_least - own.unexplained
        assert beyond.between(0, 0.04).all()
        assert own.explained_low[["c", "idle"]].tolist() == [0, 0]
        total = OF_A + OF_B + JOINT + scatter**2
        assert own.total_variance.iloc[0] == pytest.approx(total, rel=0.05)


@pytest.mark.slow
def test_the_intervals_hold_the_known_indices():
    rows = [rows_of(sample(256, scatter=3, seed=seed), "f") for seed in range(20)]
    truth = known_shares(3)
    held = [(own.explained_low <= truth) & (truth <= own.explained_high) for own in rows]
    assert np.mean(held) >= 0.9
    shares = [own.explained_at_least for own in rows]
    np.testing.assert_allclose(np.mean(shares, axis=0), truth, atol=0.04)


def test_whole_numbers_are_fitted_too():
    rows = rows_of(sample(512, {"a": [0, 3], "whole": [1, 3]}), "g")
    of_a, of_whole = 3**2 / 12, (3**2 - 1) / 12
    expected = np.array([of_a, of_whole]) / (of_a + of_whole)
    np.testing.assert_allclose(rows.explained_at_least, expected, atol=0.01)


def test_what_never_changes_or_has_too_few_points_gets_no_share():
    runs = sample(64)
    steady = rows_of(runs, "diverged")
    assert steady.explained_at_least.isna().all() and (steady.total_variance == 0).all()
    few = rows_of(runs.where(runs.point < 10), "f")
    assert few.explained_at_least.isna().all() and (few.points == 10).all()
    with pytest.raises(adnn.InputError, match="needs parameters along 'point'"):
        adnn.sensitivity_table(runs.isel(point=0))


def test_a_rate_has_its_indices_for_each_kind_of_cue():
    ranges = {"tolerance": [0.05, 0.45], "k_f": [0.19, 0.2]}
    keys = {"variant": "gated-adnn", "noise": 0.25, "transient": 300, "steps": 100, "threads": 1}
    runs = adnn.sweep(
        "adachi", sample={"number": 64, "ranges": ranges}, stimuli=["p1", "rest"], **keys
    )
    rows = rows_of(runs, "recognised")
    assert rows[rows.kind == "stored"].explained_at_least["tolerance"] > 0.85
    assert rows[rows.kind == "rest"].explained_at_least.isna().all()


def cube(seed, points=128):
    return qmc.Sobol(8, rng=seed).random(points)


def columns(x, *series):
    """The table's numbers, each (series, parameter)."""
    found = indices(pd.DataFrame(x), np.transpose(series).astype(float))
    return {name: own.reshape(len(series), -1) for name, own in found.items()}


def window(x, begin, width=0.1):
    return 1.0 * ((begin < x) & (x < begin + width))


# A point beside a jump is predicted halfway when it is held out. That costs half a point's variance
# for each jump: 0.02 of a step's variance at 128 points, and 0.09 of a window's.
@pytest.mark.parametrize(
    ("shape", "least"),
    [
        pytest.param(lambda x: x > 0.37, 0.95, id="step"),
        pytest.param(lambda x: window(x, 0.43), 0.8, id="window"),
        pytest.param(lambda x: np.digitize(x, [0.3, 0.8]), 0.95, id="two steps"),
        pytest.param(lambda x: np.clip(x, 0.5, 0.7), 0.98, id="ramp"),
    ],
)
def test_a_sharp_shape_in_one_parameter_gets_nearly_all(shape, least):
    for seed in range(4):
        x = cube(seed)
        found = columns(x, *shape(x[:, [0, 4, 7]].T))
        own = np.eye(8, dtype=bool)[[0, 4, 7]]
        assert found["explained_at_least"][own].min() > least
        assert found["explained_at_least"][~own].max() < 0.01
        np.testing.assert_allclose(found["explained_high"][own], 1, atol=0.005)


def test_an_earlier_parameter_takes_no_part_of_a_window():
    for seed in range(8):
        x = np.random.default_rng(seed).random((128, 8))
        assert columns(x, window(x[:, 7], 0.5))["explained_at_least"][0, 7] > 0.75


def test_each_parameter_gets_its_own_kind_of_curve():
    x = cube(0, 256)
    found = columns(x, x[:, 0] + window(x[:, 1], 0.6), x[:, :4] @ [4, 3, 2, 1])
    mixed, linear = found["explained_at_least"]
    np.testing.assert_allclose(mixed[:2], np.array([1 / 12, 0.09]) / (1 / 12 + 0.09), atol=0.05)
    np.testing.assert_allclose(linear, np.array([16, 9, 4, 1, 0, 0, 0, 0]) / 30, atol=0.005)


def test_noise_outliers_and_interactions_earn_no_share():
    random = np.random.default_rng(0)
    x = random.random((128, 8))
    noise, rare = random.normal(size=(15, 128)), random.random((15, 128)) < 0.05
    found = columns(x, *noise, *rare, (x[:, 0] - 0.5) * (x[:, 1] - 0.5))
    assert found["explained_at_least"].mean() < 0.01
    assert (found["explained_low"] == 0).mean() >= 0.975


def test_the_interval_holds_the_index_of_a_noisy_step_and_of_what_is_too_fine_to_fit():
    x = cube(0)
    noisy = (x[:, 2] > 0.5) + np.random.default_rng(0).normal(0, 0.5, (40, 128))
    found = columns(x, *noisy, np.sin(1e5 * x[:, 2] ** 2))
    share, low, high = (found[f"explained_{end}"][:, 2] for end in ("at_least", "low", "high"))
    assert 0.43 < share[:-1].mean() < 0.5
    assert ((low <= 0.5) & (high >= 0.5))[:-1].mean() >= 0.95
    assert share[-1] < 0.1 and high[-1] == 1


def test_categories_in_no_order_and_missing_values():
    x = cube(0)
    x[:, 0] = category = (12 * x[:, 0]).astype(int)
    values = np.array([3.0, 0, 5, 1, 1, 4, 0, 2, 6, 3, 0, 5])[category]
    found = columns(x, values, np.where(x[:, 1] < 0.2, np.nan, values))
    assert found["explained_at_least"][:, 0].min() > 0.95
    assert found["points"][:, 0].tolist() == [128, (x[:, 1] >= 0.2).sum()]


def test_many_sorted_points_are_pooled_and_still_resolve_a_spike():
    x = np.column_stack([np.linspace(0, 1, 20_000), np.ones(20_000)])
    share = columns(x, window(x[:, 0], 0.3, 0.02))["explained_at_least"][0]
    assert share[0] > 0.98 and share[1] == pytest.approx(0, abs=1e-9)


def test_a_series_gets_the_same_shares_among_others():
    x = cube(0, 1024)[:, :1]
    series = x[:, 0] + np.random.default_rng(0).normal(size=(20, 1024))
    together, alone = columns(x, *series), columns(x, series[-1])
    for name, own in alone.items():
        np.testing.assert_allclose(together[name][-1], own[0], atol=1e-9)

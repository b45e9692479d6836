"""Sobol indices, held to functions whose indices are known."""

import numpy as np
import pytest

import adnn
from adnn.analysis.sensitivity import REST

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
    return parts / parts.sum()


def test_the_indices_are_the_known_ones_in_each_cell():
    rows = rows_of(sample(4096, scatter=[0, 3]), "f")
    for scatter, own in rows.groupby("scatter"):
        assert list(own.index) == ["a", "b", "c", "idle", REST]
        np.testing.assert_allclose(own.explained, known_shares(scatter), atol=0.02)
        assert own.explained.sum() == pytest.approx(1)
        assert (own.explained_high - own.explained_low).max() < 0.06
        assert own.explained_low[["c", "idle"]].tolist() == [0, 0]
        total = OF_A + OF_B + JOINT + scatter**2
        assert own.total_variance.iloc[0] == pytest.approx(total, rel=0.05)


@pytest.mark.slow
def test_the_intervals_hold_the_known_indices():
    rows = [rows_of(sample(256, scatter=3, seed=seed), "f") for seed in range(20)]
    truth = known_shares(3)
    held = [(own.explained_low <= truth) & (truth <= own.explained_high) for own in rows]
    assert np.mean(held) >= 0.9
    np.testing.assert_allclose(np.mean([own.explained for own in rows], axis=0), truth, atol=0.04)


def test_whole_numbers_are_fitted_too():
    rows = rows_of(sample(512, {"a": [0, 3], "whole": [1, 3]}), "g")
    of_a, of_whole = 3**2 / 12, (3**2 - 1) / 12
    expected = np.array([of_a, of_whole, 0]) / (of_a + of_whole)
    np.testing.assert_allclose(rows.explained, expected, atol=0.01)


def test_what_never_changes_or_has_too_few_points_gets_no_share():
    runs = sample(64)
    steady = rows_of(runs, "diverged")
    assert steady.explained.isna().all() and (steady.total_variance == 0).all()
    few = rows_of(runs.where(runs.point < 10), "f")
    assert few.explained.isna().all() and (few.points == 10).all()
    with pytest.raises(adnn.InputError, match="needs parameters along 'point'"):
        adnn.sensitivity_table(runs.isel(point=0))


def test_a_rate_has_its_indices_for_each_kind_of_cue():
    ranges = {"tolerance": [0.05, 0.45], "k_f": [0.19, 0.2]}
    keys = {"variant": "gated-adnn", "noise": 0.25, "transient": 300, "steps": 100, "threads": 1}
    runs = adnn.sweep(
        "adachi", sample={"number": 64, "ranges": ranges}, stimuli=["p1", "rest"], **keys
    )
    rows = rows_of(runs, "recognised")
    assert rows[rows.kind == "stored"].explained["tolerance"] > 0.85
    assert rows[rows.kind == "rest"].explained.isna().all()

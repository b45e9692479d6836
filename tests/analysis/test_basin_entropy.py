"""The basin entropies, against a plain loop and known values."""

import math
from collections import Counter

import numpy as np
import pytest

import adnn
from adnn.analysis import basin_entropy, blocks
from adnn.measures.regimes import Regime

from support.maps import Henon, model

KEYS = {"measures": "attractor", "transient": 500, "steps": 400, "threads": 1}
COLUMNS = ["basin_entropy", "boundary_entropy"]


def plain(runs):
    runs = runs.squeeze().sortby(["initial_x", "initial_y"])
    basins = np.where(runs.regime == Regime.DIVERGED, -2, runs.attractor)
    entropies = []
    for row in range(0, basins.shape[0] - 4, 5):
        for column in range(0, basins.shape[1] - 4, 5):
            box = basins[row : row + 5, column : column + 5].ravel()
            if not np.isnan(box).any():
                counts = Counter(box[box != -1])
                shares = [count / counts.total() for count in counts.values()]
                entropies.append(-sum(p * math.log(p) for p in shares))
    return np.mean(entropies), np.mean([entropy for entropy in entropies if entropy > 0])


def found(runs):
    return adnn.summary_table(runs)[COLUMNS].values


@pytest.fixture(scope="module")
def henon():
    starts = {"x": np.linspace(-2, 2, 33), "y": np.linspace(-1, 1, 27)}
    return adnn.sweep(variant=Henon, a=1.0, b=[0.3, 0.48], initial=starts, **KEYS)


def test_each_point_agrees_with_a_plain_loop(henon, monkeypatch):
    expected = [plain(henon.sel(b=b)) for b in henon.b]
    np.testing.assert_allclose(found(henon), expected)
    assert expected[1][1] > math.log(2) > expected[0][1]
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 100)
    monkeypatch.setattr(basin_entropy, "BLOCK_ITEMS", 100)
    np.testing.assert_allclose(found(henon), expected)


def test_sliced_shuffled_and_masked_runs(henon):
    one = henon.sel(b=0.48)
    shuffled = one.isel(initial_x=np.random.default_rng(0).permutation(33))
    for runs in (one.isel(initial_x=slice(7, 30)), shuffled, one.where(one.initial_y < 0.3)):
        np.testing.assert_allclose(found(runs), [plain(runs)])


def test_unassigned_runs_are_left_out_unless_they_are_many(henon):
    def without(share):
        one = henon.sel(b=0.48)
        lost = np.random.default_rng(1).random(one.regime.shape) < share
        regime = one.regime.where(~lost, Regime.UNDECIDED)
        signature = one.attractor_signature.where(regime != Regime.UNDECIDED)
        numbers = one.attractor.where(~lost, -1)
        return one.assign(regime=regime, attractor=numbers, attractor_signature=signature)

    np.testing.assert_allclose(found(without(0.03)), [plain(without(0.03))])
    assert np.isnan(found(without(0.2))).all()


def test_a_straight_boundary_and_a_single_basin():
    wells = model(lambda self, net, x, y: (np.tanh(3 * x), y / 2), x=0, y=0)
    starts = {"x": np.arange(20) - 6.5, "y": np.arange(10)}
    runs = adnn.sweep(variant=wells, initial=starts, trials=2, **KEYS)
    of_box = -0.4 * math.log(0.4) - 0.6 * math.log(0.6)  # Two of its five columns are negative.
    np.testing.assert_allclose(found(runs), [[of_box / 4, of_box]])
    np.testing.assert_allclose(found(runs.sel(initial_x=slice(0, None))), [[0, np.nan]])


def test_only_a_plane_with_attractors_has_the_columns(henon):
    line, narrow = henon.isel(initial_x=0), henon.isel(initial_x=slice(4))
    for runs in (line, narrow, henon.drop_vars("attractor")):
        assert "basin_entropy" not in adnn.summary_table(runs)

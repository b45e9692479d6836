"""examples/bifurcations: its results against theory and the sweeps, and its own rule."""

import runpy
import shutil
import sys

import numpy as np
import pytest
import yaml
from scipy.special import expit

import adnn

from support import CLONE
from support.folder import Folder

FOLDER = CLONE / "examples/bifurcations"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        patch.delitem(sys.modules, "models", raising=False)
        yield runpy.run_path(str(FOLDER / "analyses.py"))
        sys.modules.pop("models")


def test_the_logistic_maps_doublings_give_feigenbaums_number(example):
    _, flips = example["cascade"](7)
    np.testing.assert_allclose(flips[:3], [3, 1 + np.sqrt(6), 3.544090359552], atol=1e-8, rtol=0)
    gaps = np.diff(flips)
    assert round(gaps[-2] / gaps[-1], 3) == 4.669


def test_the_henon_maps_curves_lie_on_the_borders_of_its_periods(example):
    sides = [(0, 1), (1, 2), (2, 4), (4, 8)]  # Before the fold every run escapes.
    for curve, periods in zip(example["henon_bifurcations"](), sides, strict=True):
        some = curve.sel(point=(curve.b > 0.01) & (curve.b < 0.31)).thin(5)
        assert some.sizes["point"] > 3
        for shift, period in zip((-0.004, 0.004), periods, strict=True):
            points = [
                {"a": a + shift, "b": b} for a, b in zip(some.a.data, some.b.data, strict=True)
            ]
            assert (adnn.sweep(variant=example["Henon"], points=points).period == period).all()


def test_two_neurons_have_their_curves_where_the_jacobian_and_the_regimes_say(example):
    flip, *circles = example["network_bifurcations"]()
    for curve in (flip, *circles):
        u, v = curve.state.values[:, 0].T
        trace = curve.self_weight * expit(u) * expit(-u)
        determinant = 36 * expit(u) * expit(-u) * expit(v) * expit(-v)
        assert abs(1 + trace + determinant if curve is flip else determinant - 1).max() < 1e-9

    point = circles[0].isel(point=np.abs(circles[0].self_weight.values + 2).argmin())
    keys = {
        "bias": point.bias.item() + np.array([-0.05, 0.05]),
        "self_weight": point.self_weight.item(),
    }
    table = adnn.summary_table(adnn.sweep(variant=example["TwoNeurons"], **keys))
    assert table.periodic.tolist() == [1, 0] and table.quasiperiodic.tolist() == [0, 1]


def test_the_workflow_draws_them_through_its_own_rule(tmp_path):
    ignored = shutil.ignore_patterns("results", "analyses", ".snakemake")
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True, ignore=ignored)
    config = yaml.safe_load((FOLDER / "config.yaml").read_text())
    for axis in ("a", "epsilon"):
        config["studies"]["neuron"][axis]["num"] = 12
    folder, targets = (
        Folder(tmp_path, config),
        ["analyses/neuron_curve.png", "analyses/henon_vectors.png"],
    )
    folder.run(*targets)
    assert all((folder / target).stat().st_size > 10_000 for target in targets)
    assert not folder.due(*targets) and folder.due()["analyse"] == 5

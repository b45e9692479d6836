"""The measure power_spectrum, against tones, Parseval's theorem and a bifurcation diagram."""

import inspect

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import welch

import adnn

from support.flows import flow
from support.folder import Folder
from support.maps import Henon, Logistic, model


def spectra(*stored, **keys):
    return adnn.sweep(*stored, measures=["power_spectrum"], **keys).squeeze()


def total(runs):
    return runs.power.sum("power_frequency") * runs.power_frequency[1].item()


def test_a_flows_tone_has_its_frequency_and_its_variance_whatever_the_step():
    def derivative(self, net, x, v):
        return 2 * np.pi * self.a * v, -2 * np.pi * self.a * (x - 5)

    for dt in (0.01, 0.004):  # x swings around 5, with the amplitude √17.
        runs = spectra(variant=flow(derivative), a=[0.7, 1.2], duration=80, dt=dt)
        np.testing.assert_allclose(runs.power.idxmax("power_frequency"), [0.7, 1.2])
        np.testing.assert_allclose(total(runs), 17 / 2, rtol=1e-3)
        assert runs.power_frequency[-1] == pytest.approx(0.5 / dt)
    assert runs.power_frequency.units == "cycles per unit of time"


def test_a_fixed_point_has_no_power_and_a_two_cycle_has_its_variance_at_one_half():
    runs = spectra(variant=Logistic, r=[2.5, 3.2, 5], steps=101)
    assert runs.power.sel(r=2.5).max() < 1e-28 and runs.power.sel(r=5).isnull().all()
    cycle = runs.sel(r=3.2)
    assert cycle.power.idxmax() == 0.5 and cycle.power_frequency.units == "cycles per step"
    assert total(cycle) == pytest.approx(0.2 * 4.2 / 6.4**2, rel=1e-3)


def test_white_noise_has_twice_its_variance_at_each_frequency():
    runs = spectra(variant=model(lambda self, net, x: 3 * net.noise(), x=0), steps=40_000)
    bands = runs.power[1:].coarsen(power_frequency=1000).mean()
    np.testing.assert_allclose(bands, 2 * 9, rtol=0.1)


@pytest.mark.parametrize(
    ("stored", "keys"),
    [
        ((), {"variant": Henon, "a": [1.2, 1.4]}),
        (("adachi",), {"stimuli": ["p4"], "a": [1, 2], "start": "random"}),
    ],
)
def test_it_is_of_what_a_bifurcation_diagram_shows(stored, keys):
    keys = keys | {"steps": 64, "transient": 10}
    diagram = adnn.bifurcation(*stored, along="a", keep=64, **keys)
    shown = diagram["potential" if stored else "x"].squeeze().values
    _, expected = welch(shown - shown.mean(axis=1, keepdims=True), nperseg=16, detrend=False)
    np.testing.assert_allclose(spectra(*stored, **keys).power, expected, rtol=1e-6, atol=1e-14)


def test_too_few_steps_and_a_clash_of_names_are_refused():
    def mine(orbit):
        return {"power": 1}

    with pytest.raises(adnn.InputError, match="at least 16 measured steps"):
        spectra(variant=Logistic, steps=15)
    with pytest.raises(adnn.InputError, match="gives 'power', which is the name of"):
        adnn.sweep(variant=Logistic, measures=["power_spectrum", mine])


@pytest.mark.slow
def test_the_workflow_stores_draws_and_extends_both_measures(tmp_path):
    keys = {"a": [0.2, 1, 1.4], "steps": 200, "measures": ["power_spectrum", "covariant_angle"]}
    study = keys | {"variant": "models.py:Henon"}
    folder = Folder(tmp_path, {"studies": {"s": study}})
    (folder / "models.py").write_text(f"import adnn\n{inspect.getsource(Henon)}")
    names = ["power", "covariant_angle", "covariant_angle_min"]

    def run(**changes):
        keys.update(changes)
        study.update(changes)
        folder.run("--cores=1")
        expected = adnn.sweep(variant=Henon, **keys)[names].drop_vars("model")
        xr.testing.assert_equal(folder.dataset("s")[names].drop_vars("model"), expected)

    run()
    report = (folder / "results/report.html").read_text()
    assert "The power density over a and frequency" in report
    assert "The least covariant angle (rad) against a" in report
    assert set(pd.read_csv(folder / "results/s/summary.csv")) & set(names) == set(names[1:])
    assert not folder.planned()

    before = set(folder.shards())
    run(a=[0.2, 1, 1.2, 1.4])
    assert folder.runs_in(set(folder.shards()) - before) == 1
    run(steps=400)
    assert folder.dataset("s").sizes["power_frequency"] == 51

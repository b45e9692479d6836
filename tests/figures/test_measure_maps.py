"""A measure with a dimension of its own is a map over that dimension and a swept axis."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import LogNorm

import adnn
from adnn.api.config import make_study
from adnn.figures.defaults import Catalogue

from support.drawn import cells
from support.flows import VanDerPol
from support.maps import Henon

KEYS = {"variant": Henon, "a": [0.2, 0.5, 1, 1.4], "b": [0.2, 0.3], "steps": 200}


def power(orbit):
    """A user's own, under the name of the built-in variable."""
    return xr.DataArray(orbit.a * np.array([1e-9, 1, 2]), {"band": [1, 2, 3]})


@pytest.fixture(scope="module")
def runs():
    return adnn.sweep(measures=["power_spectrum"], **KEYS)


def sides(figure):
    return figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()


def test_power_is_mapped_over_eight_decades_with_zero_at_the_lowest(runs):
    figure = adnn.plot.map(runs, "power")
    assert sides(figure) == ("$a$", "frequency (cycles per step)")
    values = runs.power.sel(b=0.3).squeeze().values.T
    floor = values.max() / 1e8
    np.testing.assert_allclose(cells(figure.axes[0]), np.maximum(values, floor))
    norm = figure.axes[0].collections[0].norm
    assert isinstance(norm, LogNorm) and norm.vmin == pytest.approx(floor)
    figure.draw_without_rendering()
    assert len(figure.axes[1].get_yticks()) <= 12
    linear = adnn.plot.map(runs, "power", log=False)
    np.testing.assert_allclose(cells(linear.axes[0]), values)


def test_the_axes_follow_the_arguments_and_the_slice(runs):
    frequency = "frequency (cycles per step)"
    for given, keys, expected in (
        (runs, {"x": "b"}, ("$b$", frequency)),
        (runs, {"y": "a"}, (frequency, "$a$")),
        (runs, {"x": "power_frequency"}, (frequency, "$a$")),
        (runs, {"at": {"power_frequency": 0.5}}, ("$a$", "$b$")),
        (runs.sel(a=1.4), {}, ("$b$", frequency)),
        (runs.sel(power_frequency=0.5), {}, ("$a$", "$b$")),
    ):
        assert sides(adnn.plot.map(given, "power", **keys)) == expected
    low = runs.sel(power_frequency=slice(0, 0.1), b=0.3)
    assert cells(adnn.plot.map(low, "power").axes[0]).shape == (6, 4)


def test_one_point_is_a_curve(runs):
    point = runs.sel(a=1.4, b=0.3)
    (axes,) = adnn.plot.curve(point, "power").axes
    np.testing.assert_allclose(axes.lines[0].get_ydata(), point.power.squeeze())
    assert axes.get_yscale() == "log"
    with pytest.raises(adnn.InputError, match="ask for a curve"):
        adnn.plot.map(point, "power")


def test_a_spectrum_without_any_power_is_drawn(runs):
    silent = runs.assign(power=runs.power.copy(data=np.zeros(runs.power.shape)))
    for draw in (adnn.plot.map, adnn.plot.curve):
        draw(silent, "power").draw_without_rendering()


def test_a_users_array_is_mapped_too_on_its_own_scale():
    own = adnn.sweep(measures=[power], **KEYS)
    figure = adnn.plot.map(own, "power")
    np.testing.assert_allclose(cells(figure.axes[0]), np.outer([1e-9, 1, 2], KEYS["a"]))
    assert sides(figure) == ("$a$", "band") and figure.axes[1].get_ylabel() == "power"
    assert len(adnn.plot.map(own, "power", log=True).axes[1].get_yticks()) <= 12


@pytest.mark.slow
def test_a_flows_map_ends_with_its_power_and_keeps_narrow_peaks():
    runs = adnn.sweep(variant=VanDerPol, mu=[0.5, 1, 2], duration=4000, measures=["power_spectrum"])
    figure = adnn.plot.map(runs, "power")
    drawn, top = cells(figure.axes[0]), figure.axes[0].get_ylim()[1]
    assert len(drawn) <= 500 and top < 5 and "A cell is the mean over" in figure.caption
    variances = runs.power.squeeze().sum("power_frequency") * runs.power_frequency[1].item()
    np.testing.assert_allclose(drawn.mean(axis=0) * top, variances, rtol=0.01)


@pytest.mark.parametrize(
    ("measure", "own"), [("power_spectrum", "power_frequency"), (power, "band")]
)
@pytest.mark.parametrize(
    ("keys", "x"),
    [
        ({"a": [1, 1.4], "b": [0.1, 0.2, 0.3]}, "b"),
        ({"points": [{"a": 1, "b": 0.2}, {"a": 1.4, "b": 0.3}]}, "point"),
        ({"trials": 2}, None),
    ],
)
def test_the_default_figure(measure, own, keys, x):
    keys = keys | {"variant": Henon, "measures": [measure], "steps": 32}
    (plan,) = (one for one in Catalogue(make_study(**keys)).defaults() if "power" in one.name)
    expected = {"map": "power", "x": x, "y": own} if x else {"curve": "power", "x": own}
    assert (plan.name, plan.arguments) == ("power", expected)
    assert (
        getattr(adnn.plot, plan.function)(adnn.sweep(**keys), **plan.arguments).axes[0].has_data()
    )


def test_a_config_can_ask_for_another_axis_or_a_range():
    def ask(*figures):
        return make_study(measures=["power_spectrum"], figures=list(figures), **KEYS)

    ask("power_b", {"name": "low", "map": "power", "at": {"b": 0.3}})
    with pytest.raises(adnn.InputError, match=r"they run from 0 to 0\.5"):
        ask({"name": "high", "map": "power", "at": {"power_frequency": {"start": 2}}})


def test_a_colour_bar_over_many_decades_has_numbers(runs):
    wide = (10.0 ** (-20 * runs.a)).broadcast_like(runs.regime).assign_attrs(role="measure")
    figure = adnn.plot.map(runs.assign(wide=wide), "wide", x="a", y="b", log=True)
    figure.draw_without_rendering()
    bar = figure.axes[-1]
    low, high = bar.get_ylim()
    marks = zip(bar.get_yticks(), bar.get_yticklabels(), strict=True)
    assert sum(low <= at <= high and "10^" in label.get_text() for at, label in marks) >= 4


def test_the_colours_of_transverse_are_centred_on_zero():
    keys = {"a": [1, 4], "k_r": [0.6, 0.9], "transient": 100, "steps": 100}
    found = adnn.sweep("adachi", variant="adnn", stimuli=["p4"], measures=["transverse"], **keys)
    assert found.transverse.min() != -found.transverse.max()
    assert adnn.plot.map(found, "transverse").axes[0].collections[0].norm(0) == pytest.approx(0.5)

"""Exponents where the chain rule meets infinity times zero, held to their known values."""

import math

import numpy as np
import pytest

import adnn
from adnn.engine.orbit import advance

from support.engine_runs import measured, runs_of


class Overflowing(adnn.models.IdealMAdNN):
    def output(self, eta, xi):
        return 1 / (1 + np.exp(-(eta + xi) / self.epsilon))


def test_the_written_out_sigmoid_has_the_exponents_of_the_built_in_one():
    keys = {"stimuli": ["stored"], "transient": 500, "steps": 500}
    found = adnn.sweep("adachi", variant=Overflowing, **keys)
    np.testing.assert_allclose(found.lyapunov, math.log(0.9), atol=1e-3)
    assert found.ideal.all()


# Each term is flat where u' = 0.9 u + term settles, although a part of it overflows there.
FLAT = {
    "logistic": lambda u: 1 / (1 + np.exp(1000 + u)),
    "squared": lambda u: (1 + np.exp(1000 + u)) ** -2,
    "root": lambda u: 1 / np.sqrt(1 + np.exp(1000 + u)),
    "slope alone overflows": lambda u: 1 / np.sqrt(1 + np.exp(709 + 1e4 * u)),
    "Gompertz": lambda u: np.exp(-np.exp(1000 + u)),
    "tanh": lambda u: np.tanh(np.exp(1000 + u)),
    "arctan": lambda u: np.arctan(np.exp(1000 + u)),
    "bell": lambda u: 1 / (np.exp(u - 1000) + 1 / np.exp(u - 1000)),
    "Hill": lambda u: 1 / (1 + (1e6 + u) ** 60),
    "over all neurons": lambda u: 1 / np.exp(1000 + u).sum(),
    "rectified root": lambda u: np.sqrt(np.maximum(u - 5, 0)),
    "saturated sigmoid": lambda u: np.sqrt(1 - adnn.sigmoid(50 + u)),
    "saturated tanh": lambda u: np.sqrt(1 - np.tanh(25 + u) ** 2),
    "saturated, written out": lambda u: np.sqrt(1 - 1 / (1 + np.exp(-50 - u))),
    "tiny constant": lambda u: 0.01 * np.log(1 - adnn.sigmoid(400 + u) + 1e-20),
}
# The map and its slope at the fixed point, which is a singular point of one of its parts.
REMOVABLE = {
    "drag": (lambda u: 0.9 * u - 0.1 * np.sqrt(u * u) * u, 0.9),
    "size": (lambda u: 0.5 * np.sqrt(u * u), 0.5),
    "size about 1": (lambda u: 1 + 0.5 * np.sqrt((u - 1) ** 2), 0.5),
    "with a test": (lambda u: np.sqrt(np.where(np.floor(u) != 0, 9, 0.25) * u * u), 0.5),
    "norm": (lambda u: 0.5 * u - 0.1 * np.sqrt((u * u).sum()) * u, 0.5),
    "squared root": (lambda u: 0.5 * np.sqrt(u) ** 2, 0.5),
    "cosine of a root": (lambda u: 0.5 * u + 0.1 * (1 - np.cos(np.sqrt(u))), 0.55),
    "powers": (lambda u: 0.5 * (abs(u) ** 0.4) ** 2.5, 0.5),
    "Michaelis-Menten": (lambda u: 1 / (1 + 2 / u), 0.5),
    "logarithm": (lambda u: np.exp(np.log(u) - 1), math.exp(-1)),
    "bump": (lambda u: 0.5 * u + np.exp(-1 / (u * u)), 0.5),
    "polar": (lambda u: np.sqrt(2 * u * u) * np.sin(np.arctan2(u, u)) / 2, 0.5),
}


def spectrum(step, start):
    found = measured(runs_of(lambda self, net, u: step(u), start), 8000, 500, exponents=2)
    return found["spectrum"]


@pytest.mark.slow
@pytest.mark.parametrize("term", FLAT)
def test_a_saturated_term_has_no_slope(term):
    found = spectrum(lambda u: 0.9 * u + FLAT[term](u), [[[0.0, 0.0, 0.0]], [[0.3, 0.2, 0.1]]])
    np.testing.assert_allclose(found, math.log(0.9), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", REMOVABLE)
def test_a_removable_singularity_has_the_slope_of_its_limit(name):
    step, slope = REMOVABLE[name]
    found = spectrum(step, [[[0.0, 0.0, 0.0]], [[0.3, 0.2, 0.1]]])
    np.testing.assert_allclose(found, math.log(slope), atol=1e-6)


@pytest.mark.parametrize(
    ("step", "start"),
    [
        (np.sqrt, 0.0),
        (lambda u: -np.sqrt(-u), 0.0),
        (lambda u: 0.5 * u + abs(u) ** 0.7, 0.0),
        (lambda u: 1 - np.sqrt(1 - u), 1.0),
    ],
)
def test_an_infinite_slope_gives_no_number(step, start):
    assert np.isnan(spectrum(step, [[[start, start]]])).all()


def test_a_singular_output_is_mended_in_the_step():
    class Root(adnn.Model):
        state = ("y",)

        def output(self, y):
            return np.sqrt(y)

        def step(self, net, x, y):
            return 0.5 * x * x

    assert adnn.Network("adachi", Root).lyapunov(None).item() == pytest.approx(math.log(0.5))


def test_a_slope_of_zero_stays_zero():
    stretch = advance(runs_of(lambda self, net, u: u**1.5, [0.0]), 1, tangent=True)
    assert stretch.growth == -math.inf

"""A single tangent vector is rescaled by powers of two. Several are normalised at every step."""

import numpy as np
import pytest

from adnn.measures.measuring import measure

from support.engine_runs import measured, runs_of


def henon(self, net, u, v):
    return 1 - self.a * u * u + v, 0.3 * u


def linear(self, net, u, v):
    """Its Jacobian turns any vector by an angle, and stretches it by a gain."""
    cosine, sine = self.gain * np.cos(self.angle), self.gain * np.sin(self.angle)
    return cosine * u - sine * v, sine * u + cosine * v


def test_its_growth_is_that_of_the_first_of_several():
    runs = runs_of(henon, [0.1, 0.1], a=np.r_[0.2:0.45:20j, 1.35:1.4:20j])  # cycles, then chaos
    one, two = (measured(runs, exponents=count, shortcuts=False) for count in (1, 2))
    np.testing.assert_allclose(one["exponent"], two["exponent"], atol=1e-12, rtol=0)


def test_no_bit_of_its_growth_depends_on_how_often_its_length_is_taken():
    runs = runs_of(henon, [0.1, 0.1], a=np.linspace(1.2, 1.4, 40))
    rarely, always = (
        measure(runs, 100, marks, 1, labels=False, shortcuts=False).growth[:, -1]
        for marks in ([300], np.arange(1, 301))
    )
    assert np.array_equal(rarely, always)


@pytest.mark.parametrize("gain", [1, 2, 0.5, 2.0**-400, 2.0**400, 1.1])
def test_a_length_that_rounds_to_a_power_of_two_loses_no_factor(gain):
    runs = runs_of(linear, [0, 0], gain=gain, angle=np.linspace(0, 3, 200))
    marks = np.arange(1, 51)
    growth = measure(runs, 0, marks, 1, labels=False, shortcuts=False).growth[:, :, 0]
    np.testing.assert_allclose(growth, np.tile(marks * np.log(gain), (200, 1)), atol=1e-10, rtol=0)


def test_it_stays_collapsed_or_undefined_whichever_comes_first():
    def step(self, net, u):
        flat, steep = net.time == self.flat_at, net.time == self.steep_at
        return np.where(flat, 0, np.where(steep, 1e200, 0.9)) * u

    runs = runs_of(step, [0], flat_at=[7, 9, 7, -1, -1], steep_at=[9, 7, -1, 7, -1])
    exponent = measured(runs, transient=0, steps=100)["exponent"]
    np.testing.assert_allclose(exponent, [-np.inf, np.nan, -np.inf, np.nan, np.log(0.9)])


def test_a_spectrum_of_like_neurons_has_the_same_bits_beside_unlike_ones():
    def step(self, net, u):
        return 0.9 * (1 - 1.9 * u * u) + 0.1 * (1 - 1.9 * u * u).mean()

    alike = np.linspace(0.1, 0.9, 20)[:, None, None] * np.ones(3)
    alone, beside = (
        measured(runs_of(step, starts), transient=0, steps=10, exponents=2)["spectrum"][:20]
        for starts in (alike, [*alike, [[0.1, 0.2, 0.3]]])
    )
    assert np.array_equal(alone, beside)

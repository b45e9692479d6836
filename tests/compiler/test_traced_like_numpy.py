"""Traced code gives the values that the same code gives on NumPy arrays, or it is refused."""

import math
from dataclasses import replace

import numpy as np
import pytest

import adnn
from adnn.compiler.tracing.trace import trace
from adnn.compiler.tracing.traits import describe
from adnn.engine.orbit import advance

from support.engine_runs import measured, runs_of

Y = np.array([0.3, -1.2, 0.05, 49.0, 0.3])
ORDER = np.array([4, 0, -1, 2, 2])
BYTES = np.array([0, 1, 1, 0, 1], np.uint8)


def in_place(y):
    total = y.copy()
    total += 1
    total *= y
    return total


SAME = [
    lambda k, y: np.dot(0.5, y) + y.dot(k) + np.dot(y, y) + np.dot(k, k),
    lambda k, y: (
        ((y > 0) @ (y > 0.1)) + 10.0 * np.dot(y > 0, y < 0) + 100 * ((y > 0) @ (Y * 0 + 1))
    ),
    lambda k, y: ((y > 0) + (y > 0.1)) + 10.0 * ((y > 0) + (k > 0)) + 100 * ((y[0] > 0) + (k > 0)),
    lambda k, y: 1.0 * (k > 0) + (k > 0.1) + 10 * ~(np.abs(k) > 1),
    lambda k, y: abs(y > 0) + (y > 0.1).copy(),
    lambda k, y: (np.ones_like(y > 0) + (y > 0)) + 10.0 * np.full_like(y > 0, 0.5),
    lambda k, y: np.full_like(np.where(y > 0, 1, 0), 2.5) + np.full_like(y, 1.5, dtype=int),
    lambda k, y: (np.zeros_like(y, dtype=bool) + (y > 0) + (y > 0)) + 10 * np.full_like(y, k),
    lambda k, y: (y > 0).sum() + (y > 0).mean() + 10.0 * ((y > 0).max() + (y > -9).min()),
    lambda k, y: np.roll(y > 0, 1) + (y > 0)[ORDER],
    lambda k, y: (y > 0).astype(int) + (y > 0) + BYTES * y,
    lambda k, y: np.floor(y / 49) + (y / (98 * k) == 1) + np.sqrt(1 - np.maximum(y, 49) / 49),
    lambda k, y: np.log(1 - np.tanh(y + 99) + 1e-20) + np.log(1e20 + y - 1e20 + 1),
    lambda k, y: np.roll(y, 2) - 3 * np.roll(y * y, -6, axis=0) + y[ORDER] * y[[0, 0, 1, 1, 2]],
    lambda k, y: y.max() + 3 * np.min(y) + np.var(y) + y.std() + y.var(ddof=1) + np.amax(-y),
    lambda k, y: y % k + np.mod(y, -0.7) + 1 % y + np.arctan(y) + np.arctan2(y, k - y),
    lambda k, y: y[Y > 0].sum() + y[Y < 0][0],
    lambda k, y: in_place(y) + y,
    lambda k, y: 1 / np.exp(1e4 * y).sum() + 1 ** (y * math.inf),
]


@pytest.mark.slow
@pytest.mark.parametrize("function", SAME)
def test_the_same_values(function):
    runs = runs_of(lambda self, net, y: function(self.k, y) + 0 * y, [[Y]], k=0.5)
    with np.errstate(over="ignore"):
        expected = function(0.5, Y.copy()) + 0 * Y
    np.testing.assert_allclose(advance(runs, 1).end[0], expected, rtol=1e-14)


def aliased(self, net, y):
    old = y
    y += 1
    return y - old


def accumulating(self, net, y):
    drive = net.ramp
    drive += y
    return drive


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda self, net, y: (self.k > 0) + (self.k > 1), r"True \+ True is 2"),
        (lambda self, net, y: (net.time > 0) * (self.k > 0) + True, r"True \+ True is 2"),
        (lambda self, net, y: ~(self.k > 0), "np.logical_not"),
        (lambda self, net, y: 0.5 @ y, "two arrays"),
        (lambda self, net, y: np.exp(y > 0), "as float16"),
        (lambda self, net, y: BYTES * (y > 0) - 1, "as uint8"),
        (lambda self, net, y: (y > 0).astype(np.uint8) - 1, "as uint8"),
        (lambda self, net, y: y.astype(int), "np.floor"),
        (lambda self, net, y: np.full_like(1 * (y > 0), self.k), "cannot round"),
        (lambda self, net, y: y & y, "comparisons only"),
        (lambda self, net, y: y[True], "an index is an integer"),
        (lambda self, net, y: y[y > 0], "use np.where"),
        (lambda self, net, y: y[ORDER[1:]], r"shape \(4,\), for u, which has the shape \(5,\)"),
        (lambda self, net, y: y[ORDER + 1], "the index 5 is out of range"),
        (lambda self, net, y: np.roll(y, self.k), "declared as int"),
        (lambda self, net, y: np.sort(y), "np.sort is not supported; use [^;]*$"),
        (lambda self, net, y: y * np.sort(net.ramp), r"setup\(\) can compute it"),
        (lambda self, net, y: Y[net.time], "net.series"),
        (lambda self, net, y: net.series(np.ones((9, 3))), r"has the shape \(9, 3\)"),
        (lambda self, net, y: net.series([]), "a row per step"),
        (lambda self, net, y: net.series([1, 2, np.nan]), "row 2 of the series is not finite"),
        (lambda self, net, y: net.series(self.k * Y), "apply parameters to what"),
        (aliased, "changed in place under another name"),
        (accumulating, "changes a constant"),
    ],
)
def test_the_rest_is_refused_with_its_line(step, message):
    with pytest.raises(adnn.InputError, match=rf"test_traced_like_numpy.py:\d+: .*{message}"):
        describe(runs_of(step, [[Y]]).model, ["k"], 5, None)


def test_the_remainder_has_numpys_bits_and_the_angle_its_value():
    rng = np.random.default_rng(0)
    special = [0, 1, -1, 0.1, 0.3, 3, 1e-20, -1e-20, 1e300, 1e-310, np.inf, -np.inf, np.nan]
    drawn = rng.normal(size=(2, 20_000)) * 10 ** rng.uniform(-3, 3, (2, 20_000))
    drawn[0, :5000] = np.round(drawn[0, :5000] / drawn[1, :5000]) * drawn[1, :5000]
    a, b = np.append(drawn, np.reshape(np.meshgrid(special, special), (2, -1)), axis=1)
    runs = runs_of(lambda self, net, a, b: (a % b, np.arctan2(a, b)), [[a, b]])
    rest, angle = advance(runs, 1).end.reshape(2, -1)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(rest, a % b)
    np.testing.assert_allclose(angle, np.arctan2(a, b), rtol=1e-15, atol=1e-320)


def test_each_run_may_have_its_own_indices_from_setup():
    runs = runs_of(lambda self, net, y: y[self.order], [[Y]], k=np.arange(-2, 5))
    type(runs.model).setup = lambda self, net: {"order": np.roll(ORDER, int(self.k))}
    expected = [Y[np.roll(ORDER, k)] for k in range(-2, 5)]
    np.testing.assert_array_equal(advance(runs, 1).end, expected)


def test_a_series_is_read_row_by_row_where_it_lies():
    long, wide = np.arange(1e6), np.arange(15.0).reshape(3, 5)

    def step(self, net, u, v):
        return np.full_like(u, net.series(long)), net.series(wide, repeat=True)

    runs = replace(runs_of(step, [[Y, Y]]), time=999_996)
    (u,), (v,) = advance(runs, 5).states.values()
    np.testing.assert_array_equal(u[:, 0], [*long[-4:], np.nan])
    np.testing.assert_array_equal(v, wide[[0, 1, 2, 0, 1]])
    tables = trace(runs.model, [], {}, 5, 0).recording.tables
    assert np.shares_memory(tables[0], long) and np.shares_memory(tables[1], wide)


def test_what_planning_learns_of_series_and_neighbours():
    def traits(step, observe=None):
        return describe(runs_of(step, [[Y]], observe).model, [], 5, None)[0]

    signal = np.arange(9.0)
    driven = traits(lambda self, net, y: y + net.series(signal) + net.series(Y, repeat=True))
    assert (driven.series_steps, driven.reads, driven.allows_classes) == (9, {"time"}, True)
    signal[-1] = 0
    assert (
        driven.digest
        != traits(lambda s, net, y: y + net.series(signal) + net.series(Y, True)).digest
    )
    watched = traits(lambda self, net, y: y, lambda self, net, y: {"s": net.series(signal)})
    assert (watched.series_steps, watched.reads) == (8, set())
    assert not traits(lambda self, net, y: net.series(np.ones((9, 5)))).allows_classes
    lattice = traits(lambda self, net, y: np.roll(y, 1))
    assert lattice.couples and not lattice.allows_classes
    assert traits(lambda self, net, y: y.max() + np.roll(net.ramp, 1)).allows_classes


def test_a_ring_that_starts_alike_has_the_spectrum_of_its_waves():
    def ring(self, net, u):
        return 1 + 0.5 * u + 0.1 * (np.roll(u, 1) + np.roll(u, -1))

    waves = np.log(0.5 + 0.2 * np.cos(2 * np.pi * np.arange(5) / 5))
    found = measured(runs_of(ring, np.zeros((1, 1, 5))), exponents=5)["spectrum"][0]
    np.testing.assert_allclose(found, -np.sort(-waves), atol=1e-6)


@pytest.mark.parametrize("jump", [lambda u: u % 1, lambda u: u - np.floor(u)])
def test_an_orbit_that_converges_on_a_jump_is_not_skipped(jump):
    runs = runs_of(lambda self, net, u: jump(0.9 * u + 0.1 + 1e-15), [0.0])
    runs.model.observe = lambda net, u: {"level": u[0]}
    quick, slow = (measured(runs, 0, 2000, shortcuts=on) for on in (True, False))
    assert quick["level"] == pytest.approx(slow["level"]) and slow["level"] < 0.99


def test_results_of_format_2_are_replayed_with_their_own_arithmetic():
    runs = runs_of(lambda self, net, y: 1 - y + 1e-20, [1.0])
    assert advance(runs, 1).end == 1e-20
    runs.model._arithmetic_of_format_2 = True
    assert advance(runs, 1).end == 0


def test_neurons_that_tie_for_the_largest_share_its_slope():
    def step(self, net, u):
        return 1 + 0.3 * u + 0.4 * u.max()

    found = measured(runs_of(step, np.zeros((1, 1, 3))), exponents=3)["spectrum"][0]
    np.testing.assert_allclose(found, np.log([0.7, 0.3, 0.3]))

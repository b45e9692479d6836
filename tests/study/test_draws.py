"""Drawn sets, distorted cues and the Hopfield baseline, against plain references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adnn.base import streams
from adnn.inputs.patterns.cues import distort
from adnn.inputs.patterns.sets import draw_random
from adnn.study.memory.baselines import hopfield_recall


def keys(count, seed=0):
    return streams.branch(streams.stream(seed, "test"), np.arange(count))


@pytest.mark.parametrize(("density", "correlation"), [(0.5, 0), (0.1, 0), (0.5, 0.3), (0.2, 0.7)])
def test_sets_have_their_density_and_correlation(density, correlation):
    sets = draw_random(keys(500), 3, 200, density, correlation)
    assert sets.mean() == pytest.approx(density, abs=0.005)
    between = np.corrcoef(sets.swapaxes(0, 1).reshape(3, -1))[np.triu_indices(3, 1)]
    assert between == pytest.approx([correlation] * 3, abs=0.015)
    assert abs(np.corrcoef(sets[1:].ravel(), sets[:-1].ravel())[0, 1]) < 0.015


def test_sets_are_nested_and_ignore_their_neighbours():
    many = draw_random(keys(3000), 5, 100, 0.3, 0.2)  # More than are drawn at once.
    assert np.array_equal(draw_random(keys(3000)[7:9], 4, 100, 0.3, 0.2), many[7:9, :4])
    by_density = [draw_random(keys(9), 2, 50, density) for density in (0, 0.49, 0.5, 0.51, 1)]
    assert np.diff(np.array(by_density, int), axis=0).min() == 0
    assert not by_density[0].any() and by_density[-1].all()
    assert np.array_equal(by_density[2].reshape(9, -1), streams.fair_bits(keys(9), 100))
    alike = draw_random(keys(9), 2, 50, correlation=1)
    assert np.array_equal(alike[:, 0], alike[:, 1])


SHARE = st.floats(0, 1)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.integers(1, 6), st.integers(-7, 7), SHARE, SHARE, SHARE)
def test_a_cue_is_shifted_mixed_occluded_and_then_noisy(rows, columns, shift, mix, hidden, noise):
    neurons, lots = rows * columns, keys(4)
    cue, following = draw_random(lots, 2, neurons).swapaxes(0, 1)
    expected = np.zeros((4, rows, columns), np.uint8)
    for column in (c for c in range(columns) if 0 <= c + shift < columns):
        expected[..., column + shift] = cue.reshape(4, rows, columns)[..., column]
    expected = expected.reshape(4, -1)
    mixed = distort(0 * cue, lots, columns, mix=mix, following=cue | 1)
    flipped = distort(0 * cue, lots, columns, noise=noise)
    assert mixed.sum(axis=1).tolist() == [round(mix * neurons)] * 4
    assert flipped.sum(axis=1).tolist() == [round(noise * neurons)] * 4
    expected[mixed == 1] = following[mixed == 1]
    expected[:, neurons - round(hidden * neurons) :] = 0
    amounts = {"shift": shift, "mix": mix, "occlusion": hidden, "noise": noise}
    found = distort(cue, lots, columns, following=following, **amounts)
    assert np.array_equal(found, expected ^ flipped)
    only_first = {name: np.array([value, 0, 0, 0]) for name, value in amounts.items()}
    found_first = distort(cue, lots, columns, following=following, **only_first)
    assert np.array_equal(found_first, [found[0], *cue[1:]])


def test_mix_and_noise_fall_on_independent_pixels():
    blank = np.zeros((500, 100), np.uint8)
    both = distort(blank, keys(500), 10, mix=0.3, noise=0.3, following=blank + 1)
    assert both.mean() == pytest.approx(2 * 0.3 * 0.7, abs=0.01)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 9), st.integers(1, 40), SHARE, st.integers(0, 99))
def test_hopfield_equals_the_dense_network(patterns, neurons, noise, seed):
    lots = keys(3, seed)
    stored, target = draw_random(lots, patterns, neurons), np.array([0, patterns - 1, -1])
    cue = distort(stored[range(3), target], lots, neurons, noise=noise)
    index, overlap = hopfield_recall(stored, np.arange(3), cue, lots, target)
    for run, order in enumerate(streams.orders(lots, neurons)):
        sigma, state, before = 2 * stored[run].astype(int) - 1, 2 * cue[run].astype(int) - 1, None
        weights = sigma.T @ sigma - patterns * np.eye(neurons, dtype=int)
        while not np.array_equal(state, before):
            before = state.copy()
            for neuron in order:
                state[neuron] = np.sign(weights[neuron] @ state) or state[neuron]
        assert index[run] in (np.flatnonzero(sigma @ state == neurons).tolist() or [-1])
        expected = sigma[target[run]] @ state / neurons if target[run] >= 0 else np.nan
        assert overlap[run] == pytest.approx(expected, nan_ok=True)


def test_hopfield_does_not_care_which_half_is_damaged():
    lots = keys(1000)
    stored, rates = draw_random(lots, 4, 100), []
    for half in (slice(0, 50), slice(50, 100)):
        cue = stored[:, 0].copy()
        cue[:, half] = distort(cue[:, half], lots, 10, noise=0.6)
        order = streams.fork(lots, "order")
        index, _ = hopfield_recall(stored, np.arange(1000), cue, order, np.zeros(1000, int))
        rates.append(np.mean(index == 0))
    assert min(rates) > 0.9 and abs(rates[0] - rates[1]) < 0.03

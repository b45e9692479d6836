"""The compiled statistics of a window's blocks, held to NumPy's."""

import numpy as np
import pytest

from adnn.engine.block_rates import block_rates


@pytest.mark.parametrize("seed", range(5))
def test_block_rates_are_those_of_numpy(seed):
    rng = np.random.default_rng(seed)
    marks = np.cumsum(rng.integers(1, 300, 1 + 2 * seed))
    growth = rng.normal(size=(7, len(marks) + 1, 2)).cumsum(axis=1)[:, :, 0]  # with a spare column
    rates = np.diff(growth[:, :-1], prepend=0) / np.diff(marks, prepend=0)
    found = block_rates(growth, marks)
    assert found.mean == pytest.approx(rates.mean(axis=1))
    assert found.squares == pytest.approx(rates.var(axis=1) * len(marks))
    assert (found.least == rates.min(axis=1)).all()

"""Boxes of runs: taking one from another, and cutting one up."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from adnn.study.grid import Box

VALUES = st.lists(st.integers(0, 4), min_size=1, unique=True)
BOXES = st.builds(
    Box,
    st.just("adnn"),
    st.builds(lambda a, b, c: {"a": a, "noise": b, "stimulus": c}, VALUES, VALUES, VALUES),
    st.builds(
        lambda start, count: range(start, start + count), st.integers(0, 4), st.integers(1, 5)
    ),
)


def runs_of(*boxes):
    return sorted(run for box in boxes for run in product(*box.values.values(), box.trials))


@given(BOXES, BOXES)
def test_without_leaves_each_missing_run_once(wanted, held):
    rest = wanted.without(held)
    missing = sorted(set(runs_of(wanted)) - set(runs_of(held)))
    assert runs_of(*([wanted] if rest is None else rest)) == missing
    assert (rest is None) == (len(missing) == wanted.runs)


@given(BOXES, st.integers(1, 30))
def test_split_keeps_each_run_once(box, parts):
    pieces = box.split(parts)
    assert runs_of(*pieces) == runs_of(box) and len(pieces) >= min(parts, box.runs)

"""Every operation's record, held to the function that it stands for. A new one needs no edit."""

import inspect
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from adnn.compiler.tracing.operations.record import Operation
from adnn.compiler.tracing.operations.table import FAMILIES, OPERATIONS
from adnn.compiler.tracing.trace import trace
from adnn.engine.orbit import advance

from support.engine_runs import runs_of


def arity(operation):
    if operation.stands_for is np.where:
        return 3
    if isinstance(operation.stands_for, np.ufunc):
        return operation.stands_for.nin
    return len(inspect.signature(operation.stands_for).parameters)


def each(operations):
    return pytest.mark.parametrize("operation", operations, ids=lambda operation: operation.name)


FOR_MODELS = [operation for operation in OPERATIONS.values() if operation.stands_for]
SPECIAL = [0, 1, -1, 0.5, 2, -3, np.nan]


def on_numpy(operation, arguments):
    with np.errstate(all="ignore"):
        return np.asarray(operation.stands_for(*arguments), float)


def runs_with(operation, arguments):
    """One run with a variable for each argument. A step puts the result into the first."""

    def step(self, net, *state):
        if inspect.isfunction(operation.stands_for):  # NumPy hands over only its own functions.
            result = state[0].recording.call(operation.name, *state)
        else:
            result = operation.stands_for(*state)
        return result, *state[1:]

    return runs_of(step, [arguments])


@pytest.mark.slow
@each(FOR_MODELS)
def test_the_value_is_numpys(operation):
    rng, count = np.random.default_rng(0), arity(operation)
    drawn = rng.normal(size=(count, 4000)) * 10 ** rng.uniform(-9, 1, (count, 4000))
    special = [*SPECIAL, np.inf, -np.inf, 1000, -1000] if count == 1 else SPECIAL
    combined = np.reshape(np.meshgrid(*[special] * count), (count, -1))
    arguments = np.append(drawn, combined, axis=1)
    found = advance(runs_with(operation, arguments), 1).states["u"][0, 0]
    # A power loses digits with the logarithm of its result. Other functions lose only a few.
    tolerance = 1e-13 if operation.name == "power" else 2e-15
    np.testing.assert_allclose(found, on_numpy(operation, arguments), rtol=tolerance)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:invalid value")  # in idle lanes, whose state of 0 is a pole
@each(FOR_MODELS)
def test_the_slopes_are_those_of_finite_differences(operation):
    rng, count = np.random.default_rng(0), arity(operation)
    arguments = rng.choice([-1, 1], (count, 200)) * rng.uniform(0.1, 3, (count, 200))
    arguments = arguments[:, np.isfinite(on_numpy(operation, arguments))]
    direction, h = rng.normal(size=arguments.shape), 1e-7
    ahead, behind = (on_numpy(operation, arguments + side * direction) for side in (h, -h))
    moved = advance(runs_with(operation, arguments), 1, tangent=direction.reshape(1, -1))
    found = moved.tangent[0, : direction.shape[1]] * np.exp(moved.growth[0, 0])
    assert len(found) > 20
    np.testing.assert_allclose(found, (ahead - behind) / (2 * h), rtol=1e-5, atol=1e-6)


@each(FOR_MODELS)
def test_a_jump_is_declared(operation):
    first = np.arange(-300_000, 300_000) / 100_000
    line = [first, 0.2 * first - 1.3, 0.1 * first + 2][: arity(operation)]
    values = on_numpy(operation, line)
    moderate = np.where(np.abs(values) < 10, values, np.nan)  # A pole is no jump.
    if (np.abs(np.diff(moderate)) > 0.4).any():
        assert not trace(runs_with(operation, line).model, [], {}, 1, 0).continuous


@each([one for one in FOR_MODELS if one.code and not one.formula and arity(one) == 1])
def test_what_a_record_says_of_large_and_singular_values(operation):
    def values(*arguments):
        return on_numpy(operation, [np.array(arguments)])

    everywhere = values(*np.linspace(-9, 9, 1000), -1e300, 1e300)
    assert operation.overflows == np.isinf(values(-1000, 1000)).any()
    assert (operation.pole == 0) == np.isinf(values(0)).any()
    if np.isfinite(values(-np.inf, np.inf)).any():
        assert operation.bounded or operation.saturates
    if operation.bounded:
        assert not (np.abs(everywhere) > 10).any()
    if operation.never_negative:
        assert not (everywhere < 0).any()


@pytest.mark.filterwarnings("ignore:invalid value")
@each([one for one in FOR_MODELS if one.code and one.slopes])
def test_a_slope_that_fails_at_zero_is_declared(operation):
    zeros = np.zeros((arity(operation), 1))
    moved = advance(runs_with(operation, zeros), 1, tangent=True)
    if np.isfinite(on_numpy(operation, zeros)).all() and np.isnan(moved.growth).any():
        assert operation.singular


def test_no_two_records_have_one_name():
    found = [value for family in FAMILIES for value in vars(family).values()]
    names = Counter(value.name for value in found if isinstance(value, Operation))
    assert max(names.values()) == 1


def test_the_manual_lists_the_same_functions():
    manual = (Path(__file__).parents[2] / "docs/model-class.md").read_text()
    written = set(re.findall(r"`(?:np\.)?(\w+)`", manual))
    assert {operation.listed_as for operation in FOR_MODELS if operation.listed_as} <= written

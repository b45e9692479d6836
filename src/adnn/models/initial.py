"""Initial states: a number or a distribution for each state variable."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.base.axes import Axis
from adnn.base.errors import InputError, suggest, under_key
from adnn.base.parsing import as_number, is_listed
from adnn.compiler.tracing.state import is_per_neuron

# A distribution is a dict with one of these keys, whose value lists these two numbers.
DISTRIBUTIONS = {"uniform": "low, high", "normal": "mean, deviation"}
_NUMBER = Axis(0.0)


def axis_name(variable: str) -> str:
    return f"initial_{variable}"


def axis_of(variable: str) -> Axis:
    return Axis(0.0, f"initial value of {variable}", f"{variable}(0)", role="start")


def drawn_at_random(model: Any) -> str:
    """The variable that `start: random` draws: the last with a value per neuron, if any has one."""
    per_neuron = [name for name in model.state if is_per_neuron(model, name)]
    return (per_neuron or model.state)[-1]


def is_distribution(given: Any) -> bool:
    """Whether it is a mapping other than a range."""
    return isinstance(given, Mapping) and not {"start", "stop"} & given.keys()


def read_distributions(
    given: Any, variables: Collection[str], axes: bool = False
) -> dict[str, Any]:
    """Each named variable's number or distribution, or with `axes` also its list of numbers."""
    if not isinstance(given, Mapping):
        example = ", ".join(f"'{name}': 0.1" for name in variables)
        raise InputError(f"give a value for each state variable, as in {{{example}}}")
    found = {}
    for name, value in given.items():
        if name not in variables:
            raise InputError(f"unknown state variable '{name}'; {suggest(name, variables)}")
        with under_key(name):
            if is_distribution(value):
                found[name] = _distribution(value)
            elif axes or not (is_listed(value) or isinstance(value, Mapping)):
                found[name] = _NUMBER.read(value)
            else:
                raise InputError(
                    "a class takes a number or a distribution; sweep values in the study, or "
                    "return an array from def initial(self, net)"
                )
    return found


def _distribution(given: Mapping[str, Any]) -> dict[str, list[float]]:
    if len(given) != 1 or not given.keys() <= DISTRIBUTIONS.keys():
        forms = " or ".join(f"{{{name}: [{words}]}}" for name, words in DISTRIBUTIONS.items())
        raise InputError(f"give a number, a list, a range, {forms}")
    ((name, numbers),) = given.items()
    if not is_listed(numbers) or len(numbers) != 2:
        raise InputError(f"write {{{name}: [{DISTRIBUTIONS[name]}]}}")
    first, second = (_NUMBER.checked(as_number(number), 1, 1) for number in numbers)
    fix = "for one value, give a plain number"
    if name == "uniform" and second <= first:
        raise InputError(f"high must be above low; {fix}")
    if name == "normal" and second <= 0:
        raise InputError(f"the deviation must be positive; {fix}")
    return {name: [first, second]}


def draw(
    distribution: Mapping[str, Any], variable: str, seed: int, trial: np.ndarray, entries: int
) -> np.ndarray:
    """(run, entry) values, which depend only on the seed, the variable and each run's trial."""
    trials, index = np.unique(trial, return_inverse=True)
    keys = streams.branch(streams.stream(seed, "initial", variable), trials)
    if "uniform" in distribution:
        low, high = distribution["uniform"]
        return (low + (high - low) * streams.uniform(keys, entries))[index]
    mean, deviation = distribution["normal"]
    return (mean + deviation * streams.normal(keys, entries))[index]

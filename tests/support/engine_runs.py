"""Runs of small maps without patterns, given straight to the engine."""

import numpy as np

from adnn.engine.runs import Runs
from adnn.measures.exponent_error import even_marks
from adnn.measures.measuring import measure


def runs_of(step, start, observe=None, **reals):
    """`step(self, net, *state)` from `start`: (variable,), (run, variable) or with neurons too."""
    start = np.array(start, float, ndmin=2)
    start = start.reshape(*start.shape[:2], -1)
    count = max([len(start), *map(np.size, reals.values())])
    members = {"state": ("u", "v", "w")[: start.shape[1]], "step": step, "observe": observe}
    return Runs(
        model=type("Map", (), members)(),
        reals={name: np.full(count, values, float) for name, values in reals.items()},
        weights=None,
        weight_scale=np.ones(count),
        neurons=start.shape[2],
        start=start.reshape(len(start), -1),
        start_output=None,
        seed=0,
        trial=np.arange(count),
    )


def measured(runs, transient=5000, steps=2000, exponents=1, **options):
    """The measures by name, as a study would derive them."""
    found = measure(runs, transient, even_marks(steps, 10), exponents, **options)
    spectrum = found.growth[:, -1] / steps
    return found.values | {
        "spectrum": spectrum,
        "exponent": spectrum[:, 0],
        "period": found.period,
        "regime": found.regime,
        "stepped": found.stepped,
    }

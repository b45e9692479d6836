"""What each check of the labels adds to the ordinary sweep, on one core (Linux only).

    uv run python benchmarks/checks.py

The last row is a floor. It prices the steps that the rule demands of unclear runs at the speed of
chaotic runs in full lanes, as if nothing else were checked and no lane ever stood idle.
"""

import timing  # isort: skip

import cProfile
from functools import partial
from unittest.mock import patch

import numpy as np
from workloads import AROUND_THE_PAPER

import adnn
from adnn.engine.window import Window
from adnn.measures.measuring import measure

CHECKS = {
    "Running on": "run_on",
    "The test of steady motion": "is_steady",
    "A new tangent vector on a cycle": "try_again",
    "Following laps": "follow_laps",
    "Newton's method": "newton_periods",
}
sweep = partial(adnn.sweep, **AROUND_THE_PAPER, trials=32, threads=1)


def profiled():
    """The seconds in each of adnn's functions."""
    with cProfile.Profile() as profile:
        sweep()
    own = [one for one in profile.getstats() if "adnn" in getattr(one.code, "co_filename", "")]
    return {one.code.co_name: one.totaltime for one in own}


def steps_run_on():
    steps, run_on = [], Window.run_on

    def counting(self, *arguments):
        later = run_on(self, *arguments)
        steps.append(later.outcome["stepped"].sum())
        return later

    with patch.object(Window, "run_on", counting):
        sweep()
    return sum(steps)


def seconds_per_step():
    """Of the sweep's chaotic runs, with a tangent vector."""
    with patch("adnn.study.simulate.measure", wraps=measure) as called:
        sweep()
    (runs, *window), keys = called.call_args
    chaotic = runs.take(np.flatnonzero(measure(runs, *window, **keys).regime == 1)[:256])
    marks = 1000 * np.arange(1, 11)
    (seconds,), (found,) = timing.best_times(partial(measure, chaotic, 0, marks, 1, labels=False))
    return seconds / found.stepped.sum()


if __name__ == "__main__":
    sweep()
    seconds = min((profiled() for _ in range(5)), key=lambda one: one["sweep"])
    unchecked = seconds["sweep"] - seconds["_labelled"]
    timing.header("Check", "Its time, as a share of the sweep without checks")
    for name, function in CHECKS.items():
        timing.row(name, f"{seconds[function] / unchecked:.0%}")
    timing.row("All checks", f"{seconds['_labelled'] / unchecked:.0%}")
    timing.row("The floor for running on", f"{steps_run_on() * seconds_per_step() / unchecked:.0%}")

"""Whether runs a hundred times as long contradict the labels of a default sweep.

    git worktree add ../earlier COMMIT
    uv run python benchmarks/census.py --against ../earlier

The long run's second half is measured. A label is *contradicted* if that half has another one. A
`chaotic` or `stable` run was a *transient* instead if the long run reaches its cycle only after the
default window or, without a cycle, no longer goes where that window went. So was an `unstable`
cycle that the long run has left. `undecided` claims nothing.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from census_models import FAMILIES

import adnn

LENGTH = 5000 + 2000  # of a default run
LONG = {"transient": 50 * LENGTH, "steps": 50 * LENGTH, "measures": ["transient_length"]}
PERIODIC, CHAOTIC, UNDECIDED, DIVERGED, STABLE, UNSTABLE = range(6)


def sweep(family, seed, **keys):
    return adnn.sweep(**FAMILIES[family], seed=seed, **keys)


def flat(runs, name):
    return runs[name].transpose(*runs.regime.dims).values.ravel()


def labels(runs):
    return [flat(runs, name).tolist() for name in ("regime", "period")]


def labels_in(checkout, family, seed):
    printed = subprocess.run(
        [sys.executable, __file__, "--labels", "--only", family, "--seed", str(seed)],
        env=os.environ | {"PYTHONPATH": str(Path(checkout).resolve() / "src")},
        check=True,
        stdout=subprocess.PIPE,
    )
    return json.loads(printed.stdout)


def was_elsewhere(short, long):
    """Whether the observable's range in the window reaches beyond that in the long run."""
    low, high = flat(long, "probe_min"), flat(long, "probe_max")
    margin = 0.01 * (high - low) + 1e-6 * np.abs(high)
    return ~(
        (flat(short, "probe_min") >= low - margin) & (flat(short, "probe_max") <= high + margin)
    )


def judge(given, short, long):
    """Which runs are undecided, which were transients, and which are contradicted."""
    regime, period = np.array(given)
    later, later_period = np.array(labels(long))
    # A cycle may be longer than the window, and so is `stable` there.
    agrees = (regime == later) | ((regime == STABLE) & (later == PERIODIC))
    agrees |= (later == UNDECIDED) & (later_period == 0) & (regime != DIVERGED)
    agrees &= (period == 0) | (period == later_period)
    differs = ~agrees & (regime != UNDECIDED)
    arrives_later = flat(long, "transient_length") > LENGTH
    was_transient = np.where(later_period > 0, arrives_later, was_elsewhere(short, long))
    may_end = np.isin(regime, [CHAOTIC, STABLE]) & was_transient
    ended = differs & (may_end | ((regime == UNSTABLE) & (period != later_period)))
    return regime == UNDECIDED, ended, differs & ~ended


def row(name, runs, counts):
    cells = [f"{undecided / runs:.1%} | {ended} | {wrong}" for undecided, ended, wrong in counts]
    print(f"| {name} | {runs:,} | " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", help="the folder of another checkout, to judge its labels too")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--labels", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.labels:
        print(json.dumps(labels(sweep(given.only[0], given.seed))))
        return

    columns = ["Models", "Runs", "Undecided", "Transients", "Contradicted"]
    columns += ["There: undecided", "Transients", "Contradicted"] if given.against else []
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    all_runs, all_counts = 0, 0
    for family in given.only:
        short = sweep(family, given.seed)
        long = sweep(family, given.seed, **LONG)
        versions = [labels(short)]
        if given.against:
            versions.append(labels_in(given.against, family, given.seed))
        counts = np.array([np.sum(judge(each, short, long), axis=1) for each in versions])
        row(family, short.regime.size, counts)
        all_runs, all_counts = all_runs + short.regime.size, all_counts + counts
    row("All", all_runs, all_counts)


if __name__ == "__main__":
    main()

"""This checkout against another, on the workloads of speed.py and connections.py (Linux only).

    git worktree add ../earlier COMMIT
    uv run python benchmarks/versions.py ../earlier

Each checkout runs in a process of its own, and the two take turns. Only `adnn.sweep` is called,
since the engine's own interface differs between versions. So the rows that speed.py has for chaotic
runs alone are here whole sweeps in which most runs never settle.
"""

import timing  # isort: skip

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from workloads import AROUND_THE_PAPER, Delayed

import adnn


class CircleMap(adnn.Model):
    state = ("x",)
    initial = {"x": 0.1}
    omega: float = 0
    k: float = 0

    def step(self, net, x):
        return (x + self.omega - self.k / (2 * np.pi) * np.sin(2 * np.pi * x)) % 1


def with_matrix(neurons, degree, **keys):
    random = np.random.default_rng(0)
    columns = np.concatenate([random.choice(neurons, degree, False) for _ in range(neurons)])
    values = random.normal(size=columns.size) / np.sqrt(degree)
    weights = sparse.csr_array((values, columns, degree * np.arange(neurons + 1)))
    keys |= {"variant": "adnn", "stimuli": ["stored"], "start": "random", "transient": 0}
    return keys | {"stored": random.integers(0, 2, (4, neurons)), "weights": weights}


def workloads():
    ordinary = AROUND_THE_PAPER | {"trials": 32}
    restless = AROUND_THE_PAPER | {"k_r": [0.97, 0.98, 0.99], "trials": 4}
    spectrum = {"stored": "adachi", "stimuli": ["stored"], "noise": 0.15, "exponents": "all"}
    measures = ["transitions", "energy", "first_hit", "attractor"]
    small_world = {"stored": {"random": 3, "shape": [128, 128]}, "graph": "small-world"}
    small_world |= {"degree": 100, "variant": "adnn", "start": "random", "noise": [0, 0.1]}
    unit = np.linspace(0, 1, 100)
    return {
        "An ordinary sweep": ordinary,
        "The same with four more measures": ordinary | {"measures": measures},
        **{
            f"Mostly unsettled, {variant}, start {start}": restless
            | {"variant": variant, "start": start}
            for start in ("zero", "random")
            for variant in ("adnn", "ideal-m-adnn")
        },
        "The circle map, mostly quasiperiodic": {"variant": CircleMap, "omega": unit, "k": unit},
        "A delay and a tanh": AROUND_THE_PAPER | {"variant": Delayed, "start": "random"},
        "All 200 exponents, adnn": spectrum | {"variant": "adnn", "trials": 4},
        "All 200 exponents, ideal-m-adnn": spectrum | {"variant": "ideal-m-adnn", "trials": 4},
        "Dense, N 100": with_matrix(100, 100, trials=64, steps=2000),
        "Dense, N 400": with_matrix(400, 400, trials=64, steps=300),
        "Sparse, N 10,000": with_matrix(10_000, 50, trials=8, steps=100),
        "A small world of 128 × 128": small_world
        | {"stimuli": ["stored", "rest"], "transient": 0, "steps": 50},
    }


def serve():
    """Time each workload that is named on the standard input."""
    known = workloads()
    print(json.dumps(adnn.__file__), flush=True)
    for line in sys.stdin:
        began = time.process_time()
        adnn.sweep(**known[json.loads(line)], threads=1)
        print(time.process_time() - began, flush=True)


def start(checkout):
    source = Path(checkout).resolve() / "src"
    process = subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(source)},
    )
    if not Path(json.loads(process.stdout.readline())).is_relative_to(source):
        sys.exit(f"{checkout} is no checkout of adnn")
    return process


def seconds(process, name):
    print(json.dumps(name), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", help="the folder of another checkout")
    parser.add_argument("--rounds", type=int, default=6, help="of which the best counts")
    parser.add_argument("--only", default="", help="a part of the workloads' names")
    given = parser.parse_args()
    timing.header("Workload", "Seconds here", "In the other", "Times as long")
    with start(Path(__file__).parents[1]) as here, start(given.other) as other:
        for name in (name for name in workloads() if given.only in name):
            times = [[seconds(each, name) for each in (here, other)] for _ in range(given.rounds)]
            own, theirs = np.min(times, axis=0)
            timing.row(name, f"{own:.3f}", f"{theirs:.3f}", f"{own / theirs:.2f}")


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()

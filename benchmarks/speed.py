"""adnn against other ways of doing the same work, as ratios within one run (Linux only).

    uv run --extra peers python benchmarks/speed.py

Each pair is timed in alternation, and the best of each counts, so that a busy moment on the machine
favours neither. No ratio is printed unless the results agree on runs that do not hang on rounding.
"""

import os

# Before any library sizes its thread pool.
CORES = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, CORES[:1])

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import peers
import xarray as xr

import adnn
from adnn.study import draws, simulate
from adnn.study.grid import whole_box
from adnn.study.resolve import make_study

TRANSIENT, STEPS = 5000, 2000
AROUND_THE_PAPER = {
    "stored": "adachi",
    "stimuli": ["stored"],
    "k_r": [0.88, 0.9, 0.92],
    "alpha": [9.5, 10, 10.5],
    "a": [1.9, 2, 2.1],
    "noise": [0.1, 0.2, 0.3],
}


def best_times(*functions, rounds=3):
    """Each function's least time, and its result."""
    times, results = np.full(len(functions), np.inf), [None] * len(functions)
    for _, (index, function) in product(range(rounds), enumerate(functions)):
        began = time.perf_counter()
        results[index] = function()
        times[index] = min(times[index], time.perf_counter() - began)
    return times, results


def report(workload, peer, ours, theirs, unit, target=""):
    figures = f"{ours:,.3g} | {theirs:,.4g} | {unit} | {theirs / ours:,.1f}"
    print(f"| {workload} | {peer} | {figures} | {target} |")


def as_work(runs, count):
    """An even sample of a sweep's runs as input for the peers, and adnn's results for them."""
    flat = runs.stack(run=runs.regime.dims)
    flat = flat.isel(run=np.linspace(0, flat.sizes["run"] - 1, count).astype(int))
    study = make_study(stored="adachi")
    start = draws.start_states(study, runs.start.item(), peers.EPSILON, None, flat.trial.values)
    work = peers.Work(
        runs.stored.values,
        runs.variant.item() != "adnn",
        TRANSIENT,
        STEPS,
        flat.cue.values.T,
        np.broadcast_to(start, (count, *start.shape[1:])),
        *(np.broadcast_to(flat[axis], count) for axis in ("k_r", "alpha", "a")),
    )
    return work, flat.lyapunov.values.T, flat.hits.values.T


def steady(work):
    """The runs whose hits and exponent a rounding-sized change of input leaves alone."""
    first, *others = (peers.run_numpy(replace(work, a=work.a + d)) for d in (0, 1e-13, -1e-11))
    same = [np.isclose(first[0], o[0], atol=1e-6) & (first[1] == o[1]).all(axis=1) for o in others]
    return np.all(same, axis=0)


def check(name, agree):
    # A chaotic transient can land on the same cycle three times by chance, and on another next.
    if len(agree) == 0 or np.mean(agree) < 0.95:
        sys.exit(f"{name} disagrees with adnn on {np.sum(~agree)} of {len(agree)} steady runs")


def check_batch(name, found, exponents, hits, usable):
    agree = (np.abs(found[0] - exponents[:, 0]) < 0.005) & (found[1] == hits).all(axis=1)
    check(name, agree[usable])


def fastest_jax(work):
    """The quickest form and batch size on this machine, compiled."""
    short = replace(work, transient=250, steps=100)
    choices = list(product(peers.FORMS, (32, 64, 128)))
    trials = [lambda choice=choice: peers.run_jax(short, *choice) for choice in choices]
    best = choices[np.argmin(best_times(*trials, rounds=4)[0])]
    peers.run_jax(work.take(slice(1)), *best)
    return lambda work: peers.run_jax(work, *best)


def ordinary_sweep():
    def ours():
        return adnn.sweep(**AROUND_THE_PAPER, trials=32, threads=1)

    runs = ours()
    work, exponents, hits = as_work(runs, 256)
    usable, jax = steady(work), fastest_jax(work)
    times, (_, *found) = best_times(ours, lambda: jax(work), lambda: peers.run_numpy(work))
    name, own = f"ordinary sweep of {runs.regime.size:,} runs", 1e3 * times[0] / runs.regime.size
    for peer, seconds, result in zip(("JAX", "NumPy"), times[1:], found, strict=True):
        check_batch(peer, result, exponents, hits, usable)
        report(name, peer, own, 1e3 * seconds / len(work), "ms per run", "30" * (peer == "JAX"))

    chosen = np.flatnonzero(usable)[:8]
    for peer, run in (
        ("pynamicalsys", lambda work: peers.run_pynamicalsys(work, 1)[:, 0]),
        ("lyapynov", peers.run_lyapynov),
    ):
        (seconds,), (found,) = best_times(lambda run=run: run(work.take(chosen)), rounds=2)
        check(peer, np.abs(found - exponents[chosen, 0]) < 0.01)
        report(name, peer, own, 1e3 * seconds / len(chosen), "ms per run")


def never_settling(variant, start, target):
    """The runs of a sweep that are chaotic, and for which the kernel computes every step."""
    keys = {**AROUND_THE_PAPER, "variant": variant, "start": start}
    runs = adnn.sweep(**keys, trials=1, threads=1)
    work, exponents, hits = as_work(runs, 256)
    jax = fastest_jax(work)
    check_batch("JAX", jax(work), exponents, hits, steady(work))

    study = make_study(**keys | {"k_r": [0.9, 0.97, 0.99], "trials": 12})
    box = whole_box(study, variant)
    batch = simulate.make_batch(study, box, range(27), range(np.prod(box.shape[-3:]))).runs
    marks = np.arange(1, 11) * STEPS // 10
    measured = simulate.measure(batch, TRANSIENT, marks, 1)
    chaotic = measured.growth[:, -1, 0] > 0.005 * STEPS
    batch = batch.take(np.flatnonzero(chaotic & (measured.stepped == TRANSIENT + STEPS))[:256])
    start_states = batch.start[batch.start_index]
    a = batch.drive[:, 0] - peers.GAIN * batch.cue[:, 0]
    work = replace(work, cue=batch.cue, start=start_states, k_r=batch.k_r, alpha=batch.alpha, a=a)
    assert len(work) == 256
    times, _ = best_times(
        lambda: simulate.measure(batch, TRANSIENT, marks, 1), lambda: jax(work), rounds=5
    )
    per_step = 1e9 * times / len(work) / (TRANSIENT + STEPS)
    report(f"never settling, {variant}, start {start}", "JAX", *per_step, "ns per step", target)


def full_spectrum(variant):
    keys = {"stored": "adachi", "stimuli": ["stored"], "variant": variant, "noise": 0.15}

    def ours():
        return adnn.sweep(**keys, exponents="all", trials=4, threads=1)

    work, exponents, _ = as_work(ours(), 16)
    chosen = np.flatnonzero(steady(work))[:1]
    peers.run_pynamicalsys(replace(work.take(chosen), transient=2, steps=2), 200)
    times, (_, found) = best_times(
        ours, lambda: peers.run_pynamicalsys(work.take(chosen), 200), rounds=1
    )
    # Far below zero the peer returns rounding noise, and it does not warm its vectors up.
    resolved = exponents[chosen] > -3
    check("pynamicalsys", np.abs(-np.sort(-found)[resolved] - exponents[chosen][resolved]) < 0.03)
    report(
        f"all 200 exponents, {variant}", "pynamicalsys", times[0] / 16, times[1], "s per run", 10
    )


def threads():
    os.sched_setaffinity(0, CORES[:2])
    both = (lambda n=n: adnn.sweep(**AROUND_THE_PAPER, trials=100, threads=n) for n in (2, 1))
    times, (two, one) = best_times(*both, rounds=8)
    check("one thread", np.array([one.identical(two)]))
    report("2 threads", "1 thread", *times, "s", 1.8)


def workflow():
    os.sched_setaffinity(0, CORES[:2])
    keys = {**AROUND_THE_PAPER, "trials": 3087}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(f"studies: {{million: {keys}}}")
        subprocess.run(
            [Path(sys.executable).with_name("adnn"), "init", folder],
            check=True,
            capture_output=True,
        )
        command = [sys.executable, "-m", "snakemake", "--cores", "2"]
        times, (runs, _) = best_times(
            lambda: adnn.sweep(**keys, threads=2),
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True),
            rounds=1,
        )
        stored = xr.load_dataset(Path(folder, "results/million/runs.nc"))
    check("snakemake", np.array([stored.equals(runs)]))
    print(
        f"\nsnakemake --cores 2 took {times[1]:.1f} s for {runs.regime.size:,} runs, and adnn.sweep"
    )
    print(
        f"with 2 threads {times[0]:.1f} s: {times[1] / times[0]:.2f} times as long (target: 1.25)."
    )


WORKLOADS = {
    "ordinary": ordinary_sweep,
    "unsettled": lambda: [never_settling(v, "zero", 7) for v in ("adnn", "ideal-m-adnn")],
    "unlike": lambda: [never_settling(v, "random", 2) for v in ("adnn", "ideal-m-adnn")],
    "spectrum": lambda: [full_spectrum(v) for v in ("adnn", "ideal-m-adnn")],
    "threads": threads,
    "workflow": workflow,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    wanted = parser.parse_args().only
    adnn.sweep("adachi")
    print("| Workload | Against | adnn | The other | Unit | Ratio | Target |\n" + "|---" * 7 + "|")
    for name in (name for name in WORKLOADS if name in wanted):
        WORKLOADS[name]()

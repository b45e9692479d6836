"""adnn against other ways of doing the same work, as ratios within one run (Linux only).

    uv run --extra peers python benchmarks/speed.py

Each pair is timed in alternation, and the best of each counts, so that a busy moment on the machine
favours neither. No ratio is printed unless the results agree on runs that do not hang on rounding.
"""

import timing  # isort: skip

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
from numba.extending import is_jitted
from timing import best_times
from workloads import AROUND_THE_PAPER, Delayed

import adnn
from adnn.api.config import make_study
from adnn.engine.runs import Cues
from adnn.measures.measuring import measure
from adnn.study.batches import batches

TRANSIENT, STEPS = 5000, 2000
MARKS = np.arange(1, 11) * STEPS // 10


COMPARISONS = []  # the rows of the second table


def report(workload, unit, own, *theirs):
    """A row of the first table. The peers are plain JAX, if it is timed, and JAX with shortcuts."""
    ratios = [f"{other / own:.1f}" for other in theirs]
    timing.row(workload, f"{own:.3g} {unit}", "".join(ratios[:-1]), f"**{ratios[-1]}**")


def compared(what, result):
    COMPARISONS.append((what, result))


def all_runs(**keys):
    """A study's distinct runs, as one batch of the engine's."""
    study = make_study(**keys)
    (design,) = study.designs
    first, *others = (batch.runs for batch in batches(design, study.box(design)))
    parts = [first, *others]

    def joined(name):
        each = [getattr(part, name) for part in parts]
        return np.concatenate(
            [np.broadcast_to(v, (len(p), *v.shape[1:])) for v, p in zip(each, parts, strict=True)]
        )

    per_run = ("weight_scale", "trial", "start", "start_output")
    shown = zip(*(part.cues[1:] for part in parts), strict=True)
    cues = Cues(first.cues.stored, *map(np.concatenate, shown))
    reals = {name: np.concatenate([part.reals[name] for part in parts]) for name in first.reals}
    return replace(first, reals=reals, cues=cues, **{name: joined(name) for name in per_run})


def as_work(runs, count):
    """An even sample of runs, and the same as input for the peers."""
    runs = runs.take(np.linspace(0, len(runs) - 1, count).astype(int))
    start = np.concatenate([runs.start, runs.start_output], axis=1).reshape(count, 3, -1)
    shared = hasattr(runs.model, "global_neuron")
    parameters = (runs.reals[name] for name in ("k_r", "alpha", "a"))
    return runs, peers.Work(
        runs.cues.stored[0], shared, TRANSIENT, STEPS, runs.cues.cue, start, *parameters
    )


def results_of(runs, exponents=1):
    measured = measure(runs, TRANSIENT, MARKS, exponents, labels=False)
    return measured.growth[:, -1] / STEPS, measured.values["hits"]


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
    excess = found[0] - exponents[:, 0]
    if "shortcuts" in name:  # It is spared the exponents within classes, of which one may lead.
        excess = np.maximum(excess, 0)
    agree = (np.abs(excess) < 0.005) & (found[1] == hits).all(axis=1)
    check(name, agree[usable])


def fastest(program, work):
    """A JAX program in its quickest form and batch size on this machine, compiled."""
    short = replace(work, transient=250, steps=100)
    choices = list(product(peers.FORMS, (32, 64, 128)))
    trials = [partial(program, short, *choice) for choice in choices]
    best = choices[np.argmin(best_times(*trials, rounds=4)[0])]
    program(work.take(slice(1)), *best)
    return lambda work: program(work, *best)


def jax_programs(work):
    return {
        "JAX": fastest(peers.run_jax, work),
        "JAX with shortcuts": fastest(partial(peers.run_jax, shortcuts=True), work),
    }


def ordinary_sweep():
    keys = {**AROUND_THE_PAPER, "trials": 32}
    runs, work = as_work(all_runs(**keys), 256)
    (exponents, hits), usable = results_of(runs), steady(work)
    programs = jax_programs(work) | {"NumPy": peers.run_numpy}
    others = (partial(program, work) for program in programs.values())
    times, (swept, *found) = best_times(lambda: adnn.sweep(**keys, threads=1), *others)
    for peer, result in zip(programs, found, strict=True):
        check_batch(peer, result, exponents, hits, usable)
    own, (*with_jax, with_numpy) = 1e3 * times[0] / swept.regime.size, 1e3 * times[1:] / len(work)
    report(f"An ordinary sweep of {swept.regime.size:,} runs", "ms per run", own, *with_jax)

    ratios = {"NumPy": with_numpy / own}
    for peer, run, count in (
        ("lyapax", peers.run_lyapax, 64),
        ("pynamicalsys", lambda work: peers.run_pynamicalsys(work, 1)[:, 0], 8),
        ("lyapynov", peers.run_lyapynov, 8),
    ):
        chosen = np.flatnonzero(usable)[:count]
        (seconds,), (found,) = best_times(partial(run, work.take(chosen)), rounds=2)
        check(peer, np.abs(found - exponents[chosen, 0]) < 0.01)
        ratios[peer] = 1e3 * seconds / len(chosen) / own
    times_as_fast = ", ".join(f"{ratio:,.0f}" for ratio in ratios.values()) + " times as fast"
    compared("The ordinary sweep, against " + ", ".join(ratios), times_as_fast)


def never_settling(variant, start):
    """The runs of a sweep that are chaotic, and for which the kernel computes every step."""
    keys = {**AROUND_THE_PAPER, "variant": variant, "start": start}
    runs, work = as_work(all_runs(**keys), 256)
    programs, usable = jax_programs(work), steady(work)
    for peer, program in programs.items():
        check_batch(peer, program(work), *results_of(runs), usable)

    runs = all_runs(**keys | {"k_r": [0.9, 0.97, 0.99], "trials": 24})
    measured = measure(runs, TRANSIENT, MARKS, 1, labels=False)
    chaotic = measured.growth[:, -1, 0] > 0.005 * STEPS
    restless = np.flatnonzero(chaotic & (measured.stepped == TRANSIENT + STEPS))
    assert len(restless) >= 256
    runs, work = as_work(runs.take(restless), 256)
    others = (partial(program, work) for program in programs.values())
    times, _ = best_times(partial(results_of, runs), *others, rounds=5)
    per_step = 1e9 * times / len(work) / (TRANSIENT + STEPS)
    report(f"Chaotic `{variant}`, start `{start}`", "ns per step", *per_step)


class Copy(Delayed):
    """A user's copy of the AdNN."""

    def control(self, net, x):
        return 0


def own_models():
    keys = {**AROUND_THE_PAPER, "start": "random", "threads": 1}
    first_use, _ = best_times(lambda: adnn.sweep("adachi", variant=Delayed), rounds=1)
    runs, work = as_work(all_runs(**AROUND_THE_PAPER, start="random", variant=Delayed), 256)
    jax = fastest(peers.run_jax_delayed, work)
    ours = partial(measure, runs, TRANSIENT, MARKS, 1, labels=False, shortcuts=False)
    times, (measured, (exponents, _)) = best_times(ours, partial(jax, work))
    # Nearly all of these runs hang on rounding, so only their distributions can agree.
    quartiles = np.quantile(
        [measured.growth[:, -1, 0] / STEPS, exponents], [0.25, 0.5, 0.75], axis=1
    )
    check("JAX", np.abs(quartiles[:, 0] - quartiles[:, 1]) < 0.01)
    per_step = 1e9 * times / len(work) / (TRANSIENT + STEPS)
    report("A user's model with a delay", "ns per step", *per_step)

    both = (partial(adnn.sweep, **keys, variant=variant, trials=2) for variant in (Copy, "adnn"))
    (copy, built_in), _ = best_times(*both, rounds=5)
    compared("A user's copy of the AdNN, against ours", f"{copy / built_in:.2f} times as long")
    compared("A new model's first sweep", f"{first_use[0]:.1f} s")


def kernel_measures():
    sweep = partial(adnn.sweep, **AROUND_THE_PAPER, trials=32, threads=1)
    every = partial(sweep, measures=["transitions", "energy", "first_hit", "attractor"])
    times, _ = best_times(every, sweep, rounds=5)
    compared("Four optional measures, against none", f"{times[0] / times[1]:.2f} times as long")


class Henon(adnn.Model):
    state = ("x", "y")

    def step(self, net, x, y):
        return 1 - 1.4 * x * x + y, 0.3 * x


def system():
    henon = adnn.Network(Henon).system()
    states = np.random.default_rng(0).uniform(-1, 1, (1_000_000, 2))
    times, _ = best_times(
        lambda: (henon.step(states), henon.jacobian(states)),
        lambda: [henon.step(state) for state in states[:1000]],
        lambda: [henon.jacobian(state) for state in states[:1000]],
    )
    compared("A `System`: a million Hénon states, with their Jacobians", f"{times[0]:.2f} s")
    compared(
        "One state's `step`, and its `jacobian`", "{:.0f} µs, {:.0f} µs".format(*1e3 * times[1:])
    )


def first_call():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "import adnn; adnn.sweep('adachi')"]
        run = partial(
            subprocess.run, command, env=os.environ | {"NUMBA_CACHE_DIR": folder}, check=True
        )
        (cold, warm), _ = best_times(run, run, rounds=1)
    compared("The first sweep ever, and a later one, with imports", f"{cold:.0f} s, {warm:.1f} s")


def full_spectrum(variant):
    keys = {"stored": "adachi", "stimuli": ["stored"], "variant": variant, "noise": 0.15}

    def ours():
        return adnn.sweep(**keys, exponents="all", trials=4, threads=1)

    runs, work = as_work(all_runs(**keys, trials=4), 16)
    # Of the runs that hang least on rounding, the first.
    chosen = np.argsort(~steady(work), kind="stable")[:1]
    exponents = results_of(runs.take(chosen), 200)[0]
    ours()
    peers.run_pynamicalsys(replace(work.take(chosen), transient=2, steps=2), 200)
    times, (_, found) = best_times(
        ours, lambda: peers.run_pynamicalsys(work.take(chosen), 200), rounds=1
    )
    # Far below zero the peer returns rounding noise, and it does not warm its vectors up.
    resolved = exponents > -3
    check("pynamicalsys", np.abs(-np.sort(-found)[resolved] - exponents[resolved]) < 0.03)
    result = f"{times[0] / 16:.2g} s per run, {16 * times[1] / times[0]:,.0f} times as fast"
    compared(f"All 200 exponents of `{variant}`, against pynamicalsys", result)


@timing.two_cores()
def threads():
    both = (lambda n=n: adnn.sweep(**AROUND_THE_PAPER, trials=100, threads=n) for n in (2, 1))
    times, (two, one) = best_times(*both, rounds=8)
    check("one thread", np.array([one.identical(two)]))
    compared("Two threads, against one", f"{times[1] / times[0]:.1f} times as fast")


def locked_share():
    """All time outside the engine's compiled loops counts, though NumPy releases the lock too."""
    sweep = partial(adnn.sweep, **AROUND_THE_PAPER, trials=32, threads=1)
    modules = [module for name, module in sys.modules.items() if name.startswith("adnn.engine.")]
    spent, shares = [], []

    def timed(function):
        def call(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent.append(time.perf_counter() - began)
            return result

        return call

    sweep()  # Compiled code must not see the timed functions.
    with ExitStack() as stack:
        for module in modules:
            for name, member in list(vars(module).items()):
                if is_jitted(member):
                    stack.enter_context(patch.object(module, name, timed(member)))
        for _ in range(5):
            spent.clear()
            (seconds,), _ = best_times(sweep, rounds=1)
            shares.append(1 - sum(spent) / seconds)
    compared("The share of the ordinary sweep that holds Python's lock", f"{min(shares):.1%}")


@timing.two_cores()
def workflow():
    compileall.compile_dir(Path(adnn.__file__).parent, quiet=1)  # as installing it does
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
        stored = adnn.open_results(Path(folder, "results/million/runs.nc")).load()
    check("snakemake", np.array([stored.equals(runs)]))
    result = f"{times[1]:.0f} s against {times[0]:.0f} s: {times[1] / times[0]:.2f} times as long"
    compared("`snakemake --cores 2` on a million runs, against `adnn.sweep`", result)


WORKLOADS = {
    "ordinary": ordinary_sweep,
    "unsettled": lambda: [never_settling(v, "zero") for v in ("adnn", "ideal-m-adnn")],
    "unlike": lambda: [never_settling(v, "random") for v in ("adnn", "ideal-m-adnn")],
    "spectrum": lambda: [full_spectrum(v) for v in ("adnn", "ideal-m-adnn")],
    "models": own_models,
    "measures": kernel_measures,
    "system": system,
    "first": first_call,
    "threads": threads,
    "lock": locked_share,
    "workflow": workflow,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    wanted = parser.parse_args().only
    adnn.sweep("adachi")
    timing.header("Workload", "adnn", "Times as fast as plain JAX", "As JAX with shortcuts")
    for name in (name for name in WORKLOADS if name in wanted):
        WORKLOADS[name]()
    timing.header("Comparison", "Result")
    for cells in COMPARISONS:
        timing.row(*cells)

"""Dense and sparse weights against JAX, NumPy and SciPy, on one core (Linux only).

    uv run --extra peers python benchmarks/connections.py [--tiny]

Every program takes the same AdNN runs from random starts through the same steps, in float64, and
gives their hits and largest exponents. adnn's shortcuts are off, so that only the paths compete.
Each peer is tried in several layouts and batch sizes, and its best counts. No ratio is printed
unless the orbits agree over their first steps, before chaos parts them.
"""

import timing  # isort: skip

import argparse
import ctypes
import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import llvmlite.binding as llvm
import numpy as np
from jax.experimental import sparse as jax_sparse

from adnn.api.config import make_study
from adnn.engine.orbit import advance
from adnn.inputs.connections import graphs, storage
from adnn.inputs.connections.forms import Sparse
from adnn.measures.measuring import measure
from adnn.study.batches import batches

jax.config.update("jax_enable_x64", True)

K_F, K_R, ALPHA, A, GAIN, EPSILON = 0.2, 0.9, 10.0, 2.0, 6.0, 0.015
PATTERNS, CHECKED_STEPS = 4, 3


def make_runs(matrix, count):
    """From random starts, each with a random cue."""
    neurons, random = matrix.shape[0], np.random.default_rng(1)
    keys = {"variant": "adnn", "stimuli": ["rest"], "start": "random", "transient": 0, "steps": 1}
    stored = random.integers(0, 2, (PATTERNS, neurons))
    study = make_study(stored=stored, weights=matrix, trials=count, **keys)
    (batch,) = batches(study.designs[0], study.box(study.designs[0]))
    cue = random.integers(0, 2, (count, neurons), np.uint8)
    cues = batch.runs.cues._replace(cue=cue, resting=np.zeros(count, bool))
    return replace(batch.runs, cues=cues)


def peer_step(xp, multiply, axis, sigma, drive, state):
    """One step of a batch, with the neurons along `axis`. Orbit and tangent share one product."""
    eta, xi, x, d_eta, d_xi, scale, growth, hits = state
    dx = x * (1 - x) * (d_eta + d_xi) * (scale / EPSILON)
    fed, d_fed = xp.split(multiply(xp.concatenate([x, dx], 1 - axis)), 2, 1 - axis)
    eta, d_eta = K_F * eta + fed, K_F * scale * d_eta + d_fed
    xi, d_xi = K_R * xi - ALPHA * x + drive, K_R * scale * d_xi - ALPHA * dx
    scale = 1 / xp.sqrt((d_eta * d_eta + d_xi * d_xi).sum(axis, keepdims=True))
    x = 1 / (1 + xp.exp((eta + xi) * (-1 / EPSILON)))
    frame = xp.where(x > 0.5, 1.0, -1.0)
    overlap = frame @ sigma.T if axis else sigma @ frame
    hits = hits + (overlap == sigma.shape[1])
    return eta, xi, x, d_eta, d_xi, scale, growth - xp.log(scale), hits


def peer_inputs(runs, axis):
    tangent = np.random.default_rng(0).normal(size=(2, *runs.cues.cue.shape))
    tangent /= np.linalg.norm(tangent, axis=(0, 2), keepdims=True)
    ones, hits = np.ones((len(runs), 1)), np.zeros((len(runs), runs.cues.stored.shape[1]), int)
    eta, xi = np.split(runs.start, 2, axis=1)
    parts = (A + GAIN * runs.cues.cue, eta, xi, runs.start_output, *tangent)
    parts += (ones, 0 * ones, hits)
    drive, *state = (np.ascontiguousarray(part if axis else part.T) for part in parts)
    return 2.0 * runs.cues.stored[0] - 1, drive, tuple(state)


def numpy_program(multiply, axis, weights):
    def program(steps, sigma, drive, state):
        with np.errstate(over="ignore"):
            for _ in range(steps):
                state = peer_step(np, partial(multiply, weights), axis, sigma, drive, state)
        return state

    return program, axis


def jax_program(multiply, axis, weights):
    @jax.jit
    def program(weights, steps, sigma, drive, state):
        def step(_, state):
            return peer_step(jnp, partial(multiply, weights), axis, sigma, drive, state)

        return jax.lax.fori_loop(0, steps, step, state)

    on_device = jax.device_put(weights)
    return lambda *arguments: jax.block_until_ready(program(on_device, *arguments)), axis


def left(weights, both):
    return weights @ both


def right(transposed, both):
    return both @ transposed


def gathered(weights, both):
    """For rows of equal length: `columns` and `values` are (input, neuron)."""
    columns, values = weights
    pairs = zip(columns, values, strict=True)
    return sum(v[:, None] * both.at[c].get(mode="promise_in_bounds") for c, v in pairs)


def dense_peers(matrix):
    layouts = [(left, 0, matrix), (right, 1, np.ascontiguousarray(matrix.T))]
    return {
        "JAX": [jax_program(*layout) for layout in layouts],
        "NumPy": [numpy_program(*layout) for layout in layouts],
    }


def sparse_peers(matrix):
    rows = tuple(part.reshape(matrix.shape[0], -1).T for part in (matrix.indices, matrix.data))
    compressed = jax_sparse.BCSR.from_scipy_sparse(matrix)
    return {
        "JAX": [jax_program(gathered, 0, rows), jax_program(left, 0, compressed)],
        "SciPy": [numpy_program(left, 0, matrix)],
    }


def seconds(function):
    return timing.best_times(function, rounds=1)[0][0]


def fastest(programs, runs, sizes, steps):
    """The best layout and batch size, as a function that runs one batch and that batch's size."""
    expected = advance(runs.take(slice(max(sizes))), CHECKED_STEPS).states["x"][:, -1]
    timed = []
    for (program, axis), batch in product(programs, sizes):
        inputs = peer_inputs(runs.take(slice(batch)), axis)
        x = np.asarray(program(CHECKED_STEPS, *inputs)[2])
        np.testing.assert_allclose(x if axis else x.T, expected[:batch], atol=1e-6)
        trial = min(seconds(partial(program, max(1, steps // 5), *inputs)) for _ in range(2))
        timed.append((trial / batch, partial(program, steps, *inputs), batch))
    return min(timed, key=lambda entry: entry[0])[1:]


def compare(workload, matrix, peers, sizes, steps, peak):
    runs = make_runs(matrix, max(sizes))
    ours = partial(measure, runs, 0, np.array([steps]), 1, labels=False, shortcuts=False)
    assert not ours().diverged.any()
    programs = {"adnn": (ours, len(runs))}
    programs |= {name: fastest(forms, runs, sizes, steps) for name, forms in peers.items()}
    best = dict.fromkeys(programs, np.inf)
    for _, (name, (function, batch)) in product(range(3), programs.items()):
        best[name] = min(best[name], seconds(function) / batch / steps)
    own = best.pop("adnn")
    flops = 4 * runs.weights.values.size / own  # Two products, of a multiply and an add per link.
    cells = (f"{1e6 * value:,.3g}" for value in (own, *best.values()))
    timing.row(workload, *cells, f"**{min(best.values()) / own:.1f}**", f"{flops / peak:.0%}")


def peak_flops():
    """The rate of a loop of independent fused multiply-adds on the widest vectors."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    width = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    vector, fma, chains = f"<{width} x double>", f"@llvm.fma.v{width}f64", range(12)
    lines = [
        f"declare {vector} {fma}({vector}, {vector}, {vector})",
        "define void @spin(ptr %data, i64 %rounds) {\nentry:",
        *(f"%s{c} = load volatile {vector}, ptr %data, align 8" for c in (*chains, "k")),
        "br label %loop\nloop:\n%round = phi i64 [0, %entry], [%next, %loop]",
        *(f"%a{c} = phi {vector} [%s{c}, %entry], [%b{c}, %loop]" for c in chains),
        *(
            f"%b{c} = call {vector} {fma}({vector} %sk, {vector} %sk, {vector} %a{c})"
            for c in chains
        ),
        "%next = add i64 %round, 1\n%more = icmp ult i64 %next, %rounds",
        "br i1 %more, label %loop, label %done\ndone:",
        *(f"store volatile {vector} %b{c}, ptr %data, align 8" for c in chains),
        "ret void\n}",
    ]
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=features.flatten()
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("\n".join(lines)), machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
    spin, data, rounds = signature(engine.get_function_address("spin")), np.full(width, 0.1), 10**7
    least = min(seconds(partial(spin, data.ctypes.data, rounds)) for _ in range(5))
    return 2 * width * len(chains) * rounds / least


def random_sparse(neurons, degree):
    columns = graphs.random_inputs(neurons, degree, np.uint64(0))
    values = np.random.default_rng(0).normal(size=columns.size) / np.sqrt(degree)
    return storage.compressed(values, columns.ravel(), degree * np.arange(neurons + 1))


# In a process of its own, so that the peak is the sweep's. An odd number of patterns leaves no
# weight 0, and so no link is dropped.
SWEEP = """
import json, re, sys, time
import adnn
side, degree, steps = map(int, sys.argv[1:])
keys = dict(variant="adnn", graph="small-world", degree=degree, rewire=0.1, start="random")
keys |= dict(stimuli=["stored", "rest"], noise=[0, 0.1], transient=0, threads=1)
stored = {"random": 3, "shape": [side, side]}
adnn.sweep({"random": 3, "shape": [32, 32]}, steps=1, **keys)
began = time.perf_counter()
adnn.sweep(stored, steps=steps, **keys)
seconds = time.perf_counter() - began
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([seconds, int(peak) / 2**20]))
"""


def scale(sizes, steps):
    title = f"A small-world sweep of 7 runs and {steps} steps"
    timing.header(title, "Million links", "Seconds", "Peak GiB")
    for side, degree in sizes:
        command = [sys.executable, "-c", SWEEP, str(side), str(degree), str(steps)]
        taken, memory = json.loads(subprocess.check_output(command))
        links = side * side * (degree + 1)
        name = f"{side} × {side}, {degree} inputs each"
        timing.row(name, f"{links / 1e6:.1f}", f"{taken:.1f}", f"{memory:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tiny", action="store_true", help="only check that everything runs")
    tiny = parser.parse_args().tiny
    peak = peak_flops()
    print(f"The core's peak is {peak / 1e9:.0f} GFLOP/s. Times are µs per run and step.")
    columns = "NumPy or SciPy", "Ratio to the faster", "Share of the peak"
    timing.header("Weights", "adnn", "JAX", *columns)
    for neurons, steps in [(20, 10)] if tiny else [(100, 2000), (400, 300)]:
        matrix = np.random.default_rng(0).normal(size=(neurons, neurons)) / np.sqrt(neurons)
        sizes = [8] if tiny else [16, 64, 256]
        compare(f"Dense, N {neurons}", matrix, dense_peers(matrix), sizes, steps, peak)
    neurons, degree, steps, sizes = (200, 5, 10, [8]) if tiny else (10_000, 50, 100, [1, 4, 8, 32])
    matrix = random_sparse(neurons, degree)
    assert isinstance(make_runs(matrix, 1).weights, Sparse)
    workload = f"Sparse, N {neurons:,}, {degree} inputs"
    compare(workload, matrix, sparse_peers(matrix), sizes, steps, peak)
    scale([(32, 8)] if tiny else [(128, 100), (512, 100)], 5 if tiny else 50)


if __name__ == "__main__":
    main()

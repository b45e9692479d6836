"""Search all parameters of a network with ordinary synapses, by differential evolution.

    uv run python examples/higher-order/search.py ideal-m-adnn direct

It prints the best point. config.yaml judges such points on fresh trials.
"""

import argparse

import numpy as np
from scipy.optimize import differential_evolution

import adnn

# Only ratios matter, so alpha stays at 10. Parameters marked True are searched on a log scale.
BOUNDS = {
    "epsilon": (0.01, 8.0, True),
    "a": (-8.0, 10.0, False),
    "k_r": (0.0, 0.99, False),
    "k_f": (-0.9, 0.95, False),
    "gain": (0.3, 300.0, True),
    "weight_scale": (0.003, 10.0, True),
    "spread": (0.0, 3.0, False),
}


def parameters(point):
    pairs = zip(BOUNDS.items(), point, strict=False)
    return {name: float(f"{np.exp(x) if log else x:.3g}") for (name, (_, _, log)), x in pairs}


def rates(point, variant, cue_input, trials):
    """The ideal rate for stored cues at three noise levels, for untrained ones, and at rest."""
    shared = {"variant": variant, "cue_input": cue_input, "transient": 1000, "steps": 500}
    shared |= {"seed": 100, "threads": 1, **parameters(point)}
    stored = adnn.sweep(
        "table1", stimuli=["stored"], noise=[0, 0.15, 0.33], trials=trials, **shared
    )
    others = adnn.sweep("table1", stimuli=["random", "rest"], trials=4 * trials, **shared)
    return np.append(stored.ideal.mean(["stimulus", "trial"]), others.ideal.mean("trial"))


def loss(point, variant, cue_input):
    found = rates(point, variant, cue_input, trials=2)
    # Only promising points are worth a precise estimate.
    found = rates(point, variant, cue_input, trials=30) if found.min() > 0.2 else found / 2
    # The geometric mean gives the search a slope where the worst rate is zero.
    return -found.min() - 0.3 * np.exp(np.log(found + 0.02).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variant", choices=["ideal-m-adnn", "adnn"])
    parser.add_argument("cue_input", choices=["direct", "weights"])
    parser.add_argument("--generations", type=int, default=60)
    given = parser.parse_args()
    bounds = [np.log([low, high]) if log else (low, high) for low, high, log in BOUNDS.values()]
    if (given.variant, given.cue_input) == ("ideal-m-adnn", "direct"):
        bounds.pop()  # The paper's own network has one input a for all neurons.
    result = differential_evolution(
        loss,
        bounds,
        args=(given.variant, given.cue_input),
        strategy="randtobest1bin",
        popsize=12,
        maxiter=given.generations,
        tol=0,
        polish=False,
        rng=0,
        disp=True,
    )
    print(f"{result.nfev} points tried; the best is {parameters(result.x)}")
    print("its rates in the search:", rates(result.x, given.variant, given.cue_input, 30).round(3))


if __name__ == "__main__":
    main()

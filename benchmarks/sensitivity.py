"""The sensitivity table against functions whose first-order indices are known.

    uv run python benchmarks/sensitivity.py --points 128 --seeds 200

Each seed scrambles the Sobol points anew, draws the noise, and moves the steps and windows.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import qmc

from adnn.analysis.sensitivity import indices

PARAMETERS = 8
# From points (point, parameter) in the unit cube and a place between 0 and 1, to the values.
Shape = Callable[[np.ndarray, float], np.ndarray]


def window(x: np.ndarray, place: float, width: float) -> np.ndarray:
    begin = 0.05 + (0.9 - width) * place
    return 1.0 * ((begin < x) & (x < begin + width))


def step(x: np.ndarray, place: float) -> np.ndarray:
    return 1.0 * (x > 0.2 + 0.6 * place)


def ishigami(x: np.ndarray, _: float) -> np.ndarray:
    a, b, c = (2 * np.pi * x[:, :3] - np.pi).T
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


G = np.array([0, 1, 4.5, 9, 99, 99])
OF_G = 1 / 3 / (1 + G) ** 2
OF_ISHIGAMI = [(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 7**2 / 8]
JOINT = 0.1**2 * np.pi**8 * (1 / 18 - 1 / 50)
LEVELS = np.array([3, 0, 5, 1, 1, 4, 0, 2, 6, 3, 0, 5])

# Each has the variances that the first parameters explain, that of interactions, and that of noise.
CASES: dict[str, tuple[Shape, list[float], float, float]] = {
    "step": (lambda x, at: step(x[:, 3], at), [0, 0, 0, 1], 0, 0),
    "window, a tenth wide": (lambda x, at: window(x[:, 3], at, 0.1), [0, 0, 0, 1], 0, 0),
    "window, a fifth missing": (lambda x, at: window(x[:, 3], at, 0.1), [0, 0, 0, 1], 0, 0),
    "spike, 3% wide": (lambda x, at: window(x[:, 3], at, 0.03), [0, 0, 0, 1], 0, 0),
    "ramp": (lambda x, at: np.clip(x[:, 0] - 0.8 * at, 0, 0.2), [1], 0, 0),
    "two steps": (lambda x, at: step(x[:, 0], at / 3) + 2 * step(x[:, 0], 1 - at / 3), [1], 0, 0),
    "sawtooth": (lambda x, at: (2 * x[:, 0] + at) % 1, [1], 0, 0),
    "twelve categories": (lambda x, _: LEVELS[(12 * x[:, 0]).astype(int)], [1], 0, 0),
    "noisy step": (lambda x, _: 1.0 * (x[:, 0] > 0.37), [0.37 * 0.63], 0, 0.25),
    "window and line": (lambda x, at: window(x[:, 1], at, 0.1) + x[:, 0], [1 / 12, 0.09], 0, 0),
    "two windows": (lambda x, at: window(x[:, 1:3], at, 0.1).sum(axis=1), [0, 1, 1], 0, 0),
    "linear": (lambda x, _: x[:, :4] @ [4, 3, 2, 1], [16, 9, 4, 1], 0, 0),
    "noisy linear": (lambda x, _: 12**0.5 * x[:, :4] @ [4, 3, 2, 1], [16, 9, 4, 1], 0, 30),
    "Ishigami": (ishigami, OF_ISHIGAMI, JOINT, 0),
    "noisy Ishigami": (ishigami, OF_ISHIGAMI, JOINT, 9),
    "Sobol g": (
        lambda x, _: ((np.abs(4 * x[:, :6] - 2) + G) / (1 + G)).prod(axis=1),
        list(OF_G),
        (1 + OF_G).prod() - 1 - OF_G.sum(),
        0,
    ),
    "interaction only": (lambda x, _: (x[:, 0] - 0.5) * (x[:, 1] - 0.5), [], 1, 0),
    "noise only": (lambda x, _: 0 * x[:, 0], [], 0, 1),
}


def measure(name: str, points: int, seeds: int, independent: bool) -> dict[str, float]:
    shape, alone, joint, noise = CASES[name]
    truth = np.pad(alone, (0, PARAMETERS - len(alone))) / (sum(alone) + joint + noise)
    tables = []
    for seed in range(seeds):
        random = np.random.default_rng([points, seed])
        x = qmc.Sobol(PARAMETERS, rng=random).random(points)
        if independent:
            x = random.random(x.shape)
        values = shape(x, random.random()) + random.normal(0, noise**0.5, points)
        if name == "twelve categories":
            x[:, 0] = (12 * x[:, 0]).astype(int)
        if name == "window, a fifth missing":
            values[random.random(points) < 0.2] = np.nan
        if np.nanstd(values) > 0:  # Random points can all miss the spike.
            tables.append(indices(pd.DataFrame(x), values[:, None]))
    share, low, high = (
        np.array([table[f"explained_{end}"] for table in tables])
        for end in ("at_least", "low", "high")
    )
    held = (low <= truth + 1e-9) & (truth - 1e-9 <= high)
    first, idle = truth.argmax(), truth < 0.001
    return {
        "largest index": truth[first],
        "its mean share": share[:, first].mean(),
        "its RMS error": np.sqrt(((share - truth)[:, first] ** 2).mean()),
        "its interval holds": held[:, first].mean(),
        "all intervals hold": held.mean(),
        "worst parameter's": held.mean(axis=0).min(),
        "idle mean": share[:, idle].mean(),
        "idle most": share[:, idle].max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=128)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--independent", action="store_true", help="random points, not Sobol's")
    options = parser.parse_args()
    rows = {
        name: measure(name, options.points, options.seeds, options.independent) for name in CASES
    }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()

"""The paper's networks as dense matrices, built from the equations and nothing else."""

import numpy as np

from support.dense import DenseNetwork

PUBLISHED = {
    "adnn": {"epsilon": 0.015, "a": 2, "gain": 6},
    "m-adnn": {"epsilon": 0.00015, "a": 0, "gain": 1},
    "ideal-m-adnn": {"epsilon": 0.015, "a": 2, "gain": 6},
}


def dense_network(stored, cue, variant, global_neuron=-1, **given):
    value = {"k_f": 0.2, "k_r": 0.9, "alpha": 10, **PUBLISHED[variant], **given}
    patterns, neurons = stored.shape
    rows = stored * 1.0 if variant == "m-adnn" else 2.0 * stored - 1
    weights = rows.T @ rows / patterns
    if given.get("weights") == "projection":
        weights = np.linalg.pinv(rows) @ rows * neurons / patterns
    fed = cue * 1.0
    if given.get("cue_input") == "weights":
        fed = weights @ (2.0 * cue - 1) * patterns / neurons
    return DenseNetwork(
        weights * given.get("weight_scale", 1),
        np.arange(neurons) if variant == "adnn" else np.full(neurons, global_neuron),
        value["a"] + value["gain"] * fed + given.get("spread", 0) * np.linspace(-1, 1, neurons),
        *(value[name] for name in ("k_f", "k_r", "alpha", "epsilon")),
    )


def distances(x, frames):
    """(time, frame): Hamming distances of the thresholded output."""
    return ((np.asarray(x) > 0.5)[:, None] != np.asarray(frames)).sum(axis=-1)


def states_of(orbit):
    return orbit[["eta", "xi", "x"]].to_dataarray().transpose("time", ...).values

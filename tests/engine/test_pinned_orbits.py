"""The built-in models keep the very bits of their orbits, on which stored results' replay rests.

The hashes are those of version 0.2.0. A chaotic orbit changes wholly if one sum changes its order.
"""

import hashlib

import numpy as np
import pytest

import adnn


def bits(*arrays):
    data = b"".join(np.ascontiguousarray(array).tobytes() for array in arrays)
    return hashlib.sha256(data).hexdigest()[:12]


@pytest.mark.parametrize(
    ("variant", "keys", "expected"),
    [
        ("adnn", {}, "4bdf8f8fe24f"),
        ("adnn", {"cue_input": "weights", "spread": 0.3, "weight_scale": 0.7}, "326ec4ab20e6"),
        ("adnn", {"self_coupling": 0, "weight_scale": 0.9}, "ee6f023d05ca"),
        ("adnn", {"graph": "lattice", "degree": 8}, "fed1a852c2a2"),
        ("m-adnn", {}, "98d8508cc217"),
        ("ideal-m-adnn", {"cue_input": "weights", "self_coupling": 0.3}, "771035cfe699"),
        ("gated-adnn", {}, "1220c2bd47ed"),
        ("higher-order-adnn", {}, "44adf04f8111"),
    ],
)
def test_networks(variant, keys, expected):
    network = adnn.Network("adachi", variant, **keys)
    orbits = network.run("p1", 300), network.run(None, 300, start="random")
    assert bits(*(orbit[name] for orbit in orbits for name in ("eta", "xi", "x"))) == expected


@pytest.mark.parametrize(
    ("neuron", "expected"),
    [(adnn.aihara_neuron, "2a2bb0cab604"), (adnn.nagumo_sato_neuron, "6bdf22c41dbc")],
)
def test_single_neurons(neuron, expected):
    assert bits(neuron(a=[0.1, 0.31, 0.62], k=0.7, transient=10, steps=300).y) == expected

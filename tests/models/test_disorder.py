"""A model's own weights and constants, drawn in each trial; its observables; richer measures."""

import tracemalloc
from typing import ClassVar, Literal

import numpy as np
import pytest
from scipy import sparse

import adnn
from adnn.analysis.rates import summarise

SHORT = {"transient": 100, "steps": 50, "threads": 1}
CALLS = []


class Recurrent(adnn.Model):
    state = ("h",)
    neurons = 12
    initial: ClassVar = {"h": 0.5}
    g: float = 1.5
    bias: float = 0

    def connect(self, net):
        CALLS.append(self.bias)
        return (self.bias + net.rng.normal(size=(net.neurons, net.neurons))) / np.sqrt(net.neurons)

    def step(self, net, h):
        return self.g * (net.weights @ np.tanh(h))

    def observe(self, net, h):
        return {"activity": (np.tanh(h) ** 2).mean()}


def variation(base, **members):
    return type("Changed", (base,), members)


def test_each_trial_has_its_own_matrix_at_every_point():
    keys = {"variant": Recurrent, "g": [0.5, 2], "bias": [0, 1], "trials": 3, "trajectories": True}
    runs = adnn.sweep(**keys, transient=0, steps=6, threads=1)
    plain = [adnn.Network(variant=Recurrent, trial=trial).weights for trial in range(3)]
    assert not np.isin(plain[0], plain[1]).any()
    for g, bias, trial in [(0.5, 0, 0), (2, 1, 0), (2, 0, 2), (0.5, 1, 1)]:
        h, record = np.full(12, 0.5), runs.sel(g=g, bias=bias, trial=trial)
        for _ in range(6):
            h = g * (plain[trial] + bias / np.sqrt(12)) @ np.tanh(h)
        np.testing.assert_allclose(record.h[-1], h, atol=1e-12)
        assert record.activity_trace[-1] == pytest.approx((np.tanh(h) ** 2).mean())
        assert (adnn.replay(record, variant=Recurrent).h == record.h).all()
    assert not any(str(name).startswith("matrix") for name in runs.variables)
    table = adnn.summary_table(runs)
    assert (table.runs == 3).all() and (table.chaotic_low < table.chaotic_high).all()


def test_connect_is_called_per_trial_and_value_of_what_it_reads():
    def calls(**keys):
        CALLS.clear()
        adnn.sweep(variant=Recurrent, **keys, **SHORT)
        return len(CALLS)

    probes = calls(bias=[0, 1]) - 2
    assert calls(g=np.linspace(1, 2, 40), bias=[0, 1], trials=3) == probes + 2 * 3


@pytest.mark.slow
def test_memory_does_not_grow_with_the_trials():
    def peak(trials):
        tracemalloc.start()
        adnn.sweep(variant=Recurrent, neurons=300, trials=trials, transient=0, steps=2, threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(40) < peak(4) + 3 * 8 * 300**2


def test_a_matrix_that_draws_nothing_is_one_run_and_takes_the_studys_keys():
    ring = variation(
        Recurrent, connect=lambda self, net: sparse.eye_array(12, k=1) + sparse.eye_array(12)
    )
    assert adnn.summary_table(adnn.sweep(variant=ring, trials=4, **SHORT)).runs.item() == 1
    weights = adnn.Network(variant=ring, self_coupling=0, weight_scale=2).weights
    assert (weights.toarray() == 2 * np.eye(12, k=1)).all()
    assert (
        np.count_nonzero(
            adnn.Network(variant=Recurrent, graph="lattice", degree=2).weights.toarray()
        )
        == 36
    )
    assert (adnn.Network(variant=Recurrent, weights=np.ones((12, 12))).weights == 1).all()


def test_connect_reads_the_patterns_in_the_order_of_the_results():
    class Sequence(adnn.Model):
        state = ("h",)

        def connect(self, net):
            return np.roll(net.patterns, -1, axis=0).T @ net.patterns / net.neurons

        def output(self, h):
            return adnn.sigmoid(50 * h)

        def step(self, net, x, h):
            return net.weights @ (2 * x - 1)

    class Rolled(Sequence):
        def step(self, net, x, h):
            return np.roll(net.patterns @ (2 * x - 1), 1) @ net.patterns / net.neurons

    keys = {"start": "p1", "stimuli": ["rest"], "measures": "transitions", **SHORT}
    runs = adnn.sweep(
        {"random": 12, "shape": [20, 20]}, variant=[Sequence, Rolled], **keys
    ).squeeze()
    assert runs.pattern.values.tolist() == [f"p{n}" for n in range(1, 13)]
    assert ((runs.transitions > 0).values == np.roll(np.eye(12), 1, axis=1)).all()
    shuffled = runs.sel(variant="Rolled").sortby("pattern")
    assert adnn.replay(shuffled, variant=Rolled).matches_record


def test_cues_that_share_a_drawn_matrix_get_a_wider_interval():
    class Lottery(adnn.models.AdNN):
        def connect(self, net):
            return net.patterns.T @ net.patterns / 4 * (net.rng.random() < 0.5)

    runs = adnn.sweep(
        "adachi", variant=Lottery, stimuli=["stored"], trials=30, transient=0, steps=1
    )
    runs["ideal"] = (runs.trial % 2 == 0).broadcast_like(runs.ideal)
    row = adnn.recognition_table(runs).iloc[0]
    assert row.runs == 120 and row.ideal_high - row.ideal_low == pytest.approx(0.34, abs=0.01)


def test_constants_from_rng_differ_by_trial_and_only_where_they_are_drawn():
    class Biased(adnn.Model):
        state = ("h",)
        neurons = 5
        initial: ClassVar = {"h": 0}
        mode: Literal["drawn", "even"] = "drawn"

        def offsets(self, net):
            return net.rng.random(net.neurons) if self.mode == "drawn" else net.ramp

        def setup(self, net):
            return {"offset": self.offsets(net)}

        def step(self, net, h):
            return self.offset

    runs = adnn.sweep(variant=Biased, mode=["drawn", "even"], trials=4, trajectories=True, **SHORT)
    assert adnn.summary_table(runs).runs.tolist() == [4, 1]
    assert len(np.unique(runs.h.sel(mode="drawn"))) == 4 * 5


def hidden(model, net):
    return model.g * np.eye(net.neurons) if model.bias == 1 else np.eye(net.neurons)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"connect": lambda self, net: np.ones((3, 4))},
            r"test_disorder.py:\d+: the result.*3 x 4",
        ),
        ({"connect": lambda self, net: np.full((12, 12), np.nan)}, r"test_disorder.py:\d+.*nan"),
        ({"connect": lambda self, net: net.cue}, r"test_disorder.py:\d+: net.cue"),
        (
            {"connect": lambda self, net: (self.bias, hidden(self, net))[1]},
            "reads self.g for some runs",
        ),
        ({"connect": None, "weights": "hebbian"}, "give the study `weights`, `graph` or `stored`"),
        (
            {"observe": lambda self, net, h: {"period": h.sum()}},
            "'period' is reserved for a variable",
        ),
        ({"observe": lambda self, net, h: {"g": h.sum()}}, "'g' is reserved for a parameter"),
        (
            {"setup": lambda self, net: {"k": 1 // int(self.bias != 1)}},
            r"ZeroDiv.*Changed at bias = 1.0",
        ),
    ],
)
def test_bad_returns_are_refused_with_their_place(members, message):
    with pytest.raises(adnn.InputError, match=message):
        adnn.sweep(variant=variation(Recurrent, **members), bias=[0, 0.5, 1], **SHORT)


def test_a_series_must_last_the_run():
    driven = variation(Recurrent, step=lambda self, net, h: 0.5 * h + net.series(np.ones(150)))
    assert adnn.sweep(variant=driven, **SHORT).activity.item() == pytest.approx(np.tanh(2) ** 2)
    for attempt in (
        lambda: adnn.sweep(variant=driven, transient=100, steps=51),
        lambda: adnn.Network(variant=driven).run(steps=151),
        lambda: adnn.bifurcation(along="g", carry="up", variant=driven, g=[1, 2], **SHORT),
    ):
        with pytest.raises(adnn.InputError, match="a series lasts 150 steps"):
            attempt()


def test_observables_reach_tables_and_diagrams_beside_a_model_without_them():
    keys = {"variant": [Recurrent, variation(Recurrent, observe=None)], "g": [0.5, 3], **SHORT}
    runs = adnn.sweep(**keys, trials=2, trajectories=True)
    own = runs.sel(variant="Recurrent")
    for name in ("mean", "std", "min", "max"):
        found = own[f"activity_{name}".removesuffix("_mean")]
        np.testing.assert_allclose(found, getattr(own.activity_trace, name)("time"), atol=1e-12)
    assert runs.activity.sel(variant="Changed").isnull().all()
    table = adnn.summary_table(runs)
    np.testing.assert_allclose(table.activity[:2], own.activity.mean("trial"))
    diagram = adnn.bifurcation(along="g", observe="activity", **keys | {"variant": Recurrent})
    assert (diagram.activity[0].values == own.activity_trace.sel(trial=0).values).all()


def test_a_measure_may_return_numbers_arrays_and_rates():
    def several(orbit):
        profile = orbit.h.mean("time")
        return {"expands": orbit.lyapunov[0] > 0, "cycle": orbit.period, "profile": profile}

    keys = {"variant": Recurrent, "g": 3, "neurons": [8, 12], "trials": 20, "trajectories": True}
    runs = adnn.sweep(**keys, measures=[several], **SHORT)
    assert (runs.expands == (runs.lyapunov[..., 0] > 0)).all() and (runs.cycle == runs.period).all()
    np.testing.assert_allclose(runs.profile, runs.h.mean("time"), atol=1e-12)
    row = adnn.summary_table(runs).iloc[1]
    assert row.expands_low < row.expands == runs.expands[1].mean() < row.expands_high
    assert "profile" not in row and row.cycle_low <= row.cycle
    assert summarise(runs, means=["profile"]).profile.dims == ("neurons", "neuron")
    orbit = adnn.replay(runs.isel(neurons=1, trial=3), variant=Recurrent)
    assert several(orbit)["expands"] == runs.expands[1, 3]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ({"table": np.eye(2)}, r"shape \(2, 2\)"),
        ({"regime": 1}, "gives 'regime', which is the name of a variable"),
        ({"activity_max": 1}, "the name of an observable"),
        ({"two words": 1}, "plain Python names"),
        ({}, "empty dict"),
    ],
)
def test_a_measures_bad_return_is_refused_while_planning(returned, message):
    from adnn.api.config import make_study

    def mine(orbit):
        return returned

    with pytest.raises(
        adnn.InputError, match=rf"test_disorder.py:\d+: the measure mine .*{message}"
    ):
        make_study(variant=Recurrent, measures=[mine], steps=10)

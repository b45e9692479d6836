"""A flow by every route: its step, its time, its keys, and what is refused."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.linalg import expm

import adnn
from adnn import InputError
from adnn.analysis.basins import basins_table
from adnn.analysis.confusion import confusion_blocks
from adnn.analysis.scores import cell_values

from support import CLONE
from support.flows import Duffing, Lorenz, VanDerPol, flow, labels, solved
from support.folder import Folder
from support.maps import Henon


def test_the_method_has_the_fourth_order_with_the_time_of_each_stage():
    exact = solved(Duffing, [1, 0], 4).y[0, -1]
    ends = [adnn.Network(Duffing, dt=dt).run(duration=4).x[-1].item() for dt in (0.04, 0.02)]
    coarse, fine = np.abs(np.subtract(ends, exact))
    assert fine < 1e-8 and coarse / fine == pytest.approx(16, rel=0.15)


class Shaped(adnn.Flow):
    """An output, weights, a matrix, a second population and one number."""

    state = ("h", "w", "i", "gain")
    shapes = {"w": ("neurons", "neurons"), "i": (2,), "gain": ()}
    initial = {"h": {"normal": [0, 1]}, "gain": 1}
    neurons = 5
    dt = 0.05

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons))

    def output(self, h, w, i, gain):
        return np.tanh(gain * h)

    def derivative(self, net, x, h, w, i, gain):
        drive = net.weights @ x + w @ x - i.sum() + np.sin(net.time)
        return drive - h, 0.1 * (np.outer(x, x) - w), x[:2] - i, 0.1 * (0.3 - (x * x).mean())


def test_a_state_of_any_shape_steps_as_a_plain_runge_kutta_method_does():
    network, model = adnn.Network(Shaped), Shaped()
    system, orbit = network.system(), network.run(duration=1)
    states = system.pack(orbit)

    def rates(time, state):
        net = type("Net", (), {"weights": network.weights, "time": time})
        own = [system.unpack(state)[name] for name in Shaped.state]
        found = model.derivative(net, model.output(*own), *own)
        return np.concatenate([np.ravel(part) for part in found])

    for time, state, following in zip(orbit.time.values, states, states[1:], strict=False):
        a = rates(time, state)
        b = rates(time + 0.025, state + 0.025 * a)
        c = rates(time + 0.025, state + 0.025 * b)
        d = rates(time + 0.05, state + 0.05 * c)
        assert following == pytest.approx(state + 0.05 / 6 * (a + 2 * b + 2 * c + d), abs=1e-14)
    runs = adnn.sweep(variant=Shaped, duration=400, exponents="all")
    assert runs.sizes["exponent"] == 33 and 0 < runs.step_error.item() < 1e-3


def test_a_system_steps_one_dt_at_the_flows_own_times():
    network = adnn.Network(Duffing)
    system, orbit = network.system(), network.run(duration=2, transient_time=1)
    assert system.dt == 0.05 and adnn.Network(Henon).system().dt is None
    assert orbit.time.values[[0, 2, -1]].tolist() == [1.05, 1.15, 3]
    states = system.pack(orbit)
    assert (system.step(states, time=orbit.time)[:-1] == states[1:]).all()
    with pytest.raises(InputError, match=r"multiple of the step dt = 0\.05"):
        system.step(states[0], time=0.07)
    spiral = adnn.Network(flow(lambda self, net, x, y: (y, -self.a * x - y))).system()
    jacobian = spiral.replace(a=3).jacobian([0, 0], steps=100)
    assert jacobian == pytest.approx(expm(np.array([[0, 1], [-3, -1]])), abs=1e-8)


def test_an_orbit_goes_on_from_another_at_its_time():
    network = adnn.Network(Duffing)
    later = network.run(duration=3, start=network.run(duration=2))
    assert later.identical(network.run(duration=3, transient_time=2))


def test_every_route_gives_exponents_per_unit_of_time():
    decay = flow(lambda self, net, x: -3 * x + np.sin(net.time))
    for dt in (0.01, 0.002):
        network = adnn.Network(decay, dt=dt)
        found = [
            adnn.sweep(variant=decay, dt=dt, duration=5).lyapunov.item(),
            adnn.sweep(variant=decay, dt=dt, steps=300).lyapunov.item(),
            network.lyapunov(duration=5).item(),
            network.lyapunov(duration=5, method="two-orbit").item(),
            network.follow([(None, 100)]).growth.mean().item(),
        ]
        assert found == pytest.approx([-3] * 5, abs=1e-5)
    assert network.lyapunov(duration=5, history=True).time[-1] == 10


def test_the_error_and_the_transverse_exponent_are_per_unit_of_time_too():
    pulled = flow(lambda self, net, x: 2 * (x.mean() - x) - x + np.sin(net.time), neurons=3)
    runs = adnn.sweep(variant=pulled, duration=20, measures="transverse")
    assert runs.transverse.item() == pytest.approx(-3, abs=1e-6)
    runs = adnn.sweep(variant=Lorenz, dt=0.01, duration=200, trials=24)
    # The vector's length swings as the orbit turns, which adds to the blocks' spread.
    assert 1 < runs.lyapunov_error.mean() / runs.lyapunov.std() < 5


def test_the_window_in_steps():
    def window(**keys):
        runs = adnn.sweep(variant=VanDerPol, **keys)
        return runs.dt.item(), runs.transient.item(), runs.steps.item(), runs.warm_up.item()

    assert window(duration=70) == (0.01, 7000, 7000, 1400)
    assert window(duration="7", transient_time=0, dt="0.07") == (0.07, 0, 100, 1000)
    assert window(steps=50, warm_up=3) == (0.01, 50, 50, 3)


def test_a_record_replays_and_opens_at_its_own_step():
    def last_time(orbit, system):
        return orbit.time[-1].item() + system.dt

    keys = {"dt": 0.02, "duration": 100, "trajectories": True, "measures": [last_time]}
    runs = adnn.sweep(variant=VanDerPol, mu=[-1, 2], **keys)
    assert (runs.last_time == 200.02).all()
    for mu in runs.mu:
        record = runs.sel(mu=mu, trial=0)
        orbit = adnn.replay(record, variant=VanDerPol)
        assert orbit.matches_record and (orbit.time == runs.time).all()
        assert (orbit.x == record.x).all() and (orbit.square == record.square_trace).all()
    assert adnn.system(record, variant=VanDerPol).dt == 0.02
    with pytest.raises(InputError, match="only one is a flow"):
        adnn.replay(record, variant=Henon)


def test_a_sample_and_a_search_take_a_flows_variables():
    keys = {"variant": VanDerPol, "duration": 100}
    sample = adnn.sweep(sample={"ranges": {"mu": [0.5, 3]}, "number": 8}, **keys).squeeze()
    assert (np.diff(sample.period_time.sortby(sample.mu)) > 0).all()
    with pytest.warns(UserWarning, match="no fresh trials"):
        best = adnn.search(ranges={"mu": [0.5, 3]}, budget=30, maximise="period_time", **keys)
    assert best.mu[0] > 2.8


class Memory(adnn.Flow):
    state = ("u",)
    threshold = 0
    dt = 0.05

    def initial(self, net):
        return 0.1 * (2 * net.cue - 1)

    def output(self, u):
        return np.tanh(4 * u)

    def derivative(self, net, x, u):
        return net.weights @ x * len(net.patterns) / net.neurons - u


def test_a_recall_that_comes_to_rest_counts_as_periodic():
    runs = adnn.sweep("adachi", variant=Memory, noise=0.1, trials=3, duration=60, stimuli="stored")
    assert set(labels(runs)) == {"equilibrium"} and runs.ideal.all()
    row = adnn.recognition_table(runs).iloc[0]
    assert (row.ideal, row.equilibrium) == (1, 1)
    cues = {"p1": runs.cue.values[0, 0].reshape(1, 10, 10)}
    runs = adnn.sweep("adachi", variant=Memory, cues=cues, duration=60)
    answers = pd.concat(confusion_blocks(runs)).query("network > 0")
    assert (answers.truth == answers.answer).all() and "p1" in answers.answer.values
    assert adnn.replay(runs.sel(stimulus="p2", trial=0), variant=Memory).matches_record
    with pytest.raises(InputError, match="start is zero or random"):
        adnn.sweep("adachi", variant=Memory, start="cue", duration=1)
    with pytest.raises(InputError, match="start is zero or random"):
        adnn.Network("adachi", Memory).run("p1", duration=1, start="p2")
    with pytest.raises(InputError, match=r"schedule: .* is for maps"):
        adnn.switching("adachi", [{"cue": "p1"}], variant=Memory, duration=1)


def test_a_coarse_run_has_no_score_although_its_counts_are_stored_as_zero():
    class Hurried(Memory):
        speed: float = 1

        def derivative(self, net, x, u):
            return self.speed * super().derivative(net, x, u)

    with pytest.warns(UserWarning, match="too coarse"):
        runs = adnn.sweep("adachi", variant=Hurried, speed=[1, 40], duration=9, stimuli="stored")
    runs = runs.swap_dims(speed="point")
    assert np.isnan(cell_values(runs, "echoes")).ravel().tolist() == [False, True]
    assert np.isfinite(cell_values(runs, "step_error")).all()


def test_a_graph_gives_a_flow_its_weights():
    spreading = flow(lambda self, net, x: net.weights @ x - 5 * x + 1, neurons=12)
    runs = adnn.sweep(variant=spreading, graph="random", degree=3, duration=40)
    assert labels(runs) == ["equilibrium"] and runs.lyapunov.item() == pytest.approx(-2)


def test_results_of_two_steps_join_along_a_new_name_but_are_not_pooled():
    parts = [adnn.sweep(variant=VanDerPol, dt=dt, steps=4000) for dt in (0.01, 0.02)]
    joined = adnn.concat(parts, pd.Index(["fine", "coarse"], name="size"))
    assert adnn.summary_table(joined).dt.tolist() == [0.01, 0.02]
    with pytest.raises(InputError, match="'dt' changes along 'trial'"):
        adnn.summary_table(adnn.concat(parts, "trial"))
    with pytest.raises(InputError, match="flows and maps"):
        adnn.concat([parts[0], adnn.sweep(variant=Henon, steps=10)], "variant")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variant": Lorenz, "duration": 1}, r"needs a step; add dt: 0\.01"),
        ({}, "needs a duration"),
        ({"duration": 1, "steps": 5}, "exclude steps and transient"),
        ({"duration": 1, "transient": 5}, "exclude steps and transient"),
        ({"duration": 1, "dt": [0.1, 0.2]}, "dt: it takes one value"),
        ({"duration": 1, "dt": 0}, "dt: .*above 0"),
        ({"duration": 0.001}, "shorter than the step"),
        ({"duration": 1e12}, "duration: .* over the limit"),
        ({"durations": 1, "steps": 5}, "did you mean 'duration'"),
        ({"duration": 1, "transient_length": True}, "needs steps that repeat"),
        ({"duration": 1, "variant": [VanDerPol, Henon]}, "flows and maps"),
        ({"duration": 1, "variant": [VanDerPol, Duffing]}, "different steps"),
        ({"duration": 1, "variant": Henon}, r"'duration' is for a subclass of adnn\.Flow"),
    ],
)
def test_keys_are_refused_with_the_fix(keys, message):
    with pytest.raises(InputError, match=message):
        adnn.sweep(**{"variant": VanDerPol} | keys)


@pytest.mark.parametrize(
    ("derivative", "message"),
    [
        (lambda self, net, x: net.noise() - x, r"cannot use net\.noise; write a Model"),
        (lambda self, net, x: -net.delayed(x, 3), r"cannot use net\.delayed"),
        (lambda self, net, x: net.series([1, 2]) - x, r"function of net\.time"),
        (lambda self, net, x: -np.sign(x), "steep sigmoid"),
        (lambda self, net, x: x % 1, "steep sigmoid"),
        (lambda self, net, x: np.floor(x), "steep sigmoid"),
        (lambda self, net, x: np.heaviside(x, 0), "steep sigmoid"),
        (lambda self, net, x: np.where(x > 0, x, 0), r"np\.maximum"),
        (lambda self, net, x: (x, x), "derivative returns 2 values"),
    ],
)
def test_a_derivative_is_refused_with_its_line_and_the_fix(derivative, message):
    with pytest.raises(InputError, match=rf"test_flows.py:\d+: .*{message}"):
        adnn.sweep(variant=flow(derivative), duration=1)


def test_a_jump_in_the_output_is_refused_but_kinks_and_a_pulse_are_not():
    stepped = flow(lambda self, net, u: -u, output=lambda self, u: np.sign(u))
    stepped.derivative = lambda self, net, x, u: x - u
    with pytest.raises(InputError, match="steep sigmoid"):
        adnn.sweep(variant=stepped, duration=1)
    pulsed = flow(lambda self, net, x: np.maximum(0, 1 - abs(x)) - x + (net.time < self.a))
    assert labels(adnn.sweep(variant=pulsed, duration=50)) == ["equilibrium"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"dt": -1}, "dt should be one number above 0"),
        ({"step": lambda self, net, x: x}, "rename this to derivative"),
        ({"derivative": None}, r"has no derivative; add def derivative\(self, net, x\)"),
        ({"duration": 1.0, "__annotations__": {"duration": float}}, "'duration' is reserved"),
        ({"step_error": 1.0, "__annotations__": {"step_error": float}}, "'step_error' is reserved"),
    ],
)
def test_a_class_is_refused_with_the_fix(members, message):
    cls = flow(lambda self, net, x: -x)
    with pytest.raises(InputError, match=message):
        adnn.sweep(variant=type("Changed", (cls,), members), duration=1)


def test_a_flow_reads_the_step_in_use_and_may_annotate_it():
    cls = flow(lambda self, net, x: self.dt, __annotations__={"dt": float})
    assert adnn.Network(cls, dt=0.5).run(steps=2).x[-1] == pytest.approx(1.5)


def test_a_map_may_use_all_of_these_names_for_its_own_ends():
    class ByHand(adnn.Model):
        state = ("x",)
        initial = {"x": 1}
        dt: float = 0.1
        duration: float = 2
        events: float = 0

        def derivative(self, x):
            return self.events - x / self.duration

        def step(self, net, x):
            return x + self.dt * self.derivative(x)

        def observe(self, net, x):
            return {"equilibrium": x[0], "step_error": x[0]}

    runs = adnn.sweep(variant=ByHand, dt=[0.1, 0.2], duration=4, events=3)
    assert runs.lyapunov.values.ravel() == pytest.approx(np.log([0.975, 0.95]))
    assert adnn.summary_table(runs).equilibrium.tolist() == pytest.approx([12, 12])
    curve = adnn.plot.curve(runs, "equilibrium", x="dt", statistic="mean")
    assert curve.axes[0].get_ylabel() == "equilibrium"
    with pytest.raises(InputError, match=r"write class Forgot\(adnn\.Flow\)"):
        adnn.sweep(variant=type("Forgot", (ByHand,), {"step": None}))
    with pytest.raises(InputError, match="is a map, and has no time"):
        adnn.Network(ByHand).run(duration=3)


def test_figures_name_the_time_and_the_equilibrium():
    keys = {"duration": 100, "trajectories": True, "measures": "attractor"}
    runs = adnn.sweep(variant=VanDerPol, mu=[-1, -0.5, 1, 2], dt=0.02, **keys)
    figure = adnn.plot.series(runs, "x", at={"mu": 1, "time": slice(150, 160)})
    assert figure.axes[0].get_xlabel() == "time"
    assert figure.axes[0].lines[0].get_xdata()[[0, -1]].tolist() == [150, 160]
    legend = adnn.plot.curve(runs, "regime", x="mu").legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["equilibrium", "periodic"]
    legend = adnn.plot.basins(runs, x="mu").axes[0].get_legend()
    assert {text.get_text() for text in legend.get_texts()} == {"equilibrium", "period 1"}
    assert basins_table(runs.sel(mu=-1)).regime.item() == "equilibrium"


@pytest.mark.parametrize("speed", [0.001, 1, 1000])
def test_the_colours_of_exponents_do_not_depend_on_the_unit_of_time(speed):
    cls = flow(lambda self, net, x: -self.a * x)
    keys = {"dt": 0.01 / speed, "duration": 1000 / speed, "initial": {"x": [1, 2]}}
    runs = adnn.sweep(variant=cls, a=[0.5 * speed, 2 * speed], **keys)
    norm = adnn.plot.map(runs, "lyapunov").axes[0].collections[0].norm
    assert [norm.vmin / speed, norm.linthresh / speed] == pytest.approx([-2, 0.1], rel=1e-3)


@pytest.mark.slow
def test_the_workflow_writes_what_python_returns_and_reruns_for_another_step(tmp_path):
    keys = {
        "variant": f"{CLONE}/examples/flows/models.py:HindmarshRose",
        "current": [1, 2, 3.2],
        "duration": 800,
    }
    diagram = {"along": "current", "at": "spike", "observe": "interval"}
    figures = [{"name": "burst", "series": "x", "at": {"time": {"start": 900.5, "stop": 1000}}}]
    outputs = {"bifurcation": diagram, "trajectories": True, "figures": figures}
    folder = Folder(tmp_path, {"studies": {"bursts": keys | outputs}})
    folder.run()
    names = ["lyapunov", "regime", "period_time", "step_error", "spike_cv"]
    written, expected = folder.dataset("bursts"), adnn.sweep(**keys)
    for name in names:
        xr.testing.assert_equal(written[name].variable, expected[name].variable)
    intervals = adnn.bifurcation(along=diagram, **keys).interval
    np.testing.assert_array_equal(folder.dataset("bursts", "bifurcation").interval, intervals)
    report = (folder / "results/report.html").read_text()
    assert "a time of 800 measured after 800, in steps of 0.02" in report

    folder.config["studies"]["bursts"]["dt"] = 0.2
    folder.run()
    assert "too coarse for 3 runs" in json.loads(folder.dataset("bursts").remarks)[0]
    assert "would do" in (folder / "results/report.html").read_text()

"""The regime `quasiperiodic` reaches every table and figure of regimes."""

import pytest
from matplotlib.colors import to_hex

import adnn
from adnn.analysis.basins import basins_table
from adnn.figures import style
from adnn.measures.regimes import Regime, regime_names
from adnn.pipeline.report.explanations import FLOW_GLOSSARY, GLOSSARY
from adnn.pipeline.report.explorer import explorer

from support.drawn import classes, legend
from support.logistic import Logistic


@pytest.fixture(scope="module")
def runs():
    keys = {"r": [3.2, 3.9], "initial": {"x": [0.2, 0.3]}, "measures": ["attractor"]}
    runs = adnn.sweep(variant=Logistic, transient=200, steps=200, **keys)
    runs["regime"].loc[{"r": 3.9, "initial_x": 0.3}] = Regime.QUASIPERIODIC
    return runs


def test_each_regime_has_a_column_a_colour_and_an_explanation():
    names = {regime.name.lower() for regime in Regime}
    assert names == set(regime_names(of_flows=True)) == set(style.REGIME_COLOURS)
    assert len(set(map(to_hex, style.REGIME_COLOURS.values()))) == len(names)
    assert names <= {term for terms in GLOSSARY | FLOW_GLOSSARY for term in terms.split(", ")}


def test_tables_and_the_chart(runs):
    table = adnn.summary_table(runs)
    assert table.quasiperiodic.tolist() == [0, 0.5]
    assert [name for name in table if name in regime_names(True)][:2] == [
        "periodic",
        "quasiperiodic",
    ]
    assert basins_table(runs).regime.tolist() == ["periodic", "chaotic", "quasiperiodic"]
    assert "quasiperiodic" in explorer(runs, "study", {}, 10**6)["columns"]


@pytest.mark.parametrize(("value", "cycle"), [("regime", "periodic"), ("attractor", "period 2")])
def test_maps(runs, value, cycle):
    figure = adnn.plot.map(runs, value, x="r", y="initial_x")
    assert classes(figure.axes[0]).tolist() == [[cycle, "chaotic"], [cycle, "quasiperiodic"]]


def test_stacks_and_bars(runs):
    assert "quasiperiodic" in legend(adnn.plot.curve(runs, "regime", x="r"))
    stacks = adnn.plot.basins(runs, x="r").axes[0].get_legend()
    assert "quasiperiodic" in [text.get_text() for text in stacks.texts]
    bars = adnn.plot.basins(runs, at={"r": 3.9}).axes[0]
    assert "quasiperiodic" in [label.get_text() for label in bars.get_yticklabels()]


def test_with_patterns():
    runs = adnn.sweep("adachi", variant="adnn", transient=0, steps=20)
    runs["regime"].loc[{"stimulus": "p1"}] = Regime.QUASIPERIODIC
    assert adnn.recognition_table(runs).set_index("kind").quasiperiodic["stored"] == 0.25
    assert "quasiperiodic" in legend(adnn.plot.overview(runs))

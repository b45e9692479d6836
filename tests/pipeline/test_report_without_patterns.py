"""The report of studies without stored patterns, in a real browser."""

import re

import numpy as np
import pytest

import adnn
from adnn.measures.regimes import Regime
from adnn.pipeline.report import facts, html_tables

from support.browser import Page, chromium
from support.folder import Folder
from support.report_checks import assert_shows, assert_tables_match, numbers, read_csv, replayed

MODELS = """
import numpy as np
import adnn

class Henon(adnn.Model):
    state = ("x", "y")
    initial = {"x": 0.1, "y": 0.1}
    a: float = 1.4
    b: float = 0.3

    def step(self, net, x, y):
        return 1 - self.a * x**2 + y, self.b * x

    def observe(self, net, x, y):
        return {"size": (x * x).mean()}

class Coupled(adnn.Model):
    state = ("u",)
    initial = {"u": 0.3}
    kind: float = 0.1  # A name that only a study with patterns has a use for.

    def step(self, net, u):
        mapped = 3.9 * u * (1 - u)
        return ((1 - self.kind) * mapped + self.kind * mapped.mean(),)

class Lorenz(adnn.Flow):
    state = ("x", "y", "z")
    initial = {"x": {"normal": [0, 5]}, "y": 1, "z": 20}
    rho: float = 28

    def derivative(self, net, x, y, z):
        return 10 * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z

    def events(self, net, x, y, z):
        return {"turn": x[0]}

class Shaped(adnn.Model):
    state = ("u", "g", "w")
    shapes = {"g": (), "w": ("neurons", 2)}
    neurons = 3
    initial = {"u": 0.1, "g": 0.1, "w": 0.1}

    def step(self, net, u, g, w):
        return u / 2 + g, g / 2 + w.mean(), w / 2 + 1

def reach(orbit):
    return {"far": bool(orbit["x"].max() > 1.2), "last": float(orbit["x"][-1, 0])}

def span(orbit):
    x = orbit["x"].values
    lone = 1.0 if abs(x.mean() - 1.0895) < 1e-3 else np.nan  # at the fixed point of a = 0.2
    return {"level": x.mean(), "level_low": x.min(), "level_high": x.max(), "lone": lone}
"""
HENON = {"variant": "models.py:Henon", "transient": 600, "steps": 200}
STUDIES = {
    "plane": {
        **{"a": [0.2, 0.5, 1.0, 1.4, 2.0], "b": [0.1, 0.2, 0.3], "trials": 4, **HENON},
        **{"initial": {"x": {"uniform": [0, 0.5]}}, "measures": ["models.py:reach"]},
    },
    "basins": {
        **{"a": 1.0, "b": 0.48, "measures": ["attractor"], **HENON},
        "initial": {name: {"start": -1, "stop": 1, "num": 11} for name in "xy"},
    },
    "sampled": {"sample": {"number": 16, "ranges": {"a": [0.2, 1.4], "b": [0.1, 0.3]}}, **HENON},
    "sizes": {
        **{"variant": "models.py:Coupled", "neurons": [2, 5], "kind": [0.1, 0.2, 0.9]},
        **{"measures": ["transverse"], "transient": 100, "steps": 300},
    },
    "long": {"a": {"start": 0, "stop": 1.4, "num": 71}, "measures": ["models.py:span"], **HENON},
    "single": {**HENON, "exponents": 2},
    "flow": {
        **{"variant": "models.py:Lorenz", "rho": [0.5, 28, 160], "dt": 0.005, "trials": 3},
        **{"duration": 60, "transient_time": 60, "exponents": "all"},
        "measures": ["covariant_angle", "power_spectrum"],
    },
    "shaped": {"variant": "models.py:Shaped", "transient": 100, "steps": 50},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("plain"), {"studies": STUDIES})
    (folder / "models.py").write_text(MODELS)
    folder.run()
    return folder / "results"


@pytest.fixture(scope="module")
def page(results):
    with chromium() as driver:
        opened = Page(driver, results / "report.html")
        yield opened
        assert not opened.complaints()


@pytest.mark.slow
def test_nothing_speaks_of_patterns_or_cues(page):
    prose = page.script(
        """const page = document.querySelector("main").cloneNode(true);
        page.querySelectorAll("script, pre").forEach(code => code.remove());
        return page.textContent"""
    )
    assert not re.findall(r"(?i).{20}\b(?:cues?|ideal|stimul\w+|recogni\w+|patterns?)\b", prose)


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_tables_give_the_files_values_and_the_call_replays_the_cell(page, results, name):
    assert "summary.csv" in assert_tables_match(page, results, name)
    section = page.study(name)
    record = replayed(page, section, results)["record"]
    for axis, value in (part.split(" = ") for part in section.where().split(", ")):
        assert str(record[axis].item()) == value


@pytest.mark.slow
def test_the_chart_gives_observables_users_measures_and_the_period(page, results):
    section, summary = page.study("plane"), read_csv(results / "plane/summary.csv")
    assert '{"uniform": [0.0, 0.5]}' in section.texts(".fixed dd")[0]
    section.choose(a=1.0, b=0.3)
    readout, row = section.readout(), summary.query("a == '1.0' and b == '0.3'").iloc[0]
    assert (readout.pop("regime"), readout.pop("period")) == ("periodic", "4")
    assert {"size", "size_max", "far", "last", "unstable"} <= readout.keys()
    assert readout["far"].startswith("1 [0.51")
    for name, text in readout.items():
        assert_shows(text, row, name, digits=4)

    section.view("period")
    ticks = section.texts(".colorbar .tick text, .colorbar .cbaxis text")
    shown = [shade is not None and ticks[shade] for shade in section.traces()[0]["z"][-1]]
    assert shown == ["1", "2", "4", "none", False]  # The last runs diverge.


@pytest.mark.slow
def test_only_cells_with_runs_are_grey_and_the_rest_is_hatched(page):
    section, grey, white = page.study("plane"), (187, 187, 187), (255, 255, 255)
    section.view("lyapunov")
    section.choose(a=1.0, b=0.2)
    section.button("zoom-out").click()
    diverged, never_swept = (4, 1), (5.5, 1)  # The five values of a are at 0 to 4.
    page.until(lambda: len(section.colours_at(*never_swept)) > 1)
    assert white in section.colours_at(*never_swept)
    assert section.colours_at(*diverged) == {grey}
    section.point_at(*diverged)
    page.until(lambda: "a = 2.0" in section.where())
    assert section.readout()["diverged"].startswith("1 ")
    section.button("reset").click()


@pytest.mark.slow
def test_the_line_of_points_names_only_points_that_were_run(results):
    sample = adnn.open_results(results / "sampled/runs.nc")
    few = sample.isel(point=[0, 1, 2]).assign_coords(
        a=sample.a[:3].copy(data=[1.2, 0.4, 1.2]), b=sample.b[:3].copy(data=[0.1, 0.3, 0.2])
    )
    assert facts.described(few)["Points"] == "3, with (a, b) = (1.2, 0.1), (0.4, 0.3), (1.2, 0.2)"
    many = sample.assign_coords(
        a=sample.a.copy(data=[1.2, 0.4] * 8), b=sample.b.copy(data=[0.1, 0.3] * 8)
    )
    assert facts.described(many)["Points"] == "16, with a from 0.4 to 1.2; b from 0.1 to 0.3"


@pytest.mark.slow
def test_basins_open_as_a_map_of_attractors(page, results, tmp_path):
    section = page.study("basins")
    runs = adnn.open_results(results / "basins/runs.nc").squeeze("trial")
    runs = runs.transpose("initial_y", "initial_x", ...)
    cases = [runs.regime == Regime.DIVERGED, runs.attractor < 0, runs.period == 8]
    expected = np.select(cases, ["diverged", "unassigned", "period 8"], "chaotic")
    assert {"diverged", "period 8", "chaotic"} <= set(expected.flat)
    ticks = np.array(section.texts(".colorbar .cbaxis text"))
    np.testing.assert_array_equal(ticks[np.array(section.traces()[0]["z"])], expected)
    assert section.readout()["attractor"] in ticks
    assert read_csv(section.save("csv", tmp_path)).attractor.tolist() == expected.ravel().tolist()


@pytest.mark.slow
def test_the_workflow_numbers_chaos_and_gives_the_entropies(page, results):
    basins = read_csv(results / "basins/basins.csv")
    assert basins.query("attractor != '-1'").regime.tolist() == ["periodic", "chaotic"]
    expected = adnn.summary_table(adnn.open_results(results / "basins/runs.nc")).boundary_entropy
    written = read_csv(results / "basins/summary.csv").boundary_entropy
    assert float(written.item()) == pytest.approx(expected.item(), rel=1e-5)
    assert "boxes of 5 × 5" in page.script("return document.body.textContent")


@pytest.mark.slow
def test_values_that_differ_only_by_rounding_are_drawn_level(page):
    section = page.study("sizes")
    section.view(x="neurons")
    (exponent,) = set(section.traces()[0]["y"])
    low, high = section.ranges()[1]
    assert low + 0.01 < exponent < high - 0.01


@pytest.mark.slow
def test_a_sample_is_drawn_as_dots_that_can_be_chosen(page, results):
    section, runs = page.study("sampled"), adnn.open_results(results / "sampled/runs.nc")
    (dots,) = section.traces()
    assert [dots["x"], dots["y"]] == [runs.a.values.tolist(), runs.b.values.tolist()]
    section.pick(dots["x"][9], dots["y"][9])
    assert section.where().startswith(f"point = 9, a = {dots['x'][9]}")
    exponent = runs.lyapunov.sel(point=9).item()
    assert float(section.readout()["lyapunov"]) == pytest.approx(exponent, rel=1e-5)


@pytest.mark.slow
def test_it_says_when_a_synchronous_orbit_is_unstable(page):
    # The map's exponent is about 0.49, so synchrony needs a coupling above 1 - exp(-0.49) = 0.39.
    (remark,) = [text for text in page.study("sizes").texts(".caveat") if "synchronous" in text]
    assert "in 4 of its 6 records" in remark
    assert not any("synchronous" in text for text in page.study("plane").texts(".caveat"))


@pytest.mark.slow
def test_a_model_is_described_by_its_variables(page):
    (flow,), (shaped,) = (page.study(name).texts(".fixed dd") for name in ("flow", "shaped"))
    assert "State variables: x, y, z." in flow and "neuron" not in flow
    assert "u, g (one number), w (shape: neurons × 2)." in shaped and "neurons = 3" in shaped


@pytest.mark.slow
def test_a_flow_has_its_regimes_units_and_terms(page):
    section = page.study("flow")
    section.view("lyapunov")
    assert section.texts(".ytitle") == ["lyapunov (per unit of time)"]
    readouts = []
    for rho in (0.5, 28.0, 160.0):
        section.choose(rho=rho)
        readouts.append(section.readout())
    assert [one["regime"] for one in readouts] == ["equilibrium", "chaotic", "periodic"]
    assert readouts[1]["period_time"] == "not defined"
    cycle = {name: numbers(readouts[2][name])[0] for name in ("period_time", "turn_interval")}
    assert cycle["period_time"] == pytest.approx(1.153, abs=0.001) and cycle["turn_interval"] > 0

    section.view("regime")
    assert section.texts(".cartesianlayer .ytick text")[:2] == ["equilibrium", "periodic"]
    explained = {term for terms in page.texts("#glossary dt") for term in terms.split(", ")}
    assert {"covariant_angle_min", "dimension", "power", "transverse", "event"} <= explained


@pytest.mark.slow
def test_further_exponents_are_given_and_means_have_bands(page, results):
    ((_, henon),) = page.study("single").table("summary.csv")
    assert float(henon["lyapunov"]) + float(henon["lyapunov_2"]) == pytest.approx(np.log(0.3), 1e-3)

    section, summary = page.study("flow"), read_csv(results / "flow/summary.csv")
    section.view("lyapunov_3")
    section.choose(rho=28.0)
    readout = section.readout()
    assert [name for name in readout if "lyapunov" in name] == [
        *("lyapunov", "lyapunov_2", "lyapunov_3", "lyapunov_minus_inf")
    ]
    assert len(numbers(readout["lyapunov_3"])) == 3
    assert_shows(readout["lyapunov_3"], summary.iloc[1], "lyapunov_3", digits=4)
    (band,) = section.bands()
    outline = [*summary.lyapunov_3_low, *summary.lyapunov_3_high[::-1]]
    np.testing.assert_allclose(band["y"][:-1], np.float64(outline), rtol=1e-6)

    section.view("period_time")  # Only the last cell has one, so the band leaves the others bare.
    assert set(section.bands()[0]["x"]) == {160, None}


@pytest.mark.slow
def test_a_users_measures_are_not_taken_for_the_ends_of_an_interval(page):
    section = page.study("long")
    section.view("level")
    section.choose(a=1.4)
    for shown in (section.readout(), section.table("summary.csv")[-1][1]):
        (low,), (level,), (high,) = (numbers(shown[f"level{end}"]) for end in ("_low", "", "_high"))
        assert low < -1 < level < 1 < high
    assert not any(section.bands()[0]["y"])


@pytest.mark.slow
def test_a_lone_value_in_a_long_curve_can_be_seen(page):
    section = page.study("long")
    section.view("lone")
    section.choose(a=1.4)  # The ring lies elsewhere.
    assert (0x00, 0x72, 0xB2) in section.colours_at(0.2, 1)


def test_a_users_parameters_are_not_taken_for_the_ends_of_an_interval(tmp_path):
    path = tmp_path / "summary.csv"
    path.write_text("drive_low,drive_high,drive,drive_runs\n1,2,1.5,4\n")
    (row,) = html_tables.table(path, ["drive_low", "drive_high"])["rows"]
    assert (row["cells"][0]["text"], row["cells"][0]["interval"]) == ("1.5", "")


def test_a_table_leaves_out_regimes_that_never_occur_and_says_so(tmp_path):
    path = tmp_path / "summary.csv"
    path.write_text(
        "a,runs,periodic,chaotic,size,size_runs,last,last_runs,last_low\n1,2,1.0,0.0,0.0,2,5,1,4\n"
    )
    shown = html_tables.table(path, ["a"])
    assert shown["columns"] == ["runs", "periodic", "size", "last", "last_runs", "last_low"]
    assert shown["notes"] == ["Left out where 0 in every row: chaotic."]


def test_a_table_gives_enough_digits_for_a_narrow_interval(tmp_path):
    path = tmp_path / "summary.csv"
    path.write_text("a,size,size_low,size_high\n1,-14.57213,-14.57391,-14.57035\n")
    (cell,) = html_tables.table(path, ["a"])["rows"][0]["cells"]
    assert (cell["text"], cell["interval"]) == ("-14.5721", "[-14.574, -14.57]")


def test_a_table_that_the_page_does_not_know_is_shown_by_its_form(tmp_path):
    path = tmp_path / "first_order.csv"
    path.write_text("outcome,factor,index,index_low,index_high\nsize,a,0.123456,0.1,0.2\n")
    shown = html_tables.table(path)
    (row,) = shown["rows"]
    assert (shown["title"], row["labels"]) == ("First order", {"outcome": "size", "factor": "a"})
    assert [(cell["text"], cell["interval"]) for cell in row["cells"]] == [("0.1235", "[0.1, 0.2]")]

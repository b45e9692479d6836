"""The report in a real browser, against the CSV files beside it.

The tests named `default` read the results of the default config, which take minutes to build. They
run where ADNN_DEFAULT_RESULTS names that folder, as it does in CI.
"""

import csv
import json
import os
import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from selenium.webdriver import Keys

import adnn
from adnn.pipeline.report import explorer
from adnn.pipeline.settings import load_settings

from support.browser import Page, chromium
from support.folder import Folder
from support.report_checks import (
    assert_chart_matches,
    assert_readout,
    assert_shows,
    assert_tables_match,
    read_csv,
    replayed,
)

pytestmark = pytest.mark.slow

MODEL = '''
import adnn

class Leaky(adnn.models.AdNN):
    """Its source stays text: </pre><script>document.title = "ran"</script>"""

    label = "<i>Leaky</i> & co"
    leak: float = 0.1

    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta - self.leak * x, xi
'''
NAMES = ["<b>x", "=1+1", 'it\'s "q"', "字"]
QUICK = {"transient": 200, "steps": 100}
STUDIES = {
    "cube": {
        **{"stored": "adachi", "stimuli": ["p4", "random"], "variant": "ideal-m-adnn"},
        **{"k_r": [0.90002, 0.5, 0.90001], "a": {"start": 0, "stop": 6, "num": 31}},
        **{"noise": [0, 0.2], "trials": 3, **QUICK},
        "figures": [{"name": "cut", "curve": "lyapunov", "x": "a", "at": {"k_r": 0.5}}],
    },
    "cues": {
        **{"stored": "stored", "cues": {name: f"cues/{name}.txt" for name in NAMES}},
        **{"variant": ["gated-adnn", "models.py:Leaky"], "noise": [0, 0.1, 0.4], "trials": 3},
        **{"tolerance": [0.3], **QUICK},
    },
    "schedule": {
        **{"stored": "adachi", "stimuli": ["p4", "rest"], "variant": "gated-adnn", "trials": 2},
        "schedule": [{"cue": "p4", "steps": 200}, {"cue": "p4", "steps": 200, "noise": 0.15}],
        **{"trajectories": True, "transient": 10, "steps": 12},
    },
}
needs_default = pytest.mark.skipif(
    "ADNN_DEFAULT_RESULTS" not in os.environ, reason="ADNN_DEFAULT_RESULTS is not set"
)


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("report"), {"paper": False, "studies": STUDIES})
    (folder / "models.py").write_text(MODEL)
    rng = np.random.default_rng(0)
    for part in ("stored", "cues"):
        (folder / part).mkdir()
    for name in NAMES:
        pixels = rng.integers(0, 2, (10, 10))
        np.savetxt(folder / f"stored/{name}.txt", pixels, "%d")
        np.savetxt(folder / f"cues/{name}.txt", pixels ^ np.eye(10, dtype=int), "%d")
    folder.run()
    return folder / "results"


@pytest.fixture
def page(driver, results):
    opened = Page(driver, results / "report.html")
    yield opened
    assert not opened.complaints()


def assert_self_contained(page):
    assert page.script("return performance.getEntriesByType('resource').length") == 0
    assert page.script("return [...document.images].every(image => image.naturalWidth > 0)")
    assert page.script(
        "return [...document.links].every(a => document.getElementById(a.hash.slice(1)))"
    )


def assert_fits_a_phone(page):
    page.resize(390, 800)
    page.script("document.querySelectorAll('main details').forEach(one => one.open = true)")
    page.until(lambda: page.script("return document.documentElement.scrollWidth") <= 390)
    edges = "[...document.images].map(image => image.getBoundingClientRect().right)"
    assert page.script(f"return Math.max(...{edges})") <= 390
    table = page.one("[data-file='recognition.csv'] .scroll")
    left = "return arguments[0].querySelector('tbody th').getBoundingClientRect().left"
    before = page.script(left, table)
    assert page.script("arguments[0].scrollLeft = 300; return arguments[0].scrollLeft", table) > 0
    assert page.script(left, table) == before
    page.script("scrollTo(0, document.body.scrollHeight)")
    page.one("nav summary").click()
    page.one("nav a[href='#study-1']").click()
    assert (
        0
        < page.script("return document.getElementById('study-1').getBoundingClientRect().top")
        < 99
    )


def assert_film_plays(page, selector, folder):
    film = json.loads((folder / "frames.json").read_text())
    panel = film["panels"][0]
    assert page.texts(f"{selector} .panel b") == [one["title"] for one in film["panels"]]
    page.until(lambda: page.texts(f"{selector} .step")[0] != str(panel["first_step"]))
    page.one(f"{selector} button").click()
    assert page.texts(f"{selector} button") == ["Play"]
    step = page.texts(f"{selector} .step")[0]
    wait = "setTimeout(arguments[1], 2 * arguments[0])"
    page.driver.execute_async_script(wait, film["milliseconds"])
    assert page.texts(f"{selector} .step")[0] == step
    pixels = """const {width, height} = arguments[0];
        const {data} = arguments[0].getContext("2d").getImageData(0, 0, width, height);
        return data.filter((_, i) => i % 4 == 0).map(red => red / 255).join("")"""
    frame = panel["frames"][int(step) - panel["first_step"]]
    for part, bits in {"output": frame, "cue": panel["cue"], "target": panel["target"]}.items():
        assert page.script(pixels, page.one(f"{selector} canvas.{part}")) == bits


@pytest.mark.parametrize(("required", "outcome"), [("", pytest.skip), ("1", pytest.fail)])
def test_a_missing_browser_skips_unless_it_is_required(monkeypatch, tmp_path, required, outcome):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ADNN_REQUIRE_BROWSER", required)
    with pytest.raises(BaseException, match="chromium-driver") as raised, chromium():
        pass
    assert raised.type is outcome.Exception


def test_the_page_asks_nothing_of_the_network(page):
    assert_self_contained(page)
    assert not page.all("#paper")


@pytest.mark.parametrize("name", STUDIES)
def test_charts_and_tables_give_the_files_values(page, results, name):
    assert_chart_matches(page, results, name)
    expected = {
        "cube": {"best.csv", "retrievals.csv"},
        "cues": {"recognition.csv", "answers.csv", "confusion.csv", "retrievals.csv"},
        "schedule": {"recognition.csv", "switching.csv", "retrievals.csv"},
    }
    assert assert_tables_match(page, results, name) == expected[name]


def test_pointing_at_a_map_gives_the_cell_and_a_call_that_replays_it(page, results):
    section, rates = page.study("cube"), read_csv(results / "cube/recognition.csv")
    section.view("periodic")
    section.choose(noise=0.2, kind="stored")
    plane = rates.query("noise == '0.2' and kind == 'stored'")
    values = plane[["k_r", "a", "periodic"]].astype(float).pivot(index="k_r", columns="a")
    (drawn,) = section.traces()
    assert drawn["z"] == values.to_numpy().tolist()
    assert section.texts(".cartesianlayer .ytick text") == ["0.5", "0.90001", "0.90002"]

    section.point_at(3, drawn["y"][2])
    page.until(lambda: "k_r = 0.90002" in section.where())
    assert_readout(section, plane.query("a == '3.0' and k_r == '0.90002'").iloc[0])
    section.pick(3, drawn["y"][2])
    assert section.menu("cell", "a").first_selected_option.text == "3.0"

    names = replayed(page, section, results)
    record = names["record"]
    assert (record.a, record.k_r, record.noise, record.stimulus) == (3, 0.90002, 0.2, "p4")
    assert names["orbit"].sizes["time"] == QUICK["steps"]


def test_curves_show_each_variant_beside_the_baselines(page, results):
    section, rates = page.study("cues"), read_csv(results / "cues/recognition.csv")
    section.choose(kind="cue", variant="Leaky")
    leaky = rates.query("kind == 'cue' and variant == 'Leaky'")
    gated = rates.query("kind == 'cue' and variant == 'gated-adnn'")
    expected = [gated.ideal, leaky.ideal, leaky.nearest_rule, leaky.hopfield]
    np.testing.assert_allclose([one["y"] for one in section.traces()], np.float64(expected), 1e-6)

    names = replayed(page, section, results)
    assert names["record"].variant == "Leaky" and "xi" in names["orbit"]

    section.view("chaotic", x="kind", y="variant")
    assert np.shape(section.traces()[0]["z"]) == (2, 4)


def test_a_baselines_marker_gives_that_baselines_rate_and_interval(page, results):
    section, rates = page.study("cues"), read_csv(results / "cues/recognition.csv")
    section.choose(kind="stored")
    row = rates.query("kind == 'stored' and noise == '0.4'").iloc[0]
    assert 0.05 < float(row.hopfield) < 0.95, "the marker must stand apart from the others"
    section.point_at(0.4, float(row.hopfield))
    page.until(lambda: section.texts(".hovertext"))
    label, _, reading = section.texts(".hovertext")[0].partition(": ")
    assert [label, reading] == section.texts(".readout .shown") and label == "hopfield"
    assert_shows(reading, row, "hopfield", digits=4)


def zoomed_map(page):
    """The study `cube`, in a view that differs from the opening one in every way."""
    section = page.study("cube")
    section.view("chaotic")
    section.choose(noise=0.2, kind="untrained")
    section.drag((0.9, 0.6), (3.1, 2.4))
    section.pick(1.4, 1)
    return section


def test_the_address_gives_back_the_variable_slice_zoom_and_cell(page):
    def view():
        section = page.study("cube")
        return section.traces(), section.ranges(), section.call(), section.texts(".shown")

    opening = view()
    zoomed_map(page)
    shared = view()
    assert all(one != other for one, other in zip(opening, shared, strict=True))
    address = page.driver.current_url
    page.load(address)
    assert view() == shared
    assert (
        0 < page.script("return arguments[0].getBoundingClientRect().top", page.one(".chart")) < 500
    )

    # Pasted into a page that is already open, and with parts that this study does not have.
    page.driver.get(address.partition("?")[0] + "?study=cube&show=gone&x=gone&at.a=99&zoom=1_2")
    page.until(lambda: view() == opening)


def test_the_view_is_saved_as_an_image_and_as_the_numbers_in_sight(page, results, tmp_path):
    section = zoomed_map(page)
    with Image.open(section.save("image", tmp_path)) as image:
        assert image.size == (2240, 1260)
        colours = {colour[:3] for count, colour in image.getcolors(2**24) if count > 10**5}
    assert (68, 1, 84) in colours  # a share of 0
    saved = pd.read_csv(section.save("csv", tmp_path))
    rates = pd.read_csv(results / "cube/recognition.csv")
    rates = rates.query("noise == 0.2 and kind == 'untrained' and 1 <= a <= 3 and k_r > 0.9")
    columns = ["k_r", "a", "kind", "runs", "chaotic", "ideal", "ideal_low", "lyapunov"]
    expected = rates.sort_values(["k_r", "a"], ignore_index=True)[columns]
    pd.testing.assert_frame_equal(saved[columns], expected, check_dtype=False, rtol=1e-6)


def test_a_double_click_resets_the_zoom_and_keeps_the_cell(page):
    whole = page.study("cube").ranges()
    section = zoomed_map(page)
    call = section.call()
    section.double_click(2.6, 2)
    page.until(lambda: section.ranges() == whole)
    assert section.call() == call
    section.pick(5, 0)
    assert "'a': 5.0" in section.call()


def test_the_keyboard_zooms_about_the_chosen_cell_and_a_hint_says_how(page):
    section = page.study("cube")
    assert all(word in section.texts(".hint")[0] for word in ("buttons", "drag", "double-click"))
    whole = section.ranges()
    section.choose(a=1.0)
    for name, across in (
        ("zoom-in", [-0.55, 2.55]),
        ("zoom-out", [-2.1, 4.1]),
        ("reset", whole[0]),
    ):
        section.button(name).send_keys(Keys.ENTER)
        assert section.ranges()[0] == pytest.approx(across)


def test_a_finger_chooses_a_cell_zooms_and_enlarges_a_figure(page):
    with page.on_a_touch_screen():
        page.load(page.driver.current_url)
        section = page.study("cube")
        page.tap(section.chart, section.offset(4, 0))
        page.until(lambda: "'a': 4.0" in section.call())
        page.tap(section.button("zoom-in"))
        page.until(lambda: section.ranges()[0] == pytest.approx([2.45, 5.55]))

        image = page.one("figure img")
        page.tap(image)
        # Figures are drawn at 150 dpi, so at this scale 8-point text is over 11 px tall.
        page.until(lambda: image.size["width"] > 0.69 * image.get_property("naturalWidth"))
        assert page.script("return document.documentElement.scrollWidth") <= 390
        page.tap(page.one(".picture"))
        page.until(lambda: image.size["width"] < 390)


def test_the_copied_keys_make_the_same_study(page, results, tmp_path):
    original = Folder(results.parent)
    for name in STUDIES:
        (tmp_path / f"{name}.yaml").write_text(page.copied(f"{page.study(name).selector} .keys"))
    with chdir(original.path):
        given = load_settings([Path("config.yaml")], {}).studies
        pasted = load_settings([tmp_path / f"{name}.yaml" for name in STUDIES], {}).studies
    for name, study in given.items():
        assert (pasted[name].digest, pasted[name].figures) == (study.digest, study.figures)

    fresh = Folder(tmp_path / "fresh")
    (tmp_path / "cube.yaml").rename(fresh / "config.yaml")
    fresh.run("results/cube/recognition.csv", "results/cube/figures/cut.png")
    assert read_csv(fresh / "results/cube/recognition.csv").equals(
        read_csv(results / "cube/recognition.csv")
    )


def test_the_page_shows_plotlys_licence(page):
    page.one("footer summary").click()
    notice = page.one("footer pre").text
    assert re.search(r"plotly.js v[\d.]+\s+\* Copyright .* Plotly, Inc", notice)
    assert "Licensed under the MIT license" in notice and len(notice) < 10_000


def test_a_cell_gives_the_period_of_its_run(page, results):
    section, runs = page.study("cube"), adnn.open_results(results / "cube/runs.nc")
    periods = runs.period.sel(noise=0, stimulus="p4", trial=0, k_r=0.5).to_series()
    section.view("period")
    section.choose(k_r=0.5, a=periods.idxmax())
    assert section.texts(".readout .shown") == ["period", str(periods.max())] and periods.max() > 1


def test_the_best_points_explain_their_rows(page):
    section = page.study("cube")
    rows = section.table("best.csv")
    for labels, cells in rows:
        is_one_run = labels["noise"] == "0.0" and labels["kind"] == "stored"
        assert ("no fresh trials" in cells["note"]) == is_one_run
        assert int(cells["runs"]) > 0 and cells["ideal"] and cells["held_out_worst"]
    (legend,) = section.texts("[data-file='best.csv'] .legend")
    assert [column for column in rows[0][1] if column not in legend] == ["note"]


def test_each_part_says_what_was_run(page, results):
    facts = " ".join(page.study("cube").texts(".facts"))
    runs = adnn.open_results(results / "cube/runs.nc")
    for stated in ("adachi", "seed 0", "global_neuron = 99", runs.commit, runs.adnn_version):
        assert stated in facts
    assert "nearest-pattern rule" in page.study("cues").texts("figure .caveat")[0]
    assert not page.study("cube").texts("figure .caveat")
    segments = [labels for labels, _ in page.study("schedule").table("switching.csv")]
    assert [labels["noise"] for labels in segments] == ["0.0", "0.15", ""]
    assert {"ideal", "hit, retrieval"} <= set(page.texts("#glossary dt"))


def test_wherever_the_nearest_pattern_rule_is_shown_it_is_said_to_reject(page):
    section = page.study("cues")
    tables = ("recognition.csv", "answers.csv")
    for part in (".explorer .notes", *(f"[data-file='{file}']" for file in tables)):
        assert "beyond a tolerance" in section.texts(part)[0]
    assert "beyond a tolerance" not in section.texts("[data-file='retrievals.csv']")[0]


def test_names_stay_text(page):
    section = page.study("cues")
    assert {labels["truth"] for labels, _ in section.table("confusion.csv")} == {*NAMES, "(none)"}
    assert "<i>Leaky</i> & co" in section.texts(".fixed dt")
    assert any("<script>" in text for text in section.texts("pre"))
    assert page.driver.title == "adnn report" and not page.all("main i, main td b, main th b")
    (saved,) = csv.reader([page.script("return arguments[0].map(csvText).join()", NAMES)])
    assert saved == [name.replace("=", "'=") for name in NAMES]


def test_the_animation_is_labelled_and_pauses(page, results):
    assert_film_plays(page, "#study-3 .film", results / "schedule/figures")


def test_on_a_phone(page):
    assert_fits_a_phone(page)


def test_in_print_tables_fit_the_sheet_and_nothing_refers_to_a_chart(page):
    assert "the chart gives" in page.texts("#study-1 [data-file='recognition.csv']")[0]
    with page.printed():
        assert page.one("#study-2 [data-file='recognition.csv'] table").is_displayed()
        assert page.script("return document.documentElement.scrollWidth") <= 680
        printed = page.script("return document.body.innerText")
    assert "too many to list" in printed
    assert not re.findall(r"(?i)\b(?:charts?|click|tap|copy|contents)\b", printed)


def test_a_large_grid_is_thinned_to_its_budget_and_says_so(results, monkeypatch):
    runs = adnn.open_results(results / "cube/runs.nc")
    whole = explorer.explorer(runs, "cube", {}, budget=10**6)
    assert whole["thinned"] is None
    budget = len(json.dumps([whole["axes"], whole["columns"]])) * 4 // 5
    small = explorer.explorer(runs, "cube", {}, budget)
    assert small["thinned"] and len(json.dumps([small["axes"], small["columns"]])) <= budget
    monkeypatch.setattr(explorer, "MOST_CELLS", 100)
    notice = explorer.explorer(runs, "cube", {}, 10**6)["thinned"]
    assert "8 of the 31 values of a. results/cube/recognition.csv has them all" in notice


@pytest.fixture(scope="module")
def default_results():
    return Path(os.environ["ADNN_DEFAULT_RESULTS"])


@needs_default
def test_the_default_report(driver, default_results):
    path = default_results / "report.html"
    assert path.stat().st_size < 11e6
    page = Page(driver, path)
    assert_self_contained(page)
    for heading in page.texts(".study h2"):
        name = heading.removeprefix("Study: ")
        assert_chart_matches(page, default_results, name)
        assert assert_tables_match(page, default_results, name)
    assert not page.all(".thinned") and len(page.all("figure img")) == len(
        page.all("figure:not(.film)")
    )

    plane = page.study("plane")
    plane.view("period")
    plane.choose(kind="stored")
    plane.drag((4, 14), (7, 18))
    plane.pick(5.3, 16.8)
    assert plane.texts(".readout .shown") == ["period", "16"]

    claims = read_csv(default_results / "paper/claims.csv")
    failing = claims.query("verdict == 'fails'").claim.tolist()
    assert page.texts("#summary .claims a")[: len(failing)] == failing
    for claim in claims.itertuples():
        card = f"[id='claim-{claim.id}']"
        assert page.texts(f"{card} .verdict") == [claim.verdict]
        assert "; ".join(page.texts(f"{card} .measured div")) == claim.measured
        assert page.one(f"{card} .evidence").get_attribute("hash") == f"#paper-{claim.figure}"
        for dataset in page.texts(f"{card} .dataset")[0].split("; "):
            assert (default_results / "paper" / dataset).exists()
    page.load(f"{path.resolve().as_uri()}#claim-p4-period")
    assert page.one("#claim-p4-period .measured").is_displayed()
    assert not page.one("#claim-p4-hits .measured").is_displayed()
    page.one("#summary a[href='#claim-noise-fading']").click()
    page.until(page.one("#claim-noise-fading .measured").is_displayed)
    assert page.texts("#paper-fig12 figcaption b") == ["Figure 12."]
    assert_film_plays(page, "#animation", default_results / "paper/figures")
    assert not page.complaints()
    assert_fits_a_phone(page)

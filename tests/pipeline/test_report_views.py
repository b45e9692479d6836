"""Choosing a view of the report's chart, keeping it, and reading it on a small screen."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor

from adnn.pipeline.report import explorer
from adnn.pipeline.report.page import write_report
from adnn.pipeline.settings import load_settings

from support.browser import Page, chromium
from support.folder import Folder
from support.report_checks import assert_tables_match, read_csv

pytestmark = pytest.mark.slow

MODELS = """
import adnn

class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": {"uniform": [0.1, 0.9]}}
    r: float = 3.5
    a_first_parameter_with_a_long_name: float = 0
    a_second_parameter_with_a_long_name: float = 0

    def step(self, net, x):
        leak = self.a_first_parameter_with_a_long_name * self.a_second_parameter_with_a_long_name
        return (self.r * x * (1 - x) - leak * x,)
"""
QUICK = {"transient": 100, "steps": 100}
LOGISTIC = {"variant": "models.py:Logistic", **QUICK}
LONG_NAMES = [f"a_{which}_parameter_with_a_long_name" for which in ("first", "second")]
STUDIES = {
    "noise": {
        **{"stored": "adachi", "stimuli": ["p4"], "variant": ["adnn", "gated-adnn"]},
        **{"noise": [0, 0.1, 0.4], "trials": 2, **QUICK},
    },
    "curve": {"r": {"start": 2.8, "stop": 4, "step": 0.001}, **LOGISTIC},
    "map": {"r": {"start": 3, "stop": 4, "num": 11}, LONG_NAMES[0]: [0, 1, 2], **LOGISTIC},
    "search": {
        "search": {
            "ranges": {"r": [3.3, 4], **{name: [0, 0.01] for name in LONG_NAMES}},
            **{"maximise": "chaotic", "budget": 24, "fresh_trials": 4},
        },
        **{"trials": 2, **LOGISTIC},
    },
}
ADNN, GATED = "#0072b2", "#d55e00"  # the colours of their curves


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("views"), {"studies": STUDIES})
    (folder / "models.py").write_text(MODELS)
    folder.run()
    return folder / "results"


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def page(driver, results):
    opened = Page(driver, results / "report.html")
    yield opened
    assert not opened.complaints()


def saved_pixels(section, folder):
    folder.mkdir(exist_ok=True)
    with Image.open(section.save("image", folder)) as image:
        return np.asarray(image.convert("RGB"))


def where_coloured(pixels, colour):
    """The rows and the columns of the pixels of that colour."""
    return np.nonzero((pixels == ImageColor.getrgb(colour)).all(axis=-1))


def legend_in(pixels):
    """The top of the legend, which begins with the rightmost mark of the first curve."""
    rows, columns = where_coloured(pixels, ADNN)
    top, right = rows[columns.argmax()], columns.max()
    return pixels[top - 20 : top + 160, right - 60 :]


def test_no_heading_however_long_touches_the_saved_legend(page, tmp_path):
    section = page.study("noise")
    short = saved_pixels(section, tmp_path / "short")
    page.script("Explorer.prototype.where = () => 'a_parameter = 0.123456, '.repeat(40)")
    long = saved_pixels(section, tmp_path / "long")
    assert len(long) > len(short) and (legend_in(short) < 100).all(axis=-1).any()
    np.testing.assert_array_equal(legend_in(long), legend_in(short))


def test_the_saved_image_grows_until_a_long_legend_fits(page, tmp_path):
    lengthen = """const usual = seriesOf;
        seriesOf = (view) => usual(view).map((one) => ({...one, label: one.label.repeat(50)}))"""
    page.script(lengthen)
    section = page.study("noise")
    section.view("chaotic")
    pixels = saved_pixels(section, tmp_path)
    (_, plot_and_legend), (rows, columns) = (where_coloured(pixels, c) for c in (ADNN, GATED))
    assert columns.max() == pytest.approx(plot_and_legend.max(), abs=2)  # Both have their entry.
    assert len(pixels) > 1260 and rows[columns.argmax()] < len(pixels)
    assert (pixels[:, -4:] == 255).all()  # No label is cut off.


def test_hidden_curves_stay_hidden_in_the_image_the_numbers_and_the_link(page, tmp_path):
    section = page.study("noise")
    section.hide("adnn")
    section.hide("hopfield")
    left = ["gated-adnn", "nearest_rule (at adnn)"]
    section.choose(noise=0.1)
    assert section.curves_in_sight() == left

    pixels = saved_pixels(section, tmp_path)
    assert len(where_coloured(pixels, GATED)[0]) and not len(where_coloured(pixels, ADNN)[0])
    saved = read_csv(section.save("csv", tmp_path))
    assert saved.variant.tolist() == ["gated-adnn"] * 3
    assert "nearest_rule" in saved and not {"hopfield", "hopfield_low"} & set(saved)

    page.load(page.driver.current_url)
    section = page.study("noise")
    assert section.curves_in_sight() == left
    section.view("hopfield", x="variant")
    assert section.curves_in_sight() == ["hopfield"]  # Alone, it has no legend to bring it back.


@pytest.mark.parametrize("place", ["study-1-chart", "study-3-tables", "glossary"])
def test_every_charts_view_outlasts_a_link_and_a_reload(page, place):
    page.study("noise").view("chaotic")
    page.study("map").view("period")
    page.one(f"nav a[href='#{place}']").click()
    page.until(lambda: f"#{place}?" in page.driver.current_url)
    page.reload()
    shown = [page.study(name).texts("dt.shown")[0] for name in ("noise", "curve", "map")]
    assert shown == ["chaotic", "lyapunov", "period"]
    assert page.is_in_view(page.one(f"#{place} > :is(h2, h3), h3#{place}"))


def test_after_a_drag_the_buttons_zoom_on_the_same_place(page):
    section = page.study("curve")
    section.choose(r=3.9)
    section.drag((3.0, -0.2), (3.4, -1))
    dragged = np.array(section.ranges())
    section.button("zoom-in").click()
    zoomed = np.array(section.ranges())
    np.testing.assert_allclose(zoomed.mean(axis=1), dragged.mean(axis=1))
    np.testing.assert_allclose(np.diff(zoomed), np.diff(dragged) / 2)


def test_a_long_curve_is_saved_whole(page, results, tmp_path):
    section = page.study("curve")
    saved = pd.read_csv(section.save("csv", tmp_path))
    summary = pd.read_csv(results / "curve/summary.csv")
    assert len(saved) == 1201 and not section.texts(".thinned")
    np.testing.assert_allclose(saved[["r", "lyapunov"]], summary[["r", "lyapunov"]], rtol=1e-6)


def test_a_thinned_chart_says_so_where_it_is_saved(driver, results, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_CELLS", 700)
    with chdir(results.parent):
        study = load_settings([Path("config.yaml")], {}).studies["curve"]
        write_report(results, {"curve": study}, STUDIES, None, tmp_path / "report.html")
    page = Page(driver, tmp_path / "report.html")
    section = page.study("curve")
    (notice,) = section.texts(".controls:has([name='csv']) + .thinned")
    assert "601 of the 1,201 values of r" in notice and "results/curve/summary.csv" in notice
    assert section.save("csv", tmp_path).name == "curve-lyapunov-thinned.csv"


def test_a_search_opens_with_its_fresh_score_and_names_ties(page, results):
    section = page.study("search")
    best, tried = (pd.read_csv(results / f"search/{name}.csv") for name in ("best", "search"))
    equal = (tried.score == 1).sum()
    assert equal > len(best), "all winners must tie"
    assert best["rank"].tolist() == [1] * len(best)

    (opening,) = section.texts("h2 + .winners p")
    assert opening.startswith(
        f"On fresh trials, the first winner has chaotic = {best.held_out_worst[0]:g} "
    )
    assert f"as did {equal - 1} other points of the 24 tried" in opening
    ranks = section.texts(".winners td:nth-child(4)")
    assert ranks == [f"1, tied with {equal - 1} other points"] * len(best)

    assert section.texts(".ytitle") == ["score on fresh trials"]
    assert section.traces()[0]["y"] == best.held_out_worst.tolist()
    labels, cells = section.table("best.csv")[0]
    assert "rank" not in labels | cells
    assert section.texts("[data-file='best.csv'] thead th")[1] == "held_out_worst"
    assert "best.csv" in assert_tables_match(page, results, "search")


@pytest.mark.parametrize("width", [1024, 390])
def test_pinned_labels_leave_most_of_a_table_to_its_numbers(page, width):
    page.resize(width, 800)
    shares = page.script(
        """document.querySelectorAll(".table").forEach((table) => (table.open = true));
        return [...document.querySelectorAll(".table .scroll")].map(
            (table) => table.querySelector("tbody th").offsetWidth / table.offsetWidth)"""
    )
    assert 0.3 < max(shares) < 0.5


def test_on_a_phone_a_tapped_cells_readout_comes_into_view(page):
    with page.on_a_touch_screen():
        page.load(page.driver.current_url)
        section = page.study("map")
        section.view("diverged")  # It is listed far down.
        page.script("addEventListener('click', (event) => (window.wasClicked ||= event.isTrusted))")
        page.tap(section.chart, section.offset(3.2, 1), scrolled_to="end")
        page.until(lambda: "'r': 3.2" in section.call())
        for part in (".where", "dd.shown", ".chart"):
            assert page.is_in_view(page.one(f"{section.selector} {part}"))
        page.driver.execute_async_script("setTimeout(arguments[0], 400)")
        assert not page.script("return window.wasClicked")  # A button may be under the finger now.

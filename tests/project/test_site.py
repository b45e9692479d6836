"""The built manual, read from disk in a browser that reaches no network."""

import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from support import CLONE
from support.browser import chromium

pytestmark = pytest.mark.slow
OUTSIDE = re.compile(r"(https?:)?//")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("mkdocs", reason="the group `docs` is not installed")
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder]
    subprocess.run(command, cwd=CLONE, check=True)
    return folder


@pytest.fixture(scope="module")
def visit(site):
    with chromium() as driver:
        driver.set_window_size(1300, 1000)

        def visit(page):
            driver.get((site / page).as_uri())
            return driver

        yield visit


class Requests(HTMLParser):
    """The addresses that a page loads without a click."""

    def __init__(self, text):
        super().__init__()
        self.addresses = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        loaded = {"src", "srcset", "data", "poster"} | (set() if tag == "a" else {"href"})
        self.addresses += [value for name, value in attributes if name in loaded]
        if "mermaid" in (dict(attributes).get("class") or ""):
            self.addresses.append("//mermaid, which the theme fetches for such a block")


def test_no_page_or_style_loads_anything_from_outside(site):
    for page in site.rglob("*.html"):
        addresses = Requests(page.read_text("utf-8")).addresses
        assert addresses and not list(filter(OUTSIDE.match, addresses)), page
    for style in site.rglob("*.css"):
        found = re.findall(r"""(?:url\(|@import )\s*["']?([^"')]*)""", style.read_text("utf-8"))
        assert not list(filter(OUTSIDE.match, found)), style


@pytest.mark.parametrize("page", ["index", "tutorial", "workflow", "reference/api"])
def test_a_page_loads_without_a_failed_request(visit, page):
    driver = visit(f"{page}.html")
    WebDriverWait(driver, 20).until(lambda _: driver.execute_script("return window.__index"))
    assert [entry for entry in driver.get_log("browser") if entry["level"] == "SEVERE"] == []


@pytest.mark.parametrize(
    ("words", "page"),
    [
        ("installation", "installation"),
        ("upgrading", "installation"),
        ("slurm", "cluster"),
        ("shapes", "shapes"),
        ("reservoir", "gallery"),
        ("master stability", "analyses"),
    ],
)
def test_the_search_puts_the_guide_first(visit, words, page):
    driver = visit("glossary.html")
    box = driver.find_element(By.NAME, "query")
    driver.execute_script("arguments[0].value = arguments[1]", box, words)  # as if pasted
    box.click()
    first = WebDriverWait(driver, 20, 0.05).until(
        lambda _: driver.find_element(By.CSS_SELECTOR, ".md-search-result__link")
    )
    assert f"/{page}.html" in first.get_attribute("href")


def copied(driver, words):
    """What the button of the block with these words puts on the clipboard, if there is one."""
    allowed = {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    driver.execute_cdp_cmd("Browser.grantPermissions", allowed)
    block = driver.find_element(By.XPATH, f"//pre[contains(., '{words}')]")
    driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", block)
    for button in block.find_elements(By.TAG_NAME, "button"):
        button.click()
        return driver.execute_async_script("navigator.clipboard.readText().then(arguments[0])")


def test_a_copy_button_leaves_out_prompts_and_output(visit):
    driver = visit("tutorial.html")
    assert copied(driver, "adnn plan") == "adnn plan"
    assert copied(driver, "adnn.replay").split("\n")[:2] == [
        "orbit = adnn.replay(record)",
        "dict(orbit.x.sizes)",
    ]
    assert "2000" not in copied(driver, "adnn.replay")
    assert copied(driver, "core-hours") is None
    code = copied(visit("reference/api.html"), "(adnn.Flow)")
    assert code.startswith("class ") and "\n    def derivative" in code
    compile(code, "the clipboard", "exec")


def test_subscripts_are_lowered_without_a_maths_font(visit):
    drops = visit("tutorial.html").execute_script("""
        document.querySelectorAll("math").forEach(math => math.style.fontFamily = "serif");
        const bottom = element => element.getBoundingClientRect().bottom;
        return [...document.querySelectorAll("msub")].map(
            scripted => bottom(scripted.lastChild) - bottom(scripted.firstChild)
        ).filter((_, i) => document.querySelectorAll("msub")[i].textContent == "kr");
    """)
    assert drops and min(drops) > 2


def test_no_key_is_broken_in_mid_word(visit):
    broken = visit("reference/keys.html").execute_script("""
        return [...document.querySelectorAll("td:first-child code")].filter(code => {
            const text = new Range();
            text.selectNodeContents(code);
            return text.getClientRects().length > 1;
        }).map(code => code.textContent);
    """)
    assert broken == []


def test_the_reference_gives_a_result_whole_and_links_the_keys(visit):
    driver = visit("reference/api.html")
    tables = driver.execute_script("""
        return [...document.querySelectorAll(".doc-section-title")]
            .filter(title => title.textContent == "Returns:")
            .map(title => title.parentNode.nextElementSibling.querySelector("tbody"))
            .map(body => [...body.rows].map(row => row.lastElementChild.textContent.trim()));
    """)
    assert len(tables) > 20
    assert [rows for rows in tables if len(rows) > 1 or rows[0][0].islower()] == []
    assert driver.find_elements(
        By.XPATH, "//*[@id='adnn.sweep']/..//a[contains(@href, 'keys.html')]"
    )


def test_the_gallerys_pictures_fill_the_column(visit):
    widths = visit("gallery.html").execute_script(
        "return [...document.querySelectorAll('article img')].map(image => image.width)"
    )
    assert min(widths) > 600

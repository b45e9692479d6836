"""Reading report.html in Debian's chromium, as a person would."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

_FLAGS = (
    *("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
_PLACE = """
    const [chart, x, y] = arguments, {xaxis, yaxis} = chart._fullLayout;
    return [xaxis._offset + xaxis.d2p(x) - chart.clientWidth / 2,
            yaxis._offset + yaxis.d2p(y) - chart.clientHeight / 2].map(Math.round);
"""


@contextmanager
def chromium():
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(programs), "install Debian's packages chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    for flag in _FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


class Page:
    def __init__(self, driver, path, width=1400, height=1000):
        self.driver = driver
        self.resize(width, height)
        driver.get(path.resolve().as_uri())
        self.until(lambda: self.all("body[data-ready]"))

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def until(self, condition):
        WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def script(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        code = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
        return self.script(code, selector)

    def complaints(self):
        """Script errors, and every request that the page's own policy has stopped."""
        return [entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def study(self, name):
        names = [text.removeprefix("Study: ") for text in self.texts(".study h2")]
        return Section(self, f"#study-{names.index(name) + 1}")


class Section:
    def __init__(self, page, selector):
        self.page, self.selector = page, selector
        self.chart = page.one(f"{selector} .chart")

    def texts(self, selector):
        return self.page.texts(f"{self.selector} {selector}")

    def menu(self, row, name):
        return Select(self.page.one(f"{self.selector} .controls.{row} select[name='{name}']"))

    def view(self, variable=None, **axes):
        if variable:
            self.menu("view", "variable").select_by_value(variable)
        for name, text in axes.items():
            self.menu("view", name).select_by_visible_text(text)

    def choose(self, **cell):
        for name, value in cell.items():
            self.menu("cell", name).select_by_visible_text(str(value))

    def dims(self):
        menus = self.page.all(f"{self.selector} .controls.cell select")
        return [menu.get_attribute("name") for menu in menus]

    def traces(self):
        code = "return arguments[0].data.map(({name, x, y, z}) => ({name, x, y, z}))"
        return self.page.script(code, self.chart)

    def point_at(self, x, y):
        self.page.script("arguments[0].scrollIntoView({block: 'center'})", self.chart)
        offset = self.page.script(_PLACE, self.chart, x, y)
        ActionChains(self.page.driver, 0).move_to_element_with_offset(self.chart, *offset).perform()

    def click(self):
        ActionChains(self.page.driver, 0).click().perform()

    def where(self):
        return self.texts(".where")[0]

    def readout(self):
        return dict(zip(self.texts(".readout dt"), self.texts(".readout dd"), strict=True))

    def table(self, file):
        """Each row's labels and cells by their column."""
        code = """
            const table = document.querySelector(arguments[0]);
            const names = [...table.tHead.rows[0].cells].slice(1).map(cell => cell.textContent);
            return [...table.tBodies[0].rows].map(row => [
                [...row.querySelectorAll("th span")].map(e => [e.dataset.column, e.textContent]),
                [...row.querySelectorAll("td")].map((e, i) => [names[i], e.textContent]),
            ].map(Object.fromEntries));
        """
        return self.page.script(code, f"{self.selector} [data-file='{file}'] table")

"""Reading report.html in Debian's chromium, as a person would."""

import io
import os
import shutil
from contextlib import contextmanager

import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

_FLAGS = (
    *("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
_NO_DOUBLE_CLICK = 0.6  # seconds since the last press
_PLACE = """
    const [chart, x, y] = arguments, {xaxis, yaxis} = chart._fullLayout;
    return [xaxis._offset + xaxis.d2p(x) - chart.clientWidth / 2,
            yaxis._offset + yaxis.d2p(y) - chart.clientHeight / 2].map(Math.round);
"""


@contextmanager
def chromium():
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    if not all(programs):
        give_up = pytest.fail if os.environ.get("ADNN_REQUIRE_BROWSER") == "1" else pytest.skip
        give_up("no browser; install Debian's packages chromium and chromium-driver")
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
        self.load(path.resolve().as_uri())

    def load(self, address):
        """Afresh, as a reader who was sent the address."""
        self.driver.get("about:blank")
        self.driver.get(address)
        self.until(lambda: self.all("body[data-ready]"))

    def reload(self):
        self.driver.refresh()
        self.until(lambda: self.all("body[data-ready]"))

    def is_in_view(self, element):
        code = """const {top, bottom, left, right} = arguments[0].getBoundingClientRect();
            return top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth"""
        return self.script(code, element)

    @contextmanager
    def printed(self):
        self.resize(680, 1000)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
        self.script("dispatchEvent(new Event('beforeprint'))")
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})

    @contextmanager
    def on_a_touch_screen(self):
        self.resize(390, 800)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})

    def tap(self, element, offset=(0, 0), scrolled_to="center"):
        """With a finger, at that offset from the element's middle."""
        code = """arguments[0].scrollIntoView({block: arguments[1]});
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            return [x + width / 2, y + height / 2]"""
        x, y = self.script(code, element, scrolled_to)
        finger = {"x": x + offset[0], "y": y + offset[1]}
        for kind, points in (("touchStart", [finger]), ("touchEnd", [])):
            touch = {"type": kind, "touchPoints": points}
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", touch)

    def copied(self, selector):
        """What the Copy button within that element puts on the clipboard."""
        allowed = {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
        self.driver.execute_cdp_cmd("Browser.grantPermissions", allowed)
        button = self.one(f"{selector} .copy")
        self.script("arguments[0].closest('details')?.setAttribute('open', '')", button)
        button.click()
        code = "navigator.clipboard.readText().then(arguments[0])"
        return self.driver.execute_async_script(code)

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def until(self, condition):
        WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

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

    def _drawn(self):
        code = """return arguments[0].data.map(
            ({name, x, y, z, fill, visible}) => ({name, x, y, z, fill, visible}))"""
        return self.page.script(code, self.chart)

    def traces(self):
        return [trace for trace in self._drawn() if not trace["fill"]]

    def bands(self):
        return [trace for trace in self._drawn() if trace["fill"]]

    def curves_in_sight(self):
        return [trace["name"] for trace in self.traces() if trace["visible"] is True]

    def hide(self, label):
        """Click that curve's entry in the legend."""
        self.page.script("arguments[0].scrollIntoView({block: 'center'})", self.chart)
        position = self.texts(".legendtext").index(label)
        entry = self.page.all(f"{self.selector} .legendtoggle")[position]
        ActionChains(self.page.driver, 0).pause(_NO_DOUBLE_CLICK).click(entry).perform()
        self.page.until(lambda: label not in self.curves_in_sight())

    def ranges(self):
        code = "const {xaxis, yaxis} = arguments[0].layout; return [xaxis.range, yaxis.range]"
        return self.page.script(code, self.chart)

    def offset(self, x, y):
        self.page.script("arguments[0].scrollIntoView({block: 'center'})", self.chart)
        return self.page.script(_PLACE, self.chart, x, y)

    def colours_at(self, x, y):
        """The colours on the screen within a few pixels of these values."""
        right, down = self.offset(x, y)
        image = Image.open(io.BytesIO(self.chart.screenshot_as_png)).convert("RGB")
        left, top = image.width // 2 + right - 4, image.height // 2 + down - 4
        return {colour for _, colour in image.crop((left, top, left + 8, top + 8)).getcolors()}

    def mouse_at(self, x, y):
        """Actions that begin by moving the mouse to these values."""
        actions = ActionChains(self.page.driver, 0)
        return actions.move_to_element_with_offset(self.chart, *self.offset(x, y))

    def point_at(self, x, y):
        self.mouse_at(x, y).perform()

    def pick(self, x, y):
        before = self.call()
        self.mouse_at(x, y).pause(_NO_DOUBLE_CLICK).click().perform()
        self.page.until(lambda: self.call() != before)

    def double_click(self, x, y):
        """The page's clock is stopped, so that a busy machine cannot make two clicks of it."""
        self.mouse_at(x, y).pause(_NO_DOUBLE_CLICK).perform()
        stop = "const now = Date.now(); window.clock = Date.prototype.getTime;"
        self.page.script(f"{stop} Date.prototype.getTime = () => now")
        ActionChains(self.page.driver, 0).double_click().perform()
        self.page.script("Date.prototype.getTime = clock")

    def drag(self, start, end):
        before = self.ranges()
        actions = self.mouse_at(*start).pause(_NO_DOUBLE_CLICK).click_and_hold()
        actions.move_to_element_with_offset(self.chart, *self.offset(*end)).release().perform()
        self.page.until(lambda: self.ranges() != before and "zoom=" in self.page.driver.current_url)

    def button(self, name):
        return self.page.one(f"{self.selector} button[name='{name}']")

    def save(self, name, folder):
        """Press that button, and give the file that arrives."""
        place = {"behavior": "allow", "downloadPath": str(folder)}
        self.page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", place)
        self.button(name).click()
        pattern = {"image": "*.png", "csv": "*.csv"}[name]
        self.page.until(lambda: any(file.stat().st_size for file in folder.glob(pattern)))
        return next(folder.glob(pattern))

    def call(self):
        return self.texts(".replay")[0]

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

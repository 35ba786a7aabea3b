"""The HTML page in real Chromium, used as a person would: by pointer and by keyboard."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select

from harness import wait_until
from interpreters import missing

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --disable-dev-shm-usage"


def start_chromium():
    """A driver, which a `with` block ends."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver:
        missing("chromium or chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(driver), options=options)


class Page:
    def __init__(self, driver, path, width=1300, height=1300, scheme="light"):
        self.driver = driver
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        driver.get(path.as_uri())
        wait_until(lambda: not self.text("#notice").startswith("Opening"), "the page opens")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        """The details come a frame after a change. They can resize the graph, whose labels are then
        made anew."""
        self.driver.execute_async_script("""const done = arguments[0];
            const frame = () => new Promise(requestAnimationFrame);
            (async () => {
                do await frame(); while (document.getElementById("details")?.ariaBusy === "true");
                await frame();
                done();
            })()""")

    def find(self, selector, text=""):
        """The first such element that has a piece of text equal to `text`, or any if none."""
        self.settle()
        script = """return [...document.querySelectorAll(arguments[0])].find(
            (e) => !arguments[1] || [...e.childNodes].some((n) => n.data === arguments[1]))"""
        found = self.run(script, selector, text)
        assert found, f"no {selector} {text}"
        return found

    def text(self, selector):
        """What is visible of it."""
        return self.find(selector).text

    def click(self, selector, text=""):
        self.find(selector, text).click()

    def point_at(self, frame):
        ActionChains(self.driver, duration=0).move_to_element(self.find(".label", frame)).perform()

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def choose(self, label, value):
        options = Select(self.find(f"select[name={label}]")).options
        next(option for option in options if option.get_attribute("value") == value).click()

    def drag_over_timeline(self, start, end):
        """Between two fractions of its length."""
        tracks = self.find("#tracks")
        width = tracks.rect["width"]
        actions = ActionChains(self.driver, duration=0).move_to_element(tracks)
        actions.move_by_offset(round((start - 0.5) * width), 0).click_and_hold()
        actions.move_by_offset(round((end - start) * width), 0).release().perform()

    def rows(self, table):
        self.settle()
        script = """return [...document.querySelectorAll(arguments[0] + " tbody tr")].map((row) =>
            [...row.cells].map((cell) => cell.matches(".name") ? cell.childNodes : [cell]).map(
                (parts) => [...parts].map((p) => p.textContent.trim()).find(Boolean) ?? ""))"""
        return self.run(script, table)

    def frames(self):
        """The names in each row of the graph, each with its percentage of the width."""
        script = """const whole = document.getElementById("flame").clientWidth;
            return [...document.querySelectorAll(".label")].map((label) => [label.offsetTop,
                label.firstChild.data, Math.round(100 * (label.offsetWidth + 1) / whole)])"""
        rows = {}
        for top, name, width in self.run(script):
            rows.setdefault(top, []).append((name, width))
        return list(rows.values())

    def colour_of(self, frame):
        """Red, green, blue and opacity, as painted behind a frame's name."""
        script = """const {offsetLeft: x, offsetTop: y} = arguments[0];
            const context = document.getElementById("boxes").getContext("2d");
            return [...context.getImageData(x + 12, y + 9, 1, 1).data]"""
        return tuple(self.run(script, self.find(".label", frame)))

    def complaints(self):
        """Errors in the console, among them whatever the page's policy refused."""
        return [entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

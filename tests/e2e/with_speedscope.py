"""The real speedscope opens each format, and saves what it understood. Run by tests/release."""

import base64
import collections
import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest
from selenium import webdriver

from harness import wait_until
from made_profiles import HOSTILE_NAMES, READERS, write

SPEEDSCOPE = Path(os.environ["SPEEDSCOPE"])
ENDINGS = {"folded": "folded", "speedscope": "speedscope.json", "trace": "trace.json"}
SAVE = """
const done = arguments[0];
URL.createObjectURL = blob => { blob.text().then(done); return "#"; };
HTMLAnchorElement.prototype.click = () => {};
document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true, bubbles: true}));
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND":
        options.add_argument(flag)
    options.add_argument("--remote-debugging-pipe")
    options.add_argument("--enable-unsafe-swiftshader")  # speedscope draws with WebGL.
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


def imported(browser, path):
    content = base64.b64encode(path.read_bytes()).decode()
    script = path.with_name(f"{path.name}.js")
    script.write_text(f"speedscope.loadFileFromBase64('{path.name}', '{content}')")
    browser.get("about:blank")
    browser.get(f"{(SPEEDSCOPE / 'index.html').as_uri()}#localProfilePath={script}")
    wait_until(lambda: browser.title != "speedscope", "speedscope has loaded the file")
    document = json.loads(browser.execute_async_script(SAVE))
    names = [frame["name"].split(" (")[0] for frame in document["shared"]["frames"]]
    stacks = collections.Counter()
    for profile in document["profiles"]:
        scale = 1000 if profile["unit"] == "microseconds" else 1
        stack, since = [], 0
        for event in profile["events"]:
            now = round(event["at"] * scale)
            if stack:
                stacks[tuple(stack)] += now - since
            stack = [*stack, names[event["frame"]]] if event["type"] == "O" else stack[:-1]
            since = now
    return +stacks


@pytest.mark.parametrize("source", ["recording", "timeline", "hostile"])
def test_speedscope_sees_what_was_written(browser, start, record, pyprof, folder, source):
    if source == "hostile":
        samples = [(HOSTILE_NAMES[:depth] * 2, [depth, depth]) for depth in range(1, 8)]
        profile = write(folder / "a.pb.gz", samples)
    else:
        options = ["--timeline"] if source == "timeline" else []
        profile = record(start("chains.py", "calls"), *options).path
    totals = set()
    for name, read in READERS.items():
        path = folder / f"a.{ENDINGS[name]}"
        pyprof("report", profile, "--type", "wall", "-o", path).succeed()
        stacks = imported(browser, path)
        assert stacks == read(path.read_text()) != {}
        totals.add(stacks.total())
    assert len(totals) == 1
    schema = json.loads((SPEEDSCOPE / "file-format-schema.json").read_text())
    jsonschema.validate(json.loads((folder / "a.speedscope.json").read_text()), schema)

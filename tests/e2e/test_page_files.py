"""What goes into a page's file, and when one is written; and the SVG flame graph."""

import base64
import gzip
import os
import pty
import re
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from page_profiles import HOSTILE_NAMES, INVISIBLE_NAMES, SHOP, comparison, write

SVG = "{http://www.w3.org/2000/svg}"
# Sleeps under frames that claim to be on line 1 of each file that it is given.
PRETENDER = """\
import sys, time
def enter(names):  # The pretender's own line.
    call = "enter(names[1:])" if names[1:] else "print('ready', flush=True); time.sleep(600)"
    exec(compile(call, names[0], "exec"))
enter(sys.argv[1:])
"""


def data_in(path):
    text = re.search(r'<script id="data"[^>]*>([^<]*)<', path.read_text())[1]
    return gzip.decompress(base64.b64decode(text)).decode(errors="replace")


@pytest.fixture
def report(pyprof, folder):
    def report(*arguments, to="out.html"):
        pyprof("report", *arguments, "-o", to).succeed()
        return folder / to

    return report


def test_source_is_there_only_on_request_and_only_near_samples(report, folder):
    lines = ["far = 1", "@decorated", "def hot():", "\tsampled()", "\ta", "\tnear", "\tbeyond"]
    (folder / "app.py").write_bytes("\r\n".join(lines).encode())
    profile = write(folder / "in.pb.gz", [([("hot", "app.py", 4, 2)], [1, 1], {})])
    assert "sampled" not in data_in(report(profile))
    data = data_in(report(profile, "--source"))
    assert '"4":"    sampled()"' in data and "near" in data
    assert "far" not in data and "beyond" not in data


def test_source_is_only_the_python_of_a_frame(report, folder):
    files = {"key.txt": "secret", "moved.py": "def other(): secret", "big.py": "secret\n" * 2**21}
    for name, text in {**files, "tool": "#!/usr/bin/python3\nshown()"}.items():
        (folder / name).write_text(text)
    (folder / "link.py").symlink_to("key.txt")
    (folder / "zero.py").symlink_to("/dev/zero")
    os.mkfifo(folder / "fifo.py")
    names = ["key.txt", "big.py", "link.py", "zero.py", "fifo.py", "tool", "."]
    frames = [("<module>", name, 1, 1) for name in names] + [("hot", "moved.py", 1, 1)]
    data = data_in(report(write(folder / "in.pb.gz", [(frames, [1, 1], {})]), "--source"))
    assert "shown()" in data and "secret" not in data


@pytest.mark.root
def test_record_embeds_only_what_the_target_could_read(pyprof, start, unprivileged, folder):
    files = {"pretender.py": PRETENDER, "open.py": "shown()", "closed.py": "secret()"}
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o600 if name == "closed.py" else 0o644)
    target = start(folder / "pretender.py", "open.py", "closed.py", prefix=unprivileged)
    pyprof("record", "-p", target.pid, "-d", "200ms", "--source", "-o", "out.html").succeed()
    data = data_in(folder / "out.html")
    assert "closed.py" in data
    assert "shown()" in data and "own line" in data and "secret" not in data


def test_record_has_the_source_of_a_suspended_task(pyprof, start, folder):
    script = folder / "waiter.py"
    script.write_text(
        "import asyncio\n"
        "async def main():\n"
        "    asyncio.get_running_loop().call_soon(lambda: print('ready', flush=True))\n"
        "    await asyncio.sleep(600)\n"
        "asyncio.run(main())\n"
    )
    arguments = ["-p", start(script).pid, "-d", "500ms", "--tasks", "--source", "-o", "out.html"]
    pyprof("record", *arguments).succeed()
    assert "return await future" in data_in(folder / "out.html")


@pytest.mark.parametrize("script", [["job.py"], ["-m", "job"], ["-c", "import job"]])
def test_a_title_names_the_script_and_no_argument(pyprof, python, folder, script):
    (folder / "job.py").write_text("import time; print('ready', flush=True); time.sleep(600)")
    run = pyprof("record", "-o", "out.html", "--", python, *script, "hunter2.py")
    assert run.read_line() == "ready\n"
    time.sleep(0.3)  # The recording's length.
    run.terminate()
    run.finish()
    title = Path(python).name if script[0] == "-c" else script[-1]
    data = data_in(folder / "out.html")
    assert f'"title":"{title}"' in data and "hunter2" not in data


def test_what_a_filter_drops_is_not_in_the_file(report, folder):
    data = data_in(report(write(folder / "in.pb.gz", SHOP), "--thread", "web"))
    assert "walk" in data and "render" not in data and "jobs" not in data


@pytest.mark.parametrize("arguments", [["report", "x"], ["record", "-p", "1", "-o", "x.svg"]])
def test_source_needs_a_page(pyprof, arguments):
    run = pyprof(*arguments, "--source").finish()
    assert run.returncode == 2 and "-o FILE.html" in run.errors


def test_a_terminal_gets_a_page_beside_the_profile(pyprof, start, folder):
    target = start("situations.py", "sleeping")
    piped = pyprof("record", "-p", target.pid, "-d", "50ms").succeed()
    (alone,) = folder.iterdir()
    assert f"View it with: pyprof report {alone.name}\n" in piped.errors
    alone.unlink()

    screen, device = pty.openpty()
    with open(screen, "rb", buffering=0) as shown:
        with open(device, "wb") as terminal:
            pyprof("record", "-p", target.pid, "-d", "50ms", stderr=terminal).succeed()
        page, profile = sorted(folder.iterdir())
        assert profile.name == page.stem + ".pb.gz" and "nap" in data_in(page)
        assert any(f"View it with: xdg-open {page.name}" in line.decode() for line in shown)


def boxes_in(path):
    """Each frame's name, values, classes, and left edge and width in percent."""
    boxes = []
    for group in ElementTree.parse(path).iter(SVG + "g"):
        name, values = group.findtext(SVG + "title").split("\n")[:2]
        rectangles = group.findall(SVG + "rect")
        x, width = (float(rectangles[0].get(key)) for key in ("x", "width"))
        place = round((x - 12) / 11.76), round((width + 1) / 11.76)
        boxes.append((name, values, rectangles[-1].get("class"), *place))
    return boxes


def test_the_svg(report, folder):
    profile = write(folder / "in.pb.gz", SHOP)
    assert sorted(boxes_in(report(profile, to="out.svg"))) == [
        ("All", "10.0 s (100.0%)", "same", 0, 100),
        ("[gc gen 2]", "1.00 s (10.0%)", "marker", 60, 10),
        ("deflate", "3.00 s (30.0%)", "native", 70, 30),
        ("loads", "1.00 s (10.0%)", "standard", 60, 10),
        ("loads", "2.00 s (20.0%)", "standard", 40, 20),
        ("main", "7.00 s (70.0%)", "own", 0, 70),
        ("render", "3.00 s (30.0%)", "library", 70, 30),
        ("walk", "4.00 s (40.0%)", "own", 0, 40),
        ("walk", "4.00 s (40.0%)", "own", 0, 40),
        ("walk", "6.00 s (60.0%)", "own", 0, 60),
        ("work", "3.00 s (30.0%)", "own", 70, 30),
    ]
    assert boxes_in(report(profile, "--type=wall", to="out.svg"))[0][1] == "20.0 s (100.0%)"
    assert boxes_in(report(write(profile, []), to="out.svg")) == []


def test_the_svg_of_a_comparison(report, folder):
    assert sorted(boxes_in(report(*comparison(folder), to="out.svg")))[1:] == [
        ("added", "1.00 s (14.3%), before 0 s: +1.00 s", "more", 92, 8),
        ("main", "7.00 s (100.0%), before 5.00 s: +2.00 s", "more", 0, 100),
        ("removed", "0 s (0.0%), before 2.00 s: -2.00 s", "less", 75, 17),
        ("slower", "4.00 s (57.1%), before 1.00 s: +3.00 s", "more", 0, 42),
        ("steady", "2.00 s (28.6%), before 2.00 s: 0 s", "same", 42, 33),
    ]


def test_hostile_names_stay_text_in_the_svg(report, folder):
    names = {**{name: name for name in HOSTILE_NAMES}, **INVISIBLE_NAMES, "\uffff": "\\uffff"}
    samples = [([(name, name, 1)], [1], {}) for name in names]
    path = report(write(folder / "<b>.pb.gz", samples, [HOSTILE_NAMES[:2]]), to="out.svg")
    assert [box[0] for box in boxes_in(path)[1:]] == list(names.values())
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.parse(path).iter()}
    assert tags == {"svg", "style", "rect", "text", "g", "title"}

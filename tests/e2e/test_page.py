"""The HTML page, in one real browser."""

import contextlib
import http.server
import itertools
import random
import threading
from collections import Counter

import pytest
from selenium.webdriver import Keys

from browser import Page, start_chromium
from harness import wait_until
from page_profiles import HOSTILE_NAMES, INVISIBLE_NAMES, SHOP, comparison, write

TOP_DOWN = [
    [("All", 100)],
    [("main", 70), ("work", 30)],
    [("walk", 60), ("loads", 10), ("render", 30)],
    [("walk", 40), ("loads", 20), ("[gc gen 2]", 10), ("deflate", 30)],
    [("walk", 40)],
]


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def show(chromium, pyprof, folder):
    """Open the page that `report` makes of these arguments. It must log no error."""
    pages, numbers = [], itertools.count()

    def show(*arguments, **window):
        path = folder / f"page-{next(numbers)}.html"
        pyprof("report", *arguments, "-o", path).succeed()
        pages.append(Page(chromium, path, **window))
        return pages[-1]

    yield show
    assert pages[-1].complaints() == []


@pytest.fixture
def shop(folder):
    return write(folder / "shop.pb.gz", SHOP)


def words(text):
    return " ".join(text.split())


def total(page):
    return page.text(".label span")


def seconds_in(text):
    number, unit = text.split()[:2]
    return float(number) * {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]


def test_the_header_the_graph_and_its_colours(show, shop):
    page = show(shop)
    assert page.text("h1") == "shop.pb.gz"
    assert page.text("#subtitle") == "2 processes · 2 threads"
    assert words(page.text("#facts")) == (
        "Duration 10.0 s CPU time 10.0 s Cores 1.00 Garbage collection 1.00 s 10.0% of CPU "
        "GIL wait 6.00 s 30.0% of wall Unreadable 1.00 s 5.0% of wall"
    )
    assert page.frames() == TOP_DOWN
    kinds = {"main": "Your code", "render": "Libraries", "loads": "Standard library"}
    for frame, kind in {**kinds, "deflate": "Native", "[gc gen 2]": "Markers"}.items():
        swatch = page.find("#legend li", kind).find_element("tag name", "i")
        promised = swatch.value_of_css_property("background-color")[5:-1].split(",")[:3]
        assert page.colour_of(frame)[:3] == pytest.approx(list(map(int, promised)), abs=2)
    page.point_at("walk")
    assert words(page.text("#tooltip")) == "walk /srv/app.py Total 6.00 s (60.0%) Self 0 s (0.0%)"


def test_zoom_back_and_inversion(show, shop):
    page = show(shop)
    page.click(".label", "main")
    zoomed = page.frames()
    assert zoomed[1:3] == [[("main", 100)], [("walk", 86), ("loads", 14)]]
    page.click(".label", "[gc gen 2]")
    assert page.frames()[-2:] == [[("loads", 100)], [("[gc gen 2]", 100)]]
    page.click("#back")
    wait_until(lambda: page.frames() == zoomed, "the last zoom is undone")
    page.click("#reset")
    assert page.frames() == TOP_DOWN

    page.click("button", "Inverted")
    assert page.frames()[1:3] == [
        [("walk", 40), ("deflate", 30), ("loads", 20), ("[gc gen 2]", 10)],
        [("walk", 40), ("render", 30), ("walk", 20), ("loads", 10)],
    ]
    page.driver.back()
    wait_until(lambda: page.frames() == TOP_DOWN, "the browser's Back undoes it")


def test_search_counts_nested_matches_once(show, shop):
    page = show(shop)
    page.find("#search").send_keys("WALK")
    assert page.text("#matched") == "1 function matches: 6.00 s (60.0%)"
    assert [row[-1] for row in page.rows("#table")] == ["walk"]
    assert page.colour_of("walk")[3] > 2 * page.colour_of("main")[3]
    page.find("#search").send_keys(Keys.BACKSPACE * 4, "python3.12/")
    assert page.text("#matched") == "2 functions match: 6.00 s (60.0%)"
    page.find("#search").send_keys("(")
    assert page.text("#matched") == "Nothing matches"


def test_clocks_and_filters(show, shop):
    page = show(shop)
    page.click("button", "Wall time")
    assert total(page) == "20.0 s (100.0%)"
    page.choose("thread", "jobs")
    assert page.frames()[1] == [("work", 90), ("[unreadable]", 10)]
    page.choose("state", "gil")
    assert total(page) == "6.00 s (100.0%)"
    page.choose("pid", "7")
    assert page.frames() == page.rows("#table") == []
    assert page.text("#empty") == "Wall time: none in this selection."


def test_the_table_and_a_functions_details(show, shop):
    page = show(shop)
    assert page.rows("#table")[0] == ["4.00 s 40.0%", "6.00 s 60.0%", "walk"]
    page.click("th button", "Total")
    assert page.rows("#table")[0] == ["–", "7.00 s 70.0%", "main"]
    page.click("th button", "Total")
    assert page.rows("#table")[0][-1] == "[gc gen 2]"
    page.click("th button", "Function")
    assert [row[-1] for row in page.rows("#table")][1:4] == ["deflate", "loads", "main"]

    page.click("#table .name", "walk")
    assert page.rows("#callers") == [["6.00 s 60.0%", "main"], ["4.00 s 40.0%", "walk"]]
    assert page.rows("#callees") == [["4.00 s 40.0%", "walk"], ["2.00 s 20.0%", "loads"]]
    assert page.rows("#lines") == [
        ["4.00 s 40.0%", "line 11", ""],
        ["4.00 s 40.0%", "line 12", "4.00 s (40.0%) self"],
        ["2.00 s 20.0%", "line 13", ""],
    ]
    page.click("#callees .name", "loads")
    assert page.rows("#callers") == [["2.00 s 20.0%", "walk"], ["1.00 s 10.0%", "main"]]
    page.click("#reveal")
    assert page.frames() == [[(name, 100)] for name in ("All", "main", "walk", "loads")]


def test_a_range_of_the_timeline_narrows_the_graph(show, shop):
    page = show(shop)
    assert words(page.text("#lane-names")) == "7 web 8 jobs"
    page.drag_over_timeline(0.5, 0.1)
    assert seconds_in(total(page)) == pytest.approx(4, abs=0.03)
    assert page.frames()[3] == [("walk", 75), ("loads", 25)]
    page.click("#whole")
    assert page.frames() == TOP_DOWN
    page.find("#from").send_keys(Keys.BACKSPACE, "8", Keys.ENTER)
    assert total(page) == "1.00 s (100.0%)"
    page.click("#whole")
    page.click("#lane-names bdi", "jobs")
    assert total(page) == "3.00 s (100.0%)"


def test_by_keyboard_alone(show, shop):
    page = show(shop)
    page.press(Keys.TAB, Keys.TAB, Keys.SPACE)
    assert total(page) == "20.0 s (100.0%)"
    page.press("/", "render", Keys.ENTER, Keys.DOWN, Keys.RIGHT, Keys.DOWN)
    assert page.text("#matched") == "1 function matches: 9.00 s (45.0%)"
    assert page.text("#tooltip h2") == "render"
    page.press(Keys.ENTER)
    assert page.frames()[-1] == [("[gil wait]", 67), ("deflate", 33)]
    page.press(Keys.BACKSPACE)
    wait_until(lambda: len(page.frames()[1]) == 3, "the zoom is undone")
    page.press("i")
    assert page.frames()[1][0] == ("[gil wait]", 30)
    page.press(Keys.DOWN, Keys.ENTER, Keys.ESCAPE)
    assert page.frames()[1][0] == ("[gil wait]", 30)
    page.press(Keys.TAB * 4, Keys.ENTER)
    assert page.rows("#callers") == [["9.00 s 45.0%", "work"]]


def test_a_narrow_window_and_both_themes(show, shop):
    def brightness():
        colour = page.find("body").value_of_css_property("background-color")
        return int(colour[5:].split(",")[0])

    page = show(shop, width=360, scheme="dark")
    assert page.run("const e = document.documentElement; return e.scrollWidth - e.clientWidth") == 0
    assert page.frames()[1] == TOP_DOWN[1]
    assert page.find("#details").rect["y"] > page.find("#functions").rect["y"]
    dark = page.colour_of("main")
    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200 and page.colour_of("main")[0] > dark[0]


def test_a_comparison_is_red_and_blue(show, folder):
    page = show(*comparison(folder))
    assert page.frames()[2] == [("slower", 42), ("steady", 33), ("removed", 17), ("added", 8)]
    redness = {name: page.colour_of(name) for name, _ in page.frames()[2]}
    redness = {name: red - blue for name, (red, _, blue, _) in redness.items()}
    assert min(redness["slower"], redness["added"], -redness["removed"]) > 80
    assert abs(redness["steady"]) < 15
    changes = {row[-1]: row[0] for row in page.rows("#table")}
    assert list(changes.items())[:3] == [
        ("slower", "+3.00 s +300.0%"),
        ("removed", "−2.00 s gone"),
        ("added", "+1.00 s new"),
    ]
    assert page.rows("#lines")[0][:3] == ["4.00 s 57.1%", "+3.00 s +300.0%", "line 22"]
    page.click("button", "Before")
    assert dict(page.frames()[2]) == {"steady": 40, "slower": 20, "removed": 40}


def test_hostile_names_stay_text(show, folder):
    names = {**{name: name for name in HOSTILE_NAMES}, **INVISIBLE_NAMES}
    samples = [
        ([(name, name, 1)] * 2, [1, 1, 1], {"thread": name, name: name, "tid": n, "start_ns": 0})
        for n, name in enumerate(names, 1)
    ]
    types = [("cpu", "nanoseconds"), ("wall", "nanoseconds"), HOSTILE_NAMES[:2]]
    page = show(write(folder / "<b>.pb.gz", samples, types))
    for name in names.values():
        page.point_at(name)
        assert page.text("#tooltip h2") == name
        page.click("#table .name", name)
        assert page.rows("#callers")[0][-1] == name
    page.click("#types button", HOSTILE_NAMES[0])
    page.choose("thread", HOSTILE_NAMES[1])
    assert page.rows("#table")[0][0] == f"1 {HOSTILE_NAMES[1]} 100.0%"
    assert page.driver.title == "<b>.pb.gz · pyprof"
    assert page.run("return document.querySelectorAll('script, img, b').length") == 2


@contextlib.contextmanager
def listening():
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", paths
        server.shutdown()


def test_the_policy_forbids_the_network_and_other_scripts(show, shop):
    page = show(shop)
    assert page.run("return performance.getEntriesByType('resource').length") == 0
    with listening() as (url, paths):
        script = """const [url, done] = arguments;
            document.body.append(Object.assign(document.createElement("script"),
                {text: "document.title = 'ran'"}));
            const image = Object.assign(new Image(), {src: url + "/image"});
            Promise.allSettled([fetch(url + "/fetch", {mode: "no-cors"}), image.decode()])
                .then(() => done())"""
        page.driver.execute_async_script(script, url)
    assert paths == [] and page.driver.title != "ran"
    assert "Content Security Policy" in str(page.complaints())


def test_another_tools_types_and_units(show, folder):
    types = [("inuse_space", "bytes"), ("objects", "count"), ("delay", "microseconds")]
    samples = [(["a", "b"], [3 << 20, 1500, 2500], {}), (["a", "c"], [1 << 20, -500, 0], {})]
    page = show(write(folder / "heap.pb.gz", samples, types, seconds=0))
    assert words(page.text("#facts")) == "inuse_space 4.00 MiB"
    page.click("button", "objects")
    assert page.frames()[2] == [("b", 75), ("c", 25)]
    assert [row[0] for row in page.rows("#table")] == ["1,500 150.0%", "–", "−500 −50.0%"]
    page.click("button", "delay")
    assert total(page) == "2.50 ms (100.0%)"


def test_a_sleeper_an_empty_profile_and_a_file_cut_short(show, folder, chromium):
    assert total(show(write(folder / "idle.pb.gz", [(["nap"], [0, 3], {})]))) == "3.00 s (100.0%)"
    assert "none" in show(write(folder / "none.pb.gz", [])).text("#empty")
    (folder / "cut.html").write_bytes((folder / "page-0.html").read_bytes()[:-100])
    assert "cut short" in Page(chromium, folder / "cut.html").text("#notice")


def test_the_end_of_a_very_deep_stack_can_be_reached(show, folder):
    page = show(write(folder / "deep.pb.gz", [(["deep"] * 20_000 + ["end"], [1, 1], {})]))
    assert page.rows("#table")[1] == ["–", "1.00 s 100.0%", "deep"]
    assert page.find("#flame").rect["height"] < page.run("return innerHeight")
    page.click("#flame")
    page.press(Keys.END)
    wait_until(lambda: page.frames()[-1] == [("end", 100)], "the last frame shows")


@pytest.mark.parametrize("seed", range(3))
def test_random_profiles_have_the_right_totals(show, folder, seed):
    generator = random.Random(seed)
    frames = [(f"f{name}", "a.py", line) for name in range(12) for line in (1, 2)]
    samples = [
        (generator.choices(frames, k=generator.randint(1, 9)), [generator.randint(1, 3)], {})
        for _ in range(200)
    ]
    own, totals, callers = Counter(), Counter(), Counter()
    for stack, (value,), _ in samples:
        names = [name for name, _, _ in stack]
        own[names[-1]] += value
        totals.update(dict.fromkeys(names, value))
        callers.update({caller: value for caller, name in zip(names, names[1:]) if name == "f0"})

    def counts(table, column):
        return {row[-1]: int(row[column].split()[0]) for row in page.rows(table)}

    page = show(write(folder / "random.pb.gz", samples, [("samples", "count")]))
    assert (counts("#table", 0), counts("#table", 1)) == (own, totals)
    page.click("#table .name", "f0")
    assert counts("#callers", 0) == callers


def test_task_time_is_not_narrowed_in_silence(show, folder):
    types = [(name, "nanoseconds") for name in ("cpu", "wall", "task")]
    samples = [(["poll"], [1, 9, 0], {"start_ns": 0})]
    samples += [([name], [0, 0, 9], {"task": name}) for name in ("fetch", "store")]
    page = show(write(folder / "tasks.pb.gz", samples, types))
    page.click("button", "Task time")
    page.choose("task", "store")
    assert page.frames()[1] == [("store", 100)]
    page.drag_over_timeline(0.2, 0.6)
    assert "no place on the timeline" in page.text("#empty")


def test_a_recording_has_the_totals_of_its_pprof(show, start, record, stage):
    recording = record(start("hidden_time.py", "four_spinners"), "--timeline")
    profile, page = recording.profile, show(recording.path, "--source")
    assert seconds_in(total(page)) == pytest.approx(profile.cpu, rel=0.006)
    assert len(page.text("#lane-names").splitlines()) == len(profile.label_values("tid") - {None})
    page.click("#table .name", "spin")
    assert [row[-1] for row in page.rows("#lines")][:1] == ["def spin():"]
    page.click("button", "Wall time")
    assert seconds_in(total(page)) == pytest.approx(profile.wall, rel=0.006)
    page.choose("state", "gil")
    assert seconds_in(total(page)) == pytest.approx(profile.where(state="gil").wall, rel=0.006)

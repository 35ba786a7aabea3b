"""`report`: reading, merging, filtering and comparing."""

import gzip
import re
import shutil
import subprocess
import sys
import zlib

import pytest

from interpreters import missing
from made_profiles import HOSTILE_NAMES, SECOND, message, read_folded, write
from pprof import Profile

MAIN, WORKER = {"thread": "MainThread", "tid": 7}, {"thread": "worker-17", "tid": 8}
SAMPLES = [
    (["main", ("parse", 10)], [4 * SECOND, 4 * SECOND], {**MAIN, "state": "running"}),
    (["main", ("parse", 10), ("parse", 11)], [SECOND, SECOND], {**MAIN, "state": "runnable"}),
    (["main", "parse", "[gc gen 2]"], [3 * SECOND, 3 * SECOND], {**MAIN, "state": "running"}),
    (["logic", "wait"], [0, 10 * SECOND], {**WORKER, "state": "blocked"}),
]


@pytest.fixture
def report(pyprof, folder):
    write(folder / "a.pb.gz", SAMPLES)
    return lambda *arguments: pyprof("report", *arguments).succeed().output


def rows(table):
    return [" ".join(line.split()) for line in table.split("\n\n")[1].splitlines()[1:]]


@pytest.mark.parametrize("path", [".", "./"])
def test_a_folder_with_one_profile_has_that_files_name_for_a_title(report, path):
    assert report(path).startswith("a.pb.gz\n")


def test_the_table_counts_recursion_once(report):
    table = report("a.pb.gz")
    assert "cpu: 8.00 s in 10.0 s (0.80 cores)" in table
    assert rows(table) == [
        "5.00 s 62.5% 8.00 s 100.0% parse app.py:1",
        "3.00 s 37.5% 3.00 s 37.5% [gc gen 2]",
        "0 s 0.0% 8.00 s 100.0% main app.py:1",
    ]
    assert rows(report("a.pb.gz", "--lines"))[0] == "4.00 s 50.0% 5.00 s 62.5% parse app.py:10"
    assert rows(report("a.pb.gz", "--type", "WALL", "--sort", "total", "--rows", 2)) == [
        "0 s 0.0% 10.0 s 55.6% logic app.py:1",
        "10.0 s 55.6% 10.0 s 55.6% wait app.py:1",
    ]


@pytest.mark.parametrize(
    ("filters", "seconds"),
    [
        ("--function ^pars", 8),
        ("--function [gc]", 3),
        ("--function [gc] --function wait", 13),
        ("--function parse --exclude [gc]", 5),
        ("--thread worker", 10),
        ("--thread 7", 8),
        ("--label tid=8", 10),
        ("--label state=running --label state=blocked", 17),
        ("--label state=running --label tid=8", 0),
    ],
)
def test_filters(report, filters, seconds):
    folded = report("a.pb.gz", "--type", "wall", "-f", "folded", *filters.split())
    assert read_folded(folded).total() == seconds * SECOND


@pytest.mark.parametrize(
    ("label", "told"),
    [
        ("state=Blocked", "its values are: running, runnable, blocked"),
        ("stat=blocked", "the keys are: state, tid, thread"),
        ("tid=9", "no sample has the label tid=9\n"),
        ("state=blocked", "What passes the filters has nothing of this type; --type"),
    ],
)
def test_a_filter_that_leaves_nothing_says_why(report, pyprof, label, told):
    run = pyprof("report", "a.pb.gz", "--label", label).succeed()
    assert told in run.errors + run.output


@pytest.mark.parametrize(
    ("theirs", "ours"), [("raw", "folded"), ("flamegraph", "svg"), ("chrometrace", "trace")]
)
def test_py_spys_names_for_formats(report, theirs, ours):
    assert report("a.pb.gz", "-f", theirs) == report("a.pb.gz", "-f", ours)


def test_a_file_of_cprofile_is_named(pyprof, folder):
    (folder / "app.py").write_text("sorted([])\n")
    subprocess.run(
        [sys.executable, "-m", "cProfile", "-o", "a.prof", "app.py"], cwd=folder, check=True
    )
    run = pyprof("report", "a.prof").finish()
    assert run.returncode == 1 and "cProfile" in run.errors


def test_a_folder_is_summed_or_averaged(report, folder):
    write(folder / "B.PPROF", [(["main", "parse"], [2 * SECOND, SECOND])], seconds=20)
    (folder / "a.folded").write_text("main 1\n")
    (folder / "notes.txt").write_text("no profile")
    assert "cpu: 10.0 s in 30.0 s" in report(".")
    assert "cpu: 5.00 s in 15.0 s" in report(".", "--average")
    report(".", "--average", "-o", "mean")
    assert "cpu: 5.00 s in 15.0 s" in report("mean")


def test_an_average_keeps_rare_stacks_in_its_total(report, folder):
    names = [f"{number}.folded" for number in range(10)]
    for name in names:
        (folder / name).write_text("".join(f"f{name}{leaf} 1\n" for leaf in "abc"))
    assert read_folded(report(*names, "--average", "-f", "folded")).total() == 3
    assert rows(report(*names, "--average"))[0].startswith("0.10 3.3%")


def test_profiles_of_other_types_and_units_are_merged_by_name(pyprof, folder):
    write(folder / "1.pb.gz", [(["f"], [1, 5 * SECOND])], types=["sample/count", "CPU/nanoseconds"])
    write(folder / "2.pb.gz", [(["g"], [1, 7000])], types=["sample/count", "wall/milliseconds"])
    bare = message([(["f"], [10**6])], types=["cpu/microseconds"]).SerializeToString()
    (folder / "3.pb").write_bytes(bare)
    cpu = pyprof("report", ".", "--type", "cpu", "--average").succeed()
    assert "CPU: 3.00 s in 10.0 s" in cpu.output and "only 2 of the 3 profiles" in cpu.errors
    assert "wall: 7.00 s in 10.0 s" in pyprof("report", ".", "--type", "wall").succeed().output


def test_inlined_calls_become_frames_and_addresses_get_names(report, folder):
    types = [f"type{number}/bytes" for number in range(14)]
    profile = message([(["main", ["outer", "inner"]], [2048] * 14), ([], [1] * 14)], types=types)
    profile.string_table.append(b"/lib/libz.so")
    library = len(profile.string_table) - 1
    profile.mapping.add(id=3, memory_start=0x7000, memory_limit=0x8000, filename=library)
    profile.location.add(id=5, mapping_id=3, address=0x7010)
    profile.sample[0].location_id.insert(0, 5)
    (folder / "heap").write_bytes(profile.SerializeToString())
    stacks = read_folded(report("heap", "-f", "folded"))
    assert stacks == {("main", "outer", "inner", "libz.so+0x10"): 2048, ("[unknown]",): 1}
    assert rows(report("heap"))[0].startswith("2.0 KiB")


def test_a_base_is_corrected_for_duration_and_for_moved_code(report, folder):
    base = [(["main", "parse"], [10 * SECOND, 0]), (["main", "gone"], [2 * SECOND, 0])]
    write(folder / "base.pb.gz", base, seconds=20, first_line=50)
    table = report("a.pb.gz", "--base", "base.pb.gz")
    assert "base: 6.00 s, scaled from 20.0 s to 10.0 s\nchange: +2.00 s +33.3%" in table
    assert rows(table)[:3] == [
        "+3.00 s new 0 s 3.00 s +3.00 s [gc gen 2]",
        "-1.00 s -100.0% 1.00 s 0 s -1.00 s gone app.py:50",
        "0 s +0.0% 5.00 s 5.00 s +3.00 s parse app.py:1",
    ]
    assert "Nothing changed" in report("a.pb.gz", "a.pb.gz", "a.pb.gz", "--base", "a.pb.gz")


def test_names_stay_text_in_the_table(report, folder):
    write(folder / "odd.pb.gz", [([name], [1, 1]) for name in HOSTILE_NAMES])
    table = report("odd.pb.gz")
    assert len(rows(table)) == len(HOSTILE_NAMES)
    assert table.replace("\n", "").isprintable()


GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof")
var kept []byte
func inlined(size int) { kept = make([]byte, size) }
func main() {
    runtime.MemProfileRate = 1
    for size := 100; size < 200; size++ { inlined(size) }
    runtime.GC()
    file, _ := os.Create("heap.pb.gz")
    pprof.WriteHeapProfile(file)
}
"""


def test_a_profile_from_go_reads_as_go_reads_it(report, spawn, folder):
    if not shutil.which("go"):
        missing("go")

    def go(*arguments):
        offline = {"GOCACHE": str(folder / "cache"), "GOPROXY": "off"}
        done = spawn(["go", *arguments], env=offline, stderr=subprocess.PIPE).finish()
        assert done.returncode == 0, done.errors
        return done.output

    def go_table(file):
        options = ["-top", "-nodefraction=0", "-symbolize=none", "-sample_index=alloc_objects"]
        table = go("tool", "pprof", *options, file)
        return sorted(re.findall(r"(?m)^ *(\d+) .*% +(\d+) +\S+% +(\S+)", table))

    (folder / "a.go").write_text(GO_PROGRAM)
    go("run", "a.go")
    report("heap.pb.gz", "--type", "alloc_objects", "-o", "again.pb.gz")
    table = rows(report("heap.pb.gz", "--type", "alloc_objects", "--rows", 0))
    ours = sorted(tuple(row.split()[0:5:2]) for row in table)
    assert ("100", "100", "main.inlined") in ours
    assert ours == go_table("heap.pb.gz") == go_table("again.pb.gz")


def damaged(change):
    profile = message(SAMPLES)
    change(profile)
    return profile.SerializeToString()


def inflating_to_two_gib():
    packer = zlib.compressobj(wbits=31)
    first, later = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + later * 2047


WHOLE = gzip.compress(message(SAMPLES).SerializeToString())
BAD_FILES = {
    "is empty": lambda: b"",
    "empty;": lambda: gzip.compress(b"\r\n"),
    "truncated": lambda: WHOLE[:-20],
    "corrupt (gzip": lambda: WHOLE[:-8] + bytes(8),
    "inflates past the limit of 1024 MiB": inflating_to_two_gib,
    "a location is missing": lambda: damaged(lambda p: p.location.pop()),
    "a function is missing": lambda: damaged(lambda p: p.function.pop()),
    "a string is missing": lambda: damaged(lambda p: p.string_table.pop()),
    "used twice": lambda: damaged(lambda p: p.function.append(p.function[0])),
    "number of values": lambda: damaged(lambda p: p.sample[0].value.pop()),
    "several profiles": lambda: damaged(lambda p: setattr(p, "time_nanos", 1)) + b"\x48\x01",
    "100000 frames": lambda: b"f;" * 100_001 + b" 1",
    "cannot be read back": lambda: b'{"traceEvents":[]}',
    "UTF-16 with no byte order mark": lambda: "main 1\r\n".encode("utf-16-le"),
    "line 2": lambda: b"f 1\nf;g",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault(pyprof, folder, cause):
    (folder / "bad").write_bytes(BAD_FILES[cause]())
    (folder / "out.folded").write_text("older")
    done = pyprof("report", "bad", "-o", "out.folded").finish()
    assert done.returncode == 1
    assert "cannot read bad" in done.errors and cause in done.errors
    assert (folder / "out.folded").read_text() == "older"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "no profile"),
        ("none.pb.gz", 1, "No such file"),
        ("huge", 1, "past the limit"),
        ("vacant", 1, "no file in vacant"),
        ("a.pb.gz --type heap", 1, "cpu, wall"),
        ("a.pb.gz --function (", 2, "no regular expression"),
        (r"a.pb.gz --function a\d", 2, "write [0-9]"),
        ("a.pb.gz --label state", 2, "KEY=VALUE"),
        ("a.pb.gz --base a.pb.gz -o x.folded", 2, "cannot show a comparison"),
        ("a.pb.gz cycles.pb.gz", 1, "gives cpu in cycles"),
        ("a.pb.gz --base cycles.pb.gz", 1, "its unit is cycles"),
        ("a.folded a.pb.gz", 1, "do not mix with pprof"),
        ("a.pb.gz --base a.folded", 1, "do not mix with pprof"),
        ("cycles.pb.gz -f folded", 1, "below 0"),
    ],
)
def test_refusals(pyprof, folder, arguments, status, cause):
    write(folder / "a.pb.gz", SAMPLES)
    write(folder / "cycles.pb.gz", [(["f"], [-1])], types=["cpu/cycles"])
    (folder / "a.folded").write_text("main 1\n")
    (folder / "vacant").mkdir()
    with (folder / "huge").open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    done = pyprof("report", *arguments.split()).finish()
    assert (done.returncode, done.output) == (status, "")
    assert cause in done.errors


@pytest.mark.parametrize("inputs", ["a.pb.gz", ".", "link", "b.pb.gz --base ./a.pb.gz -f svg", "-"])
def test_the_output_replaces_no_input(pyprof, folder, inputs):
    for name in "a.pb.gz", "b.pb.gz":
        write(folder / name, SAMPLES)
    (folder / "link").symlink_to("a.pb.gz")
    before = (folder / "a.pb.gz").read_bytes()
    with (folder / "a.pb.gz").open() as same:
        done = pyprof("report", *inputs.split(), "-o", "a.pb.gz", stdin=same).finish()
    assert done.returncode == 1 and "a.pb.gz is both an input and the output" in done.errors
    assert (folder / "a.pb.gz").read_bytes() == before


def test_a_recording_survives_a_rewrite(start, record, report, folder):
    recording = record(start("situations.py", "worker_and_join"), "--timeline", seconds=0.2)
    report(recording.path, "-o", "again.pb.gz")
    again = Profile.read(folder / "again.pb.gz")
    assert (list(again), again.duration) == (list(recording.profile), recording.profile.duration)
    report(recording.path, recording.path, "-o", "twice.pb.gz")
    twice = Profile.read(folder / "twice.pb.gz")
    assert twice.wall == pytest.approx(2 * again.wall)
    assert twice.label_values("start_ns") == {None}


def test_a_folder_of_several_containers(pyprof, folder):
    (folder / "node").mkdir()
    for file, (name, seconds) in enumerate([("aaa", 2), ("bbb", 5), ("bbb", 5), (None, 1)]):
        labels = {"container_id": name} if name else {}
        write(folder / f"node/{file}.pb.gz", [(["main"], [seconds * SECOND] * 2, labels)])
    note = pyprof("report", "node").succeed().errors
    assert "2 containers and other processes" in note
    assert note.endswith("--label container_id=ID: bbb aaa\n")
    assert "the base adds up" in pyprof("report", "node/0.pb.gz", "--base", "node").succeed().errors
    assert not pyprof("report", "node/1.pb.gz", "node/2.pb.gz").succeed().errors

    one = pyprof("report", "node", "--label", "container_id=bbb").succeed()
    assert "10.0 s in 20.0 s (0.50 cores)" in one.output and not one.errors
    mean = pyprof("report", "node", "--label", "container_id=bbb", "--average").succeed()
    assert "5.00 s in 10.0 s" in mean.output
    absent = pyprof("report", "node", "--label", "container_id=ccc").finish()
    assert absent.returncode == 1 and "no profile is of that container" in absent.errors

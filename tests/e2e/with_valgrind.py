"""Every command under Valgrind's memcheck. tests/release/valgrind runs this."""

import os
import re
import socket
import urllib.request

import pytest

from harness import PATIENCE, Pyprof, wait_until
from interpreters import on
from pprof import Profile
from test_top import Terminal

FORMATS = ["pprof", "html", "svg", "folded", "speedscope", "trace"]
MEMCHECK = ["valgrind", "--leak-check=full", "--errors-for-leak-kinds=definite,indirect,possible"]
MEMCHECK += ["--track-fds=yes", "--child-silent-after-fork=yes", "--fair-sched=yes"]
MEMCHECK += ["--num-callers=30", "--keep-debuginfo=yes", "--vgdb=no", "--log-file=memcheck.log"]

on_each_kind_of_frame = on("3.9", "3.11-debian", "3.14t")


@pytest.fixture
def memcheck(folder, stage):
    """The command for pyprof, which the test must run once."""
    assert os.getpid() < 100, "use tests/release/valgrind, which hides other people's processes"
    yield [*MEMCHECK, stage / "pyprof"]
    log = (folder / "memcheck.log").read_text()
    assert "ERROR SUMMARY: 0 errors" in log, log
    assert "FILE DESCRIPTORS" in log, log
    # An inherited descriptor has no backtrace. libunwind keeps one pipe, with no way to close it.
    left_open = re.findall(r"== Open .*\n.* at 0x\w+: (.*\n.*)", log)
    assert len(left_open) <= 2 and all(re.match(r"pipe2.*\n.*libunwind", n) for n in left_open), log


@pytest.fixture
def checked(spawn, memcheck):
    return lambda *arguments, **options: spawn([*memcheck, *arguments], Pyprof, **options)


@pytest.fixture
def server(start):
    return start("awaits.py", "server").pid


@on_each_kind_of_frame
@pytest.mark.parametrize("options", ["", "--tasks", "--timeline"])
def test_record(checked, server, folder, options):
    checked("record", "-p", server, "-d", 2, "-o", "out.pb.gz", *options.split()).succeed()
    assert Profile.read(folder / "out.pb.gz").under("run_loop")


@on_each_kind_of_frame
def test_record_with_native_frames(checked, start, folder):
    target = start("situations.py", "worker_and_join")
    checked("record", "-p", target.pid, "-d", 3, "-o", "out.pb.gz", "--native").succeed()
    assert any(".so" in frame.file for frame in Profile.read(folder / "out.pb.gz").frames)


@pytest.mark.parametrize("name", FORMATS)
def test_record_in_each_format(checked, server, folder, name):
    options = ["--timeline", "--tasks", "--type=wall", *["--source"] * (name == "html")]
    checked("record", "-p", server, "-d", 1, "-f", name, "-o", "out", *options).succeed()
    assert (folder / "out").stat().st_size > 200


def test_record_of_a_command_whose_processes_come_and_go(checked, program, folder):
    checked("record", "-o", "out.pb.gz", "--", *program("real_jobs.py", "pools")).succeed()
    assert len(Profile.read(folder / "out.pb.gz").label_values("pid")) > 1


def test_record_with_uploads(checked, server, cloud, pyroscope):
    options = ["-o", "out.pb.gz", "--cloud-profiler", "--pyroscope", pyroscope.url]
    checked("record", "--match", "awaits.py", "-d", 1, *options, env=cloud.environment).succeed()
    assert cloud.uploads and pyroscope.uploads


@pytest.mark.parametrize("options", ["", "--json", "--native --tasks", "--json --native --tasks"])
def test_dump(checked, start, options):
    target = start("awaits.py", "shapes")
    assert "run_loop" in checked("dump", "-p", target.pid, *options.split()).succeed().output


def test_dump_with_variables(checked, start):
    target = start("dumped.py", "variables")
    assert "closure" in checked("dump", "-p", target.pid, "--locals").succeed().output


@pytest.mark.parametrize("options", ["", "--json"])
def test_ps(checked, server, options):
    assert "awaits.py" in checked("ps", *options.split()).succeed().output


def test_top_without_a_terminal(checked, server):
    run = checked("top", "-p", server, "-d", 2, "--interval", "300ms", "--tasks", "--type", "wall")
    assert "Wall time" in run.succeed().output


def test_top_on_a_terminal(spawn, folder, memcheck, server):
    screen = Terminal(spawn, folder, [*memcheck, "top", "-p", server, "--interval", "300ms"])
    screen.shows("CPU time by function")
    screen.press("t", "s", "l")
    screen.shows("run_loop")
    screen.press("w")
    screen.shows("Wrote")
    screen.press("r", "q")
    assert screen.is_restored()


@pytest.mark.parametrize(
    "options",
    [
        *(f"--format {name}" for name in FORMATS),
        "--lines --average --function run --exclude nothing --thread Main",
        "--base recording-1.pb.gz",
        "--base recording-1.pb.gz --format html",
    ],
)
def test_report(checked, record, server, options):
    paths = [record(server, "--timeline", seconds=0.3).path for _ in range(2)]
    run = checked("report", *paths, "--type=wall", *options.split(), errors="replace")
    assert len(run.succeed().output) > 200


def test_agent(checked, server, folder, cloud, pyroscope):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--window", 1, "--tasks", "--output-dir", "kept", "--listen", port]
    options += ["--cloud-profiler", "--pyroscope", pyroscope.url, "--service", "shop"]
    run = checked("agent", "-p", server, *options, env=cloud.environment)
    wait_until(lambda: len(list(folder.glob("kept/*.pb.gz"))) > 2, "there are profiles")
    pyroscope.wait_for(1)
    for path in "healthz", "metrics", "debug/pprof/profile?seconds=1":
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=PATIENCE) as reply:
            assert reply.read()
    run.terminate()
    run.succeed()


@pytest.mark.parametrize(
    "arguments",
    [
        "record -p 1 --no-subprocesses",
        "record -- no-such-command",
        "dump -p 999999",
        "report /bin/sh",
    ],
)
def test_failures(checked, arguments):
    assert checked(*arguments.split()).finish().returncode

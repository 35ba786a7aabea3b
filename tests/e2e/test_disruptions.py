"""Clock steps, full disks, freezes and bare kernels, as commands other than `record` meet them."""

import errno
import itertools
import os
import time
from pathlib import Path

import pytest

import kernel
from conditions import without_syscalls
from dumps import functions, threads
from harness import wait_until
from made_profiles import write
from namespaces import require
from native_library import preloading
from services import STALL, Reply
from test_faults import MASK, frozen

DAY = 86400


def assert_abut(profiles):
    for earlier, later in itertools.pairwise(sorted(profiles, key=lambda p: p.start_time)):
        assert earlier.start_time + earlier.duration == pytest.approx(later.start_time, abs=2e-6)


def test_the_agent_dates_its_profiles_by_a_clock_that_was_set(agent, start, folder):
    env = preloading("step_clock.c", folder)
    target = start("situations.py", "sleeping")
    began = time.time()
    run = agent("--pid", target.pid, env=env).wait_for_files(1)
    (folder / "STEP").touch()
    profiles = run.wait_for_files(len(run.files()) + 3).stop().profiles()
    elapsed = time.time() - began
    set_back = [profile for profile in profiles if profile.start_time < began]
    assert 2 <= len(set_back) < len(profiles)
    assert all(0 < profile.start_time + DAY - began < elapsed for profile in set_back)
    assert sum(profile.duration for profile in profiles) < elapsed
    assert_abut(set_back)


@pytest.fixture
def disk(spawn, folder):
    """A small file system, reached through the process that has mounted it."""
    require("unshare", "--mount")
    (folder / "disk").mkdir()
    mount = "mount -t tmpfs -o size=1m none disk && echo mounted && exec sleep infinity"
    holder = spawn(["unshare", "--mount", "sh", "-c", mount])
    assert holder.read_line() == "mounted\n"
    return Path(f"/proc/{holder.pid}/root{folder}/disk")


def fill(disk):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(2 << 20))


@pytest.mark.root
def test_a_full_disk_costs_the_agent_files_but_no_upload(agent, start, pyroscope, disk):
    fill(disk)
    target = start("situations.py", "sleeping")
    places = "--output-dir", disk / "kept", "--spool-dir", disk / "spool"
    run = agent("--pid", target.pid, *places, "--pyroscope", pyroscope.url)
    run.folder = disk / "kept"
    run.says("uploads wait in memory")
    run.wait_for(lambda: len(pyroscope.profiles("wall")) >= 3, "uploads arrive")
    assert not os.listdir(run.folder)
    (disk / "filler").unlink()
    run.says("being written again")
    assert run.stop().samples().under("nap")
    assert_abut(pyroscope.profiles("wall"))
    assert run.log.count("free some space") == 1


@pytest.mark.root
@pytest.mark.parametrize("ending", ["html", "svg", "folded", "speedscope.json", "trace.json"])
def test_a_full_disk_leaves_an_older_report_whole(pyprof, folder, disk, ending):
    older = disk / f"out.{ending}"
    older.write_text("an older report")
    fill(disk)
    run = pyprof("report", write(folder / "in.pb.gz", [(["f"], [1, 1])]), "-o", older).finish()
    assert run.returncode == 1 and os.strerror(errno.ENOSPC) in run.errors
    assert older.read_text() == "an older report"
    assert sorted(os.listdir(disk)) == ["filler", older.name]
    (disk / "filler").unlink()
    pyprof("report", "in.pb.gz", "-o", older).succeed()
    assert older.read_text() != "an older report"


def test_dump_and_top_with_more_threads_than_descriptors(start, pyprof):
    target = start("workloads.py", "idle_threads", 100)
    few = ["prlimit", "--nofile=32"]
    dumped = threads(pyprof("dump", "--json", "--pid", target.pid, prefix=few))
    assert {thread["tid"] for thread in dumped.values()} == kernel.threads(target.pid).keys()
    assert sum("_bootstrap" in functions(thread) for thread in dumped.values()) == 100
    top = "top", "--pid", target.pid, "-d", "200ms"
    wait_until(lambda: "101 threads" in pyprof(*top, prefix=few).succeed().output, "top has all")


@pytest.mark.parametrize("command", ["record", "dump", "agent"])
def test_too_few_descriptors_for_any_target(start, pyprof, command):
    target = start("situations.py", "sleeping")
    run = pyprof(command, "--pid", target.pid, prefix=["prlimit", "--nofile=14"]).finish()
    assert run.returncode == 1 and "raise `ulimit -n`" in run.errors


@pytest.mark.root
def test_a_freeze_in_the_middle_of_stops_holds_up_nothing(start, begin_recording, pyprof):
    target = start("situations.py", "python_loop")
    recording = begin_recording(target, "--native", rate=5000)
    with frozen(target.pid):
        recording.stop()
        dumped = threads(pyprof("dump", "--json", "--native", "--locals", "--pid", target.pid))
    assert "count_forever" in functions(dumped["MainThread"])
    before = kernel.cpu_seconds(target.pid)
    wait_until(lambda: kernel.cpu_seconds(target.pid) > before, "it runs again")


@pytest.mark.root
def test_dump_on_a_bare_kernel(start, pyprof):
    require("unshare", "--mount")
    target = start("situations.py", "sleeping")
    denied = without_syscalls("sched_setaffinity", "sched_setattr", "sched_setscheduler")
    bare = ["unshare", "--mount", "sh", "-c", MASK, target.pid, *denied]
    dumped = threads(pyprof("dump", "--json", "--native", "--pid", target.pid, prefix=bare))
    assert "nap" in functions(dumped["MainThread"])


@pytest.mark.parametrize(
    "reply",
    [STALL, Reply(429, b"slow down", [("Retry-After", "3600")])],
    ids=["silent", "refusing"],
)
def test_sigterm_waits_for_no_server(agent, start, pyroscope, folder, reply):
    pyroscope.always = reply
    target = start("situations.py", "sleeping")
    run = agent("--pid", target.pid, "--pyroscope", pyroscope.url, "--spool-dir", folder)
    run.wait_for(lambda: pyroscope.requests, "an upload is under way")
    if reply is not STALL:
        run.says("slow down")
    run.terminate()
    assert run.wait(20) == 0  # The request alone would take 30 s to time out.
    assert "for the next run" in run.log

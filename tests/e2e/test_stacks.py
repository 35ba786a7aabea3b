"""Names, files, lines, threads and states, against what the target says of itself."""

import statistics

import pytest

from dumps import wait_until_parked
from interpreters import every_build
from pprof import Profile

pytestmark = every_build


def stacks_of(samples):
    """Each distinct stack that was read, in the form of the target's facts."""
    stacks = {sample.frames for sample in samples if "[unreadable]" not in sample.functions}
    # While 3.9 passes an exception down a chain of generators, it does not know their callers.
    return [[list(frame) for frame in stack if frame.name != "[truncated]"] for stack in stacks]


@pytest.mark.parametrize("program_name", ["places", "warm_calls"])
def test_stacks_equal_those_of_traceback(start, record, program_name):
    target = start("stacks.py", program_name, env={"PYTHON_JIT": "1"})
    wait_until_parked(target.pid)
    profile = record(target, seconds=0.3).profile
    threads = target.facts()
    assert profile.label_values("thread") == {"MainThread", *threads}
    assert profile.label_values("pid") == {target.pid}
    assert profile.where(thread="MainThread").label_values("tid") == {target.pid}
    for name, thread in threads.items():
        assert stacks_of(profile.where(thread=name, tid=thread["tid"])) == [thread["frames"]], name


def test_names_in_any_alphabet(start, record):
    target = start("stacks.py", "alphabets")
    profile = record(target, seconds=0.3).profile
    threads = target.facts()
    del threads["raw"]
    assert len(threads) == 4
    for name, thread in threads.items():
        assert stacks_of(profile.where(thread=name)) == [thread["frames"]]
    (file,) = {frame.file for frame in profile.frames if frame.name == "raw"}
    assert file.lower() in (r"/raw\xff.py", r"/raw\udcff.py")


def test_waiters_are_blocked_and_use_no_cpu(start, record):
    profile = record(start("stacks.py", "waiters")).profile
    for name in "sleep", "pipe", "lock", "epoll":
        waiter = profile.where(thread=name)
        assert waiter.cpu == 0, name
        assert waiter.wall == pytest.approx(profile.duration, rel=0.03), name
        assert waiter.under("run").label_values("state") == {"blocked"}, name
    working = profile.where(thread="MainThread").under("burn")
    assert "running" in working.label_values("state")
    assert working.label_values("state") <= {"running", "runnable"}


def test_reused_code_addresses_get_their_own_names(pyprof, program, folder):
    command = program("stacks.py", "short_lived_code")
    pyprof("record", "--rate", 1000, "-o", "out.pb.gz", "--", *command).succeed()
    profile = Profile.read(folder / "out.pb.gz")
    weights = [profile.under(f"generated_{number:02}").cpu for number in range(100)]
    usual = statistics.median(weights)
    assert sum(usual / 3 < weight < usual * 3 for weight in weights) >= 85, weights

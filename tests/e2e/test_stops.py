"""The stops of --native and --pause leave no trace in the target."""

import os
import random
import signal
import sys
import time
from subprocess import PIPE

import pytest

import kernel
from chain_rules import assert_true_stacks
from conditions import on_cores, without_syscalls
from harness import wait_until

KILLS = int(os.environ.get("PYPROF_KILLS", "12"))


def is_free(pid):
    threads = kernel.threads(pid).values()
    return all(s["TracerPid"] == "0" and s["State"][0] not in "tT" for s in threads)


def await_stops(pid, count):
    """Of a thread that never sleeps by itself."""

    def stops():
        return int(kernel.fields(pid, "status")["voluntary_ctxt_switches"])

    goal = stops() + count
    wait_until(lambda: stops() >= goal, f"the target was stopped {count} times")


def apart():
    """Prefixes for pyprof and for its target."""
    return on_cores(kernel.CORES[0]), on_cores(kernel.CORES[-1])


@pytest.mark.parametrize(
    "mode", [(), ("--native",), pytest.param(("--pause",), marks=pytest.mark.two_cores)], ids=str
)
def test_a_kill_at_any_moment_leaves_the_target_running(start, pyprof, mode):
    ours, theirs = apart() if "--pause" in mode else ((), ())
    target = start("chains.py", "calls", prefix=theirs)
    chance = random.Random(4)
    for _ in range(KILLS):
        arguments = ["record", "--pid", target.pid, "--rate", 10000, "-o", "a.pb.gz", *mode]
        profiler = pyprof(*arguments, prefix=ours).wait_until_sampling()
        if mode:
            await_stops(target.pid, 1)
        time.sleep(chance.uniform(0, 0.02))
        profiler.kill()
        profiler.finish()
        wait_until(lambda: is_free(target.pid), "the target is free")


def test_no_signal_is_lost(start, begin_recording, library):
    target = start("natives.py", "counting_signals", env=library)
    sent = 0
    for _ in range(KILLS // 3):
        recording = begin_recording(target, "--native", rate=10000)
        for burst in range(4):
            await_stops(target.pid, 2)
            for _ in range(200):
                target.send_signal(signal.SIGRTMAX)  # These queue, and so can be counted.
                sent += 1
                if burst == 3 and sent % 200 == 100:
                    recording.pyprof.kill()
        recording.pyprof.finish()
    wait_until(lambda: target.facts().get("signals") == sent, f"all {sent} signals have arrived")


def test_job_control_works_on_the_target(start, begin_recording):
    target = start("chains.py", "calls")
    recording = begin_recording(target, "--native", rate=10000)
    for _ in range(20):
        await_stops(target.pid, 3)
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: kernel.states(target.pid) == {"T"}, "the target has stopped")
        target.send_signal(signal.SIGCONT)
    recording.stop()
    assert is_free(target.pid)


def test_suspending_pyprof_does_not_suspend_the_target(start, begin_recording):
    target = start("chains.py", "calls")
    recording = begin_recording(target, "--native", rate=10000)
    for _ in range(40):
        await_stops(target.pid, 3)
        recording.pyprof.send_signal(signal.SIGTSTP)
        wait_until(lambda: kernel.states(recording.pyprof.pid) == {"T"}, "pyprof is suspended")
        assert is_free(target.pid)
        recording.pyprof.send_signal(signal.SIGCONT)
    recording.stop()


def test_a_command_keeps_its_exit_status(pyprof, program):
    for status in range(3, 9):
        arguments = ["record", "--native", "--rate", 10000, "-o", "a.pb.gz", "--"]
        profiler = pyprof(*arguments, *program("natives.py", "ending", status)).finish()
        assert profiler.returncode == status, profiler.errors


def test_children_that_die_in_a_stop_reach_their_parent(start, begin_recording):
    target = start("natives.py", "killing_children")
    recording = begin_recording(target, "--native", rate=10000)
    goal = target.facts()["reaped"] + 40
    wait_until(lambda: target.facts()["reaped"] >= goal, "the parent has reaped its children")
    recording.stop()


@pytest.mark.two_cores
def test_epoll_wait_hardly_ever_fails(start, record, library):
    ours, theirs = apart()
    target = start("natives.py", "polling", 20_000, 20, env=library, stdin=PIPE, prefix=theirs)
    summary = record(target, "--native", rate=2000, prefix=ours).summary
    failed, waits = map(int, target.finish("\n").output.split())
    assert failed <= 3 < waits
    assert ("EINTR" in summary) == bool(failed)


def test_a_large_write_is_hardly_ever_cut_short(start, record):
    """Under PYTHONUNBUFFERED, `print` would drop the rest."""
    target = start("natives.py", "writing", stdin=PIPE)
    record(target, "--native", rate=2000, seconds=1.5, cpu_seconds=0.2)
    short, writes = map(int, target.finish("\n").output.split())
    # About one in two thousand is, of some hundreds.
    assert short <= 5 and writes > 10


@pytest.mark.two_cores
def test_pause_gives_whole_stacks_from_a_core_out_of_reach(start, record):
    ours, theirs = apart()
    recording = record(start("chains.py", "calls", prefix=theirs), "--pause", prefix=ours)
    assert_true_stacks(recording.profile)


@pytest.mark.two_cores
@pytest.mark.parametrize("command", ["record -d 200ms", "top -d 200ms", "dump"])
def test_frames_lost_on_a_core_out_of_reach_are_told(start, pyprof, command):
    ours, theirs = apart()
    target = start("chains.py", "calls", prefix=theirs)

    def tells():
        errors = pyprof(*command.split(), "--pid", target.pid, prefix=ours).succeed().errors
        return "lost frames" in errors and "--pause" in errors

    wait_until(tells, "a note names --pause")


def test_pause_stops_nothing_within_reach(start, record):
    core = on_cores(kernel.CORES[0])
    target = start("chains.py", "calls", prefix=core)
    before = kernel.fields(target.pid, "status")["voluntary_ctxt_switches"]
    record(target, "--pause", prefix=core, seconds=0.2)
    assert int(kernel.fields(target.pid, "status")["voluntary_ctxt_switches"]) - int(before) < 10


def assert_python_stacks_and_note(record, target, note, **options):
    def attempt():
        recording = record(target, "--native", seconds=0.2, **options)
        return note in recording.summary and recording.profile.under("calls").cpu > 0

    wait_until(attempt, f"a recording has Python stacks, and says '{note}'")


def test_under_a_debugger_there_are_python_stacks(start, spawn, record, pyprof):
    target = start("chains.py", "calls")
    seize = (
        f"import ctypes, time; ctypes.CDLL(None).ptrace(0x4206, {target.pid}, 0, 0); time.sleep(99)"
    )
    spawn([sys.executable, "-c", seize])
    wait_until(lambda: not is_free(target.pid), "the target is traced")
    assert_python_stacks_and_note(record, target, "debugger")
    dump = ["dump", "--native", "--pid", target.pid]
    wait_until(lambda: "debugger" in pyprof(*dump).succeed().errors, "dump says so too")


def test_without_ptrace_there_are_python_stacks(start, record):
    target = start("chains.py", "calls")
    options = {"prefix": without_syscalls("ptrace")}
    options["env"] = {"ASAN_OPTIONS": "detect_leaks=0"}  # The leak check needs ptrace itself.
    assert_python_stacks_and_note(record, target, "refuses ptrace", **options)

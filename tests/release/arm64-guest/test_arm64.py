"""Runs inside the machine of tests/release/arm64-boot, beside the files of tests/e2e.

Emulated time is slow and uneven, so these tests collect samples until they have enough.
"""

import json
import os
import re
import sys
from pathlib import Path

import pytest

import kernel
from chain_rules import assert_true_stacks
from conditions import UNPRIVILEGED, on_cores
from harness import ROOT, wait_until
from interpreters import on
from pprof import Profile
from test_native import PLUMBING, WORK, dump, in_order  # noqa: F401
from test_tasks import plain

DEBIAN = "3.11-debian"
VERSIONS = [DEBIAN, "3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
every_version = on(*VERSIONS)
old_and_new_glibc = on(DEBIAN, "3.15")


def library(name):
    return {"NATIVE_LIBRARY": str(ROOT / f"build/lib{name}.so")}


@pytest.fixture
def record_until(record):
    def record_until(target, is_enough, *arguments, **options):
        def attempt():
            recording = record(target, *arguments, rate=2000, seconds=2, **options)
            print(recording.summary)
            return recording if is_enough(recording.profile) else None

        return wait_until(attempt, "a recording has enough samples")

    return record_until


@pytest.fixture
def native_stacks(record_until):
    """All running samples that reach the innermost function have these callers."""

    def native_stacks(target, *functions):
        def is_enough(profile):
            return profile.under(functions[-1]).cpu > 0.5 * profile.cpu > 0

        inside = record_until(target, is_enough, "--native").profile.under(functions[-1])
        # A stop that comes late leaves the thread to be read as a sleeper, without its registers.
        inside = inside.where(state="running")
        assert inside and all(in_order(sample.functions, *functions) for sample in inside), inside
        return inside

    return native_stacks


@pytest.fixture
def true_stacks(record):
    """Checks 300 real looks or more. Each counts as many samples if the rate has been lowered."""

    def true_stacks(target, least_whole, **options):
        looks = whole = total = 0
        while looks < 300:
            recording = record(target, rate=5000, seconds=2, **options)
            verdict = assert_true_stacks(recording.profile, least_whole=0)
            assert recording.kernel_cpu.admit(recording.profile.cpu)
            rate = re.search(r"sampled at ([\d.,]+) Hz", recording.summary)[1].replace(",", "")
            looks += float(rate) * recording.profile.duration
            whole, total = whole + verdict.whole, total + verdict.total
            print(f"{looks:.0f} looks; impossible: {verdict.examples}")
        assert whole >= least_whole * total

    return true_stacks


@pytest.mark.parametrize("name", ["test_maps", "test_native", "test_process", "test_os_thread"])
@on(DEBIAN)
def test_units_that_need_a_kernel(spawn, python, name):
    assert spawn([ROOT / "build/unit" / name], cwd=ROOT, stdout=None).finish().returncode == 0


@every_version
def test_every_object_reader(spawn, python):
    command = [ROOT / "build/unit/test_interpreters"]
    assert spawn(command, cwd=ROOT, env={"PYTHON": python}).finish().returncode == 0


@pytest.mark.parametrize(
    ("python", "name"),
    [(DEBIAN, "two_threads"), *((version, "generators") for version in VERSIONS)],
    indirect=["python"],
)
def test_stacks_are_true(start, true_stacks, name):
    true_stacks(start("chains.py", name), least_whole=0.3)


@on(DEBIAN)
def test_stacks_are_true_from_another_core(start, true_stacks):
    ours, theirs = kernel.CORES
    target = start("chains.py", "calls", prefix=on_cores(theirs))
    true_stacks(target, least_whole=0, prefix=on_cores(ours))


@every_version
def test_tasks_equal_the_interpreters_own(start, pyprof):
    target = start("awaits.py", "shapes", env={"FLAVOUR": "c"})
    output = pyprof("dump", "--tasks", "--json", "--pid", target.pid).succeed().output
    found = {
        task["name"]: [plain(f["function"], f["file"], f["line"]) for f in task["frames"][::-1]]
        for task in json.loads(output)["processes"][0]["tasks"]
    }
    facts = target.facts()
    assert facts and all(found[name] == task["frames"] for name, task in facts.items())


@on(DEBIAN)
def test_tasks_are_recorded(start, record_until):
    target = start("awaits.py", "shapes", env={"FLAVOUR": "c"})
    profile = record_until(target, lambda p: p.total("task"), "--tasks").profile
    assert all(profile.where(task=name) for name in target.facts())


@every_version
def test_a_sleeper_has_native_frames(start, dump):  # noqa: F811
    functions = dump(start("natives.py", "sorting"))
    print(functions)
    assert functions[:6] == ["<module>", "run", "sorting", "first", "second", "third"]
    assert in_order(functions, "third", r"\w*sort\w*", "key", "last", "park", r".*")
    assert not any(map(PLUMBING.match, functions)), functions


@pytest.mark.parametrize("name", ["signed", "frameless"])
@on(DEBIAN, "3.9", "3.15")
def test_a_running_thread_has_native_frames(start, native_stacks, name):
    target = start("natives.py", "calling_back", 0, env=library(name))
    inside = native_stacks(target, "calling_back", "outer", "call_back", "inner", *WORK)
    assert not inside.under("[truncated]")


@old_and_new_glibc
def test_through_a_signal_handler(start, native_stacks):
    target = start("natives.py", "in_handler", env=library("signed"))
    native_stacks(target, "in_handler", "work_in_handler", "on_signal", *WORK)


@on(DEBIAN)
def test_frame_records_lead_out_of_code_without_tables(start, native_stacks):
    target = start("natives.py", "calling_back", 0, env=library("tableless"))
    native_stacks(target, "outer", "inner", "work", "hidden_spin")


@old_and_new_glibc
def test_a_sleeper_in_a_library(start, dump):  # noqa: F811
    functions = dump(start("natives.py", "calling_back", 1, env=library("signed")))
    print(functions)
    assert in_order(functions, "outer", "call_back", "inner", r"nap|\[truncated\]")


@pytest.fixture
def yama():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    yield lambda level: scope.write_text(f"{level}\n")
    if scope.read_text() != "3\n":  # That one lasts until the next boot, so its test is the last.
        scope.write_text("0\n")


@pytest.fixture
def stranger(spawn):
    """Unlike the other targets, it has not invited anyone to read it."""
    code = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, 0, 0, 0, 0); print(); input()"
    reading, writing = os.pipe()
    target = spawn([*UNPRIVILEGED, sys.executable, "-uc", code], stdin=reading)
    target.read_line()
    yield target
    os.close(reading)
    os.close(writing)


@pytest.fixture
def refusal(pyprof):
    def refusal(*arguments, **options):
        run = pyprof(*arguments, **options).finish()
        print(run.errors)
        assert run.returncode == 1, run.errors
        return " ".join(run.errors.split())

    return refusal


# It withdraws the invitation that the harness gives, should it have inherited one.
WORKER = """
import ctypes, time
ctypes.CDLL(None).prctl(0x59616D61, 0, 0, 0, 0)
def spin():
    end = time.process_time() + 6
    while time.process_time() < end:
        sum(range(10_000))
spin()
"""


@pytest.mark.parametrize("scope", [1, 2])
def test_yama_refuses_a_user_and_not_root(yama, stranger, pyprof, refusal, scope):
    pyprof("dump", "--pid", stranger.pid, prefix=UNPRIVILEGED).succeed()
    yama(scope)
    for command in "dump", "record":
        message = refusal(command, "--pid", stranger.pid, prefix=UNPRIVILEGED)
        assert f"ptrace_scope is {scope}" in message and "sudo" in message
    assert "<module>" in pyprof("dump", "--pid", stranger.pid).succeed().output


@pytest.mark.parametrize("mode", [[], ["--native"]])
def test_yama_1_lets_a_user_record_a_command(yama, pyprof, folder, mode):
    yama(1)
    wrapped = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", WORKER]
    arguments = ["record", *mode, "--rate", 5000, "-o", "out.pb.gz", "--", *wrapped]
    run = pyprof(*arguments, prefix=UNPRIVILEGED).succeed()
    print(run.errors)
    spin = Profile.read(folder / "out.pb.gz").under("spin")
    assert spin.cpu > 1 and bool(spin.under("sum")) == bool(mode)


def test_yama_1_lets_a_user_run_a_command_under_the_agent(yama, pyprof, folder):
    yama(1)
    arguments = ["agent", "--rate", 5000, "--output-dir", "out", "--", sys.executable, "-c", WORKER]
    print(pyprof(*arguments, prefix=UNPRIVILEGED).succeed().errors)
    assert sum(Profile.read(path).under("spin").cpu for path in folder.rglob("*.pb.gz")) > 1


def test_yama_2_refuses_a_users_own_command(yama, refusal):
    yama(2)
    command = [sys.executable, "-c", WORKER]
    assert "ptrace_scope is 2" in refusal("record", "--", *command, prefix=UNPRIVILEGED)


def test_yama_3_refuses_root(yama, stranger, refusal):
    yama(3)
    assert "ptrace_scope is 3" in refusal("dump", "--pid", stranger.pid)

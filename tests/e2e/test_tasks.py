"""--tasks, against what the target says of its own tasks."""

import json
import os
import re
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

import kernel
from conditions import on_cores
from harness import Recording, wait_until
from interpreters import missing, on
from native_library import preloading
from pprof import Profile, Samples

VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"]
REGISTRIES = ["3.11-debian", "3.14"]  # A weak set, and linked lists.
CASES = [
    *((version, flavour) for version in VERSIONS for flavour in ("c", "python")),
    *((version, "eager") for version in VERSIONS[4:]),
    *((version, "mixed") for version in ("3.8", "3.12", "3.13")),
    ("3.11-debian", "uvloop"),
    *((version, "uvloop") for version in os.environ.get("UVLOOP_VERSIONS", "").split()),
]


@pytest.fixture
def dump(pyprof):
    def dump(target):
        output = pyprof("dump", "--tasks", "--json", "--pid", target.pid).succeed().output
        (process,) = json.loads(output)["processes"]
        return process["tasks"]

    return dump


def plain(name, file, line):
    return [name.rpartition(".")[2], file, line]


def joined(facts, name):
    task = facts[name]
    return (joined(facts, task["waiter"]) if task["waiter"] else []) + task["frames"]


def tasks_of(profile):
    return Samples(sample for sample in profile if sample.values["task"])


def assert_lives_throughout(recording, name):
    """A task's time counts from when pyprof has attached."""
    seconds = recording.profile.where(task=name).total("task")
    assert recording.elapsed.low - 0.01 <= seconds <= recording.profile.duration + 0.01, name


@pytest.mark.parametrize(("python", "flavour"), CASES, indirect=["python"])
def test_chains_equal_the_interpreters_own(python, flavour, start, record, dump):
    env = {"FLAVOUR": flavour}
    if "UVLOOP_FOLDER" in os.environ:  # See tests/release/uvloop.
        name = os.path.basename(python)
        env["PYTHONPATH"] = f"{os.environ['UVLOOP_FOLDER']}/{name[6:]}/lib/{name}/site-packages"
    if flavour == "uvloop" and subprocess.run([python, "-c", "import uvloop"], env=env).returncode:
        missing("uvloop")
    target = start("awaits.py", "shapes", env=env)
    recording = record(target, "--tasks", seconds=0.1)
    profile, listed, facts = recording.profile, dump(target), target.facts()

    found = {
        task["name"]: {
            "waiter": None if task["awaited_by"] is None else listed[task["awaited_by"]]["name"],
            "frames": [plain(f["function"], f["file"], f["line"]) for f in task["frames"][::-1]],
        }
        for task in listed
        if task["name"] in facts
    }
    assert found == facts
    assert len(listed) == len(facts) + 3  # Each loop's first task, and not the finished one.
    assert tasks_of(profile).label_values("task") == {task["name"] for task in listed}
    for name in facts:
        (sample,) = profile.where(task=name).readable
        assert [plain(*frame[:3]) for frame in sample.frames] == joined(facts, name)
        assert sample.labels == {"task": name, "pid": target.pid, "state": "blocked"}
        assert_lives_throughout(recording, name)


@on(*VERSIONS)
def test_a_task_that_blocks_its_loop(start, record, dump):
    target = start("awaits.py", "blocking")
    profile = record(target, "--tasks", seconds=0.05).profile
    (culprit,) = profile.where(task="culprit", state="running")
    assert culprit.functions == ["main", "culprit", "call_database", "park"]
    (victim,) = profile.where(task="victim", state="runnable")
    assert victim.functions == ["wait_on"]
    assert {task["name"]: task["tid"] for task in dump(target)}["culprit"] == target.pid


@on(*VERSIONS[4:])
@pytest.mark.parametrize("flavour", ["c", "python"])
def test_a_task_ends_where_an_eager_one_begins(start, dump, flavour):
    found = {
        task["name"]: [
            frame["function"].rpartition(".")[2]
            for frame in task["frames"]
            if frame["file"].endswith("awaits.py")
        ]
        for task in dump(start("awaits.py", "nested", env={"FLAVOUR": flavour}))
    }
    assert found == {"outer": ["outer"], "middle": ["middle"], "inner": ["by_hand", "inner"]}


@on(*REGISTRIES)
@pytest.mark.parametrize("sleepers", [0, 3000])
def test_time_goes_to_the_await_that_takes_it(start, begin_recording, sleepers):
    target = start("awaits.py", "server", sleepers)
    recording = begin_recording(target, "--tasks")
    before, began = target.facts(), time.monotonic()
    recording.run_for(4)
    after, ended = target.facts(), time.monotonic()
    profile = recording.stop().profile
    sampled = profile.readable.wall  # Of the only thread, so the duration without pyprof's stalls.
    for name in "query_database", "query_cache", "render":
        tasks_there = (after[name] - before.get(name, 0)) / (ended - began)
        found = profile.under("main", "client", "endpoint", name).total("task") / sampled
        assert found == pytest.approx(tasks_there, rel=0.25), name
    asleep = profile.under("nest").total("task")
    assert 0.9 * sleepers * sampled <= asleep <= 1.01 * sleepers * profile.duration
    assert "of task time" in recording.summary and "query_database" in recording.summary
    assert re.search(r"client +awaits.py:\d+ +\(other tasks\)", recording.summary)
    assert re.search(r"query_database +awaits.py:\d+ +sleep", recording.summary)

    assert not any(sample.values["cpu"] or sample.values["wall"] for sample in tasks_of(profile))
    assert profile.wall == pytest.approx(profile.duration, rel=0.03)
    assert recording.kernel_cpu.admit(profile.cpu)


@on("3.8", "3.10", "3.11-debian", "3.13", "3.15", "3.14t")
@pytest.mark.parametrize("apart", [False, pytest.param(True, marks=pytest.mark.two_cores)])
def test_no_chain_mixes_two_moments(start, record, apart):
    """On cores apart, the tasks move all the time while they are read."""
    ours, theirs = map(on_cores, kernel.CORES[:2]) if apart else ((), ())
    target = start("awaits.py", "churn", prefix=theirs)
    samples = Samples()

    def has_a_whole_chain():  # From afar, a hundredth of the looks get one.
        recording = record(target, "--tasks", rate=2000, prefix=ours, seconds=0.4)
        samples.extend(tasks_of(recording.profile))
        return samples.under("driver", "a_top", "a_middle", "a_leaf")

    wait_until(has_a_whole_chain, "a chain is read down to its leaf")
    legal = ["main", "driver", "top", "middle", "leaf", "sleep", "__sleep0"]
    for sample in samples:
        own = [name for name in sample.functions if name[:2] in ("a_", "b_")]
        assert len({name[0] for name in own}) <= 1, sample
        if sample.labels["state"] not in ("running", "unknown"):
            steps = [name[2:] if name in own else name for name in sample.functions]
            assert " ".join(steps) in " ".join(legal), sample
    assert samples.under("[unreadable]").total("task") < 0.5 * samples.total("task")


@on(*REGISTRIES)
def test_names_of_ended_tasks_fold(pyprof, program, folder):
    command = program("awaits.py", "waves")
    finished = pyprof("record", "--tasks", "-r", 500, "-o", "out.pb.gz", "--", *command).succeed()
    profile = Profile.read(folder / "out.pb.gz")
    samples, stalled = profile.under("query_database"), profile.under("[unreadable]").total("task")
    assert "[ended tasks]" in samples.label_values("task")
    assert len(samples.label_values("task")) <= 1101  # The last wave may have been alive.
    seconds = float(finished.output)
    assert 0.7 * (seconds - stalled) <= samples.total("task") <= 1.3 * seconds
    assert stalled < 0.5 * seconds


def test_windows_add_up(start, pyprof, folder):
    target = start("awaits.py", "shapes")
    path = folder / "out.pb.gz"
    arguments = ["top", "--pid", target.pid, "--tasks", "--interval", "100ms", "-o", path]
    recording = Recording(lambda: pyprof(*arguments, stdout=subprocess.DEVNULL), target.pid, path)
    profile, facts = recording.run_for(0.7).stop().profile, target.facts()
    for name in facts:
        assert_lives_throughout(recording, name)
        (sample,) = profile.where(task=name).readable
        assert [plain(*frame[:3]) for frame in sample.frames] == joined(facts, name)


@pytest.mark.parametrize("within_a_tick", [False, True])
def test_time_in_which_pyprof_was_stopped_is_unreadable(
    start, begin_recording, folder, within_a_tick
):
    env = preloading("stop_midway.c", folder)
    recording = begin_recording(start("awaits.py", "shapes"), "--tasks", env=env).run_for(0.2)
    if within_a_tick:
        (folder / "STOP_AT_SELF").touch()
    else:
        recording.pyprof.send_signal(signal.SIGSTOP)
    wait_until(lambda: kernel.states(recording.pyprof.pid) == {"T"}, "pyprof has stopped")
    time.sleep(0.5)
    recording.pyprof.send_signal(signal.SIGCONT)
    profile = recording.run_for(0.1).stop().profile
    for name in tasks_of(profile).label_values("task"):
        assert profile.where(task=name).under("[unreadable]").total("task") > 0.35, name
    assert_lives_throughout(recording, "deep")


def test_the_tree_as_text(start, pyprof):
    target = start("awaits.py", "shapes")
    output = pyprof("dump", "--tasks", "--pid", target.pid).succeed().output
    assert '\nTask "gather": waiting\n    gather_two (' in output
    assert '\n    Task "gather-inner": waiting\n' in output
    assert '\n        Task "gather-leaf": waiting\n' in output
    assert '\n    Tasks "waited-0", "waited-1": waiting\n' in output
    assert "await asyncio.sleep(FOR_EVER)" in output and "\t" not in output


def test_tasks_that_wait_for_each_other(start, pyprof, record):
    target = start("awaits.py", "circle")
    output = pyprof("dump", "--tasks", "--pid", target.pid).succeed().output
    assert "in a circle" in output and output.count('Task "a"') == output.count('Task "b"') == 1
    (sample,) = record(target, "--tasks", seconds=0.05).profile.where(task="a").readable
    assert sample.functions == ["await_other", "await_other"]


@on(*REGISTRIES)
@pytest.mark.parametrize("flavour", ["c", "python"])
def test_a_waiter_behind_many_callbacks(start, dump, flavour):
    tasks = {t["name"]: t for t in dump(start("awaits.py", "callbacks", env={"FLAVOUR": flavour}))}
    assert tasks["observed"]["awaited_by"] == tasks["callbacks"]["id"]


@pytest.mark.parametrize(
    ("python", "flavour"),
    [*((version, "c") for version in VERSIONS), ("3.11-debian", "python")],
    indirect=["python"],
)
def test_a_forked_worker_has_only_its_own_tasks(start, record, dump, flavour):
    parent = start("awaits.py", "forked", env={"FLAVOUR": flavour})
    worker = SimpleNamespace(pid=parent.facts()["worker"])
    wait_until(lambda: kernel.states(worker.pid) == {"S"}, "the worker sleeps")
    assert [task["name"] for task in dump(worker)] == ["own"]
    profile = record(worker, "--tasks", seconds=0.05).profile
    assert tasks_of(profile).label_values("task") == {"own"}


@on("3.13", "3.14", "3.15", "3.14t")
def test_tasks_outlive_the_thread_that_made_them(start, dump):
    assert [task["name"] for task in dump(start("awaits.py", "orphans"))] == ["first", "second"]


def test_a_program_without_asyncio(start, record, dump):
    target = start("stacks.py", "waiters")
    recording = record(target, "--tasks", seconds=0.1)
    assert recording.profile.types[-1] == "task/nanoseconds"
    assert not tasks_of(recording.profile) and "No asyncio task was seen" in recording.summary
    assert dump(target) == []

"""Fork, exec, workers, wrappers, short threads and subinterpreters."""

import http.client
import os
import shlex
import shutil
import socket
import sys

import pytest

import interpreters
import kernel
from harness import PATIENCE, wait_until
from interpreters import missing, on
from pprof import Profile


@pytest.fixture
def launch(pyprof, folder):
    """Record a command to its end. Return the profile and what the command printed."""

    def launch(command, *arguments, **options):
        path = folder / "launched.pb.gz"
        run = pyprof("record", "-r", 200, "-o", path, *arguments, "--", *command, **options)
        output = run.succeed().output
        return Profile.read(path), output

    return launch


@pytest.mark.parametrize("next_python", ["3.11-debian", "3.13"])
def test_exec_of_another_python(launch, program, next_python):
    env = {"NEXT_PYTHON": interpreters.first_of(next_python)}
    profile, output = launch(program("lives.py", "before"), env=env)
    for function, seconds in zip(["before", "after"], output.split(), strict=True):
        assert 0.25 < profile.under(function, "spin_for").wall < float(seconds) + 0.15, profile
    assert not profile.under("before", "after")
    assert len(profile.label_values("pid")) == 1


@pytest.mark.parametrize("script", ["sleep 0.1; exec {}", "sleep 0.1; {}; true"])
def test_a_shell_around_python(launch, program, script):
    command = shlex.join(map(str, program("lives.py", "after")))
    profile, seconds = launch(["sh", "-c", script.format(command)])
    assert 0.25 < profile.under("after").wall < float(seconds) + 0.15, profile


def test_a_command_is_sampled_from_its_first_imports(launch, python):
    command = [python, "-c", "import asyncio, decimal, email.message, unittest"]
    profile, _ = launch(command, "-r", 2000)
    assert profile.under("<module>", "_find_and_load").cpu > 0.3 * profile.cpu, profile


@on("3.8", "3.11", "3.13")
def test_a_fork_from_c(launch, program):
    profile, _ = launch(program("lives.py", "forks_from_c"))
    child = profile.under("forks_from_c", "in_child")
    assert child.wall > 0.25, profile
    (pid,) = child.label_values("pid")
    assert profile.where(pid=pid).label_values("tid") - {None} == {pid}
    assert not profile.where(pid=pid).under("park")


@pytest.mark.parametrize("method", range(3), ids=["fork", "spawn", "forkserver"])
def test_more_busy_workers_than_cores(launch, program, method):
    cores = ["taskset", "--cpu-list", ",".join(map(str, kernel.CORES[:2]))]
    profile, output = launch([*cores, *program("lives.py", "pool", method)])
    *workers, kernel_cpu = output.split()
    for worker in map(int, workers):
        working = profile.where(pid=worker).under("in_child")
        assert working.wall > 0.35 and working.cpu > 0, profile
    if method < 2:  # A fork server's children are not the parent's to count.
        assert profile.cpu == pytest.approx(float(kernel_cpu), rel=0.15, abs=0.1)


def test_no_subprocesses(launch, program):
    profile, _ = launch(program("lives.py", "pool", 0), "--no-subprocesses")
    assert len(profile.label_values("pid")) == 1
    assert not profile.under("in_child")


def test_pools_that_come_and_go(launch, program):
    profile, output = launch(program("lives.py", "churning_pools"))
    pids = profile.label_values("pid")
    for other in map(int, output.split()):  # Python for only the moment between fork and exec.
        assert profile.where(pid=other).wall < 0.25 * profile.duration
    assert len(pids) > 30 and profile.under("in_child").cpu > 0


@on("3.8", "3.11", "3.14t")
def test_names_and_ids_of_short_threads_never_cross(start, record):
    profile = record(start("lives.py", "churning_threads")).profile
    steady = profile.where(thread="steady")
    assert steady.under("steady", "park").wall == pytest.approx(profile.duration, rel=0.03)
    for function in "even", "odd":
        samples = profile.under(function, "spin_for")
        tids = samples.label_values("tid")
        names = [name for tid in tids for name in profile.where(tid=tid).label_values("thread")]
        assert len(names) == len(tids), profile
        # One that ended before its name was read has the kernel's (the program's), or none.
        own = [name for name in names if name and not name.startswith("python")]
        assert all(name.startswith(function + "-") for name in own), profile
        assert len(set(own)) == len(own) >= max(5, 0.7 * len(names)), profile


def test_each_name_of_a_renamed_thread_has_its_own_time(launch, program):
    profile, _ = launch(program("lives.py", "renamed"))
    for function in "even", "odd":
        named = profile.where(thread=f"{function} job")
        assert named.under(function).cpu > 0.6 * named.cpu > 0.3, profile


@on("3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15")
def test_subinterpreters(start, record):
    recording = record(start("lives.py", "subinterpreters"))
    profile = recording.profile
    assert recording.kernel_cpu.admit(profile.cpu)
    assert profile.wall == pytest.approx(3 * profile.duration, rel=0.03)
    assert profile.under("in_main").label_values("thread") == {"MainThread"}
    for name in "in_first", "in_second":
        inside = profile.under("enter_subinterpreter", "<module>", name)
        assert inside == profile.under(name)
        assert inside.label_values("thread") == {name}
        assert inside.wall > 0.8 * profile.duration


def server_command(name, listener, stage):
    if name == "gunicorn":
        bind = f"fd://{listener.fileno()}"
        return [sys.executable, "-m", "gunicorn", "--preload", "-w", 4, "-b", bind, "lives"]
    if not shutil.which("uwsgi"):
        missing("uwsgi")
    options = f"--plugin python3 --master --processes 4 --http-socket fd://{listener.fileno()}"
    return ["uwsgi", *options.split(), "--disable-logging", "--module", "lives"]


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as file:
        return [int(child) for child in file.read().split()]


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi"])
def test_a_servers_workers_from_the_shell_above(spawn, stage, record, name):
    if os.path.exists("/proc/sys/kernel/yama") and os.geteuid():
        pytest.skip("under Yama only root may attach to the workers")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = shlex.join(map(str, server_command(name, listener, stage)))
        shell = spawn(["sh", "-c", f"{command}; true"], cwd=stage, pass_fds=[listener.fileno()])
        port = listener.getsockname()[1]
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request("GET", "/")
    assert connection.getresponse().read() == b"ok"
    (master,) = children(shell.pid)
    wait_until(lambda: len(children(master)) == 4, "all workers have started")
    workers = set(children(master))

    if name == "uwsgi":
        idle = record(master, seconds=0.2).profile
        assert idle.under("[no python]").label_values("pid") >= workers

    spawn(["wrk", "--threads=1", "--connections=8", "--duration=30s", f"http://127.0.0.1:{port}/"])
    wait_until(lambda: all(kernel.cpu_seconds(pid) > 0.1 for pid in workers), "all workers work")

    def private_kilobytes():
        return sum(kernel.kilobytes(pid, "smaps_rollup", "Private_Dirty") for pid in workers)

    before = private_kilobytes()
    profile = record(shell, seconds=1, rate=200).profile
    serving = profile.under("application", "burn")
    assert serving.label_values("pid") == workers
    assert serving.cpu > 0.6 * profile.cpu, profile
    assert profile.label_values("pid") == workers | {master}
    assert private_kilobytes() - before < 4 * 300

"""The agent as an application's parent."""

import json
import os
import signal
import socket
from subprocess import PIPE

import pytest

import kernel
from harness import wait_until
from namespaces import only_child


@pytest.fixture
def served(agent, program):
    """The agent, and the ids of its sampling side and of a server under it."""

    def served(*arguments):
        run = agent(*arguments, "--", *program("families.py", "server"), stdin=PIPE)
        server = int(run.read_line())
        return run, parent_of(server), server

    return served


def parent_of(pid):
    return int(kernel.fields(pid, "status")["PPid"])


def drain(run, status):
    run.terminate()
    assert run.read_line() == "draining\n"
    assert run.finish(f"{status}\n").returncode == status, run.errors


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["exit_with", 0], 0), (["exit_with", 7], 7), (["die_of", 9], 137)],
)
def test_the_status_is_the_commands(agent, program, unprivileged, arguments, status):
    run = agent("--window", "1h", "--", *program("commands.py", *arguments), prefix=unprivileged)
    assert run.finish().returncode == status, run.errors
    assert run.samples().under("work").cpu > 0


def test_commands_that_are_not_python(agent):
    assert agent("--", "sh", "-c", "exit 3").finish().returncode == 3
    missing = agent("--", "no-such-program").finish()
    assert missing.returncode == 127 and "command not found" in missing.errors


def test_the_command_inherits_what_it_would_have(agent, spawn, program):
    ignoring = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR2", "prlimit", "--nofile=99:"]
    command = program("commands.py", "inheritance")
    alone = spawn([*ignoring, *command]).finish().output
    assert json.loads(agent("--", *command, prefix=ignoring).succeed().output) == json.loads(alone)


def test_signals_are_passed_on_and_the_drain_is_awaited(served):
    run, sampling, server = served(
        "--window", "1h", "--listen", 0, "--output-dir", "pyprof-profiles"
    )
    assert parent_of(sampling) == run.pid  # An ancestor, as Yama demands.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR2, signal.SIGWINCH:
        run.send_signal(number)
        assert int(run.read_line()) == number
    run.wait_for(lambda: run.metrics()["targets"], "the sampler has found the server")
    run.terminate()
    assert run.read_line() == "draining\n"
    run.wait_for_files(1)  # In case SIGKILL ends the drain.
    assert run.finish("5\n").returncode == 5
    assert run.samples().where(pid=server).under("drain").cpu > 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_crash_of_the_sampling_side_leaves_the_command_running(served, number):
    run, sampling, server = served()
    run.wait_for_files(1)
    os.kill(sampling, number)
    run.says("profiling has stopped")
    assert parent_of(server) == run.pid
    drain(run, 6)


def test_a_stuck_sampling_side_does_not_keep_the_parent(served):
    run, sampling, _ = served()
    run.wait_for_files(1)
    os.kill(sampling, signal.SIGSTOP)
    drain(run, 4)


def test_a_destination_that_cannot_start_costs_only_the_profiles(served, agent, program):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = program("families.py", "server")
        run = agent("--listen", taken.getsockname()[1], "--", *command, stdin=PIPE)
        run.read_line()
        run.says("Address already in use(.|\n)*profiling has stopped")
    drain(run, 0)


def test_orphans_are_reaped(agent, program):
    run = agent("--", *program("families.py", "orphan"))
    orphan = int(run.read_line())
    wait_until(lambda: parent_of(orphan) == only_child(run.pid), "the orphan is adopted")
    os.kill(orphan, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{orphan}"), "the orphan is reaped")

"""`pyprof record -- COMMAND`: the command runs as it would alone."""

import json
import resource
import signal
from subprocess import PIPE

import pytest

from harness import wait_until
from interpreters import every_build
from pprof import Profile


@pytest.fixture
def launch(pyprof, program):
    def launch(*arguments, flags=(), **options):
        command = program("commands.py", *arguments)
        return pyprof("record", "-o", "out.pb.gz", *flags, "--", *command, **options)

    return launch


@pytest.fixture
def written(folder):
    return lambda: Profile.read(folder / "out.pb.gz")


@every_build
def test_all_of_its_cpu_time_is_counted(launch, written):
    def children_cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = children_cpu()
    launch("exit_with", 0).succeed()
    with_pyprofs_own = children_cpu() - before
    profile = written()
    assert 0.6 * with_pyprofs_own < profile.cpu <= with_pyprofs_own
    assert profile.under("<module>", "work").cpu > 0.5 * profile.cpu


def test_its_exit_status_is_passed_on(launch, written):
    assert launch("exit_with", 7).finish().returncode == 7
    assert written().under("work")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_its_death_by_a_signal_is_passed_on(launch, written, number):
    assert launch("die_of", int(number)).finish().returncode in (128 + number, -number)
    assert written().under("work")


def test_it_keeps_standard_input_and_output(launch):
    assert launch("shout", stdin=PIPE).finish("quiet words\n").output == "QUIET WORDS\n"


def test_it_inherits_nothing_from_pyprof(launch, spawn, program):
    room_to_raise = ["prlimit", "--nofile=256:"]
    alone = spawn([*room_to_raise, *program("commands.py", "inheritance")]).finish()
    launched = launch("inheritance", prefix=room_to_raise).succeed()
    assert json.loads(launched.output) == json.loads(alone.output)


def test_it_outlives_the_duration(launch, folder, written):
    run = launch("wait_for_input", flags=["--duration", "500ms"], stdin=PIPE)
    assert run.read_line() == "ready\n"
    wait_until((folder / "out.pb.gz").exists, "the profile is written")
    assert written().under("<module>")
    assert run.finish("5\n").returncode == 5


def test_it_needs_no_privilege(launch, written, unprivileged):
    launch("exit_with", 0, prefix=unprivileged).succeed()
    assert written().under("work")


def test_a_shell_may_exec_it(pyprof, program, written):
    command = ["sh", "-c", 'sleep 0.1; exec "$@"', "sh", *program("commands.py", "exit_with", 0)]
    pyprof("record", "-o", "out.pb.gz", "--", *command).succeed()
    assert written().under("work")


@pytest.mark.parametrize("command", ["record", "dump", "top"])
def test_no_command_passes_on_a_secret(pyprof, folder, command):
    names = "PYPROF_PYROSCOPE_TOKEN", "PYPROF_PYROSCOPE_PASSWORD", "PYPROF_LISTEN_TOKEN"
    env = {**dict.fromkeys(names, "hush"), "OTHER": "kept"}
    pyprof(command, "--", "sh", "-c", "env >inherited", env=env).finish()
    inherited = (folder / "inherited").read_text()
    assert "OTHER=kept" in inherited and "hush" not in inherited

"""Each failure names its cause and the next thing to try, and leaves no file behind."""

import re
from pathlib import Path

import pytest

import kernel
from conditions import as_user, without_capability
from harness import ROOT, Target, wait_until
from interpreters import unsupported


@pytest.fixture
def refusal(pyprof, folder):
    def refusal(*arguments, status=1, **options):
        run = pyprof(*arguments, **options).finish()
        assert (run.returncode, run.output) == (status, ""), run.errors
        assert not list(folder.iterdir())
        return run.errors

    return refusal


def test_no_such_process(refusal):
    pid = int(Path("/proc/sys/kernel/pid_max").read_text())  # One above the highest.
    message = refusal("record", "--pid", pid)
    assert str(pid) in message and re.search("no (such )?process", message, re.I)


def test_a_zombie_has_exited(refusal, start):
    target = start("situations.py", "sleeping")
    target.kill()
    wait_until(lambda: kernel.states(target.pid) == {"Z"}, "the target is a zombie")
    assert "exited" in refusal("record", "--pid", target.pid)


def test_not_python(refusal, spawn):
    target = spawn(["sh", "-c", "echo ready; exec sleep infinity"], Target).wait_until_ready()
    message = refusal("record", "--pid", target.pid)
    assert str(target.pid) in message and re.search(r"\bnot?\b.*Python", message)


def test_a_command_that_is_not_python(pyprof, folder):
    run = pyprof("record", "--", "sleep", "0.2").finish()
    assert run.returncode == 1 and re.search(r"\b(not?|never)\b.*Python", run.errors)
    assert not list(folder.iterdir())


def test_a_command_that_does_not_exist(pyprof, folder):
    run = pyprof("record", "--", "no-such-command").finish()
    assert run.returncode in (1, 127) and "no-such-command" in run.errors
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "command, advice",
    [("python3 app.py", "leave out the quotes"), ("A=/b", "env NAME=VALUE"), ("-m", "python3 -m")],
)
def test_a_command_that_is_written_wrongly(refusal, command, advice):
    assert advice in refusal("record", "--", command, status=127)


@pytest.mark.parametrize(
    "arguments, noted",
    [
        ("echo -o a.html", "-o"),
        ("echo --duration=3", "--duration"),
        ("echo --durations --help -x --idle", None),
        ("-- echo -o a.html", None),
    ],
)
def test_an_option_after_the_command_is_pointed_out(pyprof, arguments, noted):
    run = pyprof("record", *arguments.split()).finish()
    assert run.output == arguments.split("echo ")[1] + "\n"
    assert re.findall(r"(\S+) comes after the command", run.errors) == ([noted] if noted else [])


@pytest.mark.parametrize("version", ["2.7", "3.6", "3.7"])
def test_an_unsupported_version_is_named(refusal, spawn, version):
    command = [unsupported(version), "-uc", "import time; print('ready'); time.sleep(3600)"]
    message = refusal("record", "--pid", spawn(command, Target).wait_until_ready().pid)
    assert version in message


def test_a_child_that_cannot_be_read_is_named(pyprof, python):
    child = [str(unsupported("3.7")), "-c", "import time; time.sleep(0.7)"]
    script = f"import subprocess; subprocess.run({child!r})"
    run = pyprof("record", "-o", "out.pb.gz", "--", python, "-c", script).succeed()
    assert "Not every process is in the profile" in run.errors and "3.7" in run.errors


@pytest.mark.root
def test_another_users_process(refusal, start):
    target = start("situations.py", "sleeping")
    assert "sudo" in refusal("record", "--pid", target.pid, prefix=as_user(65534))


@pytest.mark.root
def test_root_without_the_ptrace_capability(refusal, start, unprivileged):
    target = start("situations.py", "sleeping", prefix=unprivileged)
    prefix = without_capability("sys_ptrace")
    assert "SYS_PTRACE" in refusal("record", "--pid", target.pid, prefix=prefix)


@pytest.mark.parametrize(
    "arguments, named",
    [
        ("", "record"),
        ("recrod", "recrod"),
        ("app.py", "record, top"),
        ("help recrod", "recrod"),
        ("record", "--pid"),
        ("record --pid PID --idle", "--type wall"),
        ("record --pid PID -t", "report --thread"),
        ("record --pid PID --nonblocking", "leave it out"),
        ("top --pid PID --delay 2", "--interval"),
        ("report a.pb.gz --lines -o a.svg", "for the table"),
        ("record --frobnicate", "--frobnicate"),
        ("record --pid twelve", "twelve"),
        ("record --pid -5", "-5"),
        ("record --pid PID -- true", "--pid"),
        ("record --pid PID --rate 0", "rate"),
        ("record --pid PID --rate 1e99", "1e99"),
        ("record --pid PID --rate fast", "fast"),
        ("record --pid PID --duration -1", "duration"),
        ("record --pid PID --duration nan", "nan"),
        ("record --pid PID --duration 3weeks", "3weeks"),
        ("record --pid PID --format bitmap", "bitmap"),
    ],
)
def test_wrong_usage(refusal, spawn, arguments, named):
    ours = spawn(["sleep", "infinity"])
    assert named in refusal(*arguments.replace("PID", str(ours.pid)).split(), status=2)


def test_help_and_version_go_to_standard_output(pyprof):
    assert "record" in pyprof("--help").succeed().output
    assert "--duration" in pyprof("record", "--help").succeed().output
    assert pyprof("help").succeed().output == pyprof("--help").succeed().output
    assert pyprof("help", "top").succeed().output == pyprof("top", "--help").succeed().output
    assert (ROOT / "VERSION").read_text().strip() in pyprof("--version").succeed().output

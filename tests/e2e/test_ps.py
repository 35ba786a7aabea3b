"""`pyprof ps` and `--match`, each in a PID namespace that holds only the test's processes."""

import json
import re
import subprocess

import pytest

import interpreters
from conditions import as_user, without_capability
from dumps import processes
from harness import Target
from namespaces import private_processes
from pprof import Profile

pytestmark = pytest.mark.root

SLEEPER = "import os, time; print(os.getpid()); time.sleep(3600)"


@pytest.fixture
def inside(spawn, folder):
    return private_processes(spawn, folder)


@pytest.fixture
def sleeper(spawn, inside, python):
    """Starts one, and returns its id in the namespace."""

    def sleeper(*arguments, python=python, prefix=()):
        command = [*inside, *prefix, python, "-uc", SLEEPER, *arguments]
        return int(spawn(command, Target).read_line())

    return sleeper


def version_of(python):
    code = "import sys; print(sys.version.split()[0] + 't' * ('t' in sys.abiflags))"
    return subprocess.check_output([python, "-c", code], text=True).strip()


def test_every_interpreter_is_listed_with_its_version(pyprof, sleeper, inside):
    expected = {sleeper(python=p): version_of(p) for p in set(interpreters.installed().values())}
    listed = processes(pyprof("ps", "--json", prefix=inside))
    assert {entry["pid"]: entry["python"] for entry in listed} == expected
    assert {(e["user"], e["uid"], e["attach"], e["reason"]) for e in listed} == {
        ("root", 0, "yes", None)
    }


def test_the_table(pyprof, sleeper, inside, python):
    pid = sleeper("two words", "\x1b[2J\n")
    run = pyprof("ps", prefix=inside).succeed()
    heading, row = run.output.splitlines()
    assert heading.split() == ["PID", "PYTHON", "USER", "CONTAINER", "ATTACH", "COMMAND"]
    assert row.split()[:3] == [str(pid), version_of(python), "root"]
    assert row[heading.index("ATTACH") :].startswith("yes ")
    assert row[heading.index("COMMAND") :] == rf"{python} -uc {SLEEPER} two words \x1b[2J\x0a"
    assert run.errors == ""


def test_no_python_at_all(pyprof, inside):
    assert processes(pyprof("ps", "--json", prefix=inside)) == []
    assert "no Python process" in pyprof("ps", prefix=inside).succeed().errors


def test_an_unsupported_version(pyprof, sleeper, inside):
    pid = sleeper(python=interpreters.unsupported("3.7"))
    (entry,) = processes(pyprof("ps", "--json", prefix=inside))
    assert (entry["pid"], entry["attach"], entry["python"][:4]) == (pid, "unsupported", "3.7.")
    assert "too old" in entry["reason"]


@pytest.mark.parametrize(
    "reader, fix", [(as_user(65533), "sudo"), (without_capability("sys_ptrace"), "SYS_PTRACE")]
)
def test_a_refusal_names_its_cause_and_fix(pyprof, sleeper, inside, unprivileged, reader, fix):
    pid = sleeper(prefix=unprivileged)
    prefix = [*inside, *reader]
    listing = json.loads(pyprof("ps", "--json", prefix=prefix).succeed().output)
    (entry,) = listing["processes"]
    assert (entry["pid"], entry["uid"], entry["attach"]) == (pid, 65534, "denied")
    assert entry["python"] is None and listing["unreadable"] == 1  # The namespace's first process.
    refusals = [entry["reason"], pyprof("ps", prefix=prefix).succeed().errors]
    for command in ["dump", "--pid", pid], ["record", "--match", "time.sleep"]:
        run = pyprof(*command, prefix=prefix).finish()
        assert run.returncode == 1
        refusals.append(run.errors)
    for refusal in refusals:
        assert "another user (uid 65534)" in refusal and fix in refusal


def test_hidepid_is_named(pyprof, sleeper, inside):
    pid = sleeper()
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t proc -o hidepid=2 proc /proc; exec "$@"']
    run = pyprof("dump", "--pid", pid, prefix=[*inside, *hidden, "sh", *as_user(65534)]).finish()
    assert run.returncode == 1 and "hidepid" in run.errors


def test_match_chooses_by_command_line(pyprof, sleeper, inside, folder):
    web, other_web, _ = sleeper("web-1"), sleeper("web-22"), sleeper("queue")
    dumped = processes(pyprof("dump", "--json", "--match", "web-[0-9]+$", prefix=inside))
    assert [process["pid"] for process in dumped] == [web, other_web]
    pyprof("record", "--match", "web-", "-d", 0.1, "-o", "out.pb.gz", prefix=inside).succeed()
    assert Profile.read(folder / "out.pb.gz").label_values("pid") == {web, other_web}
    run = pyprof("dump", "--match", "mail", prefix=inside).finish()
    assert run.returncode == 1 and re.search("no Python process.*'mail'", run.errors)


@pytest.mark.parametrize(
    "arguments, named",
    [
        (["dump", "--match", "("], "regular expression"),
        (["record", "--match", "a", "--match", "b"], "twice"),
        (["record", "--match", "a", "--pid", 1], "not both"),
        (["record", "--match", "a", "--", "true"], "not both"),
        (["dump"], "--match"),
        (["ps", "extra"], "arguments"),
    ],
)
def test_wrong_usage(pyprof, inside, arguments, named):
    run = pyprof(*arguments, prefix=inside).finish()
    assert run.returncode == 2 and named in run.errors

"""Targets in other namespaces and in runc's containers, from the host and from a sibling."""

from pathlib import Path
from subprocess import PIPE

import pytest

import kernel
from dumps import functions, processes, threads, wait_until_parked
from harness import Pyprof, Target
from interpreters import first_of, on
from namespaces import NEW_PID_NAMESPACE, Containers, only_child, require
from pprof import Profile

pytestmark = pytest.mark.root


def assert_spinner_and_sleeper(profile):
    assert profile.label_values("thread") - {None} == {"MainThread", "spinner", "sleeper"}
    assert profile.where(thread="spinner").under("spin").cpu > 0
    assert profile.where(thread="sleeper").cpu == 0
    assert profile.where(thread="sleeper").under("sleep").wall > 0.9 * profile.duration


@on("3.8", "3.13", "3.11-musl")
@pytest.mark.parametrize("more", [[], ["--map-root-user"]], ids=["pid", "pid-and-user"])
def test_a_new_pid_namespace(start, record, pyprof, more):
    require(*NEW_PID_NAMESPACE, *more)
    wrapper = start("dumped.py", "spinner_and_sleeper", prefix=[*NEW_PID_NAMESPACE, *more])
    pid = only_child(wrapper.pid)
    profile = record(pid, seconds=0.3).profile
    assert_spinner_and_sleeper(profile)
    assert profile.label_values("tid") - {None} == kernel.threads(pid).keys()
    (spinner,) = profile.where(thread="spinner").label_values("tid")
    on_core = {
        t: int(Path(f"/proc/{t}/schedstat").read_text().split()[0])
        for t in kernel.threads(pid)
        if t != pid
    }
    assert spinner == max(on_core, key=on_core.get)

    dumped = threads(pyprof("dump", "--json", "--pid", wrapper.pid))
    assert dumped["spinner"]["tid"] == spinner
    assert dumped["sleeper"]["frames"][0]["source"] == "never.acquire()"


def test_a_new_mount_namespace_has_its_own_sources(spawn, program, pyprof, folder):
    require("unshare", "--mount")
    (folder / "app").mkdir()
    file = folder / "app/main.py"
    file.write_text("\nthe host's\n")
    script = f'mount -t tmpfs none app; printf "\\nits own\\n" > {file}; exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *program("dumped.py", "named_files")]
    target = spawn(command, Target, stdin=PIPE)
    with target.stdin:
        target.stdin.write(str(file))
    wait_until_parked(target.wait_until_ready().pid)
    dumped = threads(pyprof("dump", "--json", "--pid", target.pid))
    assert dumped[str(file)]["frames"][0]["source"] == "its own"


@pytest.fixture
def containers(folder):
    with Containers(folder) as containers:
        yield containers


@pytest.fixture
def contained(containers, spawn, stage, folder):
    """3.9 in a container as uid 1000, at a path where the host has 3.13."""
    old, new = (Path(first_of(name)).resolve().parents[1] for name in ("3.9", "3.13"))
    home = folder / "python"
    home.symlink_to(new)

    def contained(program, mounts=(), input=""):
        command = ["env", f"LD_LIBRARY_PATH={home}/lib", home / "bin/python3", "/app/dumped.py"]
        mounts = {home: old, "/app": stage, **dict(mounts)}
        name, command = containers.command([*command, program], mounts, uid=1000)
        runc = spawn(command, Target, stdin=PIPE)
        with runc.stdin:
            runc.stdin.write(input)
        assert runc.read_line() == "ready\n"
        return name, containers.pid_of(name)

    return contained


def assert_dumped(run):
    (process,) = processes(run)
    (sleeper,) = [thread for thread in process["threads"] if thread["name"] == "sleeper"]
    assert process["python"].startswith("3.9.") and functions(sleeper)[0] == "sleep"
    innermost, caller = sleeper["frames"][:2]
    assert (innermost["file"], innermost["source"]) == ("/app/dumped.py", "never.acquire()")
    assert caller["source"] == "self._target(*self._args, **self._kwargs)"


def test_a_container_from_the_host(contained, record, pyprof):
    _, pid = contained("spinner_and_sleeper")
    recording = record(pid, seconds=0.3)
    assert "Python 3.9." in recording.summary
    assert_spinner_and_sleeper(recording.profile)
    assert_dumped(pyprof("dump", "--json", "--pid", pid))


def test_a_container_from_a_sibling(contained, containers, spawn, stage, folder):
    name, pid = contained("spinner_and_sleeper")

    def sibling(*arguments, capabilities=("CAP_SYS_PTRACE",), **options):
        command = ["/tools/pyprof", *arguments]
        _, command = containers.command(command, {"/tools": stage}, 0, capabilities, beside=pid)
        return spawn(command, Pyprof, **options)

    (entry,) = processes(sibling("ps", "--json"))
    assert (entry["pid"], entry["uid"], entry["attach"]) == (1, 1000, "yes")
    assert entry["python"].startswith("3.9.") and entry["container"] == name[:12]
    assert_dumped(sibling("dump", "--json", "--match", "dumped.py"))
    with open(folder / "out.pb.gz", "wb") as file:
        sibling("record", "-p", 1, "-d", 0.4, "-o", "-", stdout=file).succeed()
    assert_spinner_and_sleeper(Profile.read(folder / "out.pb.gz"))

    refused = sibling("dump", "--pid", 1, capabilities=()).finish()
    assert refused.returncode == 1 and "--cap-add SYS_PTRACE" in refused.errors


def test_no_source_name_leads_out_of_the_root(contained, pyprof, folder):
    secret, files = folder / "secret.py", folder / "files"
    secret.write_text("\nthe host's\n")
    files.mkdir()
    (files / "real.py").write_text("\nits own\n")
    (files / "within.py").symlink_to("/files/real.py")
    (files / "absolute.py").symlink_to(secret)
    (files / "relative.py").symlink_to(f"{'../' * 20}{secret}")
    (files / "top").symlink_to("/")
    inside = ["/files/within.py", "/../../files/real.py", "files/top/files/real.py"]
    outside = ["/files/absolute.py", "/files/relative.py", f"/files/top/{secret}", str(secret)]
    outside += [f"{'../' * 20}{secret}", f"/proc/self/root/{secret}", f"/proc/1/root/../{secret}"]
    _, pid = contained("named_files", {"/files": files}, "\n".join(inside + outside))
    wait_until_parked(pid)
    dumped = threads(pyprof("dump", "--json", "--pid", pid))
    shown = [dumped[file]["frames"][0].get("source") for file in inside + outside]
    assert shown == ["its own"] * len(inside) + [None] * len(outside)

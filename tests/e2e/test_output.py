"""The profile's file: what it holds, who can read it, and what a failed write leaves."""

import errno
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from interpreters import missing
from pprof import Profile


def test_types_and_times(start, record):
    began = time.time()
    profile = record(start("situations.py", "python_loop"), rate=250, seconds=0.3).profile
    assert profile.types == ["samples/count", "cpu/nanoseconds", "wall/nanoseconds"]
    assert (profile.default_type, profile.period_type) == ("cpu", "cpu/nanoseconds")
    assert profile.period == 1 / 250
    assert began <= profile.start_time <= time.time()


def test_go_tool_pprof_shows_module_and_lambda(start, record, spawn):
    if not shutil.which("go"):
        missing("go")
    path = record(start("stacks.py", "places"), seconds=0.2).path
    command = ["go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=wall", path]
    go = spawn(command, stderr=subprocess.PIPE).finish()
    assert (go.returncode, go.errors) == (0, "")
    names = [line.split()[-1] for line in go.output.splitlines()]
    assert "<module>" in names
    assert "in_a_callback.<locals>.<lambda>" in names


def test_arguments_and_environment_stay_out(pyprof, program, folder):
    command = program("commands.py", "exit_with", "0" * 20)
    pyprof("record", "-o", "out.pb.gz", "--", *command, env={"TOKEN": "hunter2"}).succeed()
    text = "\n".join(Profile.read(folder / "out.pb.gz").strings)
    assert "commands.py" in text and "hunter2" not in text and "0" * 20 not in text


def test_each_default_name_is_new(start, pyprof, folder):
    target = start("situations.py", "sleeping")
    summaries = [pyprof("record", "-p", target.pid, "-d", "50ms").succeed().errors for _ in "123"]
    paths = list(folder.iterdir())
    assert len(paths) == 3
    for path in paths:
        assert path.name.endswith(".pb.gz") and Profile.read(path)
        assert any(path.name in summary for summary in summaries)


def test_standard_output(start, pyprof, folder):
    target = start("situations.py", "sleeping")
    run = pyprof("record", "-p", target.pid, "-d", "200ms", "-o", "-", encoding=None).succeed()
    assert Profile(run.output).under("nap")
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "path, cause",
    [
        ("absent/out.pb.gz", errno.ENOENT),
        ("read-only/out.pb.gz", errno.EACCES),
        ("folder.pb.gz", errno.EISDIR),
    ],
)
def test_an_unwritable_output_fails_before_the_command_starts(
    pyprof, python, folder, unprivileged, path, cause
):
    (folder / "read-only").mkdir(0o555)
    (folder / "folder.pb.gz").mkdir()
    command = [python, "-c", "print('started')"]
    run = pyprof("record", "-o", path, "--", *command, prefix=unprivileged).finish()
    assert (run.returncode, run.output) == (1, "")
    assert path in run.errors and os.strerror(cause) in run.errors


def test_an_unwritable_output_fails_before_an_endless_recording(start, pyprof):
    target = start("situations.py", "sleeping")
    run = pyprof("record", "-p", target.pid, "-o", "absent/out.pb.gz").finish()
    assert run.returncode == 1 and "absent/out.pb.gz" in run.errors


@pytest.mark.root
def test_a_full_disk_leaves_the_older_file_whole(start, spawn, pyprof, folder):
    mount = f"mount -t tmpfs -o size=64k none {folder} && echo mounted && exec sleep infinity"
    holder = spawn(["unshare", "--mount", "sh", "-c", mount])
    if holder.read_line() != "mounted\n":
        pytest.skip("mounting is not permitted here")
    disk = Path(f"/proc/{holder.pid}/root{folder}")
    (disk / "out.pb.gz").write_text("an older profile")

    target = start("situations.py", "python_loop")
    inside = ["nsenter", "--mount", "--target", holder.pid]
    run = pyprof("record", "-p", target.pid, "-o", folder / "out.pb.gz", prefix=inside)
    run.wait_until_sampling()
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(1 << 20))
    run.terminate()

    assert run.finish().returncode == 1
    assert os.strerror(errno.ENOSPC) in run.errors
    assert (disk / "out.pb.gz").read_text() == "an older profile"
    assert sorted(os.listdir(disk)) == ["filler", "out.pb.gz"]


@pytest.mark.root
@pytest.mark.parametrize("name", ["planted.folded", "ours.folded", "device.folded"])
def test_another_users_link_is_not_followed(start, pyprof, folder, name):
    (folder / "precious").write_text("kept")
    for link, destination in ("planted.folded", "precious"), ("device.folded", "/dev/null"):
        (folder / link).symlink_to(destination)
        os.lchown(folder / link, 4321, 4321)
    (folder / "ours.folded").symlink_to("planted.folded")
    target = start("situations.py", "sleeping")
    run = pyprof("record", "--pid", target.pid, "-d", "10ms", "-o", name).finish()
    assert run.returncode and "another user's link" in run.errors
    assert (folder / "precious").read_text() == "kept"

"""The interpreter is found and read, however it was shipped."""

import os
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest

from dumps import processes
from harness import PROGRAMS, ROOT, Target
from interpreters import first_of, on
from namespaces import private_processes
from pprof import Profile

SHIPPED = ROOT / "tests/unit/programs/shipped.py"
CANNOT_BE_TRIED = 77
WAYS = {
    "renamed": ["3.11-debian", "3.11-musl", "3.14t"],
    "deleted": ["3.11-debian", "3.11-musl", "3.9"],
    "library_replaced": ["3.8", "3.13"],
    "through_the_loader": ["3.11-debian"],
    "embedded_with_copies": ["3.9", "3.13"],
    "loaded_late": ["3.8", "3.12"],
    "old_hash_table": ["3.11-debian"],
    "unexported": ["3.9"],
    "unexported_stripped_deleted": ["3.11-debian"],
    "beside_an_idle_copy": ["3.10", "3.13"],
    "main_thread_exited": ["3.11-debian"],
}


def ask(python, expression):
    code = f"import sys, sysconfig; setting = sysconfig.get_config_var; print({expression})"
    return subprocess.check_output([python, "-c", code], text=True).strip()


def library_of(python):
    return Path(ask(python, "setting('LIBDIR') + '/' + setting('INSTSONAME')"))


@pytest.mark.root
@pytest.mark.parametrize(
    "way, python",
    [(way, build) for way, builds in WAYS.items() for build in builds],
    indirect=["python"],
)
def test_it_is_listed_and_recorded(way, python, spawn, pyprof, folder):
    inside = private_processes(spawn, folder)
    target = spawn([*inside, python, SHIPPED, way], Target, stdin=PIPE, env={"TMPDIR": str(folder)})
    said = target.read_line().split()
    if not said and target.wait() == CANNOT_BE_TRIED:
        pytest.skip(f"{python} cannot be shipped this way")
    pid, version, tid = int(said[0]), said[1], int(said[4])

    listed = {entry["pid"]: entry for entry in processes(pyprof("ps", "--json", prefix=inside))}
    assert (listed[pid]["python"].rstrip("t"), listed[pid]["attach"]) == (version, "yes")
    run = pyprof("record", "-p", pid, "-d", 0.05, "-o", "out.pb.gz", prefix=inside).succeed()
    assert f"Python {version}" in run.errors
    samples = Profile.read(folder / "out.pb.gz").where(tid=tid)
    assert ("<module>", "<string>", 7) in {sample.frames[-1][:3] for sample in samples}


SPINNER = """if True:
    import sys
    def spin():
        print("ready", flush=True)
        while True:
            for _ in range(1000): pass
    spin()"""


def assert_spins(recording, python):
    assert f"Python {ask(python, 'sys.version.split()[0]')}" in recording.summary
    assert recording.profile.under("spin").wall > 0.8 * recording.profile.duration


@on("3.11-conda", "3.11-musl")
def test_stripped_and_then_replaced_by_another_version(python, spawn, record, folder):
    copy = shutil.copy(python, folder / "server")
    subprocess.check_call(["strip", copy])
    home = {"PYTHONHOME": ask(python, "sys.base_prefix")}
    target = spawn([copy, "-c", SPINNER], Target, env=home).wait_until_ready()
    os.remove(copy)
    shutil.copy(first_of("3.14"), copy)
    assert_spins(record(target, seconds=0.2), python)


@on("3.9")
def test_its_library_replaced_by_another_version(python, spawn, record, folder):
    copy = shutil.copy(library_of(python), folder)
    target = spawn([python, "-c", SPINNER], Target, env={"LD_PRELOAD": copy}).wait_until_ready()
    os.remove(copy)
    shutil.copy(library_of(first_of("3.13")), copy)
    assert_spins(record(target, seconds=0.2), python)


@pytest.fixture
def embedder(python, folder):
    subprocess.check_call(["cc", PROGRAMS / "load_late.c", "-o", folder / "app", "-ldl"])
    home = ask(python, "sys.base_prefix")
    return ["env", f"PYTHONHOME={home}", folder / "app", library_of(python)]


@on("3.8", "3.13")
def test_an_idle_embedder_is_said_to_run_no_python(embedder, spawn, pyprof):
    target = spawn([*embedder, "print('ready', flush=True)"], Target, stdin=PIPE)
    target.stdin.write("!")
    target.stdin.flush()
    text = pyprof("dump", "--pid", target.wait_until_ready().pid).succeed().output
    assert f"Thread {target.pid} " in text and "runs no Python" in text


@on("3.10", "3.13")
def test_it_is_loaded_after_the_recording_began(embedder, pyprof, folder):
    code = "import time\ndef work():\n while time.process_time() < 0.4: pass\nwork()"
    run = pyprof("record", "-o", "out.pb.gz", "--", *embedder, code, stdin=PIPE)
    assert run.wait_until_sampling().finish("!").returncode == 0, run.errors
    assert Profile.read(folder / "out.pb.gz").under("work").cpu > 0.1

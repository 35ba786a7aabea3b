"""What becomes of a launched command and of the output when pyprof is killed or told to end."""

import contextlib
import json
import os
import random
import select
import shlex
import signal
import time
from subprocess import PIPE

import pytest

from harness import PATIENCE, wait_until
from made_profiles import write
from pprof import Profile

KILLS = int(os.environ.get("PYPROF_KILLS", 3))
# Works until its input ends. It speaks through files, as pyprof shares its output.
COMMAND = """if True:
    import select
    open("started", "w").close()
    while not select.select([0], [], [], 0)[0]:
        for _ in range(100_000): pass
    open("unharmed", "w").close()"""


@pytest.mark.parametrize(
    "mode",
    [
        "record --tasks -o out.html",
        "record --native -o out.pb.gz",
        "top",
        "dump --native --after 10ms",
        "agent --native --window 100ms",
    ],
)
def test_a_kill_at_any_moment_leaves_the_command_running(pyprof, python, folder, mode):
    chance = random.Random(7)
    for _ in range(KILLS):
        arguments = [*mode.split(), "--", python, "-Sc", COMMAND]
        run = pyprof(*arguments, stdin=PIPE)
        wait_until((folder / "started").exists, "the command runs")
        time.sleep(chance.uniform(0, 0.02))
        run.kill()
        run.wait()
        run.finish()  # Ends the input, and waits for every process that holds the pipes.
        assert (folder / "unharmed").exists(), run.errors
        for name in "started", "unharmed":
            (folder / name).unlink()


def test_a_kill_at_any_moment_leaves_a_report_whole_or_absent(pyprof, folder):
    samples = [([f"f{n // 60}", f"g{n % 60}"], [1, 1]) for n in range(3000)]
    given = write(folder / "in.pb.gz", samples)
    (folder / "out").mkdir()
    arguments = "report", given, "-o", "out/a.speedscope.json"
    began = time.monotonic()
    pyprof(*arguments).succeed()
    usual, whole = time.monotonic() - began, (folder / arguments[-1]).read_text()
    chance = random.Random(7)
    for _ in range(KILLS * 5):
        run = pyprof(*arguments)
        time.sleep(chance.uniform(0, usual))
        run.kill()
        run.finish()
        assert all(file.read_text() == whole for file in (folder / "out").iterdir())
    assert json.loads(whole)["profiles"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("mode", ["record", "top"])
def test_in_the_background_of_a_script_no_orphan_is_left(spawn, stage, python, folder, mode, name):
    """The shell has a background job ignore SIGINT, so this command asks for it, as servers do."""
    code = """if True:
        import os, signal, time
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.write(1, b"%d %d\\n" % (os.getppid(), os.getpid()))
        time.sleep(3600)"""
    command = [stage / "pyprof", mode, "--interval=1h" if mode == "top" else "-d1h"]
    command += ["-o", "out.pb.gz", "--", python, "-Sc", code]
    script = spawn(["sh", "-c", f"{shlex.join(map(str, command))} & wait $!"])
    profiler, launched = map(int, script.read_line().split())
    wait_until(lambda: watches_the_clock_of(profiler, launched), "pyprof samples the command")
    ended = os.pidfd_open(launched)
    os.kill(profiler, signal.Signals[name])
    assert script.wait(PATIENCE) == 128 + signal.Signals[name]
    assert select.select([ended], [], [], 0)[0]
    os.close(ended)
    assert Profile.read(folder / "out.pb.gz").label_values("pid") <= {launched}


def watches_the_clock_of(profiler, pid):
    """Its other files are open while pyprof still looks for the interpreter."""
    for descriptor in list(os.scandir(f"/proc/{profiler}/fd")):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(descriptor) == f"/proc/{pid}/task/{pid}/schedstat":
                return True
    return False

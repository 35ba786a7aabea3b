"""`top`, in a tmux server of the test's own, and without a terminal."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess

import pytest

from harness import wait_until
from interpreters import missing
from pprof import Profile


class Terminal:
    """Runs a command, then tells its status and whether the terminal's modes are as before."""

    def __init__(self, spawn, folder, command):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
        self._folder = folder
        spawn([*self._tmux, "-D"], env={"SHELL": "/bin/sh"})
        wait_until(self._listens, "tmux listens")
        tell_pid = ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh"]
        script = (
            f"trap : INT QUIT; modes=$(stty -g); {shlex.join(map(str, tell_pid + command))}; "
            'status=$?; [ "$modes" = "$(stty -g)" ] && echo restored $status; read line'
        )
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "-c", folder, script)

    def _listens(self):
        """A client that came sooner would start a second server, which nothing would end."""
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(str(self._folder / "tmux")) == 0

    def tmux(self, *arguments):
        return subprocess.check_output([*self._tmux, *map(str, arguments)], encoding="utf-8")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.text()), f"it shows {pattern}")
        except AssertionError:
            print(self.text())
            raise

    def send_signal(self, number):
        os.kill(int((self._folder / "pid").read_text()), number)

    def is_restored(self, status=0):
        self.shows(f"restored {status}")
        return self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"


@pytest.fixture
def top(spawn, folder, stage):
    if not shutil.which("tmux"):
        missing("tmux")
    command = [stage / "pyprof", "top", "--interval", "100ms"]
    return lambda *arguments: Terminal(spawn, folder, [*command, *arguments])


def test_keys_change_the_view_and_write_the_profile(top, start, folder):
    screen = top("--pid", start("situations.py", "worker_and_join").pid)
    screen.shows(r"(?s)CPU time by function.*GIL held.*2 threads; busiest: worker.*\*Self")
    screen.shows(r"File *\n.* count_forever +situations.py:11\n")
    screen.press("t")
    screen.shows(r"(?s)Wall time.*Thread\.join")
    screen.press("s", "L")
    screen.shows(r"(?s)by line.*\*Total.*situations.py:1[23]")
    screen.press("w")
    profile = Profile.read(folder / screen.shows(r"Wrote (\S+\.gz)")[1])
    assert profile.under("count_forever").cpu > 0
    assert profile.label_values("thread") >= {"MainThread", "worker"}
    screen.press("q")
    assert screen.is_restored()


def test_pause_loses_nothing_and_reset_forgets(top, start, folder):
    screen = top("--pid", start("situations.py", "python_loop").pid, "-o", "out.pb.gz")

    def written():
        (folder / "out.pb.gz").unlink(missing_ok=True)
        screen.press("w")
        wait_until((folder / "out.pb.gz").exists, "the profile is written")
        return Profile.read(folder / "out.pb.gz")

    screen.shows("count_forever")
    screen.press("p")
    screen.shows("Paused")
    paused = written()
    assert written().duration == paused.duration
    screen.press("p")
    wait_until(lambda: written().duration > paused.duration, "it goes on")
    later = written()
    assert later.start_time == paused.start_time
    assert later.wall - paused.wall == pytest.approx(later.duration - paused.duration, rel=0.05)
    screen.press("r", "t")
    screen.shows("Wall time")
    assert written().start_time >= later.start_time + later.duration - 1e-3


def test_it_survives_resizing_and_the_targets_exit(top, start):
    target = start("situations.py", "python_loop")
    screen = top("--pid", target.pid)
    screen.shows("count_forever")
    for columns, rows in (3, 2), (30, 8):
        screen.tmux("resize-window", "-x", columns, "-y", rows)
    screen.shows(r"^(.{0,30}\n){7}q quit")
    screen.tmux("resize-window", "-x", 150, "-y", 40)
    screen.shows(r"^(.*\n){39}q quit")
    target.kill()
    screen.shows("(?s)count_forever.*has exited")
    screen.press("q")
    assert screen.is_restored()


def test_a_long_interval_does_not_put_off_the_end(top, start):
    target = start("situations.py", "python_loop")
    assert top("--pid", target.pid, "--interval", "1h", "--duration", 1).is_restored()


@pytest.mark.parametrize("ending", ["C-c", signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_restores_the_terminal_and_writes(top, start, folder, ending):
    screen = top("--pid", start("situations.py", "python_loop").pid, "-o", "out.pb.gz")
    screen.shows("count_forever")
    # A signal could overtake the key, which would then arrive after the screen has closed.
    screen.press("C-\\", "t")
    screen.shows("Wall time")
    (screen.press if ending == "C-c" else screen.send_signal)(ending)
    assert screen.is_restored()
    assert Profile.read(folder / "out.pb.gz").under("count_forever")


@pytest.mark.parametrize("setting", ["TERM=described-nowhere", "--unset=TERM"])
def test_a_terminal_without_a_description(spawn, folder, stage, start, setting):
    target = start("situations.py", "python_loop")
    screen = Terminal(spawn, folder, ["env", setting, stage / "pyprof", "top", "-p", target.pid])
    screen.shows("count_forever")
    assert screen.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "1 0\n"
    screen.press("q")
    assert screen.is_restored()


def test_tasks(top, start):
    screen = top("--pid", start("situations.py", "asyncio_task").pid, "--tasks")
    screen.shows("crunch")
    screen.press("t", "t")
    screen.shows(r"(?s)Task time.*<locals>\.main")


def test_native_frames(top, start):
    screen = top("--pid", start("situations.py", "sleeping").pid, "--native", "--type", "wall")
    screen.shows(r"libc\.so")
    screen.press("C-z", "q")
    assert screen.is_restored()


def test_hostile_names_stay_text(top, start):
    screen = top("--pid", start("stacks.py", "hostile_name").pid, "--type", "wall")
    screen.shows(re.escape(r"evil\x1b]0;title\x07\x0aname"))


def test_a_commands_output_waits_for_the_end(top, python):
    code = "import sys, time; print('said', len(sys.stdin.read())); time.sleep(1); sys.exit(7)"
    screen = top("--", python, "-uc", code)
    screen.shows("has exited")
    assert "said" not in screen.text()
    screen.press("q")
    assert screen.is_restored(7) and "said 0" in screen.text()


def test_the_last_table_fits_the_terminal(top, start):
    screen = top("--pid", start("situations.py", "python_loop").pid)
    screen.shows("count_forever")
    screen.tmux("resize-window", "-x", 80, "-y", 40)
    screen.shows(r"^(.*\n){39}q quit")
    screen.press("q")
    assert screen.is_restored()
    assert re.search(r"count_forever +\S+\.py:11\n", screen.text())


def test_a_thread_with_pythons_default_name_is_told_by_its_number(top, python):
    code = (
        "import threading\n"
        "def spin():\n    while True: pass\n"
        "threading.Thread(target=spin, name='Thread-7 (process_request)', daemon=True).start()\n"
        "threading.Event().wait()"
    )
    screen = top("--", python, "-c", code)
    screen.shows(r"busiest: Thread-7 \d")
    screen.press("C-c")
    screen.shows("restored")


def test_an_error_is_left_on_the_screen(top):
    screen = top("--", "true")
    assert screen.is_restored(1) and "no Python interpreter" in screen.text()


def test_plain_tables_end_when_nobody_reads(pyprof, start):
    target = start("situations.py", "garbage")
    top = pyprof("top", "--pid", target.pid, "--interval", "100ms")
    text = ""
    while text.count("CPU time by function") < 2 or not re.search(r"(?s)GC [1-9].*\[gc", text):
        line = top.stdout.readline()
        assert line and len(text) < 500_000
        text += line
    assert "make_cycles" in text and "\x1b" not in text
    top.stdout.close()
    assert top.wait(60) == 0

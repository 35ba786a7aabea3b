"""What `record` tells a person."""

import contextlib
import os
import pty
import re
import termios

import pytest

TIME = r"(\d+(?:\.\d+)?) ?(µs|ms|s)\b"
COLOUR = r"\x1b\[[\d;]*m"


def times_in(text):
    scale = {"µs": 1e-6, "ms": 1e-3, "s": 1}
    return [float(number) * scale[unit] for number, unit in re.findall(TIME, text)]


def shows(text, seconds):
    return any(time == pytest.approx(seconds, rel=0.03, abs=0.006) for time in times_in(text))


def line_with(word, text):
    lines = [line for line in text.splitlines() if word in line]
    assert lines, f"no {word} in:\n{text}"
    return lines[0]


@pytest.fixture
def on_terminal(pyprof):
    """Record with standard error on a terminal, and return all that was sent to it."""

    def on_terminal(target, seconds, **env):
        screen, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 100))
        arguments = ["record", "-p", target.pid, "-d", seconds, "-o", "out.pb.gz"]
        run = pyprof(*arguments, stderr=device, env={"TERM": "xterm", **env})
        os.close(device)
        sent = b""
        with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
            while chunk := file.read(4096):  # Ends in EIO when pyprof exits.
                sent += chunk
        assert run.succeed().output == ""
        return sent.decode().replace("\r\n", "\n")

    return on_terminal


def test_a_busy_target(start, record):
    recording = record(start("situations.py", "python_loop"))
    summary, profile = recording.summary, recording.profile
    assert shows(line_with("core", summary), profile.cpu)
    assert shows(line_with("count_forever", summary), profile.under("count_forever").cpu)
    assert re.search(r"\d Hz", summary)
    assert re.search(
        rf"pprof .*{recording.path.name}|pyprof report .*{recording.path.name}", summary
    )
    assert len(summary.splitlines()) <= 30
    assert recording.pyprof.output == ""


@pytest.mark.parametrize("name", ["python_loop", "sleeping", "eight_hashers"])
def test_a_time_stands_beside_each_percentage(start, record, name):
    summary = record(start("situations.py", name), seconds=0.3).summary
    lines = [line for line in summary.splitlines() if "%" in line]
    assert lines and all(times_in(line) for line in lines), summary


def test_an_idle_target_gets_the_wall_view(start, record):
    recording = record(start("situations.py", "sleeping"))
    assert "wall" in recording.summary.lower() and "idle" in recording.summary.lower()
    assert shows(line_with("nap", recording.summary), recording.profile.under("nap").wall)


def test_a_pipe_gets_no_progress_and_no_colour(start, pyprof):
    target = start("situations.py", "python_loop")
    run = pyprof("record", "-p", target.pid, "-d", 1.2, "-o", "out.pb.gz", encoding=None).succeed()
    assert b"count_forever" in run.errors
    assert b"\r" not in run.errors and b"\x1b" not in run.errors


def test_a_terminal_gets_progress_and_colour(start, on_terminal):
    sent = on_terminal(start("situations.py", "python_loop"), 1.2)
    progress, _, summary = sent.rpartition("\r")
    assert times_in(progress)
    assert "count_forever" in summary and re.search(COLOUR, summary)


def test_no_color_is_respected(start, on_terminal):
    sent = on_terminal(start("situations.py", "python_loop"), 0.3, NO_COLOR="1")
    assert "count_forever" in sent and not re.search(COLOUR, sent)


def test_names_cannot_control_the_terminal(start, record):
    summary = record(start("stacks.py", "hostile_name"), seconds=0.3).summary
    assert "name" in line_with("evil", summary)
    assert "\x1b" not in summary and "\x07" not in summary


def test_idle_processes_do_not_hide_a_busy_gil(start, record):
    target = start("families.py", "spinner_with_idle_children")
    share = rf"held for .* \(([\d.]+)% of the time\) in process {target.pid}, the busiest"
    assert float(re.search(share, record(target).summary)[1]) > 60

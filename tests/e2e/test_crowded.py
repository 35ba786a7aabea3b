"""Threads that compete for the GIL or for one core."""

import re
import signal
import time

import kernel
from harness import wait_until
from interpreters import on


def test_each_spinner_waits_half_the_time_beside_a_hasher(start, record):
    def is_so():
        profile = record(target, seconds=0.5).profile
        spinners = [profile.where(thread=f"spinner-{n}").under("spin") for n in (1, 2)]
        # Where cores are short, part of the wait for the GIL is a wait for a core.
        return all(
            spinner.where(state="gil").wall > 0.25 * spinner.wall
            and spinner.where(state="running").wall < 0.6 * spinner.wall
            for spinner in spinners
        )

    target = start("hidden_time.py", "spinners_and_hasher")
    wait_until(is_so, "both spinners wait")


@on("3.13t", "3.14t")
def test_free_threaded_spinners_do_not_wait_beside_a_hasher(start, record):
    profile = record(start("hidden_time.py", "spinners_and_hasher"), seconds=0.3).profile
    assert profile.label_values("thread") >= {"spinner-1", "spinner-2", "hasher"}
    assert not profile.where(state="gil") and not profile.under("[gil wait]")


def reached(recording):
    return float(re.search(r"sampled at ([\d.]+) Hz of 1000 asked", recording.summary)[1])


def test_the_summary_gives_the_rate_that_was_reached(start, begin_recording):
    recording = begin_recording(start("situations.py", "python_loop"), rate=1000)
    (sampler,) = recording.pyprof.sampler_threads()

    def sleeps():
        return int(kernel.fields(sampler, "status")["voluntary_ctxt_switches"])

    wait_until(lambda: sleeps() > 50, "there are samples")
    recording.pyprof.send_signal(signal.SIGSTOP)
    wait_until(lambda: kernel.states(recording.pyprof.pid) == {"T"}, "pyprof has stopped")
    stall = 0.3
    time.sleep(stall)
    recording.pyprof.send_signal(signal.SIGCONT)
    duration = recording.stop().profile.duration
    assert 0 < reached(recording) <= 1000 * (duration - stall) / duration + 20

"""Before 3.15 no field names the collecting thread, so a thread at work could be blamed."""

import signal
import time

from interpreters import on

VERSIONS = "3.8", "3.11", "3.13", "3.13t", "3.14t", "3.15"


def share_in_collection(profile):
    spinner = profile.where(thread="spinner")
    blamed = [sample for sample in spinner if sample.functions[-1].startswith("[gc")]
    return sum(sample.values["wall"] for sample in blamed) / spinner.wall


@on(*VERSIONS)
def test_a_finalizer_that_was_asleep_already(start, record):
    profile = record(start("sleeping_finalizer.py", "at_once"), seconds=0.3).profile
    assert profile.where(thread="MainThread").under("__del__", "park")
    assert share_in_collection(profile) < 0.1


@on(*VERSIONS)
def test_a_finalizer_that_falls_asleep(start, begin_recording):
    target = start("sleeping_finalizer.py", "on_signal")
    recording = begin_recording(target)
    target.send_signal(signal.SIGUSR2)
    assert target.read_line() == "ready\n"
    time.sleep(0.5)
    profile = recording.stop().profile
    assert profile.where(thread="MainThread").under("__del__", "park")
    assert share_in_collection(profile) < 0.3

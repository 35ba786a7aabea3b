"""Garbage collection, waits for the GIL, and greenlets."""

import signal
import subprocess
import time

import pytest

import kernel
from conditions import as_user, without_capability
from interpreters import missing, on
from pprof import Samples


def in_collection(samples):
    return Samples(
        sample for sample in samples if any(name.startswith("[gc") for name in sample.functions)
    )


@on("3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15")
def test_gc_time_is_what_the_target_measures(start, record):
    target = start("hidden_time.py", "collector")
    before, cpu_before = target.facts()["gc"], kernel.cpu_seconds(target.pid)
    recording = record(target, rate=2000, cpu_seconds=1)
    share = (target.facts()["gc"] - before) / (kernel.cpu_seconds(target.pid) - cpu_before)
    profile = recording.profile
    collecting = in_collection(profile)
    assert collecting.cpu / profile.cpu == pytest.approx(share, abs=0.06)
    assert collecting.under("collect_forever").cpu >= 0.98 * collecting.cpu
    assert "Garbage collection took" in recording.summary


@on("3.8", "3.11", "3.13", "3.15")
def test_a_full_collection_names_its_generation(start, record):
    collecting = in_collection(record(start("hidden_time.py", "collector")).profile)
    assert collecting.under("collect_forever", "[gc gen 2]").cpu > 0.9 * collecting.cpu


@on("3.8", "3.11", "3.12", "3.14", "3.14t", "3.15")
def test_gc_is_on_the_collecting_thread_only(start, record):
    target = start("hidden_time.py", "collector_and_spinner")
    profile = record(target, rate=1000, cpu_seconds=0.5).profile
    assert in_collection(profile.where(thread="MainThread")).cpu > 0.02
    assert in_collection(profile.where(thread="spinner")).wall <= 0.01 * profile.duration


def test_a_sampler_that_is_held_up_blames_no_other_thread(start, begin_recording):
    """The GIL can change hands between the readings of two threads."""
    recording = begin_recording(start("hidden_time.py", "collector_and_spinner"), rate=10_000)
    for _ in recording.moments(2):
        recording.pyprof.send_signal(signal.SIGSTOP)
        time.sleep(0.006)
        recording.pyprof.send_signal(signal.SIGCONT)
    profile = recording.stop().profile
    assert in_collection(profile.where(thread="MainThread"))
    assert not in_collection(profile.where(thread="spinner"))


@on("3.8", "3.11", "3.13", "3.15")
def test_a_finalizer_is_under_the_collection(start, record):
    profile = record(start("hidden_time.py", "finalizer")).profile
    main = profile.where(thread="MainThread")
    assert main.under("tidy_up", "[gc]", "__del__", "spin").cpu > 0.8 * main.cpu
    waiting = main.where(state="gil")
    assert waiting.under("tidy_up", "[gc]", "__del__").wall >= 0.5 * waiting.wall > 0
    assert not in_collection(profile.where(thread="spinner"))


def share_blamed_on_the_spinner(profile):
    """Before 3.15 no field names the collecting thread, so a thread at work could be blamed."""
    assert profile.where(thread="MainThread").under("__del__", "park")
    spinner = profile.where(thread="spinner")
    return in_collection(spinner).wall / spinner.wall


@on("3.8", "3.11", "3.13", "3.13t", "3.14t", "3.15")
def test_a_finalizer_that_was_asleep_already(start, record):
    profile = record(start("hidden_time.py", "sleeping_finalizer"), seconds=0.3).profile
    assert share_blamed_on_the_spinner(profile) < 0.1


@on("3.8", "3.11", "3.13", "3.13t", "3.14t", "3.15")
def test_a_finalizer_that_falls_asleep(start, begin_recording):
    target = start("hidden_time.py", "sleeping_finalizer_on_signal")
    recording = begin_recording(target)
    target.send_signal(signal.SIGUSR2)
    assert target.read_line() == "ready\n"
    assert share_blamed_on_the_spinner(recording.run_for(0.5).stop().profile) < 0.3


@on("3.8", "3.10", "3.11", "3.11-musl", "3.12", "3.13", "3.14", "3.15")
def test_four_spinners_wait_three_quarters_of_the_time(start, record):
    recording = record(start("hidden_time.py", "four_spinners"))
    spinning = recording.profile.under("spin")
    waiting = spinning.where(state="gil")
    # On a loaded machine some of the waiting is for a core instead.
    assert waiting.wall / spinning.wall <= 0.85
    assert (waiting.wall + spinning.where(state="runnable").wall) / spinning.wall >= 0.65
    assert waiting.wall / spinning.wall >= 0.45
    assert all(sample.functions[-1] == "[gil wait]" for sample in waiting)
    assert waiting.cpu == 0
    assert spinning.where(gil="contended").wall >= 0.5 * recording.profile.duration
    assert "The GIL was held for" in recording.summary
    assert "burn" in recording.summary.split("while others waited")[1]


def test_spinners_wait_beside_a_hasher(start, record):
    profile = record(start("hidden_time.py", "spinners_and_hasher")).profile
    spinning = profile.under("spin")
    waiting, queueing = (spinning.where(state=state).wall for state in ("gil", "runnable"))
    assert waiting + queueing >= 0.8 * profile.duration
    assert waiting >= 0.3 * profile.duration


@on("3.13t", "3.14t")
def test_a_free_threaded_build_has_no_gil_waits(start, record):
    profile = record(start("hidden_time.py", "four_spinners")).profile
    assert profile.under("spin").wall >= 0.85 * 4 * profile.duration
    assert not profile.where(state="gil") and not profile.where(gil="held")


def test_other_waits_are_not_gil_waits(start, record):
    profile = record(start("hidden_time.py", "spinner_and_waiters")).profile
    for number in range(10):
        waiter = profile.where(thread=f"waiter-{number}")
        assert waiter.cpu == 0
        assert waiter.where(state="blocked").wall == pytest.approx(profile.duration, rel=0.05)


@pytest.mark.root
def test_withheld_evidence_gives_unknown(start, record):
    target = start("hidden_time.py", "four_spinners", prefix=as_user(4321))
    prefix = [*without_capability("dac_override"), *without_capability("dac_read_search")]
    recording = record(target, prefix=prefix)
    spinning = recording.profile.under("spin")
    assert not spinning.where(state="gil")
    assert spinning.where(state="unknown").wall > 0.4 * spinning.wall
    assert "CAP_DAC_READ_SEARCH" in recording.summary and "CAP_DAC_OVERRIDE" in recording.summary


def test_the_running_greenlet_has_its_own_stack(start, record, python):
    if subprocess.run([python, "-c", "import gevent"], capture_output=True).returncode:
        missing("gevent")
    profile = record(start("hidden_time.py", "greenlets"), rate=1000).profile
    first, second = profile.under("a1", "a2", "burn"), profile.under("b1", "b2", "burn")
    assert min(first.cpu, second.cpu) > 0.3 * profile.cpu
    assert {sample.functions[0] for sample in first + second} == {"a1", "b1"}
    assert profile.readable.under("[unreadable]").cpu < 0.02 * profile.cpu
    assert profile.readable.cpu > 0.9 * profile.cpu

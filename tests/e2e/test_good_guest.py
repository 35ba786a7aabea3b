"""pyprof leaves the target, and the machine, as it found them."""

import os
import subprocess
import time

import pytest

import kernel
from chain_rules import assert_true_stacks
from conditions import on_cores
from harness import SAMPLER_THREAD, wait_until


def watch_scheduling(recording, seconds=0.5):
    """Stop the recording after a while. Return every setting that its samplers were seen with,
    and every setting of its other threads."""
    samplers, others = set(), set()
    for _ in recording.moments(seconds):
        for tid, status in kernel.threads(recording.pyprof.pid).items():
            (samplers if status["Name"] == SAMPLER_THREAD else others).add(kernel.scheduling(tid))
    recording.stop()
    assert samplers and others
    return samplers, others


@pytest.mark.two_cores
def test_only_the_sampler_changes_its_scheduling(start, begin_recording):
    inherited = kernel.scheduling(os.getpid())
    target = start("chains.py", "calls")
    samplers, others = watch_scheduling(begin_recording(target))
    assert samplers != {inherited}
    assert others == {inherited}
    assert kernel.scheduling(target.pid) == inherited


def test_the_nice_value_is_kept(start, begin_recording):
    recording = begin_recording(start("chains.py", "calls"), prefix=["nice", "-n7"])
    samplers, others = watch_scheduling(recording)
    assert {setting.nice for setting in samplers | others} == {min(19, os.nice(0) + 7)}


@pytest.mark.two_cores
def test_it_stays_on_the_cores_that_it_was_given(start, begin_recording):
    ours, theirs = kernel.CORES[:2]
    target = start("chains.py", "calls", prefix=on_cores(theirs))
    samplers, others = watch_scheduling(begin_recording(target, prefix=on_cores(ours)))
    assert {setting.cores for setting in samplers | others} == {frozenset([ours])}


@pytest.mark.root
@pytest.mark.two_cores
def test_it_never_settles_on_a_real_time_threads_core(start, begin_recording):
    if subprocess.run(["chrt", "--fifo", "10", "true"], capture_output=True).returncode:
        pytest.skip("real-time scheduling is not permitted here")
    core = kernel.CORES[-1]
    target = start("chains.py", "calls", prefix=on_cores(core))
    os.sched_setscheduler(target.pid, os.SCHED_FIFO, os.sched_param(10))
    recording = begin_recording(target)
    samplers, _ = watch_scheduling(recording)
    assert {core} not in [setting.cores for setting in samplers]
    profile = recording.profile
    assert_true_stacks(profile, least_whole=0)
    assert profile.under("root").wall > 0.3 * profile.duration, profile


@pytest.mark.two_cores
def test_it_does_not_tour_the_cores_in_each_tick(start, begin_recording):
    recording = begin_recording(start("situations.py", "eight_hashers"), rate=100).run_for(0.6)
    samplers = recording.pyprof.sampler_threads()
    moves = max(int(kernel.fields(tid, "sched")["se.nr_migrations"]) for tid in samplers)
    ticks = 100 * recording.stop().elapsed.high
    assert moves <= 1.5 * ticks


def test_a_forked_workers_memory_stays_shared(start, record):
    worker = start("preloaded.py", "worker_below", 400).facts()["worker"]
    wait_until(lambda: kernel.cpu_seconds(worker) > 0.05, "the worker is warm")
    before = kernel.kilobytes(worker, "smaps_rollup", "Private_Dirty")
    assert record(worker).profile.under("layer_0", "layer_399", "burn")
    # Its code objects fill over 1,600 KB. Its stack, some 40 KB, may be unshared.
    assert kernel.kilobytes(worker, "smaps_rollup", "Private_Dirty") - before < 200


def test_the_target_is_never_stopped_or_traced(start, begin_recording):
    target = start("chains.py", "calls")
    before = kernel.fields(target.pid, "status")
    recording = begin_recording(target, rate=1000)
    for _ in range(200):
        status = kernel.fields(target.pid, "status")
        assert status["State"][0] not in "tT" and status["TracerPid"] == "0"
        time.sleep(0.002)
    assert recording.stop().profile.under("root", "a1")
    # The program never waits, and each stop, however short, would count as a wait.
    waits = "voluntary_ctxt_switches"
    assert int(kernel.fields(target.pid, "status")[waits]) - int(before[waits]) < 10

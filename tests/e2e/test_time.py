"""CPU and wall time add up to the kernel's figures, and land where they were spent."""

import os
import re
import signal
import time

import pytest

import kernel
from conditions import NO_PRIORITY
from harness import wait_until
from pprof import Profile


@pytest.fixture
def measure(start, record):
    """Record a workload, and return the profile and each timed function's true share of CPU."""

    def measure(name):
        target = start("workloads.py", name)
        before = target.facts()
        recording = record(target, seconds=1, cpu_seconds=0.4, rate=1000)
        used = {key: total - before.get(key, 0) for key, total in target.facts().items()}
        assert recording.kernel_cpu.admit(recording.profile.cpu)
        return recording.profile, {key: used[key] / sum(used.values()) for key in used}

    return measure


@pytest.mark.parametrize("name", ["bursts", "steps", "gil_steps"])
def test_cpu_goes_to_the_work_and_not_to_the_sleep_after_it(measure, name):
    profile, shares = measure(name)
    assert profile.under("rest").cpu < 0.12 * profile.cpu, profile
    assert profile.under("rest").wall > 0.05 * profile.wall
    found = {function: profile.under(function).cpu / profile.cpu for function in shares}
    assert found == pytest.approx(shares, abs=0.15)


def test_a_thread_for_each_job(measure):
    profile, shares = measure("jobs")
    assert profile.under("job").cpu > 0.7 * profile.cpu, profile
    in_parse = profile.under("parse").cpu / profile.under("job").cpu
    assert in_parse == pytest.approx(shares["parse"], abs=0.2)


def test_a_stall_of_pyprof_is_unreadable(start, begin_recording):
    recording = begin_recording(start("situations.py", "python_loop")).run_for(0.2)
    recording.pyprof.send_signal(signal.SIGSTOP)
    wait_until(lambda: kernel.states(recording.pyprof.pid) == {"T"}, "pyprof has stopped")
    stall = 0.6
    time.sleep(stall)
    recording.pyprof.send_signal(signal.SIGCONT)
    profile = recording.run_for(0.2).stop().profile
    assert profile.under("[unreadable]").wall >= 0.9 * stall, profile
    assert profile.under("count_forever").wall >= 0.2
    assert profile.wall == pytest.approx(profile.duration, rel=0.03)
    assert recording.kernel_cpu.admit(profile.cpu)
    assert "unreadable" in recording.summary


@pytest.mark.two_cores
@pytest.mark.parametrize("prefix", [(), NO_PRIORITY], ids=["with_priority", "without"])
def test_the_sampler_does_not_queue_behind_a_crowd(start, begin_recording, prefix):
    """Behind hundreds of threads each turn takes seconds, and a recording would end late."""
    recording = begin_recording(start("workloads.py", "busy_threads", 40), prefix=prefix)
    (sampler,) = map(kernel.scheduling, recording.pyprof.sampler_threads())
    goes_first = sampler.policy & ~os.SCHED_RESET_ON_FORK == os.SCHED_FIFO
    assert goes_first or kernel.CORES[-1] not in sampler.cores, sampler


@pytest.mark.two_cores
def test_500_busy_threads_at_1000_hz(start, pyprof, folder):
    target = start("workloads.py", "busy_threads", 500)
    run = pyprof("record", "-p", target.pid, "-r", 1000, "-d", 1, "-o", "out.pb.gz").succeed()
    profile = Profile.read(folder / "out.pb.gz")
    assert profile.duration >= 1
    assert len(profile.label_values("tid") - {None}) == 501
    assert re.search(r"\d Hz", run.errors)


@pytest.mark.parametrize("name", ["idle_threads", "waking_threads"])
def test_more_threads_than_descriptors(start, record, name):
    target = start("workloads.py", name, 200)
    recording = record(target, seconds=1, rate=100, prefix=["prlimit", "--nofile=32"])
    profile = recording.profile
    assert profile.under("_bootstrap").label_values("tid") - {None} == (
        kernel.threads(target.pid).keys() - {target.pid}
    )
    assert profile.wall == pytest.approx(201 * profile.duration, rel=0.05)
    assert profile.under("[unreadable]").wall < 0.2 * profile.wall
    assert recording.kernel_cpu.admit(profile.cpu)

"""No stack that never existed, however fast the real one changes."""

import pytest

import kernel
from chain_rules import CHAINS, assert_true_stacks
from conditions import NO_SHORT_SLICE, on_cores
from interpreters import BUILDS

ON_EVERY_BUILD = ["two_threads", "generators", "callbacks", "coroutines"]
CASES = [(build, name) for build in BUILDS for name in ON_EVERY_BUILD]
CASES += [(BUILDS[0], name) for name in CHAINS if name not in ON_EVERY_BUILD]


@pytest.mark.parametrize(("python", "name"), CASES, indirect=["python"])
def test_stacks_are_true(start, record, name):
    profile = record(start("chains.py", name), rate=1000, seconds=0.4, cpu_seconds=0.2).profile
    # Keeping only calm reads would favour short stacks. The real depth is 1.6 to 2.2 for generators
    # and 2.2 to 2.8 for the others, by version, and these samples give it to within about 0.1.
    assert assert_true_stacks(profile).mean_depth > (1 if name == "generators" else 1.5)
    assert all(profile.under(f"{letter}2") for letter in "abc")
    assert any(profile.under(f"{letter}4") for letter in "abc")


@pytest.mark.parametrize("python", ["3.14", "3.15"], indirect=True)
def test_with_the_jit(start, record):
    target = start("chains.py", "calls", env={"PYTHON_JIT": "1"})
    assert_true_stacks(record(target, rate=1000).profile)


@pytest.mark.parametrize("name", ["calls", "two_threads", "generators", "callbacks"])
def test_without_root(start, record, unprivileged, name):
    target = start("chains.py", name, prefix=unprivileged)
    assert_true_stacks(record(target, rate=1000, prefix=unprivileged).profile)


def test_without_the_short_slice(start, record):
    profile = record(start("chains.py", "calls"), rate=1000, prefix=NO_SHORT_SLICE).profile
    assert_true_stacks(profile, least_whole=0.5)


def test_with_every_core_busy(start, record):
    for core in kernel.CORES:
        start("situations.py", "python_loop", prefix=on_cores(core))
    assert_true_stacks(record(start("chains.py", "calls"), rate=1000).profile)


@pytest.mark.two_cores
@pytest.mark.parametrize("name", ["calls", "generators", "callbacks"])
def test_with_the_targets_core_out_of_reach(start, record, name):
    ours, theirs = kernel.CORES[:2]
    target = start("chains.py", name, prefix=on_cores(theirs))
    recording = record(target, rate=1000, prefix=on_cores(ours))
    profile = recording.profile
    assert_true_stacks(profile, least_whole=0)
    assert profile.under("<module>", "root").wall >= 0.5 * profile.duration, profile
    lost = profile.under("root", "[unreadable]")
    assert lost and all(sample.functions[-1] == "[unreadable]" for sample in lost)
    assert "unreadable" in recording.summary
    assert "could not reach" in " ".join(recording.summary.split())


@pytest.mark.two_cores
def test_a_thread_that_falls_asleep_while_it_is_read_is_read_again(start, record):
    ours, theirs = kernel.CORES[:2]
    target = start("chains.py", "naps", prefix=on_cores(theirs))
    profile = record(target, rate=2000, seconds=1, prefix=on_cores(ours)).profile
    asleep = profile.where(state="blocked")
    assert asleep.under("root").wall > 0
    assert asleep.under("[unreadable]").wall < 0.002 * asleep.wall, asleep


@pytest.mark.two_cores
@pytest.mark.parametrize("python", ["3.8", "3.9", "3.10"], indirect=True)
def test_a_generator_that_has_just_yielded_is_no_root(start, record):
    ours, theirs = kernel.CORES[:2]
    target = start("chains.py", "generators", prefix=on_cores(theirs))
    profile = record(target, rate=10000, cpu_seconds=0.5, prefix=on_cores(ours)).profile
    assert {s.functions[0] for s in profile} - {"[unreadable]", "[unsampled]"} == {"<module>"}

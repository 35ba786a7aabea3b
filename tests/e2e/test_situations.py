"""Seven everyday situations, on every build."""

import pytest

from interpreters import every_build

pytestmark = every_build

# The rest is left for stalls of a loaded machine, which are [unreadable].
NEARLY_ALL = 0.85


@pytest.fixture
def situation(start, record):
    def situation(name, threads=1, **options):
        recording = record(start("situations.py", name), **options)
        profile = recording.profile
        assert recording.elapsed.admit(profile.duration)
        assert recording.kernel_cpu.admit(profile.cpu)
        assert profile.wall == pytest.approx(threads * profile.duration, rel=0.03)
        return profile

    return situation


def assert_nearly_all(part, whole):
    assert part.cpu >= NEARLY_ALL * whole.cpu > 0, whole
    assert part.wall >= NEARLY_ALL * whole.wall, whole


def test_python_loop(situation):
    profile = situation("python_loop")
    assert_nearly_all(profile.under("<module>", "python_loop", "count_forever"), profile)


def test_sleep_has_wall_time_only(situation):
    profile = situation("sleeping")
    assert profile.under("nap").wall >= NEARLY_ALL * profile.duration
    assert profile.cpu == 0
    names = {frame.name for frame in profile.frames} - {"[unreadable]"}
    assert names == {"<module>", "run", "sleeping", "nap"}


def test_json_dumps_is_under_iterencode(situation):
    profile = situation("json_dumps")
    assert_nearly_all(profile.under("json_dumps", "dumps", "encode"), profile)
    assert profile.under("dumps", "encode", "iterencode").cpu >= 0.7 * profile.cpu


def test_worker_works_while_main_joins(situation):
    profile = situation("worker_and_join", threads=2)
    worker = profile.where(thread="worker").under("count_forever")
    main = profile.where(thread="MainThread").under("worker_and_join", "join")
    assert worker.cpu >= NEARLY_ALL * profile.cpu > 0
    assert main.cpu < 0.005
    assert min(worker.wall, main.wall) >= NEARLY_ALL * profile.duration


def test_asyncio_task_is_under_the_event_loop(situation):
    profile = situation("asyncio_task")
    assert_nearly_all(profile.under("asyncio_task", "run_forever", "_run_once", "crunch"), profile)


def test_garbage_is_charged_to_its_maker(situation):
    profile = situation("garbage")
    assert_nearly_all(profile.under("garbage", "make_cycles"), profile)
    functions = {frame.function for frame in profile.frames if not frame.is_marker}
    assert functions <= {"<module>", "run", "garbage", "make_cycles", "<listcomp>"}
    markers = {frame.name for frame in profile.frames if frame.is_marker}
    # What the kernel charges between the first readings of two clocks is unsampled.
    markers -= {"[unreadable]", "[unsampled]"}
    assert all(marker.startswith("[gc") for marker in markers), markers


def test_eight_threads_outside_the_gil(situation):
    profile = situation("eight_hashers", threads=9, seconds=1, cpu_seconds=0.8)
    hashing = profile.under("hash_forever")
    assert hashing.cpu >= NEARLY_ALL * profile.cpu
    assert hashing.wall >= NEARLY_ALL * 8 * profile.duration
    assert hashing.label_values("thread") == {f"hasher-{number}" for number in range(8)}

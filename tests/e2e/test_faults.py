"""What goes wrong on real servers: kills, clock steps, freezes, reused ids and bare kernels."""

import contextlib
import os
import random
import signal
import time
import uuid
from pathlib import Path

import pytest

import kernel
import namespaces
from chain_rules import assert_true_stacks
from conditions import without_syscalls
from dumps import wait_until_parked
from harness import SAMPLER_THREAD, Target, wait_until
from native_library import preloading
from pprof import Profile

KILLS = int(os.environ.get("PYPROF_KILLS", 10))


@pytest.mark.parametrize(
    "mode",
    [
        ("record", "--duration", "10ms", "--timeline", "-o", "out/a.pb.gz"),
        ("agent", "--window", "100ms", "--output-dir", "out"),
        ("top",),
        ("dump", "--native", "--locals"),
    ],
    ids=lambda mode: mode[0],
)
def test_a_kill_at_any_moment_leaves_no_half_written_file(start, pyprof, folder, mode):
    target = start("workloads.py", "deep")
    (folder / "out").mkdir()
    chance = random.Random(8)
    for _ in range(KILLS):
        profiler = pyprof(*mode, "--pid", target.pid)
        time.sleep(chance.uniform(0, 0.15 if mode[0] == "agent" else 0.03))
        profiler.kill()
        profiler.finish()
        status = kernel.fields(target.pid, "status")
        assert status["TracerPid"] == "0" and status["State"][0] != "T"
    for file in (folder / "out").iterdir():
        assert Profile.read(file).duration > 0
    assert target.facts()["parse"] > 0


def test_a_clock_step_changes_no_time(start, begin_recording, folder):
    env = preloading("step_clock.c", folder)
    recording = begin_recording(start("situations.py", "python_loop"), env=env)
    recording.run_for(0.2)
    (folder / "STEP").touch()
    profile = recording.run_for(0.2).stop().profile
    assert recording.elapsed.admit(profile.duration)
    assert profile.wall == pytest.approx(profile.duration, rel=0.03)


@contextlib.contextmanager
def frozen(pid):
    """In a new cgroup below our own, which is removed afterwards."""
    memberships = Path("/proc/self/cgroup").read_text().splitlines()
    ours = next(line[3:] for line in memberships if line.startswith("0::"))
    for mount in "/sys/fs/cgroup", "/sys/fs/cgroup/unified":
        parent = Path(mount + ours)
        if os.access(parent / "cgroup.procs", os.W_OK):
            break
    else:
        pytest.skip("no cgroup of our own can be made here")
    group = parent / f"pyprof-test-{uuid.uuid4().hex}"
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / "cgroup.freeze").write_text("1")
        wait_until(lambda: "frozen 1" in (group / "cgroup.events").read_text(), "it is frozen")
        wait_until_parked(pid)  # It counts as frozen just before it leaves its core.
        yield
    finally:
        (parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


@pytest.mark.root
@pytest.mark.parametrize("options", [(), ("--native",)], ids=str)
def test_a_frozen_target_has_wall_time_and_no_cpu_time(start, record, options):
    target = start("situations.py", "python_loop")
    with frozen(target.pid):
        profile = record(target, *options, seconds=0.3).profile
    assert profile.cpu == 0
    assert profile.under("count_forever").where(state="blocked").wall > 0.8 * profile.duration
    before = kernel.cpu_seconds(target.pid)
    wait_until(lambda: kernel.cpu_seconds(target.pid) > before, "it runs again")


REUSE = """
echo 999 >/proc/sys/kernel/ns_last_pid
"$@" sleeping & wait
echo 999 >/proc/sys/kernel/ns_last_pid
"$@" python_loop & wait
"""


@pytest.mark.root
@pytest.mark.parametrize("within_a_tick", [False, True])
def test_a_reused_pid_is_another_process(spawn, program, pyprof, folder, within_a_tick):
    inside = namespaces.private_processes(spawn, folder)
    shell = spawn([*inside, "sh", "-c", REUSE, "sh", *program("situations.py")], Target)
    assert shell.read_line() == "ready\n"
    first = namespaces.only_child(namespaces.only_child(shell.pid))
    wait_until_parked(first)
    env = preloading("stop_midway.c", folder)
    run = pyprof("record", "--pid", 1000, "-o", "out.pb.gz", prefix=inside, env=env)
    wait_until(lambda: Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text(), "it starts")
    profiler = namespaces.only_child(run.pid)

    def is_sampling():
        return any(status["Name"] == SAMPLER_THREAD for status in kernel.threads(profiler).values())

    wait_until(is_sampling, "pyprof samples")
    if within_a_tick:
        (folder / "STOP_AT_TARGET").touch()
    else:
        os.kill(profiler, signal.SIGSTOP)
    # nsenter stops when its child does, and continues it when it goes on itself.
    wait_until(lambda: kernel.states(profiler) == kernel.states(run.pid) == {"T"}, "both stop")
    os.kill(first, signal.SIGKILL)
    assert shell.read_line() == "ready\n"
    second = namespaces.only_child(namespaces.only_child(shell.pid))
    assert kernel.fields(second, "status")["NSpid"].split()[-1] == "1000"
    time.sleep(0.2)
    run.send_signal(signal.SIGCONT)
    run.succeed()
    profile = Profile.read(folder / "out.pb.gz")
    assert profile.under("nap") and not profile.under("python_loop")
    assert profile.cpu < 0.005


MASK = """
for task in /proc/$0/task/*; do
    for file in schedstat sched syscall; do mount --bind /dev/null "$task/$file" || exit; done
done
exec "$@"
"""


@pytest.fixture
def record_as_in_gvisor(record):
    """With no scheduler files for the target, and no say in where or when pyprof runs."""
    namespaces.require("unshare", "--mount")
    denied = without_syscalls("sched_setaffinity", "sched_setattr", "sched_setscheduler")

    def record_there(target, **options):
        masked = ["unshare", "--mount", "sh", "-c", MASK, target.pid]
        return record(target, prefix=[*masked, *denied], **options)

    return record_there


@pytest.mark.root
def test_times_are_right_on_a_bare_kernel(start, record_as_in_gvisor):
    recording = record_as_in_gvisor(start("situations.py", "worker_and_join"))
    profile = recording.profile
    assert recording.kernel_cpu.admit(profile.cpu, margin=0.1)
    assert profile.under("count_forever").cpu > 0.8 * profile.cpu
    assert profile.under("join").wall > 0.8 * profile.duration
    assert profile.under("join").cpu == 0
    assert "steps of 10 ms" in recording.summary


@pytest.mark.root
def test_stacks_are_true_on_a_bare_kernel(start, record_as_in_gvisor):
    profile = record_as_in_gvisor(start("chains.py", "calls"), rate=1000).profile
    assert_true_stacks(profile, least_whole=0)
    assert profile.under("root").wall > 0.5 * profile.duration

"""The agent's targets, windows, options and folder."""

import os
import re
import signal
from subprocess import PIPE

import pytest

import kernel
from conditions import as_user
from harness import Bounds
from namespaces import only_child, private_processes


def test_windows_abut_and_add_up(agent, start, pyprof):
    target = start("situations.py", "python_loop")
    readings = [kernel.cpu_seconds(target.pid)]
    run = agent("--pid", target.pid).wait_until_sampling()
    readings += [kernel.cpu_seconds(target.pid)]
    run.wait_for_files(4)
    readings += [kernel.cpu_seconds(target.pid)]
    profiles = run.stop().profiles()
    readings += [kernel.cpu_seconds(target.pid)]
    for earlier, later in zip(profiles, profiles[1:]):
        assert earlier.start_time + earlier.duration == pytest.approx(later.start_time, abs=2e-6)
    assert sum(profile.duration for profile in profiles[:4]) >= 0.75
    assert Bounds(readings).admit(run.samples().cpu)
    report = pyprof("report", run.folder).succeed().output
    assert f"Sum of {len(profiles)} profiles" in report and "count_forever" in report


def test_the_end_of_the_process_ends_it(agent, start):
    target = start("situations.py", "python_loop")
    run = agent("--pid", target.pid, "--window", "1h").wait_until_sampling()
    target.kill()
    (profile,) = run.succeed().profiles()
    assert profile.label_values("pid") == {target.pid}


def test_a_duty_cycle_rests_between_windows(agent, start):
    target = start("situations.py", "sleeping")
    run = agent("--pid", target.pid, "--window", "100ms", "--every", "400ms").wait_for_files(4)
    run.wait_for(lambda: not run.sampler_threads(), "the sampler rests")
    target.kill()
    starts = [profile.start_time for profile in run.succeed().profiles()]
    assert starts[3] - starts[0] > 0.8


@pytest.mark.root
def test_it_waits_for_a_match_and_follows_restarts(agent, start, spawn, folder):
    inside = private_processes(spawn, folder)
    run = agent("--match", "python_loop|sleeping", prefix=inside)
    run.says("no Python process to profile")
    start("situations.py", "asyncio_task", prefix=inside)
    for program, function in ("python_loop", "count_forever"), ("sleeping", "nap"):
        target = start("situations.py", program, prefix=inside)
        run.wait_for(lambda name=function: run.samples().under(name), f"{program} is profiled")
        os.kill(only_child(target.pid), signal.SIGKILL)
    assert len(run.samples().label_values("pid")) == 2
    assert not run.samples().under("asyncio_task")


@pytest.mark.root
def test_as_pid_1_on_a_read_only_root_with_no_target(agent):
    read_only = ["sh", "-c", 'mount -o remount,bind,ro / && exec "$@"', "sh"]
    prefix = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", *read_only]
    run = agent("--listen", 0, prefix=prefix)
    assert run.get("/healthz").status == 200 and run.metrics()["targets"] == 0
    os.kill(only_child(run.pid), signal.SIGTERM)
    assert not run.succeed().folder.exists()


@pytest.mark.root
def test_a_process_out_of_reach_is_named(agent, start, spawn, folder):
    inside = private_processes(spawn, folder)
    target = start("situations.py", "sleeping", prefix=inside)
    refused = agent("--pid", only_child(target.pid), prefix=as_user(65534)).finish()
    assert refused.returncode == 1 and "another user" in refused.errors
    run = agent(prefix=[*inside, *as_user(65534)])
    run.says("no Python process to profile")
    assert run.log.count("leaving a process out") == 1


def test_rotation_deletes_only_its_own_oldest_files(agent, start, folder):
    kept = folder / "pyprof-profiles"
    kept.mkdir()
    old = kept / "pyprof-agent-20200101T000000.000Z.pb.gz"
    others = ["pyprof-20200101-000000.pb.gz", "notes.txt", f"{old.name}.bak"]
    others += ["pyprof-agent-20200101T000000.000Z-slow.pb.gz"]
    for name in [old.name, *others]:
        (kept / name).write_bytes(bytes(50_000))
    link = kept / "pyprof-agent-20190101T000000.000Z.pb.gz"
    link.symlink_to(kept / "notes.txt")
    target = start("situations.py", "sleeping")
    run = agent(
        "--pid",
        target.pid,
        "--output-dir",
        kept,
        "--output-size",
        "20K",
        "--listen",
        0,
        "--window",
        "100ms",
    )
    run.wait_for(lambda: run.metrics()["rotated_files_total"] > 2, "it deletes its own files")
    run.stop()
    own = [file for file in kept.iterdir() if file.name not in [*others, link.name]]
    assert 0 < sum(max(f.stat().st_size, f.stat().st_blocks * 512) for f in own) <= 20 * 1024
    assert all((kept / name).exists() for name in others) and link.is_symlink()
    assert not old.exists()


def test_a_folder_that_fails_is_told_once_and_recovers(agent, start, folder):
    target = start("situations.py", "sleeping")
    (folder / "file").touch()
    refused = agent("--pid", target.pid, "--output-dir", "file").finish()
    assert refused.returncode == 1 and "give --output-dir a folder" in refused.errors

    link = folder / "pyprof-profiles"
    link.symlink_to(".")
    run = agent("--pid", target.pid, "--output-dir", link, "--listen", 0).wait_for_files(1)
    (folder / "broken").symlink_to("file")
    (folder / "broken").replace(link)
    drops = 'upload_drops_total{destination="output-dir"}'
    run.wait_for(lambda: run.metrics()[drops] >= 3, "three profiles are lost")
    link.unlink()
    run.says("being written again")
    assert run.stop().log.count("cannot write") == 1


def test_every_option_has_a_variable(agent, pyprof):
    table = pyprof("agent", "--help").succeed().output
    options = set(re.findall(r"^ {2}(?:-\w,| {3}) --([a-z-]+)", table, re.MULTILINE))
    options -= {"help", "usage", "version"}
    assert {"pid", "native", "tasks", "pause", "listen", "pyroscope", "label"} <= options
    for option in options - {"pid"}:
        variable = f"PYPROF_{option.upper().replace('-', '_')}"
        # The id is not one, so each run ends in a usage error that lists the variables it took.
        run = agent(env={"PYPROF_PID": "none", variable: "1"}).finish()
        assert run.returncode == 2 and re.search(rf"came from.* {variable}\b", run.errors)


def test_a_misspelt_variable_is_named(agent):
    misspelt = {"PYPROF_PYROSCOPE_URL": "hunter2", "pyprof_service": "shop", "PYPROF_PORT": "6060"}
    env = {
        **misspelt,
        "PYPROF_EMPTY": "",
        "PYPROF_LISTEN_TOKEN": "a",
        "PYPROF_PYROSCOPE_TOKEN": "b",
    }
    env.update(PYPROF_AGENT_SERVICE_HOST="127.0.0.1", PYPROF_AGENT_PORT="tcp://127.0.0.1:6060")
    env.update(PYPROF_AGENT_SERVICE_PORT="6060", PYPROF_AGENT_PORT_6060_TCP_PROTO="tcp")
    log = agent("--", "true", env=env).succeed().log
    assert set(re.findall(r"ignoring (\w+)", log)) & env.keys() == misspelt.keys()
    assert "hunter2" not in log and "PYPROF_WINDOW" not in log


def test_the_command_line_wins_over_variables(agent, start):
    target = start("situations.py", "asyncio_task")
    env = {"PYPROF_MATCH": "other", "PYPROF_RATE": "none", "PYPROF_TASKS": " True\n"}
    env.update(PYPROF_NATIVE="off", PYPROF_OUTPUT_DIR="")
    run = agent("-p", target.pid, "-r", 50, env=env)
    run.wait_for(lambda: run.samples().total("task") > 0, "a task is profiled")
    assert run.stop().profiles()[0].period == 0.02


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--window", "1ms"], "100ms to 1h"),
        (["--every", "1", "--window", "2"], "shorter than the window"),
        (["--output-size", "much"], "not a size"),
        (["--listen", "http://localhost"], "takes a port"),
        (["--listen-token", "hunter2"], "PYPROF_LISTEN_TOKEN"),
    ],
)
def test_wrong_usage_starts_nothing(agent, folder, arguments, words):
    run = agent(*arguments, "--", "touch", "started").finish()
    assert run.returncode == 2 and words in run.errors and "hunter2" not in run.errors
    assert not (folder / "started").exists()


def test_few_descriptors_beside_many_short_children(agent, start):
    parent = start("families.py", "short_children", 2000, stdin=PIPE)
    run = agent("--pid", parent.pid, prefix=["prlimit", "--nofile=64"]).wait_for_files(1)

    def usage():
        return len(os.listdir(f"/proc/{run.pid}/fd")), kernel.kilobytes(
            run.pid, "status", "RssAnon"
        )

    descriptors, memory = usage()
    print(file=parent.stdin, flush=True)
    assert parent.read_line() == "ready\n"
    run.wait_for(lambda: run.profiles()[-1].under("afterwards"), "profiles keep coming")
    run.wait_for(lambda: usage()[0] <= descriptors + 4, "its descriptors are closed")
    if "sanitized" not in os.environ.get("PYPROF", ""):
        assert usage()[1] < memory + 2048
    assert len(run.stop().samples().label_values("pid")) > 10 and "cannot" not in run.log


def test_more_processes_than_descriptors_still_give_profiles(agent, start):
    crowd = start("families.py", "crowd", 40)
    run = agent("--pid", crowd.pid, prefix=["prlimit", "--nofile=64"])
    run.wait_for_files(2).says("ulimit -n")
    assert "cannot write" not in run.stop().log

"""--listen, and the agent's uploads."""

import base64
import json
import shutil
import socket
import subprocess

import pytest

from agents import answer
from harness import PATIENCE
from interpreters import missing
from pprof import Profile
from services import STALL, Reply

SECRET = "s3cr3t-t0k3n"


@pytest.fixture
def busy(start):
    return start("situations.py", "python_loop").pid


def scraped(response, kind):
    assert response.status == 200, response.body
    assert response.headers["Content-Type"] == "application/octet-stream"
    profile = Profile(response.body)
    assert profile.types == ["samples/count", f"{kind}/nanoseconds"]
    assert profile.period_type == profile.types[1]
    return profile


def test_overlapping_scrapes_each_get_their_whole_time(agent, busy):
    run = agent("--pid", busy, "--listen", 0, "--output-dir", "pyprof-profiles")
    assert "http://127.0.0.1:" in run.says("listening on.*")[0]
    asked = [("wall", "wall", 0.7), ("profile", "cpu", 0.5), ("wall", "wall", 0.3)]
    connections = [run.ask(f"/debug/pprof/{path}?seconds={time}") for path, _, time in asked]
    for connection, (_, kind, time) in zip(connections, asked):
        profile = scraped(answer(connection), kind)
        assert profile.duration >= time - 0.05 and profile.under("count_forever").total(kind) > 0
        if kind == "wall":
            assert profile.wall == pytest.approx(profile.duration, abs=0.03)
    windows = run.stop().profiles()
    assert run.samples().wall == pytest.approx(sum(w.duration for w in windows), abs=0.1)


def test_go_tool_pprof(agent, busy, folder):
    if not shutil.which("go"):
        missing("go")
    run = agent("--pid", busy, "--listen", 0, env={"PYPROF_LISTEN_TOKEN": SECRET})
    for path, kind in ("profile", "cpu"), ("wall", "wall"):
        url = f"http://any:{SECRET}@127.0.0.1:{run.port}/debug/pprof/{path}"
        command = [
            "env",
            f"PPROF_TMPDIR={folder}",
            "go",
            "tool",
            "pprof",
            "-top",
            "-seconds=1",
            url,
        ]
        top = subprocess.check_output(command, text=True, timeout=PATIENCE)
        assert f"Type: {kind}" in top and "count_forever" in top


def test_an_idle_target_and_a_resting_sampler(agent, start):
    target = start("situations.py", "sleeping")
    run = agent("--pid", target.pid, "--listen", 0, "--every", "1000h")
    assert scraped(run.get("/debug/pprof/profile?seconds=0.1"), "cpu").cpu < 0.01
    assert scraped(run.get("/debug/fgprof?seconds=0.1"), "wall").under("nap")
    run.wait_for(lambda: not run.sampler_threads(), "the sampler rests")


def test_refusals(agent, busy):
    run = agent("--pid", busy, "--listen", 0)
    for seconds in "301", "-1", "0", "soon", "", "9" * 30:
        assert run.get(f"/debug/pprof/profile?seconds={seconds}").status == 400
    for path in "/", "/debug/pprof/allocs", "/debug/pprof/task":
        response = run.get(path)
        assert (response.status, response.headers["X-Go-Pprof"]) == (404, "1")
    assert run.get("/metrics", method="POST").status == 405
    assert run.get("/metrics", Host="rebound.example").status == 403
    assert run.get("/metrics", Host="localhost:1").status == 200


def test_a_token_guards_all_but_healthz(agent, busy, folder):
    (folder / "token").write_bytes(f"{SECRET}\r\n".encode())
    run = agent("--pid", busy, "--listen", 0, "--listen-token-file", "token")
    for wrong in "", "Bearer ", f"Bearer {SECRET[:-1]}", f"Bearer {SECRET * 2}", "Basic !", SECRET:
        for path in "/metrics", "/debug/pprof/profile":
            assert run.get(path, Authorization=wrong).status == 401
    for right in f"bearer {SECRET}", f"Basic {base64.b64encode(f':{SECRET}'.encode()).decode()}":
        assert run.get("/metrics", Authorization=right).status == 200
    assert run.get("/healthz").status == 200 and SECRET not in run.stop().log

    (folder / "token").write_text("\n")
    empty = agent("--pid", busy, "--listen", 0, "--listen-token-file", "token").finish()
    assert empty.returncode == 1 and "must hold a token" in empty.errors


def test_scrapes_are_bounded_and_end_with_their_clients(agent, busy):
    run = agent("--pid", busy, "--listen", 0)

    def status():
        return run.get("/debug/pprof/profile?seconds=0.01").status

    connections = []
    while status() != 429:
        assert len(connections) <= 20
        connections.append(run.ask("/debug/pprof/profile?seconds=300"))
    assert len(connections) >= 15 and run.get("/healthz").status == 200
    for connection in connections[1:]:
        connection.close()
    run.wait_for(lambda: status() == 200, "there is room again")
    run.stop()
    assert scraped(answer(connections[0]), "cpu").under("count_forever")


def test_one_client_cannot_take_every_connection(agent, busy):
    run = agent("--pid", busy, "--listen", 0)
    address = "127.0.0.1", run.port
    silent = [socket.create_connection(address, PATIENCE, ("127.0.0.2", 0)) for _ in range(80)]
    assert silent[-1].recv(1) == b"" and run.get("/healthz").status == 200
    for connection in silent:
        connection.close()


def test_windows_go_to_pyroscope_and_are_counted(agent, busy, pyroscope):
    pyroscope.script = [Reply(503)]
    env = {"PYPROF_LABEL": "pod=web-0, zone=", "PYPROF_SERVICE": "shop"}
    run = agent(
        "--pid", busy, "--pyroscope", pyroscope.url, "--label", "a=b", "--listen", 0, env=env
    )
    uploads = 'uploads_total{destination="pyroscope"}'
    run.wait_for(lambda: run.metrics()[uploads] >= 4, "uploads are counted")
    metrics = run.metrics()
    assert metrics['upload_failures_total{destination="pyroscope"}'] == metrics["targets"] == 1
    assert metrics['profiled_seconds_total{type="wall"}'] > 0.3 and metrics["samples_total"] > 30
    assert not run.stop().folder.exists()
    assert pyroscope.uploads[0].labels == {"service_name": "shop", "pod": "web-0", "a": "b"}
    walls = pyroscope.profiles("wall")
    for earlier, later in zip(walls, walls[1:]):
        assert earlier.start_time + earlier.duration == pytest.approx(later.start_time, abs=2e-6)


def test_a_stalled_server_holds_up_nothing(agent, busy, pyroscope, folder):
    pyroscope.always = STALL
    destinations = "--pyroscope", pyroscope.url, "--output-dir", "pyprof-profiles"
    run = agent("--pid", busy, *destinations, "--spool-dir", folder)
    run.wait_for(lambda: pyroscope.requests, "an upload is under way")
    run.wait_for_files(len(run.files()) + 2).stop()


def test_cloud_profiler_orders_are_filled(agent, busy, cloud):
    run = agent("--pid", busy, "--cloud-profiler", "--service", "shop", env=cloud.environment)
    for turn in ("CPU", "0.300s"), ("WALL", "0.500s"):
        cloud.turns.put(turn)
    cloud.wait_for(2)
    cpu, wall = (upload.profile for upload in cloud.uploads)
    assert cpu.duration >= 0.25 and cpu.under("count_forever").cpu > 0
    assert wall.duration >= 0.45 and wall.wall == pytest.approx(wall.duration, abs=0.03)
    run.stop()


def test_secrets_reach_neither_the_log_nor_the_command(agent, python, pyroscope):
    env = {"PYPROF_PYROSCOPE_TOKEN": SECRET, "PYPROF_LISTEN_TOKEN": SECRET}
    code = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
    destinations = "--pyroscope", pyroscope.url, "--listen", 0
    run = agent(*destinations, "--", python, "-c", code, env=env, stdin=subprocess.PIPE)
    assert not env.keys() & json.loads(run.read_line()).keys()
    run.says("who is")  # The server's refusal repeats the token.
    assert SECRET not in run.succeed().log


@pytest.mark.skipif(not shutil.which("promtool"), reason="tests/release/promtool brings the tool")
def test_promtool_accepts_the_metrics(agent, busy, pyroscope):
    destinations = "--pyroscope", pyroscope.url, "--output-dir", "pyprof-profiles", "--listen", 0
    text = agent("--pid", busy, *destinations).wait_for_files(1).get("/metrics").body
    assert b'pyprof_uploads_total{destination="pyroscope"}' in text
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)

"""`agent` with destinations: outages, the spool, and Cloud Profiler's online loop."""

import itertools
import os
import re
import stat

import pytest

from harness import wait_until
from pprof import Profile
from services import STALL, Pyroscope, Reply, google_error


@pytest.fixture
def target(start):
    return start("situations.py", "python_loop")


@pytest.fixture
def agent(agent, target):
    """Start an agent that also keeps each window in kept/, and has its spool in spool/."""
    options = "--window", "150ms", "--output-dir", "kept", "--spool-dir", "spool"
    return lambda *more, **how: agent("--pid", target.pid, *options, *more, **how)


def stop(run):
    run.terminate()
    return run.succeed().errors


def spooled(folder):
    return sorted(folder.glob("spool/*/*/*.v1"))


def windows(profiles):
    """In whole nanoseconds. A coarser unit has ties, which a sum's last bit would decide."""
    return sorted((each.start_time, round(each.wall * 1e9)) for each in profiles if each)


def kept_windows(folder):
    return windows(map(Profile.read, folder.glob("kept/**/*.pb.gz")))


def test_an_outage_loses_nothing(agent, serve, folder):
    server = serve(Pyroscope(listening=False))
    server.script = [Reply(503), Reply(429, b"", [("Retry-After", "1")])]
    run = agent("--pyroscope", server.url)
    run.says("will try again")
    wait_until(lambda: len(spooled(folder)) >= 4, "uploads wait")
    server.listen()
    server.wait_for(8)
    wait_until(lambda: not spooled(folder), "the queue is empty")
    errors = stop(run)
    assert windows(server.profiles("wall")) == kept_windows(folder) and not spooled(folder)
    assert errors.count("will try again") == 3 and errors.count("working again") == 1
    gaps = [b.time - a.time for a, b in itertools.pairwise(server.requests)]
    assert gaps[0] >= 0.5 and gaps[1] >= 1


def test_the_spool_outlives_sigkill_and_keeps_to_its_tenant(agent, pyroscope, folder):
    pyroscope.always = STALL
    environment = {"PYPROF_PYROSCOPE_TOKEN": "hunter2", "PYPROF_PYROSCOPE": pyroscope.url}
    runs = [agent("--service", name, env=environment) for name in ("first", "second")]

    def slots_are_in_use():
        slots = [path.parent for path in spooled(folder)]
        return [slots.count(slot) >= 3 for slot in set(slots)] == [True, True]

    wait_until(lambda: slots_are_in_use() and len(pyroscope.requests) == 2, "both agents stall")
    for run in runs:
        run.kill()
        run.finish()
    for path in folder.glob("spool/**/*"):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
        assert path.is_dir() or b"hunter2" not in path.read_bytes()
    damaged, *whole = spooled(folder)
    starts = [Profile(path.read_bytes().split(b"\n", 2)[2]).start_time for path in whole]
    damaged.write_bytes(damaged.read_bytes()[:-1])
    newer = damaged.with_name("1.v2")
    newer.touch()

    pyroscope.always, pyroscope.authorization, pyroscope.tenant = None, "Bearer hunter2", "other"
    run = agent("--service", "other", "--pyroscope-tenant", "other", env=environment)
    pyroscope.wait_for(2)
    stop(run)
    assert {sent.labels["service_name"] for sent in pyroscope.uploads} == {"other"}

    pyroscope.tenant, pyroscope.uploads = None, []
    run = agent("--service", "third", env=environment)
    pyroscope.wait_for(len(whole) + 1)
    errors = stop(run)
    old = [sent for sent in pyroscope.uploads if sent.labels["service_name"] != "third"]
    assert sorted(sent.profile.start_time for sent in old) == sorted(starts)
    assert "is damaged" in errors and "pyroscope: 1 of " in errors
    assert newer.exists() and not spooled(folder)


def test_a_silent_server_costs_only_the_oldest_uploads(agent, pyroscope, folder):
    pyroscope.always = STALL
    run = agent("--pyroscope", pyroscope.url, "--spool-size", "16K")
    wait_until(lambda: len(kept_windows(folder)) >= 6, "sampling goes on")
    errors = stop(run)
    assert len(spooled(folder)) == 4  # Each takes a block of 4 KiB.
    assert errors.count("the queue is full") == 1 and "for the next run: 4" in errors
    dropped, total = map(int, re.search(r"(\d+) of (\d+) uploads did not", errors).groups())
    assert dropped == total - 4 and total > len(kept_windows(folder))


def test_a_refusal_is_logged_once_and_counted(agent, pyroscope, folder):
    pyroscope.always = Reply(400, {"code": "invalid_argument", "message": "too many labels"})
    run = agent("--pyroscope", pyroscope.url)
    wait_until(lambda: len(pyroscope.requests) >= 5, "several uploads were refused")
    errors = stop(run)
    count = len(pyroscope.requests)
    assert errors.count("too many labels") == 1 and f"{count} of {count} uploads did" in errors
    assert not spooled(folder)


def test_a_profile_that_the_server_cannot_digest_holds_up_no_other(agent, serve):
    class Choking(Pyroscope):
        def answer(self, request):
            indigestible = request.body == self.requests[0].body
            return Reply(500, b"cannot decode") if indigestible else super().answer(request)

    server = serve(Choking())
    run = agent("--pyroscope", server.url)

    def tries():
        return [request.body for request in server.requests].count(server.requests[0].body)

    wait_until(lambda: server.requests and tries() >= 4, "it was given up")
    assert "pyroscope: 1 of " in stop(run) and server.uploads


def test_a_first_run_with_a_new_spool_and_the_wrong_scheme(agent, pyroscope, folder):
    run = agent("--pyroscope", f"https://{pyroscope.host}", "--spool-dir", "spool/of/shop")
    assert "write http://" in run.says(".*try again.*\n")[0]
    assert re.match(".*writing profiles to kept\n.*uploading to pyroscope\n", run.log)
    assert list(folder.glob("spool/of/shop/*/*/*.v1"))


def test_a_rotated_token_is_picked_up(agent, pyroscope, folder):
    (folder / "token").write_text("old\n")
    pyroscope.authorization = "Bearer new"
    agent("--pyroscope", pyroscope.url, "--pyroscope-token-file", "token")
    wait_until(lambda: pyroscope.requests, "the old token was tried")
    (folder / "next").write_text("new\n")
    (folder / "next").replace(folder / "token")
    pyroscope.wait_for(1)


@pytest.mark.parametrize("flaw", ["link", "open", pytest.param("foreign", marks=pytest.mark.root)])
def test_a_spool_that_others_control_is_not_touched(pyprof, target, pyroscope, folder, flaw):
    planted = real = folder / f"pyprof-spool-{os.geteuid()}"
    if flaw == "link":
        planted.symlink_to(real := folder / "elsewhere")
    real.mkdir()
    real.chmod(0o777 if flaw == "open" else 0o700)
    if flaw == "foreign":
        os.chown(real, 65534, 65534)
    arguments = "agent", "--pid", target.pid, "--window", "150ms", "--pyroscope", pyroscope.url
    chosen = pyprof(*arguments, "--spool-dir", folder).finish()
    assert chosen.returncode and "only this user can enter" in chosen.errors
    by_default = pyprof(*arguments, env={"PYPROF_SPOOL_DIR": "", "TMPDIR": str(folder)})
    pyroscope.wait_for(2)
    assert "will not survive a restart" in stop(by_default) and not list(real.iterdir())


def test_the_server_picks_type_and_time(agent, cloud):
    for turn in google_error(409, "not your turn", "1.5s"), ("WALL", "0.400s"), ("CPU", "0.250s"):
        cloud.turns.put(turn)
    run = agent("--cloud-profiler", "--service", "shop", "--label", "pod=a", env=cloud.environment)
    cloud.wait_for(2)
    wait_until(lambda: len(cloud.polls) == 4, "the next poll is open")
    errors = stop(run)
    assert cloud.polls[1].time - cloud.polls[0].time >= 1.5
    assert "409" not in errors and "try again" not in errors and not cloud.orders
    wall, cpu = cloud.uploads
    assert (wall.kind, cpu.kind, wall.deployment["target"]) == ("wall", "cpu", "shop")
    assert wall.profile.duration >= 0.35 and wall.profile.under("python_loop").wall > 0
    assert wall.labels.items() >= {"instance": "node-7", "pod": "a"}.items()


def test_a_token_that_lapses_during_the_poll_is_not_used(agent, cloud):
    cloud.accounts.lifetime = 4  # Seconds, of which pyprof uses half.
    cloud.turns.put(("CPU", "0.100s"))
    agent("--cloud-profiler", env=cloud.environment)
    cloud.wait_for(1)
    cloud.turns.put(("CPU", "4s"))
    cloud.wait_for(2)
    assert not cloud.bad_tokens


def test_an_order_that_an_outage_outlasts_is_sent_offline(agent, cloud):
    agent("--cloud-profiler", env=cloud.environment)
    wait_until(lambda: cloud.polls, "the poll is open")
    order = {"name": "projects/metadata-project/profiles/gone", "profileType": "CPU"}
    cloud.turns.put(Reply(200, {**order, "duration": "0.100s"}))
    cloud.wait_for(1)
    assert any(request.path.endswith(":createOffline") for request in cloud.requests)

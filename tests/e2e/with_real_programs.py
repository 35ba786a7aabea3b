"""Programs that we did not write, alone and at 1,000 Hz. tests/release/real-programs runs this."""

import collections
import http.client
import importlib.util
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import PATIENCE
from interpreters import missing, on
from namespaces import only_child
from pprof import Profile, Samples

MOST_UNREADABLE = 0.001
LONGEST_JOB = 10 * PATIENCE
REQUESTS, CLIENTS = 2400, 4  # Each job takes seconds, so that one lost sample is within the limit.
CPYTHON_TESTS = ["test_thread", "test_threading_local", "test_generators", "test_coroutines"]
CPYTHON_TESTS += ["test_asyncgen", "test_gc", "test_asyncio.test_tasks", "test_threading"]
CPYTHON_TESTS += ["test_subprocess"]

pytestmark = pytest.mark.parametrize("mode", [[], ["--native"]], ids=["plain", "native"])
results_alone = {}


def cpu_of_others():
    """Seconds, on all cores, that went to anything but this process and its ended descendants."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def assert_readable(profile, machine_was_quiet):
    """A stall leaves even a thread's state unknown, and may be the fault of a busy machine."""
    unreadable = profile.under("[unreadable]")
    stalled = unreadable.where(state="unknown")
    lost = Samples(sample for sample in unreadable if sample.labels["state"] != "unknown")
    for clock in "cpu", "wall":
        total = profile.total(clock)
        lost_share, stalled_share = lost.total(clock) / total, stalled.total(clock) / total
        print(
            f"{clock} {total:.1f} s: {lost_share:.3%} lost, {stalled_share:.3%} stalled", end="; "
        )
    print("a quiet machine" if machine_was_quiet else "a busy machine, so stalls do not count")
    counted = unreadable if machine_was_quiet else lost
    assert counted.cpu < MOST_UNREADABLE * profile.cpu, counted
    assert counted.wall < MOST_UNREADABLE * profile.wall, counted


@pytest.fixture
def compare(request, stage, folder, mode):
    """Calls `run` with the prefix of a command, alone and profiled. Returns result and profile."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "use tests/release/real-programs"

    def compare(run, *options):
        parameters = {**request.node.callspec.params, "mode": None}
        key = request.node.originalname, repr(parameters)
        if key not in results_alone:
            results_alone[key] = run([])
        path = folder / "profile.pb.gz"
        began, others = time.monotonic(), cpu_of_others()
        result = run([stage / "pyprof", "record", "--rate=1000", "-o", path, *mode, *options, "--"])
        quiet = cpu_of_others() - others < 0.1 * (time.monotonic() - began)
        assert result == results_alone[key]
        profile = Profile.read(path)
        assert_readable(profile, quiet)
        assert any(".so" in frame.file for frame in profile.frames) == bool(mode)
        return result, profile

    return compare


@pytest.fixture
def job(spawn, folder):
    def job(*command):
        def run(prefix):
            process = spawn([*prefix, *command], env={"TMPDIR": str(folder)})
            return process.communicate(timeout=LONGEST_JOB)[0], process.returncode

        return run

    return job


def fetch(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request("GET", "/")
    response = connection.getresponse()
    reply = response.status, response.read()
    connection.close()
    return reply


@pytest.fixture
def server(spawn):
    """The command gets a listening socket, whose descriptor replaces {} in its arguments."""

    def server(*command):
        def run(prefix):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                arguments = [str(argument).format(listener.fileno()) for argument in command]
                process = spawn([*prefix, *arguments], pass_fds=[listener.fileno()])
                port = listener.getsockname()[1]
            with ThreadPoolExecutor(CLIENTS) as clients:
                replies = collections.Counter(clients.map(fetch, [port] * REQUESTS))
            assert [status for status, _ in replies] == [200]
            os.kill(only_child(process.pid) if prefix else process.pid, signal.SIGTERM)
            return replies, process.finish().returncode

        return run

    return server


@pytest.mark.parametrize("workers", ["--threads=4", "--max-requests=150", "--worker-class=gevent"])
def test_django_under_gunicorn(compare, server, stage, workers):
    gunicorn = [sys.executable, "-m", "gunicorn", "--workers=2", workers, "--log-level=warning"]
    _, profile = compare(server(*gunicorn, "--chdir", stage, "--bind=fd://{}", "django_site"))
    in_view = profile.under("price_list")
    assert in_view.cpu > 0.1 * profile.cpu, profile
    assert in_view == profile.under("handle_request", "get_response", "price_list")


def test_django_under_uwsgi(compare, server, stage):
    uwsgi = ["uwsgi", "--plugin=python3", "--master", "--processes=2", "--threads=2"]
    uwsgi += ["--http-socket=fd://{}", "--die-on-term", "--disable-logging"]
    _, profile = compare(server(*uwsgi, "--pythonpath", stage, "--module=django_site"))
    in_view = profile.under("price_list")
    assert in_view.cpu > 0.1 * profile.cpu, profile
    assert in_view == profile.under("get_response", "price_list")


@pytest.mark.parametrize("options", [[], ["--tasks"]], ids=["threads", "tasks"])
def test_aiohttp_on_uvloop(compare, server, program, options):
    _, profile = compare(server(*program("real_jobs.py", "aiohttp_site", "{}")), *options)
    assert profile.under("run_app", "_handle_request", "price_list").cpu > 0


def test_multiprocessing_pools(compare, job, program):
    (_, status), profile = compare(job(*program("real_jobs.py", "pools")))
    assert status == 0
    assert len(profile.under("worker", "similarity").label_values("pid")) >= 9


def test_numpy(compare, job, program):
    (_, status), profile = compare(job(*program("real_jobs.py", "arrays")))
    assert status == 0
    assert profile.under("digest").cpu > 0.2 * profile.cpu, profile


def test_mypy(compare, job, folder):
    (folder / "aiohttp").symlink_to(Path(importlib.util.find_spec("aiohttp").origin).parent)
    mypy = [sys.executable, "-m", "mypy", "--cache-dir=/dev/null", "--strict", "aiohttp"]
    (findings, _), profile = compare(job(*mypy))
    assert "source files" in findings
    assert profile.under("_run_module_as_main").cpu > 0.8 * profile.cpu, profile


@on("3.9", "3.11-debian", "3.13")
def test_cpythons_own_tests(compare, job, python, folder):
    if subprocess.run([python, "-c", "import test.test_gc"], capture_output=True).returncode:
        missing(f"the test suite of {python}")

    def run(prefix):
        report = folder / "report.xml"
        report.unlink(missing_ok=True)
        suite = job(python, "-m", "test", "-j3", "--junit-xml", report, *CPYTHON_TESTS)
        print(suite(prefix)[0])
        cases = ElementTree.parse(report).iter("testcase")
        bad = {"error", "failure", "skipped"}
        return {case.get("name"): bad & {part.tag for part in case} for case in cases}

    outcomes, profile = compare(run)
    assert sum(not trouble for trouble in outcomes.values()) > 1000
    assert len(profile.label_values("pid")) > 20

"""A real server under load: Django in gunicorn's threads, driven by wrk on loopback."""

import http.client
import importlib.util
import shutil
import socket
import sys

import pytest

import kernel
from harness import PATIENCE, wait_until
from interpreters import missing

THREADS = 4


@pytest.fixture
def port(spawn, stage):
    for module in "django", "gunicorn":
        if not importlib.util.find_spec(module):
            missing(module)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        gunicorn = [sys.executable, "-m", "gunicorn", "--threads", THREADS, "--chdir", stage]
        bind = ["--bind", f"fd://{listener.fileno()}"]
        spawn([*gunicorn, *bind, "django_site"], pass_fds=[listener.fileno()])
        return listener.getsockname()[1]


def ask_for_worker(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request("GET", "/")
    response = connection.getresponse()
    connection.close()
    assert response.status == 200
    return int(response.headers["Worker"])


def test_django_under_load(port, spawn, record):
    if not shutil.which("wrk"):
        missing("wrk")
    worker = ask_for_worker(port)
    spawn(["wrk", "--threads=1", "--connections=8", "--duration=30s", f"http://127.0.0.1:{port}/"])
    wait_until(lambda: len(kernel.threads(worker)) > THREADS, "every thread has had a request")

    recording = record(worker, seconds=1.5, cpu_seconds=1)
    profile = recording.profile
    assert recording.kernel_cpu.admit(profile.cpu)
    assert profile.wall == pytest.approx((THREADS + 1) * profile.duration, rel=0.03)
    assert profile.under("[unreadable]").wall < 0.1 * profile.wall
    in_view = profile.under("price_list")
    assert in_view.cpu > 0.5 * profile.cpu, profile
    assert in_view == profile.under("_bootstrap", "handle_request", "get_response", "price_list")
    assert in_view.label_values("thread") == {f"ThreadPoolExecutor-0_{n}" for n in range(THREADS)}
    assert ask_for_worker(port) == worker

"""gunicorn and uWSGI, by the master's id and by that of an idle worker."""

import http.client
import socket

import pytest

from harness import PATIENCE, wait_until
from test_process_trees import children, server_command

pytestmark = pytest.mark.root  # Under Yama nobody else may attach to the workers.


@pytest.fixture
def serve_with(spawn, stage):
    """Returns the master, its workers, and a function that makes a request."""

    def serve_with(name):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            command = server_command(name, listener, stage)
            master = spawn(command, cwd=stage, pass_fds=[listener.fileno()])
            port = listener.getsockname()[1]

        def request():
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
            connection.request("GET", "/")
            assert connection.getresponse().read() == b"ok"
            connection.close()

        request()
        wait_until(lambda: len(children(master.pid)) == 4, "all workers have started")
        return master, children(master.pid), request

    return serve_with


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi"])
def test_the_masters_id_gives_the_workers(serve_with, begin_recording, name):
    master, workers, request = serve_with(name)

    def record_some_requests():
        recording = begin_recording(master)
        for _ in range(30):
            request()
        profile = recording.stop().profile
        everyone = profile.label_values("pid") == {master.pid, *workers}
        return everyone and profile.under("application", "burn")

    serving = wait_until(record_some_requests, "a profile has every process, and a request")
    assert serving.label_values("pid") <= set(workers)


def test_an_idle_worker_is_said_to_run_no_python(serve_with, record, pyprof):
    _, workers, _ = serve_with("uwsgi")

    def is_said_idle():
        return "runs no Python" in pyprof("dump", "--pid", workers[-1]).succeed().output

    wait_until(is_said_idle, "the worker has no Python frame")
    assert "[no python]" in record(workers[-1], seconds=0.3).summary

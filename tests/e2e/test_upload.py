"""`record` with destinations."""

import base64
import gzip
import itertools
import json
import signal
import subprocess
from pathlib import Path

import pytest

import kernel
from harness import Target, wait_until
from pprof import Profile
from services import STALL, GoogleAccounts, Pyroscope, Reply, google_error


@pytest.fixture
def upload(pyprof, start, folder):
    """Record some CPU time of a busy program into out.pb.gz, and leave pyprof to upload it."""
    target = start("situations.py", "python_loop")
    recording = "record", "--pid", target.pid, "-o", folder / "out.pb.gz"

    def upload(*arguments, **options):
        run = pyprof(*recording, *arguments, **options).wait_until_sampling()
        enough = kernel.cpu_seconds(target.pid) + 0.1
        wait_until(lambda: kernel.cpu_seconds(target.pid) > enough, "the target has worked")
        run.send_signal(signal.SIGINT)  # SIGTERM would shorten the time for uploads too.
        return run

    return upload


def failure(run, status=1):
    assert run.finish().returncode == status, run.errors
    return run.errors


def by_stack(profile, kind):
    totals = {}
    for sample in profile:
        if sample.values[kind]:
            totals[sample.frames] = totals.get(sample.frames, 0) + round(sample.values[kind] * 1e9)
    return totals


def test_both_services_get_what_the_file_holds(upload, pyroscope, cloud, folder):
    naming = "--service", "Shop API", "--service-version", "1.2", "--label", "k8s.Pod_name = wéb-0"
    destinations = "--cloud-profiler", "--pyroscope", f"{pyroscope.url}/"
    run = upload(*destinations, *naming, env=cloud.environment).succeed()
    assert "Uploaded to cloud-profiler.\nUploaded to pyroscope.\n" in run.errors
    whole = Profile.read(folder / "out.pb.gz")
    for service in pyroscope, cloud:
        assert [sent.kind for sent in service.uploads] == ["cpu", "wall"]
        for kind, _, profile, _ in service.uploads:
            assert by_stack(profile, kind) == by_stack(whole, kind) != {}
            assert (profile.start_time, profile.duration) == (whole.start_time, whole.duration)
    labels = {"service_name": "Shop API", "version": "1.2", "k8s_Pod_name": "wéb-0"}
    assert pyroscope.uploads[0].labels == labels
    assert cloud.uploads[0].labels == {"instance": "node-7", "k8s-pod-name": "wéb-0"}
    assert cloud.uploads[0].deployment == {
        "projectId": "metadata-project",
        "target": "shop-api",
        "labels": {"language": "python", "version": "1.2", "zone": "europe-west1-b"},
    }
    assert cloud.accounts.flows == ["metadata"]


def test_tasks_are_a_profile_of_their_own(pyprof, python, pyroscope):
    code = "import asyncio\nasync def nap(): await asyncio.sleep(0.6)\nasyncio.run(nap())"
    pyprof("record", "--tasks", "--pyroscope", pyroscope.url, "--", python, "-c", code).succeed()
    (tasks,) = pyroscope.profiles("task")
    assert tasks.under("nap").total("task") > 0


def test_no_network_library_is_loaded_without_a_destination(start, begin_recording, pyroscope):
    target = start("situations.py", "python_loop")
    for arguments in (), ("--pyroscope", pyroscope.url):
        recording = begin_recording(target, *arguments)
        maps = Path(f"/proc/{recording.pyprof.pid}/maps").read_text()
        assert ("libcurl" in maps) == ("libcrypto" in maps) == bool(arguments)


def test_a_command_names_the_service_and_inherits_no_secret(pyprof, python, pyroscope, folder):
    script = folder / "job.py"
    script.write_text(
        "import os, time; time.sleep(0.3)\n"
        "print(os.getenv('PYPROF_PYROSCOPE_TOKEN'), *os.listdir('/dev/fd'))"
    )
    pyroscope.authorization = "Bearer hunter2"
    environment = {"PYPROF_PYROSCOPE_TOKEN": "hunter2\n"}
    run = pyprof("record", "--pyroscope", pyroscope.url, "--", python, script, env=environment)
    assert run.succeed().output == "None 0 1 2 3\n"
    assert pyroscope.uploads[-1].labels == {"service_name": "job.py"}


def test_tenant_and_password_file(upload, pyroscope, folder):
    (folder / "password").write_bytes(b"\xef\xbb\xbfopen: sesame\r\n")
    pyroscope.authorization = "Basic " + base64.b64encode(b"123:open: sesame").decode()
    pyroscope.tenant = "team-a"
    login = "--pyroscope-user", "123", "--pyroscope-password-file", "password"
    upload("--pyroscope", pyroscope.url, "--pyroscope-tenant", "team-a", *login).succeed()
    assert len(pyroscope.uploads) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--pyroscope http://me:hunter2@HOST", "no user, password or query"),
        ("--pyroscope http://HOST/?key=hunter2", "no user, password or query"),
        ("--cloud-profiler --cloud-token-url http://me:hunter2@HOST", "no user, password"),
        ("--pyroscope HOST", "must be http://HOST"),
        ("--pyroscope http://HOST --pyroscope-token hunter2", "PYPROF_PYROSCOPE_TOKEN"),
        ("--pyroscope http://HOST --pyroscope-user me", "PYPROF_PYROSCOPE_PASSWORD"),
        ("--pyroscope http://HOST --pyroscope-user me --pyroscope-password hunter2", "file"),
        ("--pyroscope http://HOST --pyroscope-tenant a\r\nb", "one word"),
        ("--pyroscope http://HOST --ca-file missing.pem", "missing.pem"),
        ("--pyroscope http://HOST --label pod", "KEY=VALUE"),
        ("--pyroscope http://HOST --label __name__=x", "reserved"),
        ("--cloud-profiler --cloud-project ../other", "not a project's id"),
        ("--label a=b", "add --pyroscope"),
    ],
)
def test_wrong_settings_fail_before_the_command_runs(pyprof, pyroscope, folder, arguments, cause):
    arguments = arguments.replace("HOST", pyroscope.host).split(" ")
    errors = failure(pyprof("record", *arguments, "--", "touch", "ran"), 2)
    assert cause in errors and "hunter2" not in errors
    assert not pyroscope.requests and not list(folder.iterdir())


def test_a_refusal_is_shown_once_without_the_secret(upload, pyroscope, cloud, folder):
    environment = {**cloud.environment, "PYPROF_PYROSCOPE_TOKEN": "hunter2"}
    errors = failure(upload("--pyroscope", pyroscope.url, "--cloud-profiler", env=environment))
    assert errors.count("pyroscope: upload failed: HTTP 401: who is Bearer *******?") == 1
    assert "pyroscope: 2 of 2 uploads did not arrive" in errors and "hunter2" not in errors
    assert len(pyroscope.requests) == len(cloud.uploads) == 2
    assert Profile.read(folder / "out.pb.gz").wall > 0


def test_passing_failures_are_retried_after_the_servers_delay(upload, pyroscope, cloud):
    pyroscope.script = [Reply(503, b"\x1b[2Jbusy"), Reply(429, b"", [("Retry-After", "2")])]
    cloud.script = [google_error(429, "quota", "1.5s")]
    run = upload("--pyroscope", pyroscope.url, "--cloud-profiler", env=cloud.environment).succeed()
    assert len(pyroscope.uploads) == len(cloud.uploads) == 2
    for service, least in (pyroscope, [0.25, 2]), (cloud, [1.5]):
        gaps = [b.time - a.time for a, b in itertools.pairwise(service.requests)]
        assert all(gap >= delay for gap, delay in zip(gaps, least))
    assert "HTTP 503: \\x1b[2Jbusy" in run.errors and "pyroscope: working again" in run.errors


def test_a_server_that_is_down(upload, serve, folder):
    down = serve(Pyroscope(listening=False))
    errors = failure(upload("--pyroscope", down.url, "--upload-timeout", "0.6"))
    assert errors.count("connect") >= 1 and "2 of 2 uploads did not arrive" in errors
    assert Profile.read(folder / "out.pb.gz").wall > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_wait_for_a_silent_server(upload, pyroscope, number):
    pyroscope.always = STALL
    run = upload("--pyroscope", pyroscope.url, "--upload-timeout", "1h")
    wait_until(lambda: pyroscope.requests, "the upload begins")
    run.send_signal(number)
    assert "no answer in time" in failure(run)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(400, b"x" * (20 << 20)), "HTTP 400: xxx"),
        (Reply(200, b"<html>Sign in</html>", [("Content-Type", "text/html")]), "a web page"),
    ],
    ids=["huge", "page"],
)
def test_replies_from_something_else(upload, pyroscope, reply, cause):
    pyroscope.always = reply
    errors = failure(upload("--pyroscope", pyroscope.url))
    assert cause in errors and len(errors) < 4000


def test_credentials_follow_no_redirect(upload, pyroscope, serve):
    other = serve(Pyroscope())
    pyroscope.always = Reply(307, b"", [("Location", other.url)])
    run = upload("--pyroscope", pyroscope.url, env={"PYPROF_PYROSCOPE_TOKEN": "hunter2"})
    assert "redirect" in failure(run) and not other.requests


@pytest.mark.parametrize(
    ("name", "trusted"), [("IP:127.0.0.1", True), ("IP:127.0.0.1", False), ("DNS:a.example", True)]
)
def test_tls_is_verified(upload, serve, folder, name, trusted):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += f" -addext subjectAltName={name} -keyout key.pem -out ca.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    both = folder / "server.pem"
    both.write_text((folder / "key.pem").read_text() + (folder / "ca.pem").read_text())
    server = serve(Pyroscope(certificate=both))
    run = upload("--pyroscope", server.url, *(["--ca-file", "ca.pem"] if trusted else []))
    if trusted and name.startswith("IP"):
        assert run.succeed() and len(server.uploads) == 2
    else:
        assert "--ca-file" in failure(run) and not server.requests


def test_a_service_accounts_key_and_googles_variables(upload, cloud, folder):
    (folder / "key.json").write_text(
        json.dumps(cloud.accounts.key_file(), indent=2), newline="\r\n"
    )
    environment = {
        **cloud.environment,
        "PYPROF_CLOUD_TOKEN_URL": "",  # The file names the stand-in.
        "GOOGLE_APPLICATION_CREDENTIALS": "key.json",
        "NO_GCE_CHECK": "true",
        "K_SERVICE": "shop",
        "K_REVISION": "shop-002",
    }
    upload("--cloud-profiler", env=environment).succeed()
    assert cloud.accounts.flows == ["key"] and len(cloud.accounts.requests) == 1
    labels = {"language": "python", "version": "shop-002"}
    deployment = {"projectId": "key-project", "target": "shop", "labels": labels}
    assert [sent.deployment for sent in cloud.uploads] == [deployment] * 2


@pytest.fixture
def as_user(cloud, folder):
    content = {"type": "authorized_user", "quota_project_id": "payer", **dict(GoogleAccounts.USER)}
    (folder / "application_default_credentials.json").write_text(json.dumps(content))
    return {**cloud.environment, "CLOUDSDK_CONFIG": str(folder)}


def test_a_users_credentials(upload, cloud, as_user):
    variables = {
        "GOOGLE_CLOUD_PROJECT": "chosen-one",
        "GAE_SERVICE": "first",
        "K_SERVICE": "second",
    }
    upload("--cloud-profiler", env={**as_user, **variables}).succeed()
    assert cloud.accounts.flows == ["user"]
    assert cloud.requests[0].headers["x-goog-user-project"] == "payer"
    deployment = cloud.uploads[0].deployment
    assert (deployment["projectId"], deployment["target"]) == ("chosen-one", "first")


def test_revoked_credentials_and_an_unknown_project(upload, cloud, as_user):
    cloud.accounts.metadata = {}
    assert "give --cloud-project" in failure(upload("--cloud-profiler", env=as_user))
    refusal = {"error": "invalid_grant", "error_description": "1//a%b was revoked"}
    cloud.accounts.always = Reply(400, refusal)
    errors = failure(upload("--cloud-profiler", env=as_user))
    assert errors.count("invalid_grant: ****** was revoked") == 1 and not cloud.requests


def test_a_late_metadata_server_and_a_lapsed_token(upload, cloud, serve):
    proxy = serve(Pyroscope())
    cloud.accounts.script = [Reply(403), Reply(200, {"access_token": "old", "expires_in": 3599})]
    del cloud.accounts.metadata["instance/name"]
    cloud_host = cloud.url.replace("127.0.0.1", "localhost")
    variables = {
        "http_proxy": proxy.url,
        "no_proxy": "localhost",
        "PYPROF_CLOUD_API_URL": cloud_host,
    }
    upload("--cloud-profiler", env={**cloud.environment, **variables}).succeed()
    assert (cloud.bad_tokens, len(cloud.uploads), proxy.requests) == (1, 2, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (gzip.compress(b"{}"), "cannot read the credentials"),
        (b'{"private_key": "hunter2', "not JSON"),
        (b'{"type": "external_account"}', "'external_account' are not supported"),
        (b'{"type": "authorized_user", "client_id": "a"}', 'no "client_secret"'),
        (b'{"type": "service_account", "client_email": "a", "private_key": "hunter2"}', "RSA key"),
    ],
    ids=["missing", "binary", "cut", "other", "incomplete", "key"],
)
def test_an_unusable_credentials_file_has_no_fallback(pyprof, cloud, folder, content, cause):
    if content:
        (folder / "key.json").write_bytes(content)
    environment = {**cloud.environment, "GOOGLE_APPLICATION_CREDENTIALS": "key.json"}
    errors = failure(pyprof("record", "--cloud-profiler", "--", "true", env=environment), 2)
    assert cause in errors and "key.json" in errors and "hunter2" not in errors
    assert not cloud.accounts.requests


LARGE = """
import threading, time
for chain in range(30):
    name = f"chain_{chain}_{'x' * 200}_"
    for level in range(400):
        exec(f"def {name}{level}(): {name}{level + 1}()")
    exec(f"def {name}400(): arrived.wait(); time.sleep(999)")
    arrived = threading.Barrier(2)
    threading.Thread(target=globals()[f"{name}0"]).start()
    arrived.wait()
print("ready", flush=True)
"""


def test_a_profile_past_pyroscopes_limits_arrives_in_pieces(
    spawn, python, pyprof, pyroscope, folder
):
    target = spawn([python, "-c", LARGE], Target).wait_until_ready()
    path = folder / "out.pb.gz"
    pyprof("record", "-p", target.pid, "-d", 1, "-o", path, "--pyroscope", pyroscope.url).succeed()
    assert len(gzip.decompress(path.read_bytes())) > 2 << 20
    pieces = pyroscope.profiles("wall")
    assert len(pieces) > 2
    assert by_stack(itertools.chain(*pieces), "wall") == by_stack(Profile.read(path), "wall")

"""Files of secrets and credentials, as editors and shells save them."""

import json

import pytest

from services import GoogleAccounts

FORMS = {
    "windows": lambda text: f"{text}\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "blank-lines": lambda text: f"\n  {text} \t\n\n".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_token_and_credentials_read_as_clean_ones(agent, start, pyroscope, cloud, folder, form):
    credentials = {"type": "authorized_user", **dict(GoogleAccounts.USER)}
    (folder / "user.json").write_bytes(FORMS[form](json.dumps(credentials, indent=2)))
    (folder / "token").write_bytes(FORMS[form]("hunter2"))
    pyroscope.authorization = "Bearer hunter2"
    env = {**cloud.environment, "GOOGLE_APPLICATION_CREDENTIALS": "user.json"}
    env["PYPROF_SPOOL_DIR"] = str(folder)
    login = "--pyroscope", pyroscope.url, "--pyroscope-token-file", "token"
    run = agent(
        "--pid", start("situations.py", "sleeping").pid, *login, "--cloud-profiler", env=env
    )
    run.wait_for(lambda: pyroscope.uploads and cloud.polls, "both services let it in")
    assert set(cloud.accounts.flows) == {"user"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [("hunter2\r\n".encode("utf-16"), "save it as UTF-8"), (b"hunter2" * 10_000, "64 KiB")],
    ids=["utf-16", "huge"],
)
def test_an_unusable_file_is_refused_with_its_cause(
    agent, spawn, pyroscope, folder, content, cause
):
    (folder / "file").write_bytes(content)
    target = "--pid", spawn(["sleep", "infinity"]).pid
    server = "--pyroscope", pyroscope.url
    for run in (
        agent(*target, *server, "--pyroscope-token-file", "file"),
        agent(*target, *server, "--pyroscope-user", "me", "--pyroscope-password-file", "file"),
        agent(*target, "--listen", 0, "--listen-token-file", "file"),
        agent(*target, "--cloud-profiler", env={"GOOGLE_APPLICATION_CREDENTIALS": "file"}),
    ):
        assert run.finish().returncode and cause in run.log and "hunter2" not in run.log

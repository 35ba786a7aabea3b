"""CPU throttling, and containers told apart. A container here is a cgroup with such a name."""

import contextlib
import re
import secrets

import pytest

from agents import CpuGroup
from namespaces import private_processes
from pprof import Profile

pytestmark = pytest.mark.root


@pytest.fixture
def group():
    """List it before the fixtures that start processes, so that it outlasts them."""
    with contextlib.ExitStack() as groups:
        yield lambda name, **limit: groups.enter_context(CpuGroup(name, **limit))


def test_record_names_throttling(group, start, record):
    limited = group(f"pyprof-test-{secrets.token_hex(4)}", cores=0.02)
    target = start("situations.py", "sleeping")
    assert "target's cgroup" not in record(target, seconds=0.1).summary
    target = start("situations.py", "python_loop")
    (limited.path / "cgroup.procs").write_text(str(target.pid))
    # As in a sidecar, only the target has its cgroup mounted.
    hidden = ["unshare", "--mount", "sh", "-c", 'umount -l /sys/fs/cgroup && exec "$@"', "sh"]
    summary = record(target, prefix=hidden).summary
    amount, unit = re.search(r"the target's\s+cgroup for ([\d.]+) (m?s)", summary).groups()
    seconds = float(amount) / {"s": 1, "ms": 1000}[unit]
    assert 0.1 < seconds <= 1.01 * limited.throttled_seconds()


def test_metrics_give_the_throttling_of_both_sides(group, start, agent):
    name = f"pyprof-test-{secrets.token_hex(4)}"
    pod, own = group(name, cores=0.1), group(f"{name}-own", cores=0.02)
    target = start("situations.py", "python_loop")
    (group(f"{name}/app").path / "cgroup.procs").write_text(str(target.pid))  # The limit is above.
    run = agent("--pid", target.pid, "--listen", 0, "--rate", 5000, prefix=own.prefix)
    run.wait_for(lambda: pod.throttled_seconds() and own.throttled_seconds(), "both are throttled")
    before = pod.throttled_seconds(), own.throttled_seconds()
    metrics = run.metrics()
    (of_target,) = [value for key, value in metrics.items() if f'{name}/app"' in key]
    assert before[0] <= of_target <= pod.throttled_seconds()
    assert before[1] <= metrics["own_throttled_seconds_total"] <= own.throttled_seconds()


def test_containers_are_never_mixed(group, spawn, start, agent, folder, pyroscope):
    inside = private_processes(spawn, folder)
    functions = {}
    for program, function in ("python_loop", "count_forever"), ("sleeping", "nap"):
        name = secrets.token_hex(32)
        pod = folder / f"{function}.hostname"
        pod.write_text(f"{function}-7d9c5b6f4-x2k8q\n")
        named = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            f'mount --bind {pod} /etc/hostname; exec "$@"',
            "sh",
        ]
        prefix = [*inside, *group(f"cri-containerd-{name}.scope").prefix, *named]
        start("situations.py", program, prefix=prefix)
        functions[name[:12]] = function
    destinations = "--output-dir", "pyprof-profiles", "--listen", 0, "--pyroscope", pyroscope.url
    run = agent(*destinations, prefix=inside).wait_for_files(2)

    def assert_only(profile, container):
        assert {f for f in functions.values() if profile.under(f)} == {functions[container]}

    for container in functions:
        profile = Profile.read(next(file for file in run.files() if container in file.name))
        assert_only(profile, container)
        assert profile.label_values("container_id") == {container}
        one = run.get(f"/debug/pprof/wall?seconds=0.1&container_id={container}")
        assert_only(Profile(one.body), container)
    everyone = Profile(run.get("/debug/pprof/wall?seconds=0.1").body)
    for container in functions:
        assert_only(everyone.under(f"[container {container}]"), container)
        assert_only(everyone.where(container_id=container), container)

    pyroscope.wait_for(6)
    walls = [upload for upload in pyroscope.uploads if upload.kind == "wall"]
    assert {upload.labels["container_id"] for upload in walls} == functions.keys()
    for _, labels, profile, _ in walls:
        assert_only(profile, labels["container_id"])
        assert labels["service_name"] == functions[labels["container_id"]]
        assert labels["hostname"].endswith("-x2k8q")

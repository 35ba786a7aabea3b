"""CPU throttling, and containers told apart. A container here is a cgroup with such a name."""

import contextlib
import itertools
import json
import os
import queue
import re
import secrets
import select
import signal
import uuid

import pytest

from agents import CpuGroup
from harness import wait_until
from namespaces import only_child, private_processes
from pprof import Profile, Samples

pytestmark = pytest.mark.root


@pytest.fixture
def group():
    """List it before the fixtures that start processes, so that it outlasts them."""
    with contextlib.ExitStack() as groups:
        yield lambda name, **limit: groups.enter_context(CpuGroup(name, **limit))


def test_record_names_throttling(group, start, record, begin_recording):
    limited = group(f"pyprof-test-{secrets.token_hex(4)}", cores=0.02)
    target = start("situations.py", "sleeping")
    assert "target's cgroup" not in record(target, seconds=0.1).summary
    target = start("situations.py", "python_loop")
    (limited.path / "cgroup.procs").write_text(str(target.pid))
    # As in a sidecar, only the target has its cgroup mounted.
    hidden = ["unshare", "--mount", "sh", "-c", 'umount -l /sys/fs/cgroup && exec "$@"', "sh"]
    recording = begin_recording(target, prefix=hidden).run_for(0.1)
    enough = limited.throttled_seconds() + 0.4
    wait_until(lambda: limited.throttled_seconds() > enough, "the target has been throttled")
    summary = recording.stop().summary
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
    for container in functions:  # Together, as a stall can take up a whole window.
        own = [upload.profile for upload in walls if upload.labels["container_id"] == container]
        assert_only(Samples(itertools.chain(*own)), container)
    for _, labels, _, _ in walls:
        assert (
            labels["service_name"]
            == f"{functions[labels['container_id']]}.{labels['container_id']}"
        )
        assert labels["hostname"].endswith("-x2k8q")


@pytest.fixture
def node(group, spawn, folder):
    return private_processes(spawn, folder)


@pytest.fixture
def in_pod(group, node, start, folder):
    """Start a program among the files that the kubelet gives a container. Returns it and its id."""

    def in_pod(program, pod, container, *, account="", dns="", host_network=False):
        name = secrets.token_hex(32)
        files = folder / "pods" / str(uuid.uuid4())
        message = files / "containers" / container / secrets.token_hex(4)
        search = f"{dns}.svc.cluster.local svc.cluster.local" if dns else "corp.svc.example example"
        contents = {
            message: "",
            files / "etc/hostname": f"{pod}\n",
            files
            / "etc/hosts": f"# Kubernetes-managed hosts file{' (host network)' * host_network}.\n",
            files / "etc/resolv.conf": f"nameserver 127.0.0.1\nsearch {search}\n",
            files / "etc/termination-log": "",
            files / "var/run/secrets/kubernetes.io/serviceaccount/namespace": account,
        }
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        mounts = {files / "var": "/var", files / "etc": "/etc", message: "/etc/termination-log"}
        script = "".join(f"mount -n --bind {what} {where} && " for what, where in mounts.items())
        mounted = ["unshare", "--mount", "sh", "-c", script + 'exec "$@"', "sh"]
        prefix = [*node, *group(f"cri-containerd-{name}.scope").prefix, *mounted]
        return start("situations.py", program, prefix=prefix), name[:12]

    return in_pod


def polled(cloud):
    return [json.loads(poll.body)["deployment"]["target"] for poll in cloud.polls]


def test_only_replicas_share_a_deployment(in_pod, node, agent, cloud):
    first, second = "shop-7d9c5b6f4-x2k8q", "shop-7d9c5b6f4-bn5zt"
    in_pod("sleeping", first, "web", account="retail", dns="other")
    in_pod("sleeping", second, "web", account="retail")
    in_pod("sleeping", first, "mail", account="retail")
    in_pod("sleeping", first, "web", dns="staging")
    _, nowhere = in_pod("sleeping", first, "web")
    _, on_node = in_pod("sleeping", "node-7", "web", account="retail", host_network=True)
    run = agent("--cloud-profiler", prefix=node, env=cloud.environment)
    run.wait_for(lambda: len(cloud.polls) >= 6, "each container has a poll open")
    assert sorted(polled(cloud)) == sorted(
        [
            "retail.shop.web",
            "retail.shop.web",
            "retail.shop.mail",
            "staging.shop.web",
            f"shop.web.{nowhere}",
            f"retail.web.{on_node}",
        ]
    )


def test_series_are_ordered_together_and_withdrawn_alone(in_pod, node, agent, cloud):
    functions = {"shop.a.web": "count_forever", "shop.b.web": "nap"}
    in_pod("python_loop", "a-0", "web", account="shop")
    cloud.turns_of = {service: queue.Queue() for service in functions}
    leaving, _ = in_pod("sleeping", "b-0", "web", account="shop")
    run = agent("--cloud-profiler", prefix=node, env=cloud.environment)

    def order(service):
        cloud.turns_of[service].put(("WALL", "0.500s"))

    run.wait_for(lambda: len(cloud.polls) == 2, "both polls are open")
    for service in functions:
        order(service)
    cloud.wait_for(2)
    run.wait_for(lambda: len(cloud.polls) == 4, "both polls are open again")
    sockets = dict(zip(polled(cloud), (poll.connection for poll in cloud.polls)))

    def has_hung_up(service):
        return select.select([sockets[service]], [], [], 0)[0]

    os.kill(only_child(leaving.pid), signal.SIGKILL)
    run.wait_for(lambda: has_hung_up("shop.b.web"), "the ended container's poll is closed")
    assert not has_hung_up("shop.a.web")
    order("shop.a.web")
    cloud.wait_for(3)
    os.kill(only_child(run.pid), signal.SIGTERM)
    run.succeed()
    assert polled(cloud).count("shop.b.web") == 2 and "try again" not in run.log
    services = [upload.deployment["target"] for upload in cloud.uploads]
    assert sorted(services) == ["shop.a.web", "shop.a.web", "shop.b.web"] and not cloud.orders
    for service, upload in zip(services, cloud.uploads):
        assert [f for f in functions.values() if upload.profile.under(f)] == [functions[service]]

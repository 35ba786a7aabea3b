"""The pods of deploy/kubernetes under runc. tests/release/kubernetes runs these with the static
binary, which is all that pyprof's container holds."""

import contextlib
import os
import pty
import signal
import time
from pathlib import Path

import pytest

import kernel
from chain_rules import Verdict, assert_true_stacks
from harness import Bounds, Pyprof, Target, wait_until
from namespaces import private_processes
from pods import NAMESPACE, NODE, Node, Pod, children, manifest
from pprof import Profile, Samples

pytestmark = pytest.mark.root

SHOP = "shop-7d9f8b6c5d-x2x9z"
SHOP_LABELS = {"service_name": "shop", "version": "1.0"}
SHOP_LABELS.update(namespace=NAMESPACE, pod=SHOP, node=NODE)
TWO_THREADS = ["python3", "/app/chains.py", "two_threads"]
SECONDS = 2


@pytest.fixture
def node(folder, spawn, stage):
    with Node(folder, private_processes(spawn, folder), spawn, stage) as node:
        yield node


@pytest.fixture
def deploy(node, pyroscope):
    """The pod of a manifest, in which only the server's address is changed."""

    def deploy(file, name):
        template = manifest(file)["spec"]["template"]
        containers = template["spec"].get("initContainers", []) + template["spec"]["containers"]
        (server,) = [entry for entry in containers[0]["env"] if entry["name"] == "PYPROF_PYROSCOPE"]
        server["value"] = pyroscope.url
        return Pod(node, name, template), *containers

    return deploy


def run_application(pod, command, uid=1000, container=()):
    container = {"image": "app", "securityContext": {"runAsUser": uid}, **dict(container)}
    runc = pod.run({**container, "command": command}, Target)
    assert runc.read_line() == "ready\n"
    return runc


def wait_until_attached(agent, pid):
    """`agent` then holds a file of the process open, under the id that it knows it by."""
    depth = len(kernel.fields(agent, "status")["NSpid"].split())
    folder = f"/proc/{kernel.fields(pid, 'status')['NSpid'].split()[depth - 1]}/task/"

    def has_open():
        with contextlib.suppress(FileNotFoundError):
            return any(folder in os.readlink(fd) for fd in Path(f"/proc/{agent}/fd").iterdir())

    wait_until(has_open, "pyprof has attached")


def watch(agent, *pids):
    """Let the agent work, and end it as the kubelet does. Returns each process's CPU `Bounds`."""
    assert agent.poll() is None, agent.finish().errors
    for pid in pids:
        wait_until_attached(agent.main, pid)
    readings = [[0] * len(pids), list(map(kernel.cpu_seconds, pids))]
    time.sleep(SECONDS)
    readings.append(list(map(kernel.cpu_seconds, pids)))
    os.kill(agent.main, signal.SIGTERM)
    agent.succeed()
    readings.append(list(map(kernel.cpu_seconds, pids)))
    return list(map(Bounds, zip(*readings)))


def uploaded(pyroscope, kind, **labels):
    uploads = [
        u for u in pyroscope.uploads if u.kind == kind and labels.items() <= u.labels.items()
    ]
    return Samples(sample for upload in uploads for sample in upload.profile)


def assert_two_threads(wall):
    chains = wall.under("root")
    verdict = Verdict((sample.functions, sample.values["wall"]) for sample in chains)
    assert verdict.impossible <= 0.02 * verdict.total, verdict.examples
    assert verdict.whole > SECONDS / 2 and verdict.mean_depth > 1, wall
    # Half, less the time that a loaded machine makes them wait for a core instead.
    assert 0.02 < chains.under("[gil wait]").wall / chains.wall < 0.7, wall


def test_the_sidecar(deploy, pyroscope):
    pod, sidecar, container = deploy("sidecar", SHOP)
    agent = pod.run(sidecar, Pyprof)
    app = run_application(pod, TWO_THREADS, container=container)
    (kernel_cpu,) = watch(agent, app.main)
    assert kernel_cpu.admit(uploaded(pyroscope, "cpu").cpu)
    assert_two_threads(uploaded(pyroscope, "wall"))
    own = {"service_name": f"{NAMESPACE}.shop.app", "hostname": SHOP, "container_id": app.id[:12]}
    assert all(upload.labels == {**SHOP_LABELS, **own} for upload in pyroscope.uploads)
    assert list(pod.folder.glob("pyprof-spool/pyprof-spool-0/*")), agent.errors


def test_gil_waits_need_the_second_capability(deploy, pyroscope):
    pod, sidecar, container = deploy("sidecar", SHOP)
    sidecar["securityContext"]["capabilities"]["add"].remove("DAC_OVERRIDE")
    agent = pod.run(sidecar, Pyprof)
    watch(agent, run_application(pod, TWO_THREADS, container=container).main)
    wall = uploaded(pyroscope, "wall")
    assert wall.under("root") and not wall.under("[gil wait]")


def test_reading_needs_the_first_capability(deploy, pyroscope):
    pod, sidecar, container = deploy("sidecar", SHOP)
    sidecar["securityContext"]["capabilities"]["add"].remove("SYS_PTRACE")
    run_application(pod, TWO_THREADS, container=container)
    agent = pod.run(sidecar, Pyprof)
    assert any("SYS_PTRACE" in line for line in iter(agent.stderr.readline, ""))
    assert not pyroscope.uploads


def test_the_daemon_set_keeps_containers_apart(node, deploy, pyroscope):
    pod, daemon = deploy("daemonset", "pyprof-b7x4k")
    shop, queue = (Pod(node, name, {"spec": {}}) for name in (SHOP, "queue-0"))
    web = run_application(shop, TWO_THREADS)
    agent = pod.run(daemon, Pyprof)
    loop = ["python3", "/app/situations.py", "python_loop"]
    counter = run_application(shop, loop, uid=2000, container={"name": "counter"})
    sleeper = run_application(queue, ["python3", "/app/situations.py", "sleeping"], uid=0)
    clocks = watch(agent, web.main, counter.main, sleeper.main)

    own_functions = {web: "root", counter: "count_forever", sleeper: "nap"}
    for (app, function), kernel_cpu in zip(own_functions.items(), clocks):
        service, host = ("queue", "queue-0") if app is sleeper else ("shop", SHOP)
        series = {
            "service_name": f"{NAMESPACE}.{service}.{'counter' if app is counter else 'app'}",
            "hostname": host,
            "container_id": app.id[:12],
            "node": NODE,
        }
        wall = uploaded(pyroscope, "wall", **series)
        assert [name for name in own_functions.values() if wall.under(name)] == [function]
        assert kernel_cpu.admit(uploaded(pyroscope, "cpu", **series).cpu)
    assert len({tuple(upload.labels.items()) for upload in pyroscope.uploads}) == 3
    assert_two_threads(uploaded(pyroscope, "wall", container_id=web.id[:12]))


def test_pyprof_as_the_parent(deploy, pyroscope):
    pod, container = deploy("restricted", SHOP)
    runc = pod.run({**container, "args": TWO_THREADS}, Pyprof)
    assert runc.read_line() == "ready\n"
    (sampling,) = children(runc.main)
    (app,) = children(sampling)
    assert int(kernel.fields(sampling, "status")["CapPrm"], 16) == 0
    wait_until_attached(sampling, app)
    time.sleep(SECONDS)
    kernel_cpu = kernel.cpu_seconds(app)
    os.kill(runc.main, signal.SIGTERM)
    assert runc.finish().returncode == 128 + signal.SIGTERM, runc.errors
    assert uploaded(pyroscope, "cpu").cpu == pytest.approx(kernel_cpu, rel=0.1, abs=0.1)
    assert_two_threads(uploaded(pyroscope, "wall"))
    assert all(upload.labels == SHOP_LABELS for upload in pyroscope.uploads)
    assert list(pod.folder.glob("pyprof-spool/pyprof-spool-1000/*")), runc.errors


def test_an_ephemeral_container(node, spawn, folder):
    pod = Pod(node, SHOP, {"spec": {}})
    app = run_application(pod, TWO_THREADS)
    container = {"image": "PYPROF_IMAGE", "command": ["pyprof", "top", "--match", "."]}
    container.update(manifest("debug"), env=[{"name": "TERM", "value": "xterm"}])
    outer, inner = pty.openpty()
    with open(outer, "r+b", buffering=0) as terminal, open(inner, "r+b", buffering=0) as console:
        top = pod.run(container, Pyprof, target=app, stdin=console, stdout=console)
        os.set_blocking(outer, False)
        shown = bytearray()
        wait_until(lambda: shown.extend(terminal.read() or b"") or b"root" in shown, "top draws")

        def record(*more):
            command = ["pyprof", "record", "--match", ".", "-d", SECONDS, "-o", "-", *more]
            with open(folder / "out.pb.gz", "wb") as file:
                spawn([*node.runc, "exec", top.id, *command], Pyprof, stdout=file).succeed()
            terminal.read()
            return Profile.read(folder / "out.pb.gz")

        profile = record()
        assert_true_stacks(profile)
        assert_two_threads(profile)
        assert profile.where(state="gil") and not profile.where(state="unknown")
        hasher = ["python3", "/app/workloads.py", "gil_steps"]
        assert spawn([*node.runc, "exec", app.id, *hasher]).read_line() == "ready\n"
        hashing = record("--native").under("checksum")
        assert any("libcrypto" in frame.file for frame in hashing.frames), hashing
        os.kill(top.main, signal.SIGINT)
        top.succeed()

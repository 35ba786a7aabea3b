"""deploy/kubernetes against a real API server on loopback. tests/release/kubernetes runs these."""

import json
import re
import secrets
import shutil
import socket
import subprocess
import time

import pytest

from harness import PATIENCE, Child, wait_until
from interpreters import missing
from pods import MANIFESTS, manifest

LEVELS = "privileged", "baseline", "restricted"


def free_addresses(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
    for listener in listeners:
        listener.close()
    return addresses


def server_commands(folder, token):
    store, peer, api = free_addresses(3)
    key, users = folder / "key.pem", folder / "users.csv"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    users.write_text(f"{token},tester,1,system:masters\n")
    etcd = ["etcd", f"--data-dir={folder}/etcd", f"--initial-cluster=default=http://{peer}"]
    etcd += [f"--{role}-client-urls=http://{store}" for role in ("listen", "advertise")]
    etcd += [f"--{role}-peer-urls=http://{peer}" for role in ("listen", "initial-advertise")]
    server = [
        "kube-apiserver",
        f"--etcd-servers=http://{store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={api.partition(':')[2]}",
        f"--cert-dir={folder}",
        f"--token-auth-file={users}",
        "--authorization-mode=RBAC",
        f"--service-account-issuer=https://{api}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--disable-admission-plugins=ServiceAccount",  # No controller makes the default account.
        "--feature-gates=ImageVolume=true",
    ]
    return etcd, server, api


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Runs kubectl against a new server, which has a namespace for each Pod Security level."""
    for program in "etcd", "kube-apiserver", "kubectl":
        if not shutil.which(program):
            missing(program)
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    etcd, server, api = server_commands(folder, token)
    cluster = {"server": f"https://{api}", "certificate-authority": f"{folder}/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))

    def kubectl(*arguments, body=None, check=True):
        run = subprocess.run(
            [shutil.which("kubectl"), f"--kubeconfig={folder}/kubeconfig", *arguments],
            input=json.dumps(body),
            env={"HOME": str(folder)},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not (check and run.returncode), run.stderr
        return run

    def is_ready():
        assert running.poll() is None, (folder / "log").read_text()[-2000:]
        time.sleep(0.5)  # Each try starts kubectl, which takes CPU from the server.
        return not kubectl("get", "--raw=/readyz", check=False).returncode

    log = (folder / "log").open("w")
    with log, Child(etcd, stderr=log), Child(server, stderr=log) as running:
        wait_until(is_ready, "the API server is ready")
        for level in LEVELS:
            metadata = {"name": level, "labels": {"pod-security.kubernetes.io/enforce": level}}
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
            kubectl("create", "-f-", body=body)
        yield kubectl


def create_pod(kubectl, namespace, spec, *arguments, name="trial"):
    """Pod Security refuses pods, and only warns of the Deployment that would make them."""
    body = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
    return kubectl("create", "-n", namespace, "-f-", *arguments, body=body, check=False)


def pod_spec(name):
    return manifest(name)["spec"]["template"]["spec"]


def contains(stored, given):
    if isinstance(given, dict):
        return all(key in stored and contains(stored[key], given[key]) for key in given)
    if isinstance(given, list):
        return len(stored) == len(given) and all(map(contains, stored, given))
    return stored == given


@pytest.mark.parametrize(
    "name, namespace",
    [("sidecar", "privileged"), ("daemonset", "pyprof"), ("restricted", "restricted")],
)
def test_a_manifest_is_stored_whole_and_its_pod_admitted(kubectl, name, namespace):
    file = MANIFESTS / f"{name}.yaml"
    assert not kubectl("apply", "-n", namespace, "--validate=strict", "-f", file).stderr
    given = manifest(name)
    stored = kubectl("get", "-n", namespace, given["kind"], given["metadata"]["name"], "-ojson")
    assert contains(json.loads(stored.stdout), given)
    admitted = create_pod(kubectl, namespace, pod_spec(name), "--dry-run=server")
    assert (admitted.returncode, admitted.stderr) == (0, "")


def test_a_misspelt_field_would_be_noticed(kubectl):
    spec = {**pod_spec("sidecar"), "sharedProcessNamespace": True}
    assert "unknown field" in create_pod(kubectl, "privileged", spec, "--dry-run=server").stderr


@pytest.mark.parametrize("level", ["baseline", "restricted"])
@pytest.mark.parametrize("name, reason", [("sidecar", "SYS_PTRACE"), ("daemonset", "hostPID")])
def test_pod_security_refuses_the_privileged_ones(kubectl, name, reason, level):
    refused = create_pod(kubectl, level, pod_spec(name), "--dry-run=server")
    assert refused.returncode
    assert re.search(f'violates PodSecurity "{level}:.*{reason}', refused.stderr)


@pytest.mark.parametrize("level", LEVELS)
def test_kubectl_debug(kubectl, level):
    assert not create_pod(kubectl, level, pod_spec("restricted"), name="shop").returncode
    recipe = ["shop", "-it", "-c", "pyprof", "--target=app", "--image=pyprof"]
    recipe += ["--profile=general", f"--custom={MANIFESTS}/debug.yaml"]
    command = ["pyprof", "top", "--match", "."]
    run = kubectl("debug", "-n", level, "--attach=false", *recipe, "--", *command, check=False)
    if level != "privileged":
        assert run.returncode and re.search("violates PodSecurity.*SYS_PTRACE", run.stderr)
        return
    assert not run.returncode, run.stderr
    pod = json.loads(kubectl("get", "-n", level, "pod/shop", "-ojson").stdout)
    (added,) = pod["spec"]["ephemeralContainers"]
    assert contains(added, {**manifest("debug"), "command": command, "targetContainerName": "app"})

"""A stand-in for the kubelet, which turns the containers of deploy/kubernetes into runc's."""

import json
import os
import re
import shutil
import uuid
from pathlib import Path

import yaml

from cpu_requests import shares
from harness import ROOT, wait_until
from namespaces import Containers

MANIFESTS = ROOT / "deploy/kubernetes"
SECCOMP = Path("/usr/share/containers/seccomp.json")
NAMESPACE, NODE = "retail", "node-7"
# The harness points these at a closed loopback port.
DEAD_ENDS = "GCE_METADATA_HOST", "GCE_METADATA_IP", "PYPROF_CLOUD_API_URL", "PYPROF_CLOUD_TOKEN_URL"


def manifest(name):
    """The last object in the file."""
    return list(yaml.safe_load_all((MANIFESTS / f"{name}.yaml").read_text()))[-1]


def default_seccomp(capabilities):
    """Podman's and CRI-O's profile, whose rules depend on the container's capabilities."""

    def applies(rule):
        needed, barred = (set(rule[side].get("caps", ())) for side in ("includes", "excludes"))
        return needed <= set(capabilities) and not barred & set(capabilities)

    profile = json.loads(SECCOMP.read_text())
    return {**profile, "syscalls": list(filter(applies, profile["syscalls"]))}


def resources(wanted):
    found = {}
    if cpu := wanted.get("requests", {}).get("cpu"):
        found["cpu"] = {"shares": shares(int(cpu[:-1]) if cpu[-1] == "m" else 1000 * int(cpu))}
    if memory := wanted.get("limits", {}).get("memory"):
        found["memory"] = {"limit": int(re.fullmatch(r"(\d+)Mi", memory)[1]) << 20}
    return found


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


class Node(Containers):
    """Runs containers in the PID namespace that `inside` enters. They keep the test's network,
    where its services listen."""

    def __init__(self, folder, inside, spawn, stage):
        super().__init__(folder)
        self.runc, self.spawn, self.stage = [*inside, *self.runc], spawn, stage
        self.image = folder / "image"
        self.image.mkdir()
        shutil.copy(stage / "pyprof", self.image)


class Pod:
    def __init__(self, node, name, template):
        self.node, self.spec = node, template["spec"]
        self.fields = {
            "metadata.name": name,
            "metadata.namespace": NAMESPACE,
            "spec.nodeName": NODE,
        }
        for key, value in template.get("metadata", {}).get("labels", {}).items():
            self.fields[f"metadata.labels['{key}']"] = value
        self.folder = node.folder / uuid.uuid4().hex
        self.folder.mkdir()
        (self.folder / "hostname").write_text(f"{name}\n")
        search = f"search {NAMESPACE}.svc.cluster.local svc.cluster.local cluster.local\n"
        (self.folder / "resolv.conf").write_text(search)
        self.sandbox = None
        if self.spec.get("shareProcessNamespace"):
            self.sandbox = self.run({"image": "pause", "command": ["sleep", "infinity"]})

    def environment(self, container):
        values = {name: os.environ[name] for name in DEAD_ENDS}
        for entry in container.get("env", ()):
            if "valueFrom" in entry:
                value = self.fields[entry["valueFrom"]["fieldRef"]["fieldPath"]]
            else:
                value = re.sub(r"\$\((\w+)\)", lambda name: values[name[1]], entry["value"])
            values[entry["name"]] = value
        return [f"{name}={value}" for name, value in values.items()]

    def mount(self, wanted):
        (volume,) = [each for each in self.spec["volumes"] if each["name"] == wanted["name"]]
        if "image" in volume:
            assert volume["image"]["reference"] == "PYPROF_IMAGE"
            source, mode = self.node.image, "ro"
        else:
            assert volume["emptyDir"] == {}
            source, mode = self.folder / volume["name"], "rw"
            source.mkdir(exist_ok=True)
            source.chmod(0o777)
        return {
            "destination": wanted["mountPath"],
            "source": str(source),
            "options": ["bind", mode],
        }

    def configure(self, config, container, bundle):
        security, process = container.get("securityContext", {}), config["process"]
        if container["image"] == "PYPROF_IMAGE":
            shutil.copy(self.node.image / "pyprof", bundle / "root")
            process["env"] = ["PATH=/"]
            system = "/usr", "/bin", "/lib", "/lib64", "/app"
            config["mounts"] = [m for m in config["mounts"] if m["destination"] not in system]
            assert security["capabilities"]["drop"] == ["ALL"]
        process["env"] += self.environment(container)
        config["mounts"] += map(self.mount, container.get("volumeMounts", ()))
        config["root"]["readonly"] = security.get("readOnlyRootFilesystem", False)
        linux = config["linux"]
        pid = [] if self.spec.get("hostPID") else linux["namespaces"][:1]
        linux["namespaces"] = [*pid, {"type": "mount"}, {"type": "cgroup"}]
        linux["resources"] = resources(container.get("resources", {}))
        if security.get("seccompProfile") == {"type": "RuntimeDefault"}:
            linux["seccomp"] = default_seccomp(process["capabilities"]["bounding"])

    def run(self, container, *kind, target=None, **options):
        """Returns runc's process, with the container's `id` and its first process as `main`."""
        security, beside = container.get("securityContext", {}), self.sandbox or target
        message = self.folder / "containers" / container.get("name", "app") / uuid.uuid4().hex[:8]
        message.parent.mkdir(parents=True, exist_ok=True)
        message.touch()
        given = {f"/etc/{file}": self.folder / file for file in ("hostname", "resolv.conf")}
        name, command = self.node.command(
            [*container.get("command", ["/pyprof"]), *container.get("args", ())],
            {"/app": self.node.stage, "/dev/termination-log": message, **given},
            security.get("runAsUser", 0),
            [f"CAP_{name}" for name in security.get("capabilities", {}).get("add", ())],
            beside and self.node.pid_of(beside.id),
        )
        file = self.node.folder / name / "config.json"
        config = json.loads(file.read_text())
        self.configure(config, container, file.parent)
        file.write_text(json.dumps(config))
        started = file.with_name("pid")
        runc = self.node.spawn([*command[:-1], "--pid-file", started, name], *kind, **options)
        wait_until(lambda: started.exists() or runc.poll() is not None, "the container starts")
        assert started.exists(), runc.finish().errors
        runc.id = name
        (runc.main,) = [main for child in children(runc.pid) for main in children(child)]
        return runc

"""Namespaces and containers for tests. Commands that discover processes run only inside these."""

import contextlib
import json
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import Target
from interpreters import missing

NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def require(*prefix):
    tried = subprocess.run([*prefix, "true"], capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"{' '.join(prefix)} is refused here: {tried.stderr}")


def only_child(pid):
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def private_processes(spawn, folder):
    """The prefix that runs commands in one new PID namespace, which ends with the test."""
    require(*NEW_PID_NAMESPACE)
    holder = spawn([*NEW_PID_NAMESPACE, "sh", "-c", "echo ready; exec sleep infinity"], Target)
    first = only_child(holder.wait_until_ready().pid)
    return ["nsenter", f"--target={first}", "--pid", "--mount", f"--wd={folder}"]


class Containers(contextlib.ExitStack):
    """runc containers, each on an empty root with the system's programs mounted read-only."""

    def __init__(self, folder):
        super().__init__()
        if not shutil.which("runc"):
            missing("runc")
        self.folder = folder
        self.runc = ["runc", "--root", folder / "runc"]

    def command(self, arguments, mounts, uid=0, capabilities=(), beside=None, root=None):
        """Returns the container's id and the command that runs it. `mounts` maps a path inside to
        one outside; `beside` is a process whose PID namespace it shares; `root` is a folder that
        takes the place of the empty root and the system's programs."""
        name = uuid.uuid4().hex * 2
        bundle = self.folder / name
        (bundle / "root").mkdir(parents=True)
        system = {path: path for path in ("/usr", "/bin", "/lib", "/lib64") if Path(path).exists()}
        binds = [
            {"destination": str(inside), "source": str(outside), "options": ["bind", "ro"]}
            for inside, outside in {**({} if root else system), **mounts}.items()
        ]
        shared = {"path": f"/proc/{beside}/ns/pid"} if beside else {}
        config = {
            "ociVersion": "1.0.2",
            "root": {"path": str(root or "root")},
            "process": {
                "args": list(map(str, arguments)),
                "cwd": "/",
                "env": ["PATH=/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE=1"],
                "user": {"uid": uid, "gid": uid},
                "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], capabilities),
                "noNewPrivileges": True,
            },
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                *binds,
            ],
            "linux": {
                "namespaces": [{"type": "pid", **shared}, {"type": "mount"}, {"type": "network"}]
            },
        }
        (bundle / "config.json").write_text(json.dumps(config))
        self.callback(subprocess.run, [*self.runc, "delete", "--force", name], capture_output=True)
        return name, [*self.runc, "run", "--bundle", bundle, name]

    def pid_of(self, name):
        return json.loads(subprocess.check_output([*self.runc, "state", name]))["pid"]

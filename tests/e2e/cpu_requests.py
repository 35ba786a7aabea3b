"""The cgroup weight that a Kubernetes CPU request stands for."""

import contextlib
import uuid
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")


def shares(millicores):
    return max(2, millicores * 1024 // 1000)


@contextlib.contextmanager
def pod_with(*requests):
    """A cgroup with a child for each request in millicores, and the prefix that runs a command in
    each. It outweighs the machine's other work, so that the children compete only with each other.
    """
    unified = (CGROUPS / "cgroup.controllers").exists()

    def make(path, millicores):
        path.mkdir()
        cleanup.callback(path.rmdir)
        if unified:  # Version 2 counts a core as 100.
            (path / "cpu.weight").write_text(str(max(1, millicores // 10)))
        else:
            (path / "cpu.shares").write_text(str(shares(millicores)))
        return ["sh", "-c", f'echo $$ > {path}/cgroup.procs && exec "$@"', "sh"]

    with contextlib.ExitStack() as cleanup:
        pod = (CGROUPS if unified else CGROUPS / "cpu") / f"pyprof-{uuid.uuid4().hex}"
        make(pod, 64_000)
        if unified:
            (pod / "cgroup.subtree_control").write_text("+cpu")
        yield [make(pod / str(number), request) for number, request in enumerate(requests)]

"""A running `pyprof agent`, and control groups for its targets."""

import contextlib
import http.client
import re
import uuid
from pathlib import Path

import pytest

from harness import PATIENCE, Pyprof, wait_until
from pprof import Profile, Samples


class Agent(Pyprof):
    """Its log goes to a file, which can be read while it runs."""

    def __init__(self, command, **options):
        self.log_file = Path(options["cwd"]) / f"{uuid.uuid4().hex}.log"
        self.folder = Path(options["cwd"]) / "pyprof-profiles"
        with open(self.log_file, "w") as log:
            super().__init__(command, **{"stderr": log, **options})

    @property
    def log(self):
        return self.log_file.read_text()

    def finish(self, input=None):
        super().finish(input)
        self.errors = self.log
        return self

    def wait_for(self, condition, what):
        def has_happened():
            assert self.poll() is None, f"the agent has ended: {self.log}"
            return condition()

        return wait_until(has_happened, what)

    def says(self, pattern):
        return self.wait_for(lambda: re.search(pattern, self.log), f"the agent says {pattern}")

    def stop(self):
        self.terminate()
        return self.succeed()

    def files(self):
        return sorted(self.folder.glob("pyprof-agent-*Z*.pb.gz"))

    def profiles(self):
        return [Profile.read(file) for file in self.files()]

    def samples(self):
        return Samples(sample for profile in self.profiles() for sample in profile)

    def wait_for_files(self, count):
        self.wait_for(lambda: len(self.files()) >= count, f"there are {count} profiles")
        return self

    @property
    def port(self):
        return int(self.says(r"listening on http://\S+:(\d+)")[1])

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, headers=headers)
        return connection

    def get(self, path, **options):
        return answer(self.ask(path, **options))

    def metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        pairs = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name[len("pyprof_") :]: float(value) for name, _, value in pairs}


def answer(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        response.body = response.read()
    return response


class CpuGroup(contextlib.AbstractContextManager):
    """A cgroup under the tests' own, of whichever version has the CPU controller."""

    def __init__(self, name, cores=None):
        own = Path("/proc/self/cgroup").read_text()
        v1 = re.search(r"^\d+:(?:\w+,)*cpu(?:,\w+)*:(.*)", own, re.MULTILINE)
        base = f"cpu/{v1[1]}" if v1 else own.strip().rpartition("0::")[2]
        self.path = Path(f"/sys/fs/cgroup/{base}") / name
        try:
            self.path.mkdir()
            if cores:
                limit = self.path / ("cpu.cfs_quota_us" if v1 else "cpu.max")
                limit.write_text(str(int(cores * 100_000)))
        except OSError as refusal:
            with contextlib.suppress(OSError):
                self.path.rmdir()
            pytest.skip(f"no cgroup with a CPU limit can be made here: {refusal}")
        self.prefix = ["sh", "-c", f'echo $$ > {self.path}/cgroup.procs && exec "$@"', "sh"]

    def throttled_seconds(self):
        unit, value = re.search(
            r"throttled_(\w+) (\d+)", (self.path / "cpu.stat").read_text()
        ).groups()
        return int(value) / {"time": 1e9, "usec": 1e6}[unit]

    def __exit__(self, *_):
        def is_removed():
            with contextlib.suppress(OSError):
                self.path.rmdir()
            return not self.path.exists()

        wait_until(is_removed, "the cgroup is empty")

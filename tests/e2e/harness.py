"""Child processes for tests: a target program, and pyprof recording it."""

import contextlib
import json
import operator
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import kernel
from pprof import Profile
from programs.target import allow_profiling

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/e2e/programs"
_chosen = os.environ.get("PYPROF", ROOT / "build/pyprof")
PYPROF = Path(shutil.which(_chosen) or _chosen).absolute()
SAMPLER_THREAD = "pyprof-sampler"
PATIENCE = 60  # Seconds. Only a fault takes this long, however loaded the machine.
STALL_SHARE = 0.05  # Of a recording, the most that one stall of the machine may take.
LONGEST_STALL = 0.25  # Seconds. No recording is drawn out for more than that.


def _cut_off_from_services():
    """Whatever a test starts inherits no credentials or proxy, and finds every service's endpoint
    at a loopback port that refuses connections. Returns what must stay alive for that."""
    inherited = "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "GCE_", "NO_GCE_", "GAE_", "K_SERVICE"
    inherited += "K_REVISION", "PYPROF_CLOUD", "PYPROF_PYROSCOPE"
    for name in list(os.environ):
        if name.startswith(inherited) or name.lower().endswith("_proxy"):
            del os.environ[name]
    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))
    host = f"127.0.0.1:{closed.getsockname()[1]}"
    empty = tempfile.TemporaryDirectory(prefix="pyprof-test-")
    Path(empty.name).chmod(0o1777)
    os.environ.update(
        CLOUDSDK_CONFIG=empty.name,  # Unset, it would mean the user's own gcloud folder.
        GCE_METADATA_HOST=host,
        GCE_METADATA_IP=host,
        PYPROF_CLOUD_API_URL=f"http://{host}",
        PYPROF_CLOUD_TOKEN_URL=f"http://{host}/token",
        PYPROF_SPOOL_DIR=empty.name,
    )
    return closed, empty


_dead_ends = _cut_off_from_services()


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.002)
    return result


def _prepare_child():
    set_parent_death_signal = 1
    kernel.libc.prctl(set_parent_death_signal, signal.SIGKILL, 0, 0, 0)
    os.setpgid(0, 0)
    for maybe_ignored in signal.SIGINT, signal.SIGHUP:
        signal.signal(maybe_ignored, signal.SIG_DFL)
    allow_profiling()


class Child(subprocess.Popen):
    """A process that is killed, with its own process group, when its `with` block ends."""

    def __init__(self, command, env=(), **options):
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        environment.pop("NO_COLOR", None)
        environment.update(env)
        options = {"stdin": DEVNULL, "stdout": PIPE, "encoding": "utf-8", **options}
        super().__init__(map(str, command), env=environment, preexec_fn=_prepare_child, **options)

    def __exit__(self, *exception):
        if self.returncode is None:  # Once it is reaped, its id may be someone else's.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(*exception)

    def read_line(self):
        assert select.select([self.stdout], [], [], PATIENCE)[0], f"{self.pid} says nothing"
        return self.stdout.readline()

    def finish(self, input=None):
        """Wait for the exit, and keep what was printed as `output` and `errors`."""
        self.output, self.errors = self.communicate(input, PATIENCE)
        return self


class Target(Child):
    """A program that behaves as programs/target.py describes."""

    def wait_until_ready(self):
        assert self.read_line() == "ready\n", "the target did not start"
        start = kernel.cpu_seconds(self.pid)

        def has_left_print():
            before = kernel.cpu_seconds(self.pid)
            asleep = kernel.states(self.pid) == {"S"} and kernel.cpu_seconds(self.pid) == before
            return asleep or before > start + 0.02

        wait_until(has_left_print, "the target works or sleeps")
        return self

    def facts(self):
        self.send_signal(signal.SIGUSR1)
        return json.loads(self.read_line())


class Pyprof(Child):
    def __init__(self, command, **options):
        super().__init__(command, **{"stderr": PIPE, **options})

    def sampler_threads(self):
        threads = kernel.threads(self.pid)
        return [tid for tid, status in threads.items() if status["Name"] == SAMPLER_THREAD]

    def wait_until_sampling(self):
        def has_begun():
            assert self.poll() is None, f"pyprof ended early: {self.finish().errors}"
            return self.sampler_threads()

        wait_until(has_begun, "pyprof samples")
        return self

    def succeed(self):
        assert self.finish().returncode == 0, self.errors
        return self


class Bounds:
    """A growing quantity, read just outside and just inside both ends of a recording.

    What the recording covers lies between `low` and `high`, however slow the machine is.
    """

    def __init__(self, readings):
        before, begun, ending, after = readings
        self.low, self.high = ending - begun, after - before

    def admit(self, value, margin=0.05):
        return self.low * (1 - margin) - 0.01 <= value <= self.high * (1 + margin) + 0.01

    def __repr__(self):
        return f"between {self.low:.3f} and {self.high:.3f}"


class Recording:
    """`pyprof record --pid`, under way. `stop` gives it a `profile`, a `summary`, and the
    `Bounds` of the `elapsed` time and of the target's `kernel_cpu`."""

    def __init__(self, launch, pid, path):
        self._pid, self.path = pid, path
        self._readings = []
        self._stolen = kernel.stolen_seconds()
        self._read_clocks()
        self.pyprof = launch().wait_until_sampling()
        self._read_clocks()
        (launched, _), (self._begun, _) = self._readings
        # A start takes some tens of milliseconds on a loaded machine, and longer only in a stall.
        self._stall = self._begun - launched if self._begun - launched > 0.1 else 0

    def _read_clocks(self):
        self._readings.append((time.monotonic(), kernel.cpu_seconds(self._pid)))

    def moments(self, seconds, cpu_seconds=0):
        """Yield every few milliseconds for this long, and until the target has used this much CPU
        time, which on a loaded machine takes longer. A stall of the machine costs samples too, so
        go on until it is only STALL_SHARE of the time."""
        began = last = time.monotonic()
        enough = kernel.cpu_seconds(self._pid) + cpu_seconds
        while (
            last - began < seconds
            or last - self._begun < min(self._stall, LONGEST_STALL) / STALL_SHARE
            or kernel.cpu_seconds(self._pid) < enough
        ):
            assert last - began < seconds + PATIENCE, "the target does no work"
            yield
            time.sleep(0.01)
            now, stolen = time.monotonic(), kernel.stolen_seconds()
            stall = max(now - last - 0.01, *map(operator.sub, stolen, self._stolen))
            if stall > 0.025:  # Less is our own wait for a core, or a step of the kernel's count.
                self._stall = max(self._stall, stall)
            last, self._stolen = now, stolen

    def run_for(self, seconds=0, cpu_seconds=0):
        for _ in self.moments(seconds, cpu_seconds):
            pass
        return self

    def stop(self, signal_number=signal.SIGTERM):
        self._read_clocks()
        self.pyprof.send_signal(signal_number)
        self.summary = self.pyprof.succeed().errors
        self._read_clocks()
        self.elapsed, self.kernel_cpu = map(Bounds, zip(*self._readings))
        self.profile = Profile.read(self.path)
        return self

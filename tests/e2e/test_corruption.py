"""A target whose structures are cyclic, huge or garbage costs samples, and nothing more."""

import json
import platform
import re
import subprocess

import pytest

import kernel
from harness import ROOT
from interpreters import on

VERSION = "import sys; print('%d.%d' % sys.version_info[:2] + 't' * ('t' in sys.abiflags))"
MAX_RESIDENT_KB = 400_000  # Leaves room for a build with sanitizers.


@pytest.fixture
def corrupt(python, start):
    version = subprocess.check_output([python, "-c", VERSION], text=True).strip()
    measured = (ROOT / f"offsets/{platform.machine()}/{version}.inc").read_text()
    layout = {name: int(value) for name, value in re.findall(r"\((\w+\.\w+), (\d+)", measured)}
    return start("corrupt.py", "everything", env={"LAYOUT": json.dumps(layout)})


@on("3.8", "3.11-debian", "3.12", "3.14t", "3.15")
def test_record_and_dump_outlast_the_damage(corrupt, begin_recording, pyprof):
    recording = begin_recording(corrupt, "--tasks")
    recording.run_for(cpu_seconds=1)  # Each damage comes four times.
    status = kernel.threads(recording.pyprof.pid)[recording.pyprof.pid]
    profile = recording.stop().profile

    assert int(status["VmHWM"].split()[0]) < MAX_RESIDENT_KB
    assert recording.kernel_cpu.admit(profile.cpu)
    # A damaged frame's time is unreadable. From 3.11 the innermost one's may be its caller's.
    assert profile.under("everything", "intact").cpu > profile.under("own_caller").cpu
    for sample in profile.where(thread="MainThread"):
        functions = [name for name in sample.functions if not name.startswith("[")]
        assert functions[:3] == ["<module>", "run", "everything"][: len(functions)]
        assert len(functions) <= 6
    assert profile.label_values("thread") >= {"MainThread", "bystander"}
    assert "bystander" in pyprof("dump", "--locals", "--pid", corrupt.pid).succeed().output
    assert corrupt.poll() is None

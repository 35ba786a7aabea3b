"""What the kernel says about a process."""

import contextlib
import ctypes
import os
import time
from pathlib import Path
from typing import NamedTuple

CORES = sorted(os.sched_getaffinity(0))
libc = ctypes.CDLL(None)


def cpu_seconds(pid):
    clock = ctypes.c_int()
    if libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def stolen_seconds():
    """For each core, the time in which a hypervisor kept it from running."""
    rows = map(str.split, Path("/proc/stat").read_text().splitlines()[1:])
    return [int(row[8]) / os.sysconf("SC_CLK_TCK") for row in rows if row[0].startswith("cpu")]


def fields(pid, file):
    """A /proc file of `key: value` lines. A thread's id serves as `pid` too."""
    lines = Path(f"/proc/{pid}/{file}").read_text(errors="replace").splitlines()
    return {key.strip(): value.strip() for key, _, value in (n.partition(":") for n in lines)}


def kilobytes(pid, file, key):
    return int(fields(pid, file)[key].split()[0])


def threads(pid):
    """The `status` of each thread, by id."""
    found = {}
    for tid in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found[int(tid)] = fields(pid, f"task/{tid}/status")
    return found


def states(pid):
    return {status["State"][0] for status in threads(pid).values()}


class Scheduling(NamedTuple):
    cores: frozenset
    nice: int
    policy: int
    slice: str  # Empty where the kernel does not show it.


def scheduling(tid):
    details = fields(tid, "sched") if os.path.exists("/proc/self/sched") else {}
    return Scheduling(
        frozenset(os.sched_getaffinity(tid)),
        os.getpriority(os.PRIO_PROCESS, tid),
        os.sched_getscheduler(tid),
        details.get("se.slice", ""),
    )

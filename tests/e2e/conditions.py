"""Prefixes that run a command under harsher conditions. Each keeps the command's process id."""

import os
import sys
from pathlib import Path

IS_ROOT = os.geteuid() == 0


def on_cores(*cores):
    return ["taskset", "--cpu-list", ",".join(map(str, cores))]


def without_capability(name):
    return ["setpriv", f"--bounding-set=-{name}", f"--inh-caps=-{name}"] if IS_ROOT else []


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--pdeathsig=keep"]


def without_syscalls(*names):
    return [sys.executable, Path(__file__).with_name("deny_syscalls.py"), ",".join(names)]


UNPRIVILEGED = as_user(65534) if IS_ROOT else []
# As on an older kernel, and with no right to real-time scheduling.
NO_SHORT_SLICE = without_syscalls("sched_setattr", "sched_setscheduler")
NO_PRIORITY = ["prlimit", "--nice=0", "--rtprio=0", *without_capability("sys_nice")]
# As in a small sidecar.
LOW_WEIGHT = [*NO_PRIORITY, "nice", "-n19"]

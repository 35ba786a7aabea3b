"""Reading what `pyprof dump --json` and `pyprof ps --json` print."""

import json

import kernel
from harness import wait_until


def processes(run):
    return json.loads(run.succeed().output)["processes"]


def threads(run):
    """Those of the only process, by name."""
    (process,) = processes(run)
    return {thread["name"]: thread for thread in process["threads"]}


def functions(thread):
    """Innermost first, and unqualified as they are before 3.11."""
    return [frame["function"].rpartition(".")[2] for frame in thread["frames"]]


def wait_until_parked(pid):
    """A thread that waits for the GIL sleeps too, but wakes every few milliseconds."""

    def is_parked():
        before = kernel.cpu_seconds(pid)
        asleep = all(kernel.states(pid) == {"S"} for _ in range(20))
        return asleep and kernel.cpu_seconds(pid) == before

    wait_until(is_parked, "every thread sleeps")

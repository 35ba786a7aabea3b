"""Programs for pyprof to launch. Each works for a moment, so that there is something to sample."""

import json
import os
import resource
import signal
import sys

from target import burn, ready, run


def work():
    burn(0.3)


def exit_with(status):
    work()
    sys.exit(status)


def die_of(number):
    work()
    os.kill(os.getpid(), number)


def shout():
    work()
    sys.stdout.write(sys.stdin.read().upper())


def wait_for_input():
    work()
    ready()
    sys.exit(int(sys.stdin.readline()))


def inheritance():
    work()
    ignored = [n for n in signal.valid_signals() if signal.getsignal(n) == signal.SIG_IGN]
    inherited = {
        "cores": sorted(os.sched_getaffinity(0)),
        "policy": os.sched_getscheduler(0),
        "nice": os.nice(0),
        "blocked signals": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
        "ignored signals": sorted(ignored),
        "descriptors": sorted(os.listdir("/proc/self/fd")),
        "descriptor limit": resource.getrlimit(resource.RLIMIT_NOFILE),
    }
    print(json.dumps(inherited))


if __name__ == "__main__":
    run(globals())

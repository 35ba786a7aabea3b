"""What the target programs share. Each is run as `python FILE NAME [ARGUMENT...]`.

A program prints `ready` in its steady state and runs until it is killed. It answers SIGUSR1 with
one line of JSON: `facts`, which is what it knows about itself.
"""

import json
import os
import signal
import sys
import threading
import time

facts = {}
_facts_lock = threading.Lock()


def run(programs, report=facts.copy):
    signal.signal(signal.SIGUSR1, lambda *_: _say(json.dumps(report())))
    programs[sys.argv[1]](*map(int, sys.argv[2:]))


def _say(line):
    """A signal handler cannot `print`: it may have interrupted a `print`."""
    rest = f"{line}\n".encode()
    while rest:
        rest = rest[os.write(1, rest) :]


def ready():
    print("ready", flush=True)


def allow_profiling():
    """Under Yama only an ancestor may read us, unless we say so. This outlasts exec, not fork."""
    if os.path.exists("/proc/sys/kernel/yama"):
        import ctypes

        set_ptracer, anyone = 0x59616D61, ctypes.c_ulong(-1)
        ctypes.CDLL(None).prctl(set_ptracer, anyone, 0, 0, 0)


def in_thread(function, *arguments, name=None):
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def park():
    """Sleep for good, yet wake now and then: a signal may have gone to another thread."""
    while True:
        time.sleep(5)


def burn(seconds):
    """Run bytecode for about this much CPU time."""
    for _ in range(int(seconds * _loops_a_second)):
        pass


def timed(function, *arguments):
    """Call `function`, and add its CPU seconds by the kernel's clock to `facts`."""
    start = time.thread_time()
    function(*arguments)
    used = time.thread_time() - start
    with _facts_lock:
        facts[function.__name__] = facts.get(function.__name__, 0) + used


def _time_burn():
    start = time.thread_time()
    burn(1)
    return time.thread_time() - start


# `burn` counts loops: reading the CPU clock enters the scheduler, which would attract late ticks.
# A hypervisor's work can count as ours, so one timing alone could make every `burn` far too short.
_loops_a_second = 50_000
_loops_a_second /= min(_time_burn() for _ in range(4))

"""Programs for the agent to watch, or to be the parent of."""

import os
import signal
import sys
import time

from target import allow_profiling, burn, park, ready, run


def short_children(count):
    ready()
    sys.stdin.readline()
    for _ in range(count // 4):
        for _ in range(4):
            if not os.fork():
                allow_profiling()
                time.sleep(0.004)
                os._exit(0)
        for _ in range(4):
            os.wait()
    ready()
    afterwards()


def spinner_with_idle_children():
    for _ in range(3):
        if not os.fork():
            allow_profiling()
            park()
    ready()
    while True:
        burn(1)


def afterwards():
    park()


def crowd(count):
    for _ in range(count - 1):
        if not os.fork():
            allow_profiling()
            park()
    ready()
    park()


def drain():
    print("draining", flush=True)
    burn(0.2)
    sys.exit(int(sys.stdin.readline()))


def server():
    """Name each signal, and on SIGTERM go on until a line of input gives the exit status."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR2, signal.SIGWINCH:
        signal.signal(number, lambda number, _: os.write(1, b"%d\n" % number))
    signal.signal(signal.SIGTERM, lambda *_: drain())
    os.write(1, b"%d\n" % os.getpid())
    while True:
        time.sleep(0.01)


def orphan():
    """Print the id of a grandchild that has lost its parent."""
    if not os.fork():
        grandchild = os.fork()
        if grandchild:
            print(grandchild, flush=True)
            os._exit(0)
        park()
    os.wait()
    ready()
    park()


if __name__ == "__main__":
    run(globals())

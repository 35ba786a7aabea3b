"""Programs that measure their own CPU time by function, in shapes that mislead samplers."""

import hashlib
import itertools
import os
import random
import sys
import threading
import time

from target import allow_profiling, burn, in_thread, park, ready, run, timed


def parse(seconds):
    burn(seconds)


def render(seconds):
    burn(seconds)


def checksum(data):
    hashlib.sha256(data).digest()


def rest(seconds):
    time.sleep(seconds)


def bursts():
    """Two threads work briefly, then sleep for longer."""

    def loop(function, seconds):
        while True:
            timed(function, seconds)
            rest(random.uniform(0.003, 0.007))

    in_thread(loop, parse, 0.003)
    in_thread(loop, render, 0.001)
    ready()
    park()


def steps():
    """Two equal steps, then a sleep: late ticks favour the second."""
    ready()
    while True:
        timed(parse, 0.001)
        timed(render, 0.001)
        rest(0.001)


def gil_steps():
    """Two threads each alternate a step inside the GIL with one outside it."""
    data = bytes(1 << 20)

    def loop(function):
        while True:
            timed(function, 0.001)
            timed(checksum, data)
            rest(random.uniform(0, 0.002))

    in_thread(loop, parse)
    ready()
    loop(render)


def jobs():
    """A new thread for each job of 3 ms."""

    def job():
        timed(parse, 0.002)
        timed(render, 0.001)

    ready()
    while True:
        in_thread(job).join()


def one_busy():
    ready()
    while True:
        timed(parse, 0.002)


def idle_threads(count=1000):
    """One thread works beside many that never wake."""
    threading.stack_size(256 << 10)
    for _ in range(count):
        in_thread(threading.Event().wait)
    one_busy()


def below(depth, function):
    return below(depth - 1, function) if depth else function()


def pool(count=200, depth=40):
    """Parked threads and a busy one, each below the same chain of distinct functions."""
    scope = {"step_0": lambda function: function()}
    for n in range(1, depth):
        exec(compile(f"def step_{n}(f): step_{n - 1}(f)", f"/app/step_{n}.py", "exec"), scope)
    descend = scope[f"step_{depth - 1}"]
    for _ in range(count):
        in_thread(descend, threading.Event().wait)
    descend(one_busy)


def deep(depth=900):
    sys.setrecursionlimit(depth + 100)
    below(depth, one_busy)


def contended(count=200):
    """Two threads pass the GIL back and forth beside many that never wake."""
    in_thread(below, 40, lambda: [parse(1) for _ in itertools.count()])
    below(40, lambda: idle_threads(count))


def server(count=32):
    """Threads, 40 frames deep, that wait for about 30 ms and then work for 0.3 ms."""

    def serve():
        while True:
            rest(random.uniform(0.02, 0.04))
            parse(0.0003)

    for _ in range(count):
        in_thread(below, 40, serve)
    ready()
    park()


def idle_workers(count=32):
    """Forked workers with nothing to do."""
    for _ in range(count):
        if not os.fork():
            allow_profiling()
            park()
    ready()
    park()


def many_functions(count=10_000):
    """Calls that many functions in turn, each for about 20 µs."""
    scope = {"burn": burn}
    exec("".join(f"def function_{n}(): burn(0.00002)\n" for n in range(count)), scope)
    functions = [scope[f"function_{n}"] for n in range(count)]
    ready()
    for function in itertools.cycle(functions):
        function()


def waking_threads(count=1000):
    """Many threads that each work for 0.3 ms about once a second."""

    def loop(function):
        while True:
            rest(random.uniform(0.2, 1.8))
            timed(function, 0.0003)

    threading.stack_size(256 << 10)
    for n in range(count):
        in_thread(loop, parse if n % 3 else render)
    ready()
    park()


def busy_threads(count=500):
    """Many threads that need no GIL for their work, all on the last core."""
    data = bytes(256 << 20)
    *other_cores, crowded_core = sorted(os.sched_getaffinity(0))

    def loop():
        while True:
            checksum(data)

    # Starting each thread from the crowded core would take minutes.
    os.sched_setaffinity(0, other_cores)
    for _ in range(count):
        os.sched_setaffinity(in_thread(loop).native_id, [crowded_core])
    ready()
    park()


if __name__ == "__main__":
    run(globals())

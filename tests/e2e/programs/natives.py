"""Programs that spend their time in native code. NATIVE_LIBRARY names native_library.cc, built."""

import os
import select
import signal
import sys
import time

from target import facts, in_thread, park, ready, run


def load():
    import ctypes

    return ctypes.CDLL(os.environ["NATIVE_LIBRARY"])


def forever(function, *arguments):
    while True:
        function(*arguments)


def sorting():
    def first():
        second()

    def second():
        third()

    def third():
        sorted([1], key=key)

    def key(_):
        last()

    def last():
        ready()
        park()

    first()


def calling_back(sleeps):
    import ctypes

    def outer():
        library.call_back(ctypes.CFUNCTYPE(None)(inner))

    def inner():
        ready()
        while True:
            library.nap() if sleeps else library.work(1_000_000)

    library = load()
    outer()


def working():
    library = load()
    ready()
    forever(library.work, 1_000_000)


def loading_late():
    import ctypes  # noqa: F401

    ready()
    while not select.select([sys.stdin], [], [], 0)[0]:
        sum(range(100_000))
    library = load()
    print("loaded", flush=True)
    forever(library.work, 1_000_000)


def with_worker():
    load().start_worker()
    ready()
    park()


def in_handler():
    library = load()
    ready()
    library.work_in_handler()


def use_json():
    import json

    data = [{"id": i, "tags": ["a", "b"], "price": i / 7} for i in range(5000)]
    ready()
    forever(json.dumps, data)


def use_zlib():
    import zlib

    data = os.urandom(1 << 18)
    ready()
    forever(zlib.compress, data)


def use_hashlib():
    import hashlib

    data = bytes(1 << 22)
    ready()
    forever(hashlib.sha256, data)


def use_re():
    import re

    ready()
    forever(re.compile(r"(\w+\s?)*x").search, "some words here")


def use_numpy():
    import numpy

    data = numpy.random.rand(100_000)
    ready()
    forever(numpy.sort, data)


def polling(loops, wait_us):
    """Works and waits in turn. Once told to, prints how many waits failed with EINTR."""
    library, poller = load(), select.epoll()
    waits = failed = 0
    ready()
    while not select.select([sys.stdin], [], [], 0)[0]:
        failed += library.work_and_wait(poller.fileno(), loops, wait_us * 1000)
        waits += 1
    print(failed, waits, flush=True)


def writing():
    """Makes large writes to a pipe, from a new thread each time. Once told to, prints how many were
    cut short."""
    import subprocess

    reader = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)
    data, counts = bytes(8 << 20), []
    ready()
    while not select.select([sys.stdin], [], [], 0)[0]:
        in_thread(lambda: counts.append(reader.stdin.write(data))).join()
    print(sum(count < len(data) for count in counts), len(counts), flush=True)


def finding_gaps(seconds):
    """Once told to, prints the times for which it stood still, in nanoseconds."""
    import ctypes

    library, gaps = load(), (ctypes.c_long * 100_000)()
    ready()
    while not select.select([sys.stdin], [], [], 0)[0]:
        library.work(1_000_000)
    count = library.find_gaps(ctypes.c_long(seconds * 10**9), gaps, len(gaps))
    print(*gaps[:count], flush=True)


def counting_signals():
    library = load()
    library.count_signals(signal.SIGRTMAX)
    ready()
    while True:
        library.work(100_000)
        facts["signals"] = library.count_signals(signal.SIGRTMAX)


def killing_children():
    facts["reaped"] = 0
    ready()
    while True:
        child = os.fork()
        if not child:
            signal.alarm(60)
            forever(sum, range(1000))
        time.sleep(0.02)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        facts["reaped"] += 1


def ending(status):
    """Ends, while threads are at work, in the middle of a recording."""
    import hashlib

    in_thread(forever, hashlib.sha256, bytes(1 << 20))
    deadline = time.monotonic() + 0.1
    while time.monotonic() < deadline:
        pass
    os._exit(status)


run(globals())

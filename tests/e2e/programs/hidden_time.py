"""Programs that spend time in the collector, or waiting for the GIL."""

import gc
import hashlib
import os
import select
import signal
import threading
import time

from target import burn, facts, in_thread, park, ready, run


def spin():
    while True:
        burn(0.01)


def time_collections():
    started = []

    def callback(phase, info):
        if phase == "start":
            started.append(time.thread_time())
        else:
            facts["gc"] += time.thread_time() - started.pop()

    facts["gc"] = 0
    gc.callbacks.append(callback)


def collect_forever():
    kept = [[] for _ in range(100_000)]
    ready()  # Only now, as making them sets off young collections.
    while kept:
        gc.collect()
        burn(0.004)


def collector():
    time_collections()
    collect_forever()


def collector_and_spinner():
    in_thread(spin, name="spinner")
    collector()


class Slow:
    def __init__(self, endless):
        self.endless = endless

    def __del__(self):
        ready()
        self.endless()


def tidy_up(endless):
    gc.disable()
    slow = Slow(endless)
    slow.cycle = slow
    del slow
    gc.collect()


def finalizer():
    """The collection never ends, and its finalizer shares the GIL with another thread."""
    in_thread(spin, name="spinner")
    tidy_up(spin)


def sleeping_finalizer():
    in_thread(spin, name="spinner")
    tidy_up(park)


def sleeping_finalizer_on_signal():
    signal.signal(signal.SIGUSR2, lambda *_: tidy_up(park))
    in_thread(spin, name="spinner")
    ready()
    park()


def four_spinners():
    for number in range(4):
        in_thread(spin, name=f"spinner-{number}")
    ready()
    park()


def hash_forever():
    data = bytes(32 << 20)
    while True:
        hashlib.sha256(data)


def spinners_and_hasher():
    in_thread(hash_forever, name="hasher")
    in_thread(spin, name="spinner-1")
    in_thread(spin, name="spinner-2")
    ready()
    park()


def spinner_and_waiters():
    lock = threading.Lock()
    lock.acquire()
    waits = [
        lambda: time.sleep(3600),
        lock.acquire,
        lambda: os.read(os.pipe()[0], 1),
        lambda: select.epoll().poll(),
    ]
    for number in range(10):
        in_thread(waits[number % len(waits)], name=f"waiter-{number}")
    ready()
    spin()


def greenlets():
    import gevent

    def a2():
        burn(0.0002)
        gevent.sleep(0)

    def b2():
        yield burn(0.0002)
        gevent.sleep(0)

    def a1():
        while True:
            a2()

    def b1():
        while True:
            list(b2())

    jobs = [gevent.spawn(a1), gevent.spawn(b1)]
    ready()
    gevent.joinall(jobs)


if __name__ == "__main__":
    run(globals())

"""A collection whose finalizer sleeps for good, beside a thread that works."""

import gc
import signal

from target import burn, in_thread, park, ready, run


class Sleeper:
    def __del__(self):
        ready()
        park()


def spin():
    while True:
        burn(0.01)


def collect():
    gc.disable()
    sleeper = Sleeper()
    sleeper.cycle = sleeper
    del sleeper
    gc.collect()


def at_once():
    in_thread(spin, name="spinner")
    collect()


def on_signal():
    signal.signal(signal.SIGUSR2, lambda *_: collect())
    in_thread(spin, name="spinner")
    ready()
    park()


run(globals())

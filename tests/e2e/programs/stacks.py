"""Threads that wait in known places. The facts are each one's id and stack, by `traceback`."""

import os
import select
import sys
import threading
import time
import traceback

from target import burn, in_thread, park, ready, run

never = threading.Lock()
never.acquire()
arrivals = threading.Semaphore(0)


def describe_threads():
    frames = sys._current_frames()
    return {
        thread.name: {"tid": thread.native_id, "frames": describe(frames[thread.ident])}
        for thread in threading.enumerate()
        if thread is not threading.main_thread()
    }


def describe(innermost):
    places = [(frame.f_code, line) for frame, line in traceback.walk_stack(innermost)]
    return [
        (getattr(code, "co_qualname", code.co_name), code.co_filename, line, code.co_firstlineno)
        for code, line in reversed(places)
    ]


def compiled(source, name, file="<made up>"):
    scope = {"never": never}
    exec(compile(source, file, "exec"), scope)
    return scope.pop(name)


class Shelf:
    class Drawer:
        def open(self):
            def nested():
                return [(lambda: never.acquire())() for _ in range(1)]

            nested()


def in_a_long_call():
    never.acquire(
        True,
        3600,
    )


def in_a_loop():
    for turn in range(1000):
        if turn == 999:
            never.acquire()
        turn += 1


def in_finally():
    try:
        raise KeyError
    finally:
        never.acquire()


def in_a_generator():
    def inner():
        yield 1
        yield never.acquire()

    def outer():
        yield from inner()

    list(outer())


def in_a_callback():
    sorted([1], key=lambda _: never.acquire())


def recurse(depth):
    return recurse(depth - 1) if depth else never.acquire()


def places():
    for function in in_a_long_call, in_a_loop, in_finally, in_a_generator, in_a_callback:
        in_thread(function, name=function.__name__)
    in_thread(Shelf.Drawer().open, name="in_a_method")
    in_thread(recurse, 800, name="deep")
    in_thread(compiled("def far():" + "\n" * 300 + " never.acquire()", "far"), name="after_a_gap")
    ready()
    park()


def pause(stay):
    if stay:
        arrivals.release()
        never.acquire()


class Everything:
    """The interpreter has a short cut into each of these, once the call is warm."""

    def __init__(self, stay=False):
        self.stay = pause(stay)

    def __getitem__(self, stay):
        return pause(stay)

    def __call__(self, *arguments, stay):
        return pause(stay)

    def __enter__(self):
        return pause(self.stay)

    def __exit__(self, *exception):
        pass

    def __add__(self, stay):
        return pause(stay)

    def method(self, stay=False):
        return pause(stay)

    def items(self):
        yield pause(self.stay)

    def delegate(self):
        yield from self.items()

    def guarded(self):
        try:
            yield
        except KeyError:
            yield pause(self.stay)

    def relay(self):
        yield from self.guarded()

    async def inner(self):
        return pause(self.stay)

    async def outer(self):
        await self.inner()

    @property
    def value(self):
        return pause(self.stay)


class Heir(Everything):
    def __init__(self, stay):
        super().__init__(False)
        self.part = Everything(stay)


class Proxy:
    def __getattribute__(self, name):
        return pause(object.__getattribute__(self, "stay"))


WARM_CALLS = {
    "init": "Everything(stay)",
    "init_in_init": "Heir(stay)",
    "init_with_keywords": "Everything(stay=stay)",
    "getitem": "thing[stay]",
    "call": "thing(1, stay=stay)",
    "with": "with thing: pass",
    "operator": "thing + stay",
    "method": "thing.method(stay)",
    "bound_method": "bound(stay)",
    "keywords": "thing.method(stay=stay)",
    "stars": "bound(*[stay], **{})",
    "loop": "for _ in thing.items(): pass",
    "yield_from": "for _ in thing.delegate(): pass",
    "throw": "chain = thing.relay(); next(chain); chain.throw(KeyError)",
    "await": "list(thing.outer().__await__())",
    "property": "thing.value",
    "getattribute": "proxy.value",
    "comprehension": "[Everything(stay) for _ in range(1)]",
}
WARM_UP = """def warm():
    thing, proxy = Everything(), Proxy()
    bound = thing.method
    for turn in range(6000):
        stay = thing.stay = proxy.stay = turn == 5999
        {}
"""


def warm_calls():
    """Each waits in a call that has been made often enough for the JIT, too."""
    for name, call in WARM_CALLS.items():
        exec(WARM_UP.format(call), globals())
        in_thread(globals()["warm"], name=name)
        arrivals.acquire()
    ready()
    park()


def alphabets():
    for name in "größe", "размер", "大小", "𠀀𠀁":
        in_thread(compiled(f"def {name}(): never.acquire()", name, f"/{name}.py"), name=name)
    in_thread(compiled("def raw(): never.acquire()", "raw", "/raw\udcff.py"), name="raw")
    ready()
    park()


def waiters():
    """The main thread works, and the others wait, each in its own way."""
    reader, _ = os.pipe()
    in_thread(time.sleep, 3600, name="sleep")
    in_thread(os.read, reader, 1, name="pipe")
    in_thread(never.acquire, name="lock")
    in_thread(select.epoll().poll, name="epoll")
    ready()
    while True:
        burn(1)


def hostile_name():
    function = compiled("def wait(): never.acquire()", "wait", "/\x1b[2Jfile.py")
    names = {"co_name": "evil\x1b]0;title\x07\nname"}
    if hasattr(function.__code__, "co_qualname"):
        names["co_qualname"] = names["co_name"]
    function.__code__ = function.__code__.replace(**names)
    ready()
    function()


def short_lived_code():
    """Runs once: functions that differ only in name, each freed before the next is made."""
    for number in range(100):
        name = f"generated_{number:02}"
        compiled(f"def {name}(work): work(0.01)", name)(burn)


if __name__ == "__main__":
    run(globals(), describe_threads)

"""Programs for `dump`. The facts are what `repr` gives for the variables that it can show whole."""

import collections
import enum
import os
import random
import struct
import sys
import time

from stacks import compiled, never
from target import burn, facts, in_thread, park, ready, run


class Colour(enum.IntEnum):
    RED = 7


class Recent(collections.OrderedDict):
    pass


Point = collections.namedtuple("Point", "x y")


def holding(name, **values):
    """A thread that waits in a function whose arguments are these."""
    facts[name] = {key: repr(value) for key, value in values.items()}
    function = compiled(f"def holds({', '.join(values)}): never.acquire()", "holds")
    in_thread(function, *values.values(), name=name)


def closure(shared, plain, *rest, option=None, **more):
    outer = [1]
    gone = 2
    del gone

    def inner():
        own = shared
        never.acquire()
        return outer, own

    inner()
    later = 3
    return later


def generator(step):
    count = step * 2
    yield never.acquire(), count


def shadow(x):
    def inner():
        return x, [never.acquire() for x in (5,)]

    inner()


def variables():
    holding("constants", a=None, b=True, c=False)
    holding("ints", a=0, b=-1, c=2**30, d=2**63 - 1, e=-(2**63))
    holding("floats", a=0.1, b=-0.0, c=1e16, d=1e-5, e=100.0, f=float("-inf"), g=float("nan"))
    holding("strs", a="", b="größe", c="大小𠀀", d="'\"\\\n\t\0\x1b\x9b", e="\udcff\ud800")
    holding("invisible", a="a\u202eb\u2028é\u200b", b="\xad\u3000\ufeff", c="\U000e0001😀\ue000")
    holding("bytes", a=b"", b=b"a\0\xff\n'\"", c=bytearray(b"ab"), d=bytearray())
    holding("containers", a=[], b=(), c={}, d=set(), e=frozenset(), f=(1,), g=[1, (2, "x")])
    holding("tables", a={"k": [1.5], 2: None}, b={1, 2, 3}, c=frozenset({4}), d=vars(Holder()))
    chance = random.Random(1)
    numbers = [struct.unpack("d", bytes(chance.choices(range(256), k=8)))[0] for _ in range(100)]
    numbers += [chance.random() * 10 ** chance.randrange(-6, 18) for _ in range(100)]
    holding("random", **{f"n{i}": number for i, number in enumerate(numbers)})
    ring, table, worn, thinned = [1], {}, dict.fromkeys(range(10**5)), {1, 2, 3}
    ring.append(ring)
    table["self"] = table
    thinned.remove(2)
    for key in range(10**5 - 1):
        del worn[key]
    holding("cycles", ring=ring, table=table, thinned=thinned)
    few_keys, few_items = dict.fromkeys(range(1000)), set(range(5000))
    for key in range(997):
        del few_keys[key]
    for item in range(4998):
        few_items.remove(item)
    holding("emptied", few_keys=few_keys, few_items=few_items)
    ordered, recent = collections.OrderedDict(a=1, b=2, c=3), Recent.fromkeys(range(1000))
    ordered.move_to_end("a")
    recent.move_to_end(999, last=False)
    holding(
        "cut",
        text="x" * 10**6,
        data=b"y" * 10**6,
        many=list(range(10**5)),
        deep=[[[[[1]]]]],
        wide=[["z" * 70] * 10] * 10,
        worn=worn,
        ordered=ordered,
        recent=recent,
        huge=10**30,
        other=Holder(),
        colour=Colour.RED,
        point=Point(1, 2),
        impostor=type("float", (), {})(),
    )
    del facts["cut"]
    in_thread(lambda: closure("s", "p", 1, option="o", key=2), name="closure")
    in_thread(shadow, "hidden", name="shadow")
    in_thread(list, generator(21), name="generator")
    ready()
    park()


class Holder:
    def __init__(self):
        self.first, self.second = 1, "two"


def hung():
    """Blocks without giving up the GIL, for which another thread then waits."""

    import ctypes  # Not every build has it.

    def wants_gil():
        while True:
            time.sleep(0.001)

    in_thread(wants_gil, name="waiter")
    pause = ctypes.PyDLL(None).pause
    ready()
    pause()


def spinner_and_sleeper():
    def spin():
        while True:
            burn(1)

    def sleep():
        never.acquire()

    sleeper = in_thread(sleep, name="sleeper").ident
    while sys._current_frames()[sleeper].f_code is not sleep.__code__:
        time.sleep(0.001)
    in_thread(spin, name="spinner")
    ready()
    never.acquire()


def crowd():
    facts["MainThread"] = os.getpid()
    for number in range(200):
        facts[f"thread {number}"] = in_thread(never.acquire, name=f"thread {number}").native_id
    ready()
    park()


def family():
    def in_child():
        ready()
        park()

    if not os.fork():
        in_child()
    park()


def named_files():
    """A thread for each line of input, waiting on line 2 of a file of that name."""
    for file in sys.stdin.read().splitlines():
        in_thread(compiled("def wait():\n never.acquire()", "wait", file), name=file)
    ready()
    park()


if __name__ == "__main__":
    run(globals())

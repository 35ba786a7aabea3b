"""A program that damages its own interpreter, and mends each damage before Python can notice.

$LAYOUT has the offsets of its version, as JSON.
"""

import ctypes
import gc
import json
import os
import time

from target import in_thread, ready, run

LAYOUT = json.loads(os.environ["LAYOUT"])
SPIN = 0.02
word = ctypes.c_uint64.from_address
ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
state = ctypes.pythonapi.PyThreadState_Get()

SOURCE = """
def {name}(choose):
    if "thread.frame" in LAYOUT:
        frame = word(state + LAYOUT["thread.frame"]).value
    else:
        frame = word(word(state + LAYOUT["thread.cframe"]).value + LAYOUT["cframe.frame"]).value
    address, value = choose(frame)
    field = word(address)
    saved, field.value = field.value, value
    end = time.thread_time() + SPIN
    while time.thread_time() < end:
        for _ in range(20000):
            pass
    field.value = saved
"""


def damages(code):
    """Each takes the running frame, and gives an address and what to put there."""
    previous, count = LAYOUT["frame.previous"], LAYOUT["object.item_count"]
    lines = word(id(code) + LAYOUT["code.line_table"]).value

    def caller(frame):
        return word(frame + previous).value

    yield "intact", lambda frame: (frame + previous, caller(frame))
    yield "own_caller", lambda frame: (frame + previous, frame)
    yield "longer_cycle", lambda frame: (caller(frame) + previous, frame)
    yield "wild_caller", lambda frame: (frame + previous, 2**63 - 8)
    yield "wild_code", lambda frame: (caller(frame) + LAYOUT["frame.code"], id(LAYOUT))
    yield "huge_name", lambda _: (id(code.co_name) + LAYOUT["str.length"], 2**62)
    yield "negative_name", lambda _: (id(code.co_filename) + LAYOUT["str.length"], 2**64 - 1)
    yield "huge_lines", lambda _: (lines + count, 2**62)
    yield "long_lines", lambda _: (lines + count, 2**24)
    if "thread.chunk" in LAYOUT:
        chunk = word(state + LAYOUT["thread.chunk"]).value
        yield "chunk_cycle", lambda _: (chunk + LAYOUT["chunk.previous"], chunk)
        yield "huge_stack", lambda _: (state + LAYOUT["thread.stack_top"], 2**47)


def fresh_function(name):
    """No profiler has seen its code before the damage."""
    scope = {}
    exec(compile(SOURCE.format(name=name), f"<{name}>", "exec"), globals(), scope)
    return scope[name]


def everything():
    gc.disable()
    in_thread(time.sleep, 3600, name="bystander")
    newest = word(state).value  # The field `prev`.
    word(state + LAYOUT["thread.next"]).value = newest  # The list stays a circle for good.
    names = list(dict(damages(everything.__code__)))
    ready()
    while True:
        for name in names:
            function = fresh_function(name)
            function(dict(damages(function.__code__))[name])


if __name__ == "__main__":
    run(globals())

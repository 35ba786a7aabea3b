"""The same work in the standard library, over and over. `facts` has the calls that it makes, as
sys.setprofile saw them in the first rounds."""

import ast
import asyncio
import contextlib
import copy
import dataclasses
import difflib
import fractions
import gc
import importlib
import io
import json
import pprint
import re
import sys
import tokenize

import target

with open(target.__file__) as file:
    SOURCE = file.read()[:900].rpartition("\n\n\n")[0] + "\n"
NESTED = {"rows": [{"id": n, "tags": ["a", ("b", n)]} for n in range(6)]}


def generators():
    list(tokenize.generate_tokens(io.StringIO(SOURCE).readline))
    json.dump(NESTED, io.StringIO(), indent=1)
    list(difflib.ndiff(["one line", "two lines"], ["one lane", "too lines"]))


def recursion():
    ast.dump(ast.parse(SOURCE))
    pprint.pformat(copy.deepcopy(NESTED), width=30)
    re.purge()
    re.compile(r"(?P<user>[\w.]+)@(\w+\.)+(com|org)$")


def operators():
    sorted(fractions.Fraction(n, 7) + fractions.Fraction(1, n) for n in range(1, 40))


def short_lived_code():
    for name in "colorsys", "sched", "fnmatch":
        sys.modules.pop(name, None)
        importlib.import_module(name)
    point = dataclasses.make_dataclass("Point", ["x", "y"], order=True)
    sorted(point(n % 5, n) for n in range(30))


@contextlib.contextmanager
def forgiving():
    with contextlib.suppress(ValueError):
        yield


def exceptions():
    for text in ["[1,", "{", "nul"] * 10:
        with forgiving():
            json.loads(text)


async def consume(queue):
    while True:
        await queue.get()
        queue.task_done()


async def coroutines():
    queue = asyncio.Queue(2)
    consumers = [asyncio.ensure_future(consume(queue)) for _ in range(3)]
    for n in range(20):
        await queue.put(n)
    await queue.join()
    for consumer in consumers:
        consumer.cancel()
    await asyncio.gather(*consumers, return_exceptions=True)


def one_round(loop):
    generators()
    recursion()
    operators()
    short_lived_code()
    exceptions()
    loop.run_until_complete(coroutines())
    gc.collect(0)


def calls_of(function, *arguments):
    calls = set()

    def place(frame):
        return frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_code.co_name

    def note(frame, event, _):
        # An exception thrown into a chain of coroutines links them all, with an event for the last.
        while event == "call" and frame.f_back:
            calls.add((place(frame.f_back), place(frame)))
            frame = frame.f_back

    sys.setprofile(note)
    function(*arguments)
    sys.setprofile(None)
    return calls


def rounds():
    gc.disable()  # It would run finalizers at other places in each round.
    loop = asyncio.new_event_loop()
    target.facts["calls"] = list(calls_of(one_round, loop) | calls_of(one_round, loop))
    target.ready()
    while True:
        one_round(loop)


if __name__ == "__main__":
    target.run(globals())

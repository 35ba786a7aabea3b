"""Prints what this interpreter knows about its own objects, a fact a line, then `ready`.

test_interpreters.c reads the same facts from outside. Addresses are decimal and text is hex.
"""

import _thread
import argparse
import dis
import sys
import threading
import types

kept = []
facts = []


def address(value):
    kept.append(value)
    return id(value)


def fact(*words):
    facts.append(" ".join(map(str, words)))


def hex_of(text):
    return "=" + text.encode().hex()


class Text(str):
    pass


class Plain:
    def __init__(self):
        self.first, self.second = [], []


class Error(Exception):
    pass


def scalars():
    for text in "", "ascii", "größe", "имя", "日本語", "a😀b", "é" * 3000, "😀" * 700:
        fact("str", address(text), hex_of(text))
        fact("str", address(Text(text)), hex_of(text))
    fact("str", address("a\udcff\0\ud800"), hex_of(r"a\xff\x00\ud800"))
    for number in 0, 1, -1, 257, 2**30, -(2**30), 2**60 + 5, 2**63 - 1, -(2**63), True:
        fact("int", address(number), int(number))
    for other in 2**63, -(2**63) - 1, 10**40, 1.0, "1", None:
        fact("no_int", address(other))
    for data in b"", b"\0\xff\0", bytes(range(256)) * 20:
        fact("bytes", address(data), "=" + data.hex())
    for value in 1, "", None, Plain(), sys:
        fact("type", address(value), hex_of(type(value).__name__))


def dicts():
    for size in 0, 5, 100, 1000, 50000:  # Indices of one, two and four bytes.
        by_name = {f"key_{'x' * (n % 20)}{n}": [] for n in range(size)}
        by_number = {(n - 2) * 4096: [] for n in range(size)}
        by_number.update({-1: [], -2: [], 2**61: [], -(2**63): []})
        mixed = {**by_number, **by_name}
        for table in by_name, by_number, mixed:
            keys = list(table)
            for key in keys[::3]:
                del table[key]
            for key in [*keys[:: 1 + size // 50], *keys[-4:], "absent", 12345]:
                value = address(table[key]) if key in table else 0
                kind, word = ("str_key", hex_of(key)) if isinstance(key, str) else ("int_key", key)
                fact(kind, address(table), word, value)
            if size <= 1000:
                fact("items", address(table), *(id(x) for item in table.items() for x in item))


def attributes():
    fresh, viewed, crowded, shrunk, replaced = (Plain() for _ in range(5))
    vars(viewed)
    for n in range(100):
        setattr(crowded, f"extra{n}", n)
    del shrunk.first
    replaced.__dict__ = {"second": []}
    error = Error()
    error.first = []
    for owner in fresh, viewed, crowded, shrunk, replaced, error, threading, 1, object():
        for name in "first", "second", "extra77", "_active":
            value = address(getattr(owner, name)) if hasattr(owner, name) else 0
            fact("attribute", address(owner), hex_of(name), value)
    for name in [*sys.modules, "not_imported"]:
        fact("module", hex_of(name), id(sys.modules[name]) if name in sys.modules else 0)


def lines_by_instruction(code):
    """An instruction without a line of its own is on that of the one before it."""
    if hasattr(code, "co_lines"):
        starts = {start: line for start, _, line in code.co_lines() if line is not None}
    else:
        starts = dict(dis.findlinestarts(code))
    line = code.co_firstlineno
    for offset in range(0, len(code.co_code), 2):
        line = starts.get(offset, line)
        yield line


def line_tables():
    gaps = "for x in y:" + "\n" * 300 + "  f(x," + "\n" * 5000 + "  z)\n" + "a = b" + " + c" * 200
    with open(argparse.__file__, encoding="utf-8") as source:
        pending = [compile(text, "name", "exec") for text in (gaps, source.read())]
    while pending:
        code = pending.pop()
        pending += [value for value in code.co_consts if isinstance(value, types.CodeType)]
        fact("lines", address(code), *lines_by_instruction(code))


def threads():
    names = [f"worker {n}" for n in range(40)] + ["größe", "имя", "日本語", "😀"]
    for name in names:
        threading.Thread(target=threading.Event().wait, name=name, daemon=True).start()
    started = threading.enumerate()
    vars(started[1])
    started[2].name = "renamed"
    for thread in started:
        fact("thread", thread.ident, thread.native_id, hex_of(thread.name))
    fact("unnamed_thread", _thread.start_new_thread(threading.Event().wait, ()))


fact("version", hex_of(sys.version.split()[0] + sys.abiflags.replace("d", "")))
fact("code_type", id(types.CodeType))
for describe in scalars, dicts, attributes, line_tables, threads:
    describe()
print(*facts, "ready", sep="\n", flush=True)
sys.stdin.read()

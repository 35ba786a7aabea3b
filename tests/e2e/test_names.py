"""Awkward names on their whole way, from a running program into every output."""

import base64
import gzip
import json
import re
import struct
from xml.etree import ElementTree

import pytest

from dumps import wait_until_parked
from harness import wait_until
from made_profiles import HOSTILE_NAMES, READERS

ALPHABETS = ["größe", "размер", "大小", "𠀀𠀁"]
BAD_BYTE, ESCAPED = "raw\udcff", r"raw\xff"
NAMES = [*HOSTILE_NAMES, *ALPHABETS, ESCAPED]


@pytest.fixture
def target(start):
    names = json.dumps([*HOSTILE_NAMES, *ALPHABETS, BAD_BYTE])
    target = start("names.py", "named", env={"NAMES": names})
    wait_until_parked(target.pid)
    return target


def text_of(run):
    """Fails unless all that it printed is UTF-8 that cannot drive a terminal."""
    text = (run.succeed().output + run.errors).decode()
    assert text.replace("\n", "").isprintable()
    return text


def test_every_format_has_the_same_names_and_totals(target, record, pyprof):
    recording = record(target, seconds=0.3)
    profile = recording.profile
    for name in NAMES:
        leaves = {sample.frames[-1][:2] for sample in profile.where(thread=name)}
        assert leaves - {("[unreadable]", "")} == {(name, f"/{name}.py")}

    def written(form):
        arguments = "report", recording.path, "--type", "wall", "-f", form
        return pyprof(*arguments, encoding=None).succeed().output.decode()

    stacks = {tuple(frame.name for frame in s.frames) for s in profile if s.values["wall"]}
    for form, read in READERS.items():
        found = read(written(form))
        assert sum(found.values()) == pytest.approx(profile.wall * 1e9, abs=1), form
        assert sorted(map(len, found)) == sorted(map(len, stacks)), form
        exact = NAMES if form != "folded" else [*ALPHABETS, ESCAPED, "step 2", "</script>"]
        assert {stack[-1] for stack in found} >= set(exact), form

    titles = ElementTree.fromstring(written("svg")).iter("{http://www.w3.org/2000/svg}title")
    tooltips = "\n".join(title.text for title in titles)
    assert all(name in tooltips for name in [*ALPHABETS, ESCAPED, "a;b", "</script>"])

    packed = re.search(r'<script id="data"[^>]*>([^<]*)<', written("html"))[1]
    data = gzip.decompress(base64.b64decode(packed))
    (size,) = struct.unpack_from("<d", data)
    facts = json.dumps(json.loads(data[8 : 8 + int(size)].decode()))
    assert all(json.dumps(name) in facts for name in [*ALPHABETS, ESCAPED, "a;b", "</script>"])


def test_every_table_is_plain_utf8(target, record, pyprof):
    def has_the_names(*arguments):
        text = text_of(pyprof(*arguments, encoding=None)).replace("\\\\", "\\")
        return all(name in text for name in [*ALPHABETS, ESCAPED])

    recording = record(target, seconds=0.3)
    assert recording.summary.replace("\n", "").isprintable()
    assert has_the_names("report", recording.path, "--type", "wall", "--rows", 0)
    assert has_the_names("dump", "--pid", target.pid)
    assert has_the_names("dump", "--pid", target.pid, "--json")
    top = "top", "--pid", target.pid, "-d", "100ms", "--type", "wall"
    wait_until(lambda: has_the_names(*top), "top has sampled every thread")

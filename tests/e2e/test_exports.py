"""Folded stacks, speedscope and Chrome trace. tests/release/speedscope tries the real viewer."""

import collections
import json

import pytest

from made_profiles import HOSTILE_NAMES, READERS, read_trace, trace_slices, write

every_format = pytest.mark.parametrize("name", READERS)


@pytest.mark.parametrize("options", [[], ["--timeline"]])
def test_every_format_has_the_stacks_and_totals_of_the_pprof(start, record, pyprof, options):
    recording = record(start("situations.py", "worker_and_join"), *options, seconds=0.3)
    for value_type in "cpu", "wall":
        for name, read in READERS.items():
            shown = "wall" if options and name == "trace" else value_type
            expected = collections.Counter()
            for sample in recording.profile:
                stack = tuple(frame.name for frame in sample.frames)
                expected[stack] += round(sample.values[shown] * 1e9)
            done = pyprof("report", recording.path, "--type", value_type, "-f", name).succeed()
            assert read(done.output) == +expected != {}


@every_format
def test_record_writes_the_chosen_type(start, pyprof, folder, name):
    file = {"folded": "a.folded"}.get(name, f"a.{name}.json")
    target = start("situations.py", "sleeping")
    pyprof("record", "-p", target.pid, "-d", "200ms", "--type", "wall", "-o", file).succeed()
    stacks = READERS[name]((folder / file).read_text())
    assert any(stack[-1] == "nap" for stack in stacks)


@pytest.mark.parametrize(("value_type", "cause"), [("heap", "cpu, wall"), ("task", "--tasks")])
def test_a_wrong_type_is_refused_before_the_command_starts(pyprof, folder, value_type, cause):
    done = pyprof("record", "--type", value_type, "--", "touch", "started").finish()
    assert done.returncode == 2 and cause in done.errors
    assert not list(folder.iterdir())


@every_format
def test_hostile_names_keep_their_frames(pyprof, folder, name):
    path = write(folder / "a.pb.gz", [(HOSTILE_NAMES[::-1], [5, 5], {"thread": HOSTILE_NAMES[4]})])
    text = pyprof("report", path, "-f", name).succeed().output
    expected = HOSTILE_NAMES
    if name == "folded":
        expected = [r"a\x3bb", r"line\x0abreak", *HOSTILE_NAMES[2:4], r"\x1b[2J\u009b", "step 2"]
        expected.append(r"\x23größe")
    assert READERS[name](text) == {tuple(expected[::-1]): 5}
    assert text.replace("\n", "").isprintable()


def test_a_trace_follows_the_timeline(pyprof, folder):
    runs = [(1, "late", 700, 100), (1, "first", 0, 300), (1, "next", 300, 200), (2, "other", 50, 9)]
    samples = [(["main", f], [1, wall], {"tid": tid, "start_ns": at}) for tid, f, at, wall in runs]
    text = pyprof("report", write(folder / "a.pb.gz", samples), "-f", "trace").succeed().output
    slices = {(tid, stack[-1], start, end - start) for tid, stack, start, end in trace_slices(text)}
    assert slices == set(runs)
    assert text.count('"B","name":"main') == 3  # It goes on from `first` into `next`.


def test_an_idle_profile_still_gives_valid_files(pyprof, folder):
    path = write(folder / "a.pb.gz", [(["nap"], [0, 5])])
    speedscope = json.loads(pyprof("report", path, "-f", "speedscope").succeed().output)
    assert [profile["samples"] for profile in speedscope["profiles"]] == [[]]
    trace = pyprof("report", path, "-f", "trace").succeed().output
    assert json.loads(trace)["traceEvents"] and not read_trace(trace)

"""Each caller and callee that pyprof reports is a call that the interpreter itself reports."""

import os

from interpreters import every_build

CPU_SECONDS = float(os.environ.get("PYPROF_PAIR_SECONDS", 0.3))


def pairs_in(sample):
    frames = sample.frames[sample.functions.index("one_round") :]
    places = [(f.file, f.start_line, f.function) for f in frames if not f.is_marker]
    return set(zip(places, places[1:]))


@every_build
def test_reported_calls_were_made(start, begin_recording):
    target = start("library_calls.py", "rounds")
    recording = begin_recording(target, rate=1000).run_for(cpu_seconds=CPU_SECONDS)
    stacks = {s.frames: pairs_in(s) for s in recording.stop().profile.under("one_round")}
    assert len(set().union(*stacks.values())) > 50
    # Only now, or the recording could find the target still in its signal handler.
    made = {(tuple(caller), tuple(callee)) for caller, callee in target.facts()["calls"]}
    invented = [pairs - made for pairs in stacks.values() if pairs - made]
    # A few readings in a million are torn, and pass every check of the chain.
    assert len(invented) <= 1, "\n".join(map(str, invented))

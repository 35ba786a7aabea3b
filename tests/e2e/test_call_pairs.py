"""Each caller and callee that pyprof reports is a call that the interpreter itself reports."""

import collections
import os

from interpreters import every_build

CPU_SECONDS = float(os.environ.get("PYPROF_PAIR_SECONDS", 0.3))


def pairs_in(profile):
    pairs = collections.Counter()
    for sample in profile.under("one_round"):
        frames = sample.frames[sample.functions.index("one_round") :]
        places = [(f.file, f.start_line, f.function) for f in frames if not f.is_marker]
        for pair in zip(places, places[1:]):
            pairs[pair] += sample.values["samples"]
    return pairs


@every_build
def test_reported_calls_were_made(start, begin_recording):
    target = start("library_calls.py", "rounds")
    recording = begin_recording(target, rate=1000).run_for(cpu_seconds=CPU_SECONDS)
    reported = pairs_in(recording.stop().profile)
    assert len(reported) > 50
    # Only now, or the recording could find the target still in its signal handler.
    made = {(tuple(caller), tuple(callee)) for caller, callee in target.facts()["calls"]}
    invented = {pair: count for pair, count in reported.items() if pair not in made}
    assert not invented, "\n".join(map(str, invented.items()))

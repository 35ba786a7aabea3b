"""pprof files with known contents, and readers of the formats that `report` exports."""

import collections
import gzip
import json

from pprof import ProfileMessage

SECOND = 10**9
HOSTILE_NAMES = [
    "a;b",
    "line\nbreak",
    "\"quo'ted\\",
    "</script>",
    "\x1b[2J\x9b",
    "step 2",
    "#größe",
]


def message(samples, types=("cpu/nanoseconds", "wall/nanoseconds"), seconds=10, first_line=1):
    """A sample is (frames, values) or (frames, values, labels), with the outermost frame first.
    A frame is a name, (name, line), or a list of those that were inlined into the first."""
    profile = ProfileMessage(duration_nanos=seconds * SECOND)
    strings, functions, locations = {"": 0}, {}, {}

    def index(text):
        return strings.setdefault(text, len(strings))

    def function_id(name):
        if name not in functions:
            functions[name] = 1000 - 7 * len(functions)  # Neither dense nor in order.
            file = "" if name.startswith("[") else "app.py"
            profile.function.add(
                id=functions[name], name=index(name), filename=index(file), start_line=first_line
            )
        return functions[name]

    def location_id(frame):
        if repr(frame) not in locations:
            location = profile.location.add(id=2**40 + len(locations))
            locations[repr(frame)] = location.id
            for part in reversed(frame if isinstance(frame, list) else [frame]):
                name, line = part if isinstance(part, tuple) else (part, 1)
                location.line.add(function_id=function_id(name), line=line)
        return locations[repr(frame)]

    for value_type in types:
        name, unit = value_type.split("/")
        profile.sample_type.add(type=index(name), unit=index(unit))
    profile.default_sample_type = profile.sample_type[0].type
    for frames, values, *labels in samples:
        sample = profile.sample.add(location_id=map(location_id, frames[::-1]), value=values)
        for key, value in dict(*labels).items():
            if isinstance(value, str):
                sample.label.add(key=index(key), str=index(value))
            else:
                sample.label.add(key=index(key), num=value, num_unit=index(key))
    profile.string_table.extend(text.encode() for text in strings)
    return profile


def write(path, samples, **options):
    path.write_bytes(gzip.compress(message(samples, **options).SerializeToString()))
    return path


# Each reader gives the value of each stack of names.


def read_folded(text):
    stacks = collections.Counter()
    for line in text.split("\n")[:-1]:
        frames, count = line.rsplit(" ", 1)
        stacks[tuple(frame.split(" (")[0] for frame in frames.split(";"))] += int(count)
    return stacks


def read_speedscope(text):
    document, stacks = json.loads(text), collections.Counter()
    names = [frame["name"] for frame in document["shared"]["frames"]]
    for profile in document["profiles"]:
        assert sum(profile["weights"]) == profile["endValue"] - profile["startValue"]
        for sample, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[frame] for frame in sample)] += weight
    return stacks


def trace_slices(text):
    """(tid, stack, start, end) for each stretch in which a stack stands, in nanoseconds."""
    stacks, times = collections.defaultdict(list), {}
    for event in json.loads(text)["traceEvents"]:
        if event["ph"] == "M":
            continue
        tid, now, name = event["tid"], round(event["ts"] * 1000), event["name"].split(" (")[0]
        assert now >= times.get(tid, 0)
        if stacks[tid] and now > times[tid]:
            yield tid, tuple(stacks[tid]), times[tid], now
        times[tid] = now
        if event["ph"] == "B":
            stacks[tid].append(name)
        else:
            assert stacks[tid].pop() == name
    assert not any(stacks.values())


def read_trace(text):
    stacks = collections.Counter()
    for _, stack, start, end in trace_slices(text):
        stacks[stack] += end - start
    return stacks


READERS = {"folded": read_folded, "speedscope": read_speedscope, "trace": read_trace}

"""Profiles whose right picture is known, for the tests of the page and of the SVG."""

import gzip

from pprof import ProfileMessage

CLOCKS = [("cpu", "nanoseconds"), ("wall", "nanoseconds")]
SECOND = 10**9
HOSTILE_NAMES = [
    "</script><script>document.title='taken'</script>",
    "<img src=x onerror=\"document.title='taken'\">",
    "]]>&amp;<!--",
    "__proto__",
    "@DATA@ ${1} `;",
    "Größе 関数 🐍",
]
# What cannot be shown as it is, and how it reads.
INVISIBLE_NAMES = {"a\nb\x1b[31m": "a\\x0ab\\x1b[31m", "a\u202eb": "a\\u202eb"}


def write(path, samples, types=CLOCKS, seconds=10):
    """Each sample is its frames, outermost first; its values; and its labels. A frame is a name, or
    (name, file, line) and perhaps the function's first line. Times are in seconds."""
    strings, functions, locations = {"": 0}, {}, {}
    profile = ProfileMessage(duration_nanos=seconds * SECOND)

    def index(text):
        return strings.setdefault(text, len(strings))

    def location(name, file="", line=0, start_line=0):
        if (name, file) not in functions:
            number = functions[name, file] = len(functions) + 1
            profile.function.add(
                id=number, name=index(name), filename=index(file), start_line=start_line
            )
        if (name, file, line) not in locations:
            number = locations[name, file, line] = len(locations) + 1
            added = profile.location.add(id=number)
            added.line.add(function_id=functions[name, file], line=line)
            if file.endswith(".so"):
                added.mapping_id, added.address = 1, number
        return locations[name, file, line]

    profile.mapping.add(id=1, memory_limit=4096)
    for name, unit in types:
        profile.sample_type.add(type=index(name), unit=index(unit))
    profile.default_sample_type = index(types[0][0])
    scales = [SECOND if unit == "nanoseconds" else 1 for _, unit in types]
    for frames, values, labels in samples:
        ids = [location(frame) if isinstance(frame, str) else location(*frame) for frame in frames]
        values = [round(value * scale) for value, scale in zip(values, scales)]
        sample = profile.sample.add(location_id=ids[::-1], value=values)
        for key, value in labels.items():
            if isinstance(value, str):
                sample.label.add(key=index(key), str=index(value))
            else:
                sample.label.add(key=index(key), num=value, num_unit=index(key))
    profile.string_table.extend(text.encode() for text in strings)
    path.write_bytes(gzip.compress(profile.SerializeToString()))
    return path


def _thread(pid, name, state, start):
    return {"pid": pid, "tid": pid, "thread": name, "state": state, "start_ns": start * SECOND}


def _own(name, line):
    return name, "/srv/app.py", line


LOADS = "loads", "/usr/lib/python3.12/json/__init__.py", 346
RENDER = "render", "/srv/venv/lib/python3.12/site-packages/jinja2/environment.py", 1299
DEFLATE = "deflate", "/usr/lib/libz.so", 0
RECURSION = [_own("main", 5), _own("walk", 11), _own("walk", 11), _own("walk", 12)]
# 10 s of CPU time and 20 s of wall time.
SHOP = [
    (RECURSION, [4, 4], _thread(7, "web", "running", 0)),
    ([_own("main", 5), _own("walk", 13), LOADS], [2, 2], _thread(7, "web", "running", 4)),
    ([_own("main", 6), LOADS, "[gc gen 2]"], [1, 1], _thread(7, "web", "running", 6)),
    ([_own("main", 7), _own("nap", 20)], [0, 3], _thread(7, "web", "blocked", 7)),
    ([_own("work", 30), RENDER, "[gil wait]"], [0, 6], _thread(8, "jobs", "gil", 0)),
    ([_own("work", 30), RENDER, DEFLATE], [3, 3], _thread(8, "jobs", "running", 6)),
    (["[unreadable]"], [0, 1], _thread(8, "jobs", "unknown", 9)),
]


def _version(times, line):
    return [(["main", (name, "a.py", line + 2, line)], [s, s], {}) for name, s in times.items()]


# BEFORE lasts twice as long, so that `steady` has not changed. An edit has moved every function.
BEFORE = _version({"steady": 4, "slower": 2, "removed": 4}, line=10)
AFTER = _version({"steady": 2, "slower": 4, "added": 1}, line=20)


def comparison(folder):
    """The arguments of `report`."""
    before = write(folder / "before.pb.gz", BEFORE, seconds=20)
    return write(folder / "after.pb.gz", AFTER), "--base", before

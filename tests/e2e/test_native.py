"""--native: C frames among Python's, in call order and by their own names."""

import json
import re
import subprocess
import time
from subprocess import PIPE

import pytest

import interpreters
import native_library
from harness import Target, wait_until

VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"]
every_version = pytest.mark.parametrize(
    "python", [*VERSIONS, "3.11-debian", "3.11-conda"], indirect=True
)
PLUMBING = re.compile(r"_*(PyEval_|PyObject_\w*Call|\w*[Vv]ectorcall|pymain|libc_start|start$)")
WORK = ["work", "shapes::Grid<long>::fill", "hidden_spin"]


@pytest.fixture
def dump(pyprof):
    """The main thread's functions, outermost first."""

    def dump(target):
        output = pyprof("dump", "--native", "--json", "--pid", target.pid).succeed().output
        frames = json.loads(output)["processes"][0]["threads"][0]["frames"]
        return [frame["function"].rpartition(".")[2] for frame in reversed(frames)]

    return dump


@pytest.fixture
def record_until(record):
    """A sample is Python's alone while its thread queues for a core, as on a loaded machine."""

    def record_until(target, *functions, **options):
        def attempt():
            profile = record(target, "--native", seconds=0.15, **options).profile
            return profile if profile.under(*functions).cpu > 0.7 * profile.cpu > 0 else None

        return wait_until(attempt, f"most CPU time is under {functions}")

    return record_until


def in_order(functions, *expected):
    remaining = iter(functions)
    return all(any(re.fullmatch(name, found) for found in remaining) for name in expected)


@every_version
def test_a_sleeper_has_its_frames_in_call_order(start, dump):
    functions = dump(start("natives.py", "sorting"))
    callers = ["<module>", "run", "sorting", "first", "second", "third"]
    assert functions[: len(callers)] == callers
    assert in_order(functions, "third", r"\w*sort\w*", "key", "last", "park", r".*(sleep|select).*")
    assert functions[functions.index("key") :][:3] == ["key", "last", "park"]
    assert not any(map(PLUMBING.match, functions)), functions


@every_version
def test_a_running_thread_has_its_frames_in_call_order(start, record_until, library):
    target = start("natives.py", "calling_back", 0, env=library)
    profile = record_until(target, "outer", "call_back", "inner", *WORK)
    for sample in profile.under("hidden_spin"):
        assert sample.functions[:4] == ["<module>", "run", "calling_back", "outer"]
        assert in_order(sample.functions, "outer", "call_back", "inner", "work")
        assert sample.functions[-3:] == WORK
    assert not [frame for frame in profile.frames if PLUMBING.match(frame.name)]


def test_dump_stops_a_running_thread(start, dump, library):
    target = start("natives.py", "working", env=library)
    wait_until(lambda: dump(target)[-3:] == WORK, "a dump has the native frames")


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer", "-O0"])
def test_a_sleeper_is_unwound_without_its_registers(start, dump, folder, flag):
    flags = [flag, "-fno-omit-frame-pointer"] if flag == "-O0" else [flag]
    target = start(
        "natives.py", "calling_back", 1, env=native_library.build(folder / "a.so", *flags)
    )
    assert in_order(dump(target), "outer", "call_back", "inner", "ffi_call", "nap", ".*pause")


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("json", r"_json.*|encoder_\w+"),
        ("zlib", "deflate"),
        ("hashlib", r".*(SHA256|sha256).*"),
        ("re", r".*search"),
        ("numpy", r"_multiarray_umath.*|.*quicksort.*"),
    ],
)
def test_real_libraries(start, record, python, name, function):
    if subprocess.run([python, "-c", f"import {name}"], capture_output=True).returncode:
        interpreters.missing(name)
    target = start("natives.py", f"use_{name}")

    def is_mostly_native():
        profile = record(target, "--native", seconds=0.2).profile
        assert not profile.under("[truncated]")
        inside = [s for s in profile if in_order([f.name for f in s.frames], "forever", function)]
        return sum(sample.values["cpu"] for sample in inside) > 0.7 * profile.cpu > 0

    wait_until(is_mostly_native, f"most CPU time is in {function}")


def test_a_thread_without_python(start, record_until, library):
    profile = record_until(start("natives.py", "with_worker", env=library), *WORK)
    for sample in profile.under("hidden_spin"):
        assert sample.functions == ["[no python]", "worker_main", *WORK]


def test_through_a_signal_handler(start, record_until, library):
    target = start("natives.py", "in_handler", env=library)
    record_until(target, "in_handler", "work_in_handler", "on_signal", *WORK)


def test_a_library_that_is_loaded_meanwhile(start, begin_recording, library):
    def attempt():
        target = start("natives.py", "loading_late", env=library, stdin=PIPE)
        recording = begin_recording(target, "--native")
        time.sleep(0.05)
        print(file=target.stdin, flush=True)
        assert target.read_line() == "loaded\n"
        time.sleep(0.2)
        profile = recording.stop().profile
        target.kill()
        return profile.under("loading_late", *WORK)

    wait_until(attempt, "the new library's frames are named")


def symbol_address(path, name):
    listing = subprocess.check_output(["nm", "--demangle", path], text=True)
    return int(re.search(rf"^(\w+) . {name}\b", listing, re.MULTILINE)[1], 16)


def build_id(path):
    return re.search(r"Build ID: (\w+)", subprocess.getoutput(f"readelf -n '{path}'"))[1]


def test_a_nameless_frame_has_its_library_and_offset(start, record_until, folder):
    path = folder / "libstripped.so"
    environment = native_library.build(path)
    nameless = f"libstripped.so+{symbol_address(path, 'hidden_spin'):#x}"
    subprocess.run(["strip", path], check=True)
    target = start("natives.py", "working", env=environment)
    profile = record_until(target, "work", WORK[1], nameless.rpartition(".")[2])
    assert nameless in {frame.name for frame in profile.frames}
    assert {str(path), build_id(path)} <= set(profile.strings)


def test_without_call_frame_information_the_python_stack_stays(start, record_until, folder):
    flags = ["-fno-asynchronous-unwind-tables", "-fno-exceptions"]
    target = start(
        "natives.py", "calling_back", 0, env=native_library.build(folder / "a.so", *flags)
    )
    profile = record_until(target, "outer", "inner", "hidden_spin")
    for sample in profile.under("hidden_spin"):
        python = [frame.function for frame in sample.frames if frame.line]
        assert python == ["<module>", "run", "calling_back", "outer", "inner"]
        assert in_order(sample.functions, "inner", r"\[truncated\]", "hidden_spin")


@pytest.mark.parametrize("python", ["3.11-musl"], indirect=True)
def test_musl_keeps_its_python_stack(start, dump):
    functions = dump(start("natives.py", "sorting"))
    assert in_order(
        functions, "<module>", "run", "sorting", "first", "third", "key", "last", "park"
    )


@pytest.mark.root
def test_a_container_with_its_own_library_and_debug_file(spawn, program, record_until, folder):
    """The library and its debug file exist only in the target's mount namespace."""
    built, inside = folder / "built.so", folder / "inside"
    native_library.build(built)
    identifier = build_id(built)
    debug = f"/usr/lib/debug/.build-id/{identifier[:2]}/{identifier[2:]}.debug"
    inside.mkdir()
    script = f"""
        mount -t tmpfs none {inside} && strip -o {inside}/lib.so {built} &&
        mkdir -p {inside}/layer/debug {inside}/work &&
        mount -t overlay -o lowerdir=/usr/lib,upperdir={inside}/layer,workdir={inside}/work \\
            none /usr/lib &&
        install -D {built} {debug} && exec "$@"
    """
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *program("natives.py", "working")]
    if subprocess.run([*command[:6], "true"], capture_output=True).returncode:
        pytest.skip("mounts are not permitted here")
    target = spawn(command, Target, env={"NATIVE_LIBRARY": f"{inside}/lib.so"}).wait_until_ready()
    record_until(target, *WORK)

"""`pyprof dump`: stacks, states, source lines and variables."""

import linecache
import os
import re
import shutil
import signal
import struct
from subprocess import PIPE

import pytest

import kernel
from conditions import as_user
from dumps import functions, processes, threads, wait_until_parked
from harness import Target, wait_until
from interpreters import every_build, on


@pytest.fixture
def dump(pyprof):
    return lambda target, *arguments, **options: pyprof(
        "dump", "--pid", target.pid, *arguments, **options
    )


@pytest.fixture
def parked(start):
    def parked(*arguments, **options):
        target = start(*arguments, **options)
        wait_until_parked(target.pid)
        return target

    return parked


def places(thread):
    return [[frame["function"], frame["file"], frame["line"]] for frame in thread["frames"][::-1]]


@every_build
def test_stacks_and_lines_equal_those_of_traceback(parked, dump):
    target = parked("stacks.py", "places")
    dumped, facts = threads(dump(target, "--json")), target.facts()
    assert list(dumped)[0] == "MainThread" and dumped.pop("MainThread")["tid"] == target.pid
    assert dumped.keys() == facts.keys()
    for name, thread in dumped.items():
        assert (thread["tid"], thread["state"]) == (facts[name]["tid"], "blocked")
        assert places(thread) == [frame[:3] for frame in facts[name]["frames"]], name
        for frame in thread["frames"]:
            assert (
                frame.get("source", "") == linecache.getline(frame["file"], frame["line"]).strip()
            )
            assert "locals" not in frame


@every_build
def test_names_in_any_alphabet(parked, dump):
    target = parked("stacks.py", "alphabets")
    dumped, text = threads(dump(target, "--json")), dump(target).succeed().output
    for name in "größe", "размер", "大小", "𠀀𠀁":
        assert places(dumped[name])[-1] == [name, f"/{name}.py", 1]
        assert f'"{name}"' in text and f"{name} (/{name}.py:1)" in text
    assert dumped["raw"]["frames"][0]["file"] == r"/raw\xff.py"


def variables(frame, argument=True):
    return {each["name"]: each["value"] for each in frame["locals"] if each["argument"] == argument}


@every_build
def test_locals(parked, dump):
    target = parked("dumped.py", "variables")
    dumped = threads(dump(target, "--json", "--locals"))
    for name, expected in target.facts().items():
        assert variables(dumped[name]["frames"][0]) == expected, name

    inner, outer = dumped["closure"]["frames"][:2]
    assert variables(inner, argument=False) == {"own": "'s'", "outer": "[1]", "shared": "'s'"}
    assert variables(outer) == {
        "shared": "'s'",
        "plain": "'p'",
        "rest": "(1,)",
        "option": "'o'",
        "more": "{'key': 2}",
    }
    assert variables(outer, argument=False).keys() == {"outer", "inner"}
    shadowed = [each for each in dumped["shadow"]["frames"][0]["locals"] if each["name"] == "x"]
    assert [each["value"] for each in shadowed] == ["5"]
    generator = dumped["generator"]["frames"][0]
    assert (variables(generator), variables(generator, False)) == ({"step": "21"}, {"count": "42"})

    cut = variables(dumped["cut"]["frames"][0])
    assert len(cut.pop("wide")) < 400
    assert {name: re.sub("0x[0-9a-f]+", "ADDRESS", value) for name, value in cut.items()} == {
        "text": f"'{'x' * 80}'...",
        "data": f"b'{'y' * 80}'...",
        "many": "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ...99990 more]",
        "deep": "[[[[...1 more]]]]",
        "worn": "{...1 more}",
        "ordered": "collections.OrderedDict({'b': 2, 'c': 3, 'a': 1})",
        "recent": "Recent({999: None, 0: None, 1: None, 2: None, 3: None, 4: None, 5: None, "
        "6: None, 7: None, 8: None, ...990 more})",
        "huge": "<int at ADDRESS>",
        "other": "<Holder at ADDRESS>",
        "colour": "Colour(7)",
        "point": "Point((1, 2))",
        "impostor": "<float at ADDRESS>",
    }


def test_variables_appear_in_text_only_when_asked_for(parked, dump):
    target = parked("dumped.py", "variables")
    assert "größe" not in dump(target).succeed().output
    text = dump(target, "--locals").succeed().output
    assert re.search(r"arg +b = 'größe'\n", text) and re.search(r"local +count = 42\n", text)


def test_text_lists_every_thread_and_each_stack_once(parked, dump):
    target = parked("stacks.py", "places")
    text = dump(target).succeed().output
    assert re.match(rf"Process {target.pid}: Python 3\.\d+\.\d+, 9 threads\n", text)
    for name, thread in target.facts().items():
        assert f'Thread {thread["tid"]} "{name}": blocked\n' in text
    assert re.search(r"in_finally \(.*stacks.py:\d+\)\n +never.acquire\(\)\n", text)
    assert text.count("    recurse (") == 3 and "the same frame 798 more times" in text


def test_threads_in_one_place_share_a_stack(spawn, python, dump):
    code = """if True:
        import threading, time
        def rest(): time.sleep(3600)
        for n in range(5): threading.Thread(target=rest, name=f"w{n}").start()
        print("ready", flush=True)"""
    target = spawn([python, "-c", code], Target).wait_until_ready()
    wait_until_parked(target.pid)
    text = dump(target).succeed().output
    assert re.findall(r'"(w\d)"', text) == [f"w{n}" for n in range(5)]
    assert text.count("rest (") == 1 and "These 5 threads" in text


@on("3.8", "3.11-debian", "3.14t")
def test_each_of_many_threads_has_its_name_and_id(parked, dump):
    target = parked("dumped.py", "crowd")
    dumped = threads(dump(target, "--json"))
    assert {name: thread["tid"] for name, thread in dumped.items()} == target.facts()


def test_names_cannot_drive_the_terminal(parked, dump):
    target = parked("stacks.py", "hostile_name")
    assert r"evil\x1b]0;title\x07\x0aname (/\x1b[2Jfile.py:1)" in dump(target).succeed().output
    main = threads(dump(target, "--json"))["MainThread"]
    assert main["frames"][0]["function"] == "evil\x1b]0;title\x07\nname"


def test_a_programs_name_cannot_drive_the_terminal_through_an_error(spawn, dump, folder):
    program = shutil.copy("/bin/sh", folder / "nap\x1b[2J")
    target = spawn([program, "-c", "echo ready; read line"], Target, stdin=PIPE).wait_until_ready()
    run = dump(target).finish()
    assert run.returncode == 1 and r"nap\x1b[2J" in run.errors and "\x1b" not in run.errors


def test_a_hung_process_shows_who_holds_the_gil(spawn, program, dump):
    target = spawn(program("dumped.py", "hung"), Target)
    assert target.read_line() == "ready\n"

    def hung():
        dumped = threads(dump(target, "--json"))
        main = dumped["MainThread"]
        in_pause = main["frames"][0].get("source") == "pause()" and main["state"] == "blocked"
        return in_pause and dumped["waiter"]["state"] == "gil" and dumped

    dumped = wait_until(hung, "the dump shows the hang")
    assert dumped["MainThread"]["holds_gil"] and not dumped["waiter"]["holds_gil"]
    assert functions(dumped["waiter"])[:2] == ["[gil wait]", "wants_gil"]


@every_build
def test_a_running_process_and_a_stopped_one(start, dump):
    target = start("dumped.py", "spinner_and_sleeper")

    def is_seen_spinning():
        spinner = threads(dump(target, "--json", "--locals"))["spinner"]
        return functions(spinner)[:2] == ["burn", "spin"] and spinner["state"].startswith("runn")

    wait_until(is_seen_spinning, "the dump shows the spinner at work")
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: kernel.states(target.pid) == {"T"}, "the target has stopped")
    (process,) = processes(dump(target, "--json"))
    (spinner,) = [thread for thread in process["threads"] if thread["name"] == "spinner"]
    assert process["stopped"] and "spin" in functions(spinner) and spinner["state"] == "blocked"
    assert kernel.states(target.pid) == {"T"}


def test_descendants_are_included_unless_left_out(start, dump):
    target = start("dumped.py", "family")
    parent, child = sorted(processes(dump(target, "--json")), key=lambda p: p["pid"] != target.pid)
    assert child["parent"] == parent["pid"] == target.pid
    assert "in_child" in functions(child["threads"][0])
    assert [p["pid"] for p in processes(dump(target, "--json", "--no-subprocesses"))] == [
        target.pid
    ]


def test_record_counts_the_descendants(start, record):
    target = start("dumped.py", "family")
    assert "2 processes" in record(target, seconds=0.1).summary
    alone = record(target, "--no-subprocesses", "--timeline", seconds=0.1).profile
    assert alone.label_values("pid") == {target.pid} and alone.label_values("start_ns")


def test_a_launched_command_is_dumped_and_awaited(pyprof, python):
    code = "import sys\ndef listen(): sys.stdin.read()\nlisten()\nsys.exit(7)"
    run = pyprof("dump", "--after", "1h", "--", python, "-c", code, stdin=PIPE)
    ended = run.finish("")
    assert ended.returncode == 7 and "--after" in ended.errors

    code = f"import signal\nsignal.signal(15, signal.SIG_IGN)\nprint(flush=True)\n{code}"
    run = pyprof("dump", "--after", "1h", "--", python, "-c", code, stdin=PIPE)
    run.read_line()
    run.terminate()
    assert run.read_line().startswith("Process ")
    assert run.finish("").returncode == 7


def test_a_failed_write_is_a_failure(parked, dump):
    with open("/dev/full", "w") as full:
        run = dump(parked("situations.py", "sleeping"), stdout=full).finish()
    assert run.returncode == 1 and "No space" in run.errors


@pytest.fixture
def sources(spawn, program, dump):
    """What a dump shows of line 2 of each of these files."""

    def sources(*files, prefix=()):
        target = spawn([*prefix, *program("dumped.py", "named_files")], Target, stdin=PIPE)
        with target.stdin:
            target.stdin.write("\n".join(map(str, files)))
        wait_until_parked(target.wait_until_ready().pid)
        dumped = threads(dump(target, "--json"))
        return [dumped[str(file)]["frames"][0].get("source") for file in files]

    return sources


def test_source_files_as_they_are_saved(sources, folder):
    contents = {
        "unix.py": b"one\n\t two \n",
        "windows.py": b"\xef\xbb\xbfone\r\n two\r\nthree\r\n",
        "mac.py": b"one\rtwo",
        "latin.py": b"one\ntw\xf6\n",
        "long.py": b"one\n" + "xé".encode() * 10**5,
        "short.py": b"one\n",
        "vast.py": b"one\ntwo\n" + b"\n" * 2**24,
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    (folder / "link").symlink_to(folder)
    shown = sources(*contents, f"link/../{folder.name}/./unix.py")
    assert shown == ["two", "two", "two", r"tw\xf6", "xé" * 66 + "x...", None, None, "two"]


def test_a_file_that_changed_after_the_start_is_marked(spawn, python, dump, folder):
    file = folder / "app.py"
    file.write_text("import time\nprint('ready', flush=True)\ntime.sleep(3600)\n")
    target = spawn([python, file], Target).wait_until_ready()
    assert "source_changed" not in threads(dump(target, "--json"))["MainThread"]["frames"][0]

    def is_marked_after_an_edit():
        file.write_text("\n\nnew_line()\n")
        return "new_line()  [file changed" in dump(target).succeed().output

    wait_until(is_marked_after_an_edit, "the kernel's coarse clocks tell the edit from the start")
    assert threads(dump(target, "--json"))["MainThread"]["frames"][0]["source_changed"]


def test_only_regular_files_are_source(sources, folder):
    os.mkfifo(folder / "fifo.py")
    (folder / "loop.py").symlink_to("loop.py")
    files = [
        "fifo.py",
        "loop.py",
        "/dev/zero",
        "/proc/self/status",
        "/proc/cpuinfo",
        folder,
        "no.py",
    ]
    assert sources(*files) == [None] * len(files)


def deny_by_acl(path, uid):
    owner, named_user, group, mask, others, no_id = 1, 2, 4, 16, 32, 2**32 - 1
    entries = [(owner, 6, no_id), (named_user, 0, uid), (group, 4, no_id), (mask, 4, no_id)]
    packed = [struct.pack("<HHI", *entry) for entry in [*entries, (others, 4, no_id)]]
    os.setxattr(path, "system.posix_acl_access", struct.pack("<I", 2) + b"".join(packed))


@pytest.mark.root
def test_source_takes_the_targets_rights(sources, folder, unprivileged):
    (folder / "closed").mkdir(0o700)
    files = {
        "public.py": (0o644, 0, 0),
        "own.py": (0o600, 65534, 0),
        "group.py": (0o640, 0, 65534),
        "secret.py": (0o600, 0, 0),
        "not_for_group.py": (0o604, 0, 65534),
        "closed/public.py": (0o644, 0, 0),
        "listed.py": (0o644, 0, 0),
    }
    for name, (mode, uid, gid) in files.items():
        (folder / name).write_text("one\ntwo\n")
        (folder / name).chmod(mode)
        os.chown(folder / name, uid, gid)
    deny_by_acl(folder / "listed.py", 65534)
    (folder / "link.py").symlink_to("secret.py")
    assert sources(*files, "link.py", prefix=unprivileged) == ["two"] * 3 + [None] * 5
    assert sources(*files) == ["two"] * 7
    as_pretended_root = [*unprivileged, "unshare", "--map-root-user"]
    assert sources("public.py", "secret.py", prefix=as_pretended_root) == ["two", None]


@pytest.mark.root
def test_a_descendant_that_cannot_be_read_is_mentioned(spawn, program, dump, unprivileged):
    command = " ".join(map(str, program("situations.py", "sleeping")))
    script = f"{' '.join(as_user(65533))} {command} & {' '.join(unprivileged)} {command} & wait"
    target = spawn(["sh", "-c", script], Target)
    assert (target.stdout.readline() + target.stdout.readline()).count("ready") == 2
    run = dump(target, "--json", prefix=unprivileged)
    assert len(processes(run)) == 1 and "not every process" in run.errors

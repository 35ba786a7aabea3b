"""The Tab key, in real shells."""

import os

import pytest
from release_files import run

from harness import ROOT
from test_top import Terminal

SHELLS = {
    "bash": (["bash", "--norc"], "source share/bash-completion/completions/pyprof"),
    "zsh": (
        ["zsh", "-f"],
        "fpath+=($PWD/share/zsh/site-functions); autoload compinit; compinit -u -D",
    ),
    "fish": (["fish", "--no-config"], "source share/fish/vendor_completions.d/pyprof.fish"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(shell, spawn, folder, start):
    run("make", "-C", ROOT, "install", f"PREFIX={folder}")
    (folder / "earlier.pb.gz").touch()
    # An id that no other Python's begins with, even in part. This PID namespace is the tests' own.
    pid = 7100 + 1000 * list(SHELLS).index(shell)
    with open("/proc/sys/kernel/ns_last_pid", "w") as file:
        file.write(str(pid - 1))
    pid = start("dumped.py", "spinner_and_sleeper").pid
    command, setup = SHELLS[shell]
    environment = ["env", f"HOME={folder}", f"PATH={folder}/bin:{os.environ['PATH']}"]
    terminal = Terminal(spawn, folder, [*environment, *command])
    terminal.press(f"{setup}; echo rea''dy", "Enter")
    terminal.shows("ready")
    for typed, completed in [
        ("rec", "record"),
        ("record --dur", "record --duration"),
        ("record --format spe", "record --format speedscope"),
        ("top --type=wa", "top --type=wall"),
        ("report earl", "report earlier.pb.gz"),
        ("report --base=earl", "report --base=earlier.pb.gz"),
        ("record -- sha256s", "record -- sha256sum"),
        (f"dump -p {pid // 100}", f"dump -p {pid}"),
    ]:
        terminal.press(f"pyprof {typed}", "Tab")
        terminal.shows(f"pyprof {completed}")
        terminal.press("C-u")

"""The check that includes point one way, on a small tree that breaks each of its rules."""

import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "scripts/check-includes"
SOUND = {
    "src/base/text.h": "#include <sys/types.h>",
    "src/proc/maps.h": '#include "base/text.h"',
    "src/view/html/page.h": '#include "base/text.h"',
    "cmd/command.h": '#include "proc/maps.h"',
}


def check(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return subprocess.run([CHECK, *files], cwd=folder, capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, SOUND).returncode == 0


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("src/view/html/page.c", '#include "proc/maps.h"', "view must not include from proc/"),
        ("src/view/html/page.c", "#include <proc/maps.h>", "view must not include from proc/"),
        ("src/view/html/page.c", '#include "base/../proc/maps.h"', "from ../"),
        ("src/view/html/page.c", '#include "src/proc/maps.h"', "from src/"),
        ("src/base/text.c", '#include "cmd/command.h"', "from cmd/"),
        ("src/new/thing.c", "", "not among the layers"),
        ("src/proc/maps.h", '#include "proc/task.h"', "loop"),
    ],
)
def test_a_wrong_include_fails(tmp_path, file, line, complaint):
    run = check(tmp_path, {**SOUND, "src/proc/task.h": '#include "proc/maps.h"', file: line})
    assert run.returncode == 1
    assert complaint in run.stderr

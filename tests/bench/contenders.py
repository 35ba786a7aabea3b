"""The profilers to compare: how to run each, and how to read what it wrote."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple, Optional

from harness import PYPROF, ROOT
from pprof import Profile


class Job(NamedTuple):
    pid: int
    seconds: int
    rate: int
    clock: str  # "cpu" or "wall"
    output: Path
    will_be_read: bool


class Contender(NamedTuple):
    name: str
    program: Optional[str]
    arguments: Callable
    stacks: Optional[Callable]  # Gives (function names from the outermost, seconds) pairs.


def pyprof_arguments(job):
    return ["record", "-p", job.pid, "-d", job.seconds, "-r", job.rate, "-o", job.output]


def pyprof_stacks(job):
    return [(sample.functions, sample.values[job.clock]) for sample in Profile.read(job.output)]


def folded_stacks(path, name_pattern, unit):
    stacks = []
    for frames, count in re.findall(r"^([^#\n].*) (\d+)$", path.read_text(errors="replace"), re.M):
        names = [name.rpartition(".")[2] for name in re.findall(name_pattern, frames)]
        stacks.append((names, int(count) * unit))
    return stacks


def spy_arguments(job):
    sleepers = ["--idle"] if job.clock == "wall" else []
    return [*pyprof_arguments(job), "--format", "raw", *sleepers]


def spy_stacks(job):
    return folded_stacks(job.output, r"(?:^|;)([^; ]+) \(", 1 / job.rate)


def austin_arguments(job):
    arguments = ["--pid", job.pid, "--exposure", job.seconds, "--output", job.output]
    arguments += ["--interval", 1_000_000 // job.rate]
    if job.clock == "cpu":
        arguments.append("--sleepless")
    if not job.will_be_read:
        arguments.append("--binary")  # Its cheapest output.
    return arguments


def austin_stacks(job):
    return folded_stacks(job.output, r":([^:;]+):-?\d+(?=;|$)", 1e-6)


def build_bare_timer(folder):
    program, source = folder / "bare_timer", Path(__file__).with_name("bare_timer.c")
    subprocess.run(["cc", "-O2", "-I", ROOT / "src", "-o", program, source], check=True)
    return program


def contenders(folder):
    spy = shutil.which("py-spy")
    return [
        Contender("pyprof", shutil.which(PYPROF), pyprof_arguments, pyprof_stacks),
        Contender("py-spy", spy, spy_arguments, spy_stacks),
        Contender(
            "py-spy-nonblocking", spy, lambda j: [*spy_arguments(j), "--nonblocking"], spy_stacks
        ),
        Contender("austin", shutil.which("austin"), austin_arguments, austin_stacks),
        Contender(
            "pyprof-native", shutil.which(PYPROF), lambda j: [*pyprof_arguments(j), "-n"], None
        ),
        Contender("py-spy-native", spy, lambda j: [*spy_arguments(j), "-n"], None),
        Contender("bare-timer", build_bare_timer(folder), lambda job: [job.rate], None),
    ]

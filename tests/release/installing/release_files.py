"""What scripts/release has built, and ways to try it."""

import os
import subprocess

from harness import ROOT

DIST = ROOT / "build/dist"
VERSION = (ROOT / "VERSION").read_text().strip()

assert os.getppid() == 1, "run these tests through tests/release/packages, in its namespaces"


def released(pattern):
    (path,) = DIST.glob(pattern)
    return path


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_saw_the_spinner(profile):
    assert profile.where(thread="spinner").under("spin").cpu > 0
    assert profile.where(thread="sleeper").under("sleep").wall > 0

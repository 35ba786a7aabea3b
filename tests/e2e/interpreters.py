"""The interpreters that scripts/interpreters has found or installed."""

import functools
import os
import subprocess

import pytest

from harness import ROOT

# A test marked `every_build` runs on each of these. Others run on the first that is present.
BUILDS = ["3.11-debian", "3.11-shared", "3.11-conda", "3.11-musl"]

every_build = pytest.mark.parametrize("python", BUILDS, indirect=True)


@functools.lru_cache(maxsize=None)
def installed():
    listing = subprocess.check_output([ROOT / "scripts/interpreters", "--list"], text=True)
    return dict(line.split(" ", 1) for line in listing.splitlines())


def missing(what):
    """Something that scripts/test installs: a user may do without it, and CI may not."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")


def first_of(*names):
    for name in names:
        if name in installed():
            return installed()[name]
    missing(f"Python {' or '.join(names)}")

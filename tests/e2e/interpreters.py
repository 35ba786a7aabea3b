"""The interpreters that scripts/interpreters has found or installed."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

# A test marked `every_build` runs on each of these. Others run on the first that is present.
BUILDS = ["3.11-debian", "3.11-shared", "3.11-conda", "3.11-musl"]
BUILDS += ["3.8", "3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]


def on(*builds):
    return pytest.mark.parametrize("python", builds, indirect=True)


every_build = on(*BUILDS)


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


def unsupported(version):
    """One that pyprof refuses. Nothing installs these, so even CI may do without."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [
        *pyenv.glob(f"versions/{version}.*/bin/python"),
        *Path("/usr/bin").glob(f"python{version}"),
    ]
    return found[0] if found else pytest.skip(f"Python {version} is not installed")

"""Builds the libraries in programs/."""

import subprocess

from harness import PROGRAMS


def build(path, *flags):
    """Without frame pointers, unless the flags bring them back. Returns a target's environment."""
    command = ["g++", "-O2", "-shared", "-fPIC", "-fomit-frame-pointer", "-Wl,--build-id"]
    command += ["-fno-optimize-sibling-calls", *flags, "-o", path, PROGRAMS / "native_library.cc"]
    subprocess.run(command, check=True)
    path.chmod(0o755)
    return {"NATIVE_LIBRARY": str(path)}


def preloading(source, folder):
    """Returns the environment in which pyprof has that library's functions."""
    path = folder / "preloaded.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, PROGRAMS / source], check=True)
    return {"LD_PRELOAD": str(path), "ASAN_OPTIONS": "verify_asan_link_order=0"}

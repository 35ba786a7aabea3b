"""Fills the wheel from `make install-static`. CC and BUILD in the environment reach make."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StaticBinary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = tempfile.TemporaryDirectory()
        stage = Path(self.stage.name)
        make = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "install-static"]
        if subprocess.run([*make, f"DESTDIR={stage}", "PREFIX="], cwd=self.root).returncode:
            raise SystemExit(
                "pyprof did not build. It needs Debian with the packages that "
                "`scripts/install-packages build static` installs; elsewhere, install its wheel."
            )
        data = f"pyprof-{self.metadata.version}.data"
        build_data["force_include"][str(stage / "bin")] = f"{data}/scripts"
        build_data["force_include"][str(stage / "share")] = f"{data}/data/share"

        compiler = shlex.split(os.environ.get("CC", "cc"))
        machine = subprocess.check_output([*compiler, "-dumpmachine"], text=True).split("-")[0]
        systems = "manylinux_2_17", "manylinux2014", "musllinux_1_1"  # It needs no C library.
        build_data["tag"] = "py3-none-" + ".".join(f"{system}_{machine}" for system in systems)
        build_data["pure_python"] = False

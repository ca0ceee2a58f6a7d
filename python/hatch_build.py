"""Puts orchestrator and toolworker into the wheel.

`make dist` names built ones, in TOOLPOOL_PROGRAMS and TOOLPOOL_PLATFORM. Any other build compiles
them if it can. If it cannot, the wheel is the client alone, and holds the reason.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = ("orchestrator", "toolworker")
# The programs are static, so any libc will do. Go needs macOS 12.
TAGS = {
    "linux_amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux_arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin_amd64": "macosx_12_0_x86_64",
    "darwin_arm64": "macosx_12_0_arm64",
}


class CannotCompileError(Exception):
    """Says why, as the end of a sentence."""


class Programs(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = Path(tempfile.mkdtemp())
        if version == "editable":  # in a clone, `make build` makes them
            return
        target = os.environ.get("TOOLPOOL_PLATFORM") or _this_platform()
        try:
            folder = Path(os.environ.get("TOOLPOOL_PROGRAMS") or self._compile(target))
        except CannotCompileError as reason:
            self.app.display_warning(f"toolpool: building the client alone, since {reason}")
            note = self._scratch / "no_programs.txt"
            note.write_text(str(reason), encoding="utf-8")
            build_data["force_include"][str(note)] = f"toolpool/{note.name}"
            return
        build_data["shared_scripts"] = {str(folder / name): name for name in PROGRAMS}
        build_data.update(pure_python=False, tag=f"py3-none-{TAGS[target]}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)

    def _compile(self, target: str) -> Path:
        source = Path(self.root).parent
        if target not in TAGS:
            raise CannotCompileError(f"the programs run on Linux and macOS, and this is {target}")
        if not (source / "cmd" / PROGRAMS[0]).is_dir():
            raise CannotCompileError("it was built apart from the repository's Go source")
        if not shutil.which("go"):
            raise CannotCompileError("Go was not on PATH")
        system, _, machine = target.partition("_")
        command = ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", f"{self._scratch}/"]
        built = subprocess.run(
            [*command, *(f"./cmd/{name}" for name in PROGRAMS)],
            cwd=source,
            env={**os.environ, "CGO_ENABLED": "0", "GOOS": system, "GOARCH": machine},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if built.returncode:
            raise CannotCompileError(f"go build failed with: {built.stderr.strip()[-500:]}")
        return self._scratch


def _this_platform() -> str:
    machine = platform.machine().lower()
    return sys.platform + "_" + {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)

"""Finds orchestrator and toolworker, and makes their command lines."""

import functools
import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from .errors import PoolError

# A build that could not compile the programs says why in this file.
_WHY_MISSING = Path(__file__).with_name("no_programs.txt")


def command(program: str, modules: Iterable[str], *words: str) -> list[str]:
    """Return the command that runs `program` with the tools of `modules`."""
    return [_find(program), *words, *(f"--python={module}" for module in modules)]


def environment() -> dict[str, str]:
    """Return an environment in which a program imports modules as this process would."""
    path = [entry for entry in map(os.path.abspath, sys.path) if not is_installed(entry)]
    return {**os.environ, "TOOLPOOL_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(path)}


def is_installed(path: str) -> bool:
    """Tell whether a file or folder is part of Python's library, or of its installed packages."""
    return f"{path}{os.sep}".startswith(_libraries())


@functools.cache
def _libraries() -> tuple[str, ...]:
    # sys.prefix would be too wide: it may be /usr, with the application in /usr/src.
    standard = sysconfig.get_path("stdlib")
    zipped = Path(standard).with_name(f"python{sysconfig.get_config_var('py_version_nodot')}.zip")
    return tuple(f"{folder}{os.sep}" for folder in (standard, zipped, *site.getsitepackages()))


def _find(program: str) -> str:
    """Prefer the copy that came with this package, whose environment may not be on PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("toolpool") or ():
            if file.name == program and os.access(path := str(file.locate()), os.X_OK):
                return os.path.normpath(path)
    if found := shutil.which(program):
        return found
    why = f", since {_WHY_MISSING.read_text(encoding='utf-8')}" if _WHY_MISSING.exists() else ""
    raise PoolError(
        f"the program {program} is missing: toolpool was installed as a client alone{why}. "
        "Install a wheel from `make dist`, or put the program on PATH, or install Go 1.26 and "
        "repeat the install with --force-reinstall --no-cache-dir"
    )

"""Finds orchestrator and toolworker, and makes their command lines."""

import os
import shutil
import sys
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
    installed = (sys.prefix, sys.base_prefix)
    own = [os.path.abspath(entry) for entry in sys.path]
    path = [entry for entry in own if not any(Path(entry).is_relative_to(i) for i in installed)]
    return {**os.environ, "TOOLPOOL_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(path)}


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

"""Explains a module that could not be served."""

import traceback
from pathlib import Path

from .load import LoadError

_OWN_FOLDER = str(Path(__file__).parents[1])


def explain(error: BaseException) -> str:
    """Return the error, with its traceback from the user's module on."""
    if isinstance(error, LoadError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    while report.stack and _only_imports(report.stack[0].filename):
        del report.stack[0]
    text = "".join(report.format()).rstrip()
    if isinstance(error, SystemExit):
        text += '\nA worker imports the module: put its program under `if __name__ == "__main__":`'
    return text


def _only_imports(file: str) -> bool:
    return file.startswith(_OWN_FOLDER) or "importlib" in file

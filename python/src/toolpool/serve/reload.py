"""Serving until the source is edited. The worker then starts a new process, which imports it."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterable

from .._programs import is_installed
from .import_errors import explain
from .load import load
from .server import serve
from .tool import Tool

_POLL_SECONDS = 0.2
_EXIT_SECONDS = 1


def serve_until_edited(modules: Iterable[str]) -> None:
    """Serve the modules' tools, or none while the modules have a mistake."""
    began, tools, failed = time.time(), dict[str, Tool](), set[str]()
    # Python's cache cannot tell apart two edits of the same length within a second.
    sys.dont_write_bytecode = True
    try:
        tools = load(modules)
    except (Exception, SystemExit) as error:
        print(f"{explain(error)}\nNo tools are served until the next edit.", file=sys.stderr)
        # A module that failed is not in sys.modules, and one that is missing may yet be made.
        failed = {frame.filename for frame in traceback.extract_tb(error.__traceback__)}
        failed |= {getattr(error, "filename", None) or "", *_sources_in(os.getcwd())}
    edited = threading.Event()
    threading.Thread(target=_watch, args=(began, failed, edited), daemon=True).start()
    serve(tools, stop=edited)
    # Python would wait for any thread that the tools started, and the edit would never be served.
    last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


def _watch(began: float, failed: set[str], edited: threading.Event) -> None:
    files, counted = set[str](), 0
    while not any(_changed_since(began, file) for file in files):
        time.sleep(_POLL_SECONDS)
        if counted != len(sys.modules):  # a tool may import more as it runs
            counted, files = len(sys.modules), _own_sources(failed)
        if failed:
            files |= _sources_in(os.getcwd())
    edited.set()


def _own_sources(failed: set[str]) -> set[str]:
    imported = [vars(m).get("__file__") for m in [*sys.modules.values()] if hasattr(m, "__dict__")]
    files = [file for file in [*imported, *failed] if isinstance(file, str)]
    return {file for file in files if not is_installed(file)}


def _sources_in(folder: str) -> set[str]:
    return {entry.path for entry in os.scandir(folder) if entry.name.endswith(".py")}


def _changed_since(moment: float, file: str) -> bool:
    try:
        return os.stat(file).st_ctime > moment  # unlike its mtime, a copy or a rename sets it
    except OSError:  # as while an editor replaces it
        return False

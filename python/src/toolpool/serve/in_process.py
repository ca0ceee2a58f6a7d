"""What runs inside the process of a tool with process=True.

Its events are its pid and then, for each call, "begun", the progress reports, and "ended".
In between it may send ("secret", name), and wait for the answer.
"""

import asyncio
import contextvars
import ctypes
import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any

from ..running import ToolError
from .failures import failure
from .load import load
from .request import Link, Request
from .tool import Result, Tool

_PR_SET_PDEATHSIG = 1

_events: Connection
_sending = threading.Lock()
_tools: dict[str, Tool] = {}
_runner = asyncio.Runner()  # one loop for all calls, since a tool's clients may be bound to it
_running: Request | None = None


def start(events: Connection) -> None:
    global _events
    _events = events
    if os.name == "posix":
        os.set_inheritable(events.fileno(), False)
        os.setpgid(0, 0)  # so that the programs which a tool starts can be ended with it
    _die_with_parent()
    sys.stdout = sys.stderr
    faulthandler.enable()  # the log then shows where a segfault was
    events.send(os.getpid())


def _die_with_parent() -> None:
    if sys.platform == "linux":  # unlike the thread below, this needs no GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            if os.name == "posix":
                os.killpg(0, signal.SIGKILL)
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def load_tools(module: str) -> None:
    _tools.update(load([module]))


def call(request: Request) -> Result:
    global _running

    def report(fields: dict[str, Any]) -> None:
        with _sending:
            if _running is request:  # a thread that it left behind must not speak for the next call
                _events.send(fields)

    def ask_secret(name: str) -> dict[str, Any]:
        with _sending:
            if _running is not request:  # the next call may be another scope's
                raise ToolError("its call is not running")
            _events.send(("secret", name))
            answer: dict[str, Any] = _events.recv()
            return answer

    _running = request
    _events.send("begun")
    try:
        context = contextvars.copy_context()
        context.run(request.enter, Link(report, ask_secret))
        outcome = context.run(_tools[request.name].run, request.args)
        return outcome if isinstance(outcome, dict) else _runner.run(outcome, context=context)
    except BaseException as error:
        return failure(error, request.effect)
    finally:
        with _sending:
            _running = None
            _events.send("ended")

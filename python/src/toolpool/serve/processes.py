"""The processes of tools with process=True. Each runs one call at a time, and is kept for more."""

import os
import signal
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from ..running import ToolError
from .failures import failure, not_begun
from .request import Link, Request
from .tool import Result

_CANCEL_CHECK_SECONDS = 0.02


class Processes:
    """Starts processes on demand. The worker's concurrency bounds how many."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: set[_Process] = set()
        self._idle: dict[str, list[_Process]] = {}

    def run(
        self,
        module: str,
        request: Request,
        link: Link,
        cancelled: threading.Event,
    ) -> Result:
        """Return once the tool has ended, or its process has."""
        while True:
            try:
                process, reused = self._take(module)
            except (OSError, RuntimeError) as error:
                return not_begun(f"its process did not start: {error}")
            result = process.run(request, link, cancelled)
            self._put_back(module, process)
            if result is not None:
                return result
            if not reused:  # one that died while idle is simply replaced
                return not_begun(f"its process did not start: {process.ending}")

    def close(self) -> None:
        with self._lock:
            processes = list(self._all)
        for process in processes:
            process.kill()

    def _take(self, module: str) -> tuple["_Process", bool]:
        with self._lock:
            if idle := self._idle.get(module):
                return idle.pop(), True
        process = _Process(module)
        with self._lock:
            self._all.add(process)
        return process, False

    def _put_back(self, module: str, process: "_Process") -> None:
        with self._lock:
            if not process.ending:
                self._idle.setdefault(module, []).append(process)
                return
            self._all.discard(process)
        threading.Thread(target=process.free, daemon=True).start()  # the answer need not wait


class _Process:
    """A Pebble pool of one process.

    In a larger pool the processes share a pipe and its lock, and the death of an idle one can fail
    the calls of all.
    """

    def __init__(self, module: str) -> None:
        # Only a server with such tools waits for these imports.
        import multiprocessing

        from pebble import ProcessPool

        from . import in_process

        spawn = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
        self._events, other_end = spawn.Pipe()
        self._pool = ProcessPool(
            1, initializer=in_process.start, initargs=[other_end], context=spawn
        )
        self._call = in_process.call
        # Once the process alone has the other end, its death shows as the end of the events.
        with other_end:
            self._loaded: Future[None] = self._pool.schedule(in_process.load_tools, [module])
        self._pid: int | None = None
        self.ending: str | None = None
        """Why the process cannot be used again."""

    def run(self, request: Request, link: Link, cancelled: threading.Event) -> Result | None:
        """Return None if the process ended before the tool began."""
        future: Future[Any] = self._loaded
        begun = False
        try:
            while not self._has_loaded():
                if cancelled.is_set():  # the import goes on, for the next call
                    return not_begun("it was cancelled while its process started")
            future = self._pool.schedule(self._call, [request])
            while True:
                if cancelled.is_set():
                    self.kill()
                if not self._events.poll(_CANCEL_CHECK_SECONDS):
                    if future.done() and future.exception():  # a fork of it keeps the pipe open
                        raise EOFError
                    continue
                match self._events.recv():
                    case "begun":
                        begun = True
                    case "ended":
                        result: Result = future.result()
                        return result
                    case ("secret", name):
                        self._events.send(link.ask_secret(name))
                    case fields:
                        link.report(fields)
        except Exception:  # the pipe has ended, or Pebble has given up
            self.kill()
        self.ending = "it was cancelled" if cancelled.is_set() else _cause_of_death(future)
        if not begun:
            return None
        return failure(ToolError(f"its process ended: {self.ending}", kind="unavailable"))

    def _has_loaded(self) -> bool:
        """Wait a moment for the process to import its tools. Raise if it never will."""
        if self._pid is None and self._events.poll(_CANCEL_CHECK_SECONDS):
            self._pid = self._events.recv()
        if self._pid is None:
            return False
        if wait([self._loaded], _CANCEL_CHECK_SECONDS).done:
            self._loaded.result()
            return True
        if self._events.poll():  # it sends nothing more while it loads, so the pipe has ended
            raise EOFError
        return False

    def kill(self) -> None:
        """End the process and the programs that it started.

        Pebble would first ask with SIGTERM, which a call that holds the GIL does not hear.
        """
        pid, self._pid = self._pid, None
        self.ending = self.ending or "it was killed"
        if pid is not None:
            with suppress(OSError):
                if os.name == "posix":
                    os.killpg(pid, signal.SIGKILL)
            with suppress(OSError):  # it may have left its group
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def free(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()
        self._events.close()


def _cause_of_death(future: Future[Any]) -> str:
    if not wait([future], 1).done:  # Pebble takes an exit with 0 for no fault
        return "it exited"
    error = future.exception()
    code = getattr(error, "exitcode", None)
    if code is None:
        return f"{type(error).__name__}: {error}"
    return signal.strsignal(-code) or f"signal {-code}" if code < 0 else f"exit status {code}"

"""Runs one call on a thread, on the event loop or in another process."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from .failures import failure, not_begun
from .processes import Processes
from .request import Link, Request
from .tool import Result, Tool


@dataclass(frozen=True)
class Runners:
    loop: asyncio.AbstractEventLoop
    threads: Executor
    processes: Processes
    context: contextvars.Context
    """Holds what the tools' modules set as they were imported."""


class Execution:
    """A call from its arrival until `end` gets its result, which is when the tool has stopped.

    Whatever the tool raises is that call's result, and harms no other.
    """

    def __init__(
        self,
        runners: Runners,
        request: Request,
        link: Link,
        end: Callable[[Result], None],
    ) -> None:
        self._runners, self._request, self._link, self._end = runners, request, link, end
        self._context = runners.context.copy()
        self._task: asyncio.Task[Result] | None = None
        self.cancelled = threading.Event()

    def start(self, tool: Tool) -> None:
        if tool.blocks or tool.process_module:
            self._runners.threads.submit(self._run, tool)
        else:
            self._run(tool)

    def cancel(self) -> None:
        """Stop the tool if that can be done: a thread cannot be stopped."""
        self.cancelled.set()
        self._runners.loop.call_soon_threadsafe(self._cancel_task)

    def _run(self, tool: Tool) -> None:
        try:
            outcome = self._context.run(self._call, tool)
        except BaseException as error:
            outcome = failure(error, self._request.effect)
        if isinstance(outcome, dict):
            self._end(outcome)
        else:
            self._runners.loop.call_soon_threadsafe(self._start_task, outcome)

    def _call(self, tool: Tool) -> Result | Coroutine[Any, Any, Result]:
        if self.cancelled.is_set():
            return not_begun("it was cancelled")
        if module := tool.process_module:
            return self._runners.processes.run(module, self._request, self._link, self.cancelled)
        self._request.enter(self._link)
        return tool.run(self._request.args)

    def _start_task(self, work: Coroutine[Any, Any, Result]) -> None:
        self._task = self._runners.loop.create_task(work, context=self._context)
        self._task.add_done_callback(self._task_ended)
        if self.cancelled.is_set():
            self._task.cancel()

    def _cancel_task(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    def _task_ended(self, task: asyncio.Task[Result]) -> None:
        try:
            result = task.result()
        except BaseException as error:
            result = failure(error, self._request.effect)
        self._end(result)

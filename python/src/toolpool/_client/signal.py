"""Lets threads and tasks wait for something that another thread does."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakKeyDictionary

# On Windows, Ctrl-C is noticed only between waits for a lock.
_LONGEST_WAIT = 1.0


class Signal:
    """Whoever may have made a waiter's `ready` true calls `notify`."""

    def __init__(self) -> None:
        self._waiters: set[Callable[[], None]] = set()

    def notify(self) -> None:
        with suppress(KeyError):
            while True:
                self._waiters.pop()()

    def wait(self, ready: Callable[[], object], until: float = float("inf")) -> None:
        """Return once `ready()`, or raise TimeoutError when time.monotonic() reaches `until`."""
        while not ready():
            left = until - time.monotonic()
            if left <= 0:
                raise TimeoutError
            lock = threading.Lock()
            lock.acquire()
            self._waiters.add(lock.release)
            try:
                if not ready():
                    lock.acquire(timeout=min(left, _LONGEST_WAIT))
            finally:
                self._waiters.discard(lock.release)

    async def await_(self, ready: Callable[[], object]) -> None:
        while not ready():
            waiter = _Task()
            self._waiters.add(waiter.wake)
            try:
                if not ready():
                    await waiter.woken
            finally:
                self._waiters.discard(waiter.wake)


_due: WeakKeyDictionary[asyncio.AbstractEventLoop, "_Due"] = WeakKeyDictionary()


class _Due:
    """One loop's tasks that are to wake. Rousing a loop gives up the GIL, so they share that."""

    def __init__(self) -> None:
        self.futures: deque[asyncio.Future[None]] = deque()
        self.scheduled = False

    def wake_all(self) -> None:
        self.scheduled = False
        while self.futures:
            future = self.futures.popleft()
            if not future.done():
                future.set_result(None)


class _Task:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._due = _due.get(self._loop) or _due.setdefault(self._loop, _Due())
        self.woken: asyncio.Future[None] = self._loop.create_future()

    def wake(self) -> None:
        self._due.futures.append(self.woken)
        if not self._due.scheduled:
            self._due.scheduled = True
            try:
                self._loop.call_soon_threadsafe(self._due.wake_all)
            except RuntimeError:  # the loop has closed
                self._due.futures.clear()

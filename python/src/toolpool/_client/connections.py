"""HTTP connections, each lent to one request at a time.

A request may hold its connection for hours. One shared httpx client would stop at 100 of them, and
with that limit lifted it scans every connection for every request. So each has its own client.
"""

import asyncio
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import cache
from typing import Any
from weakref import WeakSet

import httpx

_MAX_IDLE = 64
# Further requests of one event loop wait their turn, so that they cannot use up the open files.
_MAX_QUICK = 64


@cache
def _trust() -> ssl.SSLContext:
    """Load the certificates once: that is most of what a new client costs."""
    return httpx.create_ssl_context()


class Connections:
    """Safe to share among threads and event loops."""

    def __init__(self) -> None:
        self._forget()
        _instances.add(self)

    def _forget(self) -> None:
        self._idle: list[httpx.Client] = []
        self._loops: dict[
            asyncio.AbstractEventLoop,
            tuple[list[httpx.AsyncClient], AsyncGenerator[None], asyncio.Semaphore],
        ] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Connections, ()

    @contextmanager
    def borrow(self) -> Iterator[httpx.Client]:
        idle = self._idle
        try:
            client = idle.pop()
        except IndexError:
            client = httpx.Client(verify=_trust())
        try:
            yield client
        finally:
            if idle is self._idle and len(idle) < _MAX_IDLE:  # close() replaces the list
                idle.append(client)
            else:
                client.close()

    @asynccontextmanager
    async def aborrow(self, *, slow: bool) -> AsyncIterator[httpx.AsyncClient]:
        loop = asyncio.get_running_loop()
        if loop not in self._loops:
            idle: list[httpx.AsyncClient] = []
            closer = self._close_with(loop, idle)
            self._loops[loop] = idle, closer, asyncio.Semaphore(_MAX_QUICK)
            await anext(closer)
        idle, _, turns = self._loops[loop]
        async with nullcontext() if slow else turns:
            client = idle.pop() if idle else httpx.AsyncClient(verify=_trust())
            try:
                yield client
            finally:
                if len(idle) < _MAX_IDLE:
                    idle.append(client)
                else:
                    await client.aclose()

    async def _close_with(
        self, loop: asyncio.AbstractEventLoop, idle: list[httpx.AsyncClient]
    ) -> AsyncGenerator[None]:
        """A connection works on one loop only, and a loop that ends closes its generators."""
        try:
            yield
        finally:
            self._loops.pop(loop, None)
            while idle:
                await idle.pop().aclose()

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for client in idle:
            client.close()

    async def aclose(self) -> None:
        self.close()
        if entry := self._loops.get(asyncio.get_running_loop()):
            await entry[1].aclose()


_instances: WeakSet[Connections] = WeakSet()


def _after_fork() -> None:
    """A child that used its parent's connections would read the parent's answers."""
    for connections in _instances:
        connections._forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

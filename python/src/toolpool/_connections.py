"""HTTP connections, each lent to one request at a time.

A call holds its connection until it ends. One shared httpx client would stop at 100 of them, and
with that limit lifted it scans every connection for every request. So each has its own client.
"""

import asyncio
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache

import httpx

_MAX_IDLE = 256


@cache
def _trust() -> ssl.SSLContext:
    """Load the certificates once: that is most of what a new client costs."""
    return httpx.create_ssl_context()


class Connections:
    """Safe to share among threads and event loops."""

    def __init__(self) -> None:
        self._idle: list[httpx.Client] = []
        self._loops: dict[
            asyncio.AbstractEventLoop, tuple[list[httpx.AsyncClient], AsyncGenerator[None]]
        ] = {}

    @contextmanager
    def borrow(self) -> Iterator[httpx.Client]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = httpx.Client(verify=_trust())
        try:
            yield client
        finally:
            if len(self._idle) < _MAX_IDLE:
                self._idle.append(client)
            else:
                client.close()

    @asynccontextmanager
    async def aborrow(self) -> AsyncIterator[httpx.AsyncClient]:
        loop = asyncio.get_running_loop()
        if loop not in self._loops:
            idle: list[httpx.AsyncClient] = []
            closer = self._close_with(loop, idle)
            self._loops[loop] = idle, closer
            await anext(closer)
        idle, _ = self._loops[loop]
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
            del self._loops[loop]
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

"""A call that was submitted, and whose result can be had later."""

from __future__ import annotations

import asyncio
import math
import time
from typing import TYPE_CHECKING, NoReturn

from ._client.batch import Batch
from .errors import UnreachableError
from .options import Options
from .records import Result

if TYPE_CHECKING:
    from .pool import Pool


class Handle:
    """What `Pool.submit` returns. Any thread or event loop may use it."""

    def __init__(self, pool: Pool, call: bytes, options: Options) -> None:
        self._pool, self._call = pool, call
        self._send(options)
        self._options: Options = {**options, "id": self._batch.fields["id"]}
        self.key = f"{self._options['id']}.0.0"

    def __repr__(self) -> str:
        return f"<toolpool.Handle {self.key}>"

    def __reduce__(self) -> NoReturn:
        """No thread would bring a copy its result, so it would wait for ever."""
        raise TypeError("a Handle cannot be copied or pickled: pass its key, and use pool.get(key)")

    def __del__(self) -> None:
        if hasattr(self, "_batch"):
            self._batch.closed = True

    def done(self) -> bool:
        """Report whether `result` would answer at once."""
        batch = self._attached()
        return bool(batch.results or batch.error)

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the result, through any approval. After a TimeoutError the call goes on."""
        until = math.inf if timeout is None else time.monotonic() + timeout
        try:
            return self._attached().wait(1, until)[0]
        except TimeoutError:
            raise self._timed_out(timeout) from None

    async def aresult(self, timeout: float | None = None) -> Result:  # noqa: ASYNC109
        try:
            async with asyncio.timeout(timeout):
                return (await self._attached().await_(1))[0]
        except TimeoutError:
            raise self._timed_out(timeout) from None

    def cancel(self) -> Result:
        """End the call, as `Pool.cancel` does, and return its result."""
        return self._keep(self._pool.cancel(self.key))

    async def acancel(self) -> Result:
        return self._keep(await self._pool.acancel(self.key))

    def _keep(self, result: Result) -> Result:
        kept = self._batch.results.setdefault(0, result)
        self._batch.changed.notify()
        return kept

    def _send(self, options: Options) -> None:
        self._batch = Batch(options, wait=True, wait_for_approval=True)
        self._batch.awaits_storing = True
        self._pool._streams.send(self._batch, {0: self._call})

    def _attached(self) -> Batch:
        """Attach again if the wait was given up, after a long outage or a fork."""
        if isinstance(self._batch.error, UnreachableError) and not self._batch.results:
            self._send(self._options)
        return self._batch

    def _is_stored(self) -> bool:
        if self._batch.error and not self._batch.stored:
            raise self._batch.error
        return self._batch.stored

    def _timed_out(self, timeout: float | None) -> TimeoutError:
        return TimeoutError(f"call {self.key} has no result after {timeout} s, and goes on")

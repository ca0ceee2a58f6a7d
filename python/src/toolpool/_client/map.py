"""Runs one tool over any number of arguments, a bounded number at a time."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Iterator, Mapping
from typing import Any

from ..records import Result
from .batch import Batch, encode_call
from .streams import Streams

Args = Mapping[str, Any]

_MAX_BYTES = 16 << 20
# Reading slow input gives way to results after this long.
_READING_SECONDS = 0.05


class Window:
    """The calls that have been read from the input, and whose results are yet to be yielded."""

    def __init__(self, streams: Streams, batch: Batch, name: str, size: int, ordered: bool) -> None:
        if size < 1:
            raise ValueError(f"window must be at least 1, and is {size}")
        self._streams, self._batch, self._name = streams, batch, name
        self._size, self._ordered = size, ordered
        self._sizes: dict[int, int] = {}
        self._bytes = self._read = self._yielded = 0
        self._filling = True
        self._input_end: BaseException | None = None

    def run(self, inputs: Iterator[Args]) -> Generator[Result]:
        try:
            while not self._is_over():
                self._fill(inputs)
                self._batch.changed.wait(self._has_news)
                yield from self._take()
        finally:
            self._batch.closed = True

    async def arun(self, given: Iterable[Args] | AsyncIterable[Args]) -> AsyncGenerator[Result]:
        # Asynchronous input is read by a task, so that results flow while it waits.
        inputs = None if isinstance(given, AsyncIterable) else iter(given)
        reader = (
            asyncio.create_task(self._afill(given)) if isinstance(given, AsyncIterable) else None
        )
        try:
            while not self._is_over():
                if inputs is not None:
                    self._fill(inputs)
                await self._batch.changed.await_(self._has_output if reader else self._has_news)
                for result in self._take():
                    yield result
                self._batch.changed.notify()  # the reader may have room
        finally:
            self._batch.closed = True
            if reader:
                reader.cancel()

    def _fill(self, inputs: Iterator[Args]) -> None:
        until = time.monotonic() + _READING_SECONDS
        try:
            while self._has_room() and time.monotonic() < until:
                self._add(next(inputs))
        except Exception as end:
            self._input_end = end

    async def _afill(self, given: AsyncIterable[Args]) -> None:
        try:
            async for args in given:
                self._add(args)
                await self._batch.changed.await_(self._has_room)
            self._input_end = StopIteration()
        except (Exception, asyncio.CancelledError) as end:  # input may await a cancelled task
            self._input_end = end
        self._batch.changed.notify()

    def _add(self, args: Args) -> None:
        call = encode_call(self._name, args)
        self._sizes[self._read] = len(call)
        self._streams.send(self._batch, {self._read: call})
        self._read, self._bytes = self._read + 1, self._bytes + len(call)

    def _has_room(self) -> bool:
        """A full window waits until a quarter is free, so that a request carries many calls."""
        fullness = max(len(self._sizes) / self._size, self._bytes / _MAX_BYTES)
        self._filling = fullness < 1 if self._filling else fullness <= 0.75
        return self._filling and not self._input_end and not self._batch.closed

    def _has_result(self) -> bool:
        return self._yielded in self._batch.results if self._ordered else bool(self._batch.results)

    def _has_output(self) -> object:
        ended = self._input_end and not self._sizes
        return self._has_result() or self._batch.reports or self._batch.error or ended

    def _has_news(self) -> object:
        return self._has_output() or self._has_room()

    def _take(self) -> Iterator[Result]:
        """Yield the results that are due, and stop early once more input can be sent."""
        results = self._batch.results
        self._batch.report()
        could_fill = self._has_room()
        for index in range(self._yielded, self._read) if self._ordered else list(results):
            if index not in results or (not could_fill and self._has_room()):
                return
            self._batch.report()
            self._yielded, self._bytes = self._yielded + 1, self._bytes - self._sizes.pop(index)
            yield results.pop(index)

    def _is_over(self) -> bool:
        """An error, of the input too, is raised after the results that came before it."""
        if self._batch.error and not self._has_result():
            raise self._batch.error
        if self._sizes or not self._input_end:
            return False
        if not isinstance(self._input_end, StopIteration):
            raise self._input_end
        return True

"""Calls under one id, between their caller and the threads that carry them."""

import inspect
import json
from collections import deque
from collections.abc import Mapping
from typing import Any

from ..options import Options, batch_fields, deadline_text
from ..records import Progress, Result
from .api import Outage
from .signal import Signal

_KEPT_REPORTS = 1024
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def encode(value: Mapping[str, Any]) -> bytes:
    return _encoder.encode(dict(value)).encode()


def encode_call(name: str, args: Mapping[str, Any] | None) -> bytes:
    if not isinstance(args, Mapping | None):
        raise TypeError(
            f"the arguments of {name} must be a dict by parameter name, "
            f"and not a {type(args).__name__}"
        )
    return encode({"name": name, "args": dict(args or {})})


class Batch:
    def __init__(self, options: Options, **more: Any) -> None:
        self.fields = batch_fields(options) | more
        self._deadline = options.get("deadline")
        self._on_progress = options.get("on_progress")
        if inspect.iscoroutinefunction(self._on_progress):
            raise TypeError("on_progress must be a plain function: it can start a task itself")
        self.envelope(0, [])  # so that an option which is not JSON raises in the caller

        # The caller reads these, and waits for `changed`.
        self.changed = Signal()
        self.results: dict[int, Result] = {}
        self.reports: deque[Progress] = deque(maxlen=_KEPT_REPORTS if self._on_progress else 0)
        self.stored = self.awaits_storing = False
        self.error: Exception | None = None
        self.closed = False
        """Nobody waits any more. Calls that were sent go on, and the others are dropped."""

        # The lock of Streams guards these.
        self.unsent: dict[int, bytes] = {}
        self.storing = 0
        """Counts the parts that are sent and not yet stored. Later calls wait, to keep order."""
        self.not_before = 0.0
        self.outage: Outage | None = None

    def envelope(self, first: int, calls: list[bytes]) -> bytes:
        fields = dict(self.fields)
        if first:
            fields["first"] = first
        if self._deadline is not None:
            fields["deadline"] = deadline_text(self._deadline)
        return b'%b,"calls":[%b]}' % (encode(fields)[:-1], b",".join(calls))

    def fail(self, error: Exception) -> None:
        self.error, self.closed = self.error or error, True
        self.changed.notify()

    def report(self) -> None:
        """Pass on the progress that has come. It is for the caller's own thread."""
        while self._on_progress:
            try:
                progress = self.reports.popleft()
            except IndexError:
                return
            self._on_progress(progress)

    def wait(self, count: int, until: float = float("inf")) -> list[Result]:
        """Return the first `count` results once all have come."""
        while not self._has(count):
            self.changed.wait(lambda: self._has_news(count), until)
        return [self.results[index] for index in range(count)]

    async def await_(self, count: int) -> list[Result]:
        while not self._has(count):
            await self.changed.await_(lambda: self._has_news(count))
        return [self.results[index] for index in range(count)]

    def _has_news(self, count: int) -> object:
        return len(self.results) == count or self.reports or self.error

    def _has(self, count: int) -> bool:
        complete = len(self.results) == count  # first, as a call's reports come before its result
        self.report()
        if self.error and not complete:
            raise self.error
        return complete

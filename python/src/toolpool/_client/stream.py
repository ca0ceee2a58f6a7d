"""One request that carries the calls of several batches, and the reading of its answer."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from ..records import Progress, Result
from .batch import Batch

# The server's limit for one request.
MAX_CALLS = 4096
# A request of this size takes no further batch, whose calls would wait for the upload.
_SHARED_BYTES = 1 << 20
_SMALL_CALLS, _SMALL_BYTES = 128, 256 << 10


@dataclass
class Part:
    """Consecutive calls of one batch. `calls` has those that are yet to be answered, by index."""

    batch: Batch
    first: int
    calls: dict[int, bytes]
    stored: bool = False

    def note_stored(self) -> None:
        if not self.stored:
            self.stored = self.batch.stored = True
            self.batch.storing -= 1
            self.batch.outage = None

    def take(self, line: dict[str, Any]) -> bool:
        """Give the batch a line that is no error, and report whether its caller should wake."""
        if "result" in line:
            if self.calls.pop(line["index"], None):
                self.batch.results[line["index"]] = Result.from_json(line["result"])
        elif "progress" in line:
            self.batch.reports.append(Progress.from_json(line["progress"]))
            return bool(self.batch.reports)
        elif "stored" in line:
            self.note_stored()
            return self.batch.awaits_storing
        return "result" in line

    def give_back(self) -> None:
        """Return the unanswered calls to the batch, to be sent again."""
        self.batch.unsent.update(self.calls)
        self.calls = {}
        if not self.stored:
            self.stored = True
            self.batch.storing -= 1


class Stream:
    def __init__(self, max_bytes: int) -> None:
        self.parts: list[Part] = []
        self.calls = self.bytes = 0
        self.sent = time.monotonic()
        self.socket: socket.socket | None = None
        """Is set while the answer is being read."""
        self._max_bytes = max_bytes

    def is_full(self) -> bool:
        return self.calls >= MAX_CALLS or self.bytes >= min(_SHARED_BYTES, self._max_bytes)

    def load(self, batch: Batch, *, one_part: bool) -> None:
        """Take as many of a batch's unsent calls as fit. An empty stream takes at least one."""
        limit = min(_SHARED_BYTES, self._max_bytes) if self.parts else self._max_bytes
        part, labels = None, len(str(batch.fields))
        for index in sorted(batch.unsent):
            follows = part is not None and index - 1 in part.calls
            size = len(batch.unsent[index]) + (1 if follows else labels)
            if self.calls and (self.calls == MAX_CALLS or self.bytes + size > limit):
                return
            if part is None or not follows:
                if part and one_part:
                    return
                part = Part(batch, index, {})
                self.parts.append(part)
                batch.storing += 1
            part.calls[index] = batch.unsent.pop(index)
            self.calls, self.bytes = self.calls + 1, self.bytes + size

    def body(self) -> bytes:
        """A lone batch goes bare, in the form that a server of any release reads."""
        batches = [p.batch.envelope(p.first, list(p.calls.values())) for p in self.parts]
        return batches[0] if len(batches) == 1 else b'{"batches":[%b]}' % b",".join(batches)

    def waiting(self) -> int:
        return sum(len(part.calls) for part in self.parts if not part.batch.closed)

    def is_cheap_to_repeat(self) -> bool:
        calls = [call for part in self.parts for call in part.calls.values()]
        return (
            self.socket is not None
            and all(part.stored for part in self.parts)
            and len(calls) < _SMALL_CALLS
            and sum(map(len, calls)) < _SMALL_BYTES
        )

    def hang_up(self) -> None:
        """End the read that another thread is in."""
        if self.socket:
            with suppress(OSError):  # the method of a TLS socket is not safe beside a read
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)
        self.socket = None


def lines_in(response: httpx.Response) -> Iterator[list[dict[str, Any]]]:
    """Yield the lines that arrive together. httpx's iter_lines would also split at U+2028."""
    begun: list[bytes] = []
    for chunk in response.iter_bytes():
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield json.loads(b"[%b]" % b"".join([*begun, whole]).replace(b"\n", b","))
            begun.clear()
        begun.append(rest)

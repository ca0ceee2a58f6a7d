"""Carries the calls of all threads and event loops in shared requests.

A call is sent at once, unless a request that still waits for results was sent a moment ago. Calls
that gather in that moment go together. Each request has a thread, which hands out results as they
come. If it breaks, its unanswered calls are sent again under their ids, and so attach.
"""

import copy
import math
import os
import re
import threading
import time
from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

import httpx

from ..errors import PoolError, UnreachableError
from .api import API, NDJSON
from .batch import Batch
from .stream import Part, Stream, lines_in

# Calls gather for this long for each open request, of the first few.
_GATHER_SECONDS, _GATHER_STEPS = 0.01, 3
_IDLE_SECONDS = 5.0
# Slow calls that began one by one hold a connection each. From this many on, they are merged.
_MANY_STREAMS = 64
# Just under a server's default limit. One with a lower limit says so, and this is then halved.
_MAX_BYTES = 31 << 20
_NEWER_FIELD = re.compile(r'unknown field "(first|thread|wait_for_approval)"')


class Streams:
    def __init__(self, api: API) -> None:
        self._api = api
        self._max_bytes = _MAX_BYTES
        self._old_server = False
        """The server takes one batch in a request, and answers it whole."""
        self._reset()
        _instances.add(self)

    def _reset(self) -> None:
        self._lock = threading.Condition()
        self._queue: dict[Batch, None] = {}
        self._open: dict[Stream, None] = {}
        self._opening: set[Stream] = set()
        self._idle_threads = 0
        self._awaited_gathering = 0.0
        """Until then a thread waits for calls to gather, and a new call need not wake it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Streams, (self._api,)

    def send(self, batch: Batch, calls: Mapping[int, bytes]) -> None:
        """Queue calls, by their index. What comes of them is put in the batch."""
        with self._lock:
            batch.unsent.update(calls)
            self._queue[batch] = None
            gathering = self._awaited_gathering > time.monotonic()
            has_thread = gathering or self._rouse()
        if not has_thread:  # Python starts none while it exits, and an atexit function may call
            self._work(idle_seconds=0)

    def _rouse(self) -> bool:
        """See that a thread attends to the queue."""
        if self._queue and self._idle_threads:
            self._lock.notify()
        elif self._queue:
            self._idle_threads += 1
            try:
                threading.Thread(target=self._work_counted, name="toolpool", daemon=True).start()
            except RuntimeError:
                self._idle_threads -= 1
                return False
        return True

    def _work_counted(self) -> None:
        """Begin a thread that was counted as idle before it ran, so that no second is started."""
        with self._lock:
            self._idle_threads -= 1
            stream = self._next(_IDLE_SECONDS)
        if stream:
            self._carry(stream)
            self._work(_IDLE_SECONDS)

    def _work(self, idle_seconds: float) -> None:
        while True:
            with self._lock:
                stream = self._next(idle_seconds)
            if not stream:
                return
            self._carry(stream)
            del stream  # an idle thread must keep no results alive

    def _next(self, idle_seconds: float) -> Stream | None:
        """Wait until there are calls to send, or the queue has been empty for a while."""
        retire = time.monotonic() + idle_seconds
        while True:
            now = time.monotonic()
            due = self._gathering_ends()
            self._awaited_gathering = due
            if due <= now and (stream := self._load(now)):
                self._open[stream] = None
                self._opening.add(stream)
                self._rouse()
                return stream
            if not self._queue and now >= retire:
                return None
            if due <= now:
                due = min((b.not_before for b in self._queue if not b.storing), default=math.inf)
            self._idle_threads += 1
            self._lock.wait(min(due - now, _IDLE_SECONDS))
            self._idle_threads -= 1

    def _gathering_ends(self) -> float:
        """The wait keeps growing while requests get no answer, so a stalled server gets few."""
        newest = next(reversed(self._open), None)
        if self._old_server or not self._queue or not newest or not newest.waiting():
            return 0
        steps = max(min(len(self._open), _GATHER_STEPS), len(self._opening) ** 2)
        return newest.sent + _GATHER_SECONDS * steps

    def _load(self, now: float) -> Stream | None:
        if self._queue and len(self._open) >= _MANY_STREAMS:
            self._merge()
        stream = Stream(self._max_bytes)
        for batch in list(self._queue):
            if not batch.closed and not batch.storing and batch.not_before <= now:
                stream.load(batch, one_part=self._old_server)
            if batch.closed or not batch.unsent:
                del self._queue[batch]
            if stream.parts and (self._old_server or stream.is_full()):
                break
        return stream if stream.parts else None

    def _merge(self) -> None:
        """Hang up the streams that wait for the fewest calls, and queue those calls again."""
        cheap = [stream for stream in self._open if stream.is_cheap_to_repeat()]
        if len(cheap) >= _MANY_STREAMS // 2:
            for stream in sorted(cheap, key=Stream.waiting)[: _MANY_STREAMS // 2]:
                stream.hang_up()
                del self._open[stream]
                for part in stream.parts:
                    self._queue_again(part)

    def _queue_again(self, part: Part) -> None:
        part.give_back()
        if part.batch.unsent:
            self._queue[part.batch] = None

    def _carry(self, stream: Stream) -> None:
        error: Exception = httpx.RemoteProtocolError("the answer ended before its calls")
        try:
            with self._api.connections.borrow() as client:
                response = client.send(self._api.submission(stream.body()), stream=True)
                try:
                    self._read(stream, response)
                finally:
                    with self._lock:
                        stream.socket = None  # its next user must not be hung up
                    response.close()
        except Exception as raised:  # whatever it is, callers must not wait for ever
            error = raised
        with self._lock:
            self._open.pop(stream, None)
            self._opening.discard(stream)
            repeat = self._adapt(stream, error)
            for part in stream.parts:
                if part.calls and not repeat:
                    self._note_failure(part.batch, error, stream.sent)
                self._queue_again(part)
            self._rouse()

    def _read(self, stream: Stream, response: httpx.Response) -> None:
        if not response.is_success or not response.headers.get("Content-Type", "").startswith(
            NDJSON
        ):
            response.read()
            self._read_whole(stream, self._api.read(response))
            return
        with self._lock:
            self._old_server = False
            self._opening.discard(stream)
            stream.socket = response.extensions["network_stream"].get_extra_info("socket")
        for lines in lines_in(response):
            self._hand_out(stream, lines)
            if lines == [{}] and not stream.waiting():  # its callers have left
                return

    def _read_whole(self, stream: Stream, answer: Any) -> None:
        self._old_server = True
        results = enumerate(answer["results"], stream.parts[0].first)
        lines = [{"batch": 0, "index": index, "result": result} for index, result in results]
        self._hand_out(stream, [{"batch": 0, "stored": True}, *lines])

    def _hand_out(self, stream: Stream, lines: list[dict[str, Any]]) -> None:
        changed = set()
        with self._lock:
            for line in filter(None, lines):
                part = stream.parts[line["batch"]]
                if "error" not in line:
                    if part.take(line):
                        changed.add(part.batch)
                elif part.calls:
                    error = self._api.error(line["status"], line["error"]["message"])
                    self._note_failure(part.batch, error, stream.sent)
                    self._queue_again(part)
            self._rouse()
        for batch in changed:
            batch.changed.notify()

    def _adapt(self, stream: Stream, error: Exception) -> bool:
        """Report whether a refused request may pass in another form, and arrange for that."""
        status = error.status if isinstance(error, PoolError) else None
        if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE and stream.calls > 1:
            self._max_bytes = min(self._max_bytes, stream.bytes // 2)
            return True
        if status != httpx.codes.BAD_REQUEST:
            return False
        if len(stream.parts) > 1:
            self._old_server = True
            return True
        unknown, batch = _NEWER_FIELD.search(str(error)), stream.parts[0].batch
        if unknown and unknown[1] == "thread":  # such a server has no use for it
            return batch.fields.pop("thread", None) is not None
        if unknown:
            advice = "is too old for map, submit and very large batches: upgrade `orchestrator`"
            batch.fail(PoolError(f"the server at {self._api.url} {advice}", status))
        return False

    def _note_failure(self, batch: Batch, error: Exception, sent: float) -> None:
        """Set when a batch is sent again, or else fail it."""
        if not isinstance(error, httpx.TransportError | UnreachableError):
            batch.fail(copy.copy(error) if isinstance(error, PoolError) else error)
            return
        batch.outage = batch.outage or self._api.outage(submits=True)
        batch.outage.sent = sent
        try:
            batch.not_before = time.monotonic() + batch.outage.pause_after(error)
        except UnreachableError as given_up:
            batch.fail(given_up)

    def _leave_to_parent(self) -> None:
        """A forked child has none of the threads, and must not read its parent's connections."""
        batches = [*self._queue, *(part.batch for s in self._open for part in s.parts)]
        self._reset()
        for batch in batches:
            batch.fail(
                UnreachableError("these calls were made by the process that forked this one")
            )


_instances: WeakSet[Streams] = WeakSet()


def _after_fork() -> None:
    for streams in _instances:
        streams._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

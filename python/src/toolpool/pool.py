"""The client of a pool."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Mapping
from typing import Any, Self, Unpack

from ._client.api import API
from ._client.batch import Batch, encode, encode_call
from ._client.map import Window
from ._client.steps import Step, approval, completion, path_of, rejection
from ._client.streams import Streams
from ._for_agents import ForAgents
from .handle import Handle
from .options import Filters as Filters
from .options import Name, history_query, id_or_random
from .options import Options as Options
from .records import Priority, Record, Result, ToolSpec

_WINDOW = 1024


class Pool(ForAgents):
    """A pool behind `orchestrator serve`. It connects on first use.

    `url` and `token` default to TOOLPOOL_URL and TOOLPOOL_TOKEN. `patience` is how many seconds the
    pool may be out of reach before a request raises UnreachableError: it does not bound a call.
    Threads and event loops can share one Pool.
    """

    def __init__(
        self, url: str | None = None, *, token: str | None = None, patience: float = 10
    ) -> None:
        self._api = API(url, token, patience)
        self._streams = Streams(self._api)

    def specs(self) -> list[ToolSpec]:
        """Return every tool that the pool knows, with a live worker or not."""
        answer = self._api.send(self._api.request("GET", "/v1/tools"))
        return [ToolSpec.from_json(tool) for tool in answer["tools"]]

    async def aspecs(self) -> list[ToolSpec]:
        answer = await self._api.asend(self._api.request("GET", "/v1/tools"))
        return [ToolSpec.from_json(tool) for tool in answer["tools"]]

    def call(
        self, name: str, args: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Result:
        """Run one call. If it awaits approval, its result is pending."""
        return self.batch([{"name": name, "args": dict(args or {})}], **options)[0]

    async def acall(
        self, name: str, args: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Result:
        return (await self.abatch([{"name": name, "args": dict(args or {})}], **options))[0]

    def batch(self, calls: Iterable[Mapping[str, Any]], **options: Unpack[Options]) -> list[Result]:
        """Run calls in parallel, and return their results in call order.

        A call is `{"name": ..., "args": ...}`, or as LangChain, OpenAI or Anthropic give it.
        """
        batch, count = self._send(calls, options)
        try:
            return batch.wait(count)
        finally:
            batch.closed = True

    async def abatch(
        self, calls: Iterable[Mapping[str, Any]], **options: Unpack[Options]
    ) -> list[Result]:
        batch, count = self._send(calls, options)
        try:
            return await batch.await_(count)
        finally:
            batch.closed = True

    def map(
        self,
        name: str,
        args: Iterable[Mapping[str, Any]],
        *,
        ordered: bool = True,
        window: int = _WINDOW,
        **options: Unpack[Options],
    ) -> Generator[Result]:
        """Call a tool with each item of `args`, and yield the results, in order or as they come.

        `args` is read only as results are taken, and at most `window` items ahead of them. If the
        loop ends early, the calls that were sent go on. Under the same `id`, a rerun attaches.
        """
        return Window(self._streams, Batch(options), name, window, ordered).run(iter(args))

    def amap(
        self,
        name: str,
        args: Iterable[Mapping[str, Any]] | AsyncIterable[Mapping[str, Any]],
        *,
        ordered: bool = True,
        window: int = _WINDOW,
        **options: Unpack[Options],
    ) -> AsyncGenerator[Result]:
        return Window(self._streams, Batch(options), name, window, ordered).arun(args)

    def submit(
        self, name: str, args: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Handle:
        """Return once the pool has stored the call, which then runs even if this process exits."""
        handle = Handle(self, encode_call(name, args), options)
        handle._batch.changed.wait(handle._is_stored)
        return handle

    async def asubmit(
        self, name: str, args: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Handle:
        handle = Handle(self, encode_call(name, args), options)
        await handle._batch.changed.await_(handle._is_stored)
        return handle

    def get(self, key: str) -> Record:
        """Return a call as it is now, pending or not."""
        return Record.from_json(self._api.send(self._api.request("GET", path_of(key))))

    async def aget(self, key: str) -> Record:
        return Record.from_json(await self._api.asend(self._api.request("GET", path_of(key))))

    def history(self, **filters: Unpack[Filters]) -> list[Record]:
        """Return the newest calls that match, oldest first."""
        if _names_no_call(filters):
            return []
        request = self._api.request("GET", "/v1/calls", query=history_query(filters))
        return [Record.from_json(call) for call in self._api.send(request)["calls"]]

    async def ahistory(self, **filters: Unpack[Filters]) -> list[Record]:
        if _names_no_call(filters):
            return []
        request = self._api.request("GET", "/v1/calls", query=history_query(filters))
        return [Record.from_json(call) for call in (await self._api.asend(request))["calls"]]

    def approve(self, key: str, args: Mapping[str, Any] | None = None) -> None:
        """Let a held call run, with other arguments if they are given. It is safe to repeat."""
        approval(args).take(self._api, key)

    async def aapprove(self, key: str, args: Mapping[str, Any] | None = None) -> None:
        await approval(args).atake(self._api, key)

    def reject(self, key: str, reason: str | None = None) -> None:
        """End a held call as denied. The reason is for the model to read. It is safe to repeat."""
        rejection(reason).take(self._api, key)

    async def areject(self, key: str, reason: str | None = None) -> None:
        await rejection(reason).atake(self._api, key)

    def cancel(self, key: str) -> Record:
        """End a call and stop its tool. A call that has a result keeps it."""
        return Step("cancel", {}).take(self._api, key)

    async def acancel(self, key: str) -> Record:
        return await Step("cancel", {}).atake(self._api, key)

    def replay(
        self,
        key: str,
        *,
        allow_writes: bool = False,
        id: Name | None = None,
        wait: bool = True,
        priority: Priority | None = None,
    ) -> Record:
        """Run a finished call again, as a new call. Unless it is read-only, pass `allow_writes`."""
        return _replay(allow_writes, id, wait, priority).take(self._api, key)

    async def areplay(
        self,
        key: str,
        *,
        allow_writes: bool = False,
        id: Name | None = None,
        wait: bool = True,
        priority: Priority | None = None,
    ) -> Record:
        return await _replay(allow_writes, id, wait, priority).atake(self._api, key)

    def resolve(self, key: str, *, happened: bool, note: str | None = None) -> Record:
        """Record whether a call that ended as outcome_unknown took effect. Its result stands."""
        return Step("resolve", {"happened": happened, "note": note}).take(self._api, key)

    async def aresolve(self, key: str, *, happened: bool, note: str | None = None) -> Record:
        return await Step("resolve", {"happened": happened, "note": note}).atake(self._api, key)

    def complete(self, key: str, content: str | None = None, *, error: str | None = None) -> Record:
        """Give a parked call its result, or fail it with `error`."""
        return completion(content, error).take(self._api, key)

    async def acomplete(
        self, key: str, content: str | None = None, *, error: str | None = None
    ) -> Record:
        return await completion(content, error).atake(self._api, key)

    def close(self) -> None:
        """Close the idle connections. The Pool stays usable."""
        self._api.connections.close()

    async def aclose(self) -> None:
        await self._api.connections.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _send(self, calls: Iterable[Mapping[str, Any]], options: Options) -> tuple[Batch, int]:
        batch, encoded = Batch(options), dict(enumerate(encode(call) for call in calls))
        self._streams.send(batch, encoded)
        return batch, len(encoded)


def _names_no_call(filters: Filters) -> bool:
    """A query cannot hold an empty list of keys, and without it would match every call."""
    return filters.get("key") is not None and not filters["key"]


def _replay(allow_writes: bool, id: Name | None, wait: bool, priority: Priority | None) -> Step:
    id = id_or_random(id)
    return Step(
        "replay", {"allow_writes": allow_writes, "id": id, "wait": wait, "priority": priority}
    )

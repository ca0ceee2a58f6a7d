"""The client of a pool."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, Unpack
from urllib.parse import quote

import httpx
from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12

from ._api import API
from ._for_agents import ForAgents
from .records import Priority, Progress, Record, Result, Status, ToolSpec


class Options(TypedDict, total=False):
    """What holds for every call of a batch."""

    id: str
    """The same calls under the same id attach, and none runs twice. It is random by default."""
    scope: str | None
    """The tenant. Like `meta`, it reaches the tool and enters the cache key."""
    meta: Mapping[str, str] | None
    deadline: str
    """For each call, queue wait included, such as "30s"."""
    no_cache: bool
    priority: Priority
    """Which of the calls that wait for a tool go first. It is "normal" by default."""
    wait: bool
    """False gives pending results as soon as the calls are stored."""
    thread: str | None
    """The conversation that the calls belong to, for `{{call.thread}}` and the history."""
    on_progress: Callable[[Progress], object] | None
    """Gets each report of a running tool, on the caller's own thread or event loop."""


class Filters(TypedDict, total=False):
    """Which calls to read. They must match every filter."""

    run: str
    tool: str
    key: list[str]
    status: Status
    state: str
    kind: str
    since: str
    """An RFC 3339 time, or an age such as "15m". So is `until`."""
    until: str
    before: str
    """The oldest key of the page that was read last."""
    limit: int
    """Keeps the newest: 50 by default, and 1,000 at most."""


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
        answer = self._api.send(self._submit(calls, options))
        return [Result.from_json(result) for result in answer["results"]]

    async def abatch(
        self, calls: Iterable[Mapping[str, Any]], **options: Unpack[Options]
    ) -> list[Result]:
        answer = await self._api.asend(self._submit(calls, options))
        return [Result.from_json(result) for result in answer["results"]]

    def history(self, **filters: Unpack[Filters]) -> list[Record]:
        """Return the newest calls that match, oldest first."""
        answer = self._api.send(self._api.request("GET", "/v1/calls", query=dict(filters)))
        return [Record.from_json(call) for call in answer["calls"]]

    async def ahistory(self, **filters: Unpack[Filters]) -> list[Record]:
        answer = await self._api.asend(self._api.request("GET", "/v1/calls", query=dict(filters)))
        return [Record.from_json(call) for call in answer["calls"]]

    def approve(self, key: str, args: Mapping[str, Any] | None = None) -> None:
        """Let a held call run, with other arguments if they are given."""
        self._api.send(self._steer(key, "approve", args=None if args is None else dict(args)))

    async def aapprove(self, key: str, args: Mapping[str, Any] | None = None) -> None:
        await self._api.asend(
            self._steer(key, "approve", args=None if args is None else dict(args))
        )

    def reject(self, key: str, reason: str | None = None) -> None:
        """End a held call as denied. The reason is for the model to read."""
        self._api.send(self._steer(key, "reject", reason=reason))

    async def areject(self, key: str, reason: str | None = None) -> None:
        await self._api.asend(self._steer(key, "reject", reason=reason))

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

    def _submit(self, calls: Iterable[Mapping[str, Any]], options: Options) -> httpx.Request:
        body = {
            **{name: value for name, value in options.items() if name != "on_progress"},
            "calls": [dict(call) for call in calls],
            "id": options.get("id") or uuid.uuid4().hex,  # so that sending it again attaches
            "meta": dict(options.get("meta") or {}),
        }
        return self._api.request("POST", "/v1/calls", body=body)

    def _steer(self, key: str, action: str, **fields: Any) -> httpx.Request:
        body = {name: value for name, value in fields.items() if value is not None}
        return self._api.request("POST", f"/v1/calls/{quote(key, safe='')}/{action}", body=body)

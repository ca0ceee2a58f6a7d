"""The middleware that sends an agent's tool calls to the pool."""

import asyncio
import math
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from .._injected import injected_names
from ..pool import Pool
from .identity import call_id, marked
from .remote import RemoteCall
from .tools import PoolTool

Scope = str | Callable[[Any], str | None] | None
Meta = Mapping[str, str] | Callable[[Any], Mapping[str, str] | None] | None
_Answer = ToolMessage | Command[Any]

# How long a tool that the pool did not know is taken to be local.
_LISTING_SECONDS = 1.0


class PoolMiddleware(AgentMiddleware[Any, Any]):
    """Runs every tool that the pool knows on the pool, and leaves the others local.

    Nothing falls back to a local function: the pool may have the call already. So a tool with no
    live worker still goes to the pool, and a pool that cannot be asked raises UnreachableError.
    """

    def __init__(self, pool: Pool, *, scope: Scope = None, meta: Meta = None) -> None:
        self._pool, self._scope, self._meta = pool, scope, meta
        self._known: frozenset[str] = frozenset()
        self._listed = -math.inf
        self._listing = threading.Lock()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return marked(handler(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return marked(await handler(request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]
    ) -> _Answer:
        if request.tool and self._must_ask(request.tool):
            self._ask(request.tool)
        return handler(self._routed(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        if request.tool and self._must_ask(request.tool):
            await asyncio.to_thread(self._ask, request.tool)
        return await handler(self._routed(request))

    def _is_pooled(self, tool: BaseTool) -> bool:
        return tool.name in self._known or (isinstance(tool, PoolTool) and tool.pool is self._pool)

    def _must_ask(self, tool: BaseTool) -> bool:
        return not self._is_pooled(tool) and time.monotonic() - self._listed > _LISTING_SECONDS

    def _ask(self, tool: BaseTool) -> None:
        # Parallel calls share one listing. If it is slow they ask too, and so fail together.
        locked = self._listing.acquire(timeout=_LISTING_SECONDS)
        try:
            if self._must_ask(tool):
                self._known |= {spec.name for spec in self._pool.specs()}
                self._listed = time.monotonic()
        finally:
            if locked:
                self._listing.release()

    def _routed(self, request: ToolCallRequest) -> ToolCallRequest:
        local, context = request.tool, request.runtime.context
        # A model must not reach a tool of the pool that the agent was not given.
        if local is None or not self._is_pooled(local):
            return request
        remote = RemoteCall(
            name=local.name,
            description=local.description,
            args_schema={"type": "object", "properties": {}},  # the pool checks them
            tags=local.tags,
            metadata=local.metadata,
            callbacks=local.callbacks,
            pool=self._pool,
            options={
                "id": call_id(request),
                "scope": _label("scope", self._scope, context),
                "meta": _label("meta", self._meta, context),
            },
            tool_call_id=request.tool_call["id"] or "",
            injected=injected_names(local),
        )
        return request.override(tool=remote)


def _label(name: str, given: Scope | Meta, context: Any) -> Any:
    if given is not None:
        return given(context) if callable(given) else given
    return context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)

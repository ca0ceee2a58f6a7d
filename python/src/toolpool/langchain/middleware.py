"""The middleware that swaps an agent's own tools for ones that run on the pool."""

from collections.abc import Awaitable, Callable, Collection, Iterable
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

from .._binding import Meta, Scope
from ..pool import Pool
from .identity import marked
from .nested import Guard, inherited
from .routing import Router
from .settings import Settings

_Answer = ToolMessage | Command[Any]


class PoolMiddleware(AgentMiddleware[Any, Any]):
    """Runs the pool's tools on the pool, and leaves the others local.

    Nothing falls back to a local function: the pool may have the call already. So a tool with no
    live worker still goes to the pool, and a pool that cannot be asked raises UnreachableError.
    """

    def __init__(
        self,
        pool: Pool,
        *,
        scope: Scope = None,
        meta: Meta = None,
        raise_on: Collection[str] = (),
        local: Iterable[str | BaseTool | Callable[..., Any]] | None = None,
    ) -> None:
        self._pool, self._settings = pool, Settings(scope, meta, raise_on)
        self._router = Router(pool, local)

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
        # A model must not reach a tool of the pool that the agent was not given.
        if request.tool is None:
            return handler(request)
        if self._router.is_pooled(request.tool, request.runtime.tools):
            return handler(self._routed(request, request.tool))
        with self._guard(request, request.tool).watching():
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        if request.tool is None:
            return await handler(request)
        if await self._router.ais_pooled(request.tool, request.runtime.tools):
            return await handler(self._routed(request, request.tool))
        with self._guard(request, request.tool).watching():
            return await handler(request)

    def _routed(self, request: ToolCallRequest, tool: BaseTool) -> ToolCallRequest:
        bound = self._router.bound(tool)
        changes = {"routed": request.runtime, "settings": bound.settings.over(self._settings)}
        return request.override(tool=bound.model_copy(update=changes))

    def _guard(self, request: ToolCallRequest, running: BaseTool) -> Guard:
        def is_pooled(name: str) -> bool:
            return name != running.name and self._router.has_name(name, request.runtime.tools)

        return Guard(self._pool, inherited(self._pool, self._settings), is_pooled)

"""The methods of a Pool that give it to an agent. Each imports its framework on first use."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import httpx

from ._binding import Binding, Catalog, Meta, Scope
from ._client.api import API

if TYPE_CHECKING:
    from agents import FunctionTool
    from langchain_core.tools import BaseTool
    from pydantic_ai import Tool

    from .langchain.middleware import PoolMiddleware
    from .pool import Pool
    from .records import ToolSpec

_T = TypeVar("_T")
_Own: TypeAlias = _T | list[_T] | tuple[_T, ...]


class ForAgents:
    _api: API

    def tools(
        self,
        *own: _Own[BaseTool | Callable[..., Any]],
        scope: Scope = None,
        meta: Meta = None,
        raise_on: Collection[str] = (),
    ) -> list[BaseTool]:
        """Return LangChain tools that run on the pool, wherever they are used.

        They stand for `own`, which are LangChain tools, functions or lists of them. That needs no
        worker yet. With no `own`, they are the tools on offer now.

        `scope` and `meta` are values, or functions of the agent's runtime context. They default
        to the context's own `scope` and `meta`, if it has them. A failure whose kind is in
        `raise_on` raises CallFailedError, and a retry of it is a new call.
        """
        from .langchain.settings import Settings
        from .langchain.tools import PoolTool

        settings, pool = Settings(scope, meta, raise_on), cast("Pool", self)
        if not own:
            return [PoolTool.of(binding, settings) for binding in self._bindings(())]
        catalog = Catalog(pool)
        return [PoolTool.standing_for(tool, pool, catalog, settings) for tool in _each(own)]

    async def atools(
        self,
        *own: _Own[BaseTool | Callable[..., Any]],
        scope: Scope = None,
        meta: Meta = None,
        raise_on: Collection[str] = (),
    ) -> list[BaseTool]:
        from .langchain.settings import Settings
        from .langchain.tools import PoolTool

        if own:
            return self.tools(*own, scope=scope, meta=meta, raise_on=raise_on)
        settings, pool = Settings(scope, meta, raise_on), cast("Pool", self)
        offer = await self._api.asend(self._offer())
        return [PoolTool.of(b, settings) for b in _offered(pool, offer, await pool.aspecs())]

    def middleware(
        self,
        *,
        scope: Scope = None,
        meta: Meta = None,
        raise_on: Collection[str] = (),
        local: Iterable[str | BaseTool | Callable[..., Any]] | None = None,
    ) -> PoolMiddleware:
        """Return a LangChain middleware that sends an agent's own tools to the pool.

        `local` lists the tools that stay in the agent; all others then go to the pool. Without it,
        the pool's list of tools decides. The other options are those of `tools`.
        """
        from .langchain.middleware import PoolMiddleware

        pool = cast("Pool", self)
        return PoolMiddleware(pool, scope=scope, meta=meta, raise_on=raise_on, local=local)

    def openai_agents_tools(
        self, *own: _Own[Callable[..., Any]], scope: Scope = None, meta: Meta = None
    ) -> list[FunctionTool]:
        """Return tools for OpenAI Agents, as `tools` does. `own` are decorated functions."""
        from .openai_agents import function_tool

        return [function_tool(binding, scope, meta) for binding in self._bindings(own)]

    def pydantic_ai_tools(
        self, *own: _Own[Callable[..., Any]], scope: Scope = None, meta: Meta = None
    ) -> list[Tool[Any]]:
        """Return tools for Pydantic AI, as `tools` does. `own` are decorated functions."""
        from .pydantic_ai import function_tool

        return [function_tool(binding, scope, meta) for binding in self._bindings(own)]

    def _bindings(self, own: Collection[_Own[Callable[..., Any]]]) -> list[Binding]:
        pool = cast("Pool", self)
        if not own:
            return _offered(pool, self._api.send(self._offer()), pool.specs())
        catalog = Catalog(pool)
        return [Binding.of_decorated(pool, catalog, function) for function in _each(own)]

    def _offer(self) -> httpx.Request:
        return self._api.request("GET", "/v1/tools", query={"format": "openai"})


def _each(own: Iterable[Any]) -> list[Any]:
    return [tool for item in own for tool in (item if isinstance(item, list | tuple) else [item])]


def _offered(pool: Pool, offer: dict[str, Any], specs: list[ToolSpec]) -> list[Binding]:
    """Read a list of tools in OpenAI's format, whose schemas providers accept."""
    catalog, direct = Catalog(pool), {spec.name for spec in specs if spec.return_direct}
    return [
        Binding(
            pool,
            catalog,
            function["name"],
            function["description"],
            function["parameters"],
            return_direct=function["name"] in direct,
            matched=True,
        )
        for function in (tool["function"] for tool in offer["tools"])
    ]

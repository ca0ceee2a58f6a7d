"""The methods of a Pool that give it to an agent. Each imports its framework on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import httpx

from ._api import API

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from .langchain.middleware import Meta, PoolMiddleware, Scope
    from .pool import Pool


class ForAgents:
    _api: API

    def tools(self) -> list[BaseTool]:
        """Return the tools on offer now, as LangChain tools."""
        from .langchain.tools import tools_in

        return tools_in(self._api.send(self._offer()), cast("Pool", self))

    async def atools(self) -> list[BaseTool]:
        from .langchain.tools import tools_in

        return tools_in(await self._api.asend(self._offer()), cast("Pool", self))

    def middleware(self, *, scope: Scope = None, meta: Meta = None) -> PoolMiddleware:
        """Return a LangChain middleware that runs the pool's tools on the pool.

        `scope` and `meta` are values, or functions of the agent's runtime context. They default
        to the context's own `scope` and `meta`, if it has them.
        """
        from .langchain.middleware import PoolMiddleware

        return PoolMiddleware(cast("Pool", self), scope=scope, meta=meta)

    def _offer(self) -> httpx.Request:
        return self._api.request("GET", "/v1/tools", query={"format": "openai"})

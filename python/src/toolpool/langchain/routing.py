"""Which of an agent's tools belong to the pool."""

import asyncio
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from langchain_core.tools import BaseTool

from .._binding import Catalog
from .._injected import injected_names
from ..decorator import declaration_of
from ..errors import PoolError
from ..pool import Pool
from .settings import Settings
from .tools import PoolTool


class Router:
    """Decides by what the program said, and otherwise by the pool's list of tools.

    That list lacks a tool until its first worker has joined. So a missing tool counts as local
    only if a worker could not run it, or if the pool has some other tool of the same agent.
    """

    def __init__(
        self, pool: Pool, local: Iterable[str | BaseTool | Callable[..., Any]] | None
    ) -> None:
        if isinstance(local, str | BaseTool):
            raise TypeError("local takes a list of tools or of their names")
        self._pool, self._catalog = pool, Catalog(pool)
        self._local = None if local is None else {_name(tool) for tool in local}
        self._known: set[str] = set()
        self._bound: dict[str, tuple[BaseTool, PoolTool]] = {}

    def is_pooled(self, tool: BaseTool, others: list[BaseTool]) -> bool:
        """Report whether `tool` goes to the pool. `others` are all the tools of its agent."""
        settled = self._without_asking(tool)
        if settled is not None:
            return settled
        if self._pool_has(tool.name):
            return True
        return not injected_names(tool) and self._missing_is_pooled(tool.name, others)

    async def ais_pooled(self, tool: BaseTool, others: list[BaseTool]) -> bool:
        settled = self._without_asking(tool)
        if settled is not None:
            return settled
        return await asyncio.to_thread(self.is_pooled, tool, others)

    def has_name(self, name: str, others: list[BaseTool]) -> bool:
        """Report the same of a subagent's tool, of which only the name is known."""
        if tool := next((tool for tool in others if tool.name == name), None):
            return self.is_pooled(tool, others)
        if self._local is not None:
            return name not in self._local
        return self._pool_has(name) or self._missing_is_pooled(name, others)

    def bound(self, tool: BaseTool) -> PoolTool:
        if isinstance(tool, PoolTool):
            return tool
        own, bound = self._bound.get(tool.name, (None, None))
        if own is not tool or bound is None:
            bound = PoolTool.standing_for(tool, self._pool, self._catalog, Settings())
            self._bound[tool.name] = tool, bound
        return bound

    def _without_asking(self, tool: BaseTool) -> bool | None:
        if isinstance(tool, PoolTool):
            return True
        if self._local is not None and tool.name in self._local:
            return False
        return True if tool.name in self._known or declaration_of(tool) else None

    def _pool_has(self, name: str) -> bool:
        self._known.update(self._catalog.read())
        return name in self._known

    def _missing_is_pooled(self, name: str, others: list[BaseTool]) -> bool:
        if self._local is not None:
            return True
        advice = f'If {name} is meant to stay local, say so with pool.middleware(local=["{name}"])'
        names = {tool.binding.name if isinstance(tool, PoolTool) else tool.name for tool in others}
        if self._known.isdisjoint(names):
            raise PoolError(
                f"{name} was not run: the pool has none of this agent's tools, so their worker "
                f"may not be up yet. Start it, and resume. {advice}"
            )
        warnings.warn(f"{name} runs locally, as the pool does not have it. {advice}", stacklevel=1)
        return False


def _name(tool: str | BaseTool | Callable[..., Any]) -> str:
    if isinstance(tool, str):
        return tool
    return tool.name if isinstance(tool, BaseTool) else tool.__name__

"""What a middleware still governs inside a local tool, such as one that runs a subagent.

A subagent does not get its parent's middleware. It does get its parent's callbacks, and a callback
can stop a tool before it starts.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from ..errors import PoolError
from ..pool import Pool
from .settings import Settings

BOUND = "toolpool_bound"
"""A key of a PoolTool's metadata, whose value is the tool's name."""


@dataclass(eq=False)
class Guard(BaseCallbackHandler):
    """Stops a nested agent that is about to run one of the pool's tools in its own process."""

    pool: Pool
    settings: Settings
    is_pooled: Callable[[str], bool]

    raise_error = True
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = ignore_custom_event = True

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **details: Any) -> None:
        name = serialized["name"]
        if details.get("tool_call_id") is None:  # the program's own call, and not a model's
            return
        if (details.get("metadata") or {}).get(BOUND) == name:
            return
        if _current.get() not in (self, None):  # the nested agent has a middleware of its own
            return
        if self.is_pooled(name):
            raise PoolError(
                f"{name} belongs to the pool, and a subagent was about to run it locally: give "
                f"the agents pool.tools({name}) in its place, or keep it local with "
                f'pool.middleware(local=["{name}"])'
            )

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Guard | None] = ContextVar("toolpool_guard", default=None)
register_configure_hook(_current, inheritable=True)


def inherited(pool: Pool, settings: Settings) -> Settings:
    """Fill `settings` from the middleware of an enclosing agent, so a subagent keeps its tenant."""
    guard = _current.get()
    if guard is None or guard.pool is not pool:
        return settings
    # Not raise_on: the parent's retries would run the whole subagent again.
    return settings.over(Settings(guard.settings.scope, guard.settings.meta))

"""What the adapters of all frameworks share: a tool's tie to a pool, and a call's labels."""

from __future__ import annotations

import asyncio
import hashlib
import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .decorator import declaration_of
from .errors import PoolError
from .options import Name, name_text
from .records import ToolSpec

if TYPE_CHECKING:
    from .pool import Pool

Scope = Name | Callable[[Any], Name | None] | None
Meta = Mapping[str, Any] | Callable[[Any], Mapping[str, Any] | None] | None

_FRESH_SECONDS = 1.0
_MAX_THREAD_BYTES = 256


def label(name: str, given: Any, context: Any) -> Any:
    """Return `given`, or its value for the context, or else the context's own key or attribute."""
    if given is not None:
        value = given(context) if callable(given) else given
    else:
        value = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    return name_text(value)  # so that 7 and "7" are one identity, and 0 counts as given


def digest(*parts: Any) -> str:
    """Return an id for `parts`. Stored calls have such ids, so the encoding must never change."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def thread_name(conversation: object) -> str | None:
    """Return a framework's id of a conversation, or its digest if the pool would refuse it."""
    if conversation is None:
        return None
    name = str(conversation)
    return name if len(name.encode()) <= _MAX_THREAD_BYTES else digest(name)


class Catalog:
    """The tools that a pool knows, listed at most once a second."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._specs: dict[str, ToolSpec] = {}
        self._listed = -math.inf
        self._listing = threading.Lock()

    def read(self) -> dict[str, ToolSpec]:
        # Parallel calls share one listing. If it is slow they ask too, and so fail together.
        locked = self._listing.acquire(timeout=_FRESH_SECONDS)
        try:
            if self._is_stale():
                self._specs = {spec.name: spec for spec in self._pool.specs()}
                self._listed = time.monotonic()
            return self._specs
        finally:
            if locked:
                self._listing.release()

    async def aread(self) -> dict[str, ToolSpec]:
        return await asyncio.to_thread(self.read) if self._is_stale() else self._specs

    def _is_stale(self) -> bool:
        return time.monotonic() - self._listed > _FRESH_SECONDS


@dataclass
class Binding:
    """A tool as a model sees it, and the pool that runs it."""

    pool: Pool
    catalog: Catalog
    name: str
    description: str
    parameters: dict[str, Any]
    return_direct: bool = False
    matched: bool = False
    """The pool's tool of this name is known to be the same tool."""

    @classmethod
    def of_decorated(cls, pool: Pool, catalog: Catalog, function: Any) -> Binding:
        declared = declaration_of(function)
        if declared is None:
            raise TypeError(
                f"cannot bind {function!r} to the pool: give a function that has @toolpool.tool"
            )
        return cls(pool, catalog, declared.name, declared.description, declared.parameters)

    def check(self, specs: Mapping[str, ToolSpec]) -> None:
        """Raise if the pool has another tool under this name."""
        if self.matched or self.name not in specs:
            return
        ours, theirs = (
            sorted(schema.get("properties") or ())
            for schema in (self.parameters, specs[self.name].parameters)
        )
        if ours != theirs:
            raise PoolError(
                f"the agent's {self.name}({', '.join(ours)}) is not the pool's "
                f"{self.name}({', '.join(theirs)}), so neither was run: rename one, deploy the "
                "same version to both, or keep the agent's with pool.middleware(local=[...])"
            )
        self.matched = True

    async def needs_approval(self) -> bool:
        specs = await self.catalog.aread()
        return self.name in specs and specs[self.name].approval

"""A tools/call request, and what is common to every way of running it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..running import ASK_SECRET, CURRENT, REPORT, Call
from .langgraph_context import provide_stream_writer


@dataclass(frozen=True)
class Link:
    """How a running call reaches its worker."""

    report: Callable[[dict[str, Any]], None]
    ask_secret: Callable[[str], dict[str, Any]]


@dataclass(frozen=True)
class Request:
    name: str
    args: dict[str, Any]
    meta: Mapping[str, Any]

    @property
    def effect(self) -> str:
        """A worker that does not name the effect gets the most careful reading."""
        return str(self.meta.get("toolpool/effect", "side_effects"))

    def enter(self, link: Link) -> None:
        """Make this the running call of the current context."""
        meta = self.meta
        CURRENT.set(
            Call(
                idempotency_key=meta.get("toolpool/idempotency_key"),
                attempt=meta.get("toolpool/attempt", 1),
                scope=meta.get("toolpool/scope"),
                meta=meta.get("toolpool/meta", {}),
                key=meta.get("toolpool/key"),
                run=meta.get("toolpool/run"),
                thread=meta.get("toolpool/thread"),
                checkpoint=meta.get("toolpool/checkpoint"),
                callback_token=meta.get("toolpool/callback"),
            )
        )
        REPORT.set(link.report)
        ASK_SECRET.set(link.ask_secret)
        provide_stream_writer()

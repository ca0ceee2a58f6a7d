"""Turns an exception into an MCP result that keeps its kind, which steers the worker's retries."""

import math
import re

from mcp.types import CallToolResult, TextContent

from ..running import ToolError
from .kinds import classify

_QUERY = re.compile(r"(?<=\S)\?[\w%.-]+=[^\s'\"]*")


def failure(error: BaseException, effect: str = "side_effects") -> CallToolResult:
    """Report what a tool of the given effect raised."""
    said = classify(error, effect)
    text = "\n".join(dict.fromkeys(map(_describe, _leaves(error))))
    text = _QUERY.sub("?...", text)  # a URL's query often holds a key
    wait = said.retry_after if math.isfinite(said.retry_after) else 0
    return CallToolResult(
        content=[TextContent(text=text.encode(errors="replace").decode())],
        is_error=True,
        _meta={
            "toolpool/error": {"kind": said.kind, "no_effect": said.no_effect, "retry_after": wait}
        },
    )


def _leaves(error: BaseException) -> list[BaseException]:
    """Return the exceptions inside a group, however nested, or else `error` alone."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


def _describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:  # its own __str__ is broken
        text = ""
    if isinstance(error, ToolError):
        return text
    return f"{type(error).__name__}: {text}".removesuffix(": ")

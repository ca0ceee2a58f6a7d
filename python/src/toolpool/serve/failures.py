"""Turns an exception into an MCP result that keeps its kind, which steers the worker's retries."""

import math
import re
from contextlib import suppress

from mcp.types import CallToolResult, TextContent

from ..running import Kind, ToolError

# By class name, since httpx, requests, aiohttp and the providers' SDKs share no base class.
_KINDS: list[tuple[re.Pattern[str], Kind]] = [
    (re.compile(r"Timeout"), "timeout"),
    (re.compile(r"(Connect|Connection|Network|RemoteProtocol)Error$|^gaierror$"), "unavailable"),
    (re.compile(r"^FileNotFoundError$"), "not_found"),
    (re.compile(r"^PermissionError$"), "denied"),
    (re.compile(r"^(JSONDecode|Unicode)Error$"), "failed"),  # bad data, more often than arguments
    (re.compile(r"^ValueError$"), "invalid_args"),
]
_STATUSES: dict[object, Kind] = {
    401: "denied",
    403: "denied",
    404: "not_found",
    408: "timeout",
    429: "rate_limited",
    502: "unavailable",
    503: "unavailable",
    504: "timeout",
}
_QUERY = re.compile(r"(?<=\S)\?[\w%.-]+=[^\s'\"]*")
_MAX_CAUSES = 16


def failure(error: BaseException) -> CallToolResult:
    said = _classify(error)
    text = str(error) if said is error else f"{type(error).__name__}: {error}".removesuffix(": ")
    text = _QUERY.sub("?...", text)  # a URL's query often holds a key
    wait = said.retry_after if math.isfinite(said.retry_after) else 0
    return CallToolResult(
        content=[TextContent(text=text.encode(errors="replace").decode())],
        is_error=True,
        _meta={
            "toolpool/error": {"kind": said.kind, "no_effect": said.no_effect, "retry_after": wait}
        },
    )


def _classify(error: BaseException) -> ToolError:
    """Only a ToolError can claim no effect: a refused connection may be a tool's second step."""
    for _ in range(_MAX_CAUSES):
        if isinstance(error, ToolError):
            return error
        response = getattr(error, "response", error)
        status = getattr(response, "status_code", None) or getattr(response, "status", None)
        if isinstance(status, int) and status in _STATUSES:
            return ToolError("", kind=_STATUSES[status], retry_after=_retry_after(response))
        for pattern, kind in _KINDS:
            if any(pattern.search(cls.__name__) for cls in type(error).__mro__):
                return ToolError("", kind=kind)
        cause = error.__cause__ or getattr(error, "reason", None)  # urllib keeps it as the reason
        if not isinstance(cause, BaseException):
            break
        error = cause
    return ToolError("")


def _retry_after(response: object) -> float:
    with suppress(AttributeError, TypeError, ValueError):
        return float(getattr(response, "headers", {}).get("Retry-After", 0))
    return 0

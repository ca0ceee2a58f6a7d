"""Which kind of failure an exception is.

Only a ToolError can say that a try had no effect. Any other exception may have come after the
tool did its work, so unless the tool only reads, it gets no kind that suggests otherwise.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from subprocess import CalledProcessError

from ..running import Kind, ToolError

# By class name, since httpx, requests, aiohttp and the providers' SDKs share no base class.
_KINDS: list[tuple[re.Pattern[str], Kind]] = [
    (re.compile(r"Timeout"), "timeout"),
    (re.compile(r"(Connect|Connection|Network|RemoteProtocol)Error$|^gaierror$"), "unavailable"),
    (re.compile(r"Disconnected|IncompleteRead|^(ChunkedEncoding|SSLEOF)Error$"), "unavailable"),
    (re.compile(r"^FileNotFoundError$"), "not_found"),
    (re.compile(r"^PermissionError$"), "denied"),
    (re.compile(r"^(JSONDecode|Unicode)Error$"), "failed"),  # bad data, more often than arguments
    (re.compile(r"^ValueError$"), "invalid_args"),
]
_STATUSES: dict[int, Kind] = {
    401: "denied",
    403: "denied",
    404: "not_found",
    408: "timeout",
    429: "rate_limited",
    502: "unavailable",
    503: "unavailable",
    504: "timeout",
}
_TRANSIENT = ("timeout", "unavailable", "rate_limited")
_MAX_CAUSES = 16


def classify(error: BaseException, effect: str) -> ToolError:
    """Return the tool's own word on `error`, or else what can be inferred for its effect."""
    said = _stated_or_inferred(error, effect)
    if effect == "side_effects" and _cut_short(error):
        # Without no_effect, the worker makes either kind outcome_unknown.
        kind: Kind = "timeout" if said.kind == "timeout" else "unavailable"
        return ToolError("", kind=kind, retry_after=said.retry_after)
    return said


def _stated_or_inferred(error: BaseException, effect: str) -> ToolError:
    for cause in _causes(error):
        if isinstance(cause, ToolError):
            return cause
        if kind := _inferred_kind(cause):
            if effect != "read_only" and kind not in _TRANSIENT:
                kind = "failed"
            return ToolError("", kind=kind, retry_after=_retry_after(cause))
    return ToolError("")


def _cut_short(error: BaseException) -> bool:
    """Tell whether `error`, or one that it was raised over, leaves open how far the tool got."""
    for cause in _causes(error, implicit=True):
        if isinstance(cause, ToolError):
            return False
        if (
            not isinstance(cause, Exception)  # such as SystemExit
            or isinstance(cause, BaseExceptionGroup)  # a task group has cancelled its other tasks
            or type(cause).__name__ in ("CancelledError", "MemoryError")
            or _inferred_kind(cause) in _TRANSIENT
            or _status(cause) >= 500
            or _child_was_killed(cause)
        ):
            return True
    return False


def _child_was_killed(error: BaseException) -> bool:
    """A shell gives 128 more than the signal's number, and timeout(1) gives 124."""
    if not isinstance(error, CalledProcessError):
        return False
    return error.returncode < 0 or error.returncode == 124 or 128 < error.returncode <= 192


def _causes(error: BaseException, *, implicit: bool = False) -> Iterator[BaseException]:
    """Yield `error` and what lies behind it: with `implicit`, also what it was raised over."""
    for _ in range(_MAX_CAUSES):
        yield error
        if isinstance(error, BaseExceptionGroup):
            cause = error.exceptions[0]
        else:
            cause = error.__cause__ or getattr(error, "reason", None)  # urllib keeps it there
        if implicit and not isinstance(cause, BaseException):
            cause = error.__context__
        if not isinstance(cause, BaseException):
            return
        error = cause


def _inferred_kind(error: BaseException) -> Kind | None:
    if kind := _STATUSES.get(_status(error)):
        return kind
    for pattern, kind in _KINDS:
        if any(pattern.search(cls.__name__) for cls in type(error).__mro__):
            return kind
    return None


def _status(error: BaseException) -> int:
    response = getattr(error, "response", error)
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    return status if isinstance(status, int) else 0


def _retry_after(error: BaseException) -> float:
    response = getattr(error, "response", error)
    with suppress(AttributeError, TypeError, ValueError):
        return float(getattr(response, "headers", {}).get("Retry-After", 0))
    return 0

"""Turns an exception into an MCP result that keeps its kind, which steers the worker's retries."""

import math
import os
import re
import traceback
from datetime import timedelta
from pathlib import Path

from ..running import ToolError
from .kinds import classify
from .langgraph_context import explain
from .tool import ArgumentsError, Result, text_block

_QUERY = re.compile(r"(?<=\S)\?[\w%.-]+=[^\s'\"]*")
_OWN_FOLDER = f"{Path(__file__).parents[1]}{os.sep}"
# A worker keeps the first 16 KiB only, which would lose the end of a traceback.
_MAX_TRACEBACK_BYTES = 15_000


def failure(error: BaseException, effect: str = "side_effects") -> Result:
    """Report what a tool of the given effect raised."""
    said = classify(error, effect)
    text = "\n".join(dict.fromkeys(map(_describe, _leaves(error))))
    advice: dict[str, object] = {
        "kind": said.kind,
        "no_effect": said.no_effect,
        "retry_after": _seconds(said.retry_after),
    }
    if error.__traceback__ and not isinstance(error, ArgumentsError):
        advice["detail"] = _traceback(error)
    return {
        "content": [text_block(_clean(text))],
        "isError": True,
        "_meta": {"toolpool/error": advice},
    }


def not_begun(reason: str) -> Result:
    """Report a call whose tool did not run, so that it may be tried again."""
    return failure(ToolError(reason, kind="unavailable", no_effect=True))


def _seconds(wait: object) -> float:
    """A wait that is no number, such as a missing header, must not cost the call its answer."""
    try:
        seconds = wait.total_seconds() if isinstance(wait, timedelta) else float(str(wait))
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) else 0


def _clean(text: str) -> str:
    text = _QUERY.sub("?...", text)  # a URL's query often holds a key
    return text.encode(errors="replace").decode()


def _traceback(error: BaseException) -> str:
    """Return the traceback from the first frame that is not the server's own."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN_FOLDER):
        frames = frames.tb_next
    text = _clean("".join(traceback.format_exception(type(error), error, frames))).rstrip()
    if len(data := text.encode()) <= _MAX_TRACEBACK_BYTES:
        return text
    half = _MAX_TRACEBACK_BYTES // 2
    return (data[:half] + b"\n[cut]\n" + data[-half:]).decode(errors="ignore")


def _leaves(error: BaseException) -> list[BaseException]:
    """Return the exceptions inside a group, however nested, or else `error` alone."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


def _describe(error: BaseException) -> str:
    try:
        if explained := explain(error):
            return explained
        text = str(error)
    except Exception:  # its own __str__ is broken
        text = ""
    if isinstance(error, ToolError):
        return text
    return f"{type(error).__name__}: {text}".removesuffix(": ")

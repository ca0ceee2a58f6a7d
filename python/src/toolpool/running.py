"""What a served tool can learn of its call and its secrets, and say of its progress and failure."""

import asyncio
import json
import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "invalid_args",
    "denied",
    "not_found",
    "timeout",
    "rate_limited",
    "unavailable",
    "bad_output",
    "failed",
    "outcome_unknown",
]


@dataclass(frozen=True, kw_only=True)
class Call:
    """The call that a tool is running."""

    idempotency_key: str | None = None
    """The same on every try of a call, and on no other call."""
    attempt: int = 1
    scope: str | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    key: str | None = None
    """Names the call in the history."""
    run: str | None = None
    """The id of its run or batch."""
    thread: str | None = None
    checkpoint: Any = None
    """The last state that an earlier try gave to `checkpoint`."""
    callback_token: str | None = field(default=None, repr=False)
    """The secret with which the call of a tool with `callback=True` is given its result."""


CURRENT: ContextVar[Call] = ContextVar("toolpool.call")
REPORT: ContextVar[Callable[[dict[str, Any]], None]] = ContextVar("toolpool.report")
"""Sends the fields of an MCP progress notification."""
ASK_SECRET: ContextVar[Callable[[str], dict[str, Any]]] = ContextVar("toolpool.ask_secret")
"""Returns the worker's answer for a name, which has a value or a failure."""

_MAX_CHECKPOINT_BYTES = 64 << 10
_MAX_MESSAGE_CHARACTERS = 4096


def current_call() -> Call:
    """Return the running call. Outside a worker, as in a unit test, it is empty."""
    return CURRENT.get(Call())


def progress(done: float = 0, total: float | None = None, message: str = "") -> None:
    """Say how far the running call has got. Outside a worker this does nothing."""
    numbers = {"progress": float(done), "total": float(total or 0)}
    if not all(map(math.isfinite, numbers.values())):
        raise ValueError(f"progress takes finite numbers, not {done} of {total}")
    if not total:
        del numbers["total"]
    if report := REPORT.get(None):
        report({**numbers, "message": str(message)[:_MAX_MESSAGE_CHARACTERS]})


def checkpoint(state: Any) -> None:
    """Keep `state`, as JSON, for the call's next try: see `Call.checkpoint`.

    It does not wait until the state is stored. Outside a worker it only checks the state.
    """
    text = json.dumps(state, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    if (size := len(text.encode())) > _MAX_CHECKPOINT_BYTES:
        raise ValueError(
            f"the checkpoint takes {size} bytes, and the limit is {_MAX_CHECKPOINT_BYTES}: "
            "store the data elsewhere, and keep its address"
        )
    if (report := REPORT.get(None)) and current_call().key:
        report({"_meta": {"toolpool/checkpoint": json.loads(text)}})


def secret(name: str) -> str:
    """Return a secret of the running call's scope. The worker then hides it in all the tool says.

    Ask before the tool acts. A missing secret raises a ToolError that is denied, with no effect.
    """
    ask = ASK_SECRET.get(None)
    if ask is None:
        raise ToolError(
            "toolpool.secret() needs a running call: use it within a tool, and give a thread of "
            "your own the value, or the call's context with contextvars.copy_context().run"
        )
    match ask(str(name)):
        case {"value": str(value)}:
            return value
        case answer:
            said = answer["failure"]
            no_effect = said.get("no_effect", False)
            raise ToolError(said["message"], kind=said["kind"], no_effect=no_effect)


async def asecret(name: str) -> str:
    """Return `secret(name)`, and let the event loop run other calls while it is looked up."""
    return await asyncio.to_thread(secret, name)


class ToolError(Exception):
    """A tool raises it to classify its own failure.

    `no_effect` says that the try changed nothing, so even a tool with side effects may run again.
    `retry_after` is the least wait before that, in seconds. It may be the text of a header.
    """

    # For a subclass whose __init__ does not call this one.
    kind: Kind = "failed"
    no_effect: bool = False
    retry_after: float | str | None = 0

    def __init__(
        self,
        message: str,
        *,
        kind: Kind = "failed",
        no_effect: bool = False,
        retry_after: float | str | None = 0,
    ) -> None:
        super().__init__(message)
        self.kind, self.no_effect, self.retry_after = kind, no_effect, retry_after

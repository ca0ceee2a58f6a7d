"""What a served tool can learn of its call, and say of its failure."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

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


CURRENT: ContextVar[Call] = ContextVar("toolpool.call")


def current_call() -> Call:
    """Return the running call. Outside a worker, as in a unit test, it is empty."""
    return CURRENT.get(Call())


class ToolError(Exception):
    """A tool raises it to classify its own failure.

    `no_effect` says that the try changed nothing, so even a tool with side effects may run again.
    `retry_after` is the least wait before that, in seconds.
    """

    def __init__(
        self,
        message: str,
        *,
        kind: Kind = "failed",
        no_effect: bool = False,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.kind, self.no_effect, self.retry_after = kind, no_effect, retry_after

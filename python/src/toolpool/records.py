"""What the pool answers with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Status = Literal["ok", "error", "pending"]
Priority = Literal["high", "normal", "low"]


@dataclass(frozen=True, kw_only=True)
class _Record:
    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Read the API's form, ignoring the fields that a newer pool adds."""
        return cls(**{name: data[name] for name in cls.__dataclass_fields__ if name in data})


@dataclass(frozen=True, kw_only=True)
class ToolSpec(_Record):
    """A tool that the pool knows, with the state of its queue."""

    name: str
    description: str
    parameters: dict[str, Any]
    effect: Literal["read_only", "idempotent", "side_effects"]
    approval: bool = False
    on_demand: bool = False
    return_direct: bool = False
    """An agent should end its run with this tool's result."""
    workers: int = 0
    backlog: int = 0
    waits_for: dict[str, int] = field(default_factory=dict)
    """The backlog, counted by reason, such as "slots" or "rate"."""


@dataclass(frozen=True, kw_only=True)
class Result(_Record):
    """A call's answer or, while `status` is "pending", its `state`."""

    key: str
    tool_call_id: str
    name: str
    status: Status
    state: Literal["queued", "running", "retrying", "held", "parked"] | None = None
    content: str = ""
    """Text for a model."""
    value: Any = None
    """Structured output."""
    parts: list[dict[str, str]] = field(default_factory=list)
    """Images and files, each with a `media_type` and base64 `data`."""
    artifact: Any = None
    """What a model must not see."""
    error: dict[str, Any] | None = None
    """The `kind` and `message` of a failure."""
    attempts: int = 0
    cached: bool = False
    worker: str | None = None
    queued_ms: float = 0
    ran_ms: float = 0

    @property
    def index(self) -> int:
        """The call's place in its batch, or in the input of `map`."""
        return int(self.key.rpartition(".")[2].partition("-")[0])


@dataclass(frozen=True, kw_only=True)
class Record(Result):
    """A call in the history: its result, and what was asked."""

    args: Any = None
    scope: str | None = None
    meta: dict[str, str] = field(default_factory=dict)
    priority: Priority = "normal"
    replay_of: str | None = None
    submitted: str | None = None
    finished: str | None = None
    thread: str | None = None
    fork_of: str | None = None
    may_repeat: str | None = None
    """The key of a fork's call, if this one was held because it may be the same."""
    happened: bool | None = None
    """Whether a call with an unknown outcome took effect, once that is resolved."""
    traceback: str | None = field(default=None, repr=False)
    """Where the last try failed. `Pool.get` gives it, and `Pool.history` does not."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        # A result may be shown to a model, so the pool keeps a traceback only with its try.
        failures = [e["error"] for e in data.get("events") or () if e["type"] == "failed"]
        if failures and data["status"] != "ok":
            data = {**data, "traceback": failures[-1].get("detail")}
        return super().from_json(data)


@dataclass(frozen=True, kw_only=True)
class Progress(_Record):
    """A running tool's report. A `total` of 0 means unknown."""

    key: str
    done: float = 0
    total: float = 0
    message: str = ""

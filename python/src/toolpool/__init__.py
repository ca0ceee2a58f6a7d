"""Run tool calls on a toolpool, from plain Python or from a LangChain agent."""

from ._local import LocalPool, local
from .decorator import tool
from .errors import ConflictError, PoolError, UnreachableError
from .handle import Handle
from .pool import Filters, Options, Pool
from .records import Progress, Record, Result, ToolSpec
from .running import Call, ToolError, asecret, checkpoint, current_call, progress, secret

__all__ = [
    "Call",
    "ConflictError",
    "Filters",
    "Handle",
    "LocalPool",
    "Options",
    "Pool",
    "PoolError",
    "Progress",
    "Record",
    "Result",
    "ToolError",
    "ToolSpec",
    "UnreachableError",
    "asecret",
    "checkpoint",
    "current_call",
    "local",
    "progress",
    "secret",
    "tool",
]

"""Run tool calls on a toolpool, from plain Python or from a LangChain agent."""

from ._local import LocalPool, local
from .decorator import tool
from .errors import ConflictError, PoolError, UnreachableError
from .pool import Filters, Options, Pool
from .records import Record, Result, ToolSpec
from .running import Call, ToolError, checkpoint, current_call, progress

__all__ = [
    "Call",
    "ConflictError",
    "Filters",
    "LocalPool",
    "Options",
    "Pool",
    "PoolError",
    "Record",
    "Result",
    "ToolError",
    "ToolSpec",
    "UnreachableError",
    "checkpoint",
    "current_call",
    "local",
    "progress",
    "tool",
]

"""Run tool calls on a toolpool, from plain Python or from a LangChain agent."""

from .errors import ConflictError, PoolError, UnreachableError
from .pool import Filters, Options, Pool
from .records import Record, Result, ToolSpec
from .running import Call, ToolError, current_call

__all__ = [
    "Call",
    "ConflictError",
    "Filters",
    "Options",
    "Pool",
    "PoolError",
    "Record",
    "Result",
    "ToolError",
    "ToolSpec",
    "UnreachableError",
    "current_call",
]

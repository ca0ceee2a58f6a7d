"""What the server needs of a tool, whatever it was made from."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mcp.types import CallToolResult


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[CallToolResult]]


class NotServableError(Exception):
    """Says why a function cannot run on a worker."""

"""What the server needs of a tool, whatever it was made from."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from mcp.types import CallToolResult
from pydantic_core import to_jsonable_python

from ..running import ToolError


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any]], Coroutine[Any, Any, CallToolResult]]


class NotServableError(Exception):
    """Says why a function cannot run on a worker."""


class ArgumentsError(ToolError):
    """Refuses a call's arguments, before the tool's body has begun."""

    def __init__(self, reason: ValueError) -> None:
        super().__init__(str(reason), kind="invalid_args", no_effect=True)


def jsonable(value: Any) -> Any:
    """Return a tool's output as JSON's types. The tool has run by now, so a failure must say so."""
    try:
        return to_jsonable_python(value, fallback=str, bytes_mode="base64", inf_nan_mode="strings")
    except Exception as error:
        raise ToolError(f"its result has no JSON form: {error}", kind="bad_output") from None

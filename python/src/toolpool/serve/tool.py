"""What the server needs of a tool, whatever it was made from."""

import json
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from ..running import ToolError

Result = dict[str, Any]
"""The result of an MCP tools/call."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any]], Result | Coroutine[Any, Any, Result]]
    blocks: bool
    """Whether `run` needs a thread. Either way it may return a coroutine, for the event loop."""
    return_direct: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What the worker must apply, in the form of toolpool.yaml."""
    process_module: str | None = None
    """For a tool that runs in other processes, the module in which they find it."""


class NotServableError(Exception):
    """Says why a function cannot run on a worker."""


class ArgumentsError(ToolError):
    """Refuses a call's arguments, before the tool's body has begun."""

    def __init__(self, reason: ValueError) -> None:
        super().__init__(str(reason), kind="invalid_args", no_effect=True)


def text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def result_of(returned: Any) -> Result:
    """Give a string as text, and anything else both as JSON text and as the call's value."""
    value = jsonable(returned)
    if value is None or isinstance(value, str):
        return {"content": [text_block(value or "")]}
    content = [text_block(json.dumps(value, ensure_ascii=False))]
    if isinstance(value, dict):
        return {"content": content, "structuredContent": value}
    return {"content": content, "_meta": {"toolpool/value": value}}


def jsonable(value: Any, *, exact: bool = False) -> Any:
    """Return a tool's output as JSON's types. The tool has run by now, so a failure must say so.

    An object that has no such form is given as its text or, with `exact`, is a failure.
    """

    def other(unknown: Any) -> Any:
        if hasattr(unknown, "tolist"):  # arrays and their numbers, whose text leaves items out
            return unknown.tolist()
        if exact:
            raise TypeError(f"turn the {type(unknown).__name__} into lists, dicts or text")
        return str(unknown)

    try:
        # Only on its way to text does pydantic turn NaN, which JSON lacks, into a string.
        text = to_json(value, fallback=other, bytes_mode="base64", inf_nan_mode="strings")
        return json.loads(text, parse_constant=str)
    except Exception as error:
        raise ToolError(f"its result has no JSON form: {error}", kind="bad_output") from None

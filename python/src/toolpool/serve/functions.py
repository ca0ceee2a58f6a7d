"""A plain typed function as a tool."""

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any, get_type_hints

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, ConfigDict, PydanticUserError, create_model

from .tool import ArgumentsError, NotServableError, Tool, jsonable


def from_function(name: str, function: Callable[..., Any]) -> Tool:
    try:
        model = _arguments_of(name, function)
        parameters = model.model_json_schema()
    except (NameError, PydanticUserError) as error:
        reason = str(error).splitlines()[0]
        raise NotServableError(f"its type hints have no JSON form: {reason}") from None

    def call(args: dict[str, Any]) -> Any:
        try:
            checked = model.model_validate(args)
        except ValueError as error:
            raise ArgumentsError(error) from None
        try:
            return function(**{field.removeprefix("p_"): value for field, value in checked})
        except StopIteration as error:  # a future cannot hold it, and would never end
            raise RuntimeError("the function raised StopIteration") from error

    async def run(args: dict[str, Any]) -> CallToolResult:
        value = await asyncio.to_thread(call, args)
        return _result(await value if inspect.isawaitable(value) else value)

    return Tool(name, inspect.getdoc(function) or name, parameters, run)


def _arguments_of(name: str, function: Callable[..., Any]) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    if not hints or any(p.name not in hints for p in parameters):
        raise NotServableError("it lacks type hints")
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise NotServableError("not all of its parameters can be given by name")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise NotServableError("it is a generator")
    # Aliases let a parameter be named as pydantic's own attributes are, such as json or schema.
    fields: dict[str, Any] = {
        f"p_{p.name}": (hints[p.name], ... if p.default is p.empty else p.default)
        for p in parameters
    }
    config = ConfigDict(extra="forbid", alias_generator=lambda field: field.removeprefix("p_"))
    return create_model(name, __config__=config, **fields)


def _result(value: Any) -> CallToolResult:
    value = jsonable(value)
    if value is None or isinstance(value, str):
        return CallToolResult(content=[TextContent(text=value or "")])
    text = TextContent(text=json.dumps(value, ensure_ascii=False))
    if isinstance(value, dict):
        return CallToolResult(content=[text], structured_content=value)
    return CallToolResult(content=[text])

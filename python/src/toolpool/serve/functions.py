"""A plain typed function as a tool."""

import inspect
import json
from collections.abc import Awaitable, Callable, Coroutine
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, PydanticUserError, create_model

from .tool import ArgumentsError, NotServableError, Result, Tool, result_of


def from_function(name: str, function: Callable[..., Any], *, declared: bool) -> Tool:
    """With no hint at all, only a function that was `declared` to be a tool is one."""
    try:
        model = _arguments_of(name, function, declared)
        parameters = model.model_json_schema()
    except (NameError, PydanticUserError) as error:
        reason = str(error).splitlines()[0]
        raise NotServableError(f"its type hints have no JSON form: {reason}") from None

    def call(args: dict[str, Any]) -> Any:
        try:
            # A strict model takes a date or a tuple only from JSON text.
            checked = model.model_validate_json(json.dumps(args))
        except ValueError as error:
            raise ArgumentsError(error) from None
        return function(**{field.removeprefix("p_"): value for field, value in checked})

    def run(args: dict[str, Any]) -> Result | Coroutine[Any, Any, Result]:
        value = call(args)
        return _awaited(value) if inspect.isawaitable(value) else result_of(value)

    async def arun(args: dict[str, Any]) -> Result:
        return result_of(await call(args))

    blocks = not inspect.iscoroutinefunction(function)
    return Tool(name, inspect.getdoc(function) or name, parameters, run if blocks else arun, blocks)


async def _awaited(value: Awaitable[Any]) -> Result:
    return result_of(await value)


def _without_return(function: Callable[..., Any]) -> Any:
    """Hide the result's hint, which is not used, and may be imported only for a type checker."""
    hints = dict(getattr(function, "__annotations__", {}))
    hints.pop("return", None)
    generic = getattr(function, "__type_params__", ())
    return SimpleNamespace(__annotations__=hints, __wrapped__=function, __type_params__=generic)


def _arguments_of(name: str, function: Callable[..., Any], declared: bool) -> type[BaseModel]:
    hints = get_type_hints(_without_return(function) if declared else function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    if untyped := [p.name for p in parameters if p.name not in hints]:
        raise NotServableError(f"it lacks type hints for {', '.join(untyped)}")
    if not (hints or declared):
        raise NotServableError("it lacks type hints")
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise NotServableError("not all of its parameters can be given by name")
    body = function.__wrapped__ if declared and hasattr(function, "__wrapped__") else function
    if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
        raise NotServableError("it is a generator")
    # Aliases let a parameter be named as pydantic's own attributes are, such as json or schema.
    fields: dict[str, Any] = {
        f"p_{p.name}": (hints[p.name], ... if p.default is p.empty else p.default)
        for p in parameters
    }
    config = ConfigDict(extra="forbid", alias_generator=lambda field: field.removeprefix("p_"))
    return create_model(name, __config__=config, **fields)

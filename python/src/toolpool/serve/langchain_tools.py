"""A LangChain tool as a tool."""

import asyncio
from copy import deepcopy
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent
from pydantic_core import to_json

from .._injected import injected_names
from ..running import ToolError
from .tool import ArgumentsError, NotServableError, Tool, jsonable


def from_langchain(tool: BaseTool) -> Tool:
    if injected := injected_names(tool):
        raise NotServableError(f"only an agent can give it {', '.join(sorted(injected))}")

    async def run(args: dict[str, Any]) -> CallToolResult:
        await asyncio.to_thread(_check, tool, args)
        call = {"type": "tool_call", "id": "toolpool", "name": tool.name, "args": args}
        message = await tool.ainvoke(call)
        if not isinstance(message, ToolMessage):
            raise ToolError(
                "a Command cannot leave a worker: keep this tool local", kind="bad_output"
            )
        return CallToolResult(
            content=_content(message),
            is_error=message.status == "error",
            _meta={"toolpool/artifact": jsonable(message.artifact)},
        )

    parameters = convert_to_openai_tool(tool)["function"]["parameters"]
    return Tool(tool.name, tool.description, parameters, run)


def _check(tool: BaseTool, args: dict[str, Any]) -> None:
    """Check arguments ahead of LangChain, whose refusal looks the same as an error of the body."""
    schema: Any = tool.args_schema
    if schema is None or isinstance(schema, dict) or tool.handle_validation_error:
        return
    validate = getattr(schema, "model_validate", None) or schema.parse_obj  # the latter: pydantic 1
    try:
        validate(deepcopy(args))  # a validator may change what it is given
    except ValueError as error:
        raise ArgumentsError(error) from None


def _content(message: ToolMessage) -> list[ContentBlock]:
    if isinstance(message.content, str) or all(isinstance(b, str) for b in message.content):
        return [_text(message.content)]
    return [_block(dict(block)) for block in message.content_blocks]


def _block(block: dict[str, Any]) -> ContentBlock:
    match block:
        case {"type": "text", "text": text}:
            return _text(text)
        case {"type": "image", "base64": data, "mime_type": media_type}:
            return ImageContent(data=data, mime_type=media_type)
    return _text(block)


def _text(value: Any) -> TextContent:
    return TextContent(
        text=value if isinstance(value, str) else to_json(value, fallback=str).decode()
    )

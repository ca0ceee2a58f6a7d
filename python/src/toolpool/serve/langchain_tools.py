"""A LangChain tool as a tool."""

from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent
from pydantic_core import to_json, to_jsonable_python

from .._injected import injected_names
from ..running import ToolError
from .tool import NotServableError, Tool


def from_langchain(tool: BaseTool) -> Tool:
    if injected := injected_names(tool):
        raise NotServableError(f"only an agent can give it {', '.join(sorted(injected))}")

    async def run(args: dict[str, Any]) -> CallToolResult:
        call = {"type": "tool_call", "id": "toolpool", "name": tool.name, "args": args}
        message = await tool.ainvoke(call)
        if not isinstance(message, ToolMessage):
            raise ToolError(
                "a Command cannot leave a worker: keep this tool local", kind="bad_output"
            )
        artifact = to_jsonable_python(message.artifact, fallback=str, bytes_mode="base64")
        return CallToolResult(
            content=_content(message),
            is_error=message.status == "error",
            _meta={"toolpool/artifact": artifact},
        )

    parameters = convert_to_openai_tool(tool)["function"]["parameters"]
    return Tool(tool.name, tool.description, parameters, run)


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

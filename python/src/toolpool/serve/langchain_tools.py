"""A LangChain tool as a tool."""

from copy import deepcopy
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import Tool as SimpleTool
from langchain_core.tools.base import TOOL_MESSAGE_BLOCK_TYPES
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_core import to_json

from .._injected import injected_names
from ..running import ToolError
from .tool import ArgumentsError, NotServableError, Result, Tool, jsonable, result_of, text_block


def from_langchain(tool: BaseTool) -> Tool:
    if injected := injected_names(tool):
        raise NotServableError(f"only an agent can give it {', '.join(sorted(injected))}")

    def run(args: dict[str, Any]) -> Result:
        _check(tool, args)
        return _result(tool.invoke(_input(tool, args)))

    async def arun(args: dict[str, Any]) -> Result:
        _check(tool, args)
        return _result(await tool.ainvoke(_input(tool, args)))

    parameters = convert_to_openai_tool(tool)["function"]["parameters"]
    blocks = not _has_coroutine(tool)
    return Tool(
        tool.name, tool.description, parameters, run if blocks else arun, blocks, tool.return_direct
    )


def _has_coroutine(tool: BaseTool) -> bool:
    """Without one, ainvoke would use a thread whose end nobody sees after a cancel."""
    if isinstance(tool, StructuredTool | SimpleTool):
        return tool.coroutine is not None
    return type(tool)._arun is not BaseTool._arun or type(tool).ainvoke is not BaseTool.ainvoke


def _input(tool: BaseTool, args: dict[str, Any]) -> dict[str, Any]:
    """A call without an id gives what the tool returned. One with an id gives a message.

    Only the message holds an artifact or a handled error, but its data has become text.
    """
    plain = tool.response_format == "content"
    handles_errors = tool.handle_tool_error or tool.handle_validation_error
    call_id = None if plain and not handles_errors else "toolpool"
    return {"type": "tool_call", "id": call_id, "name": tool.name, "args": args}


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


def _result(output: Any) -> Result:
    items = output if isinstance(output, list) else [output]
    if isinstance(output, ToolMessage):
        return _result_of_message(output)
    if any(isinstance(item, ToolOutputMixin) for item in items):
        raise ToolError("a Command cannot leave a worker: keep this tool local", kind="bad_output")
    if isinstance(output, list) and _are_blocks(output):
        return _result_of_message(ToolMessage(output, tool_call_id="toolpool"))
    return result_of("null" if output is None else output)


def _are_blocks(items: list[Any]) -> bool:
    others = [item for item in items if not isinstance(item, str)]
    return bool(others) and all(
        isinstance(item, dict) and item.get("type") in TOOL_MESSAGE_BLOCK_TYPES for item in others
    )


def _result_of_message(message: ToolMessage) -> Result:
    if isinstance(message.content, str) or all(isinstance(b, str) for b in message.content):
        result = result_of(message.content)
    else:
        result = {"content": [_block(dict(block)) for block in message.content_blocks]}
    result["isError"] = message.status == "error"
    result.setdefault("_meta", {})["toolpool/artifact"] = jsonable(message.artifact, exact=True)
    return result


def _block(block: dict[str, Any]) -> dict[str, Any]:
    match block:
        case {"type": "text", "text": str(text)}:
            return text_block(text)
        case {"type": "image" | "audio" as kind, "base64": data, "mime_type": media_type}:
            return {"type": kind, "data": data, "mimeType": media_type}
        case {"base64": data, "mime_type": media_type}:
            name = block.get("filename") or block.get("extras", {}).get("filename") or "file"
            resource = {"uri": name, "blob": data, "mimeType": media_type}
            return {"type": "resource", "resource": resource}
    return text_block(to_json(block, fallback=str).decode())

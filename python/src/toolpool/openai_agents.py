"""The pool in OpenAI Agents. `Pool.openai_agents_tools` is the way in, or `mcp_meta` over MCP."""

import json
import uuid
from typing import Any

try:
    from agents import (
        FunctionTool,
        RunContextWrapper,
        ToolOutputFileContent,
        ToolOutputImage,
        ToolOutputText,
    )
    from agents.mcp import MCPToolMetaContext
    from agents.tool_context import ToolContext
except ModuleNotFoundError as error:
    error.add_note("This needs OpenAI Agents: install toolpool with its [openai-agents] extra.")
    raise

from ._binding import Binding, Meta, Scope, digest, label, thread_name
from ._client import decided
from .options import Name
from .records import Result


def function_tool(binding: Binding, scope: Scope, meta: Meta) -> FunctionTool:
    async def needs_approval(*_: Any) -> bool:
        return await binding.needs_approval()

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        options = decided.options_for(scope, meta, context.context)
        options["id"] = _call_id(context, options["scope"])
        options["thread"] = thread_name(context.run_config and context.run_config.group_id)
        args = _parsed(arguments)
        if not isinstance(args, dict):
            return f"Error: the arguments of {binding.name} must be a JSON object."
        approved = context.is_tool_approved(context.tool_name, context.tool_call_id) is True
        return _output(await decided.run(binding, args, options, approved))

    return FunctionTool(
        name=binding.name,
        description=binding.description,
        params_json_schema=binding.parameters,
        on_invoke_tool=invoke,
        strict_json_schema=False,  # strict would make every optional argument required
        needs_approval=needs_approval,
    )


def mcp_meta(request: MCPToolMetaContext) -> dict[str, Any]:
    """An MCP server's `tool_meta_resolver`, which gives each call its `toolpool/id`."""
    context = request.run_context
    return {"toolpool/id": _call_id(context, label("scope", None, context.context))}


def _call_id(context: RunContextWrapper[Any], scope: Name | None) -> str:
    """Derive the id from the context's `run_id`, the call, and how many equal ones came before.

    The SDK stores nothing while a tool runs, so a killed run asks the model again, and gets other
    ids from it. Only the program knows that the two runs are one.
    """
    run = label("run_id", None, context.context)
    if not run or not isinstance(context, ToolContext):
        return "oa-" + uuid.uuid4().hex
    # The SDK's list of the run's calls is private, but it alone is kept in a RunState.
    calls = context._tool_invocations
    fingerprint = calls[context.tool_call_id].fingerprint
    equal = [call_id for call_id, call in calls.items() if call.fingerprint == fingerprint]
    number = equal.index(context.tool_call_id)
    return "oa-" + digest(scope, run, context.tool_name, _parsed(context.tool_arguments), number)


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments


def _output(result: Result) -> Any:
    if result.state == "held":
        return f"Error: {result.name} has not run: call {result.key} awaits approval."
    parts = [_part(part["media_type"], part["data"]) for part in result.parts]
    return [ToolOutputText(text=result.content), *parts] if parts else result.content


def _part(media_type: str, data: str) -> ToolOutputImage | ToolOutputFileContent | ToolOutputText:
    url = f"data:{media_type};base64,{data}"
    if media_type.startswith("image/"):
        return ToolOutputImage(image_url=url)
    if media_type == "application/pdf":
        return ToolOutputFileContent(file_data=url, filename="result.pdf")
    return ToolOutputText(text=f"[a file of type {media_type}, which cannot be shown]")

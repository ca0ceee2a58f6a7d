"""The pool in Pydantic AI. `Pool.pydantic_ai_tools` is the way in, or `mcp_call` over MCP."""

import base64
from collections.abc import Awaitable, Callable
from typing import Any

try:
    from pydantic_ai import ApprovalRequired, BinaryContent, RunContext, Tool, ToolReturn
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import ModelResponse
except ModuleNotFoundError as error:
    error.add_note("This needs Pydantic AI: install toolpool with its [pydantic-ai] extra.")
    raise

from ._binding import Binding, Meta, Scope, digest, label, thread_name
from ._client import decided
from .options import Name
from .records import Result


def function_tool(binding: Binding, scope: Scope, meta: Meta) -> Tool[Any]:
    async def invoke(context: RunContext[Any], /, **args: Any) -> ToolReturn[Any]:
        # Nothing is submitted yet, as a tool is not told of a denial, and so could not end it.
        if not context.tool_call_approved and await binding.needs_approval():
            raise ApprovalRequired
        options = decided.options_for(scope, meta, context.deps)
        options["id"] = _call_id(context, options["scope"])
        options["thread"] = thread_name(context.conversation_id)
        return _output(await decided.run(binding, args, options, context.tool_call_approved))

    return Tool.from_schema(
        invoke, binding.name, binding.description, binding.parameters, takes_ctx=True
    )


async def mcp_call(
    context: RunContext[Any], call: Callable[..., Awaitable[Any]], name: str, args: dict[str, Any]
) -> Any:
    """An MCPToolset's `process_tool_call`, which gives each call its `toolpool/id`."""
    call_id = _call_id(context, label("scope", None, context.deps))
    return await call(name, args, metadata={"toolpool/id": call_id})


def _call_id(context: RunContext[Any], scope: Name | None) -> str:
    """Derive the id from the model's response, which a stored history keeps.

    If the deps have a `run_id`, derive it from that, the call, and how many equal ones came
    before. It then holds for a run that asks the model again, too.
    """
    responses = [message for message in context.messages if isinstance(message, ModelResponse)]
    last = responses[-1]
    run = label("run_id", None, context.deps)
    call = next((c for c in last.tool_calls if c.tool_call_id == context.tool_call_id), None)
    if not run or call is None:
        when = last.timestamp.timestamp()
        return "pa-" + digest(last.run_id, when, context.tool_call_id, context.tool_name)
    asked = call.tool_name, call.args_as_dict()
    earlier = [c for response in responses[:-1] for c in response.tool_calls]
    earlier += last.tool_calls[: last.tool_calls.index(call)]
    number = sum((c.tool_name, c.args_as_dict()) == asked for c in earlier)
    return "pa-" + digest(scope, run, asked, number)


def _output(result: Result) -> ToolReturn[Any]:
    if result.state == "held":
        raise ApprovalRequired({"key": result.key})
    if result.status == "error":
        raise ToolFailed(result.content)
    parts = [_part(part["media_type"], part["data"]) for part in result.parts]
    return ToolReturn(
        [result.content, *parts] if parts else result.content,
        metadata={"key": result.key, "artifact": result.artifact},
    )


def _part(media_type: str, data: str) -> BinaryContent | str:
    if media_type.startswith("image/") or media_type == "application/pdf":
        return BinaryContent(base64.b64decode(data), media_type=media_type)
    return f"[a file of type {media_type}, which cannot be shown]"

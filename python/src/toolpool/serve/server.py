"""The MCP server."""

import asyncio
import sys
import traceback
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ..running import CURRENT, Call, ToolError
from .failures import failure
from .isolation import finished_task, run_despite_exits
from .tool import Tool

# Threads start on demand, and the worker's concurrency is the real bound. asyncio's is 32 at most.
_MAX_THREADS = 4096


def serve(tools: Mapping[str, Tool]) -> None:
    """Serve on stdin and stdout, until stdin ends."""
    run_despite_exits(_serve(tools))


async def _serve(tools: Mapping[str, Tool]) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=t.name, description=t.description, input_schema=t.parameters)
                for t in tools.values()
            ]
        )

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in tools:
            return failure(ToolError(f"there is no tool {call.name}, only {', '.join(tools)}"))
        meta: Mapping[str, Any] = call.meta or {}
        CURRENT.set(_call_in(meta))
        task = await finished_task(tools[call.name].run(call.arguments or {}))
        try:
            result = task.result()
        except BaseException as error:
            traceback.print_exception(error)
            # A worker that does not name the effect gets the most careful reading.
            return failure(error, meta.get("toolpool/effect", "side_effects"))
        try:
            result.model_dump_json()  # what cannot be written would otherwise end the server
        except ValueError as error:
            return failure(ToolError(str(error), kind="bad_output"))
        return result

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MAX_THREADS))
    server: Server[Any] = Server("toolpool", on_list_tools=list_tools, on_call_tool=call_tool)
    # The SDK takes both descriptors for itself, so not even a tool's child process can reach them.
    async with stdio_server() as (reader, writer):
        with redirect_stdout(sys.stderr):
            await server.run(reader, writer, server.create_initialization_options())


def _call_in(meta: Mapping[str, Any]) -> Call:
    return Call(
        idempotency_key=meta.get("toolpool/idempotency_key"),
        attempt=meta.get("toolpool/attempt", 1),
        scope=meta.get("toolpool/scope"),
        meta=meta.get("toolpool/meta", {}),
    )

"""The pool's tools as LangChain tools."""

from typing import Any, Literal

from langchain_core.tools import BaseTool, ToolException
from pydantic import Field

from ..pool import Pool
from ..records import Result

Content = str | list[str | dict[Any, Any]]


class PoolTool(BaseTool):
    """A tool that runs on the pool. Without the middleware, each use of it is a new call."""

    pool: Pool = Field(exclude=True, repr=False)
    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"
    handle_tool_error: bool = True

    def _run(self, /, **args: Any) -> tuple[Content, Any]:
        return _output(self.pool.call(self.name, args))

    async def _arun(self, /, **args: Any) -> tuple[Content, Any]:
        return _output(await self.pool.acall(self.name, args))


def tools_in(offer: dict[str, Any], pool: Pool) -> list[BaseTool]:
    """Read a list of tools in OpenAI's format, whose schemas providers accept."""
    return [
        PoolTool(
            name=f["name"], description=f["description"], args_schema=f["parameters"], pool=pool
        )
        for f in (tool["function"] for tool in offer["tools"])
    ]


def _output(result: Result) -> tuple[Content, Any]:
    if result.status == "pending":
        raise ToolException(f"Error: {result.name} has not run: call {result.key} awaits approval.")
    if result.status == "error":
        raise ToolException(result.content)
    return content_of(result), result.artifact


def content_of(result: Result) -> Content:
    """Return a result's text, with its images if it has any."""
    images = [
        {"type": "image", "base64": part["data"], "mime_type": part["media_type"]}
        for part in result.parts
        if part["media_type"].startswith("image/")
    ]
    return [{"type": "text", "text": result.content}, *images] if images else result.content

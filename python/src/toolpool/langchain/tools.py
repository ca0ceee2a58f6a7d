"""LangChain tools that run on the pool."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Self, cast

from langchain.tools import ToolRuntime
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as make_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.runtime import Runtime, get_runtime
from pydantic import Field, SkipValidation

from .._binding import Binding, Catalog, label, thread_name
from .._injected import injected_names
from ..decorator import declaration_of
from ..pool import Options, Pool
from ..records import Result
from .call import AgentCall
from .identity import call_id, has_siblings
from .nested import BOUND, inherited
from .settings import Settings
from .step import step_of

Content = str | list[str | dict[Any, Any]]

# ToolNode puts its ToolRuntime in this argument, and `_prepared` swaps that for the call.
_HIDDEN = "toolpool_call"


def _injections(toolpool_call: ToolRuntime[Any, Any]) -> None:
    """ToolNode reads what to inject from the type hints of a tool's `func`."""


class PoolTool(BaseTool):
    """A tool that runs on the pool or fails.

    In a graph, a model's call has an id that survives a resume, and interrupts for approval.
    Elsewhere each use is a new call.
    """

    binding: SkipValidation[Any] = Field(exclude=True, repr=False)
    settings: SkipValidation[Any] = Field(exclude=True, repr=False)
    injected: frozenset[str] = frozenset()
    """What LangChain gives to the tool that this one stands for. It is never sent."""
    routed: SkipValidation[Any] = Field(default=None, exclude=True, repr=False)
    """The ToolRuntime of the one call for which the middleware made this copy."""
    func: Callable[..., Any] = Field(default=_injections, exclude=True, repr=False)

    @classmethod
    def of(cls, binding: Binding, settings: Settings, **fields: Any) -> Self:
        name = fields.pop("name", binding.name)
        return cls(
            name=name,
            description=binding.description,
            args_schema=binding.parameters,
            return_direct=binding.return_direct,
            metadata={**(fields.pop("metadata", None) or {}), BOUND: name},
            binding=binding,
            settings=settings,
            **fields,
        )

    @classmethod
    def standing_for(cls, own: Any, pool: Pool, catalog: Catalog, settings: Settings) -> Self:
        """Bind a LangChain tool or a function. It is never run here."""
        declared = declaration_of(own)
        if not isinstance(own, BaseTool):
            if declared or not callable(own):
                return cls.of(Binding.of_decorated(pool, catalog, own), settings)
            own = make_tool(own, description=None if own.__doc__ else own.__name__)
        if isinstance(own, PoolTool):
            declared, name = None, own.binding.name
        else:
            name = declared.name if declared else own.name
        parameters = convert_to_openai_tool(own)["function"]["parameters"]
        return cls.of(
            Binding(pool, catalog, name, own.description, parameters, own.return_direct),
            settings,
            name=own.name,
            tags=own.tags,
            metadata=own.metadata,
            callbacks=own.callbacks,
            extras=own.extras,
            injected=injected_names(own),
        )

    @property
    def _injected_args_keys(self) -> frozenset[str]:
        """What tracing leaves out. BaseTool would read it from `_run` again for each copy."""
        return frozenset([_HIDDEN])

    @property
    def pool(self) -> Pool:
        return cast(Pool, self.binding.pool)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return super().invoke(self._prepared(input), config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await super().ainvoke(self._prepared(input), config, **kwargs)

    def _run(self, /, toolpool_call: Any = None, **args: Any) -> Any:
        if not self.binding.matched:
            self.binding.check(self.binding.catalog.read())
        if isinstance(toolpool_call, AgentCall):
            return self._output(toolpool_call.run(args), toolpool_call.tool_call_id)
        result = self.pool.call(self.binding.name, args, **self._options(_graph_runtime()))
        return self._output(result, toolpool_call)

    async def _arun(self, /, toolpool_call: Any = None, **args: Any) -> Any:
        if not self.binding.matched:
            self.binding.check(await self.binding.catalog.aread())
        if isinstance(toolpool_call, AgentCall):
            return self._output(await toolpool_call.arun(args), toolpool_call.tool_call_id)
        result = await self.pool.acall(self.binding.name, args, **self._options(_graph_runtime()))
        return self._output(result, toolpool_call)

    def _prepared(self, given: Any) -> Any:
        """Add to a model's call its AgentCall or, outside a graph, its tool_call_id."""
        if not (isinstance(given, dict) and given.get("type") == "tool_call"):
            return given
        args = {k: v for k, v in given["args"].items() if k != _HIDDEN and k not in self.injected}
        runtime = self.routed or given["args"].get(_HIDDEN)
        if not isinstance(runtime, ToolRuntime):
            runtime = None
        graph = runtime or _graph_runtime()
        tool_call_id = given["id"] or ""
        if graph is None or graph.execution_info is None:
            return {**given, "args": {**args, _HIDDEN: tool_call_id}}
        task = graph.execution_info
        step = step_of(task)
        if runtime and has_siblings(runtime):
            step.has_siblings = True
        call = ToolCall(name=self.name, args=args, id=given["id"])
        agent_call = AgentCall(
            self.pool,
            self.binding.name,
            tool_call_id,
            call_id(call, task, runtime, routed=self.routed is not None),
            self._options(graph, tool_call_id),
            step,
            self.settings.raise_on,
        )
        return {**given, "args": {**args, _HIDDEN: agent_call}}

    def _options(
        self, graph: Runtime[Any] | ToolRuntime[Any, Any] | None, tool_call_id: str | None = None
    ) -> Options:
        settings, context = inherited(self.pool, self.settings), graph.context if graph else None
        options: Options = {
            "scope": label("scope", settings.scope, context),
            "meta": label("meta", settings.meta, context),
        }
        if graph and graph.execution_info:
            write = graph.stream_writer
            options["thread"] = thread_name(graph.execution_info.thread_id)
            options["on_progress"] = lambda report: write(
                {"toolpool": {"name": self.name, "tool_call_id": tool_call_id, **asdict(report)}}
            )
        return options

    def _output(self, result: Result, tool_call_id: str | None) -> Content | ToolMessage:
        content = _content(result)
        if tool_call_id is None:
            return content
        facts = {name: getattr(result, name) for name in ("key", "worker", "attempts", "cached")}
        return ToolMessage(
            content,
            tool_call_id=tool_call_id,
            name=self.name,
            status="success" if result.status == "ok" else "error",
            artifact=result.artifact,
            response_metadata={"toolpool": {**facts, "error": result.error}},
        )


def _graph_runtime() -> Runtime[Any] | None:
    try:
        return get_runtime()
    except (RuntimeError, KeyError):
        return None


def _content(result: Result) -> Content:
    """Return a result's text, with its images and files if it has any."""
    if result.state == "held":
        return f"Error: {result.name} has not run: call {result.key} awaits approval."
    blocks = [_block(part["media_type"], part["data"]) for part in result.parts]
    return [{"type": "text", "text": result.content}, *blocks] if blocks else result.content


def _block(media_type: str, data: str) -> dict[str, Any]:
    if media_type.startswith("image/"):
        return {"type": "image", "base64": data, "mime_type": media_type}
    if media_type == "application/pdf":  # OpenAI refuses a file with no name
        name = {"filename": "result.pdf"}
        return {"type": "file", "base64": data, "mime_type": media_type, "extras": name}
    # A provider refuses the whole request for a type that it does not take.
    return {"type": "text", "text": f"[a file of type {media_type}, which cannot be shown]"}

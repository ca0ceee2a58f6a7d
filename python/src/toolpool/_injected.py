"""The parameters of a LangChain tool that a model never fills."""

from functools import partial
from typing import get_type_hints

from langchain_core.tools import BaseTool
from langchain_core.utils.pydantic import get_fields

# LangChain fills callbacks and run_manager itself, wherever the tool runs.
_NOT_FROM_AN_AGENT = {"return", "args", "kwargs", "callbacks", "run_manager"}


def injected_names(tool: BaseTool) -> frozenset[str]:
    """Return what `tool` takes but hides from the model: its state, store, runtime and the like."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    bound: set[str] = set()
    if isinstance(function, partial):
        bound = set(function.keywords)
        function = function.func
    taken = set(get_type_hints(function)) - _NOT_FROM_AN_AGENT - bound if function else set()
    shown = tool.tool_call_schema
    if isinstance(shown, dict):
        return frozenset(taken - set(shown.get("properties", ())))
    taken |= set(get_fields(tool.get_input_schema()))
    # LangGraph fills a parameter named runtime whatever its type.
    return frozenset(taken - (set(get_fields(shown)) - {"runtime"}))

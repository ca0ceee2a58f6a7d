"""The parameters of a LangChain tool that a model never fills."""

from typing import get_type_hints

from langchain_core.tools import BaseTool
from langchain_core.utils.pydantic import get_fields


def injected_names(tool: BaseTool) -> frozenset[str]:
    """Return what `tool` takes but hides from the model: its state, store, runtime and the like."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    taken = set(get_type_hints(function)) - {"return", "args", "kwargs"} if function else set()
    shown = tool.tool_call_schema
    if isinstance(shown, dict):
        return frozenset(taken - set(shown.get("properties", ())))
    taken |= set(get_fields(tool.get_input_schema()))
    # LangGraph fills a parameter named runtime whatever its type.
    return frozenset(taken - (set(get_fields(shown)) - {"runtime"}))

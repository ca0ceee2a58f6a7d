"""What a tool gets on a worker when it asks LangGraph for its graph."""

import json
import sys
from typing import Any

from ..running import progress


def provide_stream_writer() -> None:
    """Have get_stream_writer() report progress, in this context, if LangGraph has been imported."""
    if "langgraph.config" not in sys.modules:
        return
    from langchain_core.runnables.config import var_child_runnable_config
    from langgraph.runtime import Runtime

    runtime: Runtime[None] = Runtime(stream_writer=_write)
    var_child_runnable_config.set({"configurable": {"__pregel_runtime": runtime}})


def _write(chunk: Any) -> None:
    match chunk:
        case str():
            progress(message=chunk)
        case {"done": int(done) | float(done), "total": int(total) | float(total)}:
            progress(done, total, chunk.get("message", ""))
        case _:
            progress(message=json.dumps(chunk, default=str, ensure_ascii=False))


def explain(error: BaseException) -> str | None:
    """Say what `error` means, if it came of asking LangGraph for what only a graph has."""
    key = str(error.args[0]) if isinstance(error, KeyError) and error.args else ""
    outside = isinstance(error, RuntimeError) and "get_config outside of a runnable" in str(error)
    if key == "__pregel_scratchpad" or type(error).__name__ == "GraphInterrupt":
        return "interrupt() cannot pause a worker: use approval=True, or keep this tool local"
    if key.startswith("__pregel_") or outside:
        return (
            "a worker has no LangGraph graph: keep this tool local, "
            "or import get_stream_writer at the top of its module if it needs only that"
        )
    return None

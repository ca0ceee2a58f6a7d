"""The id under which a call is submitted: the same after a resume, and never shared.

A provider's ids may be empty or reused, and LangChain keeps a provider's id for the message too.
So the id rests on the checkpoint from which the call's step started. The middleware does better:
it gives each assistant message a random mark, which a fork of the conversation keeps too.
"""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langgraph.runtime import ExecutionInfo

from .._binding import digest
from .step import step_of

_MARK = "toolpool_turn"


def marked(response: ModelResponse[Any]) -> ModelResponse[Any]:
    """Return `response` with a new mark on each message that calls tools."""
    return replace(response, result=[_marked(message) for message in response.result])


def _marked(message: BaseMessage) -> BaseMessage:
    if not (isinstance(message, AIMessage) and message.tool_calls):
        return message
    metadata = {**message.response_metadata, _MARK: uuid.uuid4().hex}
    return message.model_copy(update={"response_metadata": metadata})  # a cache may hold the first


def call_id(
    call: ToolCall, task: ExecutionInfo, runtime: ToolRuntime[Any, Any] | None, routed: bool
) -> str:
    """Derive a call's id. `runtime` is a ToolNode's, and `routed` means by the middleware."""
    messages = _messages(runtime.state) if runtime else []
    message = _last_reply(messages)
    siblings = message.tool_calls if message else []
    mark = message.response_metadata.get(_MARK) if message else None
    # The arguments are the message's own, so a call that was edited in the state is a new one.
    places = [(i, c["args"]) for i, c in enumerate(siblings) if c["id"] == call["id"]]

    if runtime and (mark or routed):
        # Each call has a task of its own, whose path tells apart those that share an id.
        path = runtime.config["metadata"]["langgraph_path"] if len(places) != 1 else None
        # A message that another middleware made has no mark, but its checkpoint is as unique.
        turn = mark or task.checkpoint_id
        return "lc-" + digest(task.thread_id, turn, places, path, call["name"])

    place = [task.thread_id, task.checkpoint_id, task.task_id, len(messages), places, call["name"]]
    if len(places) == 1:
        return "lc-" + digest(*place)
    alike = digest(*place, call["id"], call["args"])
    return "lc-" + digest(alike, _number(alike, task, runtime))


def has_siblings(runtime: ToolRuntime[Any, Any]) -> bool:
    """Report whether a ToolNode runs other calls in this step. A Send gives it only its own."""
    message = _last_reply(_messages(runtime.state))
    sent = runtime.config["metadata"]["langgraph_path"][0] == "__pregel_push"
    return not sent and message is not None and len(message.tool_calls) > 1


def _last_reply(messages: list[Any]) -> AIMessage | None:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage)), None)


def _number(alike: str, task: ExecutionInfo, runtime: ToolRuntime[Any, Any] | None) -> int:
    """Count equal calls of one step. Their order does not matter, as any can stand for another."""
    # A ToolNode's retry of a call comes with the same runtime, and must get the same number.
    numbers: dict[str, int] = vars(runtime).setdefault("_toolpool", {}) if runtime else {}
    step = step_of(task)
    with step.lock:
        if alike not in numbers:
            step.repeats[alike] += 1
            numbers[alike] = step.repeats[alike]
    return numbers[alike]


def _messages(state: Any) -> list[Any]:
    if isinstance(state, list):
        return state
    if isinstance(state, Mapping):
        return state.get("messages") or []
    return getattr(state, "messages", None) or []

"""The id under which a call is submitted: the same after a resume, and never shared.

A provider's ids may be empty or reused, and LangChain keeps a provider's id for the message too.
So each assistant message gets a random mark before it is stored, and is checkpointed with it.
"""

import hashlib
import json
import uuid
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage

_MARK = "toolpool_turn"


def marked(response: ModelResponse[Any]) -> ModelResponse[Any]:
    """Return `response` with a new mark on each message that calls tools."""
    return replace(response, result=[_marked(message) for message in response.result])


def _marked(message: BaseMessage) -> BaseMessage:
    if not (isinstance(message, AIMessage) and message.tool_calls):
        return message
    metadata = {**message.response_metadata, _MARK: uuid.uuid4().hex}
    return message.model_copy(update={"response_metadata": metadata})  # a cache may hold the first


def call_id(request: ToolCallRequest) -> str:
    """Derive the id from the thread, the assistant message and the call's position in it."""
    call, task = request.tool_call, request.runtime.execution_info
    if task is None:
        raise RuntimeError("the pool's middleware works only inside an agent's graph")
    message = next(m for m in reversed(request.state["messages"]) if isinstance(m, AIMessage))
    # A message that another middleware made has no mark, but its checkpoint is as unique.
    turn = message.response_metadata.get(_MARK) or task.checkpoint_id
    # The arguments are the message's own, so a call that was edited in the state is a new one.
    places = [(i, c["args"]) for i, c in enumerate(message.tool_calls) if c["id"] == call["id"]]
    # Each call has a task of its own, whose path tells apart those that share an id.
    path = request.runtime.config["metadata"]["langgraph_path"] if len(places) != 1 else None
    parts = [task.thread_id, turn, places, path, call["name"]]
    text = json.dumps(parts, sort_keys=True, default=str)
    return "lc-" + hashlib.sha256(text.encode()).hexdigest()[:32]

"""Agents of each framework, whose scripted models make some calls and answer with the results."""

import json
import uuid

import agents
import pydantic_ai
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from scripted import Scripted

agents.set_tracing_disabled(True)

QUESTION = {"messages": [("user", "Go.")]}


def with_middleware(pool, calls, saver=None):
    model = Scripted.calling(*calls)
    return create_agent(model, pool.tools(), middleware=[pool.middleware()], checkpointer=saver)


def without_middleware(pool, calls, saver=None):
    return create_agent(Scripted.calling(*calls), pool.tools(), checkpointer=saver)


def graph_of(model, node, saver=None):
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", node)
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile(saver)


def tool_node(pool, calls, saver=None):
    return graph_of(Scripted.calling(*calls), ToolNode(pool.tools()), saver)


def node_by_hand(pool, calls, saver=None):
    tools = {tool.name: tool for tool in pool.tools()}

    def node(state):
        return {"messages": [tools[c["name"]].invoke(c) for c in state["messages"][-1].tool_calls]}

    return graph_of(Scripted.calling(*calls), node, saver)


def subagent(pool, calls, saver=None, tools=None, **options):
    clerk = {"name": "clerk", "description": "Does it.", "model": Scripted.calling(*calls)}
    model = Scripted.calling(("task", {"subagent_type": "clerk", "description": "Go."}))
    tools = tools or pool.tools()
    return create_deep_agent(model, tools, subagents=[clerk], checkpointer=saver, **options)


GRAPHS = {
    build.__name__: build
    for build in (with_middleware, without_middleware, tool_node, node_by_hand, subagent)
}


class OpenAIScript(agents.Model):
    def __init__(self, turns, ids):
        self.turns, self.ids = turns, ids

    async def get_response(self, system_instructions, input, *_, **__):
        results = [item["output"] for item in input if item.get("type") == "function_call_output"]
        output = [
            ResponseFunctionToolCall(
                type="function_call", call_id=self.ids(n), name=name, arguments=json.dumps(args)
            )
            for n, (name, args) in enumerate(_next_turn(self.turns, len(results)), len(results))
        ]
        if not output:
            lines = (r if isinstance(r, str) else r[0]["text"] for r in results)
            text = ResponseOutputText(type="output_text", text="\n".join(lines), annotations=[])
            answer = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
            output = [ResponseOutputMessage(content=[text], **answer)]
        return agents.ModelResponse(output, agents.Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


def _next_turn(turns, answered):
    for turn in turns:
        if answered == 0:
            return turn
        answered -= len(turn)
    return []


def _random_id(_):
    return uuid.uuid4().hex


def openai_agent(*turns, ids=_random_id, **options):
    return agents.Agent("clerk", model=OpenAIScript(turns, ids), **options)


async def run_openai(agent, given="Go.", **options):
    return await agents.Runner.run(agent, given, **options)


def pydantic_agent(*turns, ids=_random_id, **options):
    async def reply(messages, _):
        results = [p for m in messages for p in m.parts if p.part_kind == "tool-return"]
        turn = enumerate(_next_turn(turns, len(results)), len(results))
        calls = [ToolCallPart(name, args, ids(n)) for n, (name, args) in turn]
        return ModelResponse(calls or [TextPart("\n".join(str(r.content) for r in results))])

    output = [str, pydantic_ai.DeferredToolRequests]
    return pydantic_ai.Agent(FunctionModel(reply), output_type=output, **options)

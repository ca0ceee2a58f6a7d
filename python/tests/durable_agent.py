"""An agent of each framework, with its state on disk. As a program, it runs all until killed.

Each is a function of a pool and a folder. It charges once, and goes on from what the folder holds.
"""

import asyncio
import sys
import threading
from functools import partial
from pathlib import Path

import pydantic_ai
from agents.mcp import MCPServerStreamableHttp
from fleet import TOKEN
from frameworks import GRAPHS, QUESTION, openai_agent, pydantic_agent, run_openai
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic_ai.messages import ModelMessagesTypeAdapter

import toolpool
from toolpool.openai_agents import mcp_meta
from toolpool.pydantic_ai import mcp_call

THREAD = {"configurable": {"thread_id": "t"}}
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


def charge(folder):
    return "charge", {"log": f"{folder}/log", "gate": f"{folder}/gate"}


def graph(build, url, folder):
    with SqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
        agent = build(toolpool.Pool(url, token=TOKEN), [charge(folder)], saver)
        given = None if agent.get_state(THREAD).next else QUESTION
        return agent.invoke(given, THREAD, durability="sync")["messages"][-1].text


def openai_agents(url, folder):
    tools = toolpool.Pool(url, token=TOKEN).openai_agents_tools()
    agent = openai_agent([charge(folder)], tools=tools)
    return asyncio.run(run_openai(agent, context={"run_id": str(folder)})).final_output


def openai_agents_over_mcp(url, folder, **options):
    async def run():
        address = {"url": f"{url}/mcp", "headers": HEADERS}
        settings = {"client_session_timeout_seconds": 180, **options}
        async with MCPServerStreamableHttp(address, tool_meta_resolver=mcp_meta, **settings) as mcp:
            agent = openai_agent([charge(folder)], mcp_servers=[mcp])
            return await run_openai(agent, context={"run_id": str(folder)})

    return asyncio.run(run()).final_output


def pydantic_ai_with_history(url, folder):
    stored = folder / "history.json"
    history = ModelMessagesTypeAdapter.validate_json(stored.read_bytes()) if stored.exists() else []
    tools = toolpool.Pool(url, token=TOKEN).pydantic_ai_tools()
    agent = pydantic_agent([charge(folder)], tools=tools)

    async def run():
        async with agent.iter(None if history else "Go.", message_history=history) as steps:
            async for node in steps:
                if pydantic_ai.Agent.is_call_tools_node(node):
                    stored.write_bytes(steps.all_messages_json())
        return steps.result.output

    return asyncio.run(run())


def pydantic_ai_with_run_id(url, folder):
    tools = toolpool.Pool(url, token=TOKEN).pydantic_ai_tools()
    agent = pydantic_agent([charge(folder)], tools=tools)
    return asyncio.run(agent.run("Go.", deps={"run_id": str(folder)})).output


def pydantic_ai_over_mcp(url, folder):
    from pydantic_ai.mcp import MCPToolset

    mcp = MCPToolset(f"{url}/mcp", headers=HEADERS, process_tool_call=mcp_call)
    agent = pydantic_agent([charge(folder)], toolsets=[mcp])
    return asyncio.run(agent.run("Go.", deps={"run_id": str(folder)})).output


AGENTS = {name: partial(graph, build) for name, build in GRAPHS.items()}
for each in (
    openai_agents,
    openai_agents_over_mcp,
    pydantic_ai_with_history,
    pydantic_ai_with_run_id,
    pydantic_ai_over_mcp,
):
    AGENTS[each.__name__] = each

if __name__ == "__main__":
    server, root = sys.argv[1:]
    threads = [
        threading.Thread(target=run, args=(server, Path(root, name)))
        for name, run in AGENTS.items()
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

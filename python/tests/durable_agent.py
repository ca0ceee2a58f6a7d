"""An agent with checkpoints on disk, which a test kills."""

import sys
from contextlib import contextmanager

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from scripted import Scripted

import toolpool

THREAD = {"configurable": {"thread_id": "t"}}


@contextmanager
def durable_agent(pool, folder):
    model = Scripted.calling(("charge", {"log": f"{folder}/log", "gate": f"{folder}/gate"}))
    with SqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
        yield create_agent(model, pool.tools(), middleware=[pool.middleware()], checkpointer=saver)


if __name__ == "__main__":
    with durable_agent(toolpool.Pool(), sys.argv[1]) as agent:
        agent.invoke({"messages": [("user", "Go.")]}, THREAD, durability="sync")

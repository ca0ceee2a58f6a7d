"""python agent.py [MODEL], such as openai:NAME. With none, a script stands in."""

import asyncio
import sys

from langchain.agents import create_agent
from scripted import Scripted

import toolpool

model = (
    sys.argv[1]
    if sys.argv[1:]
    else Scripted.calling(
        ("price", {"item": "kettle"}),
        ("price", {"item": "sofa"}),
        ("shipping", {"country": "Peru"}),
    )
)

pool = toolpool.Pool()
agent = create_agent(model, tools=pool.tools(), middleware=[pool.middleware()])

question = {"messages": [("user", "What do a kettle and a sofa cost, and shipping to Peru?")]}
print(agent.invoke(question)["messages"][-1].text)
print(asyncio.run(agent.ainvoke(question))["messages"][-1].text)

import sys

from langchain.agents import create_agent

import toolpool


@toolpool.tool(effect="read_only", cache="5m")
def price(item: str) -> int:
    """Look up an item's price, in euros."""
    return {"kettle": 30, "teapot": 18}[item]


if __name__ == "__main__":
    with toolpool.local() as pool:  # a broker, a server and a worker for this file's tools
        agent = create_agent(sys.argv[1], pool.tools())
        state = agent.invoke({"messages": [("user", "What does a kettle cost?")]})
        print(state["messages"][-1].text)

"""Times an agent whose one turn makes 64 calls of 100 ms: in plain LangChain, and on a pool."""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from fleet import Fleet
from langchain.agents import create_agent
from naps import async_nap, nap
from scripted import Scripted

CALLS, ROUNDS = 64, 9
CASES = [
    ("`invoke`", nap, "invoke", {}),
    ("`invoke`, `max_concurrency` 64", nap, "invoke", {"max_concurrency": CALLS}),
    ("`ainvoke`", nap, "ainvoke", {}),
    ("`ainvoke`, an `async` tool", async_nap, "ainvoke", {}),
]


def milliseconds(agent, method, config, loop):
    start = time.perf_counter()
    state = getattr(agent, method)({"messages": [("user", "Rest.")]}, config)
    if method == "ainvoke":
        state = loop.run(state)
    took = time.perf_counter() - start
    assert state["messages"][-1].text.split() == ["rested"] * CALLS
    return 1000 * took


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Fleet(folder, Path(__file__).resolve().with_name("toolpool.yaml"), workers=2) as fleet,
        fleet.pool() as pool,
        asyncio.Runner() as loop,
    ):
        print("| Agent | Plain LangChain | Through the pool | Ratio |\n|---|---|---|---|")
        for label, tool, method, config in CASES:
            model = Scripted.calling(*[(tool.name, {})] * CALLS)
            agents = [create_agent(model, [tool], middleware=m) for m in ([], [pool.middleware()])]
            # The two take turns, and the first round only warms up.
            rounds = [
                [milliseconds(a, method, config, loop) for a in agents] for _ in range(ROUNDS + 1)
            ]
            plain, pooled = map(statistics.median, zip(*rounds[1:], strict=True))
            times = f"{plain:,.0f} ms | {pooled:,.0f} ms"
            print(f"| {label} | {times} | {pooled / plain:.2f} |", flush=True)
    print(
        f"\nMedians of {ROUNDS}; {os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.0f}; "
        f"Python {sys.version.split()[0]}, LangChain {version('langchain')}."
    )


if __name__ == "__main__":
    main()

import asyncio
import time

from langchain_core.tools import tool


@tool
def nap() -> str:
    """Block for 100 ms."""
    time.sleep(0.1)
    return "rested"


@tool
async def async_nap() -> str:
    """Await 100 ms."""
    await asyncio.sleep(0.1)
    return "rested"

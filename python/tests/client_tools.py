"""The tools of the client's tests."""

import asyncio
import os


async def echo(text: str = "", gate: str = "", log: str = "") -> str:
    """Note the text in a log, wait for a gate file, and return the text."""
    if log:
        with open(log, "a") as file:  # noqa: ASYNC230
            file.write(f"{text}\n")
    while gate and not os.path.exists(gate):  # noqa: ASYNC110, ASYNC240
        await asyncio.sleep(0.05)
    return text


def pay(amount: int = 1) -> str:
    return f"paid {amount}"

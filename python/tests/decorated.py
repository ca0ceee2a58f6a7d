"""Tools with settings of their own. Each of their processes imports this, so it imports little."""

import ctypes
import os
import re
import time
from datetime import timedelta
from pathlib import Path

import toolpool

QUICK_RETRY = {"attempts": 2, "delay": 0.001}
_basket = []


def _note(log, text):
    with open(log, "a") as file:
        file.write(f"{text}\n")


def _wait_for(gate):
    while not Path(gate).exists():
        time.sleep(0.02)


def undecorated(x: int) -> int:
    return x


@toolpool.tool(
    name="quote", effect="read_only", cache="5m", timeout=timedelta(minutes=2), version="from-code"
)
async def _quote(item: str) -> int:
    """Quote a price in ${HOME}."""
    return len(item)


@toolpool.tool(approval=True, version="${HOME}")
def wire(log: str) -> None:
    _note(log, "wired")


@toolpool.tool(callback=True)
def hand_over(log: str) -> None:
    _note(log, toolpool.current_call().callback_token)


@toolpool.tool(session="{{user}}", max_sessions=3)
def basket_add(user: str, item: str) -> list[str]:
    _basket.append(item)
    return _basket


@toolpool.tool(session="{{owner}}")
def basket_of(owner: str) -> list[str]:
    return _basket


@toolpool.tool
def shared_basket() -> list[str]:
    return _basket


def _resume(crash: bool = False) -> dict:
    call = toolpool.current_call()
    if call.checkpoint is None:
        toolpool.progress(3, 10, "shading")
        toolpool.checkpoint({"frame": 2**63 + 1})
        if crash:
            ctypes.string_at(0)
        raise TimeoutError
    return {"key": call.key, "run": call.run, **call.checkpoint}


resume = toolpool.tool(_resume, name="resume", effect="idempotent", retry=QUICK_RETRY)
resume_apart = toolpool.tool(resume, name="resume_apart", process=True)


@toolpool.tool(effect="read_only", timeout=0.1, fleet_concurrency=1, retry=QUICK_RETRY)
def overstay(log: str, gate: str) -> None:
    _note(log, "in")
    _wait_for(gate)
    _note(log, "out")


@toolpool.tool(process=True, concurrency=8)
def apart(how: str = "", log: str = os.devnull, gate: str = ".") -> int:
    _note(log, os.getpid())
    print("half a line", end="", flush=True)
    os.write(1, b"{")
    _wait_for(gate)
    if how == "segfault":
        ctypes.string_at(0)
    if how == "exit":
        os._exit(0)
    if how == "spin":
        re.fullmatch(r"(a+)+b", "a" * 64)
    if how == "bug":
        raise KeyError("missing")
    return os.getpid()

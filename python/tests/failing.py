"""Tools that note a charge, and then fail as they are told to."""

import asyncio
import concurrent.futures
import http.client
import subprocess
import time
from pathlib import Path

import httpx
from langchain_core.tools import tool
from pydantic import BaseModel, field_validator

import toolpool


class Order(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def _is_even(cls, number):
        if number % 2:
            raise ValueError("order numbers are even")
        return number


def _status(code):
    request = httpx.Request("GET", "http://shop.test/")
    return httpx.HTTPStatusError("refused", request=request, response=httpx.Response(code))


def _charge(log, how):
    with Path(log).open("a") as file:
        file.write("charged\n")
    if how == "validation":
        Order(number=1)
    if how == "reworded":
        try:
            raise TimeoutError
        except TimeoutError:
            raise ValueError("no receipt")  # noqa: B904 (as many tools do)
    raise {
        "cancelled": asyncio.CancelledError(),
        "future": concurrent.futures.CancelledError(),
        "exit": SystemExit(3),
        "interrupt": KeyboardInterrupt(),
        "generator": GeneratorExit(),
        "group": BaseExceptionGroup("several", [KeyboardInterrupt(), ValueError("odd")]),
        "grouped word": ExceptionGroup(
            "several", [toolpool.ToolError("busy", kind="unavailable", no_effect=True)]
        ),
        "cut reply": http.client.IncompleteRead(b""),
        "killed child": subprocess.CalledProcessError(-9, "send"),
        "failed child": subprocess.CalledProcessError(1, "send"),
        "429": _status(429),
        "500": _status(500),
        "404": _status(404),
        "value": ValueError("odd"),
        "type": TypeError("odd"),
        "file": FileNotFoundError("receipt"),
        "permission": PermissionError("receipt"),
        "own word": toolpool.ToolError("no such card", kind="invalid_args"),
    }[how]


def plain(log: str, how: str, order: Order | None = None) -> None:
    _charge(log, how)


async def plain_async(log: str, how: str, order: Order | None = None) -> None:
    _charge(log, how)


@tool
def chained(log: str, how: str, order: Order | None = None) -> None:
    """Charge and fail."""
    _charge(log, how)


@tool
async def chained_async(log: str, how: str, order: Order | None = None) -> None:
    """Charge and fail."""
    _charge(log, how)


async def in_a_task(log: str, how: str) -> None:
    await asyncio.gather(plain_async(log, how))


def wait(log: str, gate: str) -> str:
    with Path(log).open("a") as file:
        file.write("waiting\n")
    while not Path(gate).exists():
        time.sleep(0.02)
    return "done"


async def cancel_itself() -> None:
    asyncio.current_task().cancel()


async def in_a_group() -> None:
    async def connect():
        raise ConnectionError("the mail server is down")

    async def nested():
        async with asyncio.TaskGroup() as group:
            group.create_task(connect())

    async with asyncio.TaskGroup() as group:
        group.create_task(nested())


async def until_cancelled(log: str) -> None:
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        await asyncio.to_thread(Path(log).write_text, "cancelled")
        raise

"""The tools of the tests' workers."""

import asyncio
import datetime
import json
import os
import subprocess
import threading
import time
from os.path import join  # noqa: F401 (an import is not served)
from pathlib import Path
from typing import Annotated

import httpx
import numpy as np
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, ToolException, create_retriever_tool, tool
from langgraph.config import get_stream_writer
from langgraph.types import interrupt
from pydantic import BaseModel, Field

import toolpool

print("a print at import")


def _note(log, text):
    with open(log, "a") as file:
        file.write(f"{text}\n")


@tool
def charge(log: str, amount: int = 1, gate: str = "") -> str:
    """Note a charge, then wait for the gate file if there is one."""
    _note(log, amount)
    while gate and not os.path.exists(gate):
        time.sleep(0.02)
    return f"charged {amount}"


@tool
def refund(log: str, amount: int) -> str:
    """Note a refund."""
    _note(log, amount)
    return f"refunded {amount}"


@tool
def meet(log: str, party: int) -> str:
    """Return once so many calls are running."""
    _note(log, "")
    while Path(log).stat().st_size < party:
        time.sleep(0.1)
    return "met"


@tool(response_format="content_and_artifact")
async def report(number: int) -> tuple[str, dict]:
    """Give a number as text and as an artifact."""
    await asyncio.sleep(0)
    return f"number {number}", {"number": number}


@tool
def picture() -> list:
    """Give an image."""
    return [{"type": "image", "base64": "aGk=", "mime_type": "image/png"}]


@tool
def manual() -> list:
    """Give a PDF."""
    return [{"type": "file", "base64": "aGk=", "mime_type": "application/pdf"}]


@tool(response_format="content_and_artifact")
def samples(odd: bool = False) -> tuple[str, object]:
    """Give an array, or an object that has no JSON form, as an artifact."""
    return "sampled", object() if odd else np.arange(5000)


@tool(return_direct=True)
def echo_chained(value: list | dict | int | bool | str) -> object:
    """Give the value back."""
    return value


def echo_plain(value: list | dict | int | bool | str) -> object:
    return value


@tool
def streams(gate: str) -> str:
    """Write to the stream, then wait for the gate file."""
    get_stream_writer()("half way")
    while not os.path.exists(gate):
        time.sleep(0.02)
    return "streamed"


@tool
def asks() -> str:
    """Cannot ask on a worker."""
    return interrupt("sure?")


class _Notes(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f"a note on {query}")]


toolkit = [create_retriever_tool(_Notes(), "notes", "Search the notes."), charge]


@tool
def needs_agent(user: Annotated[str, InjectedToolArg]) -> str:
    """Cannot run on a worker."""
    return user


@tool
def needs_config(config: RunnableConfig) -> str:
    """Cannot run on a worker."""
    return config["configurable"]["user"]


class Parcel(BaseModel):
    sent: datetime.date


def due(parcel: Parcel, json: int = 2) -> Parcel:
    return Parcel(sent=parcel.sent + datetime.timedelta(days=json))


class Change(BaseModel):
    title: str = ""
    owner: str | None = "nobody"


def given(change: Change, from_: Annotated[int | None, Field(alias="from")] = 7) -> list:
    return [change.model_dump(exclude_unset=True), from_]


@tool
def given_chained(change: Change, title: int | None = 7) -> str:
    """Tell what was given."""
    return json.dumps([change.model_dump(exclude_unset=True), title])


async def whoami() -> dict:
    call = toolpool.current_call()
    return {"scope": call.scope, "meta": call.meta, "key": call.idempotency_key}


def noisy() -> str:
    print("half a line", end="", flush=True)
    os.write(1, b"{")
    subprocess.run(["cat"], check=True)  # it would eat the server's input
    return "heard"


def busy_once() -> int:
    if toolpool.current_call().attempt == 1:
        raise toolpool.ToolError("busy", kind="unavailable", no_effect=True)
    return toolpool.current_call().attempt


def hang_up() -> None:
    raise ConnectionRefusedError("refused")


def unwritable() -> str:
    return "\ud800"


def circular() -> list:
    items = []
    items.append(items)
    return items


def fail(how: str) -> None:
    if how == "wrapped":
        raise ToolException("no luck") from TimeoutError()
    if how == "429":
        httpx.Response(
            429, request=httpx.Request("GET", "http://shop.test/?key=secret")
        ).raise_for_status()
    raise {
        "timeout": TimeoutError("slow"),
        "httpx timeout": httpx.ReadTimeout("slow"),
        "connection": ConnectionResetError("reset"),
        "httpx connection": httpx.ConnectError("refused"),
        "value": ValueError("odd"),
        "bug": KeyError("x"),
        "exit": SystemExit(3),
        "stop": StopIteration(),
    }[how]


def untyped(x):
    return x


def locked(lock: threading.Event) -> None:
    lock.wait()

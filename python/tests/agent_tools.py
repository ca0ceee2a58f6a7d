"""Tools whose results are more than text."""

import os
import time

from langchain_core.tools import tool

import toolpool


@toolpool.tool
def render(gate: str) -> str:
    """Report progress, then wait for the gate file."""
    toolpool.progress(3, 10, "shading")
    while not os.path.exists(gate):
        time.sleep(0.02)
    return "rendered"


@tool(return_direct=True)
def invoice() -> list:
    """Give a PDF."""
    pdf = {"type": "file", "base64": "aGk=", "mime_type": "application/pdf"}
    return [{"type": "text", "text": "Invoice 7."}, pdf]

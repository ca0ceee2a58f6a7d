"""JSON-RPC messages on stdin and stdout, one a line."""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import to_json


class Stdio:
    """Takes both descriptors for itself, so not even a tool's child process can reach them."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._writing = threading.Lock()

    def lines(self) -> Iterator[bytes]:
        return iter(self._input)

    def send(self, **message: Any) -> None:
        """Write from any thread. A message that JSON cannot hold raises ValueError."""
        rest = memoryview(to_json({"jsonrpc": "2.0", **message}) + b"\n")
        with self._writing, suppress(OSError):  # the client has gone, and stdin will end too
            while rest:
                rest = rest[os.write(self._output, rest) :]


@functools.cache
def take_stdio() -> Stdio:
    """Return the process's one Stdio. Call it before the tools are imported, which may print."""
    return Stdio()

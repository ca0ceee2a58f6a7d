"""The MCP server. It speaks only the few methods that tools need, which keeps a call cheap."""

import asyncio
import contextvars
import json
import os
import signal
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from ..running import ToolError
from .execution import Execution, Runners
from .failures import failure, not_begun
from .processes import Processes
from .request import Link, Request
from .secret_requests import SecretRequests
from .stdio import Stdio, take_stdio
from .tool import Result, Tool

# Threads start on demand, and the worker's concurrency is the real bound. asyncio's is 32 at most.
_MAX_THREADS = 4096
_PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_PARSE_ERROR, _METHOD_NOT_FOUND, _INVALID_PARAMS = -32700, -32601, -32602
_LAST_CALLS_SECONDS = 1


def serve(tools: Mapping[str, Tool], stop: threading.Event | None = None) -> None:
    """Serve on stdin and stdout, until stdin ends or `stop` is set. The process should then exit.

    After `stop`, running calls finish, and new ones are `unavailable` with no effect.
    If a cancelled call will not end, this exits the process itself.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a real Ctrl-C must still end the process
    loop, threads = asyncio.new_event_loop(), ThreadPoolExecutor(_MAX_THREADS)
    asyncio.set_event_loop(loop)
    loop.set_default_executor(threads)
    runners = Runners(loop, threads, Processes(), contextvars.copy_context())
    server, ended = _Server(tools, take_stdio(), runners), asyncio.Event()

    def end() -> None:
        loop.call_soon_threadsafe(ended.set)

    def read() -> None:
        try:
            server.read()
        finally:
            end()

    def retire(stop: threading.Event) -> None:
        stop.wait()
        server.retire()
        end()

    threading.Thread(target=read, daemon=True).start()
    if stop:
        threading.Thread(target=retire, args=[stop], daemon=True).start()
    serving = loop.create_task(ended.wait())
    while not serving.done():
        # A tool's task that raises either stops the loop, but keeps the exception as its result.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_until_complete(serving)
    runners.processes.close()
    if server.running:  # Python would wait for their threads
        sys.stderr.flush()
        os._exit(0)


class _Server:
    def __init__(self, tools: Mapping[str, Tool], stdio: Stdio, runners: Runners) -> None:
        self._tools, self._stdio, self._runners = tools, stdio, runners
        self.running: dict[Any, Execution] = {}
        self._changed = threading.Condition()
        self._retiring = False
        self._secrets = SecretRequests(stdio)

    def read(self) -> None:
        """Take messages until stdin ends, and then cancel what still runs."""
        for line in self._stdio.lines():
            try:
                message = json.loads(line)
                method, request_id = message.get("method"), message.get("id")
                hash(request_id)
            except (ValueError, AttributeError, TypeError, RecursionError):
                self._refuse(None, _PARSE_ERROR, "this line is not a JSON-RPC message")
                continue
            if method is None:
                self._secrets.take(request_id, message.get("result"))
                continue
            try:
                self._take(method, request_id, message.get("params") or {})
            except (ValueError, AttributeError, TypeError, KeyError):
                self._refuse(request_id, _INVALID_PARAMS, "the params do not fit the method")
        with self._changed:
            for execution in self.running.values():
                execution.cancel()
            self._changed.wait_for(lambda: not self.running, _LAST_CALLS_SECONDS)

    def retire(self) -> None:
        """Begin no more calls, and wait for those that anybody still waits for."""
        with self._changed:
            self._retiring = True
            self._changed.wait_for(lambda: all(e.cancelled.is_set() for e in self.running.values()))
            for request_id in self.running:
                cut = failure(ToolError("its server was stopped", kind="unavailable"))
                self._stdio.send(id=request_id, result=cut)
        # The worker then knows that a call which has no answer yet never began.
        self._stdio.send(method="notifications/toolpool/retired")

    def _take(self, method: str, request_id: Any, params: dict[str, Any]) -> None:
        if method == "notifications/cancelled":
            with self._changed:
                if execution := self.running.get(params["requestId"]):
                    execution.cancel()
                    self._changed.notify_all()
        elif request_id is None:
            pass
        elif method == "tools/call":
            args, meta = dict(params.get("arguments") or {}), dict(params.get("_meta") or {})
            self._call(request_id, Request(params["name"], args, meta))
        elif method == "tools/list":
            listed = [_listed(tool) for tool in self._tools.values()]
            self._stdio.send(id=request_id, result={"tools": listed})
        elif method == "initialize":
            self._stdio.send(id=request_id, result=_greeting(params.get("protocolVersion")))
        elif method == "ping":
            self._stdio.send(id=request_id, result={})
        else:  # at server/discover, this makes a client go on to initialize
            self._refuse(request_id, _METHOD_NOT_FOUND, "Method not found")

    def _refuse(self, request_id: Any, code: int, message: str) -> None:
        with suppress(ValueError):  # an id that JSON cannot hold
            self._stdio.send(id=request_id, error={"code": code, "message": message})

    def _call(self, request_id: Any, request: Request) -> None:
        tool = self._tools.get(request.name)
        if tool is None:
            missing = f"there is no tool {request.name}, only {', '.join(self._tools)}"
            self._stdio.send(id=request_id, result=failure(ToolError(missing)))
            return
        link = Link(partial(self._report, request), partial(self._secrets.ask, request))
        execution = Execution(self._runners, request, link, partial(self._end, request_id, request))
        with self._changed:
            refusal = (
                not_begun("its server is restarting")
                if self._retiring
                else _unguarded(tool, request)
            )
            if not refusal:
                self.running[request_id] = execution
        if refusal:
            self._stdio.send(id=request_id, result=refusal)
        else:
            execution.start(tool)

    def _report(self, request: Request, fields: dict[str, Any]) -> None:
        if (token := request.meta.get("progressToken")) is not None:
            params = {"progressToken": token, **fields}
            with suppress(ValueError):  # a message that is not Unicode is no reason to fail
                self._stdio.send(method="notifications/progress", params=params)

    def _end(self, request_id: Any, request: Request, result: Result) -> None:
        execution = self.running.get(request_id)
        cancelled = execution is not None and execution.cancelled.is_set()
        advice = result.get("_meta", {}).get("toolpool/error", {})
        if cancelled:  # what came of the cancel is no fault of the tool
            advice.pop("detail", None)
        elif "detail" in advice and "toolpool/key" not in request.meta:  # a worker logs it itself
            print(advice.pop("detail"), file=sys.stderr)
        try:
            if not cancelled or request.meta.get("toolpool/answer_cancelled"):
                self._stdio.send(id=request_id, result=result)
        except ValueError as error:
            unwritable = failure(ToolError(str(error), kind="bad_output"))
            self._stdio.send(id=request_id, result=unwritable)
        finally:
            with self._changed:
                self.running.pop(request_id, None)
                self._changed.notify_all()


def _greeting(protocol: object) -> dict[str, Any]:
    return {
        "protocolVersion": protocol if protocol in _PROTOCOLS else _PROTOCOLS[-1],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "toolpool", "version": "1"},
    }


def _listed(tool: Tool) -> dict[str, Any]:
    meta: dict[str, Any] = {"toolpool/answers_cancelled": True}
    if tool.settings:
        meta["toolpool/settings"] = tool.settings
    if tool.return_direct:
        meta["toolpool/return_direct"] = True
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.parameters,
        "_meta": meta,
    }


def _unguarded(tool: Tool, request: Request) -> Result | None:
    """Refuse a call whose client has not applied the tool's settings.

    A worker that has read them says whether it holds the tool's calls for approval.
    """
    needs_approval = tool.settings.get("approval")
    held = request.meta.get("toolpool/approval")
    from_worker = "toolpool/idempotency_key" in request.meta
    if held or not tool.settings or (not needs_approval and not (from_worker and held is None)):
        return None
    if "toolpool/key" in request.meta:  # the code has changed, and the worker is about to follow
        return not_begun("its settings have just changed")
    if from_worker:
        reason = "this worker is too old to apply the settings of @toolpool.tool: upgrade it"
    else:
        reason = "it needs approval, so it runs only through a pool"
    return failure(ToolError(reason, kind="denied", no_effect=True))

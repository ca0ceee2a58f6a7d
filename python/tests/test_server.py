"""The stdio server by itself: its clients, its processes, and how it ends."""

import asyncio
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from fleet import until

HERE = Path(__file__).parent
SERVE = ["-m", "toolpool", "serve", "decorated"]
SERVE_UNTIL_SIGNAL = """
import signal, threading
from toolpool.serve.load import load
from toolpool.serve.server import serve
stop = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: stop.set())
serve(load(["decorated"]), stop)
"""
WORKER = {
    "toolpool/idempotency_key": "r.0.0.n",
    "toolpool/key": "r.0.0",
    "toolpool/approval": False,
    "toolpool/answer_cancelled": True,
}


class Server:
    def __init__(self):
        command, pipe = [sys.executable, "-c", SERVE_UNTIL_SIGNAL], subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=HERE, stdin=pipe, stdout=pipe, bufsize=0)
        self._ids, self._answers = itertools.count(1), {}

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def start(self, name, meta=WORKER, **args):
        call = next(self._ids)
        params = {"name": name, "arguments": {k: str(v) for k, v in args.items()}, "_meta": meta}
        self.send(id=call, method="tools/call", params=params)
        return call

    def cancel(self, call):
        self.send(method="notifications/cancelled", params={"requestId": call})

    def answer(self, call):
        """Return the call's text, or the kind of its failure and whether it had no effect."""
        while call not in self._answers:
            message = json.loads(self.process.stdout.readline())
            self._answers[message.get("id")] = message.get("result")
        result = self._answers[call]
        if error := result.get("_meta", {}).get("toolpool/error"):
            return error["kind"], error["no_effect"]
        return result["content"][0]["text"]


@pytest.fixture
def server():
    started = Server()
    with started.process:
        yield started
        started.process.kill()


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


def test_an_ordinary_mcp_client_is_served_but_cannot_skip_approval(log):
    from mcp import Client, StdioServerParameters

    async def use():
        command = StdioServerParameters(command=sys.executable, args=SERVE, cwd=HERE)
        async with Client(command) as client:
            assert "quote" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("quote", {"item": "pear"})).content[0].text == "4"
            assert (await client.call_tool("wire", {"log": str(log)})).is_error

    asyncio.run(use())
    assert log.read_text() == ""


def test_a_worker_that_has_not_applied_the_settings_is_refused(server, log):
    released = {"toolpool/idempotency_key": "r.0.0.n"}
    assert server.answer(server.start("wire", released, log=log)) == ("denied", True)
    assert server.answer(server.start("basket_of", released, owner="ada")) == ("denied", True)
    assert server.answer(server.start("shared_basket", released)) == "[]"
    assert server.answer(server.start("wire", WORKER, log=log)) == ("unavailable", True)
    assert log.read_text() == ""


def test_bad_messages_do_not_end_the_server(server):
    server.process.stdin.write(b'{\n[]\n\xff\n{"id": [], "method": "ping"}\n')
    server.send(id="a", method="tools/call", params=[1])
    assert server.answer(server.start("quote", item="pear")) == "4"


def test_a_crash_or_a_cancel_ends_only_its_own_call(server, log, tmp_path):
    gate = tmp_path / "gate"
    beside = server.start("apart", log=log, gate=gate)
    spinning = server.start("apart", how="spin", log=log)
    until(lambda: log.read_text().count("\n") == 2)
    assert server.answer(server.start("quote", item="pear")) == "4"
    server.cancel(spinning)
    crashes = [spinning, server.start("apart", how="segfault"), server.start("apart", how="exit")]
    assert [server.answer(call) for call in crashes] == [("unavailable", False)] * 3
    gate.touch()
    survivor = server.answer(beside)
    (killed,) = set(log.read_text().split()) - {survivor}
    until(lambda: is_gone(killed))
    assert server.answer(server.start("apart")) == survivor


def test_a_process_that_died_while_idle_costs_no_call(server):
    first = server.answer(server.start("apart"))
    os.kill(int(first), signal.SIGKILL)
    assert server.answer(server.start("apart")).isdigit()


def test_a_call_that_is_cancelled_before_its_process_is_up_has_no_effect(server, log):
    call = server.start("apart", log=log)
    server.cancel(call)
    assert server.answer(call) == ("unavailable", True)
    assert log.read_text() == ""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a process needs the GIL to exit")
def test_no_process_outlives_a_killed_server(server, log):
    server.start("apart", how="spin", log=log)
    pid = until(log.read_text).strip()
    server.process.kill()
    until(lambda: is_gone(pid))


def test_a_stopped_server_finishes_its_calls_and_begins_no_other(server, log, tmp_path):
    gate = tmp_path / "gate"
    running = server.start("overstay", log=log, gate=gate)
    stuck = server.start("overstay", log=log, gate=tmp_path / "never")
    until(lambda: log.read_text() == "in\nin\n")
    server.cancel(stuck)
    server.process.send_signal(signal.SIGUSR1)
    until(lambda: server.answer(server.start("shared_basket")) == ("unavailable", True))
    gate.touch()
    assert (server.answer(running), server.answer(stuck)) == ("", ("unavailable", False))
    assert b"notifications/toolpool/retired" in server.process.stdout.read()
    assert server.process.wait() == 0
